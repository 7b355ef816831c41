//! The kernel's KV namespace, reached through wrangler so that its login and settings apply.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail};
use kernel_worker::keys;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

use crate::{Step, process};

/// Which namespace to use. wrangler itself would assume a local one, so one must be named.
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("place").required(true))]
pub(crate) struct Namespace {
    /// Publish to the KV of `wrangler dev` on this machine
    #[arg(long, group = "place")]
    local: bool,
    /// Publish to Cloudflare
    #[arg(long, group = "place")]
    pub(crate) remote: bool,
    /// An environment of the wrangler configuration, such as staging
    #[arg(long, short, value_name = "NAME")]
    pub(crate) env: Option<String>,
    /// The wrangler configuration [default: the one that wrangler finds]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Where the local KV is kept [default: .wrangler/state]
    #[arg(long, value_name = "DIR", conflicts_with = "remote")]
    pub(crate) persist_to: Option<PathBuf>,
}

impl Namespace {
    pub(crate) fn section_keys(&self) -> Result<Vec<String>> {
        #[derive(Deserialize)]
        struct Listed {
            name: String,
        }
        // A local KV that has yet to be made is empty, and wrangler takes seconds to say so.
        let state = self.persist_to.as_deref();
        if state.is_some_and(|state| matches!(state.try_exists(), Ok(false))) {
            return Ok(Vec::new());
        }
        let mut list = self.kv(["key", "list"]);
        let printed = run(list.args(["--prefix", keys::SECTION_PREFIX]))?;
        let listed: Vec<Listed> = wrangler_list(&printed)?;
        Ok(listed.into_iter().map(|key| key.name).collect())
    }

    pub(crate) fn apply(&self, mut steps: Vec<Step>) -> Result<()> {
        // Locally wrangler writes a file's keys in order, which saves starting it once more.
        if let (true, [Step::Put(texts), Step::Put(meta)]) = (self.local, &mut steps[..]) {
            texts.append(meta);
            steps.pop();
        }
        steps.iter().try_for_each(|step| match step {
            Step::Put(pairs) => run_on(self.kv(["bulk", "put"]), pairs),
            Step::Delete(keys) => run_on(self.kv(["bulk", "delete", "--force=true"]), keys),
        })
    }

    fn kv<const N: usize>(&self, words: [&str; N]) -> Command {
        let project = self.config.as_deref().and_then(Path::parent);
        let own = project
            .unwrap_or(Path::new("."))
            .join("node_modules/.bin/wrangler");
        let mut command = Command::new(if own.exists() { own } else { "wrangler".into() });
        command.arg("kv").args(words);
        command.args(["--binding", keys::BINDING, "--preview=false"]);
        command.arg(if self.remote {
            "--remote=true"
        } else {
            "--local=true"
        });
        // Even when empty, so that CLOUDFLARE_ENV cannot choose another namespace unseen.
        command.arg(format!("--env={}", self.env.as_deref().unwrap_or_default()));
        if let Some(config) = &self.config {
            command.arg("--config").arg(config);
        }
        if let Some(state) = &self.persist_to {
            command.arg("--persist-to").arg(state);
        }
        // A quieter level would silence the list of keys.
        command.env("WRANGLER_LOG", "log").env("FORCE_COLOR", "0");
        command
    }
}

/// The JSON array in what wrangler printed, which may have notices before and after it.
pub fn wrangler_list<T: DeserializeOwned>(printed: &[u8]) -> Result<Vec<T>> {
    let printed = format!("\n{}", String::from_utf8_lossy(printed));
    let mut lists = printed.match_indices("\n[").map(|(start, _)| {
        Vec::deserialize(&mut serde_json::Deserializer::from_str(&printed[start..]))
    });
    let list = lists.find_map(Result::ok);
    list.with_context(|| format!("wrangler printed no list:{printed}"))
}

fn run_on(mut command: Command, input: &impl Serialize) -> Result<()> {
    let file = NamedTempFile::with_suffix(".json")?;
    std::fs::write(&file, serde_json::to_vec(input)?)?;
    run(command.arg(file.path())).map(drop)
}

fn run(command: &mut Command) -> Result<Vec<u8>> {
    let is_missing = |cause: &io::Error| cause.kind() == ErrorKind::NotFound;
    match process::run("wrangler", command.stdin(Stdio::null())) {
        Err(error) if error.downcast_ref().is_some_and(is_missing) => {
            bail!("wrangler is not installed; use `./just kernel push`, or `npm install wrangler`")
        }
        printed => printed,
    }
}
