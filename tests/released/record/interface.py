"""The names that the user docs show: case ids, commands, flags, variables and the action."""

import json
import re
from collections.abc import Iterator

from release import Release

PROGRAMS = ["mcp-conform", "council-conform", "context-kernel"]
RECIPES_WITH_FLAGS = ["deploy", "deploy-council"]
USER_DOCS = ["README.md", "conformance/README.md", "docs/harness", "docs/kernel", "docs/council"]
SOURCES = ["conformance/src", "builder/src", "worker/src", "council/src", "xtask/src"]
VARIABLE = r"[A-Z]{4,}|[A-Z]+(?:_[A-Z]+)+"
NOT_VARIABLES = {"NAME", "PATH", "POST"}
# What --help does not spell out.
UNLISTED = [
    "mcp-conform run --report=text=x --report=json=x --report=junit=x --report=markdown=x",
    "mcp-conform run --revision=2025-03-26 --revision=2025-06-18 --revision=2026-07-28",
    "mcp-conform run --write-baseline",
    "just kernel build",
    "just smoke",
]
SAMPLES = {
    "DATE": "2025-11-25",
    "DURATION": "1h",
    "FORMAT=PATH": "json=x",
    "N": "9",
    "TIME": "1h",
    "URL": "http://127.0.0.1/x",
}
ITEM = re.compile(
    r" {2,6}(?:(?P<short>-\w), )?(?P<long>--[\w-]+)(?: \[?<(?P<value>[^>]+)>)?| {2}[<\[][A-Z]"
)


def record(release: Release) -> None:
    docs = text_of(release, USER_DOCS, "*.md")

    # Baselines hold case ids, so each counts, whether or not a page has it.
    for program in PROGRAMS[:2]:
        cases = json.loads(release.run(f"{program} list --format json"))["cases"]
        release.save(f"interface/{program}-cases.txt", lines([case["id"] for case in cases]))

    commands = [f"just {recipe}" for recipe in RECIPES_WITH_FLAGS]
    for program in PROGRAMS:
        listed = release.run(f"{program} --help").split("Commands:\n")[1].split("\n\n")[0]
        names = re.findall(r"^  (\S+)", listed, re.MULTILINE)
        commands += [program, *(f"{program} {name}" for name in names if name != "help")]
    # The council's program takes the harness's flags, of which its own pages show few.
    councils = text_of(release, ["docs/council"], "*.md")
    shown: list[str] = []
    for command in commands:
        words = set(re.findall(r"[\w-]+", councils if command.startswith("council") else docs))
        if words.issuperset(command.split()):
            shown += uses(release, command, words)
    release.save("interface/command-lines.txt", lines(sorted(shown + UNLISTED)))

    shown = [line for line in recipes(release) if re.search(rf"just {line.split()[0]}\b", docs)]
    release.save("interface/recipes.txt", lines(shown))

    read = set(re.findall(rf'(?:"|getter = )({VARIABLE})[")]', text_of(release, SOURCES, "*.rs")))
    shown = [name for name in sorted(read - NOT_VARIABLES) if re.search(rf"[`$]{name}\b", docs)]
    release.save("interface/variables.txt", lines(shown))

    guide = (release.checkout / "docs/harness/guides/writing-a-suite.md").read_text()
    release.save("interface/suite.rs", guide.split("```rust\n")[1].split("```")[0])

    for source, name in [
        ("conformance/action.yml", "action.yml"),
        ("wrangler.toml", "kernel-wrangler.toml"),
        ("council/wrangler.toml", "council-wrangler.toml"),
    ]:
        release.save(f"interface/{name}", (release.checkout / source).read_text())


def text_of(release: Release, places: list[str], pattern: str) -> str:
    paths = [release.checkout / place for place in places]
    files = [file for path in paths for file in (path.rglob(pattern) if path.is_dir() else [path])]
    return "\n".join(file.read_text() for file in files)


def uses(release: Release, command: str, words: set[str]) -> Iterator[str]:
    """A command line for each flag that is among `words`, and for each value that it lists."""
    yield command
    manual = release.run(f"{command} -h", cwd=release.checkout)
    for item in re.split(r"\n(?= {2,6}[-<\[])", manual):
        match = ITEM.match(item)
        if not match or match["long"] == "--help":
            continue
        text = " ".join(item.split())
        listed = re.search(r"\[possible values: (.*?)\]", text)
        values = listed[1].split(", ") if listed else []
        if not match["long"]:
            yield from (f"{command} {value}" for value in values)
            continue
        values = values or [SAMPLES.get(match["value"], "x")]
        for flag in sorted(words & {match["long"], match["short"]}):
            for use in [f"{flag}={value}" for value in values] if match["value"] else [flag]:
                yield " ".join([command, *[use] * (2 if "repeat" in text else 1)])


def recipes(release: Release) -> Iterator[str]:
    """Each recipe with its fewest arguments, and with more if it takes more."""
    dump = json.loads(release.run("just --dump --dump-format json", cwd=release.checkout))
    for name, recipe in dump["recipes"].items():
        if not recipe["private"]:
            needed = [it["name"].upper() for it in recipe["parameters"] if it["kind"] != "star"]
            yield " ".join([name, *needed])
            if len(needed) < len(recipe["parameters"]):
                yield " ".join([name, *needed, "FIRST", "SECOND"])


def lines(items: list[str]) -> str:
    return "".join(f"{item}\n" for item in items)
