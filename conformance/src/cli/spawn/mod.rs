//! `--spawn`: the server under test, from its start to its end.

mod supervise;

use super::halt::Halt;
use super::package::installed;
use super::signals::interruption;
use crate::config::Config;
use crate::model::UsageError;

#[derive(Default, clap::Args)]
pub(super) struct Spawn {
    /// Start the server with this shell command, wait until it answers, and stop it afterwards
    #[arg(long = "spawn", value_name = "COMMAND", conflicts_with = "stdio")]
    pub(super) command: Option<String>,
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
