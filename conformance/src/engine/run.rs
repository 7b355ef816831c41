//! What the cases of one run share.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::BTreeSet;
use std::rc::Rc;

use tokio::sync::{Mutex, RwLock};

use super::memo::Memos;
use super::reached::Reached;
use crate::config::Config;
use crate::connection::Connection;
use crate::history::{Asker, History};
use crate::model::{ClientRun, Outcome, Revision, Stop, ToolListCost, UsageError};
use crate::schema::Schemas;
use crate::secret::{Scrubber, Secret};
use crate::transport::Request;

pub(crate) struct Run {
    pub(crate) config: Rc<Config>,
    pub(crate) scrubber: Scrubber,
    pub(crate) connection: Connection,
    pub(crate) schemas: Schemas,
    pub(crate) memos: Memos,
    pub(crate) turns: Turns,
    /// The revisions that the server was found to speak, oldest first.
    pub(crate) spoken: OnceCell<Vec<Revision>>,
    pub(crate) reached: Reached,
    pub(crate) tool_list: Cell<Option<ToolListCost>>,
    /// Requests that take back what the run has registered.
    pub(crate) at_the_end: RefCell<Vec<Request>>,
    pub(crate) client_runs: RefCell<Vec<ClientRun>>,
    /// It is in every marker.
    pub(crate) name: String,
    writes: Cell<usize>,
    untried: RefCell<BTreeSet<String>>,
    notes: RefCell<Vec<String>>,
}

/// What cases that run side by side must take turns at.
#[derive(Default)]
pub(crate) struct Turns {
    /// Writes that overlap only on purpose keep a lost one in its own case.
    pub(crate) write: Mutex<()>,
    /// A server may allow one GET stream at a time, and may not tell the run's sessions apart.
    pub(crate) get_stream: Mutex<()>,
    /// Outside a session, a server with one shared transport mixes up requests with the same id.
    pub(crate) fixed_ids: Mutex<()>,
    /// What one case leaves of a grant goes to the next.
    pub(crate) grants: Mutex<()>,
    /// The cases of a contract's `[write]` tables share this. Each later one waits for all that
    /// were declared before it, so the entities get the writes that are left.
    pub(crate) contract: RwLock<()>,
}

impl Run {
    pub(crate) fn new(config: &Config) -> Result<Rc<Self>, UsageError> {
        config.check()?;
        let mut config = config.clone();
        if config.oauth.is_some() {
            // Cases see that there is a token, and the connection sends the one of the moment.
            config.token = Some(Secret::new("mcp-conform-not-yet-signed-in"));
        }
        let (scrubber, config) = (config.scrubber(), Rc::new(config));
        let (at_the_end, schemas, memos, turns, spoken, tool_list, writes, untried, notes) =
            Default::default();
        Ok(Rc::new(Self {
            connection: Connection::new(Rc::clone(&config), scrubber.clone()),
            reached: Reached::default(),
            name: format!("{:06x}", rand::random::<u32>() >> 8),
            scrubber,
            config,
            at_the_end,
            schemas,
            memos,
            turns,
            spoken,
            tool_list,
            client_runs: RefCell::default(),
            writes,
            untried,
            notes,
        }))
    }

    /// Leaves no session, process or registration behind.
    pub(crate) async fn end(&self) {
        self.connection.end_sessions().await;
        for request in self.at_the_end.take() {
            self.connection.send(request, Asker::SignIn).await;
        }
    }

    pub(crate) fn history(&self) -> &History {
        self.connection.history()
    }

    pub(crate) fn next_number(&self) -> u64 {
        self.connection.next_number()
    }

    /// Returns writes to the budget once they are shown not to have been stored.
    pub(crate) fn refund_writes(&self, count: usize) {
        self.writes.update(|writes| writes.saturating_sub(count));
    }

    pub(crate) fn writes_left(&self) -> usize {
        self.config.max_writes.saturating_sub(self.writes.get())
    }

    /// Skips `case` if there is none left.
    pub(super) fn spend_a_write(&self, case: &str) -> Outcome {
        if self.writes_left() == 0 {
            return Err(self.leave_untried(case.to_owned()));
        }
        self.writes.update(|writes| writes + 1);
        Ok(())
    }

    /// Has the report say that the budget of writes had no room for `what`, and returns a skip.
    pub(crate) fn leave_untried(&self, what: String) -> Stop {
        self.untried.borrow_mut().insert(what);
        Stop::skip("--max-writes left no room for it")
    }

    /// Adds a sentence to the notes of the report.
    pub(crate) fn note(&self, sentence: String) {
        self.notes.borrow_mut().push(sentence);
    }

    /// The notes, safe to print.
    pub(crate) fn notes(&self) -> Vec<String> {
        let untried = Vec::from_iter(self.untried.borrow().iter().cloned()).join("; ");
        let limit = self.config.max_writes;
        let untried = (!untried.is_empty())
            .then(|| format!("Left untried by --max-writes {limit}: {untried}."));
        let notes = self.notes.borrow();
        notes
            .iter()
            .chain(&untried)
            .map(|note| self.scrubber.line(note))
            .collect()
    }
}
