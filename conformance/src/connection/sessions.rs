//! The sessions that the run has opened, and those that have taken their places.

use std::collections::HashMap;

use super::Sender;
use crate::model::{Exchange, Revision};
use crate::secret::Token;
use crate::transport::SessionId;

/// A restart loses every session once, and clients recover from that.
const MAX_LOSSES: usize = 3;

#[derive(Clone)]
pub(super) struct Open {
    pub(super) id: SessionId,
    pub(super) sender: Sender,
    /// A probe opened it with no valid token, so the server may refuse it to the real one.
    is_a_strangers: bool,
    /// Its process has ended, so it has to be opened again before it is used.
    pub(super) is_stopped: bool,
    /// `None` once its loss would say nothing new. Otherwise the losses before it was opened, since
    /// the sessions that were open at a loss went with it.
    pub(super) counts_after: Option<usize>,
}

#[derive(Default)]
pub(super) struct Sessions {
    pub(super) open: Vec<Open>,
    successors: HashMap<SessionId, SessionId>,
    /// The exchange that showed each loss.
    pub(super) losses: Vec<Exchange>,
    pub(super) was_any_opened: bool,
}

impl Sessions {
    pub(super) fn add(&mut self, id: SessionId, sender: &Sender, is_a_strangers: bool) {
        self.was_any_opened = true;
        if self.find(&id).is_none() {
            self.open.push(Open {
                sender: sender.past_handshake(Some(id.clone())),
                id,
                is_a_strangers,
                is_stopped: false,
                counts_after: Some(self.losses.len()),
            });
        }
    }

    pub(super) fn find(&mut self, id: &SessionId) -> Option<&mut Open> {
        self.open.iter_mut().find(|open| open.id == *id)
    }

    pub(super) fn remove(&mut self, id: &SessionId) {
        self.open.retain(|open| open.id != *id);
    }

    /// `id` itself, unless another session has taken its place.
    pub(super) fn current(&self, id: &SessionId) -> SessionId {
        self.successors.get(id).unwrap_or(id).clone()
    }

    pub(super) fn replace(&mut self, old: &SessionId, new: &SessionId) {
        // Some servers have one id for everyone.
        if old != new {
            self.remove(old);
        }
        self.successors.insert(old.clone(), old.clone());
        let followers = self.successors.values_mut().filter(|known| *known == old);
        followers.for_each(|known| *known = new.clone());
    }

    pub(super) fn newest(&self, token: Token, revision: Revision) -> Option<Sender> {
        let is_alike = |open: &&Open| {
            (open.sender.token, open.sender.revision) == (Some(token), revision)
                && !open.is_a_strangers
        };
        self.open
            .iter()
            .rfind(is_alike)
            .map(|open| open.sender.clone())
    }

    /// Says whether that is one loss too many.
    pub(super) fn count_loss(&mut self, exchange: Exchange) -> bool {
        self.losses.push(exchange);
        self.losses.len() == MAX_LOSSES
    }
}
