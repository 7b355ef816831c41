//! Sends a request in its turn, with the token of the moment, and records the exchange.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::Duration;

use http::Method;
use tokio::sync::{Mutex, Semaphore};
use tokio::time::{Instant, sleep};

use super::policy::Pacing;
use super::sessions::Sessions;
use super::{Sender, Tokens};
use crate::config::Config;
use crate::history::{Asker, Entry, History};
use crate::model::{Exchange, Revision, TransportKind};
use crate::secret::{Scrubber, Token};
use crate::transport::{
    FIRST_ID, Http, Repeat, Reply, Request, Stdio, Transport, Trouble, trouble_in,
};

/// What came of a request, and its entry in the history.
pub(super) type Attempt = (Result<Reply, Trouble>, Rc<Entry>);

pub(super) struct Line {
    pub(super) config: Rc<Config>,
    pub(super) transport: Box<dyn Transport>,
    pub(super) history: History,
    pub(super) tokens: Tokens,
    pub(super) sessions: RefCell<Sessions>,
    /// All that has given out for good, earliest first.
    pub(super) stops: RefCell<Vec<Trouble>>,
    scrubber: Scrubber,
    slots: Semaphore,
    /// Where a request waits for a slot, unless others wait for it.
    queue: Mutex<()>,
    pacing: RefCell<Pacing>,
    counter: Cell<u64>,
    started: Instant,
}

impl Line {
    pub(super) fn new(config: Rc<Config>, scrubber: Scrubber) -> Self {
        let transport: Box<dyn Transport> = match config.transport() {
            TransportKind::Http => Box::new(Http::new(Rc::clone(&config))),
            TransportKind::Stdio => Box::new(Stdio::new(Rc::clone(&config))),
        };
        Self {
            slots: Semaphore::new(transport.max_in_flight()),
            queue: Mutex::default(),
            pacing: RefCell::new(Pacing::new(config.settle)),
            tokens: Tokens::new(Rc::clone(&config)),
            history: History::default(),
            sessions: RefCell::default(),
            stops: RefCell::default(),
            counter: Cell::new(FIRST_ID),
            started: Instant::now(),
            config,
            transport,
            scrubber,
        }
    }

    pub(super) fn now(&self) -> Duration {
        self.started.elapsed()
    }

    pub(super) fn next_number(&self) -> u64 {
        self.counter.replace(self.counter.get() + 1)
    }

    /// It sends no token if the user did not give this one.
    pub(super) fn sender(&self, revision: Revision, token: Token) -> Sender {
        Sender::new(revision, self.config.secret(token).map(|_| token))
    }

    pub(super) fn stop(&self, cause: Trouble) -> Trouble {
        let mut stops = self.stops.borrow_mut();
        if !stops.contains(&cause) {
            stops.push(cause.clone());
        }
        cause
    }

    /// Fails if the request needs something that has given out for good.
    pub(super) fn ensure_usable(&self, request: &Request) -> Result<(), Trouble> {
        let is_in_the_way = |cause: &&Trouble| match cause {
            Trouble::TokenExpired { token, .. } => request.token == Some(*token),
            Trouble::SessionsKeepGettingLost => request.session.is_some(),
            Trouble::NoRoomForAClient { .. } => request.rpc_method() == "initialize",
            _ => true,
        };
        self.stops
            .borrow()
            .iter()
            .find(is_in_the_way)
            .cloned()
            .map_or(Ok(()), Err)
    }

    pub(super) async fn control(&self, mut request: Request) -> Attempt {
        request.is_control = true;
        self.send(&*self.transport, &Rc::new(request), Asker::Control, false)
            .await
    }

    /// Sends it again only where the server has said that it did nothing: after a 429, and once
    /// after a 401 that a new token may cure, as clients do.
    pub(super) async fn send(
        &self,
        transport: &dyn Transport,
        request: &Rc<Request>,
        asker: Asker,
        is_a_repeat: bool,
    ) -> Attempt {
        let result = Box::pin(self.send_with_a_live_token(transport, request)).await;
        self.record(request, asker, result, is_a_repeat)
    }

