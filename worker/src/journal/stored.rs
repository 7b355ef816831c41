//! Reads a stored entry, whoever wrote it. Limits do not apply, and damage hides nothing.

use std::fmt;

use serde::Deserialize;
use serde::de::{Deserializer, Visitor};
use ulid::Ulid;

use super::time_of;
use crate::keys::ListedEntry;

/// The `server` of an entry that names none.
const UNKNOWN_SERVER: &str = "unknown";
/// The tag of an entry whose note is its raw value.
const UNREADABLE_TAG: &str = "unreadable";

#[derive(Deserialize)]
struct Stored {
    server: Option<Text>,
    timestamp: Option<Text>,
    tags: Option<Vec<Text>>,
    note: Text,
}

pub(super) fn read(id: Ulid, value: String) -> ListedEntry {
    let stored = serde_json::from_str(&value).unwrap_or_else(|_| Stored {
        server: None,
        timestamp: None,
        tags: Some(vec![Text(UNREADABLE_TAG.into())]),
        note: Text(value),
    });
    let tags = stored.tags.unwrap_or_default();
    ListedEntry {
        id: id.to_string(),
        server: stored.server.map_or_else(|| UNKNOWN_SERVER.into(), |t| t.0),
        timestamp: stored.timestamp.map_or_else(|| time_of(id), |t| t.0),
        tags: tags.into_iter().map(|tag| tag.0).collect(),
        note: stored.note.0,
    }
}

/// A JSON string in which a lone surrogate, which JavaScript can write, is replaced.
struct Text(String);

impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Lossy;
        impl Visitor<'_> for Lossy {
            type Value = Text;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a string")
            }

            fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Text, E> {
                // The strict check is several times faster, and nearly always passes.
                let text = str::from_utf8(bytes).map(Into::into);
                Ok(Text(text.unwrap_or_else(|_| {
                    String::from_utf8_lossy(bytes).into_owned()
                })))
            }
        }
        deserializer.deserialize_bytes(Lossy)
    }
}
