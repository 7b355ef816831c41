//! The arguments and variables that say how to reach a server.

use std::env::{self, VarError};
use std::time::Duration;

use jiff::SignedDuration;

use super::output::note;
use crate::config::Config;
use crate::model::{Revision, UsageError};
use crate::secret::{Secret, Token};

const ACCESS_HEADERS: [(&str, &str); 2] = [
    ("CF-Access-Client-Id", "CF_ACCESS_CLIENT_ID"),
    ("CF-Access-Client-Secret", "CF_ACCESS_CLIENT_SECRET"),
];

#[derive(clap::Args)]
pub(super) struct Connection {
    /// The endpoint, as in https://example.com/mcp
    #[arg(help_heading = None)]
    url: String,
    #[command(flatten)]
    access: Access,
}

impl Connection {
    pub(super) fn config(&self, program: &str) -> Result<Config, UsageError> {
        self.access.config(&self.url, program)
    }
}

/// All of a [`Connection`] but its URL.
#[derive(clap::Args)]
#[command(next_help_heading = "Connection")]
pub(super) struct Access {
    /// Use only this protocol revision (repeatable) [default: each one that the server speaks]
    #[arg(long, value_name = "DATE")]
    revision: Vec<Revision>,
    /// Send a header whose value is in an environment variable (repeatable)
    #[arg(long, value_name = "HEADER=VARIABLE")]
    header_env: Vec<String>,
    /// Time limit of one request
    #[arg(long, default_value = "10s", value_name = "TIME", value_parser = duration)]
    timeout: Duration,
    /// Send tokens over plain HTTP even though the host is not loopback
    #[arg(long)]
    allow_http: bool,
}

impl Access {
    pub(super) fn config(&self, url: &str, program: &str) -> Result<Config, UsageError> {
        let mut config = Config::new(url)?;
        config.program = program.to_owned();
        config.token = token(Token::Read)?;
        config.write_token = token(Token::Write)?;
        config.other_token = token(Token::Other)?;
        config.revisions = self.revision.clone();
        config.timeout = self.timeout;
        config.allow_http = self.allow_http;
        config.certificates = env::var_os("SSL_CERT_FILE")
            .filter(|path| !path.is_empty())
            .map(Into::into);
        for (header, variable) in ACCESS_HEADERS {
            config
                .headers
                .extend(secret(variable)?.map(|value| (header.to_owned(), value)));
        }
        for pair in &self.header_env {
            // Neither message repeats the argument, in case the user put the secret itself there.
            let (header, variable) = pair.split_once('=').ok_or_else(|| {
                UsageError(
                    "--header-env takes a header and a variable's name, as in X-Api-Key=API_KEY"
                        .into(),
                )
            })?;
            let value = secret(variable)?.ok_or_else(|| {
                UsageError(format!(
                    "the variable that --header-env names for {header:?} is not set"
                ))
            })?;
            if header.eq_ignore_ascii_case("authorization") && config.token.is_none() {
                // It is a token by another route, so the cases on tokens apply.
                config.token = without_scheme(&value);
            }
            config.headers.push((header.to_owned(), value));
            config
                .header_variables
                .push((header.into(), variable.into()));
        }
        config.check()?;
        Ok(config)
    }
}

fn token(token: Token) -> Result<Option<Secret>, UsageError> {
    let (variable, given) = (token.variable(), secret(token.variable())?);
    let bare = given.as_ref().and_then(without_scheme);
    if bare.is_some() {
        note(format_args!(
            "{variable} starts with \"Bearer \", which is no part of a token, so that is left out."
        ));
    }
    Ok(bare.or(given))
}

/// The token in the whole value of a bearer's `Authorization` header.
fn without_scheme(value: &Secret) -> Option<Secret> {
    let (scheme, token) = value.expose().split_once(' ')?;
    scheme
        .eq_ignore_ascii_case("bearer")
        .then(|| Secret::new(token.trim()))
}

/// CI sets a missing secret to "", and a pasted one often ends in a line break.
fn secret(variable: &str) -> Result<Option<Secret>, UsageError> {
    match env::var(variable) {
        Ok(value) => Ok(Some(value.trim())
            .filter(|value| !value.is_empty())
            .map(Secret::new)),
        Err(VarError::NotPresent) => Ok(None),
        Err(VarError::NotUnicode(_)) => Err(UsageError(format!("{variable} is not UTF-8 text"))),
    }
}

/// `500ms`, `10s`, `1m30s`, or bare seconds.
pub(super) fn duration(text: &str) -> Result<Duration, String> {
    let parsed = text
        .parse::<SignedDuration>()
        .or_else(|_| format!("{text}s").parse());
    let duration = parsed.ok().and_then(|duration| duration.try_into().ok());
    duration.ok_or_else(|| "give a time such as 500ms, 10s or 2m".into())
}
