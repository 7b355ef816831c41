"""Writes the harness's packages to dist/, in place of what was there.

It is Python, and not part of the xtask program, so that it runs on Windows too.
"""

import argparse
import hashlib
import io
import json
import os
import platform
import shutil
import subprocess
import sys
import tarfile
import tempfile
import tomllib
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
DIST = ROOT / "dist"
NAME = "mcp-conform"
# As Node names them, but for `win32`, which npm's spam filter may refuse in a package's name.
PLATFORMS = [
    "linux-x64",
    "linux-x64-musl",
    "linux-arm64",
    "linux-arm64-musl",
    "darwin-x64",
    "darwin-arm64",
    "windows-x64",
]
PROCESSORS = {"x86_64": "x64", "amd64": "x64", "aarch64": "arm64", "arm64": "arm64"}

Files = dict[str, bytes]


def manifest(path: str) -> dict[str, Any]:
    return tomllib.loads((ROOT / path).read_text(encoding="utf-8"))


VERSION: str = manifest("Cargo.toml")["workspace"]["package"]["version"]
README: Files = {"README.md": (ROOT / "conformance/README.md").read_bytes()}


def run_module(*words: str | Path) -> None:
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    subprocess.run(
        [sys.executable, "-m", *words],
        cwd=ROOT / "conformance",
        env={**os.environ, "PATH": path},
        check=True,
    )


def write_wheel(static: bool) -> Files:
    """Returns the program in it."""
    flags = []
    if static:
        flags = [
            "--zig",
            "--compatibility=musllinux_1_2",
            f"--target={platform.machine()}-unknown-linux-musl",
        ]
    elif sys.platform == "linux":
        # glibc 2.17, which maturin checks the binary against.
        flags = ["--zig", "--compatibility=manylinux2014"]
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        run_module("maturin", "build", "--release", "--locked", "--out", work, *flags)
        run_module("wheel", "unpack", "--dest", work, *work.glob("*.whl"))
        (program,) = work.glob("*/*.data/scripts/*")
        # `uvx NAME` runs the command that has the distribution's name. A wheel cannot hold a link,
        # and a script in front of the program would keep its signals from it on Windows.
        shutil.copy(
            program, program.with_stem(manifest("conformance/pyproject.toml")["project"]["name"])
        )
        run_module("wheel", "pack", "--dest-dir", DIST, program.parents[2])
        return {program.name: program.read_bytes()}


def write_tar(path: Path, folder: str, programs: Files, texts: Files) -> None:
    with tarfile.open(path, "w:gz") as archive:
        for name, content in {**programs, **texts}.items():
            member = tarfile.TarInfo(folder + name)
            member.size, member.mode = len(content), 0o755 if name in programs else 0o644
            archive.addfile(member, io.BytesIO(content))


def write_npm_package(name: str, fields: dict[str, object], programs: Files, texts: Files) -> None:
    description = manifest("conformance/Cargo.toml")["package"]["description"]
    package = {"name": name, "version": VERSION, "description": description, **fields}
    # npm takes a package from a workflow only if it names that workflow's repository.
    if repository := os.environ.get("GITHUB_REPOSITORY"):
        server = os.environ.get("GITHUB_SERVER_URL", "https://github.com")
        package["repository"] = {"type": "git", "url": f"git+{server}/{repository}.git"}
    texts = {"package.json": json.dumps(package, indent=2).encode(), **texts}
    write_tar(DIST / f"{name}-{VERSION}.tgz", "package/", programs, texts)


def write_launcher() -> None:
    fields: dict[str, object] = {
        "bin": {NAME: "launcher.cjs"},
        "optionalDependencies": {f"{NAME}-{it}": VERSION for it in PLATFORMS},
    }
    script = {"launcher.cjs": Path(__file__).with_name("launcher.cjs").read_bytes()}
    schemas = {
        f"schemas/{it.name}": it.read_bytes() for it in (ROOT / "conformance/schemas").iterdir()
    }
    write_npm_package(NAME, fields, script, {**README, **schemas})


def write_program(static: bool) -> None:
    """As a wheel, an npm package, and an archive with its checksum."""
    processor = PROCESSORS.get(platform.machine().lower(), platform.machine())
    here = f"{platform.system().lower()}-{processor}{'-musl' if static else ''}"
    if here not in PLATFORMS:
        sys.exit(f"There is no package for {here}. Use cargo install.")
    program = write_wheel(static)

    only_here: dict[str, object] = {"os": [sys.platform], "cpu": [processor]}
    if sys.platform == "linux":
        only_here["libc"] = ["musl" if static else "glibc"]
    write_npm_package(f"{NAME}-{here}", only_here, program, {})

    archive = DIST / f"{NAME}-{VERSION}-{here}.tar.gz"
    write_tar(archive, "", program, README)
    checksum = f"{hashlib.sha256(archive.read_bytes()).hexdigest()}  {archive.name}\n"
    Path(f"{archive}.sha256").write_bytes(checksum.encode())


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="./just dist", description="Writes the harness's packages to dist/."
    )
    parser.add_argument(
        "--static", action="store_true", help="link with musl, for Alpine and any other Linux"
    )
    parser.add_argument(
        "--only",
        choices=["launcher", "program"],
        help="the npm launcher is the same on every platform",
    )
    arguments = parser.parse_args()

    shutil.rmtree(DIST, ignore_errors=True)
    DIST.mkdir()
    if arguments.only != "launcher":
        write_program(arguments.static)
    if arguments.only != "program":
        write_launcher()
    print(*sorted(path.relative_to(ROOT) for path in DIST.iterdir()), sep="\n")


main()
