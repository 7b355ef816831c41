//! Values for arguments, where the schema suggests one.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Value, json};

use super::tool::{Tool, Verb};
use crate::suites::contract::names::{ends_in_any, has_any};
use crate::suites::contract::schemas::Schema;
use crate::suites::contract::values::number_in;

/// Stands where only the user knows a value.
pub(super) const UNKNOWN: &str = "a value that exists";
pub(super) const MAX_DEPTH: usize = 3;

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
pub(super) fn is_free_text(name: &str, schema: Schema<'_>) -> bool {
    let has_a_form = ["format", "pattern"]
        .iter()
        .any(|it| !schema.keywords[it].is_null());
    schema.is("string")
        && schema.listed().is_empty()
        && !has_a_form
        && !is_a_reference(name)
        && !ends_in_any(name, &LANGUAGES)
}

/// A value that the schema itself gives, or that any boolean or quantity can have.
pub(super) fn suggested(name: &str, schema: Schema<'_>) -> Option<Value> {
    let given = [schema.outer, schema.keywords].map(|it| [&it["default"], &it["examples"][0]]);
    let is_usable = |value: &&Value| !value.is_null() && **value != json!([]);
    if let Some(value) = given
        .into_iter()
        .flatten()
        .chain(schema.listed())
        .find(is_usable)
    {
        return Some(value.clone());
    }
    match schema.keywords["format"].as_str() {
        _ if is_a_reference(name) => None,
        _ if schema.is("boolean") => Some(false.into()),
        _ if schema.is_numeric() => Some(number_in(schema, 1.0)),
        Some("date") => Some("2026-01-05".into()),
        Some("date-time") => Some("2026-01-05T10:00:00Z".into()),
        _ => None,
    }
}

/// The required arguments of a read, with [`UNKNOWN`] where there is nothing to go by.
pub(super) fn for_a_read(tool: &Tool) -> Value {
    let text = |name: &str, schema: Schema<'_>| {
        let is_a_search = tool.verb == Verb::Search
            && has_any(name, &["query", "q", "term", "keyword", "text", "search"]);
        let is_prose = tool.verb == Verb::Unknown && ends_in_any(name, &["message", "text"]);
        let description = schema.outer["description"].as_str().unwrap_or_default();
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
    required(
        tool.input(),
        &mut |name, schema| suggested(name, schema).unwrap_or_else(|| text(name, schema)),
        0,
    )
}

/// The required members of an object, each array with as many items as it needs and at least one.
pub(super) fn required<'s>(
    object: Schema<'s>,
    leaf: &mut impl FnMut(&'s str, Schema<'s>) -> Value,
    depth: usize,
) -> Value {
    let members = object
        .required()
        .map(|(name, member)| (name, nested(name, member, leaf, depth)));
    members.collect()
}

pub(super) fn nested<'s>(
    name: &'s str,
    schema: Schema<'s>,
    leaf: &mut impl FnMut(&'s str, Schema<'s>) -> Value,
    depth: usize,
) -> Value {
    if depth > MAX_DEPTH {
        UNKNOWN.into()
    } else if schema.is("array") {
        let count = schema.count("minItems").unwrap_or(1).clamp(1, 10);
        (0..count)
            .map(|_| nested(name, schema.items(), leaf, depth + 1))
            .collect()
    } else if schema.is("object") {
        required(schema, leaf, depth + 1)
    } else {
        leaf(name, schema)
    }
}

pub(super) fn has_an_unknown(arguments: &Value) -> bool {
    arguments.to_string().contains(UNKNOWN)
}
