"""An owner's first day: publish, deploy, take notes, review them and approve an OAuth client."""

import base64
import hashlib
import json
import os
import pty
import re
import subprocess
import time
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import parse_qs, urlencode, urlsplit

import cloudflare
import harness
from release import Json, Release, exchange, free_port, send

READ, WRITE = "fake-read-token-of-a-released-build", "fake-write-token-of-a-released-build"
TOKENS = {"MCP_TOKEN": READ, "MCP_WRITE_TOKEN": WRITE}
HOME = {"CONTEXT_KERNEL_HOME": "home"}
SECTIONS = {
    "empty": "",
    "work": "---\ntitle: Fake work\n---\n\nA fake job, with no line feed at its end.",
    "work-log": '# Fake log\n\n\tA "quoted" day, a back\\slash and <b>markup</b>.\n',
    "café 日本語": "# Fake names\n\nZoë, 東京 and 🦀.\n",
}
NOTES: list[Json] = [
    {"server": "laptop", "note": "A fake note with no tags."},
    {"server": "laptop", "note": "A fake decision.\r\n\tIndented. ", "tags": ["decision", "b c"]},
    {"server": "téléphone", "note": 'Fake: "Zoë" \\ 東京 🦀', "tags": ["日本語"]},
    {"server": "ci", "note": '{"fake": "JSON as a note"}', "tags": []},
]
# Marks the first and third notes, and marks and unmarks the second.
REVIEW_KEYS = "rrbusrq"


def record(release: Release) -> None:
    for name, text in SECTIONS.items():
        release.save(f"content/{name}.md", text)
    release.save("other-content/work.md", "Another fake job.\n")
    content, port = release.out / "content", free_port()
    url = f"http://127.0.0.1:{port}/mcp"
    home = {"CONTEXT_KERNEL_HOME": str(release.out / "home")}
    dev = {"PORT": "0", "CONTENT_DIR": str(content), "STATE_DIR": str(release.scratch / "dev")}
    with release.serve("just dev", "Ctrl-C", dev | home):
        pass

    project = release.project("kernel")
    push = f"context-kernel push --local --env oauth --content '{content}'"
    release.run(f"{push} --out '{release.out}/artifacts'", cwd=project)
    # A grant is bound to the Worker's origin, which --local-upstream makes the same on any port.
    worker = f"wrangler dev --env oauth --local-upstream localhost --ip 127.0.0.1 --port {port}"
    secrets = f"--var READ_TOKEN:{READ} --var WRITE_TOKEN:{WRITE}"
    with ExitStack() as servers:

        def go_live(deploy_id: str) -> None:
            line = f"{worker} --inspector-port 0 {secrets} --var DEPLOY_ID:{deploy_id}"
            servers.enter_context(release.serve(line, "Ready on", {}, project))

        with cloudflare.mock(go_live) as api:
            account = {"CLOUDFLARE_API_TOKEN": "fake", "CLOUDFLARE_ACCOUNT_ID": "0" * 32}
            env = account | {"CLOUDFLARE_API_BASE_URL": api, "CONTENT_DIR": str(content)}
            deploy = f"xtask deploy --env oauth --url {url} -- --case kernel/auth/no-token"
            release.run(deploy, env | home | TOKENS, release.project("deploy"))
        for note in NOTES:
            call(port, WRITE, "append_journal", note)
            time.sleep(0.01)
        review(release)
        release.run("context-kernel pull production --out pulled", HOME)
        grant = approve_client(port)
        release.save("kernel/grant.json", grant | {"approved_at": int(time.time())})
        for binding in ("CONTEXT_KV", "OAUTH_KV"):
            release.save(f"kernel/{binding}.json", dump(release, project, binding))
        release.save("kernel/exchanges.json", reads(port, grant["access_token"]))
        commands = owner_commands(release, url) + harness.commands(release, url, TOKENS)
        release.save("kernel/commands.json", commands)
    (release.out / "config/junit.xml").unlink()


def call(port: int, token: str, tool: str, arguments: Json) -> Json:
    params = {"name": f"context_kernel_{tool}", "arguments": arguments}
    called = request(port, token, "tools/call", params)
    assert not called["answer"]["result"].get("isError"), called
    return called


