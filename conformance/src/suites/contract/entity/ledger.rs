//! What one entity's sequences pass on to each other.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use super::breach::Rule;
use super::existing::Existing;
use super::model::Thing;
use crate::engine::Target;
use crate::model::{Exchange, Outcome};

const MAX_NAMED_LEFTOVERS: usize = 12;
const SHORTEST_WAIT: Duration = Duration::from_millis(250);

#[derive(Default)]
pub(super) struct Ledger {
    pub(super) existing: Existing,
    /// A sentence on a create that answered with the id of an earlier thing. No other is then sent.
    pub(super) overwritten: Option<String>,
    /// How the hashes fared after the writes so far, with the calls that led to a wrong one.
    pub(super) hashes: Option<(Outcome, Vec<Exchange>)>,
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
    pub(super) refused_valid: usize,
}

impl Ledger {
    /// How long to wait where no verdict depends on it. All of `--settle` would make shrinking take hours.
    pub(super) fn short_wait(&self, settle: Duration) -> Duration {
        (self.lag * 2).max(SHORTEST_WAIT).min(settle)
    }

    /// A sentence for each reason that something was not deleted.
    pub(super) fn leftovers(&self, target: &Target, name: &str) -> Vec<String> {
        let mut by_reason = BTreeMap::<_, Vec<_>>::new();
        for (label, why) in &self.left_behind {
            by_reason.entry(why).or_default().push(label.as_str());
        }
        let prefix = target.marker_prefix();
        let sentences = by_reason.into_iter().flat_map(|(why, labels)| {
            let sentence = |some: &[&str]| format!("Not deleted, since {why}: {name} with {}. This run's text starts with {prefix}.", some.join(", "));
            labels.chunks(MAX_NAMED_LEFTOVERS).map(sentence).collect::<Vec<_>>()
        });
        sentences.collect()
    }
}
