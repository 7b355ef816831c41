//! `--from`: one server in the settings of a client, such as `.mcp.json`.

use std::collections::BTreeMap;
use std::env;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde::Deserialize;
use serde_json::Value;

use super::variables::{add_header, secret};
use crate::config::{Config, UserFile};
use crate::launch::Command;
use crate::model::{UsageError, nearest};
use crate::secret::{OUR_VARIABLES, Scrubber, Secret, guess};

/// `${NAME}`, `${NAME:-default}`, or VS Code's and Cursor's `${env:NAME}`.
static REFERENCE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\$\{(?:env:)?([A-Za-z_][A-Za-z0-9_]*)(?::-([^}]*))?\}")
        .expect("the pattern is fixed")
});

#[derive(Deserialize)]
struct Settings {
    #[serde(default, rename = "mcpServers", alias = "servers")]
    servers: BTreeMap<String, Value>,
}

#[derive(Deserialize)]
pub(super) struct Entry {
    #[serde(skip)]
    path: PathBuf,
    #[serde(skip)]
    name: String,
    #[serde(alias = "httpUrl", alias = "serverUrl")]
    pub(super) url: Option<String>,
    #[serde(default)]
    pub(super) headers: BTreeMap<String, String>,
    command: Option<String>,
    #[serde(default)]
    args: Vec<String>,
    #[serde(default)]
    pub(super) env: BTreeMap<String, String>,
    #[serde(rename = "envFile")]
    env_file: Option<String>,
    cwd: Option<String>,
}

impl Entry {
    pub(super) fn load(path: &Path, name: Option<&str>) -> Result<Self, UsageError> {
        let file = UserFile::read(path)?;
        // Read loosely first, since the parser quotes a value of the wrong type, which may be a key.
        let servers = serde_json::from_value::<Settings>(file.jsonc()?)
            .map(|it| it.servers)
            .unwrap_or_default();
        let names = || servers.keys().map(String::as_str);
        let listed = Vec::from_iter(names()).join(", ");
        let name = match (name, servers.len()) {
            (_, 0) => return Err(file.error("there is no server under `mcpServers` or `servers`")),
            (Some(name), _) => name,
            (None, 1) => names().next().unwrap_or_default(),
            (None, _) => {
                return Err(file.error(format!(
                    "choose a server with --server NAME. It has {listed}"
                )));
            }
        };
        let server = servers.get(name).ok_or_else(|| {
            let advice = nearest(name, names())
                .map(|it| format!(" The nearest is `{it}`."))
                .unwrap_or_default();
            file.error(format!(
                "there is no server `{name}`.{advice} It has {listed}"
            ))
        })?;
        let entry = Self::deserialize(server)
            .ok()
            .filter(|it| it.url.is_some() || it.command.is_some());
        let entry = entry.ok_or_else(|| file.error(format!("`{name}` needs a `url` or a `command`, and only strings in `args`, `env` and `headers`")))?;
        Ok(Self {
            path: path.to_owned(),
            name: name.to_owned(),
            ..entry
        })
    }

    pub(super) fn config(&self) -> Result<Config, UsageError> {
        let mut config = match &self.url {
            Some(url) => Config::new(&self.expand(url)?)?,
            None => Config::started_by(self.command()?),
        };
        for (name, value) in &self.headers {
            add_header(&mut config, name, Secret::new(self.expand(value)?));
        }
        // What stands in a variable was kept out of the file for a reason.
        let scrubber = config.scrubber();
        let texts = self.url.iter().chain(&self.args);
        let texts = texts.chain(self.headers.values()).chain(self.env.values());
        for reference in texts.flat_map(|text| REFERENCE.captures_iter(text)) {
            let value = secret(&reference[1]).ok().flatten();
            let value = value.as_ref().map_or("", Secret::expose);
            scrubber.learn_guesses(guess::in_private_variable(&reference[1], value));
        }
        let named_by = self
            .names()
            .map(|(flag, value)| [format!("--{flag}"), value]);
        config.named_by = Some(named_by.concat());
        Ok(config)
    }

