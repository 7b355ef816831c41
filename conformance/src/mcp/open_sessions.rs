//! The sessions that the run has opened: it reopens those that get lost, and ends them all.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

use futures::future::join_all;
use http::Method;
use serde_json::json;
use tokio::sync::Mutex;

use super::send::trouble_in;
use super::{Session, health};
use crate::engine::{Run, Target};
use crate::model::{Exchange, Revision};
use crate::secret::Token;
use crate::transport::{Reply, Request, SESSION_HEADER, Trouble};

/// A restart loses every session once, and clients recover from that.
const MAX_LOSSES: usize = 3;

#[derive(Clone)]
struct Open {
    id: Vec<u8>,
    token: Token,
    revision: Revision,
    /// Sessions that were open at the last loss went with it, and do not count again.
    losses_before: usize,
    /// A probe opened it with no valid token, so the server may refuse it to the real one.
    is_a_strangers: bool,
    /// The harness closed a GET stream in it. If that ends a session, one case says so.
    had_a_stream: bool,
}

#[derive(Default)]
struct Sessions {
    open: RefCell<Vec<Open>>,
    /// The id that took the place of each lost one.
    successors: RefCell<HashMap<Vec<u8>, Vec<u8>>>,
    losses: RefCell<Vec<Exchange>>,
    reopening: Mutex<()>,
    was_any_opened: Cell<bool>,
}

pub(crate) fn add(target: &Target, token: Token, id: &[u8]) {
    let sessions = target.run.state::<Sessions>();
    sessions.was_any_opened.set(true);
    if find(&target.run, id).is_none() {
        sessions.open.borrow_mut().push(Open {
            id: id.to_vec(),
            token,
            revision: target.revision(),
            losses_before: sessions.losses.borrow().len(),
            is_a_strangers: false,
            had_a_stream: false,
        });
    }
}

/// Keeps track of the sessions that an exchange opens or ends.
pub(super) fn note(target: &Target, request: &Request, reply: &Reply) {
    if let ("initialize", Some(id)) = (request.rpc_method(), reply.headers.get(SESSION_HEADER)) {
        let token = request.token.unwrap_or(target.config().main_token());
        add(target, token, id.as_bytes());
        let is_a_strangers = request.token.is_none() && target.config().secret(token).is_some();
        update(&target.run, id.as_bytes(), |open| {
            open.is_a_strangers = is_a_strangers
        });
    }
    if let Some(id) = request
        .session_id()
        .filter(|_| request.method == Method::GET && reply.is_success())
    {
        update(&target.run, id, |open| open.had_a_stream = true);
    }
    if let Some(id) = request
        .session_id()
        .filter(|_| request.method == Method::DELETE && reply.is_success())
    {
        remove(&target.run, id);
    }
}

/// Moves a request to the session that has taken the place of its own.
pub(super) fn follow(run: &Run, request: &mut Request) {
    let sessions = run.state::<Sessions>();
    if let Some(successor) = request
        .session_id()
        .and_then(|id| sessions.successors.borrow().get(id).cloned())
    {
        request.move_to_session(&successor);
    }
}

pub(super) fn knows(run: &Run, id: &[u8]) -> bool {
    find(run, id).is_some() || run.state::<Sessions>().successors.borrow().contains_key(id)
}

pub(super) fn newest(run: &Run, token: Token, revision: Revision) -> Option<Vec<u8>> {
    let sessions = run.state::<Sessions>();
    let open = sessions.open.borrow();
    let newest = open
        .iter()
        .rfind(|open| (open.token, open.revision) == (token, revision) && !open.is_a_strangers);
    newest.map(|open| open.id.clone())
}

/// Whether the server answers in the session. It may lack `ping`, so a listing is tried next.
pub(super) async fn is_alive(run: &Rc<Run>, id: &[u8]) -> bool {
    let Some(Open {
        token, revision, ..
    }) = find(run, id)
    else {
        return false;
    };
    let target = run.target(None, Some(revision));
    for method in ["ping"]
        .into_iter()
        .chain(health::known_listing(run, token, revision))
    {
        let request = target
            .in_session(token, Some(id))
            .request(method, json!({}));
        match trouble_in(&health::send_control(&target, &request).await, &request) {
            Some(trouble)
                if trouble.may_pass() && !matches!(trouble, Trouble::TokenRejected { .. }) => {}
            _ => return true,
        }
    }
    false
}

pub(super) async fn is_any_alive(run: &Rc<Run>) -> bool {
    let newest = run.state::<Sessions>().open.borrow().last().cloned();
    match newest {
        Some(open) => is_alive(run, &open.id).await,
        None => false,
    }
}

