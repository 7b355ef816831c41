"""Writes this platform's packages to dist/: a wheel, the npm packages, an archive and its checksum.

It is Python, and not part of the xtask program, so that it runs on Windows too.
"""

import hashlib
import io
import json
import os
import platform
import shutil
import subprocess
import sys
import tarfile
import tomllib
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
DIST = ROOT / "dist"
NAME = "mcp-conform"
# As Node names them.
PLATFORMS = ["linux-x64", "linux-arm64", "darwin-x64", "darwin-arm64", "win32-x64"]
PROCESSORS = {"x86_64": "x64", "amd64": "x64", "aarch64": "arm64", "arm64": "arm64"}

Files = dict[str, bytes]


def manifest(path: str) -> dict[str, dict[str, dict[str, str]]]:
    return tomllib.loads((ROOT / path).read_text(encoding="utf-8"))


def build_wheel() -> Path:
    command = [sys.executable, "-m", "maturin", "build", "--release", "--locked", "--out", str(DIST)]
    if sys.platform == "linux":
        # glibc 2.17, which maturin checks the binary against.
        command += ["--zig", "--compatibility", "manylinux2014"]
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    subprocess.run(command, cwd=ROOT / "conformance", env={**os.environ, "PATH": path}, check=True)
    return next(DIST.glob("*.whl"))


def program_in(wheel: Path) -> Files:
    with zipfile.ZipFile(wheel) as archive:
        member = next(name for name in archive.namelist() if ".data/scripts/" in name)
        return {Path(member).name: archive.read(member)}


def write_tar(path: Path, folder: str, programs: Files, texts: Files) -> None:
    with tarfile.open(path, "w:gz") as archive:
        for name, content in {**programs, **texts}.items():
            member = tarfile.TarInfo(folder + name)
            member.size, member.mode = len(content), 0o755 if name in programs else 0o644
            archive.addfile(member, io.BytesIO(content))


def write_npm_package(package: dict[str, object], programs: Files, texts: Files) -> None:
    path = DIST / f"{package['name']}-{package['version']}.tgz"
    description = {"package.json": json.dumps(package, indent=2).encode()}
    write_tar(path, "package/", programs, {**description, **texts})


def main() -> None:
    processor = PROCESSORS.get(platform.machine().lower(), platform.machine())
    here = f"{sys.platform}-{processor}"
    if here not in PLATFORMS:
        sys.exit(f"There is no package for {here}. Use cargo install.")
    version = manifest("Cargo.toml")["workspace"]["package"]["version"]
    description = manifest("conformance/Cargo.toml")["package"]["description"]
    readme = {"README.md": (ROOT / "conformance/README.md").read_bytes()}
    schemas = {f"schemas/{it.name}": it.read_bytes() for it in (ROOT / "conformance/schemas").iterdir()}

    shutil.rmtree(DIST, ignore_errors=True)
    program = program_in(build_wheel())

    common: dict[str, object] = {"version": version, "description": description}
    only_here = {"name": f"{NAME}-{here}", "os": [sys.platform], "cpu": [processor]}
    write_npm_package({**only_here, **common}, program, {})
    launcher = {
        "name": NAME,
        "bin": {NAME: "launcher.cjs"},
        "optionalDependencies": {f"{NAME}-{it}": version for it in PLATFORMS},
    }
    script = {"launcher.cjs": Path(__file__).with_name("launcher.cjs").read_bytes()}
    write_npm_package({**launcher, **common}, script, {**readme, **schemas})

    archive = DIST / f"{NAME}-{version}-{here}.tar.gz"
    write_tar(archive, "", program, readme)
    checksum = f"{hashlib.sha256(archive.read_bytes()).hexdigest()}  {archive.name}\n"
    Path(f"{archive}.sha256").write_bytes(checksum.encode())
    print(*sorted(path.relative_to(ROOT) for path in DIST.iterdir()), sep="\n")


main()
