//! The contract file.

mod entity;
mod example;
mod path;
mod template;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use schemars::{JsonSchema, Schema};
use serde::Deserialize;
use serde_json::{Map, Value};
use toml::Spanned;

pub(crate) use self::entity::{Entity, FieldPaths, ID, List, Missing, Next};
pub(crate) use self::example::Example;
pub(crate) use self::path::AnswerPath;
use self::template::json_table;
pub(crate) use self::template::{MARKER, Placeholder, Template, fill_marker, placeholders};
use super::UserFile;
use crate::model::{UsageError, nearest};
use crate::secret::Token;

const VERSION: i64 = 1;

/// Which of a server's tools the harness may call, and what each promises.
#[derive(Clone, Debug)]
pub struct Contract {
    pub(crate) path: PathBuf,
    pub(crate) reads: BTreeMap<String, ReadTool>,
    pub(crate) writes: BTreeMap<String, WriteTool>,
    pub(crate) entities: BTreeMap<String, Entity>,
    pub(crate) examples: Vec<Example>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Document {
    #[schemars(with = "Option<i64>")]
    version: Option<Spanned<i64>>,
    #[serde(default)]
    #[schemars(with = "BTreeMap<String, ReadTool>")]
    read: BTreeMap<Spanned<String>, ReadTool>,
    #[serde(default)]
    #[schemars(with = "BTreeMap<String, WriteTool>")]
    write: BTreeMap<Spanned<String>, WriteTool>,
    #[serde(default)]
    #[schemars(with = "BTreeMap<String, Entity>")]
    entity: BTreeMap<Spanned<String>, Entity>,
    #[serde(default)]
    #[schemars(with = "Vec<Example>")]
    call: Vec<Spanned<Example>>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a [read.TOOL] table")]
pub(crate) struct ReadTool {
    /// Empty makes no claim about access.
    #[serde(default)]
    pub(crate) tokens: Vec<Token>,
    #[serde(default, deserialize_with = "json_table")]
    pub(crate) arguments: Map<String, Value>,
    pub(crate) lookup: Option<String>,
    #[schemars(with = "Option<Hash>")]
    pub(crate) hash: Option<Spanned<Hash>>,
    /// The arguments that get generated values.
    #[serde(default)]
    pub(crate) vary: Vec<String>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Hash {
    pub(crate) field: AnswerPath,
    pub(crate) of: Option<AnswerPath>,
    #[schemars(with = "Option<String>")]
    pub(crate) of_tool: Option<Spanned<String>>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a [write.TOOL] table")]
pub(crate) struct WriteTool {
    #[serde(default)]
    pub(crate) tokens: Vec<Token>,
    #[serde(deserialize_with = "json_table")]
    pub(crate) arguments: Map<String, Value>,
    #[schemars(with = "String")]
    pub(crate) seen_in: Spanned<String>,
}

impl Contract {
    pub(crate) fn schema() -> Schema {
        schemars::schema_for!(Document)
    }

    pub fn load(path: &Path) -> Result<Self, UsageError> {
        Self::parse(path, &UserFile::read(path)?)
    }

    fn parse(path: &Path, file: &UserFile) -> Result<Self, UsageError> {
        // A failed `init > FILE` leaves this, and every case would skip.
        if file.text.trim().is_empty() {
            return Err(file.error("the file is empty. `mcp-conform init URL` drafts a contract"));
        }
        check_brackets(file)?;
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
                .contains(MARKER)
            {
                let message = format!(
                    "put {} in a text argument of `{name}`, so that each write can be told from the others",
                    MARKER
                );
                return Err(file.error_at(name.span(), message));
            }
        }
        document.check_entities_and_examples(file)?;
        Ok(Self {
            path: path.to_owned(),
            reads: unspanned(document.read),
            writes: unspanned(document.write),
            entities: unspanned(document.entity),
            examples: document.call.into_iter().map(Spanned::into_inner).collect(),
        })
    }
}

impl Document {
    fn check_entities_and_examples(&self, file: &UserFile) -> Result<(), UsageError> {
        let mut writers: Vec<_> = self
            .write
            .keys()
            .map(|name| name.get_ref().as_str())
            .collect();
        for (name, entity) in &self.entity {
            entity
                .check()
                .map_err(|(span, message)| file.error_at(span, message))?;
            // One tool may do both, as its arguments say.
            let only_writes = |tool: &&str| !entity.reading_tools().any(|it| it == *tool);
            writers.extend(entity.writing_tools().filter(only_writes));
            if let Some(tool) = writers.iter().find(|tool| self.read.contains_key(**tool)) {
                let message = format!(
                    "`{tool}` is under [read] too, where it would be called without --allow-writes"
                );
                return Err(file.error_at(name.span(), message));
            }
        }
        let is_undeclared = |call: &&Spanned<Example>| {
            !call.get_ref().writes && writers.contains(&call.get_ref().tool.as_str())
        };
        match self.call.iter().find(is_undeclared) {
            Some(call) => {
                let message = format!(
                    "the contract says that `{}` writes. Add `writes = true`, or this would be called without --allow-writes",
                    call.get_ref().tool
                );
                Err(file.error_at(call.span(), message))
            }
            None => Ok(()),
        }
    }
}

/// One pair of brackets or two is the commonest slip, and serde's words for it name neither.
fn check_brackets(file: &UserFile) -> Result<(), UsageError> {
    let tables: BTreeMap<Spanned<String>, toml::Value> = file.toml()?;
    for (kind, value) in &tables {
        let is_a_list = |(_, member): &(&String, &toml::Value)| member.is_array();
        let what = if kind.get_ref() == "entity" {
            "NAME"
        } else {
            "TOOL"
        };
        let message = match (kind.get_ref().as_str(), value) {
            ("call", toml::Value::Table(_)) => {
                "write [[call]], with two pairs of brackets, and the tool's name as `tool`".into()
            }
            ("read" | "write" | "entity", toml::Value::Array(_)) => {
                format!("write [{kind}.{what}], with one pair of brackets, not [[{kind}]]")
            }
            ("read" | "write" | "entity", toml::Value::Table(members))
                if let Some((name, _)) = members.iter().find(is_a_list) =>
            {
                let line = format!("[[{kind}.{name}]]");
                let at = file.text.find(&line).unwrap_or(kind.span().start);
                let message = format!(
                    "write [{kind}.{what}], with one pair of brackets, not {line}. Several calls of one tool are [[call]] tables"
                );
                return Err(file.error_at(at..at, message));
            }
            _ => continue,
        };
        return Err(file.error_at(kind.span(), message));
    }
    Ok(())
}

fn unspanned<T>(tools: BTreeMap<Spanned<String>, T>) -> BTreeMap<String, T> {
    tools
        .into_iter()
        .map(|(name, tool)| (name.into_inner(), tool))
        .collect()
}

#[cfg(test)]
mod tests;
