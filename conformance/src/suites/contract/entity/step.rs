//! A sequence of calls as data, so that it can be played again with parts left out.

use crate::schema::Style;

/// Names a thing within one sequence, before it has an id.
pub(super) type Slot = usize;

/// The calls that are made at once, each by a client of its own. Most steps have one.
pub(super) type Calls = Vec<Op>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) enum User {
    Owner,
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Op {
    pub(super) user: User,
    pub(super) action: Action,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Action {
    /// For a slot that is taken, it uses the same chosen id again.
    Create(Slot, Input),
    Update(Slot, Input),
    Delete(Slot),
    Get(Slot),
    List,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Input {
    pub(super) style: Style,
    /// If it breaks the tool's schema, the number of the way in which it does.
    pub(super) invalid: Option<usize>,
    /// Decides all about the values but their markers.
    pub(super) seed: u64,
}

impl Op {
    pub(super) fn slot(self) -> Option<Slot> {
        match self.action {
            Action::Create(slot, _)
            | Action::Update(slot, _)
            | Action::Delete(slot)
            | Action::Get(slot) => Some(slot),
            Action::List => None,
        }
    }

    pub(super) fn input(self) -> Option<Input> {
        match self.action {
            Action::Create(_, input) | Action::Update(_, input) => Some(input),
            _ => None,
        }
    }

    pub(super) fn with_style(mut self, style: Style) -> Self {
        if let Action::Create(_, input) | Action::Update(_, input) = &mut self.action {
            input.style = style;
        }
        self
    }

    pub(super) fn is_invalid(self) -> bool {
        self.input().is_some_and(|input| input.invalid.is_some())
    }

    pub(super) fn is_write(self) -> bool {
        !matches!(self.action, Action::Get(_) | Action::List)
    }

    pub(super) fn is_create(self) -> bool {
        matches!(self.action, Action::Create(..))
    }

    pub(super) fn is_delete(self) -> bool {
        matches!(self.action, Action::Delete(_))
    }
}

pub(super) fn writes(step: &Calls) -> bool {
    step.iter().any(|op| op.is_write())
}
