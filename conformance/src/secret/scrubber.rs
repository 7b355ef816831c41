//! Makes what a server sent safe to print or save.

use std::cell::RefCell;
use std::cmp::Reverse;
use std::env;
use std::rc::Rc;

use serde_json::{Map, Value};
use url::form_urlencoded;

use super::guess;
use super::published::credentials;

pub(crate) const MARK: &str = "[secret]";
const MAX_CHARS: usize = 600;
/// Anything shorter would match ordinary words, and protects nothing.
const MIN_BYTES_IN_A_LINE: usize = 4;
/// A shorter token, such as `test`, is also a word that a schema may use.
const MIN_BYTES_IN_DATA: usize = 8;
/// A guess of lower-case letters that is shorter, such as `postgres`, may be such a word too.
const MIN_BYTES_OF_A_GUESSED_WORD: usize = 12;
/// A shorter line of a secret that has several, such as a key file, is only its frame.
const MIN_BYTES_OF_A_PART: usize = 16;
/// Shells, JSON and Python add these to a text when they quote it.
const QUOTING: &[u8] = b"\\'\"";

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
    /// One that knows the secrets among the harness's own variables.
    pub(crate) fn of_the_environment() -> Self {
        let scrubber = Self::default();
        for (name, value) in env::vars_os() {
            let (name, value) = (name.to_string_lossy(), value.to_string_lossy());
            scrubber.learn_guesses(guess::in_variable(&name, value.trim()));
        }
        scrubber
    }

    /// Adds a secret, such as a token that the run itself was given.
    pub(crate) fn learn(&self, secret: &str) {
        self.hide(secret);
        if secret.len() >= MIN_BYTES_IN_DATA {
            let encoded: String = form_urlencoded::byte_serialize(secret.as_bytes()).collect();
            let in_data = &mut self.0.borrow_mut().in_data;
            insert(in_data, secret);
            insert(in_data, &encoded);
        }
    }

    pub(crate) fn learn_guesses(&self, guesses: Vec<String>) {
        for guess in guesses {
            let is_a_word = guess.len() < MIN_BYTES_OF_A_GUESSED_WORD
                && guess.bytes().all(|byte| byte.is_ascii_lowercase());
            match is_a_word {
                true => self.hide(&guess),
                false => self.learn(&guess),
            }
        }
    }

    /// Takes `secret` out of lines, and leaves data as it is.
    pub(crate) fn hide(&self, secret: &str) {
        let escaped = Value::from(secret).to_string();
        let unpadded = secret.trim_end_matches('=');
        let shortened = &secret[..secret.floor_char_boundary(secret.len().saturating_sub(1))];
        let forms = [
            (secret, MIN_BYTES_IN_A_LINE),
            (&escaped[1..escaped.len() - 1], MIN_BYTES_IN_A_LINE),
            (unpadded, MIN_BYTES_IN_DATA),
            (shortened, MIN_BYTES_IN_DATA),
        ];
        let parts = secret.lines().map(|it| (it.trim(), MIN_BYTES_OF_A_PART));
        for (form, least) in forms.into_iter().chain(parts) {
            if form.len() >= least {
                insert(&mut self.0.borrow_mut().in_lines, form);
            }
        }
    }

    /// `text` with no secret, and otherwise as it is.
    pub(crate) fn text(&self, text: &str) -> String {
        self.pieces(text).collect()
    }

    /// `text` as one printable line: no secret, no terminal escape, no great length.
    pub(crate) fn line(&self, text: &str) -> String {
        // A server may publish a credential in any reply, before a case has looked for one.
        let shown = &text[..text.floor_char_boundary(4 * MAX_CHARS)];
        credentials(shown).for_each(|it| self.hide(it));
        let (mut line, mut pieces) = (String::new(), self.pieces(text));
        for character in pieces.by_ref().take(MAX_CHARS).flat_map(str::chars) {
            match is_unprintable(character) {
                true => line.extend(character.escape_default()),
                false => line.push(character),
            }
        }
        line.extend(pieces.next().map(|_| '…'));
        line
    }

    /// Each character of `text`, with the mark in place of each secret.
    fn pieces<'t>(&self, mut rest: &'t str) -> impl Iterator<Item = &'t str> {
        std::iter::from_fn(move || {
            let first = rest.chars().next()?.len_utf8();
            let secrets = &self.0.borrow().in_lines;
            let secret = secrets.iter().find_map(|it| length_at_start(rest, it));
            let (piece, after) = rest.split_at(rest.ceil_char_boundary(secret.unwrap_or(first)));
            rest = after;
            Some(secret.map_or(piece, |_| MARK))
        })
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

fn insert(secrets: &mut Vec<String>, secret: &str) {
    let order = (Reverse(secret.len()), secret);
    if let Err(place) = secrets.binary_search_by(|it| (Reverse(it.len()), &**it).cmp(&order)) {
        secrets.insert(place, secret.to_owned());
    }
}

/// How many bytes spell `secret` at the start of `text`: in any case, quoted, or as in a URL.
fn length_at_start(text: &str, secret: &str) -> Option<usize> {
    let (text, mut at) = (text.as_bytes(), 0);
    for byte in secret.bytes() {
        at += loop {
            match text[at..] {
                [b'%', high, low, ..] if hex::decode([high, low]) == Ok(vec![byte]) => break 3,
                [next, ..] if next.eq_ignore_ascii_case(&byte) => break 1,
                [b'+', ..] if byte == b' ' => break 1,
                [next, ..] if at > 0 && QUOTING.contains(&next) => at += 1,
                _ => return None,
            }
        };
    }
    Some(at)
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
            let scrubber = Scrubber::default();
            scrubber.learn(&token);
            let line = scrubber.line(&format!("{before}{token}{after}"));
            prop_assert!(!line.contains(&token[..8]));
            prop_assert!(!line.chars().any(char::is_control));
        }

        #[test]
        fn a_secret_is_found_however_it_is_quoted(middle in "[ -~é]{0,8}") {
            let secret = format!("front{middle}back");
            let scrubber = Scrubber::default();
            scrubber.learn(&secret);
            for form in [
                shlex::try_quote(&secret).unwrap().into_owned(),
                Value::from(Value::from(&*secret).to_string()).to_string(),
                form_urlencoded::byte_serialize(secret.as_bytes()).collect(),
                percent_encoding::utf8_percent_encode(&secret, percent_encoding::NON_ALPHANUMERIC).to_string(),
            ] {
                prop_assert!(!scrubber.line(&form).contains("front"), "{form}");
            }
        }
    }
}
