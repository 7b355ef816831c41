//! How a sequence goes wrong.

use super::step::Slot;
use crate::model::Stop;

/// What one case of the entities holds a server to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Rule {
    ReadBack,
    Update,
    Delete,
    UniqueIds,
    Paging,
    Refused,
    Private,
    Concurrent,
    OwnAnswers,
    StillReadable,
    Hash,
}

/// A broken rule.
#[derive(Clone, Debug)]
pub(super) struct Breach {
    pub(super) rule: Rule,
    /// The thing that shows it, if one does.
    pub(super) slot: Option<Slot>,
    pub(super) stop: Stop,
    /// A store that lags could look the same.
    pub(super) may_pass: bool,
    /// Why it may be the contract's mistake, which makes it inconclusive if it lasts.
    pub(super) excuse: Option<String>,
}

/// Why a sequence ends early.
#[derive(Clone, Debug)]
pub(super) enum Halt {
    Breach(Breach),
    /// The contract is mistaken, or the server cannot be asked.
    Stop(Stop),
}

impl From<Stop> for Halt {
    fn from(stop: Stop) -> Self {
        Self::Stop(stop)
    }
}

pub(super) type Judgement = Result<(), Halt>;

/// A breach that has to outlast `--settle`.
pub(super) fn wrong_for_now(rule: Rule, slot: Option<Slot>, stop: Stop) -> Judgement {
    Err(Halt::Breach(Breach {
        rule,
        slot,
        stop,
        may_pass: true,
        excuse: None,
    }))
}

pub(super) fn wrong_for_good(rule: Rule, slot: Slot, stop: Stop) -> Judgement {
    Err(Halt::Breach(Breach {
        rule,
        slot: Some(slot),
        stop,
        may_pass: false,
        excuse: None,
    }))
}
