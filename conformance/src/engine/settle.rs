//! Waits for a store that is only eventually consistent.

use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::Target;
use crate::config::Progress;
use crate::model::{Outcome, Stop};

impl Target {
    /// Repeats `check`, which must only read, until it finds no violation or `--settle` has passed.
    /// It is given the number of the attempt. Only the last attempt stays in the report.
    pub async fn settle<T>(&self, check: impl AsyncFn(usize) -> Outcome<T>) -> Outcome<T> {
        let outcome = self.settle_within(self.patience, check).await;
        outcome.map_err(|stop| self.after_settling(stop))
    }

    /// The same, for what an authorization server has to learn. That may lag also on this machine.
    pub(crate) async fn settle_sign_in<T>(
        &self,
        check: impl AsyncFn(usize) -> Outcome<T>,
    ) -> Outcome<T> {
        let limit = if self.patience.is_zero() {
            self.patience
        } else {
            self.config().settle
        };
        let outcome = self.settle_within(limit, check).await;
        outcome.map_err(|stop| outlasted(stop, self.config().settle))
    }

    /// Says of a violation that it outlasted `--settle`.
    pub(crate) fn after_settling(&self, stop: Stop) -> Stop {
        outlasted(stop, self.config().wait_for_data())
    }

    pub(crate) async fn settle_within<T>(
        &self,
        limit: Duration,
        check: impl AsyncFn(usize) -> Outcome<T>,
    ) -> Outcome<T> {
        let started = Instant::now();
        let kept = self.shown.borrow().len();
        let (mut attempt, mut pause) = (0, Duration::from_millis(100));
        loop {
            // The deciding attempt must begin after the deadline, however slow the earlier ones were.
            let is_last = started.elapsed() >= limit;
            let stop = match check(attempt).await {
                Err(stop @ Stop::Violation(_)) => stop,
                other => return other,
            };
            if is_last {
                return Err(stop);
            }
            let so_far = started.elapsed();
            let what = self.run.scrubber.line(&stop.reason());
            (self.config().on_progress)(Progress::Waiting {
                what,
                so_far,
                limit,
            });
            sleep(pause.min(limit.saturating_sub(so_far))).await;
            self.shown.borrow_mut().truncate(kept);
            // Each poll of a journal uses up one of a free account's 1,000 daily KV lists.
            (attempt, pause) = (attempt + 1, (pause * 2).min(Duration::from_secs(10)));
        }
    }
}

fn outlasted(stop: Stop, wait: Duration) -> Stop {
    match wait {
        Duration::ZERO => stop,
        wait => stop.hint(format!("It stayed so for all of --settle ({wait:?}).")),
    }
}
