"""The names that scripts use: case ids, subcommands, flags, recipes and the action."""

import json
import re
from collections.abc import Iterator

from release import Release

PROGRAMS = ["mcp-conform", "council-conform", "context-kernel"]
RECIPES_WITH_FLAGS = ["deploy", "deploy-council", "bench"]
# What --help does not spell out.
UNLISTED = [
    "mcp-conform run --format=md",
    "mcp-conform run --report=text=x --report=json=x --report=junit=x --report=markdown=x",
    "mcp-conform run --revision=2025-03-26 --revision=2025-06-18 --revision=2026-07-28",
    "mcp-conform run --write-baseline",
    "mcp-conform diff --format=md",
    "context-kernel connect claude",
    "context-kernel connect code",
    "context-kernel connect vs-code",
    "just kernel build",
    "just smoke",
]
SAMPLES = {"DATE": "2025-11-25", "FORMAT=PATH": "json=x", "ROUNDS": "1", "TIME": "1h"}
ITEM = re.compile(
    r" {2,6}(?:(?P<short>-\w), )?(?P<long>--[\w-]+)(?: \[?<(?P<value>[^>]+)>)?| {2}[<\[][A-Z]"
)


def record(release: Release) -> None:
    for program in PROGRAMS[:2]:
        cases = json.loads(release.run(f"{program} list --format json"))["cases"]
        release.save(f"interface/{program}-cases.txt", lines([case["id"] for case in cases]))

    commands = [f"just {recipe}" for recipe in RECIPES_WITH_FLAGS]
    for program in PROGRAMS:
        listed = release.run(f"{program} --help").split("Commands:\n")[1].split("\n\n")[0]
        names = re.findall(r"^  (\S+)", listed, re.MULTILINE)
        commands += [program, *(f"{program} {name}" for name in names if name != "help")]
    accepted = [line for command in commands for line in uses(release, command)]
    release.save("interface/command-lines.txt", lines(sorted(accepted + UNLISTED)))

    release.save("interface/recipes.txt", lines(list(recipes(release))))
    for source, name in [
        ("conformance/action.yml", "action.yml"),
        ("wrangler.toml", "kernel-wrangler.toml"),
        ("council/wrangler.toml", "council-wrangler.toml"),
    ]:
        release.save(f"interface/{name}", (release.checkout / source).read_text())


def uses(release: Release, command: str) -> Iterator[str]:
    """A command line for each flag, and for each value that its help lists."""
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
        for flag in filter(None, [match["long"], match["short"]]):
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
