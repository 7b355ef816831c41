//! Secrets, which come only from the environment.

use std::env::{self, VarError};

use super::output::note;
use crate::config::Config;
use crate::model::UsageError;
use crate::secret::Secret;

pub(super) fn add_header(config: &mut Config, header: &str, value: Secret) {
    if header.eq_ignore_ascii_case("authorization") && config.token.is_none() {
        // It is a token by another route, so the cases on tokens apply.
        config.token = without_scheme(&value);
    }
    config.headers.push((header.to_owned(), value));
}

pub(super) fn token(variable: &str) -> Result<Option<Secret>, UsageError> {
    let given = secret(variable)?;
    let bare = given.as_ref().and_then(without_scheme);
    if bare.is_some() {
        note(format_args!(
            "{variable} starts with \"Bearer \", which is no part of a token, so that is left out."
        ));
    }
    Ok(bare.or(given))
}

/// The token in the whole value of a bearer's `Authorization` header.
pub(super) fn without_scheme(value: &Secret) -> Option<Secret> {
    let (scheme, token) = value.expose().split_once(' ')?;
    scheme
        .eq_ignore_ascii_case("bearer")
        .then(|| Secret::new(token.trim()))
}

/// CI sets a missing secret to "", and a pasted one often ends in a line break.
pub(super) fn secret(variable: &str) -> Result<Option<Secret>, UsageError> {
    match env::var(variable) {
        Ok(value) => Ok(Some(value.trim())
            .filter(|value| !value.is_empty())
            .map(Secret::new)),
        Err(VarError::NotPresent) => Ok(None),
        Err(VarError::NotUnicode(_)) => Err(UsageError(format!("{variable} is not UTF-8 text"))),
    }
}
