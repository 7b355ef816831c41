//! The arguments of an entity's call, with a `{name}` wherever a value goes.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

/// Where a write's arguments take the text that tells it from every other write.
pub(crate) const MARKER: &str = "{marker}";

static PLACEHOLDER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\{([A-Za-z_][A-Za-z0-9_-]*)\}").expect("the pattern is valid"));

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(transparent)]
pub(crate) struct Template(#[serde(deserialize_with = "json_table")] Map<String, Value>);

/// Where a placeholder stands.
#[derive(Debug)]
pub(crate) struct Placeholder {
    pub(crate) name: String,
    /// The members and indices that lead to it.
    pub(crate) steps: Vec<String>,
    /// It is the whole string, so its value can have any JSON type.
    pub(crate) is_whole: bool,
}

impl Placeholder {
    /// The name of the argument, or of the member of one, that it is in.
    pub(crate) fn argument(&self) -> &str {
        let mut names = self.steps.iter().filter(|it| it.parse::<usize>().is_err());
        names.next_back().unwrap_or(&self.name)
    }
}

impl Template {
    /// One place for each name: the first at which it stands alone, if there is one.
    pub(crate) fn places(&self) -> Vec<Placeholder> {
        let mut places = placeholders(&self.0.clone().into());
        places.sort_by_key(|place| (place.name.clone(), !place.is_whole));
        places.dedup_by(|next, first| next.name == first.name);
        places
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = String> + use<> {
        self.places().into_iter().map(|place| place.name)
    }

    /// A placeholder for which there is no value stays as it is.
    pub(crate) fn fill<'v>(&self, value_of: impl Fn(&str) -> Option<&'v Value>) -> Value {
        fill(&self.0.clone().into(), &value_of)
    }
}

/// The name, if `text` is one placeholder and nothing else.
pub(super) fn sole_name(text: &str) -> Option<&str> {
    let found = PLACEHOLDER.captures(text).filter(|it| it[0] == *text)?;
    found.get(1).map(|name| name.as_str())
}

/// Every placeholder in `template`.
pub(crate) fn placeholders(template: &Value) -> Vec<Placeholder> {
    let mut places = Vec::new();
    gather(template, &[], &mut places);
    places
}

pub(crate) fn fill_marker(template: &Value, marker: &str) -> Value {
    let marker = marker.into();
    fill(template, &|name| (name == "marker").then_some(&marker))
}

fn gather(value: &Value, steps: &[String], places: &mut Vec<Placeholder>) {
    let mut below = |step: String, inner| gather(inner, &[steps, &[step]].concat(), places);
    match value {
        Value::Array(items) => (0..)
            .zip(items)
            .for_each(|(at, item): (usize, _)| below(at.to_string(), item)),
        Value::Object(members) => members
            .iter()
            .for_each(|(name, member)| below(name.clone(), member)),
        Value::String(text) => {
            places.extend(PLACEHOLDER.captures_iter(text).map(|found| Placeholder {
                name: found[1].to_owned(),
                steps: steps.to_vec(),
                is_whole: found[0] == **text,
            }))
        }
        _ => {}
    }
}

fn fill<'v>(template: &Value, value_of: &impl Fn(&str) -> Option<&'v Value>) -> Value {
    let spell = |found: &Captures<'_>| match value_of(&found[1]) {
        Some(Value::String(text)) => text.clone(),
        Some(other) => other.to_string(),
        None => found[0].to_owned(),
    };
    match template {
        Value::String(text) => match sole_name(text).and_then(value_of) {
            Some(value) => value.clone(),
            None => PLACEHOLDER.replace_all(text, spell).into(),
        },
        Value::Array(items) => items.iter().map(|item| fill(item, value_of)).collect(),
        Value::Object(members) => members
            .iter()
            .map(|(name, member)| (name.clone(), fill(member, value_of)))
            .collect(),
        other => other.clone(),
    }
}

/// TOML has dates and JSON has none, so an unquoted date is sent as its text.
pub(super) fn json_table<'de, D: serde::Deserializer<'de>>(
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
    use serde_json::json;

    use super::*;

    #[test]
    fn a_lone_placeholder_keeps_its_type_and_other_braces_stay() {
        let template: Template = toml::from_str(
            r#"a = "/notes/{id}"
                b = [{ c = "{id}" }]
                d = '{"e": 1} {unknown}'"#,
        )
        .unwrap();
        let id = json!(7);
        assert_eq!(
            template.fill(|name| (name == "id").then_some(&id)),
            json!({"a": "/notes/7", "b": [{"c": 7}], "d": r#"{"e": 1} {unknown}"#})
        );
        let place = &template.places()[0];
        assert_eq!(
            (place.steps.join("."), place.argument()),
            ("b.0.c".into(), "c")
        );
    }
}
