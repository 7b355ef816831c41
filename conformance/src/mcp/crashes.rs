//! The way of a request over stdio, where the trouble is a process that ends or hangs. The requests
//! round it are sent to a new process, one at a time, to find the one that it dies of.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::time::Duration;

use serde_json::json;
use tokio::sync::RwLock;
use tokio::time::sleep;

use super::{audit, health};
use crate::engine::{Run, Target};
use crate::launch::LastOutput;
use crate::model::{Exchange, Revision};
use crate::transport::{Ending, Reply, Request, Trouble};

/// Nobody else restarts this process, so a second exit confirms the first, whatever its cause.
const MAX_UNEXPLAINED_EXITS: usize = 2;
/// A server may answer a request, and die of it just after.
const TIME_TO_DIE: Duration = Duration::from_millis(200);

/// What ended the server, or hung it.
#[derive(Clone)]
pub(crate) struct Crash {
    /// The request, as a report shows it.
    pub(crate) request: String,
    pub(crate) how: String,
    pub(crate) output: LastOutput,
    pub(crate) exchanges: Vec<Exchange>,
}

#[derive(Default)]
struct Crashes {
    /// A search for the cause has the server to itself.
    search: RwLock<()>,
    last_answered: RefCell<HashMap<Option<Revision>, Request>>,
    /// A request that is known to be answered, by revision.
    controls: RefCell<HashMap<Option<Revision>, Request>>,
    unexplained_exits: Cell<usize>,
    found: RefCell<Option<Crash>>,
}

pub(crate) fn found(run: &Run) -> Option<Crash> {
    run.state::<Crashes>().found.borrow().clone()
}

pub(super) async fn send(target: &Target, request: &Request) -> Result<Reply, Trouble> {
    let result = send_and_investigate(target, request).await;
    // A server may end the conversation in place of refusing a handshake.
    if result.as_ref().is_err_and(Trouble::is_outage) && !request.is_handshake() {
        target.mark(|marks| marks.met_trouble = true);
    }
    let (reply, exchange) = result?;
    audit::inspect(target, request, &reply, &exchange);
    Ok(reply)
}

async fn send_and_investigate(
    target: &Target,
    request: &Request,
) -> Result<(Reply, Exchange), Trouble> {
    let crashes = target.run.state::<Crashes>();
    let (exits_before, (result, exchange)) = {
        let _no_search = crashes.search.read().await;
        health::ensure_usable(&target.run, request)?;
        (
            crashes.unexplained_exits.get(),
            target.exchange(request).await,
        )
    };
    let is_in_a_session = crashes
        .last_answered
        .borrow()
        .contains_key(&request.revision)
        && request.rpc_method() != "initialize";
    let (reply, exchange) = match result {
        Err(exit @ Trouble::Exited { .. }) if is_in_a_session => {
            find_the_cause(target, request, exit, exchange, exits_before).await?
        }
        Ok(reply) if reply.ending == Ending::Silent => {
            expect_no_hang(target, &exchange).await?;
            return Ok((reply, exchange));
        }
        result => (result?, exchange),
    };
    if reply.result().is_ok()
        && !request.is_modified
        && (request.rpc_method().ends_with("/list") || request.rpc_method() == "ping")
    {
        crashes
            .controls
            .borrow_mut()
            .insert(request.revision, request.clone());
    }
    if reply.responses().next().is_some() || !request.is_handshake() {
        crashes
            .last_answered
            .borrow_mut()
            .insert(request.revision, request.clone());
    }
    Ok((reply, exchange))
}

/// Returns the answer to `request`, if the process does not end again.
async fn find_the_cause(
    target: &Target,
    request: &Request,
    exit: Trouble,
    first: Exchange,
    exits_before: usize,
) -> Result<(Reply, Exchange), Trouble> {
    let crashes = target.run.state::<Crashes>();
    let earlier = crashes
        .last_answered
        .borrow()
        .get(&request.revision)
        .cloned();
    let _alone = crashes.search.write().await;
    health::ensure_usable(&target.run, request)?;
    if request.is_write {
        return Err(report(target, exit, vec![first]));
    }

    let control = crashes.controls.borrow().get(&request.revision).cloned();
    let quiet = target.unrecorded();
    let ping = Request {
        is_modified: false,
        ..request
            .clone()
            .json(json!({"jsonrpc": "2.0", "id": 0, "method": "ping"}))
    };
    // The second request shows whether the process has outlived the first.
    let outlives = async |suspect: &Request| {
        let (result, exchange) = quiet.exchange(&with_a_new_id(target, suspect)).await;
        if let Err(exit @ Trouble::Exited { .. }) = result {
            return Err(report(target, exit, vec![exchange]));
        }
        sleep(TIME_TO_DIE).await;
        let check = with_a_new_id(target, control.as_ref().unwrap_or(&ping));
        match quiet.exchange(&check).await {
            (Err(exit @ Trouble::Exited { .. }), after)
                if check.rpc_method() != request.rpc_method() =>
            {
                Err(report(target, exit, vec![exchange, after]))
            }
            _ => Ok(()),
        }
    };
    if let Some(earlier) = earlier.filter(|it| !it.is_write && !it.is_handshake()) {
        outlives(&earlier).await?;
    }
    let (result, second) = target.exchange(request).await;
    // Requests that were in flight together have met the same exit.
    crashes.unexplained_exits.set(exits_before + 1);
    match result {
        Err(exit @ Trouble::Exited { .. }) => Err(report(target, exit, vec![first, second])),
        _ if crashes.unexplained_exits.get() == MAX_UNEXPLAINED_EXITS => {
            Err(report(target, exit, vec![first]))
        }
        result => {
            target.run.note(format!(
                "At {}, {exit}. That did not happen again.",
                first.request
            ));
            Ok((result?, second))
        }
    }
}

/// Silence is the server's answer only while it answers something else.
async fn expect_no_hang(target: &Target, unanswered: &Exchange) -> Result<(), Trouble> {
    let control = target
        .run
        .state::<Crashes>()
        .controls
        .borrow()
        .get(&target.revision)
        .cloned();
    let Some(control) = control else {
        return Ok(());
    };
    health::ensure_usable(&target.run, &control)?;
    match target
        .unrecorded()
        .exchange(&with_a_new_id(target, &control))
        .await
    {
        (Ok(reply), exchange) if reply.ending == Ending::Silent => {
            let hang = Trouble::Exited {
                how: "answered nothing more".into(),
                output: LastOutput::default(),
            };
            Err(report(target, hang, vec![unanswered.clone(), exchange]))
        }
        _ => Ok(()),
    }
}

fn with_a_new_id(target: &Target, request: &Request) -> Request {
    match request.message()["id"].is_u64() && !request.is_modified {
        true => request.clone().id(target.run.next_number()),
        false => request.clone(),
    }
}

/// Ends the run. The first of `exchanges` is the one at fault.
fn report(target: &Target, exit: Trouble, exchanges: Vec<Exchange>) -> Trouble {
    let (Trouble::Exited { how, output }, Some(first)) = (&exit, exchanges.first()) else {
        return exit;
    };
    let last = format!("after {}, its process {how}", first.request);
    let crash = Crash {
        request: first.request.clone(),
        how: how.clone(),
        output: output.clone(),
        exchanges,
    };
    target
        .run
        .state::<Crashes>()
        .found
        .borrow_mut()
        .get_or_insert(crash);
    health::stop(&target.run, Trouble::Down { last })
}
