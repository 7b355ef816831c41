//! What the run has stored, and the ids that are surely its own.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::gather;
use super::offer::Offer;
use crate::schema::{children, has_marker};
use crate::suites::checks::errors::texts;
use crate::suites::checks::names::words;

const MAX_NAMED_LEFTOVERS: usize = 4;

/// Something that a call of this run has stored.
#[derive(Clone)]
pub(super) struct Thing {
    /// The tool that made it.
    pub(super) by: usize,
    pub(super) noun: Option<String>,
    pub(super) marker: String,
    /// The marked names that it was given, each under the last word of its argument.
    pub(super) names: Vec<(String, Value)>,
    /// The id that the server gave it.
    pub(super) id: Option<Value>,
    pub(super) is_deleted: bool,
}

/// A sentence on the things that were not deleted, whose markers start with `prefix`.
pub(super) fn leftovers(all: &[Thing], offers: &[Offer], prefix: &str) -> Option<String> {
    let of_a_tool = |index: usize| {
        let things = Vec::from_iter(all.iter().filter(|it| it.by == index && !it.is_deleted));
        let name = |it: &&Thing| {
            it.id
                .as_ref()
                .map_or(it.marker.clone(), |id| format!("id {id}"))
        };
        let names = Vec::from_iter(things.iter().take(MAX_NAMED_LEFTOVERS).map(name)).join(", ");
        let more = if things.len() > MAX_NAMED_LEFTOVERS {
            ", …"
        } else {
            ""
        };
        (!things.is_empty()).then(|| {
            format!(
                "{} from {} ({names}{more})",
                things.len(),
                offers[index].name
            )
        })
    };
    let all = Vec::from_iter((0..offers.len()).filter_map(of_a_tool)).join("; ");
    (!all.is_empty()).then(|| format!("Left on the server, each with {prefix} in its text: {all}."))
}

/// The member of an object that is the id of `thing`, if the object is the thing.
fn id_in<'v>(thing: &Thing, object: &'v Value) -> Option<&'v Value> {
    let is_its_id = |name: &str| match &words(name)[..] {
        [id] => id == "id" || id == "uuid",
        [noun, id] => id == "id" && Some(noun) == thing.noun.as_ref(),
        _ => false,
    };
    let mut members = object.as_object()?.iter();
    members
        .find(|(name, it)| is_its_id(name) && (it.is_string() || it.is_i64()))
        .map(|(_, id)| id)
}

/// The id in the innermost object that has the thing's marker in a member of its own.
pub(super) fn id_beside_the_marker(thing: &Thing, result: &Value) -> Option<Value> {
    fn search<'v>(thing: &Thing, value: &'v Value) -> Option<&'v Value> {
        let is_marked =
            children(value).any(|it| it.as_str().is_some_and(|it| has_marker(it, &thing.marker)));
        let inner = children(value).find_map(|it| search(thing, it));
        inner.or_else(|| id_in(thing, value).filter(|_| is_marked))
    }
    gather::documents(result)
        .iter()
        .find_map(|it| search(thing, it).cloned())
}

/// The id in an answer such as `{"id": 7}` or "Created note 7", which names no other thing.
pub(super) fn only_id(thing: &Thing, result: &Value) -> Option<Value> {
    static NAMED: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r#"(?:([A-Za-z]+)[ _])?([A-Za-z]+)[:=*]* *[#"'`]?((?:[0-9]|[A-Za-z][A-Za-z_-]*[0-9])[A-Za-z0-9_-]*)"#;
        Regex::new(pattern).expect("the pattern is fixed")
    });
    let wrapped =
        |it: &Value| it.as_object().is_some_and(|it| it.len() == 1) && it["result"].is_string();
    if let Some(document) = gather::documents(result).first().filter(|it| !wrapped(it)) {
        let is_flat = children(document).all(|it| children(it).next().is_none());
        return id_in(thing, document).filter(|_| is_flat).cloned();
    }
    let text = texts(result).join("\n");
    let is_the_noun = |word: &str| words(word).last() == thing.noun.as_ref();
    let ids = NAMED.captures_iter(&text).filter(|found| {
        let before = found.get(1).map(|it| it.as_str());
        let is_its_own = before.is_none_or(|it| {
            is_the_noun(it)
                || ["with", "new", "successfully", "created", "added", "saved"]
                    .contains(&&*it.to_lowercase())
        });
        !has_marker(&found[0], &thing.marker)
            && (is_the_noun(&found[2]) || (found[2].eq_ignore_ascii_case("id") && is_its_own))
    });
    let mut ids = Vec::from_iter(ids.map(|found| found[3].to_owned()));
    ids.dedup();
    // In "notes: 7" the number is a count.
    let is_a_count = thing
        .noun
        .as_ref()
        .is_some_and(|noun| text.to_lowercase().contains(&format!("{noun}s")));
    match &ids[..] {
        [id] if !is_a_count => Some(id.as_str().into()),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_the_id_of_the_new_thing_is_taken_for_ours() {
        let thing = Thing {
            by: 0,
            noun: Some("note".into()),
            marker: "mcp-conform-abc-1001x".into(),
            names: Vec::new(),
            id: None,
            is_deleted: false,
        };
        for (text, id) in [
            (r#"{"id": 7}"#, json!(7)),
            (r#"{"note_id": "n7", "book_id": 1}"#, json!("n7")),
            (
                r#"{"id": 1, "notes": [{"id": 2, "title": "old"}, {"id": 7, "title": "mcp-conform-abc-1001x"}]}"#,
                json!(7),
            ),
            ("Created note #7 in book 1", json!("7")),
            ("Saved mcp-conform-abc-1001x (ID: n-7)", json!("n-7")),
            (r#"{"book_id": 1}"#, Value::Null),
            (
                r#"{"id": 1, "notes": ["old", "mcp-conform-abc-1001x"]}"#,
                Value::Null,
            ),
            ("Added to book id 1", Value::Null),
            ("Saved. Total notes: 7", Value::Null),
            ("Saved note 7, after note 6", Value::Null),
        ] {
            let result = json!({"content": [{"type": "text", "text": text}]});
            let found = id_beside_the_marker(&thing, &result).or_else(|| only_id(&thing, &result));
            assert_eq!(found.unwrap_or_default(), id, "{text}");
        }
    }
}
