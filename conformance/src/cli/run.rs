//! `check` and `run`, which differ only in what blocks.

use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::Duration;

use globset::Glob;

use super::calls::CallFlags;
use super::changes::take;
use super::connection::{Connection, duration};
use super::halt::Halt;
use super::output::{Replacement, note};
use super::program::Program;
use super::progress::ProgressDisplay;
use super::reports::ReportOptions;
use super::spawn::Spawn;
use crate::baseline::Baseline;
use crate::config::{Artifacts, Config, Contract, DEFAULT_MAX_WRITES};
use crate::diff::{SNAPSHOT, Snapshot};
use crate::launch::Command;
use crate::launch::Package;
use crate::model::{Client, Policy, RealClient, Report, UsageError};
use crate::runner::{Selection, could_not_run};

/// A store on this machine has no copies to wait for.
const LOCAL_SETTLE: Duration = Duration::from_secs(5);

#[derive(clap::Args)]
pub(super) struct CheckArguments {
    /// Also block on what would hurt only this client (repeatable)
    #[arg(
        long,
        value_name = "NAME",
        value_enum,
        ignore_case = true,
        value_delimiter = ','
    )]
    client: Vec<Client>,
    #[command(flatten)]
    common: Arguments,
}

impl CheckArguments {
    pub(super) async fn execute(self, program: &Program<'_>) -> Result<u8, UsageError> {
        let policy = Policy::Check {
            strict: self.common.reports.strict,
            clients: self.client,
        };
        self.common.execute(program, policy).await
    }
}

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// Run only this suite (repeatable) [default: those that fit the server]
    #[arg(long, value_name = "NAME")]
    suite: Vec<String>,
    /// Run only the cases whose ids match (repeatable)
    #[arg(long, value_name = "GLOB")]
    case: Vec<String>,
    /// Leave out the cases whose ids match; the report counts them (repeatable)
    #[arg(long, value_name = "GLOB")]
    exclude: Vec<String>,
    /// Run this installed client against the server, and say what its model gets (repeatable)
    #[arg(
        long,
        value_name = "NAME",
        value_enum,
        ignore_case = true,
        value_delimiter = ','
    )]
    run_client: Vec<RealClient>,
    /// Accept that the server also serves callers with no token
    #[arg(long)]
    allow_anonymous: bool,
    /// Also run the cases that write
    #[arg(long)]
    allow_writes: bool,
    /// The most writes to make, clean-up included; the report says what that left untried
    #[arg(long, default_value_t = DEFAULT_MAX_WRITES, value_name = "N")]
    max_writes: usize,
    /// Repeat the calls that a report with this seed tried [default: a random one]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Test the server's tools against the promises in this TOML file; `init` drafts one
    #[arg(long, value_name = "FILE")]
    contract: Option<PathBuf>,
    /// Also block on a change that is breaking, or cannot be classified, since this snapshot or
    /// since a release such as npm:NAME or pypi:NAME
    #[arg(long, value_name = "FILE")]
    snapshot: Option<PathBuf>,
    /// Leave out the changes whose subjects match, as in 'tool debug_*' (repeatable)
    #[arg(long, value_name = "GLOB")]
    ignore: Vec<Glob>,
    /// Check that a context kernel serves the build in this folder
    #[arg(long, value_name = "ARTIFACTS_DIR")]
    expect: Option<PathBuf>,
    /// A shell command that changes one section of a context kernel and publishes it
    #[arg(long, value_name = "COMMAND")]
    republish: Option<String>,
    /// How long a write or a publish may take to appear, and a 429 to pass. The default is 90s,
    /// but 5s for stored data over stdio and on loopback
    #[arg(long, value_name = "TIME", value_parser = duration)]
    settle: Option<Duration>,
    /// Also keep a GET stream idle for this long, to see whether a proxy cuts it
    #[arg(long, value_name = "TIME", value_parser = duration)]
    idle: Option<Duration>,

    /// Accept the known failures in this TOML file; fail on new ones and on stale entries
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// Make the baseline match this run, keeping its reasons and comments [default: --baseline]
    #[arg(long, value_name = "FILE")]
    write_baseline: Option<Option<PathBuf>>,
    /// The reason to give the entries that --write-baseline adds [default: what was seen]
    #[arg(long, value_name = "TEXT", requires = "write_baseline")]
    reason: Option<String>,

    #[command(flatten)]
    calls: CallFlags,
    #[command(flatten)]
    reports: ReportOptions,
    #[command(flatten)]
    spawn: Spawn,
    #[command(flatten)]
    connection: Connection,
}

impl Arguments {
    pub(super) async fn by_the_letter(self, program: &Program<'_>) -> Result<u8, UsageError> {
        let strict = self.reports.strict;
        self.execute(program, Policy::Run { strict }).await
    }

    async fn execute(self, program: &Program<'_>, policy: Policy) -> Result<u8, UsageError> {
        let mut files = self.reports.open(self.inputs())?;
        let config = Config {
            policy,
            ..self.connection.config(program.name)?
        };
        // If the run is killed, this is what stays, rather than the green report of an earlier one.
        files.hold(&could_not_run(&config, "the run did not finish"))?;

        let report = match self.judge(program, config.clone()).await {
            Ok(report) => report,
            Err(Halt::Signal(code)) => return Ok(code),
            Err(Halt::NoServer(why)) => could_not_run(&config, &why),
            Err(Halt::Usage(error)) => {
                files.write(&could_not_run(&config, &error.0))?;
                return Err(error);
            }
        };
        self.reports.print(&report);
        files.write(&report)?;
        Ok(report.gate())
    }

