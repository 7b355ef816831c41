//! The way of every request.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use futures::future::Either;
use tokio::sync::{Mutex, RwLock};
use tokio::time::sleep;

use super::controls::Watch;
use super::crashes::Crashes;
use super::line::{Attempt, Line};
use super::policy::{Diagnosis, Next, Recovery};
use super::{Crash, Sender, Tokens};
use crate::config::Config;
use crate::history::{Asker, Entry, History, LastRequests};
use crate::model::{Exchange, Revision, TransportKind};
use crate::secret::{Scrubber, Token};
use crate::transport::{Conduct, Reply, Request, SessionId, Transport, Trouble};

/// What came of a request in the end.
pub(crate) struct Sent {
    pub(crate) result: Result<Reply, Trouble>,
    /// The entry for `result`.
    pub(crate) last: Rc<Entry>,
    /// Each attempt, for a report.
    pub(crate) lines: Vec<Exchange>,
}

pub(crate) struct Connection {
    line: Line,
    watch: Watch,
    crashes: Crashes,
    /// Held while a session is reopened, or the cause of a crash is sought.
    repair: Mutex<()>,
    /// A second copy of the server does not start, so each request has the only process to itself.
    is_one_at_a_time: Cell<bool>,
    processes: RwLock<()>,
    /// How [`Self::conclude`] went.
    ending: RefCell<Option<Trouble>>,
}

impl Connection {
    pub(crate) fn new(config: Rc<Config>, scrubber: Scrubber) -> Self {
        let (crashes, repair, is_one_at_a_time, processes, ending) = Default::default();
        Self {
            watch: Watch::new(config.settle),
            line: Line::new(config, scrubber),
            crashes,
            repair,
            is_one_at_a_time,
            processes,
            ending,
        }
    }

    /// Sends a request until it is answered, or until [`Recovery`] says that it will not be.
    pub(crate) async fn send(&self, request: Request, asker: Asker) -> Sent {
        self.send_over(&*self.line.transport, request, asker).await
    }

    /// The same, with another client in place of the run's transport.
    pub(crate) async fn send_over(
        &self,
        transport: &dyn Transport,
        request: Request,
        asker: Asker,
    ) -> Sent {
        let is_confirmed_later =
            matches!(asker, Asker::Case { effect, .. } if effect.can_be_repeated());
        let mut recovery = Recovery::new(&request, is_confirmed_later);
        let (mut request, mut lines, mut doubted_loss) = (Rc::new(request), Vec::new(), None);
        let (result, last) = loop {
            let (is_alone, _turn) = self.take_a_turn().await;
            if let Err(trouble) = self.prepare(&mut request, is_alone).await {
                break self.line.record(&request, asker, Err(trouble), false);
            }
            let attempt = self
                .line
                .send(transport, &request, asker, !lines.is_empty())
                .await;
            let (result, entry) = &attempt;
            lines.push(entry.lines.clone());
            if let Some(loss) = doubted_loss.take().filter(|_| entry.trouble.is_none()) {
                // Replicas that take turns know the session only now and then.
                self.line.count_loss(loss);
            }
            let mut next = recovery.after_attempt(
                entry.trouble.as_ref(),
                result.as_ref().is_ok_and(Reply::is_success),
            );
            if let Next::Diagnose(trouble) = next.clone() {
                next = match Box::pin(self.diagnose(&attempt, &trouble, is_alone)).await {
                    Ok(diagnosis) => {
                        let is_lost = matches!(trouble, Trouble::SessionLost { .. });
                        doubted_loss = (is_lost && diagnosis == Diagnosis::OnlyThisRequest)
                            .then(|| entry.lines.clone());
                        recovery.after_diagnosis(&trouble, diagnosis)
                    }
                    Err(cause) => Next::Fail(cause),
                };
            }
            match next {
                Next::SendAgainIn(pause) => sleep(pause).await,
                Next::Fail(trouble) if result.as_ref().err() != Some(&trouble) => {
                    break self
                        .line
                        .record(&request, Asker::Control, Err(trouble), false);
                }
                _ => break attempt,
            }
        };
        Sent {
            result,
            last,
            lines,
        }
    }

    async fn take_a_turn(&self) -> (bool, impl Sized) {
        let shared = self.processes.read().await;
        if !self.is_one_at_a_time.get() {
            return (false, Either::Left(shared));
        }
        drop(shared);
        (true, Either::Right(self.processes.write().await))
    }

