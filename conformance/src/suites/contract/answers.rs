//! Reads a tool's answer as data, and compares and shows the values in it.

use std::collections::VecDeque;

use jiff::Timestamp;
use serde_json::Value;

use crate::config::contract::AnswerPath;
use crate::mcp::ToolAnswer;
use crate::transport::parse_json;

const MAX_SEARCHED: usize = 10_000;

/// An answer, or one item of it.
#[derive(Clone, Debug, Default)]
pub(super) struct Data {
    /// The structured result, and then the text if that is JSON.
    pub(super) documents: Vec<Value>,
    /// Every text in it, also of an error.
    pub(super) text: String,
}

impl Data {
    pub(super) fn of(answer: &ToolAnswer) -> Self {
        let result = answer.reply.result().unwrap_or(&Value::Null);
        let blocks = result["content"].as_array().into_iter().flatten();
        let texts: Vec<_> = blocks
            .filter_map(|it| it["text"].as_str().or(it["resource"]["text"].as_str()))
            .collect();
        let parse = |text: &&str| parse_json(text.as_bytes()).ok().flatten();
        let parsed: Vec<_> = texts.iter().filter_map(parse).collect();
        let structured = result.get("structuredContent").filter(|it| !it.is_null());
        let documents: Vec<_> = structured.cloned().into_iter().chain(parsed).collect();

        let mut text = texts.join("\n");
        for value in documents.iter().chain(answer.reply.error()) {
            append_texts(value, &mut text);
        }
        Self { documents, text }
    }

    pub(super) fn of_item(item: &Value) -> Self {
        let mut text = String::new();
        append_texts(item, &mut text);
        Self {
            documents: vec![item.clone()],
            text,
        }
    }

    pub(super) fn at(&self, path: &AnswerPath) -> Option<&Value> {
        self.documents
            .iter()
            .find_map(|document| path.find(document))
    }

    /// The longest list at the top of it, which is where a log has its entries.
    pub(super) fn entries(&self) -> Option<&Vec<Value>> {
        let members = self
            .documents
            .iter()
            .filter_map(Value::as_object)
            .flat_map(|it| it.values());
        members
            .chain(&self.documents)
            .filter_map(Value::as_array)
            .max_by_key(|it| it.len())
    }

    /// The shallowest value that `is_wanted`, given the name of its member, and the path to it.
    pub(super) fn search(
        &self,
        is_wanted: impl Fn(&str, &Value) -> bool,
    ) -> Option<(AnswerPath, &Value)> {
        let roots = self.documents.iter().map(|it| (Vec::new(), it));
        let mut pending: VecDeque<(Vec<String>, _)> = roots.collect();
        for _ in 0..MAX_SEARCHED {
            let (steps, value) = pending.pop_front()?;
            if is_wanted(steps.last().map_or("", String::as_str), value) {
                return Some((AnswerPath(steps.join(".")), value));
            }
            let below = |step: String, inner| ([&steps[..], &[step]].concat(), inner);
            let room = MAX_SEARCHED.saturating_sub(pending.len());
            let members = value.as_object().into_iter().flatten();
            let items = value.as_array().into_iter().flatten().enumerate();
            let members = members.map(|(name, member)| below(name.clone(), member));
            pending.extend(
                members
                    .chain(items.map(|(at, item)| below(at.to_string(), item)))
                    .take(room),
            );
        }
        None
    }

    /// A sentence on where a member of the same name is, for a path that leads nowhere.
    pub(super) fn advice_on(&self, path: &AnswerPath) -> String {
        match self.search(|name, _| Some(name) == path.last_name()) {
            Some((found, _)) => format!("There is a {found}"),
            None if self.documents.is_empty() => "The answer is not JSON".into(),
            None => "--show-content shows the answer".into(),
        }
    }
}

fn append_texts(value: &Value, text: &mut String) {
    match value {
        Value::Array(items) => items.iter().for_each(|item| append_texts(item, text)),
        Value::Object(members) => {
            for (name, member) in members {
                *text += &format!("\n{name}");
                append_texts(member, text);
            }
        }
        scalar => *text += &format!("\n{}", plain(scalar)),
    }
}

/// Whether a list of this length may have been cut at a round number.
pub(super) fn is_a_usual_page_size(items: usize) -> bool {
    items >= 10 && items.is_multiple_of(5)
}

/// A string without its quotes, or any other value as JSON.
pub(super) fn plain(value: &Value) -> String {
    value
        .as_str()
        .map_or_else(|| value.to_string(), str::to_owned)
}

/// Equal in meaning: 1.0 is 1, an instant is itself in any zone, and an object may have more members.
pub(super) fn matches(expected: &Value, actual: &Value) -> bool {
    match (expected, actual) {
        _ if expected == actual => true,
        (Value::Number(one), Value::Number(other)) => {
            (one.is_f64() || other.is_f64()) && one.as_f64() == other.as_f64()
        }
        (Value::String(one), Value::String(other)) => one
            .parse::<Timestamp>()
            .is_ok_and(|one| other.parse().is_ok_and(|other: Timestamp| one == other)),
        (Value::Array(one), Value::Array(other)) => {
            one.len() == other.len()
                && one
                    .iter()
                    .zip(other)
                    .all(|(one, other)| matches(one, other))
        }
        (Value::Object(one), Value::Object(other)) if !one.is_empty() => one
            .iter()
            .all(|(name, one)| other.get(name).is_some_and(|other| matches(one, other))),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn values_match_by_meaning_and_no_more_loosely() {
        for (expected, actual, is_match) in [
            (json!(1), json!(1.0), true),
            (
                json!("2099-10-10T10:00:00Z"),
                json!("2099-10-10T12:00:00.000+02:00"),
                true,
            ),
            (json!([{"a": 1}]), json!([{"a": 1, "b": 2}]), true),
            (json!(1), json!("1"), false),
            (json!(u64::MAX), json!(u64::MAX - 1), false),
            (json!("a"), json!("a "), false),
            (json!([1]), json!([1, 2]), false),
            (json!({}), json!({"a": 1}), false),
        ] {
            assert_eq!(matches(&expected, &actual), is_match, "{expected} {actual}");
        }
    }
}
