//! The exchanges of a run in the order of their ends, and what can be told from them.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use serde_json::Value;

use super::observations::Observations;
use super::{Answer, Asker, Entry, ExchangeId};
use crate::model::{Exchange, Revision};
use crate::secret::Token;
use crate::transport::{Reply, Request, SessionId, Trouble, trouble_in};

const LAST_ANSWERED: usize = 3;
/// As many as can be in flight.
const FIRST_UNANSWERED: usize = 8;
const LISTINGS: [&str; 3] = ["tools/list", "resources/list", "prompts/list"];

#[derive(Default)]
pub(crate) struct History {
    entries: RefCell<Vec<Rc<Entry>>>,
    /// What the first handshake on each revision declared.
    capabilities: RefCell<HashMap<Revision, Rc<Value>>>,
    pub(crate) observations: Observations,
}

/// The requests on either side of a moment when the server went down.
#[derive(Default)]
pub(crate) struct LastRequests {
    pub(crate) answered: Vec<Exchange>,
    pub(crate) unanswered: Vec<Exchange>,
}

impl History {
    pub(crate) fn add(
        &self,
        asker: Asker,
        request: Rc<Request>,
        result: &Result<Reply, Trouble>,
        is_a_repeat: bool,
        lines: Exchange,
    ) -> Rc<Entry> {
        if let (Some(revision), Ok(reply), true) =
            (request.revision, result, request.is_handshake())
            && let Ok(result) = reply.result()
        {
            let mut declared = self.capabilities.borrow_mut();
            declared
                .entry(revision)
                .or_insert_with(|| Rc::new(result["capabilities"].clone()));
        }
        let entry = Rc::new(Entry {
            id: self.next_id(),
            asker,
            answer: Answer::of(result),
            trouble: trouble_in(result, &request),
            request,
            is_a_repeat,
            lines,
        });
        self.entries.borrow_mut().push(Rc::clone(&entry));
        entry
    }

    /// Marks this moment.
    pub(crate) fn next_id(&self) -> ExchangeId {
        ExchangeId(self.entries.borrow().len())
    }

    /// Oldest first.
    pub(crate) fn entries(&self) -> impl DoubleEndedIterator<Item = Rc<Entry>> {
        (0..self.next_id().0).map(|place| Rc::clone(&self.entries.borrow()[place]))
    }

    /// Null before any handshake.
    pub(crate) fn capabilities(&self, revision: Revision) -> Rc<Value> {
        self.capabilities
            .borrow()
            .get(&revision)
            .cloned()
            .unwrap_or_default()
    }

    /// The newest revision on which a handshake has been served.
    pub(crate) fn working_revision(&self) -> Option<Revision> {
        let handshakes = self
            .entries()
            .filter(|it| it.is_served() && it.request.is_handshake());
        handshakes.filter_map(|it| it.request.revision).max()
    }

    /// Whether a GET of the target's own URL has been answered, as for a server that is not MCP.
    pub(crate) fn answers_a_get(&self) -> bool {
        self.entries().any(|it| {
            it.trouble.is_none() && it.request.revision.is_none() && it.request.url.is_none()
        })
    }

    pub(crate) fn has_accepted(&self, token: Token) -> bool {
        self.entries()
            .any(|it| it.is_served() && it.request.token == Some(token))
    }

    /// A list method that has worked. Unlike the handshake, it is seldom public.
    pub(crate) fn working_listing(
        &self,
        token: Option<Token>,
        revision: Revision,
    ) -> Option<&'static str> {
        let is_alike = |it: &Rc<Entry>| {
            it.is_served() && (it.request.token, it.request.revision) == (token, Some(revision))
        };
        self.entries().filter(is_alike).find_map(|it| {
            LISTINGS
                .into_iter()
                .find(|method| *method == it.request.rpc_method())
        })
    }

    /// The refusal of a listing or a call that an ordinary client with `main` would make too.
    pub(crate) fn lockout(&self, main: Token) -> Option<Exchange> {
        let correct = self.entries().filter(|it| {
            it.asker != Asker::Control && it.request.revision.is_some() && !it.request.is_modified
        });
        correct.rev().find_map(|it| {
            match (it.request.token, it.answer, it.request.rpc_method()) {
                (None, Answer::Other(401), _) | (None, Answer::Other(403), "tools/list") => {
                    Some(Some(it.lines.clone()))
                }
                (Some(token), Answer::Other(401 | 403), "tools/list") if token == main => {
                    Some(Some(it.lines.clone()))
                }
                (Some(_), Answer::Result, "tools/list") => Some(None),
                _ => None,
            }
        })?
    }

    /// How many requests met trouble, and were answered when repeated.
    pub(crate) fn cures(&self) -> usize {
        self.entries()
            .filter(|it| it.is_a_repeat && it.trouble.is_none())
            .count()
    }

    /// Whether the server has been anything but steady since `moment`.
    pub(crate) fn has_trouble_since(&self, moment: ExchangeId) -> bool {
        let mut since = self.entries().rev().take_while(|it| it.id >= moment);
        since.any(|it| {
            (it.is_a_repeat && it.trouble.is_none())
                || (it.asker == Asker::Control && it.trouble.is_some())
        })
    }

    /// Controls are left out, since they are not what did the damage.
    pub(crate) fn last_requests(&self, before: ExchangeId) -> LastRequests {
        let is_a_suspect =
            |it: &Rc<Entry>| it.id < before && !matches!(it.asker, Asker::Control | Asker::SignIn);
        let all: Vec<_> = self.entries().filter(is_a_suspect).collect();
        let end = all
            .iter()
            .rposition(|it| it.is_answered())
            .map_or(0, |last| last + 1);
        let lines = |it: &Rc<Entry>| it.lines.clone();
        let answered = all.iter().rev().filter(|it| it.is_answered());
        let mut answered: Vec<_> = answered.take(LAST_ANSWERED).map(lines).collect();
        answered.reverse();
        let unanswered = all[end..]
            .iter()
            .take(FIRST_UNANSWERED)
            .map(lines)
            .collect();
        LastRequests {
            answered,
            unanswered,
        }
    }

    /// The last reads that a session took without trouble, oldest first.
    pub(crate) fn last_reads_in(&self, session: &SessionId) -> Vec<Rc<Entry>> {
        let is_a_read = |it: &Rc<Entry>| {
            it.request.session.as_ref() == Some(session)
                && it.asker != Asker::Control
                && it.trouble.is_none()
                && !it.request.is_write
        };
        let mut reads: Vec<_> = self
            .entries()
            .rev()
            .filter(is_a_read)
            .take(LAST_ANSWERED)
            .collect();
        reads.reverse();
        reads
    }
}