    /// Moves a request to the session that has taken the place of its own, and has that running.
    async fn prepare(&self, request: &mut Rc<Request>, is_alone: bool) -> Result<(), Trouble> {
        self.line.ensure_usable(request)?;
        self.crashes.caused_by(request).map_or(Ok(()), Err)?;
        let current = || request.session.as_ref().map(|id| self.current_session(id));
        if is_alone {
            let own = current();
            self.line
                .stop_processes(|id| Some(id) != own.as_ref())
                .await;
        }
        let stopped = || {
            current().filter(|id| {
                self.line
                    .sessions
                    .borrow_mut()
                    .find(id)
                    .is_some_and(|it| it.is_stopped)
            })
        };
        if stopped().is_some() {
            let _repairing = self.repair.lock().await;
            if let Some(id) = stopped() {
                let last = |trouble| format!("it did not start again: {trouble}");
                let restart = Box::pin(self.line.reopen(&id, None)).await;
                restart.map_err(|trouble| {
                    self.line.stop(Trouble::Down {
                        last: last(trouble),
                    })
                })?;
            }
        }
        let session = current();
        if session != request.session {
            Rc::make_mut(request).session = session;
        }
        Ok(())
    }

    async fn diagnose(
        &self,
        (_, entry): &Attempt,
        trouble: &Trouble,
        was_alone: bool,
    ) -> Result<Diagnosis, Trouble> {
        let (line, request) = (&self.line, &entry.request);
        let is_elsewhere = request
            .url
            .as_ref()
            .is_some_and(|url| url.origin() != line.config.url.origin());
        // A control would need the token that the sign-in is getting.
        let control = line
            .control_for_the_server()
            .filter(|_| !is_elsewhere && entry.asker != Asker::SignIn);
        let Some(control) = control else {
            return Ok(Diagnosis::NoControl);
        };
        match (trouble, request.token, &request.session) {
            (Trouble::TokenRejected { .. }, Some(token), _) => {
                line.check_token(token, request.revision.unwrap_or(Revision::USUAL))
                    .await?;
                Ok(Diagnosis::OnlyThisRequest)
            }
            (Trouble::Exited { .. } | Trouble::NeverSpoke { .. }, _, None) if was_alone => {
                Ok(Diagnosis::OnlyThisRequest)
            }
            (Trouble::Exited { .. } | Trouble::NeverSpoke { .. }, _, None) => {
                Ok(self.try_a_second_copy(control).await)
            }
            (_, _, Some(id)) if self.knows(id) => self.diagnose_session(id, entry, trouble).await,
            _ => Ok(match self.watch.wait_for_server(line, false).await? {
                true => Diagnosis::Recovered,
                false => Diagnosis::OnlyThisRequest,
            }),
        }
    }

    async fn diagnose_session(
        &self,
        id: &SessionId,
        entry: &Rc<Entry>,
        trouble: &Trouble,
    ) -> Result<Diagnosis, Trouble> {
        let line = &self.line;
        let (exit, has_hung) = match trouble {
            Trouble::Exited { .. } => (Some(trouble.clone()), false),
            _ if line.is_alive(id).await => return Ok(Diagnosis::OnlyThisRequest),
            _ => (line.transport.kill(id).await, true),
        };
        if let Some(exit) = exit {
            let _repairing = self.repair.lock().await;
            let sender = Sender::new(
                entry.request.revision.unwrap_or(Revision::USUAL),
                entry.request.token,
            );
            return match self
                .crashes
                .diagnose(line, &sender, entry, exit.clone(), has_hung)
                .await?
            {
                Diagnosis::OnlyThisRequest => Err(exit),
                other => Ok(other),
            };
        }
        self.watch.wait_for_server(line, false).await?;
        if !line.is_alive(id).await {
            let _repairing = self.repair.lock().await;
            match line.reopen(id, Some(entry.lines.clone())).await {
                // The next attempt meets the loss again.
                Err(trouble) if trouble.may_pass() => {}
                reopened => reopened?,
            }
        }
        Ok(Diagnosis::Recovered)
    }

    /// A process did not get through its handshake. If it fares no better with the one that has
    /// worked, the server holds a lock or a port.
    async fn try_a_second_copy(&self, control: Request) -> Diagnosis {
        let _repairing = self.repair.lock().await;
        if !self.is_one_at_a_time.get()
            && let Ok(reply) = self.line.control(control).await.0
        {
            self.line
                .stop_processes(|id| Some(id) == reply.session.as_ref())
                .await;
            return Diagnosis::OnlyThisRequest;
        }
        self.is_one_at_a_time.set(true);
        Diagnosis::Recovered
    }

    fn knows(&self, id: &SessionId) -> bool {
        self.line.sessions.borrow_mut().find(id).is_some() || self.current_session(id) != *id
    }

