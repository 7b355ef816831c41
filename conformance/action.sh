#!/usr/bin/env bash
# The one step of action.yml, which sets the INPUT_ variables. It keeps to bash 3.2, for macOS.
set -eo pipefail

reports=$(mktemp -d "$RUNNER_TEMP/mcp-conform-reports.XXXXXX")
echo "reports=$reports" >>"$GITHUB_OUTPUT"

finish() {
    echo "exit-code=$1" >>"$GITHUB_OUTPUT"
    [ "$1" = 0 ] || echo "::error title=mcp-conform::$2"
    exit "$1"
}

# Usage: split TEXT  Sets `words`. xargs reads quotes as a shell would, but expands nothing.
split() {
    local word
    words=()
    xargs printf '%s\0' <<<"$1" >"$reports/words" || finish 2 "args or diff-args has an unmatched quote."
    while IFS= read -r -d '' word; do [ -z "$word" ] || words+=("$word"); done <"$reports/words"
    rm "$reports/words"
}

# GitHub does not enforce `required`.
[ -n "$INPUT_URL" ] || finish 2 "The url input is empty."
command=${INPUT_COMMAND:-run}
[ "$command" = check ] || [ "$command" = run ] || finish 2 "The command input must be check or run."
split "$INPUT_ARGS"
run=("$command" "${words[@]}" --report "junit=$reports/junit.xml" --report "json=$reports/report.json" --report "markdown=$reports/report.md")
split "$INPUT_DIFF_ARGS"
diff=(diff "${words[@]}" --format markdown)
[ -z "$INPUT_BASELINE" ] || run+=("--baseline=$INPUT_BASELINE")
[ -z "$INPUT_CONTRACT" ] || run+=("--contract=$INPUT_CONTRACT")
[ -z "$INPUT_SPAWN" ] || { run+=("--spawn=$INPUT_SPAWN") && diff+=("--spawn=$INPUT_SPAWN"); }

program=$INPUT_BINARY
if [ -z "$program" ]; then
    program=$RUNNER_TEMP/mcp-conform/bin/mcp-conform
    # From the action's folder, so that the caller's rust-toolchain.toml does not apply. The harness
    # mostly waits for the network, so an optimised build would not win back its time.
    [ -x "$program" ] || (
        cd "$GITHUB_ACTION_PATH"
        unset INPUT_TOKEN INPUT_WRITE_TOKEN MCP_TOKEN MCP_WRITE_TOKEN MCP_OTHER_TOKEN
        cargo install --locked --debug --quiet --path . --root "$RUNNER_TEMP/mcp-conform"
    ) || finish 3 "Could not build mcp-conform. It needs Rust 1.95 or later, or the binary input."
fi
command -v "$program" >/dev/null || finish 2 "The binary input names no program."
export MCP_TOKEN=${INPUT_TOKEN:-$MCP_TOKEN} MCP_WRITE_TOKEN=${INPUT_WRITE_TOKEN:-$MCP_WRITE_TOKEN}

# The reports quote the server, whose words the runner must not take for its own commands.
resume=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
echo "::stop-commands::$resume"
code=0
"$program" "${run[@]}" -- "$INPUT_URL" || code=$?
[ ! -f "$reports/report.md" ] || cat "$reports/report.md" >>"$GITHUB_STEP_SUMMARY"

if [ -n "$INPUT_SNAPSHOT" ] && [ "$code" -le 3 ]; then
    diff_code=0
    "$program" "${diff[@]}" -- "$INPUT_SNAPSHOT" "$INPUT_URL" >"$reports/diff.md" || diff_code=$?
    [ -s "$reports/diff.md" ] || echo "## mcp-conform diff: could not compare; see the log" >"$reports/diff.md"
    { echo && cat "$reports/diff.md"; } | tee -a "$GITHUB_STEP_SUMMARY"
    # A failure outranks whatever could not run.
    if [ "$code" = 0 ] || [ "$diff_code" = 1 ]; then code=$diff_code; fi
fi
echo "::$resume::"
finish "$code" "It ended with exit code $code. The log and the job summary say why."