def request(port: int, token: str, method: str, params: Json) -> Json:
    body = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
    return exchange(port, "/mcp", body, token)


def reads(port: int, access_token: str) -> list[Json]:
    return [
        *(call(port, READ, tool, {}) for tool in ("get_context", "list_sections", "get_meta")),
        *(call(port, READ, "get_context", {"section": name}) for name in SECTIONS),
        request(port, READ, "resources/read", {"uri": "context-kernel://sections/work"}),
        call(port, WRITE, "list_journal", {}),
        call(port, WRITE, "list_journal", {"limit": 1}),
        call(port, access_token, "get_context", {}),
        exchange(port, "/.well-known/oauth-authorization-server"),
        exchange(port, "/.well-known/oauth-protected-resource/mcp"),
    ]


def owner_commands(release: Release, url: str) -> list[Json]:
    def command(code: int, words: str, prints: str = "") -> Json:
        return release.command(url, code, f"context-kernel {words}", HOME, prints)

    return [
        command(0, "promote production --json --include-reviewed", "promote"),
        command(0, "status production --content content"),
        command(0, "status production --content pulled/content"),
        command(1, "status production --content other-content"),
        command(3, "status never-deployed --content content"),
        command(1, "build --content missing"),
        command(2, "push"),
    ]


def review(release: Release) -> None:
    keyboard, terminal = pty.openpty()
    promote = subprocess.Popen(
        ["context-kernel", "promote"],
        env=release.env | HOME,
        cwd=release.out,
        stdin=terminal,
        stdout=terminal,
        stderr=terminal,
    )
    os.close(terminal)
    for key in REVIEW_KEYS:
        screen = b""
        while b"[q]uit" not in screen:
            screen += os.read(keyboard, 4096)
        os.write(keyboard, key.encode())
    assert promote.wait() == 0


def approve_client(port: int) -> Json:
    callback, verifier = "https://client.example/callback", "fake-verifier-" * 4
    metadata = {
        "client_name": "Fake app",
        "redirect_uris": [callback],
        "grant_types": ["authorization_code", "refresh_token"],
        "token_endpoint_auth_method": "none",
    }
    registered = send(port, "/oauth/register", json.dumps(metadata))
    client = {"client_id": json.load(registered)["client_id"], "redirect_uri": callback}
    challenge = base64.urlsafe_b64encode(hashlib.sha256(verifier.encode()).digest()).decode()
    pkce = {"code_challenge": challenge.rstrip("="), "code_challenge_method": "S256"}
    authorize = "/authorize?" + urlencode(client | pkce | {"response_type": "code"})

    page = send(port, authorize)
    handle = re.findall('name="handle" value="(.*?)"', page.read().decode())[0]
    form = {"content-type": "application/x-www-form-urlencoded"}
    browser = {"cookie": page.headers["set-cookie"].split(";")[0], "origin": "http://localhost"}
    consent = urlencode({"handle": handle, "decision": "allow", "token": READ})
    redirect = send(port, authorize, consent, form | browser).headers["location"]
    code = parse_qs(urlsplit(redirect).query)["code"][0]
    asked = {"grant_type": "authorization_code", "code": code, "code_verifier": verifier}
    tokens: Json = json.load(send(port, "/oauth/token", urlencode(client | asked), form))
    return tokens | {"client_id": client["client_id"]}


def dump(release: Release, project: Path, binding: str) -> list[Json]:
    """Every key with its value, expiry and metadata, as `wrangler kv bulk put` takes them."""
    where = f"--binding {binding} --env oauth --local"
    keys = json.loads(release.run(f"wrangler kv key list {where}", cwd=project))
    (project / "keys.json").write_text(json.dumps([key["name"] for key in keys]))
    printed = release.run(f"wrangler kv bulk get keys.json {where}", cwd=project)
    values, _ = json.JSONDecoder().raw_decode(printed[printed.index("{") :])
    return [
        {"key": (name := key.pop("name")), "value": values[name]["value"]} | key for key in keys
    ]
