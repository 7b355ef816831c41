//! `--spawn`: the server under test, from its start to its end.

mod supervise;

use super::EXIT_COULD_NOT_RUN;
use super::output::note;
use super::signals::interruption;
use crate::config::Config;
use crate::model::UsageError;

#[derive(clap::Args)]
#[command(next_help_heading = "Server")]
pub(super) struct Spawn {
    /// Start the server with this shell command, wait until it answers, and stop it afterwards
    #[arg(long = "spawn", value_name = "COMMAND", conflicts_with = "stdio")]
    pub(super) command: Option<String>,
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
            Some(_) if config.stdio.is_some() => Err(UsageError(
                "--spawn is for a URL, and this target is a stdio server".into(),
            )
            .into()),
            None if config.allow_writes => {
                let cannot = |error| Halt::NoServer(format!("cannot catch Ctrl-C: {error}"));
                tokio::select! {
                    code = interruption(config).map_err(cannot)? => Err(Halt::Signal(code)),
                    done = work => Ok(done),
                }
            }
            None => Ok(work.await),
            Some(command) => supervise::supervise(command, config, work).await,
        }
    }
}

/// Says why, and returns the exit code.
pub(super) fn give_up(halt: Halt, what: &str) -> Result<u8, UsageError> {
    match halt {
        Halt::Usage(error) => Err(error),
        Halt::Signal(code) => Ok(code),
        Halt::NoServer(why) => {
            note(format_args!("error: {what}: {why}"));
            Ok(EXIT_COULD_NOT_RUN)
        }
    }
}
