//! The asker's secret for one council, and the slug that comes of it.
//!
//! Since the slug is a hash of the key and the question, a repeated request names the council
//! that the first one made, and nothing about the asker has to be stored to find it.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::fault::Fault;
use crate::platform::Platform;

/// Crockford's base 32: nothing that a reader could take for another character.
const SLUG_ALPHABET: &[u8; 32] = b"0123456789abcdefghjkmnpqrstvwxyz";
const SLUG_LENGTH: usize = 12;

pub(crate) struct Key {
    pub text: String,
    /// Whether it came with the request. Otherwise we made it up.
    pub was_sent: bool,
}

impl Key {
    /// The error is for the visitor.
    pub fn parse(value: &Value) -> Result<Option<Self>, String> {
        let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"-_".contains(&byte);
        match value {
            Value::Null => Ok(None),
            Value::String(text)
                if (16..=128).contains(&text.len()) && text.bytes().all(is_allowed) =>
            {
                Ok(Some(Self {
                    text: text.clone(),
                    was_sent: true,
                }))
            }
            _ => Err(
                "The key must be 16 to 128 random letters, digits, hyphens or underscores, \
                      such as a UUID."
                    .into(),
            ),
        }
    }

    pub fn random(platform: &impl Platform) -> Result<Self, Fault> {
        Ok(Self {
            text: hex::encode(platform.random()?),
            was_sent: false,
        })
    }

    pub fn slug(&self, question: &str, wizard_ids: &[String]) -> String {
        let hash = Sha256::digest(json!([self.text, question, wizard_ids]).to_string());
        let letter = |byte: &u8| char::from(SLUG_ALPHABET[usize::from(byte % 32)]);
        hash[..SLUG_LENGTH].iter().map(letter).collect()
    }

    /// What is stored. With the slug in it, two councils that share a key do not show it.
    pub fn hash(&self, slug: &str) -> String {
        hex::encode(Sha256::digest(format!("{slug} {}", self.text)))
    }
}

pub(crate) fn is_slug(text: &str) -> bool {
    text.len() == SLUG_LENGTH && text.bytes().all(|byte| SLUG_ALPHABET.contains(&byte))
}
