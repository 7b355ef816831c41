//! JSON from a server that may be hostile.

use serde_json::Value;
use sha2::{Digest, Sha256};

use super::{Limit, Trouble};

/// Room for a context of 10 MiB, escaped as JSON.
pub(crate) const MAX_BODY_BYTES: usize = 24 << 20;
/// A parsed value takes some 30 times the bytes of `0,`, so the size of a body alone is no bound.
const MAX_VALUES: usize = 500_000;
/// One under `serde_json`'s own limit, whose error looks like any other.
const MAX_DEPTH: usize = 127;

/// `None` is text that is not JSON.
pub(crate) fn parse(bytes: &[u8]) -> Result<Option<Value>, Trouble> {
    let (values, depth) = measure(bytes);
    if depth > MAX_DEPTH {
        return Err(Trouble::TooLarge(Limit::Depth(MAX_DEPTH)));
    }
    if values > MAX_VALUES {
        return Err(Trouble::TooLarge(Limit::Values(MAX_VALUES)));
    }
    // Clients decode bodies as UTF-8 text, which drops a byte order mark.
    Ok(serde_json::from_slice(bytes.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(bytes)).ok())
}

/// Roughly how many values `bytes` holds, and how deeply they nest.
pub(crate) fn measure(bytes: &[u8]) -> (usize, usize) {
    let (mut values, mut depth, mut deepest) = (1, 0_usize, 0);
    let (mut in_string, mut escaped) = (false, false);
    for byte in bytes {
        match byte {
            _ if escaped => escaped = false,
            b'\\' if in_string => escaped = true,
            b'"' => in_string = !in_string,
            _ if in_string => {}
            b',' => values += 1,
            b'[' | b'{' => {
                values += 1;
                depth += 1;
                deepest = deepest.max(depth);
            }
            b']' | b'}' => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    (values, deepest)
}

/// Names a value's type without showing its content.
pub(crate) fn kind_of(value: &Value) -> &'static str {
    match value {
        Value::Null => "nothing",
        Value::Bool(_) => "a boolean",
        Value::Number(_) => "a number",
        Value::String(_) => "a string",
        Value::Array(_) => "an array",
        Value::Object(_) => "an object",
    }
}

/// Stands for content that a report must not show.
pub(crate) fn fingerprint(content: &[u8]) -> String {
    format!(
        "{} bytes #{}",
        content.len(),
        hex::encode(&Sha256::digest(content)[..4])
    )
}

/// Why `bytes` is not JSON, with none of its content.
pub(super) fn fault_in(bytes: &[u8]) -> Option<String> {
    let error = serde_json::from_slice::<Value>(bytes).err()?;
    let line = bytes
        .split(|byte| *byte == b'\n')
        .nth(error.line().saturating_sub(1))?;
    let before = line.get(..error.column()).unwrap_or(line);
    let last_escapes = &before[before.len().saturating_sub(12)..];
    let is_surrogate = |escape: &[u8]| {
        matches!(
            escape,
            [
                b'\\',
                b'u',
                b'd' | b'D',
                b'8' | b'9' | b'a'..=b'f' | b'A'..=b'F',
            ]
        )
    };
    Some(match last_escapes.windows(4).any(is_surrogate) {
        true => format!(
            "it holds half a surrogate pair, as when text is cut inside an emoji, at column {}",
            error.column()
        ),
        false => error.to_string(),
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    proptest! {
        #[test]
        fn brackets_and_quotes_inside_strings_do_not_count(text in r#"[\[\]{},"\\a]*"#, depth in 1_usize..=MAX_DEPTH) {
            let value = (0..depth).fold(json!(text), |inner, _| json!([inner]));
            let bytes = value.to_string().into_bytes();
            prop_assert_eq!(measure(&bytes), (depth + 1, depth));
            prop_assert_eq!(parse(&bytes), Ok(Some(value)));
        }

        #[test]
        fn agrees_with_serde_on_any_bytes(bytes in prop::collection::vec(0_u8..128, 0..60)) {
            prop_assert_eq!(parse(&bytes), Ok(serde_json::from_slice(&bytes).ok()));
        }
    }
}
