//! Credentials, and keeping them out of everything that the harness prints or saves.

pub(crate) mod guess;
pub(crate) mod published;
mod scrubber;

use std::fmt;

pub(crate) use self::scrubber::{MARK, Scrubber};

/// The variables that hold the harness's own credentials.
pub(crate) const OUR_VARIABLES: [&str; 7] = [
    "MCP_TOKEN",
    "MCP_WRITE_TOKEN",
    "MCP_OTHER_TOKEN",
    "MCP_CLIENT_ID",
    "MCP_CLIENT_SECRET",
    "CF_ACCESS_CLIENT_ID",
    "CF_ACCESS_CLIENT_SECRET",
];

/// A token or header value that `Debug` does not show and that reports are scrubbed of.
#[derive(Clone, PartialEq, Eq)]
pub struct Secret(String);

impl Secret {
    pub fn new(value: impl Into<String>) -> Self {
        Self(value.into())
    }

    pub fn expose(&self) -> &str {
        &self.0
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("[secret]")
    }
}

/// One of the bearer tokens.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Token {
    /// The read token, or the only one.
    Read,
    Write,
    /// A second user's, who must not get at the things of the first.
    #[serde(skip)]
    Other,
}

impl Token {
    /// The environment variable that the command line reads it from.
    pub fn variable(self) -> &'static str {
        match self {
            Self::Read => "MCP_TOKEN",
            Self::Write => "MCP_WRITE_TOKEN",
            Self::Other => "MCP_OTHER_TOKEN",
        }
    }
}

impl fmt::Display for Token {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Read => "the read token",
            Self::Write => "the write token",
            Self::Other => "the other user's token",
        })
    }
}
