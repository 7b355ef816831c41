//! How long to wait after a 429, and when to stop sending altogether.

use std::time::Duration;

use crate::transport::Trouble;

/// After this many requests in a row with no usable reply, the rest are not sent.
const MAX_LOSSES_IN_A_ROW: usize = 24;
const FIRST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(8);

pub(crate) struct Pacing {
    /// How long 429s are waited out, with no success between them.
    patience: Duration,
    throttled_since: Option<Duration>,
    losses: usize,
    pub(crate) given_up: Option<Trouble>,
}

impl Pacing {
    pub(crate) fn new(patience: Duration) -> Self {
        Self {
            patience,
            throttled_since: None,
            losses: 0,
            given_up: None,
        }
    }

    /// How long to wait before the request goes again, if it should. It has been through `waits`.
    pub(crate) fn after_attempt(
        &mut self,
        now: Duration,
        trouble: Option<&Trouble>,
        waits: u32,
    ) -> Option<Duration> {
        let Some(trouble) = trouble else {
            (self.throttled_since, self.losses) = (None, 0);
            return None;
        };
        if let Trouble::RateLimited {
            retry_after,
            is_write: false,
        } = trouble
        {
            let since = *self.throttled_since.get_or_insert(now);
            let pause = FIRST_PAUSE.saturating_mul(2_u32.saturating_pow(waits));
            let wait = pause
                .min(LONGEST_PAUSE)
                .max(retry_after.unwrap_or_default());
            if wait <= self.patience.saturating_sub(now - since) {
                return Some(wait);
            }
        }
        // The rest is diagnosed, which finds out whether the server is down.
        if !trouble.may_pass() && !matches!(trouble, Trouble::Exited { .. }) {
            self.losses += 1;
        }
        if self.losses == MAX_LOSSES_IN_A_ROW {
            let last = Box::new(trouble.clone());
            self.given_up.get_or_insert(Trouble::NotSent {
                count: MAX_LOSSES_IN_A_ROW,
                last,
            });
        }
        None
    }
}