/// Opens a session in place of a lost one, as clients do. `loss` is the exchange that showed it,
/// or nothing if the harness spoilt the session itself.
pub(super) async fn reopen(
    run: &Rc<Run>,
    id: &[u8],
    loss: Option<Exchange>,
) -> Result<(), Trouble> {
    let sessions = run.state::<Sessions>();
    let _turn = sessions.reopening.lock().await;
    let Some(lost) = find(run, id) else {
        return Ok(());
    };
    let counts = lost.losses_before == sessions.losses.borrow().len() && !lost.had_a_stream;
    if let Some(loss) = loss.filter(|_| counts) {
        count_loss(run, loss);
    }
    let target = run.target(None, Some(lost.revision));
    health::ensure_usable(
        run,
        &target.in_session(lost.token, Some(id)).bare(Method::POST),
    )?;

    let handshake = target.before_handshake_as(lost.token).handshake_request();
    let reply = target.try_send(&handshake).await?;
    let Some(successor) = reply.headers.get(SESSION_HEADER).map(|id| id.as_bytes()) else {
        return Err(Trouble::SessionLost {
            status: reply.status,
        });
    };
    // If this is lost too, the next request in the session finds out.
    let initialized = target.in_session(lost.token, Some(successor)).initialized();
    let _ = health::send_control(&target, &initialized).await;
    remove(run, id);
    add(&target, lost.token, successor);
    let mut successors = sessions.successors.borrow_mut();
    successors.insert(id.to_vec(), id.to_vec());
    for known in successors.values_mut().filter(|known| *known == id) {
        *known = successor.to_vec();
    }
    Ok(())
}

pub(super) fn count_loss(run: &Run, exchange: Exchange) {
    let sessions = run.state::<Sessions>();
    sessions.losses.borrow_mut().push(exchange);
    if sessions.losses.borrow().len() == MAX_LOSSES {
        health::stop(run, Trouble::SessionsKeepGettingLost);
    }
}

/// The exchange that showed each loss.
pub(crate) fn losses(run: &Run) -> Vec<Exchange> {
    run.state::<Sessions>().losses.borrow().clone()
}

pub(super) fn count(run: &Run) -> usize {
    run.state::<Sessions>().open.borrow().len()
}

pub(crate) fn was_any_opened(run: &Run) -> bool {
    run.state::<Sessions>().was_any_opened.get()
}

/// Ends the sessions that are still open. Whether that works is a matter for a case.
pub(crate) async fn close_sessions(run: &Rc<Run>) {
    if let Some(stdio) = &run.stdio {
        return stdio.stop_all().await;
    }
    let open = run.state::<Sessions>().open.take();
    let close = async |open: &Open| {
        let target = run.target(None, Some(open.revision));
        let deletion = target
            .in_session(open.token, Some(&open.id))
            .bare(Method::DELETE);
        let is_down = |cause: &Trouble| matches!(cause, Trouble::Down { .. });
        if !health::stops(run).iter().any(is_down) {
            let _ = target.send_and_note(&deletion).await;
        }
    };
    join_all(open.iter().map(close)).await;
}

impl Session<'_> {
    /// Carries on after a probe that may have spoilt this session or brought the server down.
    pub(crate) async fn start_over(&self) -> Result<(), Trouble> {
        let run = &self.target.run;
        health::wait_for_server(run).await?;
        match &*self.current_id() {
            id if !id.is_empty() && !is_alive(run, id).await => reopen(run, id, None).await,
            _ => Ok(()),
        }
    }

    /// The id of this session, or of the one that has taken its place. Empty if there is none.
    pub(crate) fn current_id(&self) -> Vec<u8> {
        let mut request = self.bare(Method::POST);
        follow(&self.target.run, &mut request);
        request.session_id().unwrap_or_default().to_vec()
    }
}

fn find(run: &Run, id: &[u8]) -> Option<Open> {
    let sessions = run.state::<Sessions>();
    sessions
        .open
        .borrow()
        .iter()
        .find(|open| open.id == id)
        .cloned()
}

fn update(run: &Run, id: &[u8], change: impl FnOnce(&mut Open)) {
    let sessions = run.state::<Sessions>();
    if let Some(open) = sessions
        .open
        .borrow_mut()
        .iter_mut()
        .find(|open| open.id == id)
    {
        change(open);
    }
}

fn remove(run: &Run, id: &[u8]) {
    run.state::<Sessions>()
        .open
        .borrow_mut()
        .retain(|open| open.id != id);
}
