//! Lets a run that is told to stop delete what it has made first.

use std::cell::{Cell, RefCell};

use tokio::sync::{Mutex, MutexGuard};

/// Shared between whoever catches the signal and a case that has things on the server.
#[derive(Default)]
pub(crate) struct CleanUp {
    is_asked_for: Cell<bool>,
    guard: Mutex<()>,
    notes: RefCell<Vec<String>>,
}

impl CleanUp {
    /// A signal does not end the run while this is held.
    pub(crate) async fn hold(&self) -> MutexGuard<'_, ()> {
        self.guard.lock().await
    }

    pub(crate) fn is_held(&self) -> bool {
        self.guard.try_lock().is_err()
    }

    pub(crate) fn is_asked_for(&self) -> bool {
        self.is_asked_for.get()
    }

    /// `sentence` is safe to print.
    pub(crate) fn add_note(&self, sentence: String) {
        self.notes.borrow_mut().push(sentence);
    }

    /// Waits for the clean-up, and returns a sentence on what it could not delete or found changed.
    pub(crate) async fn ask(&self) -> Vec<String> {
        self.is_asked_for.set(true);
        let _done = self.guard.lock().await;
        self.notes.take()
    }
}
