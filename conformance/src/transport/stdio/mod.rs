//! MCP over standard input and output. Each session is a process, so cases share few of them.
//!
//! The reply to `initialize` is given a session id, by which later requests find their process.

mod exchange;
mod framing;
mod pipe;
mod switchboard;

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::pin::pin;
use std::rc::Rc;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures::future::join_all;
use http::{HeaderMap, HeaderValue, Method};
use serde_json::json;
use tokio::sync::RwLock;
use tokio::time::{Instant, timeout};

use self::exchange::{Sentinel, exchange, harmless_request};
pub(crate) use self::framing::Flaw;
use self::pipe::Pipe;
pub(crate) use self::pipe::TIME_TO_EXIT;
pub(crate) use self::switchboard::Log;
use self::switchboard::lock;
use super::{Ending, Reply, Request, SESSION_HEADER, Trouble};
use crate::config::Config;
use crate::model::Revision;
use crate::secret::Scrubber;

/// A request that takes longer than this no longer has the process to itself.
const LONGEST_TURN: Duration = Duration::from_secs(1);
/// What to assume until one process has started.
const USUAL_START: Duration = Duration::from_secs(4);
/// The session of every request from 2026-07-28, which has no ids for them.
const STATELESS: u64 = 0;

#[derive(Default)]
struct Session {
    /// Probes take turns, so that an answer with no id, or a crash, has one cause. Calls overlap.
    turn: RwLock<()>,
    pipe: tokio::sync::Mutex<Option<Rc<Pipe>>>,
    /// The handshake, which a new process is sent first.
    opening: RefCell<Vec<Request>>,
}

pub(crate) struct Stdio {
    config: Rc<Config>,
    scrubber: Scrubber,
    sessions: RefCell<HashMap<u64, Rc<Session>>>,
    counter: Cell<u64>,
    time_to_start: Cell<Option<Duration>>,
    log: Arc<Mutex<Log>>,
}

impl Stdio {
    pub(crate) fn new(config: Rc<Config>, scrubber: Scrubber) -> Self {
        let (sessions, time_to_start, log) = Default::default();
        Self {
            config,
            scrubber,
            sessions,
            counter: Cell::new(STATELESS),
            time_to_start,
            log,
        }
    }

    pub(crate) fn log(&self) -> Log {
        lock(&self.log).clone()
    }

    pub(crate) async fn send(&self, request: &Request) -> Result<Reply, Trouble> {
        if request.method != Method::POST {
            return Ok(Reply::new(405, HeaderMap::new(), Ending::Closed));
        }
        let id = match request.header_value(SESSION_HEADER) {
            _ if request.rpc_method() == "initialize" => self.next_number(),
            Some(id) => String::from_utf8_lossy(id).parse().unwrap_or(STATELESS),
            None => STATELESS,
        };
        let session = Rc::clone(self.sessions.borrow_mut().entry(id).or_default());
        let is_new = session.opening.borrow().is_empty();
        let mut reply = match is_new {
            true => self.open(&session, request).await?,
            false => self.send_in_turn(&session, request).await?,
        };
        if request.rpc_method() == "initialize" {
            reply.headers.insert(SESSION_HEADER, HeaderValue::from(id));
        }
        reply.note_complaint(&self.scrubber);
        Ok(reply)
    }

    /// Ends every process. A session that is used again gets a new one.
    pub(crate) async fn stop_all(&self) {
        let sessions: Vec<_> = self.sessions.borrow().values().cloned().collect();
        let stop = async |session: &Rc<Session>| {
            if let Some(pipe) = session.pipe.lock().await.take() {
                self.stop(&pipe).await;
            }
        };
        join_all(sessions.iter().map(stop)).await;
    }

    async fn stop(&self, pipe: &Pipe) {
        let is_in_doubt = !pipe.has_ended() && !lock(&self.log).has_lingered;
        let end = pipe
            .close(if is_in_doubt {
                TIME_TO_EXIT
            } else {
                Duration::ZERO
            })
            .await;
        lock(&self.log).has_lingered |= is_in_doubt && end.status.is_none();
    }

