//! Keeps a run polite: a few requests at a time, and none while the server asks for a pause.

use std::cell::{Cell, RefCell};
use std::time::Duration;

use tokio::sync::Semaphore;
use tokio::time::{Instant, sleep};

use crate::transport::Trouble;

const MAX_IN_FLIGHT: usize = 8;
/// After this many requests in a row with no usable reply, the rest are not sent.
const MAX_LOSSES_IN_A_ROW: usize = 3 * MAX_IN_FLIGHT;
const FIRST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(8);

pub(crate) struct Pacer {
    slots: Semaphore,
    /// How long 429s are waited out, with no success between them.
    patience: Duration,
    throttled_since: Cell<Option<Instant>>,
    losses: Cell<usize>,
    given_up: RefCell<Option<Trouble>>,
}

impl Pacer {
    pub(super) fn new(patience: Duration) -> Self {
        Self {
            slots: Semaphore::new(MAX_IN_FLIGHT),
            patience,
            throttled_since: Cell::new(None),
            losses: Cell::new(0),
            given_up: RefCell::new(None),
        }
    }

    /// Does `work`, which has one request in flight at a time, once there is a slot for it. It waits
    /// out 429s while it holds the slot, which slows the whole run down.
    pub(crate) async fn pace<T>(
        &self,
        work: impl AsyncFn() -> Result<T, Trouble>,
    ) -> Result<T, Trouble> {
        let _slot = self.slots.acquire().await;
        if let Some(trouble) = &*self.given_up.borrow() {
            return Err(trouble.clone());
        }
        let mut pause = FIRST_PAUSE;
        loop {
            let result = work().await;
            match result
                .as_ref()
                .err()
                .and_then(|trouble| self.wait_after(trouble, pause))
            {
                Some(wait) => sleep(wait).await,
                None => {
                    self.count(result.as_ref().err());
                    return result;
                }
            }
            pause = (pause * 2).min(LONGEST_PAUSE);
        }
    }

    fn wait_after(&self, trouble: &Trouble, at_least: Duration) -> Option<Duration> {
        let Trouble::RateLimited {
            retry_after,
            is_write: false,
        } = trouble
        else {
            return None;
        };
        let since = self.throttled_since.get().unwrap_or_else(Instant::now);
        self.throttled_since.set(Some(since));
        let wait = at_least.max(retry_after.unwrap_or_default());
        (wait <= self.patience.saturating_sub(since.elapsed())).then_some(wait)
    }

    fn count(&self, trouble: Option<&Trouble>) {
        let Some(trouble) = trouble else {
            self.throttled_since.set(None);
            return self.losses.set(0);
        };
        // Whoever repeats the request finds out whether the server is down.
        if trouble.may_pass() || matches!(trouble, Trouble::Exited { .. }) {
            return;
        }
        self.losses.update(|losses| losses + 1);
        if self.losses.get() == MAX_LOSSES_IN_A_ROW {
            self.given_up.replace(Some(Trouble::NotSent {
                count: MAX_LOSSES_IN_A_ROW,
                last: Box::new(trouble.clone()),
            }));
        }
    }
}