    async fn send_with_a_live_token(
        &self,
        transport: &dyn Transport,
        request: &Request,
    ) -> Result<Reply, Trouble> {
        if !self.tokens.can_renew(request.token) {
            return self.send_paced(transport, request).await;
        }
        let is_rejected = |result: &_| {
            trouble_in(result, request) == Some(Trouble::TokenRejected { status: 401 })
        };
        self.tokens.renew(None).await.map_err(|it| self.stop(it))?;
        let used = self.tokens.secret(Token::Read);
        let result = self.send_paced(transport, request).await;
        if !is_rejected(&result) || !self.tokens.is_renewal_of_use() {
            return result;
        }
        self.tokens
            .renew(used.as_ref())
            .await
            .map_err(|it| self.stop(it))?;
        let result = self.send_paced(transport, request).await;
        if is_rejected(&result) {
            self.tokens.count_futile_renewal();
        }
        result
    }

    /// It keeps its slot while it waits out a 429, which slows the whole run down.
    async fn send_paced(
        &self,
        transport: &dyn Transport,
        request: &Request,
    ) -> Result<Reply, Trouble> {
        let place = match request.is_awaited || request.is_control {
            true => None,
            false => Some(self.queue.lock().await),
        };
        let _slot = self.slots.acquire().await;
        drop(place);
        self.pacing.borrow().given_up.clone().map_or(Ok(()), Err)?;
        let mut waits = 0;
        loop {
            let mut outgoing = request.clone();
            if let Some(secret) = request.token.and_then(|token| self.tokens.secret(token)) {
                outgoing.add_secret(&secret);
            }
            let mut result = transport.send(&outgoing).await;
            if let Ok(reply) = &mut result {
                reply.note_complaint(&self.scrubber);
            }
            let trouble = trouble_in(&result, request).filter(|it| {
                result.is_err() || (!it.may_pass() && request.repeat != Repeat::Never)
            });
            let wait = self
                .pacing
                .borrow_mut()
                .after_attempt(self.now(), trouble.as_ref(), waits);
            match wait {
                Some(wait) => sleep(wait).await,
                None => return trouble.map_or(result, Err),
            }
            waits += 1;
        }
    }

    pub(super) fn record(
        &self,
        request: &Rc<Request>,
        asker: Asker,
        result: Result<Reply, Trouble>,
        is_a_repeat: bool,
    ) -> Attempt {
        let response = match &result {
            Ok(reply) if self.config.show_content && !request.is_confidential => reply.content(),
            Ok(reply) => reply.summary(),
            Err(trouble) => trouble.to_string(),
        };
        let lines = Exchange {
            request: self
                .scrubber
                .line(&request.summary(self.config.transport())),
            response: self.scrubber.line(&response),
        };
        if let Ok(reply) = &result {
            self.track_sessions(request, reply);
        }
        let entry = self
            .history
            .add(asker, Rc::clone(request), &result, is_a_repeat, lines);
        (result, entry)
    }

    fn track_sessions(&self, request: &Request, reply: &Reply) {
        let mut sessions = self.sessions.borrow_mut();
        if let Some(id) = &reply.session {
            let token = request.token.unwrap_or(self.config.main_token());
            let sender = self.sender(request.revision.unwrap_or(Revision::USUAL), token);
            sessions.add(id.clone(), &sender, sender.token != request.token);
        }
        match (
            &request.method,
            request.session.as_ref().filter(|_| reply.is_success()),
        ) {
            (&Method::DELETE, Some(id)) => sessions.remove(id),
            // If closing its stream ends a session, one case says so.
            (&Method::GET, Some(id)) => sessions
                .find(id)
                .into_iter()
                .for_each(|it| it.counts_after = None),
            _ => {}
        }
    }
}
