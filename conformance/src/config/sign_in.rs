//! The settings of `--oauth`.

use std::path::PathBuf;

use url::Url;

use super::is_loopback;
use crate::model::UsageError;
use crate::secret::Secret;

/// How the harness gets its token.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
#[non_exhaustive]
pub enum GrantType {
    /// A person, or the --consent command, approves it
    #[default]
    #[value(alias = "authorization_code")]
    AuthorizationCode,
    /// MCP_CLIENT_ID and MCP_CLIENT_SECRET are enough
    #[value(alias = "client_credentials")]
    ClientCredentials,
}

/// How to sign in. The default registers a client and opens the browser.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct SignIn {
    pub grant: GrantType,
    /// A shell command that takes the place of the person and the browser.
    pub consent: Option<String>,
    /// A client that was registered beforehand, or the URL of its metadata.
    pub client_id: Option<String>,
    pub client_secret: Option<Secret>,
    /// On loopback. The default has a free port.
    pub redirect_uri: Option<Url>,
    /// The default is what the server asks for.
    pub scope: Option<String>,
    /// For a provider that wants `audience` beside `resource`.
    pub audience: Option<String>,
    /// The folder in which `login` keeps its grants, and other runs their registrations.
    pub saved_grants: Option<PathBuf>,
    /// Someone can open an address by hand, should no browser start.
    pub is_attended: bool,
}

impl SignIn {
    pub(super) fn check(&self) -> Result<(), UsageError> {
        let is_local = |url: &Url| url.scheme() == "http" && is_loopback(url);
        let fault = if self.grant == GrantType::ClientCredentials
            && (self.client_id.is_none() || self.client_secret.is_none())
        {
            "--grant client-credentials needs MCP_CLIENT_ID and MCP_CLIENT_SECRET"
        } else if self.client_secret.is_some() && self.client_id.is_none() {
            "MCP_CLIENT_SECRET is set, but MCP_CLIENT_ID is not. Set both, or neither"
        } else if !self.redirect_uri.as_ref().is_none_or(is_local) {
            "the harness listens at --redirect-uri, so it has to be on loopback, as in http://127.0.0.1:8976/callback"
        } else {
            return Ok(());
        };
        Err(UsageError(fault.into()))
    }

    /// Whether a sign-in needs nobody.
    pub(crate) fn is_automatic(&self) -> bool {
        self.consent.is_some() || self.grant == GrantType::ClientCredentials
    }
}
