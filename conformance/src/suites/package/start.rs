//! From the installation to the first answer.

use std::time::Duration;

use super::failure::diagnose;
use super::scene::{Failure, Step};
use crate::engine::Target;
use crate::launch::Start;
use crate::model::{Client, Outcome, StatedBy, Stop, breaks, expect, risk, skip_unless};

/// How long Codex waits for a server.
const LONGEST_START: Duration = Duration::from_secs(10);
/// What the tools make that start a server from a checkout, by how its name ends.
const MADE_BY_TOOLS: [&str; 11] = [
    "__pycache__",
    "venv",
    "node_modules",
    ".egg-info",
    ".lock",
    "-lock.json",
    "-lock.yaml",
    ".tsbuildinfo",
    "build",
    "dist",
    "target",
];

cases! { Concludes:
    "package/install/succeeds" => went(Step::Install),
        must "PKG-01": "The package installs into an empty folder, with no lock file.", stdio(),
        hurts(breaks(
            "`npx` or `uvx` fails for every new user, and their client says only that the server disconnected.",
            "Depend only on published packages, at versions that can be installed together."));
    "package/install/command" => went(Step::Command),
        must "PKG-02": "The package has a command that the system can run.", stdio(),
        hurts(breaks(
            "`npx` or `uvx` has nothing that it can start, so no client connects.",
            "Give the package a `bin` with a `#!` line, or a function under [project.scripts]."));
    "package/start/modules" => went(Step::Modules),
        must "PKG-03": "Every module that the server loads at its start is there.", stdio(),
        hurts(breaks(
            "The server dies at its start, so no client connects.",
            "Ship the module or declare its package as a dependency, and bound the versions that you have not tried."));
    "package/start/files" => went(Step::Files),
        must "PKG-04": "Every file that the server opens at its start is there, whatever the working folder.", stdio(),
        hurts(breaks(
            "The server dies at its start, so no client connects.",
            "Ship the file, and find it from `import.meta.url` or with `importlib.resources`."));
    "package/start/no-crash" => went(Step::Crash),
        must "PKG-05": "The server does not crash before its first answer.", stdio(),
        hurts(breaks(
            "The server dies at its start, so no client connects.",
            "Fix the error shown, and bound the versions of dependencies that you have not tried."));
    "package/start/serves" => went(Step::Serving),
        must "PKG-06": "The server answers, or says why it exits.", stdio(),
        hurts(breaks(
            "The server exits without a reason, so no client connects and its user cannot tell why.",
            "Have the command itself start serving, or print what it needs."));
    "package/start/time" => in_time,
        advice "PKG-07": "The server answers within 10 s of its start.", stdio(),
        hurts(risk(&[Client::Codex],
            "Codex gives up on the server after 10 s, and marks it as failed.",
            "Answer first, and load models or data when a tool needs them.")
            .stated(StatedBy::User, "2026", "https://github.com/doobidoo/mcp-memory-service/issues/561"));
    "package/start/working-folder" => leaves_its_folder_alone,
        advice "PKG-08": "The server makes no file in its working folder at its start.", stdio(),
        hurts(risk(&[Client::ClaudeAi],
            "Claude Desktop on macOS starts servers in a read-only folder, where this one would die.",
            "Write to the user's home or the temporary folder.")
            .stated(StatedBy::User, "2025", "https://github.com/rohitg00/kubectl-mcp-server/issues/8"));
}

async fn went(target: &Target, step: Step) -> Outcome {
    let is_of_the_package = step <= Step::Command;
    let is_installed = target.config().installation.is_some();
    skip_unless(is_installed || !is_of_the_package, "it needs --package")?;
    match diagnose(&target.run) {
        Some(Failure::Fault(failed, stop)) if failed == step => Err(stop),
        Some(Failure::Fault(failed, _)) if is_of_the_package && step < failed => Ok(()),
        Some(_) => Err(Stop::skip("the server did not start")),
        None => Ok(()),
    }
}

fn answered(target: &Target) -> Outcome<(Duration, Vec<String>)> {
    match target.run.connection.conduct().start {
        Some(Start::Answered { time, made }) => Ok((time, made)),
        _ => Err(Stop::skip("the server did not start")),
    }
}

async fn in_time(target: &Target) -> Outcome {
    let (time, _) = answered(target)?;
    expect(
        time <= LONGEST_START,
        "the time to the first answer",
        format_args!("at most {LONGEST_START:?}"),
        format_args!("{:.0} s", time.as_secs_f64()),
    )
}

async fn leaves_its_folder_alone(target: &Target) -> Outcome {
    let (config, (_, mut made)) = (target.config(), answered(target)?);
    if config.installation.is_none() {
        let command = config.stdio.as_ref();
        skip_unless(
            !command.is_some_and(|it| it.has_a_folder()),
            "its settings give it a folder",
        )?;
        // A file that the command names is the user's choice, as in `2>server.log`.
        let line = command.map(ToString::to_string).unwrap_or_default();
        made.retain(|name| {
            !line.contains(name) && !MADE_BY_TOOLS.iter().any(|it| name.ends_with(it))
        });
        // A checkout may have the file from an earlier run.
        skip_unless(
            !made.is_empty(),
            "only --package starts it in an empty folder",
        )?;
    }
    expect(
        made.is_empty(),
        "new in the working folder",
        "nothing",
        made.join(", "),
    )
}
