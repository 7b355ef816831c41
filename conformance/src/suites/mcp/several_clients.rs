//! Clients side by side: none may end, crowd out or hear another's session.

use std::time::Duration;

use futures::future::join_all;
use http::Method;
use serde_json::{Value, json};
use tokio::time::Instant;

use super::probe::{A_MOMENT, control, expect_alive, ordinary};
use crate::engine::Target;
use crate::mcp::Session;
use crate::model::{
    Consequence, Except, Exception, NOBODY, Outcome, Prerequisite, Stop, all, breaks, expect, harm,
    risk, skip_unless, worst,
};
use crate::suites::checks::Call;
use crate::suites::contract::known_reads;
use crate::transport::{Reply, Request, Trouble};

const SAME_ID_CLIENTS: usize = 3;
const SAME_ID: u64 = 900;
/// A server that admits fewer clients than this has not merely set a limit.
const A_FEW_CLIENTS: usize = 4;

const LOST_SESSIONS: Consequence = breaks(
    "Requests fail at random, and clients have to connect again and again.",
    "Keep a transport for each session. With replicas, send all of a session to one, or issue no session id.",
)
.reported("https://github.com/getnao/nao/issues/925");
const LOST: Exception = Exception::new("a session is unknown to the server", LOST_SESSIONS)
    .reported_by("mcp/sessions/kept");
const A_LIMIT: Exception = Exception::new(
    "the server admits at least four clients",
    risk(
        &[],
        "Clients that leave without ending their sessions can use up the limit, and lock everyone out.",
        "Raise the limit, and end idle sessions.",
    ),
);

const OWN_SESSION: Exception = Exception::new(
    "the events are from another stream of the same session",
    NOBODY,
);

cases! { Reads:
    "mcp/sessions/side-by-side" => side_by_side,
        advice "FIELD-13" on LEGACY: "A session goes on working, over several connections, after other clients have opened theirs.", http(),
        hurts(LOST_SESSIONS),
        except(&[LOST]);
    "mcp/sessions/survives-cancellation" => survives_cancellation,
        should "CAN-01" on LEGACY: "Cancelling a request that is unknown or finished changes nothing.",
        hurts(breaks(
            "A user who presses Stop is disconnected.",
            "Ignore a cancellation that names no running request.")
            .reported("https://github.com/modelcontextprotocol/python-sdk/issues/1152"));
    "mcp/sessions/replay" => replay,
        must "SES-03" on LEGACY: "`Last-Event-ID` replays no message of another stream.", http(), hurts(risk(&[],
            "A client that learns an event id can read another client's answers.",
            "Keep the events of each session apart.")),
        except(&[OWN_SESSION]);

    Disturbs:
    "mcp/sessions/same-request-id" => same_request_id,
        must "FIELD-14": "Clients that call the contract's tools at once, with the same JSON-RPC id, each get their own answer.", http(),
        hurts(harm(
            "One client gets another's answer, or never gets its own.",
            "Make a transport for each client or request, and do not share one."));

    Concludes:
    "mcp/sessions/kept" => kept,
        advice "FIELD-11" on LEGACY: "A session lasts while its client uses it. One restart may end it, but not request after request.", http(),
        hurts(LOST_SESSIONS),
        except(&[LOST]);
    "mcp/sessions/room-for-several" => room_for_several,
        advice "FIELD-13" on LEGACY: "A second client can connect while the first is connected.", http(),
        hurts(breaks(
            "The server works for one client, and turns the next away.",
            "Make a server object and a transport for each session.")
            .reported("https://github.com/dynatrace-oss/dynatrace-mcp/issues/134")),
        except(&[A_LIMIT]);
}

async fn skip_unless_sessions(target: &Target) -> Outcome {
    control(target).await?;
    skip_unless(
        target.session().await?.id().is_some(),
        "the server has no sessions",
    )
}

async fn side_by_side(target: &Target) -> Outcome {
    skip_unless_sessions(target).await?;
    let (first, second) = (
        target.session_named("spare").await?,
        target.session_named("bystander").await?,
    );
    // Requests that are in flight together travel on different connections.
    let uses = [
        (&first, "in one session"),
        (&first, "in one session"),
        (&second, "in another session"),
    ];
    worst(join_all(uses.map(|(session, remark)| expect_alive(session, remark))).await).under(LOST)
}

