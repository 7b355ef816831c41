//! The key scheme: what the namespace holds, under which names, and how it is hashed.
//!
//! A push writes [`FULL_CONTEXT`], the sections and [`META`]. The Worker writes only keys
//! under [`JOURNAL_PREFIX`].

use std::cmp::Ordering;
use std::fmt;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use unicode_normalization::UnicodeNormalization;

/// The name of the KV binding.
pub const BINDING: &str = "CONTEXT_KV";
/// Every section in [`file_order`], joined by [`SECTION_SEPARATOR`].
pub const FULL_CONTEXT: &str = "context:full:md";
/// A [`Meta`] as JSON.
pub const META: &str = "meta:json";
/// What every section's key starts with.
pub const SECTION_PREFIX: &str = "section:";
/// What every key that the Worker writes starts with.
pub const JOURNAL_PREFIX: &str = "journal:";
/// A JSON array of entry ids, oldest first. It is a hint, and may lack any of them.
pub const JOURNAL_INDEX: &str = "journal:index";

/// What stands between two sections in the full context.
pub const SECTION_SEPARATOR: &str = "\n\n";
/// The longest section name, in bytes of UTF-8.
pub const MAX_SECTION_NAME_BYTES: usize = 200;

const SECTION_SUFFIX: &str = ":md";

/// The key of a section's text.
pub fn section_key(name: &str) -> String {
    format!("{SECTION_PREFIX}{name}{SECTION_SUFFIX}")
}

/// The section that `key` holds, if it holds one.
pub fn section_of_key(key: &str) -> Option<&str> {
    let name = key.strip_prefix(SECTION_PREFIX)?;
    name.strip_suffix(SECTION_SUFFIX)
        .filter(|name| !name.is_empty())
}

/// The key of a journal entry.
pub fn journal_key(id: &str) -> String {
    format!("{JOURNAL_PREFIX}{id}")
}

/// Turns a file's name, less its extension, into a section name: Unicode normal form C.
pub fn section_name(file_stem: &str) -> Result<String, SectionNameError> {
    let name: String = file_stem.nfc().collect();
    if name.is_empty() {
        return Err(SectionNameError::Empty);
    }
    if name.len() > MAX_SECTION_NAME_BYTES {
        return Err(SectionNameError::TooLong(name.len()));
    }
    match name.chars().find(|c| c.is_control() || *c == '/') {
        Some(character) => Err(SectionNameError::Forbidden(character)),
        None => Ok(name),
    }
}

/// Why a text cannot name a section.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum SectionNameError {
    Empty,
    /// Its length in bytes.
    TooLong(usize),
    /// A control character or a slash.
    Forbidden(char),
}

impl fmt::Display for SectionNameError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Empty => f.write_str("a section name cannot be empty"),
            Self::TooLong(bytes) => write!(
                f,
                "a section name has at most {MAX_SECTION_NAME_BYTES} bytes, and this one has {bytes}"
            ),
            Self::Forbidden(character) => {
                write!(f, "a section name cannot hold U+{:04X}", *character as u32)
            }
        }
    }
}

impl std::error::Error for SectionNameError {}

/// The order of two sections in the full context: that of their `.md` file names, by bytes.
///
/// It differs from the order of the names: `work-log.md` comes before `work.md`.
pub fn file_order(a: &str, b: &str) -> Ordering {
    a.bytes().chain(*b".md").cmp(b.bytes().chain(*b".md"))
}

/// SHA-256 of a text, as 64 lower-case hex digits.
pub fn hash(text: &str) -> String {
    hex::encode(Sha256::digest(text))
}

/// An instant as it is stored: UTC, with milliseconds and `Z`.
pub fn format_time(instant: jiff::Timestamp) -> String {
    const PRINTER: jiff::fmt::temporal::DateTimePrinter =
        jiff::fmt::temporal::DateTimePrinter::new().precision(Some(3));
    let mut text = String::new();
    // Writing to a string cannot fail, and unwrapping would add jiff's messages to the bundle.
    let _ = PRINTER.print_timestamp(&instant, &mut text);
    text
}

/// The value of [`META`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Meta {
    /// [`Meta::VERSION`]
    pub version: u32,
    /// See [`format_time`].
    pub generated_at: String,
    /// The git commit of the content, or `unknown`.
    pub source_rev: String,
    /// The [`hash`] of the full context.
    pub content_hash: String,
}

impl Meta {
    /// The version of this key scheme.
    pub const VERSION: u32 = 1;
}

/// The value of a [`journal_key`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct JournalEntry {
    /// Who wrote the note, in their own words.
    pub server: String,
    /// See [`format_time`].
    pub timestamp: String,
    #[serde(default)]
    pub tags: Vec<String>,
    pub note: String,
}

/// An entry as `list_journal` returns it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ListedEntry {
    /// A ULID.
    pub id: String,
    pub server: String,
    pub timestamp: String,
    pub tags: Vec<String>,
    pub note: String,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sections_follow_their_file_names() {
        assert_eq!(file_order("work-log", "work"), Ordering::Less);
        assert_eq!(file_order("work", "works"), Ordering::Less);
    }

    #[test]
    fn names_are_composed_and_bounded() {
        assert_eq!(section_name("cafe\u{301}").unwrap(), "caf\u{e9}");
        assert!(section_name(&"x".repeat(200)).is_ok());
        for bad in ["", "a\nb", "a/b", &"x".repeat(201)] {
            assert!(section_name(bad).is_err(), "{bad:?}");
        }
    }

    #[test]
    fn only_section_keys_name_a_section() {
        assert_eq!(section_of_key(&section_key("a:b")), Some("a:b"));
        for other in [FULL_CONTEXT, "section:md", "section::md", "section:a:json"] {
            assert_eq!(section_of_key(other), None, "{other}");
        }
    }

    #[test]
    fn hash_and_time_have_the_stored_form() {
        assert_eq!(
            hash("abc"),
            "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad"
        );
        let epoch = jiff::Timestamp::UNIX_EPOCH;
        assert_eq!(format_time(epoch), "1970-01-01T00:00:00.000Z");
    }
}
