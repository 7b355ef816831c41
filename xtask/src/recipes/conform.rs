//! `./just conform`: every suite against the real Worker, with writes allowed.

use std::ffi::OsString;
use std::process::{Command, ExitCode};

use anyhow::Result;

use crate::process::exit_code_of;
use crate::recipes::harness_command;
use crate::{Kernel, binary, signals};

pub fn run(flags: &[OsString]) -> Result<ExitCode> {
    signals::catch()?;
    judge(None, flags)
}

/// `env` is an environment of wrangler.toml, which brings its own entry script.
pub fn judge(env: Option<&str>, flags: &[OsString]) -> Result<ExitCode> {
    let mut harness = Command::new(binary("mcp-conform")?);
    eprintln!("Starting the Worker under wrangler dev");
    let kernel = match env {
        Some(env) => Kernel::builder().env(env),
        None => Kernel::builder().entry("xtask/counting-entry.js"),
    };
    // One case can run only where a section is empty.
    let kernel = kernel.section("empty", "").start()?;
    harness.args([harness_command(flags), &kernel.url, "--allow-writes"]);
    harness.arg("--expect").arg(&kernel.artifacts);
    harness.arg("--republish").arg(kernel.republish_command()?);
    harness.env("MCP_TOKEN", &kernel.read_token);
    harness.env("MCP_WRITE_TOKEN", &kernel.write_token);
    exit_code_of(harness.args(flags))
}
