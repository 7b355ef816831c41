"""Three councils: a full one, one that its visitor left, and one whose model failed."""

import json
import shutil
import time

import cloudflare
from release import Release, exchange, free_port, send


def record(release: Release) -> None:
    project, port = release.scratch / "council", free_port()
    project.mkdir()
    shutil.copy(release.checkout / "council/wrangler.toml", project)
    env = {"PORT": str(port), "STATE_DIR": str(project / ".wrangler/state")}
    wizards = sorted(file.stem for file in (release.checkout / "council/personas").iterdir())

    with release.serve("just council", "sits at", env):
        full = ask(port, 'A fake question: should <Zoë> open "a shop" in 東京?', wizards, "done")
        left = ask(port, "A fake question that wasn't waited for", wizards, "wizard")
        # The Worker takes up to 15 seconds to show that its visitor has gone.
        time.sleep(20)

    # To the Worker, the mock is a model that refuses every call.
    with cloudflare.mock() as refusing:
        env |= {"PORT": str(port := free_port()), "ANTHROPIC_BASE_URL": refusing}
        with release.serve("just council", "sits at", env | {"ANTHROPIC_API_KEY": "fake"}):
            failed = ask(port, "A fake question that met an outage", wizards[:2], "done")
            paths = [
                "/api/health",
                "/api/notice",
                *(f"/c/{it}.json" for it in (full, left, failed)),
            ]
            release.save("council/exchanges.json", [exchange(port, path) for path in paths])
            url = f"http://127.0.0.1:{port}"
            run = "council-conform run $URL --timeout 2m --case"
            health = f"{run} council/routes/health --format json"
            commands = [
                release.command(url, 0, health, {}, "council"),
                release.command(url, 2, f"{run} no/such/case", {}),
            ]
            release.save("council/commands.json", commands)
    export = f"wrangler d1 export DB --local --output '{release.out}/council/DB.sql'"
    release.run(export, cwd=project)


def ask(port: int, question: str, wizards: list[str], last_event: str) -> str:
    """Reads the stream as far as `last_event`, and returns the council's slug."""
    body = json.dumps({"question": question, "wizardIds": wizards})
    with send(port, "/api/council", body) as stream:
        lines = (line.decode().strip() for line in stream)
        first = next(line for line in lines if line.startswith("data:"))
        assert f"event: {last_event}" in lines
    return str(json.loads(first.removeprefix("data:"))["id"])
