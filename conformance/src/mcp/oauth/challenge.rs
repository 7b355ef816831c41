//! What a 401 says about signing in.

use crate::transport::Reply;

/// The parameters of a `Bearer` challenge.
pub(crate) struct Challenge(Vec<(String, String)>);

impl Challenge {
    pub(crate) fn of(reply: &Reply) -> Option<Self> {
        let lines = reply
            .headers
            .get_all("www-authenticate")
            .iter()
            .filter_map(|line| line.to_str().ok());
        let mut challenges =
            lines.flat_map(|line| http_auth::ChallengeParser::new(line).map_while(Result::ok));
        let bearer =
            challenges.find(|challenge| challenge.scheme.eq_ignore_ascii_case("bearer"))?;
        let parameters = bearer
            .params
            .iter()
            .map(|(name, value)| (name.to_ascii_lowercase(), value.to_unescaped()));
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
