//! The kernel's KV namespace, reached through wrangler so that its login and settings apply.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};
use std::{env, thread};

use anyhow::{Result, bail};
use kernel_worker::keys;
use serde::Deserialize;

use crate::duration::parse_duration;
use crate::plan::Step;
use crate::terminal::{one_line, some_of};
use crate::{files, wrangler};

const CONFIG_FILES: [&str; 3] = ["wrangler.json", "wrangler.jsonc", "wrangler.toml"];
/// The empty folder that a push locks.
const LOCK: &str = "push-lock";
/// The most keys that Cloudflare reads in one call.
const BULK_KEYS: usize = 100;
/// KV takes one write a second to a key.
const FIRST_PAUSE: Duration = Duration::from_millis(1100);
const LONGEST_PAUSE: Duration = Duration::from_secs(15);

/// Which namespace to use. wrangler itself would assume a local one, so one must be named.
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("place").required(true))]
pub(crate) struct Namespace {
    /// Use the KV of `wrangler dev` on this machine
    #[arg(long, group = "place")]
    local: bool,
    /// Use the KV at Cloudflare
    #[arg(long, group = "place")]
    pub(crate) remote: bool,
    /// An environment of the wrangler configuration, such as staging
    #[arg(long, short, value_name = "NAME")]
    env: Option<String>,
    /// The wrangler configuration [default: the one that wrangler finds]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Where the local KV is kept [default: $STATE_DIR, or else .wrangler/state]
    #[arg(long, value_name = "DIR", conflicts_with = "remote")]
    persist_to: Option<PathBuf>,
    /// How long KV may take to show a change that is read back
    #[arg(long, value_name = "DURATION", default_value = "90s", value_parser = parse_duration)]
    settle: Duration,
}

impl Namespace {
    /// Its name in a message.
    pub(crate) fn place(&self) -> String {
        let env = self.env.iter().map(|name| format!(" ({})", one_line(name)));
        let env: String = env.collect();
        match self.remote {
            true => format!("Cloudflare{env}"),
            false => format!("the local KV{env}"),
        }
    }

    /// Refuses to keep a local KV in `content`.
    pub(crate) fn ensure_outside(&self, content: &Path) -> Result<()> {
        let state = self.state();
        state.map_or(Ok(()), |state| files::ensure_outside(&state, content))
    }

    /// Waits until no other push from this machine, in any checkout, can be writing to it.
    pub(crate) fn lock(&self) -> Result<File> {
        // Only wrangler knows which of Cloudflare's namespaces it is, so those share one lock.
        let folder = self.state().unwrap_or_else(|| {
            let cache = setting("XDG_CACHE_HOME").or_else(|| Some(env::home_dir()?.join(".cache")));
            cache.unwrap_or_else(env::temp_dir).join("context-kernel")
        });
        files::lock(&folder.join(LOCK), "another push")
    }

    /// Where the local KV is. `./just dev` reads the same variable, and has the same default.
    fn state(&self) -> Option<PathBuf> {
        let chosen = self.persist_to.clone().or_else(|| setting("STATE_DIR"));
        let state = chosen.or_else(|| Some(self.project()?.join(".wrangler/state")));
        state.filter(|_| self.local)
    }

    /// The folder of the configuration, which wrangler looks for from here upwards.
    fn project(&self) -> Option<PathBuf> {
        if let Some(config) = &self.config {
            return Some(config.with_file_name(""));
        }
        let here = env::current_dir().ok()?;
        CONFIG_FILES.iter().find_map(|name| {
            let mut folders = here.ancestors();
            Some(folders.find(|it| it.join(name).exists())?.to_owned())
        })
    }

    pub(crate) fn keys(&self, prefix: &str) -> Result<Vec<String>> {
        #[derive(Deserialize)]
        struct Listed {
            name: String,
        }
        if self.is_yet_to_be_made() {
            return Ok(Vec::new());
        }
        let printed = wrangler::run(self.kv(["key", "list"]).args(["--prefix", prefix]), &[])?;
        let listed: Vec<Listed> = wrangler::wrangler_list(&printed)?;
        Ok(listed.into_iter().map(|key| key.name).collect())
    }

