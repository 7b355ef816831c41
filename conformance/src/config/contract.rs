//! The contract file.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::{Map, Value};
use toml::Spanned;

use super::UserFile;
use crate::model::{UsageError, nearest};
use crate::secret::Token;

const VERSION: i64 = 1;
/// Where a write's arguments take the text that tells it from every other write.
pub(crate) const PLACEHOLDER: &str = "{marker}";

/// Which of a server's tools the harness may call, and what each promises.
#[derive(Clone, Debug)]
pub struct Contract {
    pub(crate) path: PathBuf,
    pub(crate) reads: BTreeMap<String, ReadTool>,
    pub(crate) writes: BTreeMap<String, WriteTool>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Document {
    version: Option<Spanned<i64>>,
    #[serde(default)]
    read: BTreeMap<Spanned<String>, ReadTool>,
    #[serde(default)]
    write: BTreeMap<Spanned<String>, WriteTool>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ReadTool {
    /// Empty makes no claim about access.
    #[serde(default)]
    pub(crate) tokens: Vec<Token>,
    #[serde(default, deserialize_with = "json_arguments")]
    pub(crate) arguments: Map<String, Value>,
    pub(crate) lookup: Option<String>,
    pub(crate) hash: Option<Spanned<Hash>>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Hash {
    pub(crate) field: String,
    pub(crate) of: Option<String>,
    pub(crate) of_tool: Option<Spanned<String>>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct WriteTool {
    #[serde(default)]
    pub(crate) tokens: Vec<Token>,
    #[serde(deserialize_with = "json_arguments")]
    pub(crate) arguments: Map<String, Value>,
    pub(crate) seen_in: Spanned<String>,
}

impl Contract {
    pub fn load(path: &Path) -> Result<Self, UsageError> {
        Self::parse(path, &UserFile::read(path)?)
    }

    fn parse(path: &Path, file: &UserFile) -> Result<Self, UsageError> {
        // A failed `init > FILE` leaves this, and every case would skip.
        if file.text.trim().is_empty() {
            return Err(file.error("the file is empty. `mcp-conform init URL` drafts a contract"));
        }
        let document: Document = file.toml()?;
        if let Some(version) = document
            .version
            .as_ref()
            .filter(|version| *version.get_ref() != VERSION)
        {
            let message =
                format!("this mcp-conform reads contracts of version {VERSION}. Upgrade it");
            return Err(file.error_at(version.span(), message));
        }
        let expect_read_tool = |name: &Spanned<String>| {
            if document.read.contains_key(name.get_ref().as_str()) {
                return Ok(());
            }
            let advice = nearest(
                name.get_ref(),
                document.read.keys().map(|name| name.get_ref().as_str()),
            );
            let advice = advice
                .map(|known| format!(". The nearest is `{known}`"))
                .unwrap_or_default();
            Err(file.error_at(
                name.span(),
                format!("there is no [read.{name}] table{advice}"),
            ))
        };
        for hash in document.read.values().filter_map(|tool| tool.hash.as_ref()) {
            match hash.get_ref() {
                Hash {
                    of: None,
                    of_tool: None,
                    ..
                } => {
                    return Err(file.error_at(
                        hash.span(),
                        "say what is hashed, with `of` (a field) or `of_tool` (another read tool)",
                    ));
                }
                Hash { of_tool, .. } => of_tool.iter().try_for_each(expect_read_tool)?,
            }
        }
        for (name, tool) in &document.write {
            expect_read_tool(&tool.seen_in)?;
            if document.read.contains_key(name) {
                return Err(file.error_at(name.span(), format!("`{name}` is under [read] too, where it would be called without --allow-writes")));
            }
            if !Value::from(tool.arguments.clone())
                .to_string()
                .contains(PLACEHOLDER)
            {
                let message = format!(
                    "put {} in a text argument of `{name}`, so that each write can be told from the others",
                    PLACEHOLDER
                );
                return Err(file.error_at(name.span(), message));
            }
        }
        Ok(Self {
            path: path.to_owned(),
            reads: unspanned(document.read),
            writes: unspanned(document.write),
        })
    }
}

fn unspanned<T>(tools: BTreeMap<Spanned<String>, T>) -> BTreeMap<String, T> {
    tools
        .into_iter()
        .map(|(name, tool)| (name.into_inner(), tool))
        .collect()
}

/// TOML has dates and JSON has none, so an unquoted date is sent as its text.
fn json_arguments<'de, D: serde::Deserializer<'de>>(
    deserializer: D,
) -> Result<Map<String, Value>, D::Error> {
    fn members(table: toml::Table) -> Map<String, Value> {
        table
            .into_iter()
            .map(|(name, value)| (name, convert(value)))
            .collect()
    }
    fn convert(value: toml::Value) -> Value {
        match value {
            toml::Value::String(text) => text.into(),
            toml::Value::Integer(number) => number.into(),
            toml::Value::Float(number) => number.into(),
            toml::Value::Boolean(flag) => flag.into(),
            toml::Value::Datetime(time) => time.to_string().into(),
            toml::Value::Array(items) => items.into_iter().map(convert).collect(),
            toml::Value::Table(table) => members(table).into(),
        }
    }
    toml::Table::deserialize(deserializer).map(members)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Result<Contract, String> {
        let file = UserFile::decode("c.toml", text.as_bytes()).unwrap();
        Contract::parse(Path::new("c.toml"), &file).map_err(|error| error.to_string())
    }

    #[test]
    fn a_windows_file_with_a_bare_date_is_read() {
        let contract =
            parse("\u{feff}[read.list]\r\narguments = { since = 2026-01-05 }\r\n").unwrap();
        assert_eq!(contract.reads["list"].arguments["since"], "2026-01-05");
    }

    #[test]
    fn each_mistake_gets_its_line_and_a_cure() {
        let write = "[read.list]\n[write.add]\n";
        for (text, expected) in [
            ("\n".to_owned(), "the file is empty"),
            (
                "[read.get]\nlookpu = 'id'".to_owned(),
                "line 2: unknown key `lookpu`. The nearest is `lookup`",
            ),
            (
                "[raed.get]".into(),
                "line 1: unknown key `raed`. The nearest is `read`",
            ),
            (
                "[read.get]\ntokens = ['wirte']".into(),
                "line 2: unknown value `wirte`. The nearest is `write`",
            ),
            (
                "[read.get]\nhash = { field = 'h' }".into(),
                "line 2: say what is hashed",
            ),
            (
                "version = 2".into(),
                "line 1: this mcp-conform reads contracts of version 1",
            ),
            (
                format!("{write}arguments.a = '{{marker}}'\nseen_in = 'lsit'"),
                "line 4: there is no [read.lsit] table. The nearest is `list`",
            ),
            (
                format!("{write}arguments.a = 'b'\nseen_in = 'list'"),
                "line 2: put {marker} in a text argument",
            ),
            (
                "[read.add]\n[write.add]\narguments.a = '{marker}'\nseen_in = 'add'".into(),
                "line 2: `add` is under [read] too",
            ),
        ] {
            let error = parse(&text).unwrap_err();
            assert!(error.contains(expected), "{error}");
        }
    }
}
