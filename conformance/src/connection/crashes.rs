//! Finds the request that a server's process died of. The last ones in its history go to a new
//! process, one at a time.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

use tokio::time::sleep;

use super::Sender;
use super::line::Line;
use super::policy::Diagnosis;
use crate::history::Entry;
use crate::model::Exchange;
use crate::transport::{Request, SessionId, Trouble};

/// A server may answer a request, and die of it just after.
const TIME_TO_DIE: Duration = Duration::from_millis(200);
const MAX_CRASHES: usize = 24;

/// One end of a process that the harness did not ask for.
#[derive(Clone)]
pub(crate) struct Crash {
    session: SessionId,
    /// Always [`Trouble::Exited`].
    pub(crate) exit: Trouble,
    /// The request that it died of, or else the first that met the exit.
    pub(crate) entry: Rc<Entry>,
    pub(crate) is_explained: bool,
    /// It answered nothing more, and had to be stopped.
    pub(crate) has_hung: bool,
    /// What showed that again.
    pub(crate) proof: Vec<Exchange>,
}

#[derive(Default)]
pub(super) struct Crashes(pub(super) RefCell<Vec<Crash>>);

impl Crashes {
    /// The exit that `request` is known to cause, so that it need not be sent.
    pub(super) fn caused_by(&self, request: &Request) -> Option<Trouble> {
        let crashes = self.0.borrow();
        let known = crashes
            .iter()
            .find(|it| it.is_explained && it.entry.request.is_like(request));
        known.map(|crash| crash.exit.clone())
    }

    /// `entry` has met the end of its session's process. One search runs at a time.
    pub(super) async fn diagnose(
        &self,
        line: &Line,
        sender: &Sender,
        entry: &Rc<Entry>,
        exit: Trouble,
        has_hung: bool,
    ) -> Result<Diagnosis, Trouble> {
        let Some(session) = entry.request.session.clone() else {
            return Ok(Diagnosis::OnlyThisRequest);
        };
        line.stop_processes(|id| *id == session).await;
        let known = self
            .0
            .borrow()
            .iter()
            .find(|it| it.session == session)
            .map(|it| it.is_explained);
        if known == Some(true) {
            return Ok(Diagnosis::Recovered);
        }
        let mut crash = Crash {
            session,
            exit,
            entry: Rc::clone(entry),
            is_explained: has_hung,
            has_hung,
            proof: Vec::new(),
        };
        if !has_hung {
            let mut suspects = line.history.last_reads_in(&crash.session);
            suspects.retain(|_| known.is_none());
            suspects.extend((!entry.request.is_write).then(|| Rc::clone(entry)));
            match first_fatal(line, sender, suspects).await {
                Ok(Some((entry, exit, proof))) => {
                    crash = Crash {
                        entry,
                        exit,
                        proof,
                        is_explained: true,
                        ..crash
                    }
                }
                // A write is never sent again, and a server that does not start again shows no more.
                Ok(None) => crash.is_explained = entry.request.is_write,
                Err(_) => crash.is_explained = true,
            }
        }
        let is_own = crash.is_explained && crash.entry.id == entry.id;
        let mut crashes = self.0.borrow_mut();
        if crash.is_explained || known.is_none() {
            crashes.retain(|it| it.session != crash.session);
            crashes.push(crash);
        }
        if crashes.len() >= MAX_CRASHES {
            let last = format!("its process ended {MAX_CRASHES} times");
            return Err(line.stop(Trouble::Down { last }));
        }
        Ok(if is_own {
            Diagnosis::OnlyThisRequest
        } else {
            Diagnosis::Recovered
        })
    }
}

/// The first of `suspects` that a new process does not outlive, its exit, and what showed that.
async fn first_fatal(
    line: &Line,
    sender: &Sender,
    suspects: Vec<Rc<Entry>>,
) -> Result<Option<(Rc<Entry>, Trouble, Vec<Exchange>)>, Trouble> {
    if suspects.is_empty() {
        return Ok(None);
    }
    let id = line.open_like(sender).await?;
    let (sender, mut found) = (sender.past_handshake(Some(id.clone())), None);
    'search: for suspect in suspects {
        let again = Request {
            session: Some(id.clone()),
            ..Request::clone(&suspect.request)
        };
        let mut proof = Vec::new();
        for (pause, request) in [Duration::ZERO, TIME_TO_DIE]
            .into_iter()
            .zip([again].into_iter().chain(line.signs_of_life(&sender).pop()))
        {
            sleep(pause).await;
            let (result, entry) = line.control(request).await;
            proof.push(entry.lines.clone());
            if let Err(exit @ Trouble::Exited { .. }) = result {
                found = Some((suspect, exit, proof));
                break 'search;
            }
        }
    }
    line.stop_processes(|it| *it == id).await;
    Ok(found)
}
