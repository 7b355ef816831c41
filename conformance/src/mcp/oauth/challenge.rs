//! What a 401 says about signing in.

use std::sync::LazyLock;

use regex::Regex;

use crate::transport::Reply;

/// A scheme, or a parameter. Like the official clients, it takes a URL that has no quotes.
static WORD: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r#"([\w-]+)(?:\s*=\s*(?:"((?:[^"\\]|\\.)*)"|([^\s,]*)))?"#).ok());

/// The parameters of a `Bearer` challenge.
pub(crate) struct Challenge(Vec<(String, String)>);

impl Challenge {
    pub(crate) fn of(reply: &Reply) -> Option<Self> {
        let lines = reply.headers.get_all("www-authenticate").iter();
        let lines = Vec::from_iter(lines.filter_map(|line| line.to_str().ok())).join(", ");
        let mut words = WORD.as_ref()?.captures_iter(&lines);
        words.find(|word| word[0].eq_ignore_ascii_case("bearer"))?;
        let parameters = words.map_while(|word| {
            let value = word.get(2).or(word.get(3))?.as_str();
            Some((word[1].to_ascii_lowercase(), value.replace('\\', "")))
        });
        Some(Self(parameters.collect()))
    }

    /// Whether it says what a server with a static token has no reason to.
    pub(crate) fn speaks_of_oauth(&self) -> bool {
        let names_a_place = ["scope", "authorization_uri", "as_uri"]
            .iter()
            .any(|name| self.get(name).is_some());
        names_a_place
            || self
                .get("realm")
                .is_some_and(|realm| realm.to_lowercase().contains("oauth"))
    }

    pub(crate) fn get(&self, name: &str) -> Option<&str> {
        self.0
            .iter()
            .find(|(known, _)| known == name)
            .map(|(_, value)| value.as_str())
    }
}
