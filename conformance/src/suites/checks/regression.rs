//! Writes values as TOML, for a user to paste into a contract.

use serde_json::Value;

use crate::model::Stop;

/// A report cuts a longer line.
const MAX_CHARS: usize = 500;

/// Adds the `[[call]]` that fails until the finding is mended, if it fits into a report.
pub(crate) fn with_a_regression_test(
    stop: Stop,
    tool: &str,
    arguments: &Value,
    is_refused: bool,
    writes: bool,
) -> Stop {
    let table = inline(arguments);
    // TOML has no null.
    if table.chars().count() > MAX_CHARS || has_a_null(arguments) {
        return stop;
    }
    let lines = [
        Some("To keep it as a test, add this to a --contract file:".to_owned()),
        Some("  [[call]]".into()),
        Some(format!("  tool = {}", Value::from(tool))),
        (table != "{}").then(|| format!("  arguments = {table}")),
        is_refused.then(|| "  error = true".into()),
        writes.then(|| "  writes = true".into()),
    ];
    lines.into_iter().flatten().fold(stop, Stop::hint)
}

fn has_a_null(value: &Value) -> bool {
    value.is_null() || crate::schema::children(value).any(has_a_null)
}

/// A value as TOML on one line. TOML has no null, so those are left out.
pub(crate) fn inline(value: &Value) -> String {
    match value {
        Value::Array(items) => {
            let items: Vec<_> = items
                .iter()
                .filter(|it| !it.is_null())
                .map(inline)
                .collect();
            format!("[{}]", items.join(", "))
        }
        Value::Object(members) => table(
            members
                .iter()
                .map(|(name, member)| (name.as_str(), member.clone())),
        ),
        // TOML has no integer above these.
        Value::Number(number) if !number.is_i64() && number.is_u64() => format!("{number}.0"),
        // JSON's strings, numbers and booleans are TOML's too.
        scalar => scalar.to_string(),
    }
}

/// An inline table with its members in the order given.
pub(crate) fn table<'n>(members: impl IntoIterator<Item = (&'n str, Value)>) -> String {
    let members = members.into_iter().filter(|(_, member)| !member.is_null());
    let members: Vec<_> = members
        .map(|(name, member)| format!("{} = {}", key(name), inline(&member)))
        .collect();
    if members.is_empty() {
        "{}".into()
    } else {
        format!("{{ {} }}", members.join(", "))
    }
}

pub(crate) fn key(name: &str) -> String {
    let is_bare = |it: char| it.is_ascii_alphanumeric() || matches!(it, '_' | '-');
    if !name.is_empty() && name.chars().all(is_bare) {
        name.to_owned()
    } else {
        Value::from(name).to_string()
    }
}
