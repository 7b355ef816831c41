//! When to stop waiting for a model that keeps failing.

use std::time::Duration;

use jiff::Timestamp;

use crate::model::Cause;

/// The longest that a visitor waits for the model's next answer, however its calls fail.
const PATIENCE: Duration = Duration::from_secs(80);
const LONGEST_CALL: Duration = Duration::from_secs(60);
/// With less time than this, a call would be paid for and then abandoned.
const SHORTEST_CALL: Duration = Duration::from_secs(5);
const ERRORS_TO_GIVE_UP: u32 = 3;

/// What has happened since the model last answered.
pub(crate) struct Outage {
    since: Timestamp,
    errors: u32,
}

impl Outage {
    pub fn new(now: Timestamp) -> Self {
        Self {
            since: now,
            errors: 0,
        }
    }

    pub fn observe(&mut self, failure: Option<Cause>, now: Timestamp) {
        match failure {
            None | Some(Cause::Refused) => *self = Self::new(now),
            // Something is there, and may do better for the next wizard. The time still runs.
            Some(Cause::Malformed) => self.errors = 0,
            Some(Cause::Timeout | Cause::Unavailable | Cause::NotAsked) => self.errors += 1,
        }
    }

    /// How long a call that starts after `pause` may take. `None` if the model counts as down.
    pub fn time_limit(&self, now: Timestamp, pause: Duration) -> Option<Duration> {
        let waited = now.duration_since(self.since).unsigned_abs();
        let left = PATIENCE.saturating_sub(waited + pause);
        (self.errors < ERRORS_TO_GIVE_UP && left >= SHORTEST_CALL).then(|| left.min(LONGEST_CALL))
    }
}
