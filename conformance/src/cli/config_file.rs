//! `mcp-conform.toml`. Each key is a flag of `check`, so the file becomes more arguments, and clap
//! is the one judge of their values.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

use clap::error::ErrorKind;
use clap::parser::ValueSource;
use clap::{Arg, ArgMatches, Command};
use toml_edit::{Document, Item, TableLike, Value};

use crate::config::UserFile;
use crate::launch::Package;
use crate::model::{UsageError, nearest};

pub(super) const NAME: &str = "mcp-conform.toml";
const VERSION: i64 = 1;
const TARGETS: [&str; 4] = ["url", "stdio", "package", "from"];
/// Keys that say how to start one target, and so go with it.
const OF_A_TARGET: [&str; 4] = ["spawn", "server", "bin", "arg"];
/// Keys that people reach for, to hold a secret.
const SECRETS: [(&str, &str); 7] = [
    (
        "token",
        "Put it in MCP_TOKEN, or name its variable in `token-env`",
    ),
    (
        "api-key",
        "Put it in MCP_TOKEN, and its header in `token-header`",
    ),
    (
        "write-token",
        "Put it in MCP_WRITE_TOKEN, or name its variable in `write-token-env`",
    ),
    (
        "other-token",
        "Put it in MCP_OTHER_TOKEN, or name its variable in `other-token-env`",
    ),
    ("client-secret", "Put it in MCP_CLIENT_SECRET"),
    ("header", "Name each value's variable in `header-env`"),
    ("headers", "Name each value's variable in `header-env`"),
];

/// The arguments that each key stands for.
type Settings = BTreeMap<String, Vec<String>>;

/// What the file adds to a command line that `command` parsed as `given`.
pub(super) fn arguments(
    check: &Command,
    command: &Command,
    given: &ArgMatches,
) -> Result<Vec<String>, UsageError> {
    if flag(command, "config").is_none() {
        return Ok(Vec::new());
    }
    let is_given =
        |arg: &Arg| given.value_source(arg.get_id().as_str()) == Some(ValueSource::CommandLine);
    let is_a_target = |arg: &Arg| {
        arg.get_id() == "endpoint" || arg.get_long().is_some_and(|it| TARGETS.contains(&it))
    };
    let has_a_target = command
        .get_arguments()
        .any(|arg| is_a_target(arg) && is_given(arg));
    let profile = given.get_one::<String>("profile");
    let path = match given.get_one::<PathBuf>("config") {
        Some(path) => path.as_path(),
        None if profile.is_some() || (!has_a_target && Path::new(NAME).exists()) => Path::new(NAME),
        None => return Ok(Vec::new()),
    };
    let reader = Reader {
        file: UserFile::read(path)?,
        folder: path.parent().unwrap_or(path),
        check,
    };
    let mut settings = reader.read(profile.map(String::as_str))?;
    if has_a_target {
        drop_the_target(&mut settings);
    }
    // The formats of a run are not those of `diff`.
    let applies = |key: &str| key != "format" || flag(command, "report").is_some();
    settings.retain(|key, _| applies(key) && flag(command, key).is_some_and(|arg| !is_given(arg)));
    Ok(settings.into_values().flatten().collect())
}

/// Each key of the file, with its flag.
pub(super) fn keys(check: &Command) -> impl Iterator<Item = (&str, &Arg)> {
    let flags = check
        .get_arguments()
        .filter_map(|arg| Some((arg.get_long()?, arg)));
    flags.filter(|(key, _)| !["config", "profile", "help"].contains(key))
}

fn flag<'c>(command: &'c Command, name: &str) -> Option<&'c Arg> {
    command
        .get_arguments()
        .find(|arg| arg.get_long() == Some(name))
}

fn has_a_target(settings: &Settings) -> bool {
    TARGETS.iter().any(|key| settings.contains_key(*key))
}

fn drop_the_target(settings: &mut Settings) {
    if has_a_target(settings) {
        settings.retain(|key, _| !TARGETS.contains(&&**key) && !OF_A_TARGET.contains(&&**key));
    }
}

struct Reader<'a> {
    file: UserFile,
    /// Paths and commands are relative to this.
    folder: &'a Path,
    check: &'a Command,
}

