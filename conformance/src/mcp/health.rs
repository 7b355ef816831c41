//! Whether the server and the tokens still work. Controls tell: requests that were answered before.

use std::cell::{Cell, RefCell};
use std::collections::{HashMap, HashSet, VecDeque};
use std::rc::Rc;
use std::time::Duration;

use http::Method;
use serde_json::json;
use tokio::sync::Mutex;
use tokio::time::{Instant, sleep};

use super::oauth::renewing;
use super::send::trouble_in;
use super::{Feature, close_sessions, open_sessions};
use crate::config::Progress;
use crate::engine::{Run, Target};
use crate::model::{Exchange, Revision};
use crate::secret::Token;
use crate::transport::{Reply, Request, Trouble};

/// A restart takes seconds. `--settle` chooses the wait within these bounds.
const PATIENCE: (Duration, Duration) = (Duration::from_secs(5), Duration::from_secs(15));
const POLL: Duration = Duration::from_millis(150);
/// One restart is chance, and a second may be. The third is taken for the run's doing.
const MAX_OUTAGES: usize = 3;
const REFUSALS_FOR_NO_ROOM: usize = 2;
const LAST_ANSWERED: usize = 3;
/// As many as can be in flight.
const FIRST_UNANSWERED: usize = 8;

#[derive(Clone, Copy)]
pub(super) enum Control {
    Handshake(Revision),
    /// For a target that need not speak MCP.
    Get,
}

/// The requests on either side of the moment when the server went down.
#[derive(Clone, Default)]
pub(crate) struct LastRequests {
    pub(crate) answered: VecDeque<Exchange>,
    pub(crate) unanswered: Vec<Exchange>,
}

#[derive(Default)]
struct Health {
    control: Cell<Option<Control>>,
    accepted_tokens: RefCell<HashSet<Token>>,
    /// A list method that has worked, by token. Unlike the handshake, it is seldom public.
    listings: RefCell<HashMap<(Option<Token>, Revision), &'static str>>,
    /// The refusal of a listing or a call that an ordinary client would make too.
    closed_door: RefCell<Option<Exchange>>,
    recent: RefCell<LastRequests>,
    before_the_outage: RefCell<LastRequests>,
    /// When the last control that was answered was sent. It is locked while one is out.
    answered_at: Mutex<Option<Instant>>,
    outages: Cell<usize>,
    cures: Cell<usize>,
    stops: RefCell<Vec<Trouble>>,
    ending: RefCell<Option<Trouble>>,
}

pub(super) fn set_control(run: &Run, control: Control) {
    run.state::<Health>().control.set(Some(control));
}

pub(super) fn has_control(run: &Run) -> bool {
    run.state::<Health>().control.get().is_some()
}

pub(super) fn note(
    target: &Target,
    request: &Request,
    result: &Result<Reply, Trouble>,
    exchange: &Exchange,
) {
    let health = target.run.state::<Health>();
    let mut recent = health.recent.borrow_mut();
    let Some(reply) = result
        .as_ref()
        .ok()
        .filter(|_| is_answered(result, request))
    else {
        if recent.unanswered.len() < FIRST_UNANSWERED {
            recent.unanswered.push(exchange.clone());
        }
        return;
    };
    recent.unanswered.clear();
    if recent.answered.len() == LAST_ANSWERED {
        recent.answered.pop_front();
    }
    recent.answered.push_back(exchange.clone());

    let Some(revision) = request.revision.filter(|_| !request.is_modified) else {
        return;
    };
    let lists = [Feature::Tools, Feature::Resources, Feature::Prompts].map(Feature::method);
    let listing = lists
        .into_iter()
        .find(|method| *method == request.rpc_method());
    if reply.result().is_ok() {
        if request.is_handshake() {
            health.accepted_tokens.borrow_mut().extend(request.token);
        }
        let key = (request.token, revision);
        health
            .listings
            .borrow_mut()
            .extend(listing.map(|method| (key, method)));
    }
    let is_closed = match (request.token, reply.status, request.rpc_method()) {
        (None, 401, _) | (None, 403, "tools/list") => true,
        (Some(token), 401 | 403, "tools/list") => token == target.config().main_token(),
        _ => false,
    };
    if is_closed {
        health.closed_door.replace(Some(exchange.clone()));
    } else if listing == Some(Feature::Tools.method())
        && request.token.is_some()
        && reply.result().is_ok()
    {
        health.closed_door.take();
    }
}

pub(super) fn count_cure(run: &Run) {
    run.state::<Health>().cures.update(|cures| cures + 1);
}

