//! The body of every case that only reports what the history holds.

use std::collections::HashSet;

use crate::engine::{Part, Target};
use crate::history::Asker;
use crate::model::{Outcome, Revision, Stop, worst};

/// The worst that has been seen of the case's own rule, with the exchange that showed it.
pub(crate) fn observed(target: &Target, revision: Option<Revision>) -> Outcome {
    let Asker::Case { id, .. } = target.asker else {
        return Err(Stop::skip("no case asks"));
    };
    let seen = target.run.history().observations.of((id, revision));
    let Some(first) = seen.first() else {
        return Err(Stop::skip(match revision {
            Some(_) => "no tool was called",
            None => "the run did not take this step",
        }));
    };
    target.record(first.exchanges.iter().cloned());
    let mut tools = HashSet::new();
    let parts = seen.iter().filter_map(|it| {
        Some(Part {
            subject: it.tool.clone().filter(|tool| tools.insert(tool.clone()))?,
            outcome: it.outcome.clone(),
            exchanges: it.exchanges.clone(),
        })
    });
    target.parts.borrow_mut().extend(parts);
    worst(seen.into_iter().map(|it| it.outcome))
}
