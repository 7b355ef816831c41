//! What a model got of what the server gave.

use std::collections::BTreeSet;

use serde_json::Value;

use super::stand_in::{Offered, all_text, plain};
use crate::model::Change;
use crate::schema::subschemas;
use crate::suites::checks::errors::texts;
use crate::suites::checks::sizes::Sizes;

const CONSTRAINTS: [&str; 7] = [
    "minimum",
    "maximum",
    "minLength",
    "maxLength",
    "default",
    "format",
    "pattern",
];
/// What the clients write in place of what they cut, or of a result that they could not get.
const SIGNS_OF_A_LOSS: [&str; 10] = [
    "Output too large",
    "exceeds maximum allowed tokens",
    "OUTPUT TRUNCATED",
    " truncated…",
    "Warning: truncated output",
    "tool call error",
    "unsupported call",
    "does not match the tool's output schema",
    "Failed to validate structured content",
    "did not return structured content",
];
/// A client that shortens a name keeps at least this many of its first characters.
const KEPT_OF_A_NAME: usize = 20;

fn text<'v>(value: &'v Value, member: &str) -> &'v str {
    value[member].as_str().unwrap_or_default()
}

/// What each listed tool was offered as. The surest matches are made first.
pub(super) fn pair<'o>(listed: &[&Value], offered: &'o [Offered]) -> Vec<Option<&'o Offered>> {
    let (mut pairs, mut left) = (vec![None; listed.len()], Vec::from_iter(offered));
    for (needs_the_name, needs_the_description) in
        [(true, true), (true, false), (false, true), (false, false)]
    {
        for (tool, pair) in listed.iter().zip(&mut pairs).filter(|(_, it)| it.is_none()) {
            let name = plain(text(tool, "name"));
            let start = &name[..name.len().min(KEPT_OF_A_NAME)];
            let is_it = |it: &&Offered| {
                let other = plain(&it.name);
                (other == name || !needs_the_name && other.starts_with(start))
                    && (!needs_the_description || it.description == text(tool, "description"))
            };
            *pair = left.iter().position(is_it).map(|place| left.remove(place));
        }
    }
    pairs
}

pub(super) fn definition(tool: &Value, offered: Option<&Offered>) -> Vec<Change> {
    let Some(offered) = offered else {
        return vec![Change::LeftOut];
    };
    let given = &tool["inputSchema"];
    let descriptions = |schema| {
        let arguments = subschemas(schema).filter(|(path, _)| !path.is_empty());
        BTreeSet::from_iter(arguments.filter_map(|(_, it)| it["description"].as_str()))
    };
    let (described, kept) = (descriptions(given), descriptions(&offered.schema));
    let has = |schema, keyword: &str| subschemas(schema).any(|(_, it)| it.get(keyword).is_some());
    let is_dropped = |keyword: &&str| has(given, keyword) && !has(&offered.schema, keyword);
    let changes = [
        (Change::Renamed, offered.name != text(tool, "name")),
        (
            Change::DescriptionCut,
            !offered
                .description
                .contains(text(tool, "description").trim()),
        ),
        (
            Change::ArgumentDescriptionsDropped,
            !described.is_empty() && described.is_disjoint(&kept),
        ),
        (
            Change::ConstraintsDropped,
            CONSTRAINTS.iter().any(is_dropped),
        ),
    ];
    changes
        .into_iter()
        .filter_map(|(change, is_seen)| is_seen.then_some(change))
        .collect()
}

/// `given` is what the harness got from the same call. An error that is not in the client's words may
/// be the server's own answer to it, as when the client's roots leave a file out.
pub(super) fn result(given: &Value, arrived: Option<&Value>) -> Option<Change> {
    let Some(arrived) = arrived.map(all_text) else {
        return Some(Change::ResultLost);
    };
    let texts = texts(given);
    let has_the_text = texts.iter().all(|it| arrived.contains(it.trim()));
    if has_the_text && !texts.is_empty() {
        return None;
    }
    let is_a_sign =
        |sign: &&str| arrived.contains(sign) && !texts.iter().any(|it| it.contains(sign));
    let mut from_an_object = arrived
        .find('{')
        .map(|start| serde_json::Deserializer::from_str(&arrived[start..]).into_iter::<Value>());
    let structure = from_an_object.as_mut().and_then(|it| it.next()?.ok());
    let has_the_structure = structure.as_ref() == Some(&given["structuredContent"]);
    if SIGNS_OF_A_LOSS.iter().any(is_a_sign)
        || (has_the_structure && Sizes::of(given).has_more_in_text())
    {
        return Some(Change::ResultLost);
    }
    (!has_the_structure && !has_the_text).then_some(Change::ResultDiffers)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_result_that_varies_is_neither_whole_nor_lost() {
        let given =
            |text: &str| json!({"content": [{"text": text}], "structuredContent": {"id": 1}});
        let long = "Made-up text. ".repeat(9);
        for (text, arrived, change) in [
            ("At 10:01", json!({"output": "<a>At 10:01</a>"}), None),
            (
                "At 10:01",
                json!({"output": "At 10:02"}),
                Some(Change::ResultDiffers),
            ),
            (
                "The notebook has one item, whose id is 1.",
                json!({"output": "Output:\n{\"id\":1}"}),
                None,
            ),
            (
                &long,
                json!({"output": "{\"id\":1}"}),
                Some(Change::ResultLost),
            ),
            (
                &long,
                json!({"output": "Made…9 chars truncated…"}),
                Some(Change::ResultLost),
            ),
            (
                "A note",
                json!({"content": "Access denied", "is_error": true}),
                Some(Change::ResultDiffers),
            ),
            (
                "A note",
                json!({"error": "Structured content does not match the tool's output schema"}),
                Some(Change::ResultLost),
            ),
        ] {
            assert_eq!(result(&given(text), Some(&arrived)), change, "{arrived}");
        }
    }
}
