//! Runs the user's own Claude Code, Codex or Gemini CLI against the server.
//!
//! `program` sets one up and runs it, `stand_in` plays its model, and `compare` says what the model
//! got of what the server gave.

mod cases;
mod compare;
mod program;
mod stand_in;

pub use self::stand_in::StandIn;
use crate::engine::{Runs, Suite};
use crate::model::Input;

/// Runs the programs that `--run-client` names.
pub const CLIENTS: Suite = Suite::new("clients", Runs::OnNewestRevision, &[cases::CASES], |_| {
    "docs/harness/guides/real-clients.md".into()
})
.needs(Input::Clients);
