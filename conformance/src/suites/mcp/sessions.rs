//! `Mcp-Session-Id`. Sessions are optional, so most of these skip on a server without them.

use std::rc::Rc;

use http::Method;

use super::probe::{
    control, expect_alive, handshake_reply, ordinary, send_modified, send_modified_once,
    skip_unless_modern_only,
};
use crate::engine::Target;
use crate::model::{
    Client, Except, Exception, NOBODY, Outcome, Prerequisite, Stop, breaks, expect, risk,
    skip_unless,
};
use crate::transport::{Reply, SESSION_HEADER};

/// Two random ids of even 64 bits differ in more places than this, all but always.
const MIN_DIFFERING_BYTES: usize = 6;

const STILL_SERVED: Exception = Exception::new("the session is still served after DELETE", NOBODY)
    .only_warns("DELETE only asks. A server that goes on serving the session has not ended it.");

cases! { Reads:
    "mcp/sessions/id-characters" => id_characters,
        must "T-16" on LEGACY: "A session id is visible ASCII, with no space.", http(), hurts(NOBODY);
    "mcp/sessions/id-unguessable" => id_unguessable,
        should "T-17" on LEGACY: "One session's id gives no clue to another's.", http(),
        hurts(risk(&[],
            "Someone who has one session's id can guess another's.",
            "Use a random id of 128 bits."));
    "mcp/sessions/missing-id-400" => missing_id,
        should "T-18" on LEGACY: "A request without the session id that the server needs gets 400.", http(), hurts(NOBODY);
    "mcp/sessions/old-headers-ignored" => old_headers_ignored,
        should "T-11" on MODERN: "A server with no earlier revision ignores `Mcp-Session-Id` and `Last-Event-ID`.", http(), hurts(NOBODY);
    "mcp/sessions/none-issued" => none_issued,
        should "T-11" on MODERN: "A server with no earlier revision neither issues nor echoes a session id.", http(), hurts(NOBODY);

    Disturbs:
    "mcp/sessions/ended-404" => ended,
        must "T-19" on LEGACY: "The id of an ended session gets 404, which tells the client to start a new one.", http(),
        hurts(risk(&[Client::ClaudeAi],
            "After a restart or an idle hour, every call fails until the user reconnects by hand.",
            "Answer an unknown session id with 404.")
            .reported("https://github.com/DAWNCR0W/affine-mcp-server/issues/301")),
        except(&[STILL_SERVED]);
    "mcp/sessions/others-outlive-delete" => others_outlive_delete,
        advice "FIELD-13" on LEGACY: "When one client ends its session, the sessions of the others go on.", http(),
        hurts(breaks(
            "Whenever a client leaves, all the others are disconnected.",
            "Make a server object and a transport for each session, and close only that session's.")
            .reported("https://github.com/TablePlus/TablePlus/issues/3905"));
}

async fn shared_id(target: &Target) -> Outcome<Vec<u8>> {
    handshake_reply(target).await?;
    let id = target.session().await?.id().map(<[u8]>::to_vec);
    id.ok_or_else(|| Stop::skip("the server has no sessions"))
}

async fn id_characters(target: &Target) -> Outcome {
    let id = shared_id(target).await?;
    let stray = id.iter().find(|byte| !byte.is_ascii_graphic());
    let actual = format!("byte {:#04x}", stray.unwrap_or(&0));
    expect(
        stray.is_none(),
        "Mcp-Session-Id",
        "bytes from 0x21 to 0x7e",
        actual,
    )
}

async fn id_unguessable(target: &Target) -> Outcome {
    let (first, second) = (
        shared_id(target).await?,
        target.session_named("bystander").await?,
    );
    let second = second
        .id()
        .ok_or_else(|| Stop::skip("a second session got no id"))?;
    let differing = first
        .iter()
        .zip(second)
        .filter(|(one, other)| one != other)
        .count();
    let actual = format!("ids that differ in {differing} of {} bytes", first.len());
    expect(
        differing >= MIN_DIFFERING_BYTES,
        "the ids of two sessions",
        "unrelated ids",
        actual,
    )
}

async fn missing_id(target: &Target) -> Outcome {
    shared_id(target).await?;
    let reply = send_modified(target, |request| {
        request.without(SESSION_HEADER).remark("no session id")
    })
    .await?;
    skip_unless(
        reply.result().is_err(),
        "the server does not need the session id",
    )?;
    reply.expect_status(400)
}

/// What follows a DELETE: the answer in the ended session, and how another client fared.
struct AfterDelete {
    in_the_ended_session: Outcome<Reply>,
    in_another_session: Outcome,
}

async fn after_delete(target: &Target) -> Outcome<Rc<AfterDelete>> {
    let delete = async |target: &Target| {
        let shared = shared_id(target).await?;
        control(target).await?;
        let (leaver, other) = (
            target.session_named("spare").await?,
            target.session().await?,
        );
        let is_own = leaver.id().is_some_and(|id| id != shared);
        skip_unless(is_own, "a second session has no id of its own")?;
        // Something other than the DELETE may have ended it.
        target
            .send(ordinary(&other))
            .await?
            .result()
            .prerequisite()?;
        let deletion = target.send(leaver.bare(Method::DELETE)).await?;
        skip_unless(
            deletion.is_success(),
            "the server does not let a client end a session",
        )?;

        let request = ordinary(&leaver)
            .header(SESSION_HEADER, leaver.id().unwrap_or_default())
            .remark("the ended session's id");
        let (in_the_ended_session, in_another_session) = futures::join!(
            target.send(request),
            expect_alive(&other, "in another client's session"),
        );
        if in_another_session.is_err() {
            other.start_over().await?;
        }
        Ok(AfterDelete {
            in_the_ended_session,
            in_another_session,
        })
    };
    target.once(delete).await
}

async fn ended(target: &Target) -> Outcome {
    let reply = after_delete(target).await?.in_the_ended_session.clone()?;
    reply
        .expect_status(404)
        .under_if(reply.result().is_ok(), STILL_SERVED)
}

async fn others_outlive_delete(target: &Target) -> Outcome {
    after_delete(target).await?.in_another_session.clone()
}

async fn with_old_headers(target: &Target) -> Outcome<Rc<Reply>> {
    skip_unless_modern_only(target)?;
    send_modified_once(target, "a session id and an event id", |request| {
        request
            .header(SESSION_HEADER, "mcp-conform-old-session")
            .header("last-event-id", "1")
    })
    .await
}

async fn old_headers_ignored(target: &Target) -> Outcome {
    with_old_headers(target).await?.result().map(drop)
}

async fn none_issued(target: &Target) -> Outcome {
    let replies = [
        with_old_headers(target).await?,
        handshake_reply(target).await?,
    ];
    let is_issued = replies
        .iter()
        .any(|reply| reply.headers.contains_key(SESSION_HEADER));
    expect(!is_issued, "Mcp-Session-Id in the answer", "none", "an id")
}
