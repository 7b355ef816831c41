//! Whether a session, a token or the server still works. Controls tell: requests that were
//! answered before.

use std::cell::Cell;
use std::time::Duration;

use http::Method;
use serde_json::json;
use tokio::sync::Mutex;
use tokio::time::sleep;

use super::Sender;
use super::line::Line;
use super::policy::{Outages, Wait};
use crate::config::Progress;
use crate::history::{Answer, ExchangeId};
use crate::model::Revision;
use crate::secret::Token;
use crate::transport::{Request, SessionId, Trouble};

const REFUSALS_FOR_NO_ROOM: usize = 2;

impl Line {
    /// Requests that show a session to be alive. The server may lack the first.
    pub(super) fn signs_of_life(&self, sender: &Sender) -> Vec<Request> {
        let ping = sender.revision.has().initialize.then_some("ping");
        let listing = self.history.working_listing(sender.token, sender.revision);
        let methods = ping.into_iter().chain(listing);
        let requests: Vec<_> = methods
            .map(|method| sender.message(method, json!({})).id(self.next_number()))
            .collect();
        match requests.is_empty() {
            true => vec![sender.handshake(self.next_number())],
            false => requests,
        }
    }

    pub(super) async fn is_alive(&self, id: &SessionId) -> bool {
        let Some(open) = self.sessions.borrow_mut().find(id).cloned() else {
            return false;
        };
        for request in self.signs_of_life(&open.sender) {
            match &self.control(request).await.1.trouble {
                Some(Trouble::TimedOut(_) | Trouble::Exited { .. }) => return false,
                Some(Trouble::TokenRejected { .. }) => return true,
                Some(trouble) if trouble.may_pass() => {}
                _ => return true,
            }
        }
        false
    }

    async fn is_any_session_alive(&self) -> bool {
        let newest = self.sessions.borrow().open.last().cloned();
        match newest {
            Some(open) => self.is_alive(&open.id).await,
            None => false,
        }
    }

    pub(super) fn plain_handshake(&self, revision: Revision) -> Request {
        self.sender(revision, self.config.main_token())
            .handshake(self.next_number())
    }

    /// The request that shows the server to be up, once any has been answered.
    pub(super) fn control_for_the_server(&self) -> Option<Request> {
        let get = || Request::new(Method::GET).listen_for(Duration::ZERO);
        let handshake = self
            .history
            .working_revision()
            .map(|it| self.plain_handshake(it));
        handshake.or_else(|| self.history.answers_a_get().then(get))
    }

    /// Fails if the server now refuses what it served for this token before.
    pub(super) async fn check_token(
        &self,
        token: Token,
        revision: Revision,
    ) -> Result<(), Trouble> {
        let refusal = async || {
            let (new, id) = (self.sender(revision, token), self.next_number());
            let sender = self
                .sessions
                .borrow()
                .newest(token, revision)
                .unwrap_or(new.past_handshake(None));
            let request = match self.history.working_listing(Some(token), revision) {
                Some(method) => sender.message(method, json!({})).id(id),
                None => new.handshake(id),
            };
            let status = self.control(request).await.0.ok()?.status;
            matches!(status, 401 | 403).then_some(status)
        };
        if self.history.has_accepted(token)
            && let Some(status) = refusal().await
            && refusal().await.is_some()
        {
            return Err(self.stop(Trouble::TokenExpired { token, status }));
        }
        Ok(())
    }

    /// After a refused `initialize`: fails if the one that worked before is refused too.
    pub(super) async fn check_room(&self, revision: Revision) -> Result<(), Trouble> {
        let (count, mut last) = (|| self.sessions.borrow().open.len(), String::new());
        for _ in 0..REFUSALS_FOR_NO_ROOM {
            let reply = self.control(self.plain_handshake(revision)).await.0.ok();
            let Some(refusal) =
                reply.filter(|it| it.result().is_err() && !matches!(it.status, 401 | 403))
            else {
                return Ok(());
            };
            // A server that is down, and not full, refuses its old clients too.
            let is_up = match count() {
                0 => refusal.error().is_some() && refusal.status < 500,
                _ => self.is_any_session_alive().await,
            };
            if !is_up {
                return Ok(());
            }
            last = refusal.summary();
        }
        self.ensure_usable(&self.plain_handshake(revision))?;
        Err(self.stop(Trouble::NoRoomForAClient {
            open: count(),
            last,
        }))
    }

    /// What the control gets in place of an answer, if anything.
    async fn failure_of(
        &self,
        control: Request,
        needs_a_result: bool,
    ) -> Result<Option<String>, Trouble> {
        let (result, entry) = self.control(control.clone()).await;
        match (&result, control.token) {
            (Ok(reply), Some(token)) if needs_a_result && matches!(reply.status, 401 | 403) => {
                let status = reply.status;
                if self.control(control).await.1.answer == Answer::Other(status) {
                    return Err(self.stop(Trouble::TokenExpired { token, status }));
                }
            }
            _ if entry.is_answered()
                && (!needs_a_result || !control.is_handshake() || entry.is_served()) =>
            {
                return Ok(None);
            }
            (Err(trouble), _) if !trouble.may_pass() => return Err(trouble.clone()),
            _ => {}
        }
        Ok(match result {
            // A server that takes only one client at a time is up, though it turns a handshake away.
            Ok(_) if !needs_a_result && self.is_any_session_alive().await => None,
            Ok(reply) => Some(reply.summary()),
            Err(Trouble::Refused { cause, .. }) => Some(cause),
            Err(trouble) => Some(trouble.to_string()),
        })
    }
}

/// Waits for the server, for one request at a time.
pub(super) struct Watch {
    /// With when the last control that was answered went out.
    state: Mutex<(Outages, Option<Duration>)>,
    /// When the outage that was last waited for began.
    pub(super) last_outage: Cell<Option<ExchangeId>>,
}

impl Watch {
    pub(super) fn new(settle: Duration) -> Self {
        Self {
            state: Mutex::new((Outages::new(settle), None)),
            last_outage: Cell::new(None),
        }
    }

    pub(super) fn outages(&self) -> usize {
        self.state.try_lock().map_or(0, |state| state.0.count)
    }

    /// Returns once the server answers a control, and says whether it was down until then.
    pub(super) async fn wait_for_server(
        &self,
        line: &Line,
        needs_a_result: bool,
    ) -> Result<bool, Trouble> {
        let asked_at = line.now();
        let (outages, answered_at) = &mut *self.state.lock().await;
        line.ensure_usable(&Request::new(Method::GET))?;
        if answered_at.is_some_and(|sent| sent >= asked_at) {
            return Ok(false);
        }
        self.last_outage.set(Some(line.history.next_id()));
        let started = line.now();
        while let Some(control) = line.control_for_the_server() {
            let sent = line.now();
            let failure = line.failure_of(control, needs_a_result).await?;
            match outages.after_control(sent, line.now(), failure) {
                Wait::GiveUp(trouble) => return Err(line.stop(trouble)),
                Wait::Over { was_down } => {
                    *answered_at = Some(sent);
                    return Ok(was_down);
                }
                Wait::AskAgainIn(pause) => {
                    (line.config.on_progress)(Progress::Waiting {
                        what: "the server does not answer".into(),
                        so_far: line.now() - started,
                        limit: outages.patience,
                    });
                    sleep(pause).await;
                }
            }
        }
        Ok(false)
    }
}
