//! MCP over standard input and output. A request outside any session starts a process, and that
//! process is the session.

mod exchange;
mod framing;
mod pipe;
mod switchboard;

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::pin::pin;
use std::process::ExitStatus;
use std::rc::Rc;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures::future::{LocalBoxFuture, join_all};
use serde_json::{Value, json};
use tokio::sync::Semaphore;
use tokio::time::{Instant, timeout};

use self::exchange::{Sentinel, exchange, harmless_request};
use self::pipe::Pipe;
pub(crate) use self::pipe::TIME_TO_EXIT;
use self::switchboard::lock;
use super::request::Body;
use super::{Conduct, Ending, Misframing, Reply, Request, SessionId, Transport, Trouble};
use crate::config::Config;
use crate::launch::{LastOutput, Listing, Start};
use crate::model::Revision;

const CALLS_AT_ONCE: u32 = 8;
/// A request that takes longer than this no longer has the process to itself.
const LONGEST_TURN: Duration = Duration::from_secs(1);
/// What to assume until one process has started.
const USUAL_START: Duration = Duration::from_secs(4);

struct Session {
    pipe: Pipe,
    handshake: Request,
    /// Probes take turns, so that an answer with no id has one cause. Calls overlap.
    turns: Semaphore,
}

pub(crate) struct Stdio {
    config: Rc<Config>,
    sessions: RefCell<HashMap<SessionId, Rc<Session>>>,
    /// Those whose input has been closed, and when.
    ending: RefCell<Vec<(Rc<Session>, Instant)>>,
    counter: Cell<u64>,

    conduct: Arc<Mutex<Conduct>>,
}

impl Transport for Stdio {
    /// Each process has a bound of its own, in its turns.
    fn max_in_flight(&self) -> usize {
        Semaphore::MAX_PERMITS
    }

    fn send<'a>(&'a self, request: &'a Request) -> LocalBoxFuture<'a, Result<Reply, Trouble>> {
        Box::pin(async {
            match &request.session {
                _ if request.body == Body::Empty => Err(Trouble::NeedsHttp),
                Some(id) => {
                    let session = self.session(id).ok_or(Trouble::SessionsKeepGettingLost)?;
                    self.send_in_turn(&session, request).await
                }
                None => self.open(request).await,
            }
        })
    }

    fn end(&self, id: &SessionId) -> bool {
        if let Some(session) = self.session(id) {
            self.leave(session);
        }
        true
    }

    fn kill<'a>(&'a self, id: &'a SessionId) -> LocalBoxFuture<'a, Option<Trouble>> {
        Box::pin(async {
            let session = self.session(id)?;
            let output = session.pipe.close(Duration::ZERO).await.output.clone();
            let how = "answered nothing more".into();
            Some(Trouble::Exited { how, output })
        })
    }

    fn drain(&self) -> LocalBoxFuture<'_, ()> {
        let wait = async |(session, since): (Rc<Session>, Instant)| {
            let is_known = lock(&self.conduct).has_lingered;
            let patience = if is_known {
                Duration::ZERO
            } else {
                TIME_TO_EXIT.saturating_sub(since.elapsed())
            };
            let was_running = session.pipe.is_running();
            let has_lingered = was_running && session.pipe.close(patience).await.status.is_none();
            lock(&self.conduct).has_lingered |= has_lingered;
        };
        Box::pin(async move {
            join_all(self.ending.take().into_iter().map(wait)).await;
        })
    }

    fn conduct(&self) -> Conduct {
        lock(&self.conduct).clone()
    }
}

impl Stdio {
    pub(crate) fn new(config: Rc<Config>) -> Self {
        let (sessions, ending, counter, conduct) = Default::default();
        Self {
            config,
            sessions,
            ending,
            counter,
            conduct,
        }
    }

    fn session(&self, id: &SessionId) -> Option<Rc<Session>> {
        self.sessions.borrow().get(id).cloned()
    }

    fn leave(&self, session: Rc<Session>) {
        session.pipe.close_input();
        self.ending.borrow_mut().push((session, Instant::now()));
    }

    /// The process is kept only if a conversation can follow.
    async fn open(&self, handshake: &Request) -> Result<Reply, Trouble> {
        let revision = handshake.revision.unwrap_or(Revision::USUAL);
        let before = Listing::of(self.config.stdio.as_ref());
        let pipe = Pipe::start(&self.config, revision, &self.conduct)
            .map_err(|error| Trouble::CannotStart(error.to_string()))?;
        let mut reply = self.first_exchange(&pipe, handshake, &before).await?;
        let session = Rc::new(Session {
            pipe,
            handshake: handshake.clone(),
            turns: Semaphore::new(CALLS_AT_ONCE as usize),
        });
        let asked_for = &handshake.message()["params"]["protocolVersion"];
        let is_agreed = |result: &Value| {
            !result["protocolVersion"].is_string() || result["protocolVersion"] == *asked_for
        };
        if handshake.is_handshake() && reply.result().is_ok_and(is_agreed) {
            let id = SessionId(self.next_number().to_be_bytes().into());
            self.sessions.borrow_mut().insert(id.clone(), session);
            reply.session = Some(id);
        } else {
            self.leave(session);
        }
        Ok(reply)
    }

