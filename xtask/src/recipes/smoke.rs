//! `./just smoke URL`: the read-only check of a deployment.

use std::ffi::OsString;
use std::path::Path;
use std::process::{Command, ExitCode};

use anyhow::{Result, ensure};
use context_kernel::{Endpoint, Scope, Token};

use crate::process::exit_code_of;
use crate::recipes::{ARTIFACTS, harness_command, has_flag, own_content};
use crate::{binary, signals};

#[derive(clap::Args)]
pub struct Smoke {
    /// The /mcp endpoint, or the name of a saved deployment, such as production
    url: String,
    /// Flags for `mcp-conform check`
    #[arg(allow_hyphen_values = true)]
    flags: Vec<OsString>,
}

impl Smoke {
    pub fn run(&self) -> Result<ExitCode> {
        if let Err(error) = ensure_read_only(&self.flags) {
            eprintln!("error: {error}");
            return Ok(ExitCode::from(2));
        }
        let mut harness = harness(&Endpoint::resolve(Some(&self.url))?, &self.flags)?;
        if has_flag(&self.flags, "--expect") {
            // The caller has named the build.
        } else if Path::new(ARTIFACTS).exists() {
            harness.args(["--expect", ARTIFACTS]);
        } else {
            ensure!(
                own_content().is_none(),
                "there is no {ARTIFACTS}/ to compare with; run `./just kernel build` first"
            );
            eprintln!("There is no content/ here, so what is served is not compared with a build.");
        }
        signals::catch()?;
        exit_code_of(harness.args(&self.flags))
    }
}

pub fn ensure_read_only(flags: &[OsString]) -> Result<()> {
    for flag in ["--allow-writes", "--republish"] {
        ensure!(
            !has_flag(flags, flag),
            "a smoke test is read-only, so it does not take {flag}; \
             `./just deploy --env staging` tests writes"
        );
    }
    Ok(())
}

/// `mcp-conform`, with the endpoint's tokens. The write token lets it list the journal.
pub fn harness(endpoint: &Endpoint, flags: &[OsString]) -> Result<Command> {
    let read = endpoint.token(Scope::Read)?;
    let mut harness = Command::new(binary("mcp-conform")?);
    harness.args([harness_command(flags), endpoint.url()]);
    harness.env(Scope::Read.variable(), read.secret);
    if let Some(write) = Token::find(Scope::Write, endpoint.saved())? {
        harness.env(Scope::Write.variable(), write.secret);
    }
    Ok(harness)
}
