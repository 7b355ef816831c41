"""The files that `mcp-conform` writes, and the commands that read them back."""

import re

from release import Env, Json, Release, free_port

# Nothing lags on this machine, but it may be busy.
PATIENCE = "--settle 0 --timeout 2m"
# On the Python SDK these fail or warn, and on the kernel they pass.
SDK_CASES = "--case mcp/transport/batch-requests --case mcp/tools/unknown-tool"
# Against another build than the served one, these fail.
BUILD_CASES = "--expect other-artifacts --case kernel/staleness/expected-sections"
UNFIT_CONTRACT = """\
version = 1

[read.context_kernel_get_context]
arguments = { section = 1 }
"""
# What a user adds to the file that `init --write-config` wrote.
MORE_CONFIG = """
case = ["kernel/staleness/expected-sections"]
expect = "../artifacts"
report = { junit = "junit.xml" }

[profile.writes]
case = ["contract/writes/seen", "contract/auth/allowed-reads"]
expect = "../other-artifacts"
contract = "../harness/contract.toml"
allow_writes = true
token-env = "PRODUCTION_TOKEN"
"""
CONSENT = """--consent 'curl --silent --location --noproxy "*" "$MCP_AUTHORIZE_URL"'"""


def commands(release: Release, url: str, tokens: Env) -> list[Json]:
    write_files(release, url, tokens)
    write_config(release, url, tokens)
    sign_in(release)

    def command(code: int, words: str, prints: str = "", env: Env = tokens) -> Json:
        line = f"mcp-conform {words}" + (" --format json" if prints else "")
        return release.command(url, code, line, env, prints)

    run, passing = f"run $URL {PATIENCE}", "--case kernel/auth/no-token"
    contract = f"{run} --suite contract --allow-writes --contract"
    baselined = "--contract harness/contract.toml --case contract/auth/allowed-reads"
    wrong_token = {"MCP_TOKEN": "fake-wrong-token"}
    configured = "run --config config/mcp-conform.toml"
    other_name = {
        "PRODUCTION_TOKEN": tokens["MCP_TOKEN"],
        "MCP_WRITE_TOKEN": tokens["MCP_WRITE_TOKEN"],
    }
    return [
        command(0, configured, "config"),
        command(0, f"{configured} --profile writes", "config-profile", other_name),
        command(0, f"list {passing}", "list"),
        command(0, "explain kernel/auth/no-token"),
        command(0, f"{run} --expect artifacts --case kernel/staleness/expected-*", "expect"),
        command(1, f"{run} {BUILD_CASES}"),
        command(1, f"check $URL {PATIENCE} {BUILD_CASES}", "check"),
        command(2, f"{run} --case no/such/case"),
        command(3, f"{run} {passing}", "could-not-run", wrong_token),
        command(
            1,
            f"{run} --baseline harness/baseline.toml {SDK_CASES} {BUILD_CASES} {baselined}",
            "baseline",
        ),
        command(0, f"{contract} harness/draft-uncommented.toml", "draft"),
        command(0, f"{contract} harness/contract.toml", "contract"),
        command(0, "init $URL"),
        command(3, "init $URL", env=wrong_token),
        command(0, "snapshot $URL"),
        command(3, "snapshot $URL", env=wrong_token),
        command(0, "diff harness/snapshot.json harness/snapshot.json"),
        command(1, "diff harness/snapshot.json harness/sdk-snapshot.json", "diff"),
        command(2, "diff harness/snapshot.json missing.json"),
        command(3, "diff harness/snapshot.json $URL", env=wrong_token),
    ]


def write_files(release: Release, url: str, tokens: Env) -> None:
    def harness(words: str) -> str:
        return release.run(f"mcp-conform {words}", tokens)

    draft = harness(f"init {url}")
    release.save("harness/draft.toml", draft)
    release.save("harness/draft-uncommented.toml", re.sub(r"(?m)^# (?=\[|\w+ = )", "", draft))
    contract = release.checkout / "fixtures/contracts/kernel.toml"
    release.save("harness/contract.toml", contract.read_text())
    harness(f"snapshot {url} --output harness/snapshot.json")

    write = f"{PATIENCE} --write-baseline harness/baseline.toml"
    release.run("context-kernel build --content other-content --out other-artifacts")
    harness(f"run {url} {write} {BUILD_CASES} --reason 'A fake \"reason\", für später.'")
    unfit = release.scratch / "unfit.toml"
    unfit.write_text(UNFIT_CONTRACT)
    harness(f"run {url} {write} --contract {unfit} --case contract/auth/allowed-reads")

    port = free_port()
    python, server = ".tools/python/bin/python", "fixtures/servers/python_sdk.py"
    spawn = f"cd {release.checkout} && {python} {server} --port {port} --stateless --json"
    sdk = f"http://127.0.0.1:{port}/mcp --spawn '{spawn}'"
    release.run(f"mcp-conform snapshot {sdk} --output harness/sdk-snapshot.json")
    revisions = "--revision 2025-03-26 --revision 2025-11-25"
    release.run(f"mcp-conform run {sdk} {write} {SDK_CASES} {revisions} --strict")


def write_config(release: Release, url: str, tokens: Env) -> None:
    folder = release.out / "config"
    folder.mkdir()
    flags = "--timeout 2m --revision 2025-11-25"
    release.run(f"mcp-conform init {url} --write-config {flags}", tokens, folder)
    with (folder / "mcp-conform.toml").open("a") as file:
        file.write(MORE_CONFIG)


def sign_in(release: Release) -> None:
    port = free_port()
    server = f".tools/python/bin/python fixtures/servers/python_oauth.py --port {port}"
    spawn = f"--spawn 'cd {release.checkout} && {server}'"
    state = {"XDG_STATE_HOME": str(release.out / "state-home")}
    release.run(f"mcp-conform login http://127.0.0.1:{port}/mcp {spawn} {CONSENT}", state)
