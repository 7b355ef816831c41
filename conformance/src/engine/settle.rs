//! Waits for a store that is only eventually consistent.

use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::{Attempt, Target};
use crate::config::Progress;
use crate::model::{Outcome, Stop};

impl Target {
    /// Repeats `check`, which must only read, until it finds no violation or `--settle` has passed.
    /// It is given the number of the attempt. Only the last attempt stays in the report.
    pub async fn settle<T>(&self, check: impl AsyncFn(usize) -> Outcome<T>) -> Outcome<T> {
        let (started, settle) = (Instant::now(), self.config().settle);
        let limit = if self.attempt == Attempt::Confirming {
            Duration::ZERO
        } else {
            settle
        };
        let kept = self.exchanges.borrow().len();
        let (mut attempt, mut pause) = (0, Duration::from_millis(100));
        loop {
            // The deciding attempt must begin after the deadline, however slow the earlier ones were.
            let is_last = started.elapsed() >= limit;
            let stop = match check(attempt).await {
                Err(stop @ Stop::Violation(_)) => stop,
                other => return other,
            };
            if is_last {
                return Err(if settle.is_zero() {
                    stop
                } else {
                    stop.hint(format!("It stayed so for all of --settle ({settle:?})."))
                });
            }
            let so_far = started.elapsed();
            let what = self.run.scrubber.line(&stop.reason());
            (self.config().on_progress)(Progress::Waiting {
                what,
                so_far,
                limit,
            });
            sleep(pause.min(limit.saturating_sub(so_far))).await;
            self.exchanges.borrow_mut().truncate(kept);
            // Each poll of a journal uses up one of a free account's 1,000 daily KV lists.
            (attempt, pause) = (attempt + 1, (pause * 2).min(Duration::from_secs(10)));
        }
    }
}
