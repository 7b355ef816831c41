//! The columns of the auth matrix: credentials that a careless check takes for the real one.

use std::rc::Rc;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use futures::future::join_all;

use super::gate::{Gate, first_refusal};
use crate::engine::Target;
use crate::model::{Outcome, all};
use crate::secret::Token;
use crate::transport::{Reply, Request};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Forgery {
    MadeUp,
    Empty,
    OtherScheme,
    Shortened,
    Lengthened,
    OtherCase,
    OtherEnding,
    Unsigned,
}

/// What one forgery got.
pub(crate) struct Forged {
    pub(crate) what: String,
    pub(crate) reply: Reply,
    pub(crate) is_served: bool,
}

impl Forgery {
    /// All but the first, which goes to every method.
    pub(super) const COLUMNS: [Self; 7] = [
        Self::Empty,
        Self::OtherScheme,
        Self::Shortened,
        Self::Lengthened,
        Self::OtherCase,
        Self::OtherEnding,
        Self::Unsigned,
    ];

    /// It says which real token it is made from, if it is made from one.
    fn name(self, real: Token) -> String {
        let variable = real.variable();
        match self {
            Self::MadeUp => "a wrong token".into(),
            Self::Empty => "an empty token".into(),
            Self::OtherScheme => "the Basic scheme".into(),
            Self::Shortened => format!("{variable} less its last character"),
            Self::Lengthened => format!("{variable} with more after it"),
            Self::OtherCase => format!("{variable} in the other case"),
            Self::OtherEnding => format!("{variable} with another ending"),
            Self::Unsigned => format!("{variable} with no signature"),
        }
    }

    /// The value of `Authorization`, if `token` lends itself to this.
    fn of(self, token: &str) -> Option<String> {
        let forged = match self {
            Self::MadeUp => "mcp-conform-wrong-token".into(),
            Self::Empty => return Some("Bearer".into()),
            Self::OtherScheme => return Some("Basic bWNwLWNvbmZvcm06d3Jvbmc=".into()),
            // In Base64, padding and a lone last character mean nothing, so neither would be a change.
            Self::Shortened => {
                let mut characters = token.trim_end_matches('=').chars();
                characters.next_back();
                characters.collect()
            }
            Self::Lengthened => format!("{token}xxxx"),
            Self::OtherCase => token.chars().map(in_the_other_case).collect(),
            Self::OtherEnding => with_another_ending(token),
            Self::Unsigned => match token.split('.').collect::<Vec<_>>()[..] {
                [header, claims, _] if header.starts_with("eyJ") => {
                    let header = BASE64_URL_SAFE_NO_PAD.encode(r#"{"alg":"none","typ":"JWT"}"#);
                    format!("{header}.{claims}.")
                }
                _ => return None,
            },
        };
        (!forged.is_empty()).then(|| format!("Bearer {forged}"))
    }

    /// Puts it in place of the user's token.
    pub(super) fn present(self, request: Request) -> Request {
        let value = self.of("").unwrap_or_default();
        request
            .header("authorization", value)
            .remark(self.name(Token::Read))
    }

    /// Sends it, as made from each real token, to the first request that needs a token.
    pub(crate) async fn send(self, target: &Target) -> Outcome<Rc<Vec<Forged>>> {
        let send = async |target: &Target| {
            let refusal = target
                .quietly(async |target| first_refusal(target).await)
                .await?;
            let gate = refusal
                .as_ref()
                .as_ref()
                .map_or(Gate::Later, |(gate, _)| *gate);
            let probes = self.values(target).into_iter().map(async |(token, value)| {
                let what = self.name(token);
                let change =
                    |request: Request| request.header("authorization", value).remark(&what);
                let reply = gate.send_as(target, token, change).await?;
                let is_served = gate.let_in(target, token, &reply).await?;
                Ok(Forged {
                    what,
                    reply,
                    is_served,
                })
            });
            all(join_all(probes).await)
        };
        target.once_for(self, send).await
    }

    fn values(self, target: &Target) -> Vec<(Token, String)> {
        let secret = |token| Some((token, target.run.connection.tokens().secret(token)?));
        let real: Vec<_> = [Token::Read, Token::Write, Token::Other]
            .into_iter()
            .filter_map(secret)
            .collect();
        let mut values: Vec<(Token, String)> = Vec::new();
        for (token, secret) in &real {
            let Some(value) = self.of(secret.expose()) else {
                continue;
            };
            let forged = value.strip_prefix("Bearer ").unwrap_or_default();
            if real.iter().all(|(_, it)| it.expose() != forged)
                && values.iter().all(|(_, it)| *it != value)
            {
                if self.of("") != self.of(secret.expose()) {
                    // A refusal may quote it, and much of it is the real token.
                    target.run.scrubber.learn(forged);
                }
                values.push((*token, value));
            }
        }
        values.retain(|_| self != Self::OtherScheme || target.config().token_header.is_none());
        values
    }
}

fn in_the_other_case(character: char) -> char {
    match character.is_ascii_lowercase() {
        true => character.to_ascii_uppercase(),
        false => character.to_ascii_lowercase(),
    }
}

/// Changes the last four letters or digits, to others of their kind. In a JWT they are the signature's.
fn with_another_ending(token: &str) -> String {
    let mut characters: Vec<_> = token.chars().collect();
    for character in characters
        .iter_mut()
        .rev()
        .filter(|it| it.is_ascii_alphanumeric())
        .take(4)
    {
        *character = match *character {
            '0' => '4',
            'a' => 'e',
            'A' => 'E',
            '1'..='9' => '0',
            'b'..='z' => 'a',
            _ => 'A',
        };
    }
    characters.into_iter().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn forged(token: &str) -> Vec<String> {
        let of_the_token = Forgery::COLUMNS[2..].iter().filter_map(|it| it.of(token));
        of_the_token.map(|it| it.replace("Bearer ", "")).collect()
    }

    #[test]
    fn a_jwt_keeps_its_claims_and_loses_its_signature() {
        assert_eq!(
            forged("eyJh.claims.fake-Sig9"),
            [
                "eyJh.claims.fake-Sig",
                "eyJh.claims.fake-Sig9xxxx",
                "EYjH.CLAIMS.FAKE-sIG9",
                "eyJh.claims.fake-Aaa0",
                "eyJhbGciOiJub25lIiwidHlwIjoiSldUIn0.claims."
            ]
        );
    }

    #[test]
    fn a_change_reaches_past_the_padding_of_base64() {
        assert_eq!(
            forged("ZmFrZQ=="),
            ["ZmFrZ", "ZmFrZQ==xxxx", "zMfRzq==", "ZmAaAA=="]
        );
    }
}
