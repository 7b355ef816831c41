# shellcheck shell=bash
# maturin and zig, for ./just dist.
requirements=xtask/dist/requirements.txt
if ! cmp -s "$requirements" "$TOOLS/dist/.installed-requirements"; then
    say "installing maturin"
    python3 -m venv --clear "$TOOLS/dist" || fail "The packages need Python 3.11 or later, with its venv module."
    "$TOOLS/dist/bin/pip" install --quiet --disable-pip-version-check --requirement "$requirements"
    cp "$requirements" "$TOOLS/dist/.installed-requirements"
fi