    async fn judge(&self, program: &Program<'_>, connection: Config) -> Result<Report, Halt> {
        let config = &mut self.config(connection)?;
        // Every mistake that can be found now is, since a server may take minutes to start.
        Selection::new(program.suites, config)?;
        let path = self.baseline_path()?;
        let rewrite = path.filter(|_| self.write_baseline.is_some());
        let rewrite = rewrite.map(|path| Replacement::prepare(path)).transpose()?;
        let baseline = path.map(|path| match rewrite {
            Some(_) if !path.exists() => Baseline::empty(path, program.suites),
            _ => Baseline::load(path, program.suites),
        });
        let baseline = baseline.transpose()?;

        config.last_release = self.last_release(program).await?;
        let run = async |mut config: Config| {
            let _progress = ProgressDisplay::attach(&mut config);
            crate::runner::run(&config, program.suites).await
        };
        let mut report = self.spawn.around(config, run).await??;

        let Some(mut baseline) = baseline else {
            return Ok(report);
        };
        match rewrite {
            Some(file) if report.error.is_some() => note(format_args!(
                "{file} was not written, since nothing was judged"
            )),
            Some(file) if report.interruption.is_some() => note(format_args!(
                "{file} was not written, since the run was cut short"
            )),
            Some(file) => {
                let edit = baseline.update(&report, config, self.reason.as_deref())?;
                if edit.added + edit.removed > 0 || !file.exists() {
                    file.write(baseline.text())?;
                }
                note(format_args!(
                    "{file}: {} added, {} removed or narrowed",
                    edit.added, edit.removed
                ));
            }
            None => {}
        }
        baseline.apply(&mut report, config);
        Ok(report)
    }

    /// If that release does not start, the target is judged all the same.
    async fn last_release(
        &self,
        program: &Program<'_>,
    ) -> Result<Option<Result<Rc<str>, String>>, Halt> {
        let Some(named) = self.snapshot.as_deref().and_then(as_a_release) else {
            return Ok(None);
        };
        let config = self.connection.access.config(Some(named), program.name)?;
        match take(&config, &Spawn::default(), None).await {
            Ok(snapshot) => Ok(Some(Ok(snapshot.to_json().into()))),
            Err(Halt::NoServer(why)) => Ok(Some(Err(format!("{named} cannot be read: {why}")))),
            Err(halt) => Err(halt),
        }
    }

    fn baseline_path(&self) -> Result<Option<&PathBuf>, UsageError> {
        match (&self.baseline, &self.write_baseline) {
            (None, Some(None)) => Err(UsageError(
                "--write-baseline needs a file, as in --write-baseline baseline.toml".into(),
            )),
            (Some(read), Some(Some(written))) if read != written => Err(UsageError(
                "--baseline and --write-baseline name two files. Give just one".into(),
            )),
            (_, Some(Some(path))) => Ok(Some(path)),
            (path, _) => Ok(path.as_ref()),
        }
    }

    /// The files that no report may overwrite.
    fn inputs(&self) -> impl Iterator<Item = &PathBuf> {
        self.baseline
            .iter()
            .chain(self.write_baseline.iter().flatten())
            .chain(&self.contract)
            .chain(&self.snapshot)
    }

    fn config(&self, mut config: Config) -> Result<Config, UsageError> {
        config.suites = self.suite.clone();
        config.cases = self.case.clone();
        config.exclude = self.exclude.clone();
        config.allow_anonymous = self.allow_anonymous;
        config.allow_writes = self.allow_writes;
        config.run_clients = self.run_client.clone();
        config.calls = self.calls.calls();
        config.calls.check(self.allow_writes)?;
        config.spawned = self.spawn.command.as_deref().map(Command::shell);
        config.max_writes = self.max_writes;
        config.seed = self.seed.unwrap_or(config.seed);
        config.expect = self.expect.as_deref().map(Artifacts::load).transpose()?;
        config.contract = self.contract.as_deref().map(Contract::load).transpose()?;
        config.ignore = self.ignore.iter().map(Glob::to_string).collect();
        if let Some(path) = &self.snapshot {
            if as_a_release(path).is_none() {
                Snapshot::load(path)?;
            }
            config.snapshot = Some(path.clone());
            // It was asked for, whichever other cases were.
            for chosen in [&mut config.suites, &mut config.cases] {
                chosen.extend((!chosen.is_empty()).then(|| SNAPSHOT.name.to_owned()));
            }
        }
        config.republish = self.republish.clone();
        let is_local = config.stdio.is_some() || config.is_loopback();
        config.data_settle = (is_local && self.settle.is_none()).then_some(LOCAL_SETTLE);
        config.settle = self.settle.unwrap_or(config.settle);
        config.idle = self.idle;
        config.show_content = self.reports.show_content;
        Ok(config)
    }
}

fn as_a_release(snapshot: &Path) -> Option<&str> {
    snapshot.to_str().filter(|text| Package::is_published(text))
}
