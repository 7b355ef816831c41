//! Finds the values in an answer that another call could take: in JSON, and in plain lines.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::suites::checks::errors::texts;

const MAX_VALUES: usize = 2000;
const MAX_LINES: usize = 200;
const MAX_ITEMS: usize = 60;
const MAX_VALUE_BYTES: usize = 200;
const MAX_DEPTH: usize = 6;

/// One value, and the names round it.
#[derive(Debug, PartialEq)]
pub(super) struct Found {
    /// The names of the members or the heading that it is inside, outermost first.
    pub(super) within: Vec<String>,
    /// Its own name. An item of a list has none.
    pub(super) key: String,
    pub(super) value: Value,
    /// It was cut out of a line, and may be only a word of prose.
    pub(super) is_loose: bool,
}

/// The structured result, or else each text that holds JSON.
pub(super) fn documents(result: &Value) -> Vec<Value> {
    let parsed = Vec::from_iter(texts(result).into_iter().filter_map(json_in));
    let structured = result
        .get("structuredContent")
        .filter(|_| parsed.is_empty());
    structured.cloned().into_iter().chain(parsed).collect()
}

/// The JSON that a text is, or that it has after a heading or in a fence.
fn json_in(text: &str) -> Option<Value> {
    let starts = text.match_indices(['{', '[']).take(3);
    let mut values = starts.filter_map(|(at, _)| {
        let mut stream = serde_json::Deserializer::from_str(&text[at..]).into_iter::<Value>();
        let value = stream.next()?.ok()?;
        (2 * stream.byte_offset() >= text.trim().len()).then_some(value)
    });
    values.next()
}

pub(super) fn in_result(result: &Value) -> Vec<Found> {
    let mut gatherer = Gatherer::default();
    for document in documents(result) {
        gatherer.json(&document, "");
    }
    let plain = texts(result)
        .into_iter()
        .filter(|text| json_in(text).is_none());
    plain.take(MAX_ITEMS).for_each(|text| gatherer.lines(text));
    let blocks = result["content"].as_array().into_iter().flatten();
    for link in blocks.filter(|block| block["type"] == "resource_link") {
        gatherer.json(&link["uri"], "uri");
    }
    gatherer.found
}

#[derive(Default)]
struct Gatherer {
    found: Vec<Found>,
    within: Vec<String>,
}

impl Gatherer {
    fn add(&mut self, key: &str, value: Value, is_loose: bool) {
        let is_usable = value.as_str().is_none_or(|text| {
            text.len() <= MAX_VALUE_BYTES
                && text.contains(char::is_alphanumeric)
                && !text.contains(char::is_control)
        });
        // A piece of a line with one of these is a piece of code.
        let is_code = value
            .as_str()
            .is_some_and(|it| is_loose && it.contains(['{', '}', ';']));
        if is_usable && !is_code && self.found.len() < MAX_VALUES {
            self.found.push(Found {
                within: self.within.clone(),
                key: key.to_owned(),
                value,
                is_loose,
            });
        }
    }

    fn json(&mut self, value: &Value, key: &str) {
        if value.is_string() || value.is_i64() {
            return self.add(key, value.clone(), false);
        }
        if self.within.len() >= MAX_DEPTH {
            return;
        }
        self.within
            .extend((!key.is_empty()).then(|| key.to_owned()));
        let items = value.as_array().into_iter().flatten();
        items.take(MAX_ITEMS).for_each(|item| self.json(item, ""));
        let members = value.as_object().into_iter().flatten().take(MAX_ITEMS);
        // In a map, the names are the keys of things.
        let is_a_map = members.clone().count() > 1 && members.clone().all(|(_, it)| it.is_object());
        for (name, member) in members {
            if is_a_map {
                self.add("", name.as_str().into(), true);
            }
            let is_an_id = is_a_map && name.contains(|it: char| it.is_ascii_digit());
            self.json(member, if is_an_id { "" } else { name });
        }
        self.within
            .truncate(self.within.len() - usize::from(!key.is_empty()));
    }

    fn lines(&mut self, text: &str) {
        let mut columns: Vec<&str> = Vec::new();
        for line in text
            .lines()
            .map(str::trim)
            .filter(|it| !it.is_empty())
            .take(MAX_LINES)
        {
            let line = &line[..line.floor_char_boundary(10 * MAX_VALUE_BYTES)];
            if let Some(row) = line.strip_prefix('|') {
                let cells = Vec::from_iter(row.split('|').map(unadorned));
                for (column, cell) in columns.iter().zip(&cells) {
                    self.add(column, (*cell).into(), false);
                }
                if columns.is_empty() {
                    columns = cells;
                }
                continue;
            }
            columns.clear();
            match unadorned(line)
                .strip_suffix(':')
                .filter(|it| !it.contains(':'))
            {
                Some(heading) => self.within = vec![heading.to_owned()],
                None => self.line(line),
            }
        }
        self.within.clear();
    }

