//! What the cases of one run share.

use std::any::{Any, TypeId};
use std::cell::{Cell, RefCell};
use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use tokio::sync::{Mutex, OnceCell};

use super::pacing::Pacer;
use super::{Attempt, Case, Marks, Target};
use crate::config::Config;
use crate::model::{Exchange, Outcome, Revision, Stop, ToolListCost, UsageError};
use crate::schema::Schemas;
use crate::secret::{Scrubber, Secret};
use crate::transport::stdio::Stdio;
use crate::transport::{Http, Reply, Request, Trouble};

/// Starts the keys under which the handshake of a session is shared.
pub(crate) const OF_A_SESSION: &str = "session: ";

/// What is shared, on which revision, and whether by cases that are being repeated.
type MemoKey = (String, Option<Revision>, bool);
type Memo = OnceCell<(Outcome<Rc<dyn Any>>, Vec<Exchange>, Marks)>;

pub(crate) struct Run {
    pub(crate) config: Rc<Config>,
    pub(crate) scrubber: Scrubber,
    pub(crate) http: Http,
    /// If there is one, every request goes to it.
    pub(crate) stdio: Option<Stdio>,
    pub(crate) pacer: Pacer,
    pub(crate) schemas: Schemas,
    /// Writes that overlap only on purpose keep a lost one in its own case.
    pub(crate) write_lock: Mutex<()>,
    pub(crate) tool_list: Cell<Option<ToolListCost>>,
    /// It is in every marker.
    pub(crate) name: String,
    counter: Cell<u64>,
    writes: Cell<usize>,
    untried: RefCell<BTreeSet<String>>,
    notes: RefCell<Vec<String>>,
    is_repeating: Cell<bool>,
    memos: RefCell<HashMap<MemoKey, Rc<Memo>>>,
    states: RefCell<HashMap<TypeId, Rc<dyn Any>>>,
}

impl Run {
    pub(crate) fn new(config: &Config) -> Result<Rc<Self>, UsageError> {
        config.check()?;
        let mut config = config.clone();
        if config.oauth.is_some() {
            // Cases see that there is a token, and the transport sends the one of the moment.
            config.token = Some(Secret::new("mcp-conform-not-yet-signed-in"));
        }
        let (scrubber, config) = (config.scrubber(), Rc::new(config));
        Ok(Rc::new(Self {
            http: Http::new(Rc::clone(&config), scrubber.clone()),
            stdio: config
                .stdio
                .as_ref()
                .map(|_| Stdio::new(Rc::clone(&config), scrubber.clone())),
            scrubber,
            pacer: Pacer::new(config.settle),
            config,
            schemas: Schemas::default(),
            write_lock: Mutex::default(),
            tool_list: Cell::new(None),
            name: format!("{:06x}", rand::random::<u32>() >> 8),
            counter: Cell::new(1000),
            writes: Cell::new(0),
            untried: RefCell::default(),
            notes: RefCell::default(),
            is_repeating: Cell::new(false),
            memos: RefCell::default(),
            states: RefCell::default(),
        }))
    }

    pub(crate) fn target(
        self: &Rc<Self>,
        case: Option<&'static Case>,
        revision: Option<Revision>,
    ) -> Target {
        Target {
            run: Rc::clone(self),
            case,
            revision,
            attempt: Attempt::Only,
            marks: Rc::default(),
            exchanges: RefCell::default(),
            parts: RefCell::default(),
        }
    }

    /// This run's one value of a type, in which a higher layer keeps what it has learnt.
    pub(crate) fn state<T: Default + 'static>(&self) -> Rc<T> {
        let mut states = self.states.borrow_mut();
        let state = states.entry(TypeId::of::<T>());
        let state = state.or_insert_with(|| Rc::new(T::default()));
        Rc::clone(state).downcast().unwrap_or_default()
    }

    /// Sends a request in its turn, and keeps no record of it. A 429 is waited out.
    pub(crate) async fn send(&self, request: &Request) -> Result<Reply, Trouble> {
        let attempt = async || {
            let reply = match &self.stdio {
                Some(stdio) => stdio.send(request).await?,
                None => self.http.send(request).await?,
            };
            match Trouble::in_reply(&reply, request) {
                Some(trouble) if !trouble.may_pass() && !request.judges_any_status => Err(trouble),
                _ => Ok(reply),
            }
        };
        self.pacer.pace(attempt).await
    }

    /// A case that is repeated gets new connections, and shares nothing with its earlier rounds.
    /// What went wrong before a repeat is not carried past it.
    pub(crate) fn begin_round(&self, repeats: usize) {
        let was_repeating = self.is_repeating.replace(repeats > 0);
        if repeats == 0 && !was_repeating {
            return;
        }
        self.memos
            .borrow_mut()
            .retain(|(.., is_of_a_repeat), memo| {
                let is_sound = memo
                    .get()
                    .is_some_and(|(outcome, _, marks)| outcome.is_ok() && !marks.met_trouble);
                is_sound && !(*is_of_a_repeat && repeats > 1)
            });
        if repeats > 0 {
            self.http.reconnect();
        }
    }

    pub(crate) fn forget(&self, key: &str, revision: Option<Revision>) {
        self.memos
            .borrow_mut()
            .remove(&self.memo_key(key, revision));
    }

    fn memo_key(&self, key: &str, revision: Option<Revision>) -> MemoKey {
        // Over stdio a session is a process, so a repeat keeps it, and the runner decides whether to restart it.
        let lasts = self.stdio.is_some() && key.starts_with(OF_A_SESSION);
        (key.to_owned(), revision, self.is_repeating.get() && !lasts)
    }

    pub(crate) fn next_number(&self) -> u64 {
        self.counter.replace(self.counter.get() + 1)
    }

    /// Returns writes to the budget once they are shown not to have been stored.
    pub(crate) fn refund_writes(&self, count: usize) {
        self.writes.update(|writes| writes.saturating_sub(count));
    }

    pub(crate) fn writes_left(&self) -> usize {
        self.config.max_writes.saturating_sub(self.writes.get())
    }

    /// Skips `case` if there is none left.
    pub(super) fn spend_a_write(&self, case: &Case) -> Outcome {
        if self.writes_left() == 0 {
            return Err(self.leave_untried(case.id.to_owned()));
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

    pub(super) fn memo(&self, key: &str, revision: Option<Revision>) -> Rc<Memo> {
        let mut memos = self.memos.borrow_mut();
        Rc::clone(memos.entry(self.memo_key(key, revision)).or_default())
    }
}