    /// The flags that name this entry, with their values.
    pub(super) fn names(&self) -> [(&'static str, String); 2] {
        let path = self.path.to_string_lossy().into_owned();
        [("from", path), ("server", self.name.clone())]
    }

    /// As a client starts it: with no shell, and with few variables beside the entry's own.
    fn command(&self) -> Result<Command, UsageError> {
        let words = self.command.iter().chain(&self.args);
        let words = words.map(|word| self.expand(word));
        let mut command = Command::arguments(words.collect::<Result<Vec<_>, _>>()?)
            .shown_as(self.shell_command(false))
            .like_a_client();
        if let Some(folder) = &self.cwd {
            command = command.in_folder(self.expand(folder)?);
        }
        if let Some(path) = &self.env_file {
            let file = UserFile::read(self.expand(path)?.as_ref())?;
            for variable in dotenvy::from_read_iter(file.text.as_bytes()) {
                // The parser's own message quotes the line.
                let (name, value) = variable.map_err(|_| file.error("a line is not NAME=value"))?;
                command = command.set_secret(&name, Secret::new(value));
            }
        }
        for (name, value) in &self.env {
            command = command.set_secret(name, Secret::new(self.expand(value)?));
        }
        Ok(command)
    }

    /// Whether a config file can say the same with a plain `url`, or a line for `/bin/sh`.
    pub(super) fn can_be_copied(&self) -> bool {
        if let Some(url) = &self.url {
            return !url.contains("${");
        }
        let line = self.shell_command(true);
        let is_withheld = |name: &&str| line.contains(name) || self.env.contains_key(*name);
        cfg!(unix) && self.env_file.is_none() && !OUR_VARIABLES.iter().any(is_withheld)
    }

    /// Variables stay as references, for the shell. If `sets_env`, so do those of `env` that hold no value.
    pub(super) fn shell_command(&self, sets_env: bool) -> String {
        let folder = self
            .cwd
            .iter()
            .map(|folder| format!("cd {} &&", self.shell_word(folder)));
        let is_renamed = |name: &str, value: &str| {
            variable_in(value).is_some() && value != format!("${{{name}}}")
        };
        let env = self
            .env
            .iter()
            .filter(|(name, value)| sets_env && is_renamed(name, value));
        let env = env.map(|(name, value)| format!("{name}={}", self.shell_word(value)));
        let words = self
            .command
            .iter()
            .chain(&self.args)
            .map(|word| self.shell_word(word));
        Vec::from_iter(folder.chain(env).chain(words)).join(" ")
    }

    fn shell_word(&self, text: &str) -> String {
        let text = text
            .replace("${workspaceFolder}", ".")
            .replace("${userHome}", "${HOME}");
        let quote = |text: &str| shlex::try_quote(text).unwrap_or_default().into_owned();
        let (mut word, mut end) = (String::new(), 0);
        for reference in REFERENCE.captures_iter(&text) {
            let (whole, default) = (reference.get_match(), reference.get(2));
            word.extend((end < whole.start()).then(|| quote(&text[end..whole.start()])));
            let default =
                default.map(|it| format!(":-{}", it.as_str().replace(['"', '`', '$', '\\'], "")));
            word += &format!("\"${{{}{}}}\"", &reference[1], default.unwrap_or_default());
            end = whole.end();
        }
        word.extend((end < text.len() || end == 0).then(|| quote(&text[end..])));
        word
    }

    fn expand(&self, text: &str) -> Result<String, UsageError> {
        let mut missing = text
            .contains("${input:")
            .then(|| "an input, which only an editor can ask for. Use `${env:NAME}`".to_owned());
        let expanded = REFERENCE.replace_all(text, |reference: &Captures<'_>| {
            let value = secret(&reference[1])
                .ok()
                .flatten()
                .map(|it| it.expose().to_owned());
            let value =
                value.or_else(|| reference.get(2).map(|default| default.as_str().to_owned()));
            let value = value.or_else(|| folder(&reference[1]));
            value.unwrap_or_else(|| {
                missing = Some(format!("{}, which is empty or not set", &reference[1]));
                String::new()
            })
        });
        match missing {
            Some(what) => Err(UsageError(Scrubber::default().line(&format!(
                "{}: `{}` needs {what}",
                self.path.display(),
                self.name
            )))),
            None => Ok(expanded.into_owned()),
        }
    }
}

/// A folder that VS Code and Cursor have a name for.
fn folder(name: &str) -> Option<String> {
    let folder = match name {
        "userHome" => dirs::home_dir()?,
        "workspaceFolder" => env::current_dir().ok()?,
        _ => return None,
    };
    Some(folder.to_string_lossy().into_owned())
}

/// The variable that `text` refers to, if it is nothing but that.
pub(super) fn variable_in(text: &str) -> Option<&str> {
    let reference = REFERENCE
        .captures(text)
        .filter(|it| it[0].len() == text.len() && it.get(2).is_none())?;
    Some(reference.get(1)?.as_str())
}
