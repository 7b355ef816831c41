//! Values for arguments, where the schema suggests one.

use serde_json::Value;

use super::tool::Tool;
use crate::schema::{Maker, Node, Style};
use crate::suites::checks::names::ends_in_any;

/// Stands where only the user knows a value.
pub(super) const UNKNOWN: &str = "a value that exists";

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
