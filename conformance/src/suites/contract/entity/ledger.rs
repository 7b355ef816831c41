//! What one entity's sequences pass on to each other.

use std::collections::BTreeSet;
use std::time::Duration;

use super::Rule;
use super::model::{Ids, Thing};

const SHORTEST_WAIT: Duration = Duration::from_millis(250);

#[derive(Default)]
pub(super) struct Ledger {
    /// The ids that are there and are not for a sequence to touch.
    pub(super) bystanders: Ids,
    /// The writes of the run that are kept for other entities.
    pub(super) writes_of_others: usize,
    /// Things whose last write may yet happen. They are cleaned up last.
    pub(super) in_doubt: Vec<Thing>,
    /// Each thing that is left on the server, and why.
    pub(super) left_behind: Vec<(String, &'static str)>,
    pub(super) tried: BTreeSet<Rule>,
    pub(super) broken: BTreeSet<Rule>,
    /// The longest that the store took to catch up.
    pub(super) lag: Duration,
    pub(super) unanswered_in_a_row: usize,
    /// How many valid writes were refused, or not answered.
    pub(super) turned_away: usize,
}

impl Ledger {
    /// How long to wait where no verdict depends on it. All of `--settle` would make shrinking take hours.
    pub(super) fn short_wait(&self, settle: Duration) -> Duration {
        (self.lag * 2).max(SHORTEST_WAIT).min(settle)
    }
}
