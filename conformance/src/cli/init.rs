//! `init`.

use std::fs::File;
use std::io::{ErrorKind, Write};
use std::path::Path;
use std::slice;

use clap::ArgAction;
use clap::parser::ValueSource;
use toml::Value;

use super::config_file;
use super::connection::Connection;
use super::halt::{EXIT_COULD_NOT_RUN, Halt};
use super::mcp_json::{Entry, variable_in};
use super::output::{cannot_write, note, print};
use super::program::Program;
use super::spawn::Spawn;
use crate::model::UsageError;
use crate::secret::{Scrubber, guess};
use crate::suites::contract::draft;

const HEAD: &str = "# `mcp-conform check` reads this file. Any of its flags can be a key, and no secret belongs here.\nversion = 1\n";
const TAIL: &str = "
# This lets `check` call each tool that declares readOnlyHint, which is where most bugs are.
# call-tools = true

# contract = \"contract.toml\"
# snapshot = \"mcp-snapshot.json\"

# `--profile production` chooses a table like this one.
# [profile.production]
# url = \"https://example.com/mcp\"
";

#[derive(clap::Args)]
pub(super) struct Arguments {
    /// Also write the target and these flags to mcp-conform.toml, so that `check` needs no argument
    #[arg(long)]
    write_config: bool,
    #[command(flatten)]
    spawn: Spawn,
    #[command(flatten)]
    connection: Connection,
}

impl Arguments {
    pub(super) async fn execute(self, program: &Program<'_>) -> Result<u8, UsageError> {
        let config = self.connection.config(program.name);
        if self.write_config {
            // A variable of the client's file need not be set for its name to be written.
            let entry = self.connection.access.entry()?;
            let scrubber = match &config {
                Ok(config) => config.scrubber(),
                Err(_) if entry.is_some() => Scrubber::of_the_environment(),
                Err(error) => return Err(UsageError(error.0.clone())),
            };
            write_config(program, entry.as_ref(), &scrubber)?;
        }
        let config = config?;
        match self
            .spawn
            .around(&config, async |config| draft(&config).await)
            .await
        {
            Ok(Ok(Ok(contract))) => print(&contract),
            Ok(Ok(Err(reason))) | Err(Halt::NoServer(reason)) => {
                note(format_args!("Could not run: {reason}."));
                return Ok(EXIT_COULD_NOT_RUN);
            }
            Ok(Err(error)) | Err(Halt::Usage(error)) => return Err(error),
            Err(Halt::Signal(code)) => return Ok(code),
        }
        Ok(0)
    }
}

fn write_config(
    program: &Program<'_>,
    entry: Option<&Entry>,
    scrubber: &Scrubber,
) -> Result<(), UsageError> {
    let (mut settings, mut to_set) = (toml::Table::new(), Vec::new());
    let holds_a_secret = |value: &Value| {
        let values = value
            .as_array()
            .map_or(slice::from_ref(value), Vec::as_slice);
        let mut texts = values.iter().filter_map(Value::as_str);
        // The words of `arg` mean something only side by side.
        let words = Vec::from_iter(texts.clone().map(str::to_owned));
        texts.any(|text| scrubber.is_in(text)) || !guess::in_arguments(&words).is_empty()
    };
    if let Some(entry) = entry {
        to_set = translate(entry, &mut settings);
        let copy = settings.get("url").or(settings.get("stdio"));
        if !entry.can_be_copied() || copy.is_some_and(holds_a_secret) {
            let names = entry
                .names()
                .map(|(key, value)| (key.to_owned(), value.into()));
            (settings, to_set) = (toml::Table::from_iter(names), Vec::new());
        }
    }
    let given = given_flags(program);
    // These hold the names of variables, as in X-Api-Key=API_KEY.
    let mut values = given.iter().filter(|(key, _)| !key.ends_with("env"));
    if let Some((key, _)) = values.find(|(_, value)| holds_a_secret(value)) {
        return Err(UsageError(format!(
            "`{key}` holds what looks like a secret, which does not belong in {}. Pass it in a variable",
            config_file::NAME
        )));
    }
    settings.extend(given);
    let reminder = (!to_set.is_empty()).then(|| {
        Scrubber::default().line(&format!(
            "Set these variables, whose values were not copied: {}.",
            to_set.join(", ")
        ))
    });
    let comment = reminder
        .iter()
        .map(|it| format!("# {it}\n"))
        .collect::<String>();

    let path = Path::new(config_file::NAME);
    let written = File::create_new(path)
        .and_then(|mut file| write!(file, "{HEAD}\n{comment}{settings}{TAIL}"));
    written.map_err(|error| match error.kind() {
        ErrorKind::AlreadyExists => {
            cannot_write(path, "it exists already. Edit it, or delete it first")
        }
        _ => cannot_write(path, error),
    })?;
    note(format_args!(
        "Wrote {}. `{} check` now needs no argument.",
        path.display(),
        program.name
    ));
    reminder.into_iter().for_each(note);
    Ok(())
}

/// Returns the variables that have to take the place of the entry's own values.
fn translate(entry: &Entry, settings: &mut toml::Table) -> Vec<String> {
    let Some(url) = entry.url.as_deref() else {
        settings.insert("stdio".into(), entry.shell_command(true).into());
        let literal = entry
            .env
            .iter()
            .filter(|(_, value)| variable_in(value).is_none());
        return literal.map(|(name, _)| name.clone()).collect();
    };
    settings.insert("url".into(), url.into());
    let (mut pairs, mut to_set) = (Vec::new(), Vec::new());
    for (header, value) in &entry.headers {
        let bearer = value
            .strip_prefix("Bearer ")
            .filter(|_| header.eq_ignore_ascii_case("authorization"));
        match (bearer.map(variable_in), variable_in(value)) {
            (Some(Some(variable)), _) => drop(settings.insert("token-env".into(), variable.into())),
            (Some(None), _) => to_set.push("MCP_TOKEN".into()),
            (None, Some(variable)) => pairs.push(format!("{header}={variable}")),
            (None, None) => {
                let variable = format!("MCP_{}", header.to_uppercase().replace('-', "_"));
                pairs.push(format!("{header}={variable}"));
                to_set.push(variable);
            }
        }
    }
    settings.extend((!pairs.is_empty()).then(|| ("header-env".into(), pairs.into())));
    to_set
}

fn given_flags(program: &Program<'_>) -> toml::Table {
    let (Some(command), Some(given)) = (
        program.definition.find_subcommand("init"),
        program.given.subcommand_matches("init"),
    ) else {
        return toml::Table::new();
    };
    let setting = |arg: &clap::Arg| {
        let (id, key) = (arg.get_id().as_str(), arg.get_long().unwrap_or("url"));
        let is_kept = given.value_source(id) == Some(ValueSource::CommandLine)
            && !["write-config", "from", "server", "config", "profile"].contains(&key);
        let mut values = given
            .get_raw(id)
            .filter(|_| is_kept)?
            .map(|value| Value::from(&*value.to_string_lossy()));
        let value = match arg.get_action() {
            ArgAction::SetTrue => true.into(),
            ArgAction::Append => Value::Array(values.collect()),
            _ => values.next()?,
        };
        Some((key.to_owned(), value))
    };
    command.get_arguments().filter_map(setting).collect()
}