    /// The process is kept only if a conversation can follow.
    async fn open(&self, session: &Session, handshake: &Request) -> Result<Reply, Trouble> {
        let (pipe, reply) = self.start(handshake).await?;
        let asked_for = &handshake.message()["params"]["protocolVersion"];
        let is_agreed = |result: &serde_json::Value| {
            !result["protocolVersion"].is_string() || result["protocolVersion"] == *asked_for
        };
        if !handshake.is_modified && reply.result().is_ok_and(is_agreed) {
            session.opening.replace(vec![handshake.clone()]);
            *session.pipe.lock().await = Some(pipe);
        } else {
            self.stop(&pipe).await;
        }
        Ok(reply)
    }

    async fn start(&self, handshake: &Request) -> Result<(Rc<Pipe>, Reply), Trouble> {
        let (revision, limit) = (
            handshake.revision.unwrap_or(Revision::V2025_11_25),
            self.config.spawn_timeout,
        );
        let pipe = Pipe::start(&self.config, revision, &self.log)
            .map_err(|error| Trouble::CannotStart(error.to_string()))?;
        // An older server may ignore `server/discover`, and clients then fall back on `initialize`.
        let fallback = (handshake.rpc_method() == "server/discover").then(|| {
            let client = json!({"name": "mcp-conform", "version": env!("CARGO_PKG_VERSION")});
            let params = json!({"protocolVersion": Revision::V2025_11_25, "capabilities": {}, "clientInfo": client});
            let delay = (3 * self.time_to_start.get().unwrap_or(USUAL_START) + LONGEST_TURN).min(limit / 2);
            Sentinel { message: json!({"jsonrpc": "2.0", "id": self.sentinel_id(), "method": "initialize", "params": params}), delay, limit: limit - delay }
        });
        let started = Instant::now();
        let reply = self.exchange(&pipe, handshake, fallback, limit).await?;
        if reply.ending == Ending::Silent {
            let mut output = pipe.close(Duration::ZERO).await.output.clone();
            output
                .0
                .extend(self.log().flaws.into_iter().filter_map(|flaw| match flaw {
                    Flaw::StrayLine(line) => Some(line),
                    _ => None,
                }));
            return Err(Trouble::NeverSpoke { limit, output });
        }
        self.time_to_start
            .update(|known| known.or(Some(started.elapsed())));
        Ok((Rc::new(pipe), reply))
    }

    async fn send_in_turn(&self, session: &Session, request: &Request) -> Result<Reply, Trouble> {
        let turn = match request.rpc_method() {
            "tools/call" => (Some(session.turn.read().await), None),
            _ => (None, Some(session.turn.write().await)),
        };
        let pipe = self.running(session).await?;
        if request.rpc_method() == "notifications/initialized" {
            session.opening.borrow_mut().push(request.clone());
        }
        let mut answer = pin!(self.send_on(session, &pipe, request));
        if let Ok(result) = timeout(LONGEST_TURN, &mut answer).await {
            return result;
        }
        drop(turn);
        answer.await
    }

    async fn send_on(
        &self,
        session: &Session,
        pipe: &Pipe,
        request: &Request,
    ) -> Result<Reply, Trouble> {
        let handshake = session.opening.borrow().first().cloned();
        let sentinel = Sentinel::after(request, || {
            harmless_request(handshake.as_ref().unwrap_or(request), self.sentinel_id())
        });
        self.exchange(
            pipe,
            request,
            sentinel,
            request.timeout.unwrap_or(self.config.timeout),
        )
        .await
    }

    /// The session's process, or a new one that has been through the same handshake.
    async fn running(&self, session: &Session) -> Result<Rc<Pipe>, Trouble> {
        let mut current = session.pipe.lock().await;
        if let Some(pipe) = current.as_ref().filter(|pipe| !pipe.has_ended()) {
            return Ok(Rc::clone(pipe));
        }
        let opening = session.opening.borrow().clone();
        let (handshake, rest) = opening
            .split_first()
            .ok_or(Trouble::SessionsKeepGettingLost)?;
        let (pipe, _) = self.start(handshake).await?;
        for request in rest.iter().take(1) {
            self.send_on(session, &pipe, request).await?;
        }
        Ok(Rc::clone(current.insert(pipe)))
    }

    async fn exchange(
        &self,
        pipe: &Pipe,
        request: &Request,
        sentinel: Option<Sentinel>,
        limit: Duration,
    ) -> Result<Reply, Trouble> {
        if let Some(reply) = exchange(pipe, request, sentinel, limit, &self.log).await? {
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
