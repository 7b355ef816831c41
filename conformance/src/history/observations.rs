//! What the rules that watch a whole run have seen.

use std::cell::RefCell;
use std::cmp::Reverse;
use std::collections::HashMap;

use super::Asker;
use crate::model::{Exchange, Outcome, Revision, Severity, Stop, severity};

/// A server decides how many there could be.
const MAX_FOR_A_RULE: usize = 16;

/// How one rule found one reply, or one step of the sign-in.
#[derive(Clone)]
pub(crate) struct Observation {
    pub(crate) outcome: Outcome,
    pub(crate) asker: Asker,
    /// The tool whose answer broke the rule, for the rules on calls.
    pub(crate) tool: Option<String>,
    pub(crate) exchanges: Vec<Exchange>,
}

/// The id of a rule's case, and the revision if it has one.
type Rule = (&'static str, Option<Revision>);

#[derive(Default)]
pub(crate) struct Observations(RefCell<HashMap<Rule, Vec<Observation>>>);

impl Observations {
    /// Keeps `outcome` unless one like it is known.
    pub(crate) fn add(&self, rule: Rule, outcome: Outcome, asker: Asker, exchanges: &[Exchange]) {
        self.add_for(None, rule, outcome, asker, exchanges);
    }

    /// The same, keeping one finding for each tool.
    pub(crate) fn add_for(
        &self,
        tool: Option<&str>,
        rule: Rule,
        outcome: Outcome,
        asker: Asker,
        exchanges: &[Exchange],
    ) {
        let tool = tool.filter(|_| matches!(outcome, Err(Stop::Violation(_))));
        let kind = |outcome: &Outcome| -> (Severity, _) {
            let finding = outcome.as_ref().err().and_then(|stop| stop.finding());
            (severity(outcome), finding.and_then(|finding| finding.flaw))
        };
        let mut all = self.0.borrow_mut();
        let known = all.entry(rule).or_default();
        if known
            .iter()
            .all(|it| kind(&it.outcome) != kind(&outcome) || it.tool.as_deref() != tool)
        {
            let exchanges = exchanges.to_vec();
            known.push(Observation {
                outcome,
                asker,
                tool: tool.map(str::to_owned),
                exchanges,
            });
            known.sort_by_key(|it| Reverse(severity(&it.outcome)));
            known.truncate(MAX_FOR_A_RULE);
        }
    }

    /// Worst first.
    pub(crate) fn of(&self, rule: Rule) -> Vec<Observation> {
        self.0.borrow().get(&rule).cloned().unwrap_or_default()
    }
}
