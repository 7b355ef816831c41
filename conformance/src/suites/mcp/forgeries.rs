//! Tokens that a careless check takes for the real one.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};

/// Each forgery, after the words that name it in a report.
pub(super) fn of(token: &str) -> Vec<(&'static str, String)> {
    let mut forgeries = vec![
        ("an empty token", String::new()),
        (
            "the token's first character",
            token.chars().take(1).collect(),
        ),
        ("the token with another ending", with_another_ending(token)),
    ];
    if let [header, claims, _] = token.split('.').collect::<Vec<_>>()[..]
        && header.starts_with("eyJ")
    {
        let header = BASE64_URL_SAFE_NO_PAD.encode(r#"{"alg":"none","typ":"JWT"}"#);
        forgeries.push(("the JWT with no signature", format!("{header}.{claims}.")));
    }
    forgeries.retain(|(_, forged)| forged != token);
    forgeries
}

/// Changes the second half of what follows the last dot, which in a JWT is the signature.
fn with_another_ending(token: &str) -> String {
    let last_part = token.rsplit('.').next().unwrap_or(token);
    let kept = token.chars().count() - last_part.chars().count().div_ceil(2);
    let change = |(place, character): (usize, char)| match character {
        _ if place < kept || !character.is_alphanumeric() => character,
        'A' | 'a' => 'E',
        _ => 'A',
    };
    token.chars().enumerate().map(change).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn forged(token: &str) -> Vec<String> {
        of(token).into_iter().map(|(_, forged)| forged).collect()
    }

    #[test]
    fn a_jwt_keeps_its_claims_and_loses_its_signature() {
        let unsigned = "eyJhbGciOiJub25lIiwidHlwIjoiSldUIn0.claims.";
        assert_eq!(
            forged("eyJhead.claims.fake-sig"),
            ["", "e", "eyJhead.claims.fake-AAA", unsigned]
        );
    }

    #[test]
    fn no_forgery_is_the_token_itself() {
        assert_eq!(forged("a"), ["", "E"]);
        assert_eq!(forged("é=="), ["", "é"]);
        assert_eq!(forged("fake."), ["", "f"]);
    }
}
