//! The rows of the auth matrix: every method that the server serves, each sent with no token and
//! with a made-up one, inside a good session.

use std::rc::Rc;
use std::time::Duration;

use futures::future::join_all;
use http::Method;
use serde_json::{Value, json};

use super::forgeries::Forgery;
use super::gate::{Gate, first_refusal, without_token};
use super::probe::{NO_SUCH_NAME, NO_SUCH_URI, expect_alive, no_such_tool};
use super::{prompts, resources, utilities};
use crate::engine::Target;
use crate::mcp::codes::METHOD_NOT_FOUND;
use crate::mcp::{Feature, Session};
use crate::model::{Exchange, Outcome, Stop, all, skip_unless};
use crate::suites::calls::working_reads;
use crate::suites::contract::known_reads;
use crate::transport::{Reply, Request, SESSION_HEADER};

/// Each costs two refusals, and servers lock out whoever draws many.
const MAX_ROWS: usize = 14;

/// What one method gave to one credential.
pub(super) struct Cell {
    pub(super) reply: Reply,
    /// The server dealt with it as it does with the real token.
    pub(super) is_served: bool,
    pub(super) exchanges: Vec<Exchange>,
}

pub(super) struct Row {
    /// The JSON-RPC method with any tool's name, or else the HTTP method.
    pub(super) name: String,
    pub(super) no_token: Cell,
    /// Served only if it gets more than no token does.
    pub(super) made_up: Cell,
}

pub(super) async fn rows(target: &Target) -> Outcome<Rc<Vec<Row>>> {
    let reason =
        "a server may lock out whoever keeps failing, so it is tried on one revision of each era";
    skip_unless(target.is_newest_of_its_era(), reason)?;
    let send = async |target: &Target| {
        let refusal = first_refusal(target).await?;
        let guards_all = matches!(*refusal, Some((Gate::Handshake, _)));
        let requests = requests(target).await?.into_iter();
        let mut rows = all(join_all(requests.map(|it| row(target, it, guards_all))).await)?;
        if target.session().await?.id().is_some() {
            rows.push(deletion(target).await?);
        }
        Ok(rows)
    };
    target.quietly(async |target| target.once(send).await).await
}

/// A correct request for each method. It is for a real item, if the server lists one that we may use.
async fn requests(target: &Target) -> Outcome<Vec<Request>> {
    let session = target.session().await?;
    let (has, mut requests) = (target.revision().has(), Vec::new());
    let mut add = |capability: &str, request: Request| {
        requests.extend(session.declares(capability).then_some(request))
    };
    for list in [
        Feature::Tools,
        Feature::Resources,
        Feature::ResourceTemplates,
        Feature::Prompts,
    ] {
        add(list.capability(), session.request(list.method(), json!({})));
    }
    add("tools", no_such_tool(&session));
    let unknown = |method, params| session.request(method, params);
    let (read, get, complete) = futures::join!(
        resources::read_request(target),
        prompts::get_request(target),
        utilities::completion_request(target)
    );
    add(
        "resources",
        read.unwrap_or_else(|_| unknown("resources/read", json!({"uri": NO_SUCH_URI}))),
    );
    add(
        "prompts",
        get.unwrap_or_else(|_| unknown("prompts/get", json!({"name": NO_SUCH_NAME}))),
    );
    add("completions", complete?);
    add(
        "tasks",
        match session.handshake_result()["capabilities"]["tasks"]["list"] {
            Value::Null => unknown("tasks/get", json!({"taskId": NO_SUCH_NAME})),
            _ => unknown("tasks/list", json!({})),
        },
    );
    let listen = match has.get_stream {
        true => session.bare(Method::GET),
        false => session.request(
            "subscriptions/listen",
            json!({"notifications": {"toolsListChanged": true}}),
        ),
    };
    requests.push(listen.listen_for(Duration::ZERO));
    if requests.len() == 1 && has.initialize {
        requests.push(session.request("ping", json!({})));
    }
    // Each tool may have a check of its own, which is the same on every revision.
    let mut calls = known_reads(target);
    calls.retain(|_| target.is_on_the_newest_revision());
    let more = working_reads(target).await.into_iter();
    calls.extend(Vec::from_iter(
        more.filter(|it| calls.iter().all(|known| known.tool != it.tool)),
    ));
    for call in calls.into_iter().take(MAX_ROWS - requests.len()) {
        requests.push(
            call.session(target)
                .await?
                .tool_request(&call.tool, call.arguments)
                .await,
        );
    }
    Ok(requests)
}

