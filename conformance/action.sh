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
    xargs printf '%s\0' <<<"$1" >"$reports/words" || finish 2 "args, diff-args, package-args or env has an unmatched quote."
    while IFS= read -r -d '' word; do [ -z "$word" ] || words+=("$word"); done <"$reports/words"
    rm "$reports/words"
}

[ -n "$INPUT_URL$INPUT_STDIO$INPUT_PACKAGE$INPUT_CONFIG$INPUT_ARGS" ] || [ -f mcp-conform.toml ] ||
    finish 2 "The url input is empty, and there is no stdio or package input and no mcp-conform.toml."
command=${INPUT_COMMAND:-check}
[ "$command" = check ] || [ "$command" = run ] || finish 2 "The command input must be check or run."
split "$INPUT_ARGS"
run=("$command" "${words[@]}" --report "junit=$reports/junit.xml" --report "json=$reports/report.json" --report "markdown=$reports/report.md")
split "$INPUT_DIFF_ARGS"
diff=(diff "${words[@]}" --format markdown)
[ -z "$INPUT_BASELINE" ] || run+=("--baseline=$INPUT_BASELINE")
[ -z "$INPUT_CONTRACT" ] || run+=("--contract=$INPUT_CONTRACT")
[ "$INPUT_CALL_TOOLS" != true ] || run+=(--call-tools)
for pair in "read-tool=$INPUT_READ_TOOL" "write-tool=$INPUT_WRITE_TOOL" "skip-tool=$INPUT_SKIP_TOOL" "value=$INPUT_VALUE"; do
    while read -r line; do [ -z "${line%$'\r'}" ] || run+=("--${pair%%=*}=${line%$'\r'}"); done <<<"${pair#*=}"
done
connection=()
for pair in "spawn=$INPUT_SPAWN" "stdio=$INPUT_STDIO" "config=$INPUT_CONFIG" "profile=$INPUT_PROFILE" \
    "package=$INPUT_PACKAGE" "bin=$INPUT_BIN" "token-header=$INPUT_TOKEN_HEADER" "consent=$INPUT_CONSENT" "grant=$INPUT_GRANT"; do
    [ -z "${pair#*=}" ] || connection+=("--$pair")
done
split "$INPUT_PACKAGE_ARGS"
connection+=("${words[@]/#/--arg=}")
split "$INPUT_ENV"
connection+=("${words[@]/#/--env=}")
[ "$INPUT_OAUTH" != true ] || connection+=(--oauth)

# Usage: download FOLDER  Fails if this action's ref has no binary for this runner.
download() {
    # A runner unpacks the action into .../OWNER/REPOSITORY/REF/, and may not say more of it.
    [[ $GITHUB_ACTION_PATH =~ /([^/]+/[^/]+)/v([0-9][^/]*)/conformance/?$ ]] || return 1
    local repository=${BASH_REMATCH[1]} version=${BASH_REMATCH[2]} platform archive url sum
    platform=$(tr '[:upper:]' '[:lower:]' <<<"${RUNNER_OS/macOS/darwin}-$RUNNER_ARCH")
    [ ! -f /etc/alpine-release ] || platform+=-musl
    archive=mcp-conform-$version-$platform.tar.gz
    url=$GITHUB_SERVER_URL/$repository/releases/download/v$version/$archive
    mkdir -p "$1" && curl --fail --silent --location --retry 2 --output "$1/$archive" "$url" || return 1
    sum=$(openssl dgst -sha256 -r <"$1/$archive")
    [ "$(curl --fail --silent --location --retry 2 "$url.sha256")" = "${sum%% *}  $archive" ] ||
        finish 3 "$archive does not match the checksum of its release, so it was not run."
    tar -xzf - -C "$1" <"$1/$archive"
}

program=$INPUT_BINARY
if [ -z "$program" ]; then
    program=$RUNNER_TEMP/mcp-conform/bin/mcp-conform
    # From the action's folder, so that the caller's rust-toolchain.toml does not apply. The harness
    # mostly waits for the network, so an optimised build would not win back its time.
    [ -x "$program" ] || download "${program%/*}" || (
        cd "$GITHUB_ACTION_PATH"
        unset INPUT_TOKEN INPUT_WRITE_TOKEN INPUT_CLIENT_SECRET MCP_TOKEN MCP_WRITE_TOKEN MCP_OTHER_TOKEN MCP_CLIENT_SECRET
        cargo install --locked --debug --quiet --path . --root "$RUNNER_TEMP/mcp-conform"
    ) || finish 3 "Could not build mcp-conform. It needs Rust 1.95 or later, or the binary input."
fi
command -v "$program" >/dev/null || finish 2 "The binary input names no program."
export MCP_TOKEN=${INPUT_TOKEN:-$MCP_TOKEN} MCP_WRITE_TOKEN=${INPUT_WRITE_TOKEN:-$MCP_WRITE_TOKEN}
export MCP_CLIENT_ID=${INPUT_CLIENT_ID:-$MCP_CLIENT_ID} MCP_CLIENT_SECRET=${INPUT_CLIENT_SECRET:-$MCP_CLIENT_SECRET}
# A server that the harness starts would inherit these.
unset INPUT_TOKEN INPUT_WRITE_TOKEN INPUT_CLIENT_ID INPUT_CLIENT_SECRET

# The reports quote the server, whose words the runner must not take for its own commands.
resume=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
echo "::stop-commands::$resume"
code=0
"$program" "${run[@]}" "${connection[@]}" ${INPUT_URL:+"--url=$INPUT_URL"} || code=$?
[ ! -f "$reports/report.md" ] || cat "$reports/report.md" >>"$GITHUB_STEP_SUMMARY"

if [ -n "$INPUT_SNAPSHOT" ] && [ "$code" -le 3 ]; then
    diff_code=0
    # With a package, the words after -- would be the server's.
    [[ $INPUT_SNAPSHOT != -* ]] || INPUT_SNAPSHOT=./$INPUT_SNAPSHOT
    "$program" "${diff[@]}" "${connection[@]}" "$INPUT_SNAPSHOT" ${INPUT_URL:+"--url=$INPUT_URL"} >"$reports/diff.md" || diff_code=$?
    [ -s "$reports/diff.md" ] || echo "## mcp-conform diff: could not compare; see the log" >"$reports/diff.md"
    { echo && cat "$reports/diff.md"; } | tee -a "$GITHUB_STEP_SUMMARY"
    # A failure outranks whatever could not run.
    if [ "$code" = 0 ] || [ "$diff_code" = 1 ]; then code=$diff_code; fi
fi
echo "::$resume::"
finish "$code" "It ended with exit code $code. The log and the job summary say why."
