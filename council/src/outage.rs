//! When to stop waiting for a model that keeps failing.

use std::time::Duration;

use crate::upstream::Failure;

const TIME_LIMIT: Duration = Duration::from_secs(60);
const TIME_LIMIT_AFTER_SILENCE: Duration = Duration::from_secs(20);
const FAILURES_TO_GIVE_UP: u32 = 3;

/// The run of failures since the model last answered.
#[derive(Default)]
pub(crate) struct Outage {
    failures: u32,
    was_silent: bool,
}

impl Outage {
    pub fn observe(&mut self, failure: Option<&Failure>) {
        match failure {
            // A silence counts twice, since the visitor has had to wait it out.
            Some(Failure::TimedOut(_)) => {
                self.failures += 2;
                self.was_silent = true;
            }
            Some(Failure::Status { .. } | Failure::Unreachable(_)) => self.failures += 1,
            // Even a refusal or a malformed reply shows that the model is there.
            _ => *self = Self::default(),
        }
    }

    pub fn is_certain(&self) -> bool {
        self.failures >= FAILURES_TO_GIVE_UP
    }

    pub fn time_limit(&self) -> Duration {
        if self.was_silent {
            TIME_LIMIT_AFTER_SILENCE
        } else {
            TIME_LIMIT
        }
    }
}
