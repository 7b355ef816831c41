# shellcheck shell=bash
# Claude Code and Codex, in which what `context-kernel connect` prints is tested. They take 700 MB,
# so they are not among the packages that every recipe needs.
need node
clients="$TOOLS/ai-clients"
if ! cmp -s fixtures/ai-clients/package-lock.json "$clients/.installed-lock"; then
    say "installing Claude Code and Codex"
    mkdir -p "$clients"
    cp fixtures/ai-clients/{.npmrc,package.json,package-lock.json} "$clients"
    (cd "$clients" && npm ci --loglevel=error)
    cp fixtures/ai-clients/package-lock.json "$clients/.installed-lock"
fi
