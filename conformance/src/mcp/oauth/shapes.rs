//! The answers of an authorization server, held to what the official TypeScript clients decode.

use serde_json::Value;
use url::Url;

use crate::mcp::shape::Field;
use crate::model::Outcome;

type Check = fn(&Field<'_>) -> Outcome;

const TOKEN_MEMBERS: [(Check, &str); 1] = [(text, "scope refresh_token id_token")];
const CLIENT_MEMBERS: [(Check, &str); 5] = [
    (
        text,
        "client_secret client_name scope token_endpoint_auth_method policy_uri",
    ),
    (texts, "grant_types response_types contacts"),
    (number, "client_id_issued_at client_secret_expires_at"),
    (url, "client_uri jwks_uri"),
    (url_or_empty, "logo_uri tos_uri"),
];

pub(super) fn of_tokens(answer: &Value) -> Outcome {
    optional_members(&Field::new("answer", answer), &TOKEN_MEMBERS)
}

pub(super) fn of_a_registration(answer: &Value) -> Outcome {
    let answer = Field::new("answer", answer);
    texts(&answer.get("redirect_uris"))?;
    optional_members(&answer, &CLIENT_MEMBERS)
}

/// A member may be left out, but may not be null.
fn optional_members(answer: &Field<'_>, members: &[(Check, &str)]) -> Outcome {
    for (check, names) in members {
        let present = names
            .split(' ')
            .filter(|name| answer.value().get(name).is_some());
        present
            .map(|name| answer.get(name))
            .try_for_each(|member| check(&member))?;
    }
    Ok(())
}

fn text(field: &Field<'_>) -> Outcome {
    field.string().map(drop)
}

fn texts(field: &Field<'_>) -> Outcome {
    field.each(Field::string)
}

fn number(field: &Field<'_>) -> Outcome {
    let number = field.value().as_number();
    number.map(drop).ok_or_else(|| field.is_not("a number"))
}

fn url(field: &Field<'_>) -> Outcome {
    field.expect(Url::parse(field.string()?).is_ok(), "a URL", "other text")
}

fn url_or_empty(field: &Field<'_>) -> Outcome {
    match field.string()? {
        "" => Ok(()),
        _ => url(field),
    }
}
