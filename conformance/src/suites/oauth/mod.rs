//! The grant: how the sign-in went, and what the authorization server does with requests that no
//! honest client sends.

mod codes;
mod grants;
mod redirects;
mod sign_in;
mod tokens;

use crate::engine::{Runs, Suite};
use crate::mcp::oauth::settings;
use crate::model::Requirement;

/// Judges the authorization server, in a run that has [`crate::Config::oauth`].
pub const OAUTH: Suite = Suite::new(
    "oauth",
    Runs::OnNewestRevision,
    &[
        sign_in::CASES,
        redirects::CASES,
        codes::CASES,
        tokens::CASES,
    ],
    source,
)
.only_if(|target| Box::pin(async { settings(target).map(drop) }));

fn source(requirement: &Requirement) -> String {
    match requirement.id {
        "RFC-7009" => "https://www.rfc-editor.org/rfc/rfc7009#section-2".into(),
        _ => super::mcp::source_of(requirement),
    }
}
