# shellcheck shell=bash
# Claude Code, Codex and Gemini CLI, for the tests of real clients. They take most of a gigabyte,
# so they are not among the packages that every recipe needs.
need node
clients="$TOOLS/ai-clients"
if ! cmp -s fixtures/ai-clients/package-lock.json "$clients/.installed-lock"; then
    say "installing Claude Code, Codex and Gemini CLI"
    mkdir -p "$clients"
    cp fixtures/ai-clients/{.npmrc,package.json,package-lock.json} "$clients"
    # Only Claude Code needs its script. Those of Gemini CLI compile what no test uses.
    (cd "$clients" && npm ci --loglevel=error --ignore-scripts && npm rebuild @anthropic-ai/claude-code)
    cp fixtures/ai-clients/package-lock.json "$clients/.installed-lock"
fi
