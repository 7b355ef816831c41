# shellcheck shell=bash
# uv, with which `--package` builds and installs Python projects.
need python
version=0.14.0
if [[ $("$TOOLS/bin/uv" --version 2>/dev/null) != "uv $version "* ]]; then
    say "installing uv"
    "$TOOLS/python/bin/python" -m pip install --quiet --disable-pip-version-check --upgrade \
        --target "$TOOLS/uv" "uv==$version"
    expose uv uv uvx
fi