    /// Carries on after a probe that may have spoilt a session or brought the server down.
    pub(crate) async fn start_over(&self, session: Option<&SessionId>) -> Result<(), Trouble> {
        if self.line.config.transport() == TransportKind::Stdio {
            self.line
                .stop_processes(|id| {
                    Some(id) == session.map(|it| self.current_session(it)).as_ref()
                })
                .await;
            return Ok(());
        }
        self.watch.wait_for_server(&self.line, false).await?;
        match session.map(|id| self.current_session(id)) {
            Some(id) if !self.line.is_alive(&id).await => {
                let _repairing = self.repair.lock().await;
                self.line.reopen(&id, None).await
            }
            _ => Ok(()),
        }
    }

    /// After a refused `initialize`: fails if the one on `revision`, which worked, is refused too.
    pub(crate) async fn check_room(&self, revision: Revision) -> Result<(), Trouble> {
        self.line.check_room(revision).await
    }

    /// Has later requests use new connections and, if `restarts`, new processes.
    pub(crate) async fn start_afresh(&self, restarts: bool) {
        self.line.transport.reconnect();
        if restarts {
            self.line.stop_processes(|_| true).await;
        }
    }

    pub(crate) async fn end_sessions(&self) {
        self.line.end_sessions().await;
    }

    /// Ends the run's sessions, and then sees whether a new client can still connect.
    pub(crate) async fn conclude(&self) {
        self.end_sessions().await;
        // A server that takes one client for its whole life has been reported for that.
        let is_full = |cause: &Trouble| matches!(cause, Trouble::NoRoomForAClient { .. });
        let ending = match self.stops().into_iter().find(is_full) {
            Some(cause) => Some(cause),
            // Each client starts a process of its own.
            None if self.line.config.transport() == TransportKind::Stdio => None,
            None => self.watch.wait_for_server(&self.line, true).await.err(),
        };
        self.ending.replace(ending);
        self.end_sessions().await;
    }
}

/// What the connection knows.
impl Connection {
    pub(crate) fn history(&self) -> &History {
        &self.line.history
    }

    pub(crate) fn tokens(&self) -> &Tokens {
        &self.line.tokens
    }

    pub(crate) fn next_number(&self) -> u64 {
        self.line.next_number()
    }

    pub(crate) fn sender(&self, revision: Revision, token: Token) -> Sender {
        self.line.sender(revision, token)
    }

    /// `id` itself, unless another session has taken its place.
    pub(crate) fn current_session(&self, id: &SessionId) -> SessionId {
        self.line.sessions.borrow().current(id)
    }

    pub(crate) fn has_opened_a_session(&self) -> bool {
        self.line.sessions.borrow().was_any_opened
    }

    /// The exchange that showed each lost session.
    pub(crate) fn losses(&self) -> Vec<Exchange> {
        self.line.sessions.borrow().losses.clone()
    }

    pub(crate) fn is_one_at_a_time(&self) -> bool {
        self.is_one_at_a_time.get()
    }

    pub(crate) fn crashes(&self) -> Vec<Crash> {
        self.crashes.0.borrow().clone()
    }

    pub(crate) fn conduct(&self) -> Conduct {
        self.line.transport.conduct()
    }

    pub(crate) fn stop(&self, cause: Trouble) {
        self.line.stop(cause);
    }

    /// All that has given out for good, earliest first.
    pub(crate) fn stops(&self) -> Vec<Trouble> {
        self.line.stops.borrow().clone()
    }

    /// Why no new client could connect at the end, if none could.
    pub(crate) fn ending(&self) -> Option<Trouble> {
        self.ending.borrow().clone()
    }

    pub(crate) fn requests_before_the_outage(&self) -> LastRequests {
        let moment = self.watch.last_outage.get();
        moment
            .map(|it| self.history().last_requests(it))
            .unwrap_or_default()
    }

    /// The trouble that passed, in sentences.
    pub(crate) fn notes(&self) -> Vec<String> {
        let counts = [
            (
                "Requests that met trouble and were answered when repeated",
                self.history().cures(),
            ),
            (
                "Times that the server went down and came back",
                self.watch.outages(),
            ),
            ("Times that the server lost a session", self.losses().len()),
        ];
        let counts = counts.into_iter().filter(|(_, count)| *count > 0);
        let alone = self
            .is_one_at_a_time()
            .then(|| "A second copy of the server does not start, so one ran at a time.".into());
        counts
            .map(|(what, count)| format!("{what}: {count}."))
            .chain(alone)
            .collect()
    }
}
