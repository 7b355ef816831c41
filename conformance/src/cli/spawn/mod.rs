//! `--spawn`: the server under test, from its start to its end.

#[cfg(unix)]
mod supervise;

use std::time::Duration;

use super::connection::duration;
use super::signals::interruption;
use crate::config::Config;
use crate::model::UsageError;

#[derive(clap::Args)]
#[command(next_help_heading = "Server")]
pub(super) struct Spawn {
    /// Start the server with this shell command, wait until it answers, and stop it afterwards
    #[arg(long = "spawn", value_name = "COMMAND")]
    pub(super) command: Option<String>,
    /// How long the server may take to start
    #[arg(long, default_value = "2m", value_name = "TIME", value_parser = duration, requires = "command")]
    spawn_timeout: Duration,
}

/// Why a command ends with no result.
pub(super) enum Halt {
    Usage(UsageError),
    /// There is no server to ask, for this reason.
    NoServer(String),
    /// With the exit code that a shell gives for it.
    Signal(u8),
}

impl From<UsageError> for Halt {
    fn from(error: UsageError) -> Self {
        Self::Usage(error)
    }
}

impl Spawn {
    /// Does `work`, with the server running if there is one to start.
    pub(super) async fn around<T>(
        &self,
        config: &Config,
        work: impl Future<Output = T>,
    ) -> Result<T, Halt> {
        match &self.command {
            None if config.allow_writes => {
                let cannot = |error| Halt::NoServer(format!("cannot catch Ctrl-C: {error}"));
                tokio::select! {
                    code = interruption(config).map_err(cannot)? => Err(Halt::Signal(code)),
                    done = work => Ok(done),
                }
            }
            None => Ok(work.await),
            #[cfg(unix)]
            Some(command) => supervise::supervise(command, self.spawn_timeout, config, work).await,
            #[cfg(not(unix))]
            Some(_) => {
                Err(UsageError("--spawn needs Unix. Start the server yourself".into()).into())
            }
        }
    }
}
