//! The way of every request that a case sends. Trouble is neither a pass nor a failure, so a read
//! that meets some is repeated until it is answered, or until the trouble proves to be the answer.

use std::time::Duration;

use tokio::time::sleep;

use super::oauth::renewing;
use super::{audit, crashes, health, open_sessions};
use crate::engine::{Attempt, Target};
use crate::model::{Exchange, Outcome};
use crate::transport::{Reply, Request, Trouble};

const MAX_ATTEMPTS: u32 = 6;
const PAUSE: Duration = Duration::from_millis(25);

/// What a control request shows about some trouble.
#[derive(Clone, Copy, PartialEq)]
enum Diagnosis {
    /// The control was answered, so the trouble may be this request's own.
    OnlyThisRequest,
    /// The server was down or the session was lost, and that is over.
    Recovered,
}

impl Target {
    /// Sends a request and records it. A read that meets trouble, such as a reset, a 5xx or a lost
    /// session, is repeated. Trouble that does not pass is inconclusive, except for a 5xx or
    /// silence that only this request draws, which is returned as the server's answer.
    pub async fn send(&self, request: Request) -> Outcome<Reply> {
        self.permit(&request)?;
        Ok(self.try_send(&request).await?)
    }

    /// The same, for a caller that tells one kind of trouble from another.
    pub(crate) async fn try_send(&self, request: &Request) -> Result<Reply, Trouble> {
        if self.is_over_stdio() {
            return crashes::send(self, request).await;
        }
        let mut result = self.send_until_answered(request.clone()).await;
        let is_refused =
            |reply: &Reply| reply.result().is_err() && !matches!(reply.status, 401 | 403);
        if request.rpc_method() == "initialize" && result.as_ref().is_ok_and(is_refused) {
            result = health::check_room(self).await.and(result);
        }
        if result.as_ref().is_err_and(Trouble::is_outage) {
            self.mark(|marks| marks.met_trouble = true);
        }
        result
    }

    /// One attempt, of which the checks on the server's health take note.
    pub(super) async fn send_and_note(
        &self,
        request: &Request,
    ) -> (Result<Reply, Trouble>, Exchange) {
        let mut last = None;
        let send = async || {
            let (result, exchange) = self.exchange(request).await;
            last = Some(exchange);
            result
        };
        let result = renewing(&self.run, request, send).await;
        let exchange = last.unwrap_or_default();
        if !self.is_elsewhere(request) {
            health::note(self, request, &result, &exchange);
        }
        if let Ok(reply) = &result {
            open_sessions::note(self, request, reply);
        }
        (result, exchange)
    }

    async fn send_until_answered(&self, mut request: Request) -> Result<Reply, Trouble> {
        let (mut attempts, mut sightings, mut doubted_loss) = (0, 0, None);
        loop {
            health::ensure_usable(&self.run, &request)?;
            open_sessions::follow(&self.run, &mut request);
            let (result, exchange) = self.send_and_note(&request).await;
            let accept = |reply: Reply| {
                audit::inspect(self, &request, &reply, &exchange);
                Ok(reply)
            };
            let Some(trouble) = trouble_in(&result, &request) else {
                if let Some(loss) = doubted_loss {
                    // Replicas that take turns know the session only now and then.
                    open_sessions::count_loss(&self.run, loss);
                }
                if attempts > 0 {
                    health::count_cure(&self.run);
                }
                return result.and_then(accept);
            };
            if !trouble.may_pass() && result.is_err() {
                return Err(trouble);
            }
            if request.is_sent_once
                || self.is_elsewhere(&request)
                || !health::has_control(&self.run)
            {
                return self.without_a_repeat(result, trouble, &request, accept);
            }

            // Reopening a session sends requests of its own.
            let diagnosis = Box::pin(self.diagnose(&request, &trouble, &exchange)).await?;
            let is_own = diagnosis == Diagnosis::OnlyThisRequest;
            (attempts, sightings) = (attempts + 1, sightings + u32::from(is_own));
            if is_own
                && self
                    .sightings_for_an_answer(&request, &trouble)
                    .is_some_and(|needed| sightings >= needed)
            {
                if matches!(trouble, Trouble::TimedOut(_)) {
                    self.mark(|marks| marks.met_trouble = true);
                }
                return result.and_then(accept);
            }
            if request.is_write || attempts == MAX_ATTEMPTS {
                return Err(trouble);
            }
            doubted_loss =
                (is_own && matches!(trouble, Trouble::SessionLost { .. })).then_some(exchange);
            sleep(PAUSE * attempts).await;
        }
    }

    /// The caller judges the reply as it came. The runner then repeats the whole case.
    fn without_a_repeat(
        &self,
        result: Result<Reply, Trouble>,
        trouble: Trouble,
        request: &Request,
        accept: impl FnOnce(Reply) -> Result<Reply, Trouble>,
    ) -> Result<Reply, Trouble> {
        match trouble {
            // These are the usual refusals of a probe.
            Trouble::SessionLost { status: 400 } | Trouble::TokenRejected { status: 403 } => {
                result.and_then(accept)
            }
            Trouble::Gateway { .. } | Trouble::TimedOut(_) if !request.is_sent_once => Err(trouble),
            _ => {
                self.mark(|marks| marks.met_trouble = true);
                result
            }
        }
    }

    /// How often trouble must meet this request, and spare its control, to be the server's answer.
    fn sightings_for_an_answer(&self, request: &Request, trouble: &Trouble) -> Option<u32> {
        Some(match trouble {
            Trouble::TokenRejected { .. } | Trouble::SessionLost { .. } if request.is_write => 1,
            _ if request.is_write => return None,
            Trouble::SessionLost { status: 400 } if request.is_modified => 1,
            // Each wait is long, and the runner repeats the case in any event.
            Trouble::TimedOut(_) if self.attempt != Attempt::Only => 1,
            Trouble::TimedOut(_) | Trouble::TokenRejected { .. } => 2,
            _ => 3,
        })
    }

    async fn diagnose(
        &self,
        request: &Request,
        trouble: &Trouble,
        exchange: &Exchange,
    ) -> Result<Diagnosis, Trouble> {
        if let (Trouble::TokenRejected { .. }, Some(token)) = (trouble, request.token) {
            health::check_token(self, token).await?;
            return Ok(Diagnosis::OnlyThisRequest);
        }
        let Some(id) = request
            .session_id()
            .filter(|id| open_sessions::knows(&self.run, id))
        else {
            let was_down = health::wait_for_server(&self.run).await?;
            return Ok(if was_down {
                Diagnosis::Recovered
            } else {
                Diagnosis::OnlyThisRequest
            });
        };
        if open_sessions::is_alive(&self.run, id).await {
            return Ok(Diagnosis::OnlyThisRequest);
        }
        health::wait_for_server(&self.run).await?;
        if !open_sessions::is_alive(&self.run, id).await {
            open_sessions::reopen(&self.run, id, Some(exchange.clone())).await?;
        }
        Ok(Diagnosis::Recovered)
    }

    fn is_elsewhere(&self, request: &Request) -> bool {
        let origin = self.config().url.origin();
        request
            .url
            .as_ref()
            .is_some_and(|url| url.origin() != origin)
    }
}

pub(super) fn trouble_in(result: &Result<Reply, Trouble>, request: &Request) -> Option<Trouble> {
    match result {
        Ok(reply) => Trouble::in_reply(reply, request),
        Err(trouble) => Some(trouble.clone()),
    }
}