    fn line(&mut self, line: &str) {
        static PATTERNS: LazyLock<[Regex; 4]> = LazyLock::new(|| {
            [
                // A bullet, a tag such as [FILE], or a number.
                r"^[^\p{L}\p{N}\[/.~@_]*(?:\[[A-Za-z ]+\] +)?(?:\[?([0-9]+)[\].:)]? +)?",
                r#"([A-Za-z][A-Za-z_]*(?: [A-Za-z]+)?)[*_"']*(?::[*_]* +|=)["'`]?([^,;|()\[\]{}"'`]+)"#,
                r#"`([^`]+)`|\*\*([^*]+)\*\*|"([^"]+)"|'([^']+)'|\[([^\[\]]+)\]|\(([^() ]+)\)|#([0-9]+)"#,
                r": | [-–—|] | \(|\t|  ",
            ]
            .map(|it| Regex::new(it).expect("the pattern is fixed"))
        });
        let [start, pair, marked, divider] = &*PATTERNS;
        let start = start.captures(line);
        let rest = &line[start.as_ref().map_or(0, |it| it[0].len())..];
        let head = unadorned(divider.split(rest).next().unwrap_or_default());
        let is_a_list = |text: &str| {
            text.contains(", ") && text.split(", ").all(|it| it.split(' ').count() <= 2)
        };
        match is_a_list(head) {
            true => head
                .split(", ")
                .for_each(|it| self.add("", unadorned(it).into(), true)),
            false if head.split(' ').count() <= 6 => self.add("", head.into(), true),
            false => {}
        }
        if let Some((key, list)) = rest.split_once(": ").filter(|(_, list)| is_a_list(list)) {
            list.split(", ")
                .for_each(|it| self.add(unadorned(key), unadorned(it).into(), true));
        }
        // A value ends at its first space if another pair follows.
        let mut from = 0;
        while let Some(found) = pair.captures_at(rest, from) {
            let (_, [key, whole]) = found.extract();
            let first = whole.split(' ').next().unwrap_or(whole);
            let is_alone = !whole.contains([':', '='])
                && !whole.contains(" - ")
                && !key.to_lowercase().ends_with("id");
            let value = if is_alone { whole } else { first };
            self.add(key, unadorned(value).trim_end_matches('.').into(), false);
            from = found.get_match().end() - whole.len() + value.len();
        }
        for found in marked.captures_iter(line).take(MAX_ITEMS) {
            let (whole, [text]) = found.extract();
            self.add(
                if whole.starts_with('#') { "id" } else { "" },
                text.into(),
                true,
            );
        }
        let number = start.as_ref().and_then(|it| it.get(1));
        if let Some(number) = number {
            self.add("id", number.as_str().into(), true);
        }
        let is_a_token = |word: &&str| {
            *word != head
                && !word.contains('\'')
                && word.contains(|it: char| it.is_ascii_digit() || "/_".contains(it))
        };
        for word in rest
            .split(' ')
            .take(MAX_ITEMS)
            .map(|it| it.trim_matches(|it| ",;:()[]{}*`\"'".contains(it)))
            .filter(is_a_token)
            .take(2)
        {
            self.add("", word.into(), true);
        }
    }
}

fn unadorned(text: &str) -> &str {
    text.trim_matches(|it: char| it.is_whitespace() || "*`\"'#".contains(it))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn values_are_found_in_json_and_in_lines() {
        for (text, key, value) in [
            (r#"{"notes": [{"id": 7}]}"#, "id", json!(7)),
            (
                "Found 1:\n```json\n[{\"slug\": \"first-note\"}]\n```",
                "slug",
                json!("first-note"),
            ),
            ("Allowed directories:\n/srv/notes", "", json!("/srv/notes")),
            ("[FILE] my notes.md\n[DIR] old", "", json!("my notes.md")),
            ("- **n-17**: Groceries", "", json!("n-17")),
            ("1. Groceries (ID: n-17, done)", "ID", json!("n-17")),
            ("id=4 title=Groceries", "title", json!("Groceries")),
            ("#12 Groceries", "id", json!("12")),
            ("12: Groceries", "id", json!("12")),
            (
                "[{'name': 'users'}, {'name': 'orders'}]",
                "name",
                json!("orders"),
            ),
            ("Tables: users, orders", "Tables", json!("orders")),
            (
                "| id | title |\n|---|---|\n| 3 | Groceries |",
                "id",
                json!("3"),
            ),
        ] {
            let found = in_result(&json!({"content": [{"type": "text", "text": text}]}));
            assert!(
                found.iter().any(|it| it.key == key && it.value == value),
                "{text}: {found:?}"
            );
        }
    }
}
