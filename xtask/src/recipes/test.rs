//! The tests of `./just test`. Cargo runs one test program at a time, and many of ours spend
//! their time waiting for a server, so this runs them side by side.

use std::io::{self, Seek, Write};
use std::panic::resume_unwind;
use std::process::{Command, ExitCode, Stdio};
use std::sync::{Mutex, PoisonError};
use std::thread;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use crate::process::{exit_code_of, succeed};
use crate::{output_of, root};

/// More would not fill a small machine any better, and would bring the tests near their timeouts.
const AT_ONCE: usize = 2;

pub fn run() -> Result<ExitCode> {
    succeed(cargo_test().arg("--no-run"), "the build of the tests")?;
    let queue = Mutex::new(selections()?.into_iter());
    let next = || queue.lock().unwrap_or_else(PoisonError::into_inner).next();
    let run_the_rest = || {
        let results = std::iter::from_fn(next).map(|flags| run_tests(&flags));
        Vec::from_iter(results.filter_map(|result| Some(format!("{:#}", result.err()?))))
    };
    let failures = thread::scope(|scope| {
        let workers = [(); AT_ONCE].map(|()| scope.spawn(run_the_rest));
        workers.map(|it| it.join().unwrap_or_else(|panic| resume_unwind(panic)))
    });
    let failures = failures.concat();
    ensure!(
        failures.is_empty(),
        "these did not pass:\n  {}",
        failures.join("\n  ")
    );
    Ok(ExitCode::SUCCESS)
}

/// Always on the whole workspace, since one package alone would get other features, and a new build.
fn cargo_test() -> Command {
    let mut cargo = Command::new("cargo");
    cargo.args(["test", "--workspace", "--locked", "--no-fail-fast"]);
    cargo.current_dir(root()).stdin(Stdio::null());
    cargo
}

/// Flags that divide up what a plain `cargo test` runs. The short ones come last, to fill the gaps.
fn selections() -> Result<Vec<String>> {
    #[derive(Deserialize)]
    struct Metadata {
        packages: Vec<Package>,
    }
    #[derive(Deserialize)]
    struct Package {
        targets: Vec<Target>,
    }
    #[derive(Deserialize)]
    struct Target {
        name: String,
        kind: Vec<String>,
    }

    let mut cargo = Command::new("cargo");
    cargo.args(["metadata", "--no-deps", "--format-version=1"]);
    let metadata: Metadata = serde_json::from_str(&output_of(cargo.current_dir(root()))?)?;
    let targets = metadata.packages.into_iter().flat_map(|it| it.targets);
    let programs = targets.filter(|target| target.kind == ["test"]);
    let mut selections = Vec::from_iter(programs.map(|it| format!("--test {}", it.name)));
    selections.sort();
    selections.dedup();
    selections.extend(["--lib --bins".to_owned(), "--doc".to_owned()]);
    Ok(selections)
}

/// Prints their output in one piece, when they have ended. An error is the command to run again.
fn run_tests(flags: &str) -> Result<()> {
    let line = format!("cargo test --workspace {flags}");
    eprintln!("Started: {line}");
    let (started, mut log) = (Instant::now(), tempfile::tempfile()?);
    let mut cargo = cargo_test();
    cargo.args(flags.split(' '));
    cargo.stdout(log.try_clone()?).stderr(log.try_clone()?);
    let code = exit_code_of(&mut cargo).with_context(|| line.clone())?;

    let mut stdout = io::stdout().lock();
    writeln!(stdout, "\n==> {line} ({} s)", started.elapsed().as_secs())?;
    log.rewind()?;
    io::copy(&mut log, &mut stdout)?;
    ensure!(code == ExitCode::SUCCESS, line);
    Ok(())
}
