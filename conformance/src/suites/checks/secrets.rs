//! The server's own secrets, which no answer may hold.

use std::path::Path;

use percent_encoding::percent_decode_str;

use crate::config::Config;
use crate::secret::guess;
use crate::suites::checks::names::{ends_in_any, has_any};

const MIN_BYTES: usize = 8;
/// From this length, a value with letters and digits is taken for a key under any name.
const MIN_BYTES_OF_A_KEY: usize = 16;

/// Each with the name of its variable. The scrubber hides whatever may be a secret. These are only
/// what surely is one, since to find one in an answer blocks a release.
pub(crate) struct Secrets(Vec<(String, String)>);

impl Secrets {
    /// `public` is what the server says of itself, where a placeholder for a key may well be.
    pub(crate) fn of(config: &Config, public: impl Fn(&str) -> bool) -> Self {
        let mut secrets = Vec::new();
        for (name, value) in config.server_settings() {
            let parts = guess::in_variable(&name, &value).into_iter();
            let parts =
                parts.filter(|part| is_surely_secret(&name, part, *part == value) && !public(part));
            secrets.extend(parts.map(|part| (name.clone(), part)));
        }
        Self(secrets)
    }

    /// The name of a secret that `text` holds.
    pub(crate) fn find_in(&self, text: &str) -> Option<&str> {
        let decoded = percent_decode_str(text).decode_utf8_lossy();
        let mut secrets = self.0.iter();
        let found = secrets.find(|(_, value)| text.contains(value) || decoded.contains(value));
        found.map(|(name, _)| name.as_str())
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// `is_whole` is false for a part of the variable, such as the password in a URL.
fn is_surely_secret(name: &str, value: &str, is_whole: bool) -> bool {
    let is_a_word = value.len() < MIN_BYTES_OF_A_KEY && value.chars().all(char::is_alphabetic);
    let looks_random =
        value.len() >= MIN_BYTES_OF_A_KEY && value.contains(|it: char| it.is_ascii_digit());
    let is_named_so = ends_in_any(
        name,
        &["token", "secret", "password", "passwd", "apikey", "pat"],
    ) || (ends_in_any(name, &["key"])
        && (looks_random || has_any(name, &["api", "secret", "private", "auth", "access"])));
    let is_public = has_any(name, &["public", "publishable"])
        || value.starts_with(['/', '~', '.'])
        || Path::new(value).exists();
    let is_a_password = !is_whole && ends_in_any(name, &["url", "uri", "dsn"]);
    value.len() >= MIN_BYTES && !is_a_word && !is_public && (is_named_so || is_a_password)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_setting_or_a_common_word_is_no_secret() {
        for (name, value, is_secret) in [
            ("NOTES_API_KEY", "made-up-key", true),
            ("NOTES_KEY", "a1b2c3d4e5f6a7b8c9", true),
            ("GITHUB_TOKEN", "ghp_made_up", true),
            ("PROJECT_KEY", "NOTES-2026", false),
            ("DB_PASSWORD", "postgres", false),
            ("STRIPE_PUBLIC_KEY", "pk_a1b2c3d4e5f6a7b8c9", false),
            ("SSH_PRIVATE_KEY", "/home/me/.ssh/id", false),
        ] {
            assert_eq!(
                super::is_surely_secret(name, value, true),
                is_secret,
                "{name}"
            );
        }
    }
}
