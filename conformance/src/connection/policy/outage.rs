//! How long to wait for a server that does not answer a control.

use std::time::Duration;

use crate::transport::Trouble;

/// A restart takes seconds. `--settle` chooses the wait within these bounds.
const PATIENCE: (Duration, Duration) = (Duration::from_secs(5), Duration::from_secs(15));
const POLL: Duration = Duration::from_millis(150);
/// One restart is chance, and a second may be. The third is taken for the run's doing.
const MAX_OUTAGES: usize = 3;

#[derive(Debug, PartialEq)]
pub(crate) enum Wait {
    Over { was_down: bool },
    AskAgainIn(Duration),
    GiveUp(Trouble),
}

pub(crate) struct Outages {
    pub(crate) patience: Duration,
    /// Those that have ended.
    pub(crate) count: usize,
    /// Since when controls have been failing, and how many have.
    current: Option<(Duration, usize)>,
}

impl Outages {
    pub(crate) fn new(settle: Duration) -> Self {
        Self {
            patience: settle.clamp(PATIENCE.0, PATIENCE.1),
            count: 0,
            current: None,
        }
    }

    /// `failure` is what the control that went out at `sent` got in place of an answer.
    pub(crate) fn after_control(
        &mut self,
        sent: Duration,
        now: Duration,
        failure: Option<String>,
    ) -> Wait {
        let (since, failures) = self.current.take().unwrap_or((sent, 0));
        // One control may meet trouble of its own, so it takes two to show an outage.
        let last = match failure {
            Some(last) if failures > 0 && now - since >= self.patience => last,
            Some(_) => {
                self.current = Some((since, failures + 1));
                return Wait::AskAgainIn(POLL);
            }
            None => {
                self.count += usize::from(failures > 1);
                if self.count < MAX_OUTAGES {
                    return Wait::Over {
                        was_down: failures > 0,
                    };
                }
                format!("it went down and came back {MAX_OUTAGES} times")
            }
        };
        Wait::GiveUp(Trouble::Down { last })
    }
}
