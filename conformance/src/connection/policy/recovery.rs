//! Whether to send one request again. Trouble is neither a pass nor a failure, so a read is
//! repeated until it is answered, or until the trouble proves to be the server's answer.

use std::time::Duration;

use crate::transport::{Repeat, Request, Trouble};

const MAX_ATTEMPTS: u32 = 6;
const PAUSE: Duration = Duration::from_millis(25);
/// With no control, only time can tell passing trouble from lasting trouble.
const BLIND_PAUSES: [Duration; 2] = [Duration::from_millis(100), Duration::from_millis(900)];

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Next {
    /// Hand what came to the caller.
    Accept,
    Fail(Trouble),
    /// Find out what the trouble means, and pass that to [`Recovery::after_diagnosis`].
    Diagnose(Trouble),
    SendAgainIn(Duration),
}

/// What controls show about some trouble. A control is a request that has been answered before.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Diagnosis {
    /// The control was answered, so the trouble may be this request's own.
    OnlyThisRequest,
    /// The server was down or the session was lost, and that is over.
    Recovered,
    NoControl,
}

pub(crate) struct Recovery {
    repeat: Repeat,
    is_write: bool,
    is_modified: bool,
    /// Silence is slow to repeat, and the runner will run the whole case again.
    is_confirmed_later: bool,
    attempts: u32,
    /// How often trouble has met this request alone.
    sightings: u32,
    first_trouble: Option<Trouble>,
}

impl Recovery {
    pub(crate) fn new(request: &Request, is_confirmed_later: bool) -> Self {
        Self {
            repeat: request.repeat,
            is_write: request.is_write,
            is_modified: request.is_modified,
            is_confirmed_later,
            attempts: 0,
            sightings: 0,
            first_trouble: None,
        }
    }

    pub(crate) fn after_attempt(&mut self, trouble: Option<&Trouble>, is_success: bool) -> Next {
        self.attempts += 1;
        let Some(trouble) = trouble else {
            return match self.first_trouble.take() {
                Some(first) if self.repeat == Repeat::UnlessSpent && !is_success => {
                    Next::Fail(first)
                }
                _ => Next::Accept,
            };
        };
        self.first_trouble.get_or_insert_with(|| trouble.clone());
        match (trouble, self.repeat) {
            // The process may have died of another request.
            (Trouble::Exited { .. } | Trouble::NeverSpoke { .. }, _) => {
                Next::Diagnose(trouble.clone())
            }
            (_, Repeat::Never) => Next::Accept,
            _ if !trouble.may_pass() => Next::Fail(trouble.clone()),
            (_, Repeat::AfterThrottling) => Next::Accept,
            (_, Repeat::UnlessSpent) => self.after_diagnosis(trouble, Diagnosis::NoControl),
            (_, Repeat::AfterTrouble) => Next::Diagnose(trouble.clone()),
        }
    }

    pub(crate) fn after_diagnosis(&mut self, trouble: &Trouble, diagnosis: Diagnosis) -> Next {
        self.sightings += u32::from(diagnosis != Diagnosis::Recovered);
        let is_the_answer = diagnosis != Diagnosis::Recovered
            && self
                .sightings_for_an_answer(trouble)
                .is_some_and(|needed| self.sightings >= needed);
        let is_blind = diagnosis == Diagnosis::NoControl;
        match trouble {
            Trouble::Gateway { .. } | Trouble::TimedOut(_) if is_the_answer && is_blind => {
                Next::Fail(trouble.clone())
            }
            _ if is_the_answer => Next::Accept,
            _ if self.is_write || self.attempts >= MAX_ATTEMPTS => Next::Fail(trouble.clone()),
            _ if is_blind => Next::SendAgainIn(BLIND_PAUSES[usize::from(self.sightings > 1)]),
            _ => Next::SendAgainIn(PAUSE * self.attempts),
        }
    }

    /// `None` if no number of sightings would do.
    fn sightings_for_an_answer(&self, trouble: &Trouble) -> Option<u32> {
        Some(match trouble {
            // The diagnosis has sent it again, to a process of its own.
            Trouble::Exited { .. } | Trouble::NeverSpoke { .. } => 1,
            Trouble::TokenRejected { .. } | Trouble::SessionLost { .. } | Trouble::NoResponse
                if self.is_write =>
            {
                1
            }
            _ if self.is_write => return None,
            Trouble::SessionLost { status: 400 } if self.is_modified => 1,
            Trouble::TimedOut(_) if self.is_confirmed_later => 1,
            Trouble::TimedOut(_) | Trouble::TokenRejected { .. } | Trouble::NoResponse => 2,
            _ => 3,
        })
    }
}
