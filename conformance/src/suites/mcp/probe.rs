//! The requests that several families modify, and the answers that they expect.

use std::rc::Rc;
use std::time::Duration;

use http::Method;
use serde_json::{Value, json};

use tokio::time::sleep;

use crate::engine::Target;
use crate::mcp::codes::MISSING_CAPABILITY;
use crate::mcp::{Feature, Session};
use crate::model::{
    Except, Exception, NOBODY, Outcome, Prerequisite, Revision, Stop, expect, skip_unless,
};
use crate::transport::{Reply, Request, Trouble};

/// The name of a tool or a prompt that no server has.
pub(super) const NO_SUCH_NAME: &str = "mcp-conform-no-such-name";
pub(super) const NO_SUCH_URI: &str = "mcp-conform://no-such-resource";
pub(super) const NO_SUCH_VERSION: &str = "1999-01-01";
pub(super) const CAPABILITIES_KEY: &str = "io.modelcontextprotocol/clientCapabilities";
pub(super) const CLIENT_INFO_KEY: &str = "io.modelcontextprotocol/clientInfo";
pub(super) const VERSION_KEY: &str = "io.modelcontextprotocol/protocolVersion";
/// How long to listen to a stream that stays open.
pub(super) const A_MOMENT: Duration = Duration::from_millis(100);

pub(super) const BARE_400: Exception =
    Exception::new("the answer is 400 with no JSON-RPC error", NOBODY)
        .only_warns("A gateway may have refused the request before the server saw it.");

/// The features that have a capability of their own.
pub(super) const FEATURES: [Feature; 3] = [Feature::Tools, Feature::Prompts, Feature::Resources];

/// A harmless request that the server has said it can answer.
pub(super) fn ordinary(session: &Session<'_>) -> Request {
    let declared = FEATURES
        .into_iter()
        .find(|feature| session.declares(feature.capability()));
    match declared {
        Some(feature) => session.request(feature.method(), json!({})),
        None if session.target.revision().has().initialize => session.request("ping", json!({})),
        None => session.handshake_request(),
    }
}

/// The reply to the ordinary request. Unless that works, a modified one shows nothing.
pub(super) async fn control(target: &Target) -> Outcome<Rc<Reply>> {
    let send = async |target: &Target| {
        let reply = target.send(ordinary(&target.session().await?)).await?;
        reply.result().prerequisite()?;
        Ok(reply)
    };
    target.quietly(async |target| target.once(send).await).await
}

/// Sends the ordinary request, and does not reopen the session if it is gone.
pub(super) async fn expect_alive(session: &Session<'_>, remark: &str) -> Outcome {
    let reply = session
        .target
        .send(ordinary(session).once().remark(remark))
        .await?;
    reply
        .result()
        .map(drop)
        .map_err(|stop| stop.about(format!("the answer {remark}")))
}

/// Sends the ordinary request with one thing changed.
pub(super) async fn send_modified(
    target: &Target,
    change: impl FnOnce(Request) -> Request,
) -> Outcome<Reply> {
    let probe = async {
        target
            .send(change(ordinary(&target.session().await?)))
            .await
    };
    let (control, reply) = futures::join!(control(target), probe);
    control.and(reply)
}

/// The same, once for all the cases that ask. `remark` names the change.
pub(super) async fn send_modified_once(
    target: &Target,
    remark: &str,
    change: impl FnOnce(Request) -> Request,
) -> Outcome<Rc<Reply>> {
    let send = async |target: &Target| {
        send_modified(target, |request| change(request).remark(remark)).await
    };
    target.once_for(remark, send).await
}

