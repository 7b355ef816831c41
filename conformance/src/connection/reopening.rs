//! Opens a session in place of one that is lost or whose process has ended, and ends sessions.

use std::rc::Rc;

use futures::future::join_all;
use http::Method;

use super::Sender;
use super::line::Line;
use super::sessions::Open;
use crate::history::Asker;
use crate::model::Exchange;
use crate::transport::{SessionId, Trouble};

impl Line {
    /// Makes the handshake of `sender` once more, as clients do.
    pub(super) async fn open_like(&self, sender: &Sender) -> Result<SessionId, Trouble> {
        let handshake = Sender::new(sender.revision, sender.token).handshake(self.next_number());
        self.ensure_usable(&handshake)?;
        let (reply, entry) = self.control(handshake).await;
        let reply = reply?;
        let refusal = Trouble::SessionLost {
            status: reply.status,
        };
        let id = reply
            .session
            .ok_or(entry.trouble.clone().unwrap_or(refusal))?;
        if let Some(initialized) = sender.past_handshake(Some(id.clone())).initialized() {
            // If this is lost too, the next request in the session finds out.
            let _ = self.control(initialized).await;
        }
        Ok(id)
    }

    /// `loss` is the exchange that showed it to be lost, or nothing if that is the harness's doing.
    pub(super) async fn reopen(
        &self,
        id: &SessionId,
        loss: Option<Exchange>,
    ) -> Result<(), Trouble> {
        let Some(lost) = self.sessions.borrow_mut().find(id).cloned() else {
            return Ok(());
        };
        let counts = lost.counts_after == Some(self.sessions.borrow().losses.len());
        if let Some(loss) = loss.filter(|_| counts) {
            self.count_loss(loss);
        }
        self.ensure_usable(&lost.sender.bare(Method::POST))?;
        let successor = self.open_like(&lost.sender).await?;
        self.sessions.borrow_mut().replace(id, &successor);
        Ok(())
    }

    pub(super) fn count_loss(&self, exchange: Exchange) {
        if self.sessions.borrow_mut().count_loss(exchange) {
            self.stop(Trouble::SessionsKeepGettingLost);
        }
    }

    /// Ends the process of each session that `is_chosen`, and waits for that.
    pub(super) async fn stop_processes(&self, is_chosen: impl Fn(&SessionId) -> bool) {
        for open in &mut self.sessions.borrow_mut().open {
            if !open.is_stopped && is_chosen(&open.id) {
                open.is_stopped = self.transport.end(&open.id);
            }
        }
        self.transport.drain().await;
    }

    /// Whether that works is a matter for a case.
    pub(super) async fn end_sessions(&self) {
        self.stop_processes(|_| true).await;
        let is_down = self
            .stops
            .borrow()
            .iter()
            .any(|it| matches!(it, Trouble::Down { .. }));
        let open: Vec<_> = self
            .sessions
            .borrow_mut()
            .open
            .extract_if(.., |it| !it.is_stopped)
            .collect();
        let delete = async |open: Open| {
            let request = Rc::new(open.sender.bare(Method::DELETE));
            self.send(&*self.transport, &request, Asker::Run, false)
                .await
        };
        join_all(open.into_iter().filter(|_| !is_down).map(delete)).await;
    }
}
