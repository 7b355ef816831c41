//! The only place that starts a process.

use std::process::Command;

use anyhow::{Context, Result, ensure};

/// Runs `command` to its end and returns what it printed. An error calls it `name`.
///
/// It gets no input and its output is kept, except for the streams that `command` has set.
pub(crate) fn run(name: &str, command: &mut Command) -> Result<Vec<u8>> {
    let output = command.output();
    let output = output.with_context(|| format!("cannot run {name}"))?;
    let complaint = format!("\n{}", String::from_utf8_lossy(&output.stderr).trim());
    ensure!(
        output.status.success(),
        "{name} ended with {}{}",
        output.status,
        complaint.trim_end()
    );
    Ok(output.stdout)
}
