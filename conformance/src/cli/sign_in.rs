//! The flags of `--oauth`.

use std::io::{IsTerminal, stderr};

use url::Url;

use super::variables::secret;
use crate::config::{GrantType, SignIn};
use crate::model::UsageError;

#[derive(clap::Args)]
pub(super) struct SignInFlags {
    /// Sign in with OAuth as a client does, or use the grant from `login`
    #[arg(long)]
    pub(super) oauth: bool,
    /// A shell command that opens $MCP_AUTHORIZE_URL and approves, in place of the browser; implies --oauth
    #[arg(long, value_name = "COMMAND")]
    consent: Option<String>,
    /// How to get the token; implies --oauth [default: authorization-code]
    #[arg(long, value_enum, value_name = "TYPE")]
    grant: Option<GrantType>,
    /// The scopes to ask for, with spaces between them [default: those that the server names]
    #[arg(long, value_name = "SCOPES")]
    scope: Option<String>,
    /// The API to ask the token for, if the provider needs that, as Auth0 does
    #[arg(long, value_name = "ID")]
    audience: Option<String>,
    /// The loopback address that a client was registered with [default: a free port on 127.0.0.1]
    #[arg(long, value_name = "URL")]
    redirect_uri: Option<Url>,
}

impl SignInFlags {
    pub(super) fn settings(&self) -> Result<Option<SignIn>, UsageError> {
        if !self.oauth && self.consent.is_none() && self.grant.is_none() {
            return match self.scope.is_some()
                || self.audience.is_some()
                || self.redirect_uri.is_some()
            {
                true => Err(UsageError(
                    "--scope, --audience and --redirect-uri need --oauth".into(),
                )),
                false => Ok(None),
            };
        }
        Ok(Some(SignIn {
            grant: self.grant.unwrap_or_default(),
            consent: self.consent.clone(),
            client_id: secret("MCP_CLIENT_ID")?.map(|id| id.expose().to_owned()),
            client_secret: secret("MCP_CLIENT_SECRET")?,
            redirect_uri: self.redirect_uri.clone(),
            scope: self.scope.clone(),
            audience: self.audience.clone(),
            saved_grants: dirs::state_dir()
                .or_else(dirs::data_local_dir)
                .map(|folder| folder.join("mcp-conform/grants")),
            is_attended: stderr().is_terminal(),
        }))
    }
}
