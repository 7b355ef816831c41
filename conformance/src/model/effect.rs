//! What a case may do to its target.

use std::fmt;

use serde::Serialize;

/// What a case may do to its target. Cases run in the order of these variants.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Effect {
    /// Sends nothing that even a broken server could store.
    Reads,
    /// Sends a write, valid or not. Needs `--allow-writes`.
    Appends,
    /// Runs the `--republish` command.
    Publishes,
    /// Stores nothing, but may upset a fragile server, so it runs alone.
    Disturbs,
    /// Judges the replies that all the other cases received.
    Observes,
    /// Runs once and last, after the run has ended its sessions, and judges how the server held up.
    Concludes,
}

impl Effect {
    pub(crate) fn can_be_repeated(self) -> bool {
        matches!(self, Self::Reads | Self::Disturbs)
    }
}

impl fmt::Display for Effect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Reads => "reads",
            Self::Appends => "appends",
            Self::Publishes => "publishes",
            Self::Disturbs => "disturbs",
            Self::Observes => "observes",
            Self::Concludes => "concludes",
        })
    }
}
