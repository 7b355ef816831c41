//! One client's ordinary use of one server, and how it compares with its use of a correct one.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// Each visit that hangs holds one of these places for a step's whole time.
pub const AT_ONCE: usize = 32;
/// A step takes a few milliseconds of work, so one that takes this long has hung.
pub const STEP_SECONDS: u64 = 20;
/// Few enough that a busy machine reaches the last within a step's time.
pub const MAX_PAGES: usize = 8;
/// The value of each required argument of a prompt.
pub const ARGUMENT: &str = "café ☃";

/// What a client's script reads. It writes an array with a [`Visit`] for each of `visits`.
#[derive(Serialize)]
pub struct Plan<'a> {
    pub visits: Vec<PlannedVisit<'a>>,
    pub at_once: usize,
    pub step_seconds: u64,
    pub max_pages: usize,
    pub argument: &'a str,
}

#[derive(Serialize)]
pub struct PlannedVisit<'a> {
    pub url: &'a str,
    pub mode: Mode,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    /// The SDK's first major version, which has only `initialize`.
    V1,
    /// `initialize`.
    Legacy,
    /// `server/discover`, and `initialize` if that does not work.
    Auto,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Step {
    Connect,
    #[serde(rename = "list tools")]
    ListTools,
    #[serde(rename = "list resources")]
    ListResources,
    #[serde(rename = "list templates")]
    ListTemplates,
    #[serde(rename = "list prompts")]
    ListPrompts,
    Call,
    Read,
    #[serde(rename = "get prompt")]
    GetPrompt,
    Close,
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

#[derive(Debug, Default, Deserialize)]
pub struct Visit {
    /// The revision that was agreed on.
    pub revision: Option<String>,
    pub seen: BTreeMap<Step, Vec<Item>>,
    /// What ended the visit early.
    pub failure: Option<Failure>,
}

/// The name of a listed item, or the content of a result.
#[derive(Debug, Deserialize)]
pub struct Item {
    pub text: Vec<String>,
    pub structured: Option<Value>,
}

#[derive(Debug, Deserialize)]
pub struct Failure {
    pub step: Step,
    /// `None` if it hung.
    pub error: Option<String>,
}

#[derive(Clone, Copy)]
pub enum Outcome {
    Ok,
    /// It works, but on another revision than with the correct server.
    OtherRevision,
    /// The client gets no further with the correct server.
    NotApplicable,
    Fails(Step),
    Hangs(Step),
    Wrong(Step),
}

impl Visit {
    pub fn seen(&self, step: Step) -> &[Item] {
        self.seen.get(&step).map_or(&[], Vec::as_slice)
    }

    /// How it ended, whatever the data.
    pub fn alone(&self) -> Outcome {
        match &self.failure {
            None => Outcome::Ok,
            Some(Failure { step, error: None }) => Outcome::Hangs(*step),
            Some(Failure { step, .. }) => Outcome::Fails(*step),
        }
    }

    /// The first thing that went worse than in the same client's visit to the correct server.
    pub fn beside(&self, control: &Self) -> Outcome {
        let finished = |visit: &Self, step| {
            visit
                .failure
                .as_ref()
                .is_none_or(|failure| step < failure.step)
        };
        let mut steps = control.seen.keys().copied();
        let wrong = steps.find(|&step| {
            finished(self, step) && finished(control, step) && !self.has_all_of(control, step)
        });
        match (wrong, &self.failure) {
            (Some(step), _) => Outcome::Wrong(step),
            (None, Some(failure)) if finished(control, failure.step) => self.alone(),
            _ if control.failure.is_some() => Outcome::NotApplicable,
            _ if self.revision != control.revision => Outcome::OtherRevision,
            _ => Outcome::Ok,
        }
    }

    /// A mutant may add or rename items, so a list need only be as long. A result must have the
    /// same text or the same structured content.
    fn has_all_of(&self, control: &Self, step: Step) -> bool {
        let (ours, theirs) = (self.seen(step), control.seen(step));
        if step < Step::Call {
            let names: BTreeSet<_> = ours.iter().map(|item| &item.text).collect();
            return names.len() >= theirs.len();
        }
        theirs.iter().all(|wanted| {
            ours.iter().any(|item| {
                item.text == wanted.text
                    || (item.structured.is_some() && item.structured == wanted.structured)
            })
        })
    }
}
