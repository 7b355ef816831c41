"""Saves what a release writes and answers, for the tests in tests/released."""

import argparse
import subprocess
import tempfile
from pathlib import Path

import councils
import interface
import kernel
from release import Release

parser = argparse.ArgumentParser(prog="tests/released/record", description=__doc__)
parser.add_argument("checkout", type=Path, help="a checkout of the release, after ./just test")
checkout = parser.parse_args().checkout.resolve()

git = ["git", "rev-parse", "--short=7", "HEAD"]
commit = subprocess.check_output(git, cwd=checkout, text=True).strip()
out = Path(__file__).resolve().parents[3] / "fixtures/released" / commit
if out.exists():
    parser.error(f"{out} exists; remove it to record that release again")
out.mkdir(parents=True)

with tempfile.TemporaryDirectory() as scratch:
    release = Release(checkout, out, Path(scratch))
    for part in (interface, kernel, councils):
        print(f"Recording the {part.__name__}")
        part.record(release)
print(f"Saved {out}")
