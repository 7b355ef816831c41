//! OAuth as a client does it, from the first 401 to the renewal of a token.

mod authorization;
mod challenge;
mod client;
mod consent;
pub(crate) mod documents;
mod grant;
mod provider;
mod registration;
pub(crate) mod saved;
mod shapes;
mod sign_in;
mod steps;

pub(crate) use self::authorization::{
    Authorization, FirstAnswer, Listener, PROMISED_ISSUER, Redirect,
};
pub(crate) use self::challenge::Challenge;
pub(crate) use self::client::{Code, Credential, Form, OAuthClient, TokenReply, Tokens};
pub(crate) use self::consent::ask_for_consent;
pub(crate) use self::provider::Provider;

pub(crate) use self::sign_in::sign_in;
pub(crate) use self::steps::settings;
