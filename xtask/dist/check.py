"""Installs each package in dist/ offline, in an empty folder, and has it judge a server.

The release workflow runs this on every platform, so it needs only Python and Node.
"""

import hashlib
import os
import shlex
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import tomllib
import venv
from contextlib import chdir, suppress
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
DIST = ROOT / "dist"
SERVER = ROOT / "fixtures/servers/stdio_mutants.py"
VERSION = tomllib.loads((ROOT / "Cargo.toml").read_text(encoding="utf-8"))["workspace"]["package"][
    "version"
]
WINDOWS = sys.platform == "win32"
# A server that never answers and ignores the end of its input. Its connection lasts as long as it does.
STUCK = (
    "import socket, sys; c = socket.create_connection(('127.0.0.1', int(sys.argv[1]))); c.recv(1)"
)

Words = list[str | Path]


def find(program: str, folder: Path | None = None) -> str:
    """With the ending that it has on Windows."""
    return shutil.which(program, path=folder and folder.resolve()) or sys.exit(
        f"There is no {program}."
    )


def expect(code: int, command: Words, text: str = "") -> None:
    ran = subprocess.run(
        command, capture_output=True, encoding="utf-8", errors="replace", check=False, timeout=300
    )
    if ran.returncode != code or text not in ran.stdout:
        sys.exit(
            f"{command} should end with {code} and print {text!r}. It ended with {ran.returncode}:\n{ran.stdout}{ran.stderr}"
        )


def check_of_python(*arguments: str | Path) -> Words:
    words = [sys.executable, *map(str, arguments)]
    return ["check", "--stdio", subprocess.list2cmdline(words) if WINDOWS else shlex.join(words)]


def expect_no_orphan(program: Words) -> None:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(60)
        harness = subprocess.Popen(
            [*program, *check_of_python("-c", STUCK, str(listener.getsockname()[1]))]
        )
        with listener.accept()[0] as server:
            # On Windows this kills it, with no chance to clean up.
            harness.terminate()
            if harness.wait(60) not in (-signal.SIGTERM, 128 + signal.SIGTERM) and not WINDOWS:
                sys.exit(f"{program} ended with {harness.returncode} after SIGTERM.")
            server.settimeout(10)
            try:
                with suppress(ConnectionResetError):
                    server.recv(1)
            except TimeoutError:
                sys.exit(f"{program} left its server running.")


def try_out(*words: str | Path) -> None:
    program = list(words)
    expect(0, [*program, "--version"], f"mcp-conform {VERSION}\n")
    expect(0, [*program, *check_of_python(SERVER)], "Nothing blocks")
    expect(
        1, [*program, *check_of_python(SERVER, "unknown-method-crashes")], "mcp/stdio/keeps-running"
    )
    expect(2, [*program, "check", "--no-such-flag"])
    expect(
        3, [*program, *check_of_python("-c", "import sys; sys.exit('Set NOTES_API_KEY first.')")]
    )
    expect_no_orphan(program)
    print(Path(program[-1]).name, "works", flush=True)


def from_the_wheel() -> None:
    venv.create("venv", with_pip=True, symlinks=not WINDOWS)
    programs = Path("venv", "Scripts" if WINDOWS else "bin")
    expect(
        0, [find("pip", programs), "install", "--no-index", "--find-links", DIST, "mcp-conform-cli"]
    )
    try_out(find("mcp-conform", programs))
    try_out(find("mcp-conform-cli", programs))


def from_npm() -> None:
    Path("package.json").write_text("{}")
    expect(
        0,
        [
            find("npm"),
            "install",
            "--offline",
            "--ignore-scripts",
            "--cache=cache",
            *DIST.glob("*.tgz"),
        ],
    )
    expect(0, [find("npx"), "--offline", "--cache=cache", "mcp-conform", "--version"], VERSION)
    try_out(find("node"), Path("node_modules/mcp-conform/launcher.cjs"))


def from_the_archive() -> None:
    (archive,) = DIST.glob("*.tar.gz")
    if Path(f"{archive}.sha256").read_text().split() != [
        hashlib.sha256(archive.read_bytes()).hexdigest(),
        archive.name,
    ]:
        sys.exit(f"{archive.name} does not match its checksum.")
    shutil.unpack_archive(archive, "unpacked")
    try_out(find("mcp-conform", Path("unpacked")))


def main() -> None:
    # Whoever installs a package has no Rust.
    folders = [it for it in os.get_exec_path() if ".cargo" not in Path(it).parts]
    os.environ["PATH"] = os.pathsep.join(folders)
    for install in (from_the_wheel, from_npm, from_the_archive):
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder, chdir(folder):
            install()


main()
