//! The only module that starts a process.
//!
//! Whatever runs to its end goes through [`run`], which ends it early when this process is asked
//! to stop. A server, which has no end, is a [`Process`].

mod background;

use std::process::{Command, ExitCode, Output, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use rustix::process::{Pid, Signal, kill_process};

use crate::signals;
pub use background::Process;

const POLL: Duration = Duration::from_millis(25);

/// The command stays in our process group, where it can ask questions on the terminal.
fn run(command: &mut Command) -> Result<Output> {
    let program = command.get_program().display().to_string();
    let child = command.spawn();
    let child = child.with_context(|| format!("cannot run {program}"))?;
    let pid = Pid::from_child(&child);
    let (sender, ended) = mpsc::channel();
    thread::spawn(move || sender.send(child.wait_with_output()));
    while signals::caught().is_none() {
        match ended.recv_timeout(POLL) {
            Err(RecvTimeoutError::Timeout) => {}
            output => return Ok(output??),
        }
    }
    // Ctrl-C reaches the command too, so it may have gone already.
    let _ = kill_process(pid, Signal::TERM);
    Ok(ended.recv()??)
}

/// Runs a command on our own streams, and returns the code that a shell would report.
pub(crate) fn exit_code_of(command: &mut Command) -> Result<ExitCode> {
    let code = run(command)?.status.code();
    Ok(ExitCode::from(match (signals::caught(), code) {
        (None, Some(code)) => code as u8,
        (signal, _) => 128 + signal.unwrap_or_default(),
    }))
}

/// Runs a command on our own streams. Unless it succeeds, the error names it as `what`.
pub(crate) fn succeed(command: &mut Command, what: &str) -> Result<()> {
    let status = run(command)?.status;
    ensure!(signals::caught().is_none(), "{what} was interrupted");
    ensure!(status.success(), "{what} failed");
    Ok(())
}

/// Runs a command with no input, and keeps what it prints.
pub(crate) fn capture(command: &mut Command) -> Result<Output> {
    command.stdout(Stdio::piped()).stderr(Stdio::piped());
    run(command.stdin(Stdio::null()))
}

/// What a command prints. A failure carries both its streams.
pub fn output_of(command: &mut Command) -> Result<String> {
    let output = capture(command)?;
    let stdout = String::from_utf8_lossy(&output.stdout).into_owned();
    let stderr = String::from_utf8_lossy(&output.stderr);
    ensure!(
        output.status.success(),
        "{} ended with {}\n{stdout}{stderr}",
        command.get_program().display(),
        output.status
    );
    Ok(stdout)
}