    /// The values of those of `keys` that exist.
    pub(crate) fn values(&self, keys: &[String]) -> Result<BTreeMap<String, String>> {
        let mut values = BTreeMap::new();
        if self.is_yet_to_be_made() {
            return Ok(values);
        }
        for keys in keys.chunks(if self.remote { BULK_KEYS } else { usize::MAX }) {
            match (self.read(keys), keys) {
                // Together with its sections, it can pass the 25 MB that one answer holds.
                (Err(_), [first, _, ..]) if self.remote && first == keys::FULL_CONTEXT => {
                    values.extend(self.read(&keys[..1])?);
                    values.extend(self.read(&keys[1..])?);
                }
                (read, _) => values.extend(read?),
            }
        }
        Ok(values)
    }

    fn read(&self, keys: &[String]) -> Result<Vec<(String, String)>> {
        #[derive(Deserialize)]
        #[serde(untagged)]
        enum Value {
            Remote(Option<String>),
            Local { value: Option<String> },
        }
        let printed = wrangler::run_on(self.kv(["bulk", "get"]), &keys)?;
        let values: BTreeMap<String, Value> = wrangler::wrangler_object(&printed)?;
        let found = |(key, value)| match value {
            Value::Remote(value) | Value::Local { value } => Some((key, value?)),
        };
        Ok(values.into_iter().filter_map(found).collect())
    }

    /// Takes the steps in order, each only once the last is known to be done.
    pub(crate) fn apply(&self, mut steps: Vec<Step>) -> Result<()> {
        if self.remote {
            return steps.into_iter().try_for_each(|it| self.send_checked(it));
        }
        // Locally wrangler writes a file's keys in order, and stops at a failure.
        if let [Step::Put(texts), Step::Put(meta)] = &mut steps[..] {
            texts.append(meta);
            steps.pop();
        }
        steps.iter().try_for_each(|step| self.send(step))
    }

    /// Cloudflare may do only part of a bulk operation, and wrangler reports success all the same.
    ///
    /// What does not read back is sent once more. After that it is only read, since KV may lag.
    pub(crate) fn send_checked(&self, step: Step) -> Result<()> {
        self.send(&step)?;
        let deadline = Instant::now() + self.settle;
        let mut undone = self.undone(step)?;
        let mut pause = FIRST_PAUSE;
        while !undone.keys().is_empty() {
            let names = some_of(&undone.keys());
            if pause == FIRST_PAUSE {
                tell!("Waiting for KV to show the change to {names}");
                thread::sleep(pause);
                self.send(&undone)?;
            } else if let Some(left) = deadline.checked_duration_since(Instant::now()) {
                thread::sleep(pause.min(left));
            } else {
                bail!("wrangler reported success, but KV does not show the change to {names}");
            }
            undone = self.undone(undone)?;
            pause = LONGEST_PAUSE.min(pause * 2);
        }
        Ok(())
    }

    fn undone(&self, mut step: Step) -> Result<Step> {
        let stored = self.values(&step.keys())?;
        match &mut step {
            Step::Put(pairs) => pairs.retain(|it| stored.get(&it.key) != Some(&it.value)),
            Step::Delete(keys) => keys.retain(|key| stored.contains_key(key)),
        }
        Ok(step)
    }

    pub(crate) fn send(&self, step: &Step) -> Result<()> {
        match step {
            Step::Put(pairs) => wrangler::run_on(self.kv(["bulk", "put"]), pairs),
            Step::Delete(keys) => {
                wrangler::run_on(self.kv(["bulk", "delete", "--force=true"]), keys)
            }
        }
        .map(drop)
    }

    /// Such a local KV is empty, and wrangler takes seconds to say so.
    fn is_yet_to_be_made(&self) -> bool {
        self.state().is_some_and(|state| match state.read_dir() {
            Ok(mut entries) => entries.all(|it| it.is_ok_and(|it| it.file_name() == LOCK)),
            Err(error) => error.kind() == ErrorKind::NotFound,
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
        if let Some(state) = self.state() {
            command.arg("--persist-to").arg(state);
        }
        // A quieter level would silence the list of keys.
        command.env("WRANGLER_LOG", "log").env("FORCE_COLOR", "0");
        // Its log file would keep every value that it prints, even of a note that is being deleted.
        command.env("WRANGLER_WRITE_LOGS", "false");
        command
    }
}

fn setting(name: &str) -> Option<PathBuf> {
    Some(env::var_os(name).filter(|it| !it.is_empty())?.into())
}
