//! `--from`: one server in the settings of a client, such as `.mcp.json`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde::Deserialize;
use serde_json::Value;

use super::connection::add_header;
use super::variables::secret;
use crate::config::{Config, UserFile};
use crate::model::{UsageError, nearest};
use crate::secret::{Scrubber, Secret};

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
    url: Option<String>,
    #[serde(default)]
    pub(super) headers: BTreeMap<String, String>,
    command: Option<String>,
    #[serde(default)]
    args: Vec<String>,
    #[serde(default)]
    pub(super) env: BTreeMap<String, String>,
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
        let mut config = match self.url()? {
            Some(url) => Config::new(&url)?,
            None => Config::over_stdio(&self.shell_command(false))?,
        };
        for (name, value) in &self.env {
            config
                .stdio_variables
                .push((name.clone(), Secret::new(self.expand(value)?)));
        }
        for (name, value) in &self.headers {
            add_header(&mut config, name, Secret::new(self.expand(value)?));
        }
        let path = self.path.to_string_lossy().into_owned();
        config.named_by = Some(vec![
            "--from".into(),
            path,
            "--server".into(),
            self.name.clone(),
        ]);
        Ok(config)
    }

    pub(super) fn url(&self) -> Result<Option<String>, UsageError> {
        self.url.as_deref().map(|url| self.expand(url)).transpose()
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
        let text = text.replace("${workspaceFolder}", ".");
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
            let value = value.or_else(|| (&reference[1] == "workspaceFolder").then(|| ".".into()));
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

/// The variable that `text` refers to, if it is nothing but that.
pub(super) fn variable_in(text: &str) -> Option<&str> {
    let reference = REFERENCE
        .captures(text)
        .filter(|it| it[0].len() == text.len() && it.get(2).is_none())?;
    Some(reference.get(1)?.as_str())
}