pub(crate) fn stop(run: &Run, cause: Trouble) -> Trouble {
    run.state::<Health>().stops.borrow_mut().push(cause.clone());
    cause
}

/// Fails if the request needs something that has given out for good.
pub(super) fn ensure_usable(run: &Run, request: &Request) -> Result<(), Trouble> {
    let is_in_the_way = |cause: &Trouble| match cause {
        Trouble::TokenExpired { token, .. } => request.token == Some(*token),
        Trouble::SessionsKeepGettingLost => request.is_in_session,
        Trouble::NoRoomForAClient { .. } => request.rpc_method() == "initialize",
        _ => true,
    };
    stops(run)
        .into_iter()
        .find(is_in_the_way)
        .map_or(Ok(()), Err)
}

pub(super) fn known_listing(run: &Run, token: Token, revision: Revision) -> Option<&'static str> {
    let token = run.config.secret(token).map(|_| token);
    run.state::<Health>()
        .listings
        .borrow()
        .get(&(token, revision))
        .copied()
}

/// Fails if the server now refuses what it served for this token before.
pub(super) async fn check_token(target: &Target, token: Token) -> Result<(), Trouble> {
    let run = &target.run;
    if !run
        .state::<Health>()
        .accepted_tokens
        .borrow()
        .contains(&token)
    {
        return Ok(());
    }
    let target = run.target(None, target.revision);
    let refusal = async || {
        let id = open_sessions::newest(run, token, target.revision());
        let request = match known_listing(run, token, target.revision()) {
            Some(method) => target
                .in_session(token, id.as_deref())
                .request(method, json!({})),
            None => target.before_handshake_as(token).handshake_request(),
        };
        let status = send_control(&target, &request).await.ok()?.status;
        matches!(status, 401 | 403).then_some(status)
    };
    match refusal().await {
        Some(status) if refusal().await.is_some() => {
            Err(stop(run, Trouble::TokenExpired { token, status }))
        }
        _ => Ok(()),
    }
}

/// After a refused `initialize`: fails if the one that worked before is refused too.
pub(super) async fn check_room(target: &Target) -> Result<(), Trouble> {
    let run = &target.run;
    let Some(&revision) = target
        .spoken_revisions()
        .iter()
        .rfind(|revision| !revision.is_modern())
    else {
        return Ok(());
    };
    let (target, mut last) = (run.target(None, Some(revision)), String::new());
    for _ in 0..REFUSALS_FOR_NO_ROOM {
        let request = target.before_handshake().handshake_request();
        let reply = send_control(&target, &request).await.ok();
        let Some(refusal) =
            reply.filter(|reply| reply.result().is_err() && !matches!(reply.status, 401 | 403))
        else {
            return Ok(());
        };
        // A server that is down, and not full, refuses its old clients too.
        let is_up = match open_sessions::count(run) {
            0 => refusal.error().is_some() && refusal.status < 500,
            _ => open_sessions::is_any_alive(run).await,
        };
        if !is_up {
            return Ok(());
        }
        last = refusal.summary();
    }
    let open = open_sessions::count(run);
    ensure_usable(run, &target.before_handshake().handshake_request())?;
    Err(stop(run, Trouble::NoRoomForAClient { open, last }))
}

/// Returns once the server answers a control, and says whether it was down until then.
pub(crate) async fn wait_for_server(run: &Rc<Run>) -> Result<bool, Trouble> {
    wait_for(run, false).await
}

/// Ends the run's sessions, and then sees whether a new client can still connect.
pub(crate) async fn conclude(run: &Rc<Run>) {
    close_sessions(run).await;
    // A server that takes one client for its whole life has been reported for that.
    let is_full = |cause: &Trouble| matches!(cause, Trouble::NoRoomForAClient { .. });
    let ending = match stops(run).into_iter().find(is_full) {
        Some(cause) => Err(cause),
        None => wait_for(run, true).await.map(drop),
    };
    run.state::<Health>().ending.replace(ending.err());
    close_sessions(run).await;
}

/// How [`conclude`] went.
pub(crate) fn ending(run: &Run) -> Result<(), Trouble> {
    run.state::<Health>()
        .ending
        .borrow()
        .clone()
        .map_or(Ok(()), Err)
}

/// All that gave out for good, earliest first.
pub(crate) fn stops(run: &Run) -> Vec<Trouble> {
    run.state::<Health>().stops.borrow().clone()
}

pub(crate) fn last_requests(run: &Run) -> LastRequests {
    run.state::<Health>().before_the_outage.borrow().clone()
}

