# shellcheck shell=bash
# The public packages of fixtures/servers/pinned/, kept apart from the project's own.
need node python
locks=fixtures/servers/pinned
pinned="$TOOLS/pinned"
mkdir -p "$pinned"
if ! cmp -s "$locks/package-lock.json" "$pinned/node_modules/.installed-lock"; then
    say "installing the pinned npm servers"
    cp "$locks"/{.npmrc,package.json,package-lock.json} "$pinned"
    (cd "$pinned" && npm ci --ignore-scripts --loglevel=error)
    cp "$locks/package-lock.json" "$pinned/node_modules/.installed-lock"
fi
# Node looks for packages beside the script that imports them.
[[ -e $locks/node_modules ]] || ln -sfn ../../../.tools/pinned/node_modules "$locks/node_modules"

for lock in "$locks"/*.txt; do
    layer="$pinned/$(basename "$lock" .txt)"
    cmp -s "$lock" "$layer/.installed-requirements" && continue
    say "installing the Python packages of $lock"
    rm -rf "$layer"
    "$TOOLS/python/bin/python" -m pip install --quiet --disable-pip-version-check --no-compile \
        --no-deps --target "$layer" --requirement "$lock"
    cp "$lock" "$layer/.installed-requirements"
done