/// `guards_all` says that the token check comes before the handshake, and so before any handler.
async fn row(target: &Target, request: Request, guards_all: bool) -> Outcome<Row> {
    let connection = &target.run.connection;
    let session = || {
        request
            .session
            .as_ref()
            .map(|id| connection.current_session(id))
    };
    let before = session();
    let fresh = || match request.answers_due() {
        0 => request.clone(),
        _ => request.clone().id(target.run.next_number()),
    };
    // With the id as a plain header, a 404 is a refusal, and no sign of a lost session.
    let probe = || {
        before
            .iter()
            .fold(fresh(), |it, id| it.header(SESSION_HEADER, &id.0))
    };
    let (mut no_token, mut made_up) = futures::try_join!(
        cell(target, without_token(probe())),
        cell(target, Forgery::MadeUp.present(probe()))
    )?;
    if [&no_token, &made_up]
        .iter()
        .any(|it| !matches!(it.reply.status, 401 | 403 | 405))
    {
        let control = target.send(fresh()).await?;
        if session() != before {
            return Err(Stop::inconclusive("the session was lost meanwhile"));
        }
        for cell in [&mut no_token, &mut made_up] {
            cell.is_served = is_served(&request, &cell.reply, &control, guards_all);
        }
        let result = |reply: &Reply| reply.result().ok().cloned();
        let gets_more = request.rpc_method().ends_with("/list")
            && result(&made_up.reply) == result(&control)
            && result(&no_token.reply) != result(&control);
        made_up.is_served &= !no_token.is_served || gets_more;
    }
    let name = match (
        request.rpc_method(),
        request.message()["params"]["name"].as_str(),
    ) {
        ("", _) => request.method.to_string(),
        ("tools/call", Some(tool)) if tool != NO_SUCH_NAME => format!("tools/call of {tool}"),
        (method, _) => method.to_owned(),
    };
    Ok(Row {
        name,
        no_token,
        made_up,
    })
}

async fn cell(target: &Target, request: Request) -> Outcome<Cell> {
    let own = target.unrecorded();
    let reply = own.send(request).await?;
    Ok(Cell {
        reply,
        is_served: false,
        exchanges: own.shown.take(),
    })
}

fn is_served(request: &Request, reply: &Reply, control: &Reply, guards_all: bool) -> bool {
    let is_a_stream = matches!(request.rpc_method(), "" | "subscriptions/listen");
    let failure = |reply: &Reply| {
        let tool_error = reply
            .result()
            .ok()
            .filter(|result| result["isError"] == true);
        let error = reply
            .error()
            .map(|error| json!([error["code"], error["message"]]));
        tool_error.map(|result| result["content"].clone()).or(error)
    };
    match failure(reply) {
        // Past the handshake's guard, a refusal may still be on its way down a POST's stream.
        None if is_a_stream => {
            reply.is_success() && reply.is_stream() && (guards_all || request.method == Method::GET)
        }
        None => reply.result().is_ok(),
        // The request fails anyway, so what counts is whether it got as far as it does with the token.
        Some(own) => {
            guards_all
                && reply.status == control.status
                && Some(own) == failure(control)
                && reply.error_code() != Some(METHOD_NOT_FOUND)
                && !matches!(reply.status, 401 | 403)
        }
    }
}

/// A DELETE is served if its session then ends.
async fn deletion(target: &Target) -> Outcome<Row> {
    let delete = async |session: &Session<'_>, change: fn(Request) -> Request| {
        let request = session
            .bare(Method::DELETE)
            .header(SESSION_HEADER, session.current_id());
        let mut cell = cell(target, change(request)).await?;
        if cell.reply.is_success() {
            let after = expect_alive(session, "after that DELETE").await;
            cell.is_served = matches!(after, Err(Stop::Violation(_)));
        }
        Outcome::Ok(cell)
    };
    let session = target.new_session().await?;
    let no_token = delete(&session, without_token).await?;
    let mut made_up = delete(&session, |it| Forgery::MadeUp.present(it)).await?;
    made_up.is_served &= !no_token.is_served;
    Ok(Row {
        name: "DELETE".into(),
        no_token,
        made_up,
    })
}