pub(crate) fn closed_door(run: &Run) -> Option<Exchange> {
    run.state::<Health>().closed_door.borrow().clone()
}

/// The trouble that passed, in sentences.
pub(crate) fn notes(run: &Run) -> Vec<String> {
    let health = run.state::<Health>();
    let counts = [
        (
            "Requests that met trouble and were answered when repeated",
            health.cures.get(),
        ),
        (
            "Times that the server went down and came back",
            health.outages.get(),
        ),
        (
            "Times that the server lost a session",
            open_sessions::losses(run).len(),
        ),
    ];
    let counts = counts.into_iter().filter(|(_, count)| *count > 0);
    counts
        .map(|(what, count)| format!("{what}: {count}."))
        .collect()
}

async fn wait_for(run: &Rc<Run>, needs_a_result: bool) -> Result<bool, Trouble> {
    let (health, asked_at) = (run.state::<Health>(), Instant::now());
    let Some(control) = health.control.get() else {
        return Ok(false);
    };
    let mut answered_at = health.answered_at.lock().await;
    ensure_usable(run, &Request::new(Method::GET))?;
    if answered_at.is_some_and(|sent| sent >= asked_at) {
        return Ok(false);
    }
    let (last_requests, patience) = (
        health.recent.borrow().clone(),
        run.config.settle.clamp(PATIENCE.0, PATIENCE.1),
    );
    let (started, mut failures) = (Instant::now(), 0);
    loop {
        let sent = Instant::now();
        let Some(last) = failure_of(run, control, needs_a_result).await? else {
            *answered_at = Some(sent);
            break;
        };
        failures += 1;
        if failures > 1 && started.elapsed() >= patience {
            health.before_the_outage.replace(last_requests);
            return Err(stop(run, Trouble::Down { last }));
        }
        (run.config.on_progress)(Progress::Waiting {
            what: "the server does not answer".into(),
            so_far: started.elapsed(),
            limit: patience,
        });
        sleep(POLL).await;
    }
    // One control may meet trouble of its own.
    health
        .outages
        .update(|outages| outages + usize::from(failures > 1));
    if health.outages.get() >= MAX_OUTAGES {
        health.before_the_outage.replace(last_requests);
        let last = format!("it went down and came back {MAX_OUTAGES} times");
        return Err(stop(run, Trouble::Down { last }));
    }
    Ok(failures > 0)
}

/// What the control got in place of an answer, if anything.
async fn failure_of(
    run: &Rc<Run>,
    control: Control,
    needs_a_result: bool,
) -> Result<Option<String>, Trouble> {
    let (target, request) = match control {
        Control::Handshake(revision) => {
            let target = run.target(None, Some(revision));
            let request = target.before_handshake().handshake_request();
            (target, request)
        }
        Control::Get => (
            run.target(None, None),
            Request::new(Method::GET).listen_for(Duration::ZERO),
        ),
    };
    let result = send_control(&target, &request).await;
    let failure = match (&result, request.token) {
        (Ok(reply), Some(token)) if needs_a_result && matches!(reply.status, 401 | 403) => {
            let status = reply.status;
            let again = send_control(&target, &request).await;
            if again.is_ok_and(|reply| reply.status == status) {
                return Err(stop(run, Trouble::TokenExpired { token, status }));
            }
            reply.summary()
        }
        (Ok(reply), _) if is_answered(&result, &request) => {
            if !needs_a_result || !request.is_handshake() || reply.result().is_ok() {
                return Ok(None);
            }
            reply.summary()
        }
        (Ok(reply), _) => reply.summary(),
        (Err(trouble), _) if !trouble.may_pass() => return Err(trouble.clone()),
        (Err(Trouble::Refused { cause, .. }), _) => cause.clone(),
        (Err(trouble), _) => trouble.to_string(),
    };
    // A server that takes only one client at a time is up, though it turns a handshake away.
    let is_up = !needs_a_result && result.is_ok() && open_sessions::is_any_alive(run).await;
    Ok((!is_up).then_some(failure))
}

/// Controls stay out of the record, which is for the requests that may have done the damage.
pub(super) async fn send_control(target: &Target, request: &Request) -> Result<Reply, Trouble> {
    let reply = renewing(&target.run, request, async || {
        target.run.send(request).await
    })
    .await?;
    open_sessions::note(target, request, &reply);
    Ok(reply)
}

fn is_answered(result: &Result<Reply, Trouble>, request: &Request) -> bool {
    result.is_ok()
        && !matches!(
            trouble_in(result, request),
            Some(Trouble::Gateway { .. } | Trouble::ServerError { .. } | Trouble::TimedOut(_))
        )
}
