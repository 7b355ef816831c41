//! Compares two JSON Schemas by the values that they allow, however they are spelt.
//!
//! There is one question: what does one schema allow that the other does not? Each answer is a
//! [`gap::Gap`]. It is asked both ways round, and the flow of the data says which way hurts a client.
//!
//! [`shapes`] unfolds `$ref`, `allOf`, `anyOf` and `oneOf` into shapes, each of one
//! JSON type, and [`search`] compares shapes. What it cannot reason about must be unchanged, or it
//! is unclassified.

mod document;
mod gap;
mod keywords;
mod outline;
mod patterns;
mod scalars;
mod search;
mod shape;
mod shapes;

use std::collections::BTreeMap;

use serde_json::Value;

use self::document::Document;
pub(super) use self::gap::Flow;
use super::changes::Impact;

/// Each change, with its path and its description.
pub(super) fn compare(old: &Value, new: &Value, flow: Flow) -> Vec<(Impact, String, String)> {
    let [old, new] = [old, new].map(with_plain_numbers);
    if old == new {
        return Vec::new();
    }
    let [old, new] = [&old, &new].map(Document::new);
    let lost = search::gaps(&old, &new, flow, true)
        .into_iter()
        .map(|gap| (gap, true));
    let gained = search::gaps(&new, &old, flow, false)
        .into_iter()
        .map(|gap| (gap, false));

    // A change such as string to number is a gap both ways, and is reported once, as the worse.
    let mut changes = BTreeMap::new();
    for (gap, is_lost) in lost.chain(gained) {
        let Some(impact) = gap.impact(is_lost, flow) else {
            continue;
        };
        let (summary, example) = gap.describe(is_lost, impact);
        let found = (impact, summary.clone() + &example);
        let known = changes
            .entry((gap.path, summary))
            .or_insert_with(|| found.clone());
        if impact < known.0 {
            *known = found;
        }
    }
    changes
        .into_iter()
        .map(|((path, _), (impact, detail))| (impact, path, detail))
        .collect()
}

/// JSON Schema holds 1.0 equal to 1, and `Value` does not.
fn with_plain_numbers(value: &Value) -> Value {
    match value {
        Value::Number(number) if number.is_f64() => match number.as_f64() {
            Some(float) if float.fract() == 0.0 && float.abs() < i64::MAX as f64 => {
                (float as i64).into()
            }
            _ => value.clone(),
        },
        Value::Array(items) => items.iter().map(with_plain_numbers).collect(),
        Value::Object(members) => members
            .iter()
            .map(|(key, value)| (key.clone(), with_plain_numbers(value)))
            .collect(),
        other => other.clone(),
    }
}

#[cfg(test)]
mod tests;