    async fn first_exchange(
        &self,
        pipe: &Pipe,
        handshake: &Request,
        before: &Listing,
    ) -> Result<Reply, Trouble> {
        let (known, longest) = (lock(&self.conduct).time_to_start, self.config.spawn_timeout);
        // Only the first process may have to install something. A later one may wait for its lock.
        let limit = known.map_or(longest, |time| longest.min(10 * time + self.config.timeout));
        // An older server may ignore `server/discover`, and clients then fall back on `initialize`.
        let fallback = (handshake.rpc_method() == "server/discover").then(|| {
            let client = json!({"name": "mcp-conform", "version": env!("CARGO_PKG_VERSION")});
            let params = json!({"protocolVersion": Revision::USUAL, "capabilities": {}, "clientInfo": client});
            let message = json!({"jsonrpc": "2.0", "id": self.sentinel_id(), "method": "initialize", "params": params});
            let delay = (3 * known.unwrap_or(USUAL_START) + LONGEST_TURN).min(limit / 2);
            Sentinel { message, delay, limit: limit - delay }
        });
        let started = Instant::now();
        let reply = self.exchange(pipe, handshake, fallback, limit).await;
        if let (Err(Trouble::Exited { .. }), None) = (&reply, known) {
            let (status, output) = self.last_words(pipe).await;
            lock(&self.conduct).start = status.map(|status| Start::Ended { status, output });
        }
        let reply = reply?;
        if reply.ending == Ending::Silent {
            let (_, output) = self.last_words(pipe).await;
            return Err(Trouble::NeverSpoke { limit, output });
        }
        let (time, mut conduct) = (started.elapsed(), lock(&self.conduct));
        conduct.time_to_start.get_or_insert(time);
        match &mut conduct.start {
            Some(Start::Answered { time: quickest, .. }) => *quickest = time.min(*quickest),
            start => {
                let made = Listing::of(self.config.stdio.as_ref()).since(before);
                *start = Some(Start::Answered { time, made });
            }
        }
        Ok(reply)
    }

    /// A server that does not start may say why on either of its outputs.
    async fn last_words(&self, pipe: &Pipe) -> (Option<ExitStatus>, LastOutput) {
        let end = pipe.close(Duration::ZERO).await;
        let stray = self
            .conduct()
            .flaws
            .into_iter()
            .filter_map(|flaw| match flaw {
                Misframing::StrayLine(line) => Some(line),
                _ => None,
            });
        let lines = Vec::from_iter(stray.chain(end.output.0.iter().cloned()));
        (
            end.status,
            LastOutput::scrubbed(&lines, &self.config.scrubber),
        )
    }

    async fn send_in_turn(&self, session: &Session, request: &Request) -> Result<Reply, Trouble> {
        let turn = match request.rpc_method() {
            _ if request.is_control => None,
            "tools/call" => Some(session.turns.acquire().await),
            _ => Some(session.turns.acquire_many(CALLS_AT_ONCE).await),
        };
        let sentinel = Sentinel::after(request, || {
            harmless_request(&session.handshake, self.sentinel_id())
        });
        let limit = request.timeout.unwrap_or(self.config.timeout);
        let mut answer = pin!(self.exchange(&session.pipe, request, sentinel, limit));
        if let Ok(result) = timeout(LONGEST_TURN, &mut answer).await {
            return result;
        }
        drop(turn);
        answer.await
    }

    async fn exchange(
        &self,
        pipe: &Pipe,
        request: &Request,
        sentinel: Option<Sentinel>,
        limit: Duration,
    ) -> Result<Reply, Trouble> {
        if let Some(reply) = exchange(pipe, request, sentinel, limit, &self.conduct).await? {
            return Ok(reply);
        }
        let end = pipe.close(TIME_TO_EXIT).await.clone();
        let how = end
            .status
            .map_or("closed its standard output".into(), |status| {
                format!("ended ({status})")
            });
        Err(Trouble::Exited {
            how,
            output: end.output,
        })
    }

    fn next_number(&self) -> u64 {
        self.counter.update(|count| count + 1);
        self.counter.get()
    }

    /// A number, since a server may mishandle other ids, and far above those that cases use.
    fn sentinel_id(&self) -> u64 {
        1_000_000_000 + self.next_number()
    }
}
