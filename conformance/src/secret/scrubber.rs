//! Makes what a server sent safe to print or save.

use std::cell::RefCell;
use std::cmp::Reverse;
use std::rc::Rc;

use serde_json::{Map, Value};
use url::{Url, form_urlencoded};

use super::Secret;

const MARK: &str = "[secret]";
const MAX_CHARS: usize = 600;
/// Anything shorter would match ordinary words, and protects nothing.
const MIN_BYTES_IN_A_LINE: usize = 4;
/// A shorter token, such as `test`, is also a word that a schema may use.
const MIN_BYTES_IN_DATA: usize = 8;
/// A shorter value in a URL's query is more likely a setting than a key.
const MIN_BYTES_IN_A_QUERY: usize = 16;

/// Its clones share what it learns.
#[derive(Clone, Default)]
pub(crate) struct Scrubber(Rc<RefCell<Secrets>>);

/// Each list is longest first, so that no part of a secret is left beside its replacement.
#[derive(Default)]
struct Secrets {
    /// Every form that a case may have sent a secret in, since a server may echo that.
    in_lines: Vec<String>,
    /// Data is compared with other runs', so only the secrets themselves are taken out of it.
    in_data: Vec<String>,
}

impl Scrubber {
    pub(crate) fn new<'s>(secrets: impl Iterator<Item = &'s Secret>, url: &Url) -> Self {
        let scrubber = Self::default();
        secrets.for_each(|secret| scrubber.learn(secret.expose()));
        let in_query = url
            .query_pairs()
            .filter(|(_, value)| value.len() >= MIN_BYTES_IN_A_QUERY);
        in_query.for_each(|(_, value)| scrubber.learn(&value));
        scrubber
    }

    /// Adds a secret, such as a token that the run itself was given.
    pub(crate) fn learn(&self, secret: &str) {
        let Secrets { in_lines, in_data } = &mut *self.0.borrow_mut();
        let encoded: String = form_urlencoded::byte_serialize(secret.as_bytes()).collect();
        let escaped = Value::from(secret).to_string().trim_matches('"').to_owned();
        let shortened = &secret[..secret.floor_char_boundary(secret.len().saturating_sub(1))];
        if shortened.len() >= MIN_BYTES_IN_DATA {
            in_lines.push(shortened.to_owned());
        }
        if secret.len() >= MIN_BYTES_IN_DATA {
            in_data.extend([encoded.clone(), secret.to_owned()]);
        }
        in_lines.extend([encoded, escaped, secret.to_owned()]);
        in_lines.retain(|secret| secret.len() >= MIN_BYTES_IN_A_LINE);
        for secrets in [in_lines, in_data] {
            secrets.dedup();
            secrets.sort_by_key(|secret| Reverse(secret.len()));
        }
    }

    /// `text` as one printable line: no secret, no terminal escape, no great length.
    pub(crate) fn line(&self, text: &str) -> String {
        let mut line = String::new();
        let mut rest = text;
        for _ in 0..MAX_CHARS {
            let Some(character) = rest.chars().next() else {
                return line;
            };
            let starts_with = |secret: &&String| {
                rest.get(..secret.len())
                    .is_some_and(|start| start.eq_ignore_ascii_case(secret))
            };
            if let Some(secret) = self.0.borrow().in_lines.iter().find(starts_with) {
                line.push_str(MARK);
                rest = &rest[secret.len()..];
                continue;
            }
            if is_unprintable(character) {
                line.extend(character.escape_default());
            } else {
                line.push(character);
            }
            rest = &rest[character.len_utf8()..];
        }
        if rest.is_empty() { line } else { line + "…" }
    }

    pub(crate) fn is_in(&self, text: &str) -> bool {
        self.0
            .borrow()
            .in_data
            .iter()
            .any(|secret| text.contains(secret))
    }

    /// `object` with no secret, and with its keys sorted, since taking one out may move them.
    pub(crate) fn object(&self, object: Map<String, Value>) -> Map<String, Value> {
        let members = object.into_iter();
        let mut object: Map<_, _> = members
            .map(|(key, value)| (self.string(key), self.value(value)))
            .collect();
        object.sort_keys();
        object
    }

    fn value(&self, value: Value) -> Value {
        match value {
            Value::String(text) => self.string(text).into(),
            Value::Array(items) => items.into_iter().map(|item| self.value(item)).collect(),
            Value::Object(object) => self.object(object).into(),
            other => other,
        }
    }

    fn string(&self, text: String) -> String {
        let secrets = &self.0.borrow().in_data;
        secrets
            .iter()
            .fold(text, |text, secret| text.replace(secret, MARK))
    }
}

/// Controls, line separators, what XML forbids, and marks that reorder or hide text.
fn is_unprintable(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{61c}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn no_part_of_a_token_and_no_control_survives(before in "(?s).{0,700}", after in "(?s).{0,20}", token in "tok[A-Z0-9]{20}") {
            let url = "http://127.0.0.1/mcp".parse().unwrap();
            let scrubber = Scrubber::new([Secret::new(&token)].iter(), &url);
            let line = scrubber.line(&format!("{before}{token}{after}"));
            prop_assert!(!line.contains(&token[..8]));
            prop_assert!(!line.chars().any(char::is_control));
        }
    }
}