impl Reader<'_> {
    /// A mistake in any profile is reported, so that it does not wait for a release to show.
    fn read(&self, chosen: Option<&str>) -> Result<Settings, UsageError> {
        self.file.toml::<toml::Table>()?;
        let document =
            Document::parse(&self.file.text).map_err(|error| self.file.error(error.message()))?;
        let top = document.as_table();
        if let Some(version) = top
            .get("version")
            .filter(|it| it.as_integer() != Some(VERSION))
        {
            return Err(self.file.error_at(
                version.span().unwrap_or_default(),
                format!("this program reads version {VERSION} of the file. Upgrade it"),
            ));
        }
        let mut settings = self.table(top, &["version", "profile"])?;
        let mut profiles = BTreeMap::new();
        let not_a_table = || {
            self.file.error_at(
                span_of(top, "profile"),
                "a profile is a table, as in [profile.production]. Choose it with --profile",
            )
        };
        if let Some(tables) = top.get("profile") {
            for (name, table) in tables.as_table_like().ok_or_else(not_a_table)?.iter() {
                profiles.insert(
                    name,
                    self.table(table.as_table_like().ok_or_else(not_a_table)?, &[])?,
                );
            }
        }
        if let Some(name) = chosen {
            let profile = profiles.get(name).ok_or_else(|| {
                let advice = nearest(name, profiles.keys().copied())
                    .map(|it| format!(". The nearest is `{it}`"));
                self.file.error(format!(
                    "there is no [profile.{name}]{}",
                    advice.unwrap_or_default()
                ))
            })?;
            if has_a_target(profile) {
                drop_the_target(&mut settings);
            }
            settings.extend(profile.clone());
        }
        Ok(settings)
    }

    fn table(&self, table: &dyn TableLike, own_keys: &[&str]) -> Result<Settings, UsageError> {
        let mut settings = Settings::new();
        for (written, item) in table.iter().filter(|(key, _)| !own_keys.contains(key)) {
            let (key, span) = (written.replace('_', "-"), span_of(table, written));
            let fault = |message: String| self.file.error_at(span.clone(), message);
            let arg = keys(self.check).find(|(known, _)| *known == key);
            let (_, arg) = arg.ok_or_else(|| fault(self.unknown(written, &key, own_keys)))?;
            let arguments = self
                .arguments_for(arg, &key, item)
                .map_err(|why| fault(format!("`{written}`: {why}")))?;
            if TARGETS.contains(&key.as_str()) && has_a_target(&settings) {
                return Err(fault("give just one of `url`, `stdio`, `package` and `from`. Another can go in a [profile.NAME]".into()));
            }
            settings.insert(key, arguments);
        }
        Ok(settings)
    }

    fn unknown(&self, written: &str, key: &str, own_keys: &[&str]) -> String {
        if let Some((_, cure)) = SECRETS.iter().find(|(name, _)| *name == key) {
            return format!("`{written}` would put a secret in this file. {cure}");
        }
        let flags = keys(self.check).map(|(key, _)| key);
        let advice = nearest(&key.to_lowercase(), flags.chain(own_keys.iter().copied()))
            .map(|it| format!("The nearest is `{it}`. "));
        format!(
            "unknown key `{written}`. {}The keys are `url` and the flags of `check`",
            advice.unwrap_or_default()
        )
    }

    fn arguments_for(&self, arg: &Arg, key: &str, item: &Item) -> Result<Vec<String>, String> {
        let values: Vec<String> = match (item.as_value(), item.as_table_like()) {
            (Some(Value::Boolean(is_on)), _) => {
                return self.checked(Vec::from_iter(is_on.value().then(|| format!("--{key}"))));
            }
            _ if !arg.get_action().takes_values() => {
                return Err("it takes true or false, with no quotes".into());
            }
            (Some(Value::Array(values)), _) => {
                values.iter().map(text_of).collect::<Result<_, _>>()?
            }
            (_, Some(pairs)) if value_name(arg).contains('=') => {
                // TOML reads `get_note.id = 7` as a table in a table.
                let pair = |(keys, value): (Vec<&toml_edit::Key>, &Value)| {
                    let name = Vec::from_iter(keys.iter().map(|key| key.get())).join(".");
                    match value {
                        Value::Boolean(is_on) => Ok(format!("{name}={}", is_on.value())),
                        value => Ok(format!("{name}={}", text_of(value)?)),
                    }
                };
                if pairs
                    .iter()
                    .any(|(_, it)| it.as_table().is_some_and(|it| !it.is_dotted()))
                {
                    return Err(NO_TEXT.into());
                }
                let pairs = pairs.get_values().into_iter();
                pairs.map(pair).collect::<Result<_, String>>()?
            }
            (value, _) => vec![text_of(value.ok_or(NO_TEXT)?)?],
        };
        self.checked(
            values
                .iter()
                .map(|value| format!("--{key}={}", self.relocated(arg, value)))
                .collect(),
        )
    }

    fn checked(&self, arguments: Vec<String>) -> Result<Vec<String>, String> {
        match self
            .check
            .clone()
            .no_binary_name(true)
            .try_get_matches_from(&arguments)
        {
            Err(error) if error.kind() != ErrorKind::MissingRequiredArgument => {
                let text = error.to_string();
                let words = text
                    .split("\n\n")
                    .next()
                    .unwrap_or_default()
                    .split_whitespace();
                Err(Vec::from_iter(words.skip(1)).join(" "))
            }
            _ => Ok(arguments),
        }
    }

    fn relocated(&self, arg: &Arg, value: &str) -> String {
        let in_the_folder = |path: &str| self.folder.join(path).to_string_lossy().into_owned();
        match (value_name(arg), value.split_once('=')) {
            _ if ["", "."].map(Path::new).contains(&self.folder) => value.to_owned(),
            _ if Package::is_published(value) => value.to_owned(),
            ("FILE" | "ARTIFACTS_DIR" | "PACKAGE", _) => in_the_folder(value),
            ("FORMAT=PATH", Some((format, path))) => format!("{format}={}", in_the_folder(path)),
            ("COMMAND", _) => format!(
                "cd {} && {value}",
                shlex::try_quote(&in_the_folder("")).unwrap_or_default()
            ),
            _ => value.to_owned(),
        }
    }
}

const NO_TEXT: &str = "it takes a string or a number";

fn text_of(value: &Value) -> Result<String, String> {
    match value {
        Value::String(text) => Ok(text.value().clone()),
        Value::Integer(number) => Ok(number.value().to_string()),
        Value::Float(number) => Ok(number.value().to_string()),
        // A revision that was typed without its quotes.
        Value::Datetime(date) => Ok(date.value().to_string()),
        _ => Err(NO_TEXT.into()),
    }
}

pub(super) fn value_name(arg: &Arg) -> &str {
    arg.get_value_names()
        .and_then(<[_]>::first)
        .map_or("", |name| name.as_str())
}

fn span_of(table: &dyn TableLike, key: &str) -> Range<usize> {
    table
        .key(key)
        .and_then(toml_edit::Key::span)
        .unwrap_or_default()
}
