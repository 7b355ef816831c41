//! `--spawn`: the server under test, from its start to its end.

mod supervise;

use super::EXIT_COULD_NOT_RUN;
use super::output::note;
use super::package::installed;
use super::signals::interruption;
use crate::config::Config;
use crate::model::UsageError;

#[derive(Default, clap::Args)]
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
    /// Does `work`, with the server running or its package installed.
    pub(super) async fn around<T>(
        &self,
        config: &Config,
        work: impl AsyncFnOnce(Config) -> T,
    ) -> Result<T, Halt> {
        // There is nothing to clean up, unless a package has taken over the signals.
        let is_plain = !config.allow_writes && config.last_release.is_none();
        match (&self.command, &config.package) {
            (Some(_), _) if config.stdio.is_some() => Err(UsageError(
                "--spawn is for a URL, and this target is a stdio server".into(),
            )
            .into()),
            (Some(command), _) => supervise::supervise(command, config, work(config.clone())).await,
            (None, Some(package)) => {
                until_a_signal(config, installed(package, config, work)).await?
            }
            (None, None) if is_plain => Ok(work(config.clone()).await),
            (None, None) => until_a_signal(config, work(config.clone())).await,
        }
    }
}

async fn until_a_signal<T>(config: &Config, work: impl Future<Output = T>) -> Result<T, Halt> {
    let cannot = |error| Halt::NoServer(format!("cannot catch Ctrl-C: {error}"));
    tokio::select! {
        code = interruption(config).map_err(cannot)? => Err(Halt::Signal(code)),
        done = work => Ok(done),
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
