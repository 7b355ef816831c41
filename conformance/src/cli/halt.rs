//! The end of a command that has no result.

use super::output::note;
use crate::model::UsageError;

pub(super) const EXIT_COULD_NOT_RUN: u8 = 3;

/// Why a command ends with no result.
pub(super) enum Halt {
    Usage(UsageError),
    /// There is no server to ask, for this reason.
    NoServer(String),
    /// With the exit code that a shell gives for it.
    Signal(u8),
}

impl From<UsageError> for Halt {
    fn from(error: UsageError) -> Self {
        Self::Usage(error)
    }
}

/// Says why, and returns the exit code.
pub(super) fn give_up(halt: Halt, what: &str) -> Result<u8, UsageError> {
    match halt {
        Halt::Usage(error) => Err(error),
        Halt::Signal(code) => Ok(code),
        Halt::NoServer(why) => {
            note(format_args!("error: {what}: {why}"));
            Ok(EXIT_COULD_NOT_RUN)
        }
    }
}
