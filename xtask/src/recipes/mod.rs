//! The recipes that run servers. The justfile is their front door.

mod cloudflare;
mod conform;
mod council;
mod council_config;
mod council_model;
mod deploy;
mod deploy_council;
mod dev;
mod smoke;
mod upload;

use std::env;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::Parser;

use crate::signals;

const FAILED: u8 = 1;
/// As for `mcp-conform`: nothing was judged.
const COULD_NOT_RUN: u8 = 3;
const ARTIFACTS: &str = "artifacts";

#[derive(Parser)]
#[command(bin_name = "./just")]
enum Recipe {
    /// Judge the real Worker under wrangler dev
    #[command(disable_help_flag = true)]
    Conform {
        /// Flags for `mcp-conform check`
        #[arg(allow_hyphen_values = true)]
        flags: Vec<OsString>,
    },
    /// Serve the kernel on 127.0.0.1, and republish when a file is saved
    Dev(dev::Dev),
    /// Check, read-only, that a deployment conforms and serves what artifacts/ holds
    Smoke(smoke::Smoke),
    /// Test, deploy, publish and smoke-test the kernel, stopping at the first failure
    Deploy(deploy::Deploy),
    /// Serve the council on 127.0.0.1
    Council,
    /// Migrate, deploy and smoke-test the council, stopping at the first failure
    DeployCouncil(deploy_council::DeployCouncil),
}

/// Runs the recipe that the arguments name.
pub fn run() -> ExitCode {
    let (outcome, code_on_error) = match Recipe::parse() {
        Recipe::Conform { flags } => (conform::run(&flags), COULD_NOT_RUN),
        Recipe::Dev(dev) => (dev.run(), COULD_NOT_RUN),
        Recipe::Smoke(smoke) => (smoke.run(), COULD_NOT_RUN),
        Recipe::Deploy(deploy) => (deploy.run(), COULD_NOT_RUN),
        Recipe::Council => (council::run(), FAILED),
        Recipe::DeployCouncil(deploy) => (deploy.run(), FAILED),
    };
    outcome.unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::from(signals::caught().map_or(code_on_error, |signal| 128 + signal))
    })
}

/// Announces the next step of a deploy, unless the owner has asked it to stop.
fn step(title: &str) -> Result<()> {
    ensure!(signals::caught().is_none(), "interrupted");
    eprintln!("\n==> {title}");
    Ok(())
}

/// A variable of the environment. A blank one counts as unset.
fn setting(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.trim().is_empty())
}

/// The owner's sections. CI has none.
fn own_content() -> Option<PathBuf> {
    let chosen = env::var_os("CONTENT_DIR").filter(|it| !it.is_empty());
    let default = Some(PathBuf::from("content")).filter(|it| it.symlink_metadata().is_ok());
    chosen.map(PathBuf::from).or(default)
}

/// The command of `mcp-conform`. `check` gives no verdict when a flag has had no effect, which the
/// recipe's own flags may not have once the caller has chosen the cases.
fn harness_command(flags: &[OsString]) -> &'static str {
    match has_flag(flags, "--case") || has_flag(flags, "--suite") {
        true => "run",
        false => "check",
    }
}

fn has_flag(flags: &[OsString], name: &str) -> bool {
    let mut flags = flags.iter().map(|flag| flag.to_string_lossy());
    flags.any(|flag| flag.split('=').next() == Some(name))
}
