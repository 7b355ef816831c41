//! What one JSON document has lost since an earlier one. What it has gained does not count.

use std::collections::BTreeSet;

use serde_json::Value;

/// Every value of `old` must be in `new`, in the same place and order.
pub fn lost_values(at: &str, old: &Value, new: &Value) -> Vec<String> {
    match (old, new) {
        _ if old == new => Vec::new(),
        (Value::Object(old), Value::Object(new)) => {
            let lost = |(key, old)| match new.get::<String>(key) {
                Some(new) => lost_values(&format!("{at}.{key}"), old, new),
                None => vec![format!("{at}.{key} is gone")],
            };
            old.iter().flat_map(lost).collect()
        }
        (Value::Array(old), Value::Array(new)) => lost_items(at, old, new),
        _ => match (embedded_json(old), embedded_json(new)) {
            (Some(old), Some(new)) => lost_values(at, &old, &new),
            _ => vec![format!("{at} was {old}, and is {new}")],
        },
    }
}

fn lost_items(at: &str, old: &[Value], mut new: &[Value]) -> Vec<String> {
    let mut lost = Vec::new();
    for (index, item) in old.iter().enumerate() {
        let is_kept = |new| lost_values(at, item, new).is_empty();
        match new.iter().position(is_kept) {
            Some(found) => new = &new[found + 1..],
            None => lost.push(format!("{at}[{index}] is gone or changed: {item}")),
        }
    }
    lost
}

/// A tool's result has its JSON as text too, which may gain fields in the same way.
fn embedded_json(value: &Value) -> Option<Value> {
    let text = value.as_str().filter(|it| it.starts_with(['{', '[']))?;
    serde_json::from_str(text).ok()
}

/// Every field of `old` must be in `new`, with the same type. Each side holds all that was found
/// at one place, since the items of an array are compared together.
pub fn lost_fields(at: &str, old: &[&Value], new: &[&Value]) -> Vec<String> {
    let (old_types, mut new_types) = (types(old), types(new));
    if old_types == BTreeSet::from(["null"]) {
        // The release showed no type here, so any will do.
        return Vec::new();
    }
    if old_types.contains("null") {
        new_types.insert("null");
    }
    if old_types != new_types {
        return vec![format!("{at} was {old_types:?}, and is {:?}", types(new))];
    }

    let mut lost = Vec::new();
    let (old_items, new_items) = (items(old), items(new));
    // A list of hints may be empty now, but a list of records has to show its fields.
    if old_items
        .iter()
        .any(|it| it.is_object() || !new_items.is_empty())
    {
        lost.extend(lost_fields(&format!("{at}[]"), &old_items, &new_items));
    }
    let old_objects = old.iter().filter_map(|it| it.as_object());
    let keys: BTreeSet<_> = old_objects.flat_map(|it| it.keys()).collect();
    for key in keys {
        let at = format!("{at}.{key}");
        let is_always_in = |side: &[&Value]| {
            side.iter()
                .all(|it| !it.is_object() || it.get(key).is_some())
        };
        if is_always_in(old) && !is_always_in(new) {
            lost.push(format!("{at} is gone"));
        } else {
            lost.extend(lost_fields(&at, &members(old, key), &members(new, key)));
        }
    }
    lost
}

fn types(values: &[&Value]) -> BTreeSet<&'static str> {
    let name = |value: &&Value| match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(number) if number.is_f64() => "fraction",
        Value::Number(_) => "integer",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    };
    values.iter().map(name).collect()
}

fn items<'v>(values: &[&'v Value]) -> Vec<&'v Value> {
    let arrays = values.iter().filter_map(|it| it.as_array());
    arrays.flatten().collect()
}

fn members<'v>(values: &[&'v Value], key: &str) -> Vec<&'v Value> {
    values.iter().filter_map(|it| it.get(key)).collect()
}

mod tests {
    use serde_json::json;

    use super::{lost_fields, lost_values};

    #[test]
    fn values_may_be_added_but_not_removed_changed_or_reordered() {
        let old = json!({"list": [1, {"a": 2}], "text": "[{\"b\":3}]", "none": null});
        let with = |key: &str, value| {
            let mut new = old.clone();
            new[key] = value;
            lost_values("", &old, &new).len()
        };
        assert_eq!(with("more", json!(1)), 0);
        assert_eq!(with("list", json!([0, 1, 0, {"a": 2, "more": 1}])), 0);
        assert_eq!(with("text", json!("[{\"b\":3,\"more\":1}]")), 0);
        assert_eq!(with("list", json!([1])), 1);
        assert_eq!(with("list", json!([{"a": 2}, 1])), 1);
        assert_eq!(with("list", json!([1, {"a": "2"}])), 1);
        assert_eq!(with("text", json!("[{\"c\":3}]")), 1);
        assert_eq!(lost_values("", &old, &json!({})).len(), 3);
    }

    #[test]
    fn fields_may_be_added_but_not_removed_or_given_another_type() {
        let old = json!([{"n": 1, "why": null, "hints": ["a"]}, {"n": 2, "why": "b", "hints": []}]);
        let lost = |new| lost_fields("", &[&old], &[&new]).len();
        assert_eq!(
            lost(json!([{"n": 3, "why": "c", "hints": [], "more": 1}])),
            0
        );
        assert_eq!(lost(json!([])), 1);
        for broken in [
            json!({"n": 1, "hints": []}),
            json!({"n": 1.5, "why": null, "hints": []}),
            json!({"n": null, "why": null, "hints": []}),
            json!({"n": 1, "why": ["b"], "hints": []}),
            json!({"n": 1, "why": null, "hints": [{"text": "a"}]}),
        ] {
            assert_eq!(lost(json!([old[1], broken])), 1, "{broken}");
        }
    }
}
