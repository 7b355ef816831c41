//! A marker tells this run's values from all others, in whichever spelling a schema allows.

use serde_json::Value;

/// The marker as it is, and then as stricter patterns and lengths allow it.
pub(super) fn spellings(marker: &str) -> impl Iterator<Item = String> + use<> {
    let short = marker.replace("mcp-conform-", "m");
    let forms = [marker.to_owned(), short].into_iter();
    let forms = forms.flat_map(|it| [it.clone(), it.replace('-', "_"), it.replace('-', "")]);
    forms.flat_map(|it| [it.clone(), it.to_uppercase()])
}

pub(crate) fn has_marker(text: &str, marker: &str) -> bool {
    spellings(marker).any(|it| text.contains(&it))
}

/// `value` with the marker `new` wherever it had `old`, spelt the same way.
pub(crate) fn replace_marker(value: &Value, old: &str, new: &str) -> Value {
    let pairs = spellings(old).zip(spellings(new));
    let text = pairs.fold(value.to_string(), |text, (old, new)| {
        text.replace(&old, &new)
    });
    serde_json::from_str(&text).unwrap_or_else(|_| value.clone())
}
