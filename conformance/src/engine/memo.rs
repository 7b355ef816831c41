//! Work that several cases need, done once. Its result never changes.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::panic::Location;
use std::rc::Rc;

use tokio::sync::OnceCell;

use crate::history::Entry;
use crate::model::{Exchange, Outcome, Revision};

/// What tells one piece of work from another.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Work {
    /// The line of code that asks for it. A suite of the user's has only its `argument`.
    pub(super) site: Option<&'static Location<'static>>,
    /// A hash of what it is done for.
    pub(super) argument: u64,
    pub(super) revision: Option<Revision>,
    /// Cases that are being repeated use it too, though they share nothing else with earlier rounds.
    pub(super) lasts: bool,
}

pub(super) struct Done {
    pub(super) outcome: Outcome<Rc<dyn Any>>,
    pub(super) shown: Vec<Exchange>,
    pub(super) sent: Vec<Rc<Entry>>,
}

/// By the work, and by whether it is for cases that are being repeated.
type Results = HashMap<(Work, bool), Rc<OnceCell<Done>>>;

#[derive(Default)]
pub(crate) struct Memos {
    results: RefCell<Results>,
    is_repeating: Cell<bool>,
}

impl Memos {
    pub(super) fn of(&self, work: Work) -> Rc<OnceCell<Done>> {
        let key = (work, self.is_repeating.get() && !work.lasts);
        Rc::clone(self.results.borrow_mut().entry(key).or_default())
    }

    /// A case that is repeated shares nothing with its earlier rounds. What went wrong before a
    /// repeat is not carried past it.
    pub(crate) fn begin_round(&self, repeats: usize) {
        let was_repeating = self.is_repeating.replace(repeats > 0);
        if repeats > 0 || was_repeating {
            self.results
                .borrow_mut()
                .retain(|(_, is_of_a_repeat), done| {
                    let is_sound = done.get().is_some_and(|done| {
                        done.outcome.is_ok() && !done.sent.iter().any(|it| it.is_in_doubt())
                    });
                    is_sound && !(*is_of_a_repeat && repeats > 1)
                });
        }
    }

    pub(crate) fn clear(&self) {
        self.results.take();
    }
}
