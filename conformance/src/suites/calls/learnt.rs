//! All that the calls of a run have shown.

use std::collections::HashMap;
use std::time::Duration;

use serde_json::Value;

use super::faults::{Fault, HIDDEN_ARGUMENT, NO_HANDLER};
use super::form::Path;
use super::offer::Gap;
use super::pool::{Pool, Trust};
use crate::model::Exchange;
use crate::suites::checks::errors::Said;
use crate::suites::checks::sizes::Sizes;

/// A server decides how many there could be.
const MAX_FAULTS_PER_OFFER: usize = 6;

#[derive(Clone, Default)]
pub(super) struct Learnt {
    pub(super) pool: Pool,
    /// One for each offer.
    pub(super) progress: Vec<Progress>,
    pub(super) calls: usize,
}

/// How far the run has got with one tool, prompt or template.
#[derive(Clone, Default)]
pub(super) struct Progress {
    /// The first call that succeeded, from which the others differ in one thing.
    pub(super) base: Option<Base>,
    /// The arguments of its first call.
    pub(super) first_try: Option<Value>,
    pub(super) is_answered: bool,
    pub(super) calls: usize,
    pub(super) time: Duration,
    /// By a hash of the arguments, so that no call is made twice.
    pub(super) tried: HashMap<u64, Ending>,
    /// The hashes of arguments that turned out not to fit the schema.
    pub(super) invalid: Vec<u64>,
    /// The values that its refusals named as the cause.
    pub(super) refused: Vec<(Path, Value)>,
    /// How sure the call was whose refusal the gap quotes.
    pub(super) refused_trust: Option<Trust>,
    /// The values that its refusals named as better.
    pub(super) offered: Vec<String>,
    /// The optional parts that they asked for.
    pub(super) wanted: Vec<usize>,
    /// Why no call has succeeded, or why some were not made.
    pub(super) gap: Option<Gap>,
    /// It has hung or killed the server, or has no handler, so it is called no more.
    pub(super) is_closed: bool,
    pub(super) was_sent_outside: bool,
    pub(super) sizes: Option<Sizes>,
    pub(super) faults: Vec<Fault>,
}

#[derive(Clone)]
pub(super) struct Base {
    pub(super) arguments: Value,
    /// For each place that has a value: how sure that was, and the list that it is from.
    pub(super) origins: Vec<(Path, Trust, Option<usize>)>,
}

/// How a call ended.
#[derive(Clone)]
pub(super) struct Ending {
    pub(super) said: Said,
    /// The SDK withheld the exception, and `said` is from the server's log.
    pub(super) is_from_the_log: bool,
    pub(super) exchanges: Vec<Exchange>,
}

impl Progress {
    /// Keeps one fault for each cause.
    pub(super) fn add(&mut self, fault: Fault) {
        let faults = &mut self.faults;
        match faults.iter().position(|it| it.cause == fault.cause) {
            Some(known) if fault.is_plainer_than(&faults[known]) => {
                let follows_a_write = fault.follows_a_write
                    && (faults[known].follows_a_write
                        || !faults[known].is_ordinary && fault.is_ordinary);
                faults[known] = Fault {
                    follows_a_write,
                    ..fault
                };
            }
            Some(_) => {}
            None => {
                faults.push(fault);
                faults.sort_by_key(|it| !it.is_ordinary);
                faults.truncate(MAX_FAULTS_PER_OFFER);
            }
        }
    }

    /// The faults in the light of all its calls.
    pub(super) fn findings(&self) -> impl Iterator<Item = &Fault> {
        // One success shows that it has a handler, and that its schema hides nothing that it needs.
        let is_disproved = |it: &&Fault| {
            self.is_answered
                && [NO_HANDLER, HIDDEN_ARGUMENT].contains(&it.kind)
                && it.sign.is_none()
        };
        self.faults.iter().filter(move |it| !is_disproved(it))
    }
}