async fn survives_cancellation(target: &Target) -> Outcome {
    let (_, session) = futures::try_join!(control(target), target.new_session())?;
    let finished = ordinary(&session);
    target
        .send(finished.clone())
        .await?
        .result()
        .prerequisite()?;
    let cancellations = [
        finished.message()["id"].clone(),
        json!(target.run.next_number()),
    ]
    .map(|id| {
        let params = json!({"requestId": id, "reason": "The user pressed Stop."});
        target.send(
            session
                .notification("notifications/cancelled", params)
                .listen_for(Duration::ZERO)
                .once(),
        )
    });
    all(join_all(cancellations).await)?;
    expect_alive(&session, "after a cancellation").await
}

async fn replay(target: &Target) -> Outcome {
    skip_unless_sessions(target).await?;
    let first = control(target).await?;
    let event_id = first.events.iter().find_map(|event| event.id.clone());
    let event_id = event_id.ok_or_else(|| Stop::skip("events have no ids"))?;
    let (own, other) = (
        target.session().await?,
        target.session_named("bystander").await?,
    );
    let later = target.send(ordinary(&own)).await?;
    let resume = async |session: &Session<'_>, foreign: &Reply, remark: &str| {
        let request = session
            .bare(Method::GET)
            .header("last-event-id", &event_id)
            .remark(remark);
        let resumed = target.send(request.listen_for(A_MOMENT).once()).await?;
        let replayed = resumed
            .responses()
            .filter(|response| foreign.responses().any(|it| it == *response))
            .count();
        expect(replayed == 0, "responses from another stream", 0, replayed)
    };
    let (within, across) = futures::join!(
        resume(&own, &later, "resuming an earlier stream"),
        resume(&other, &first, "resuming another session's stream"),
    );
    worst([across, within.under(OWN_SESSION)])
}

async fn same_request_id(target: &Target) -> Outcome {
    let calls = known_reads(target);
    skip_unless(!calls.is_empty(), "needs a contract with a read tool")?;
    let started = Instant::now();
    let alone = calls
        .iter()
        .map(async |call| Ok(call.send(target).await?.success().prerequisite()?.clone()));
    let alone: Vec<Value> = all(join_all(alone).await)?;
    // An answer that went to another client never comes, and there is no need to wait long for it.
    let limit = (started.elapsed() * 10 + Duration::from_secs(2)).min(target.config().timeout);

    let turns: Vec<_> = calls
        .iter()
        .zip(&alone)
        .cycle()
        .take(SAME_ID_CLIENTS.max(calls.len().min(6)))
        .collect();
    let sessions = all(join_all(turns.iter().map(|(call, _)| call.new_session(target))).await)?;
    let call_together = async |id: Option<u64>| {
        let checks = sessions
            .iter()
            .zip(&turns)
            .map(async |(session, (call, own))| {
                expect_own_answer(session, call, id, limit, |answer| {
                    answer == *own || !alone.contains(answer)
                })
                .await
            });
        worst(join_all(checks).await)
    };
    let outcome = call_together(Some(SAME_ID)).await;
    if matches!(outcome, Err(Stop::Violation(_))) {
        // A server may turn away calls that overlap, whatever their ids.
        call_together(None).await.prerequisite()?;
    }
    outcome
}

async fn expect_own_answer(
    session: &Session<'_>,
    call: &Call,
    id: Option<u64>,
    limit: Duration,
    is_own: impl Fn(&Value) -> bool,
) -> Outcome {
    let with_id = |request: Request| match id {
        Some(id) => request.id(id).remark(format!("id {id}")),
        None => request,
    };
    let change = |request| with_id(request).unusual().once().timeout(limit);
    let answer = session
        .call_tool_with(&call.tool, call.arguments.clone(), change)
        .await?;
    expect(
        is_own(answer.success()?),
        format!("the answer of {}", call.tool),
        "its own",
        "another client's",
    )
}

async fn kept(target: &Target) -> Outcome {
    skip_unless(
        target.run.connection.has_opened_a_session(),
        "the server has no sessions",
    )?;
    if !target
        .run
        .connection
        .stops()
        .contains(&Trouble::SessionsKeepGettingLost)
    {
        return Ok(());
    }
    let losses = target.run.connection.losses();
    let actual = format!(
        "{} losses, each after the last had been made good",
        losses.len()
    );
    target.record(losses);
    Err(Stop::violation(
        "the sessions of this run",
        "to last until it ends them",
        actual,
    )
    .under(LOST))
}

async fn room_for_several(target: &Target) -> Outcome {
    target
        .run
        .connection
        .stops()
        .into_iter()
        .try_for_each(|cause| match cause {
            Trouble::NoRoomForAClient { open, last } => {
                let subject = format!("`initialize`, while the run had {open} sessions open");
                Err(Stop::violation(subject, "a result", last))
                    .under_if(open >= A_FEW_CLIENTS, A_LIMIT)
            }
            _ => Ok(()),
        })
}
