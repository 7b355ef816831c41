//! `snapshot` and `diff`.

use std::path::{Path, PathBuf};

use clap::ValueEnum;
use globset::{Glob, GlobSet};

use super::connection::{Access, Connection};
use super::halt::{Halt, give_up};
use super::output::{Replacement, note, try_print};
use super::program::Program;
use super::spawn::Spawn;
use crate::config::Config;
use crate::diff::{Snapshot, capture, compare};
use crate::launch::Package;
use crate::model::UsageError;

pub(super) const SNAPSHOT_HELP: &str = "\
Examples:
  mcp-conform snapshot https://example.com/mcp --output mcp-snapshot.json

Exit codes:
  0  Saved
  2  Wrong usage
  3  The server could not be read whole, and nothing was saved";

pub(super) const DIFF_HELP: &str = "\
Examples:
  mcp-conform diff mcp-snapshot.json http://127.0.0.1:8000/mcp --spawn 'npm start'
  mcp-conform diff mcp-snapshot.json --stdio 'node server.js'
  mcp-conform diff npm:notes-mcp --package .
  mcp-conform diff old.json new.json --ignore 'resource *'

Exit codes:
  0  No change, or only compatible ones
  1  A change is breaking, or could not be classified
  2  Wrong usage
  3  A server could not be read whole";

#[derive(clap::Args)]
pub(super) struct SnapshotArguments {
    /// Write to this file, which is replaced only by a whole snapshot [default: standard output]
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    spawn: Spawn,
    #[command(flatten)]
    connection: Connection,
}

impl SnapshotArguments {
    pub(super) async fn execute(self, program: &Program<'_>) -> Result<u8, UsageError> {
        let config = self.connection.config(program.name)?;
        let file = self
            .output
            .as_deref()
            .filter(|path| *path != Path::new("-"));
        let file = file.map(Replacement::prepare).transpose()?;
        let snapshot = match take(&config, &self.spawn, None).await {
            Ok(snapshot) => snapshot,
            Err(halt) => return give_up(halt, "no snapshot was taken"),
        };
        match file {
            Some(file) => {
                file.write(&snapshot.to_json())?;
                snapshot
                    .contents()
                    .for_each(|line| note(format_args!("{file}: {line}")));
            }
            None => try_print(&snapshot.to_json())?,
        }
        Ok(0)
    }
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Json,
    #[value(alias = "md")]
    Markdown,
}

#[derive(clap::Args)]
pub(super) struct DiffArguments {
    /// What clients know: a snapshot file, a server's URL, or a release as in npm:NAME or pypi:NAME
    old: String,
    /// What they would get, in the same forms; --spawn is for its URL [default: the target of
    /// --package, --stdio, --from or mcp-conform.toml]
    #[arg(id = "endpoint", value_name = "NEW", conflicts_with_all = ["stdio", "from", "package"])]
    new: Option<String>,
    /// Leave out the subjects that match, as in 'resource *' or 'tool debug_*' (repeatable)
    #[arg(long, value_name = "GLOB")]
    ignore: Vec<Glob>,
    /// Format of the report
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    #[command(flatten)]
    spawn: Spawn,
    #[command(flatten)]
    access: Access,
}

enum Source {
    File(Box<Snapshot>),
    Server(Box<Config>),
}

impl DiffArguments {
    pub(super) async fn execute(self, program: &Program<'_>) -> Result<u8, UsageError> {
        let ignored =
            GlobSet::new(&self.ignore).map_err(|error| UsageError(format!("--ignore: {error}")))?;
        let (old, new) = (
            self.source(Some(&self.old), program)?,
            self.source(self.new.as_deref(), program)?,
        );
        if self.spawn.command.is_some() && matches!(new, Source::File(_)) {
            return Err(UsageError(
                "--spawn starts the server at NEW, so NEW must be a URL".into(),
            ));
        }
        // A server may list other things on another revision, so both are read on the same one.
        let preferred = match &new {
            Source::File(snapshot) => Some(snapshot.listed_on.as_str()),
            Source::Server(_) => None,
        };
        let old = match old.read(&Spawn::default(), preferred).await {
            Ok(snapshot) => snapshot,
            Err(halt) => return give_up(halt, "cannot read OLD"),
        };
        let new = match new.read(&self.spawn, Some(&old.listed_on)).await {
            Ok(snapshot) => snapshot,
            Err(halt) => return give_up(halt, "cannot read NEW"),
        };

        let mut changes = compare(&old, &new);
        changes.ignore(&ignored);
        try_print(&match self.format {
            Format::Text => changes.to_styled_text(),
            Format::Json => changes.to_json(),
            Format::Markdown => changes.to_markdown(),
        })?;
        Ok(u8::from(!changes.are_compatible()))
    }

    fn source(&self, name: Option<&str>, program: &Program<'_>) -> Result<Source, UsageError> {
        Ok(match name {
            Some(path) if !path.contains("://") && !Package::is_published(path) => {
                Source::File(Snapshot::load(path.as_ref())?.into())
            }
            url => Source::Server(self.access.config(url, program.name)?.into()),
        })
    }
}

impl Source {
    async fn read(self, spawn: &Spawn, preferred: Option<&str>) -> Result<Snapshot, Halt> {
        match self {
            Self::File(snapshot) => Ok(*snapshot),
            Self::Server(config) => take(&config, spawn, preferred).await,
        }
    }
}

pub(super) async fn take(
    config: &Config,
    spawn: &Spawn,
    preferred: Option<&str>,
) -> Result<Snapshot, Halt> {
    let captured = spawn.around(config, async |config| capture(&config, preferred).await);
    captured.await??.map_err(Halt::NoServer)
}
