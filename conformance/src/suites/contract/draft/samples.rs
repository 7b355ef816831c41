//! Values for arguments, where the schema suggests one.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::tool::{Tool, Verb};
use crate::schema::{Maker, Node, Style};
use crate::suites::contract::names::{ends_in_any, has_any};

/// Stands where only the user knows a value.
pub(super) const UNKNOWN: &str = "a value that exists";

static QUOTED_EXAMPLE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?i)(?:e\.g\.|example|such as)[,:]? +['"`]([^'"`]{1,80})['"`]"#)
        .expect("the pattern is valid")
});

/// The last words of arguments that name something which has to exist.
const REFERENCES: [&str; 14] = [
    "id",
    "uuid",
    "path",
    "file",
    "dir",
    "directory",
    "repo",
    "project",
    "parent",
    "owner",
    "user",
    "from",
    "to",
    "ref",
];
/// Words of arguments that hold text in some language, which a marker is not.
const LANGUAGES: [&str; 16] = [
    "query",
    "sql",
    "command",
    "code",
    "script",
    "expression",
    "json",
    "url",
    "uri",
    "email",
    "date",
    "time",
    "timezone",
    "pattern",
    "regex",
    "phone",
];

pub(super) fn is_a_reference(name: &str) -> bool {
    ends_in_any(name, &REFERENCES)
}

/// Whether any text at all is likely to do.
pub(super) fn is_free_text(name: &str, schema: &Node<'_>) -> bool {
    let has_a_form = ["format", "pattern"]
        .iter()
        .any(|it| !schema.keyword(it).is_null());
    schema.is("string")
        && schema.listed().is_empty()
        && !has_a_form
        && !is_a_reference(name)
        && !ends_in_any(name, &LANGUAGES)
}

/// A value that the schema itself gives, or that any boolean or quantity can have.
pub(super) fn suggested(name: &str, schema: &Node<'_>) -> Option<Value> {
    let is_a_time = ["date", "date-time"]
        .iter()
        .any(|it| schema.keyword("format") == it);
    let is_harmless = schema.is("boolean") || schema.is_numeric() || is_a_time;
    let made = || (is_harmless && !is_a_reference(name)).then(|| usual().value(schema));
    schema.suggested().cloned().or_else(made)
}

fn usual() -> Maker {
    Maker::new(Style::Usual, 0, UNKNOWN)
}

/// The required arguments of a read, with [`UNKNOWN`] where there is nothing to go by.
pub(super) fn for_a_read(tool: &Tool) -> Value {
    let text = |name: &str, schema: &Node<'_>| {
        let is_a_search = tool.verb == Verb::Search
            && has_any(name, &["query", "q", "term", "keyword", "text", "search"]);
        let is_prose = tool.verb == Verb::Unknown && ends_in_any(name, &["message", "text"]);
        let description = schema.keyword("description").as_str().unwrap_or_default();
        // An example of a key shows its form, and need not exist.
        let is_a_key =
            is_a_reference(name) || ends_in_any(name, &["name", "key", "slug", "title", "url"]);
        let quoted = QUOTED_EXAMPLE.captures(description).filter(|_| !is_a_key);
        let example = quoted.map(|found| found[1].to_owned());
        example
            .or((is_a_search || is_prose).then(|| "example".into()))
            .unwrap_or(UNKNOWN.into())
            .into()
    };
    required(tool, &mut |name, schema| {
        suggested(name, schema).unwrap_or_else(|| text(name, schema))
    })
}

/// The least value for the argument `name`, with what `leaf` gives for each part of it.
pub(super) fn filled<'s>(
    name: &'s str,
    schema: &Node<'s>,
    leaf: &mut impl FnMut(&'s str, &Node<'s>) -> Value,
) -> Value {
    usual().value_with(name, schema, &mut |name, schema| Some(leaf(name, schema)))
}

/// The required arguments of a tool.
pub(super) fn required<'s>(
    tool: &'s Tool,
    leaf: &mut impl FnMut(&'s str, &Node<'s>) -> Value,
) -> Value {
    let members = tool.input().required();
    members
        .map(|(name, member)| (name, filled(name, &member, leaf)))
        .collect()
}

pub(super) fn has_an_unknown(arguments: &Value) -> bool {
    arguments.to_string().contains(UNKNOWN)
}
