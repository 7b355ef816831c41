"""Runs a release's programs, and saves what they give."""

import http.client
import json
import os
import re
import shlex
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

Env = dict[str, str]
Json = dict[str, Any]

# No setting of the person who records may reach the release.
OWN_SETTINGS = re.compile(
    "ANTHROPIC_|CF_|CLOUDFLARE_|CONTENT_DIR|CONTEXT_KERNEL_|MCP_|SEARCH_URL|WRANGLER_|.*_TOKEN"
)


class Release:
    def __init__(self, checkout: Path, out: Path, scratch: Path) -> None:
        self.checkout, self.out, self.scratch = checkout, out, scratch
        folders = [checkout / it for it in ("target/debug", ".tools/bin", "node_modules/.bin")]
        self.env = {key: value for key, value in os.environ.items() if not OWN_SETTINGS.match(key)}
        self.env |= {
            "PATH": os.pathsep.join([*map(str, folders), os.environ["PATH"]]),
            "XDG_CONFIG_HOME": str(scratch / "config"),
            # The content is not of this repository, whose commit a build would note.
            "GIT_CEILING_DIRECTORIES": str(out),
            # For every command, since cargo rebuilds C code whenever this changes.
            "SOURCE_DATE_EPOCH": "1767225600",
            "CLOUDFLARE_CF_FETCH_ENABLED": "false",
            "WRANGLER_CACHE_DIR": str(scratch / "cache"),
            "WRANGLER_HIDE_BANNER": "true",
            "WRANGLER_SEND_ERROR_REPORTS": "false",
            "WRANGLER_SEND_METRICS": "false",
        }

    def attempt(
        self, line: str, env: Env | None = None, cwd: Path | None = None
    ) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            shlex.split(line),
            env=self.env | (env or {}),
            cwd=cwd or self.out,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            check=False,
        )

    def run(self, line: str, env: Env | None = None, cwd: Path | None = None) -> str:
        ran = self.attempt(line, env, cwd)
        assert ran.returncode == 0, f"{line}\n{ran.stdout}{ran.stderr}"
        return ran.stdout

    @contextmanager
    def serve(self, line: str, ready: str, env: Env, cwd: Path | None = None) -> Iterator[None]:
        """Keeps a server running, from when it prints `ready`."""
        with tempfile.NamedTemporaryFile() as log:
            server = subprocess.Popen(
                shlex.split(line),
                env=self.env | env,
                cwd=cwd or self.checkout,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
            try:
                while ready not in (printed := Path(log.name).read_text()):
                    assert server.poll() is None, f"{line}\n{printed}"
                    time.sleep(0.1)
                yield
            finally:
                if server.poll() is None:
                    os.killpg(server.pid, signal.SIGTERM)
                server.wait()

    def project(self, name: str) -> Path:
        """A stand-in for the checkout, where wrangler may keep state and edit its configuration."""
        folder = self.scratch / name
        folder.mkdir()
        for part in ("node_modules", "oauth", "worker"):
            (folder / part).symlink_to(self.checkout / part)
        shutil.copy(self.checkout / "wrangler.toml", folder)
        return folder

    def save(self, name: str, content: object) -> None:
        if not isinstance(content, str):
            content = json.dumps(content, indent=1, ensure_ascii=False) + "\n"
        (self.out / name).parent.mkdir(parents=True, exist_ok=True)
        (self.out / name).write_text(content)

    def command(self, url: str, code: int, line: str, env: Env, prints: str = "") -> Json:
        """Runs a command that the tests will run again. `prints` names its JSON output."""
        ran = self.attempt(line.replace("$URL", url), env)
        assert ran.returncode == code, f"{line} gave {ran.returncode}\n{ran.stdout}{ran.stderr}"
        command: Json = {"line": line, "env": env, "code": code}
        if prints:
            command["prints"] = f"printed/{prints}.json"
            self.save(command["prints"], ran.stdout)
        return command


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def send(
    port: int, path: str, body: str | None = None, headers: Env | None = None
) -> http.client.HTTPResponse:
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=120)
    headers = {"content-type": "application/json", "connection": "close"} | (headers or {})
    connection.request("POST" if body else "GET", path, body.encode() if body else None, headers)
    return connection.getresponse()


def exchange(port: int, path: str, body: Json | None = None, token: str = "") -> Json:
    """Makes a request that the tests will make again."""
    headers = {"authorization": f"Bearer {token}"} if token else {}
    response = send(port, path, json.dumps(body) if body else None, headers)
    assert response.status == 200, f"{path} gave {response.status}: {response.read()!r}"
    asked = {"path": path, "token": token, "body": body}
    return {key: value for key, value in asked.items() if value} | {"answer": json.load(response)}