/// Opens the standing stream of the shared session for a time. If another is in its way, it takes turns.
pub(super) async fn send_get(
    target: &Target,
    time: Duration,
    change: impl FnOnce(Request) -> Request,
) -> Outcome<Reply> {
    let request = change(target.session().await?.bare(Method::GET)).listen_for(time);

    let reply = target.send(request.clone()).await?;
    if reply.status != 409 {
        return Ok(reply);
    }
    let _alone = target.run.turns.get_stream.lock().await;
    // The server needs a moment to notice that the last listener has gone. The TypeScript client
    // gives it 2.5 s in all.
    for moments in [2, 8, 15] {
        sleep(moments * A_MOMENT).await;
        let reply = target.send(request.clone()).await?;
        if reply.status != 409 {
            return Ok(reply);
        }
    }
    Ok(reply)
}

/// Sends a correct request in the shared session.
pub(super) async fn ask(target: &Target, method: &str, params: Value) -> Outcome<Reply> {
    let reply = target
        .send(target.session().await?.request(method, params))
        .await?;
    skip_if_forbidden(&reply)?;
    Ok(reply)
}

/// Sends the first request of a handshake, with one thing changed.
pub(super) async fn send_handshake(
    target: &Target,
    change: impl FnOnce(Request) -> Request,
) -> Outcome<Reply> {
    let plain = || target.before_handshake().handshake_request();
    if !target.is_over_stdio() {
        return target.send(change(plain())).await;
    }
    skip_unless(
        target.is_newest_of_its_era(),
        "it starts a process, so it is tried on one revision only",
    )?;
    match target.try_send(&change(plain())).await {
        Err(exit @ Trouble::Exited { .. }) => Err(Stop::violation("the answer", "a result", exit)),
        reply => Ok(reply?),
    }
}

/// The reply to the handshake of the shared session.
pub(super) async fn handshake_reply(target: &Target) -> Outcome<Rc<Reply>> {
    Ok(target
        .handshake_reply(target.config().main_token())
        .await??)
}

pub(super) fn no_such_tool(session: &Session<'_>) -> Request {
    session.request("tools/call", json!({"name": NO_SUCH_NAME, "arguments": {}}))
}

/// Removes a member of `params._meta`.
pub(super) fn without_meta(request: Request, key: &str) -> Request {
    request.edit(|message| {
        if let Some(meta) = message["params"]["_meta"].as_object_mut() {
            meta.remove(key);
        }
    })
}

/// A token may lack the scope for a method, and a firewall may dislike a probe.
pub(super) fn skip_if_forbidden(reply: &Reply) -> Outcome {
    let reason = format!("the request was not allowed through ({})", reply.status);
    skip_unless(!matches!(reply.status, 401 | 403), &reason)
}

pub(super) fn skip_unless_modern_only(target: &Target) -> Outcome {
    let is_modern_only = target.spoken_revisions() == Revision::MODERN;
    skip_unless(is_modern_only, "the server speaks earlier revisions too")
}

/// A status and an error code together, as 2026-07-28 fixes them.
pub(super) fn expect_rejection(reply: &Reply, status: u16, code: i64) -> Outcome {
    if reply.is_bare() {
        return reply.expect_error(code);
    }
    skip_if_forbidden(reply)?;
    let holds = reply.status == status && reply.error_code() == Some(code);
    let may_be_a_gateway = reply.status == 400 && status == 400 && reply.error().is_none();
    let expected = format!("{status} error {code}");
    expect(holds, "the answer", expected, reply.summary()).under_if(may_be_a_gateway, BARE_400)
}

/// A resource or a prompt may need something of the client, and the harness declares nothing.
pub(super) fn skip_if_client_lacks_something(reply: &Reply) -> Outcome {
    skip_unless(
        reply.error_code() != Some(MISSING_CAPABILITY),
        "the request needs a capability of the client",
    )
}

/// Does `work`, whose JSON-RPC ids other cases use too. Outside a session they take turns, since a
/// server with one shared transport would give them each other's answers.
pub(super) async fn with_fixed_ids<T>(
    target: &Target,
    work: impl AsyncFnOnce() -> Outcome<T>,
) -> Outcome<T> {
    let _turn = match target.session().await?.key() {
        Some(_) => None,
        None => Some(target.run.turns.fixed_ids.lock().await),
    };
    work().await
}
