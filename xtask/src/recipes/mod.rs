//! The recipes that run servers. The justfile is their front door.

mod conform;
mod deploy;
mod dev;
mod smoke;
mod stop;

use std::env;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;

/// As for `mcp-conform`: nothing was judged.
const COULD_NOT_RUN: u8 = 3;
const ARTIFACTS: &str = "artifacts";

#[derive(Parser)]
#[command(bin_name = "./just")]
enum Recipe {
    /// Judge the real Worker under wrangler dev
    #[command(disable_help_flag = true)]
    Conform {
        /// Flags for `mcp-conform run`
        #[arg(allow_hyphen_values = true)]
        flags: Vec<OsString>,
    },
    /// Serve the kernel on 127.0.0.1, and republish when a file is saved
    Dev(dev::Dev),
    /// Check, read-only, that a deployment conforms and serves what artifacts/ holds
    Smoke(smoke::Smoke),
    /// Test, deploy, publish and smoke-test the kernel, stopping at the first failure
    Deploy(deploy::Deploy),
}

/// Runs the recipe that the arguments name.
pub fn run() -> ExitCode {
    let outcome = match Recipe::parse() {
        Recipe::Conform { flags } => conform::run(&flags),
        Recipe::Dev(dev) => dev.run(),
        Recipe::Smoke(smoke) => smoke.run(),
        Recipe::Deploy(deploy) => deploy.run(),
    };
    outcome.unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::from(COULD_NOT_RUN)
    })
}

/// The owner's sections. CI has none.
fn own_content() -> Option<PathBuf> {
    let chosen = env::var_os("CONTENT_DIR").filter(|it| !it.is_empty());
    let default = Some(PathBuf::from("content")).filter(|it| it.symlink_metadata().is_ok());
    chosen.map(PathBuf::from).or(default)
}

fn has_flag(flags: &[OsString], name: &str) -> bool {
    let mut flags = flags.iter().map(|flag| flag.to_string_lossy());
    flags.any(|flag| flag.split('=').next() == Some(name))
}
