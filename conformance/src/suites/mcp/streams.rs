//! Event streams: the one that GET opens, and those that answer a POST.

use std::collections::HashSet;
use std::rc::Rc;
use std::time::Duration;

use http::Method;
use tokio::time::{Instant, sleep};

use super::probe::{control, handshake_reply, send_get, send_modified};
use crate::engine::Target;
use crate::model::{
    Client, Except, Exception, Input, NOBODY, Outcome, Stop, expect, risk, skip_unless,
};
use crate::transport::{Ending, Reply};

/// Waited out only by a stream that stays open after its response.
const TIME_TO_END: Duration = Duration::from_secs(2);
/// What a server has for a new stream comes with its headers, or just after them.
const TIME_TO_SPEAK: Duration = Duration::from_millis(50);
/// Keeps a new request from overtaking the close of a stream.
const TIME_TO_CLOSE: Duration = Duration::from_millis(10);

const GETS_A_PAGE: Exception = Exception::new(
    "the answer is a success that is no event stream",
    risk(
        &[Client::ClaudeCode],
        "Clients take it for a stream that ended, and reconnect every second for ever.",
        "Answer GET with 405.",
    )
    .reported("https://github.com/f/prompts.chat/pull/1117"),
);

cases! { Reads:
    "mcp/streams/get" => get,
        must "T-10" on LEGACY: "GET opens an event stream, or gets 405. Anything else has clients reconnect for ever.", http(),
        hurts(risk(&[Client::Cursor],
            "Some clients take the connection for broken, and reconnect for ever.",
            "Answer GET with 405.")
            .reported("https://github.com/punkpeye/mcp-proxy/pull/62")),
        except(&[GETS_A_PAGE]);
    "mcp/streams/get-sends-headers" => get_sends_headers,
        advice "FIELD-01" on LEGACY: "The answer to GET starts at once. Clients wait for its headers as they connect.", http(),
        hurts(risk(&[Client::GoSdk],
            "A client that waits for the stream as it connects hangs.",
            "Flush the headers, or send an SSE comment, before the first event.")
            .reported("https://github.com/modelcontextprotocol/go-sdk/issues/633"));
    "mcp/streams/get-has-no-responses" => get_has_no_responses,
        must "T-10" on LEGACY: "A new GET stream carries no JSON-RPC response.", http(), hurts(NOBODY);
    "mcp/streams/ends-after-response" => ends_after_response,
        should "T-05": "A stream that answers a request ends after the response.", http(),
        hurts(risk(&[],
            "A client that reads each stream to its end hangs.",
            "End the stream after the response.")
            .reported("https://github.com/Epistates/turbomcp/pull/21"));
    "mcp/streams/priming-event" => priming_event,
        should "T-06" on ONLY_11: "A stream that answers a request opens with an event id and no data, so that a client can resume it.", http(), hurts(NOBODY);
    "mcp/streams/event-ids-unique" => event_ids_unique,
        must "T-07" on LEGACY: "No two events of a session have the same id.", http(), hurts(NOBODY);
    "mcp/streams/reopen" => reopen,
        advice "FIELD-15" on LEGACY: "After a client has closed its GET stream, it can open another in the same session.", http(),
        hurts(risk(&[],
            "A client whose stream drops cannot get it back, and in the end reports the server as failed.",
            "Release the stream when its connection closes, and keep the session.")
            .reported("https://github.com/modelcontextprotocol/kotlin-sdk/issues/715"));
    "mcp/streams/idle" => idle,
        advice "FIELD-16" on LEGACY: "A GET stream stays open while it is idle, for the time that --idle gives.", http(),
        hurts(risk(&[],
            "A proxy cuts the idle stream, and clients keep reconnecting.",
            "Send an SSE comment every 15 to 30 seconds.")
            .reported("https://github.com/robhunter/agentdeals/pull/1100")),
        needs(Input::Idle);
}

pub(super) async fn get_reply(target: &Target) -> Outcome<Rc<Reply>> {
    let listen = async |target: &Target| send_get(target, TIME_TO_SPEAK, |request| request).await;
    target.once(listen).await
}

async fn get(target: &Target) -> Outcome {
    let reply = get_reply(target).await?;
    skip_unless(
        reply.ending != Ending::Silent,
        "GET was not answered in time",
    )?;
    skip_unless(
        reply.status != 409,
        "another GET stream is open, and the server allows only one",
    )?;
    let holds = reply.status == 405 || (reply.is_success() && reply.is_stream());
    expect(
        holds,
        "the answer to GET",
        "an event stream, or 405",
        reply.summary(),
    )
    .under_if(reply.is_success(), GETS_A_PAGE)
}

async fn get_sends_headers(target: &Target) -> Outcome {
    let reply = get_reply(target).await?;
    expect(
        reply.ending != Ending::Silent,
        "the answer to GET",
        "headers",
        "none within --timeout",
    )
}

async fn get_has_no_responses(target: &Target) -> Outcome {
    let reply = get_reply(target).await?;
    skip_unless(
        reply.is_success() && reply.is_stream(),
        "the server opens no GET stream",
    )?;
    let responses = reply.responses().count();
    expect(responses == 0, "responses on the stream", 0, responses)
}

async fn streamed_control(target: &Target) -> Outcome<Rc<Reply>> {
    let reply = control(target).await?;
    skip_unless(reply.is_stream(), "the server answers in JSON")?;
    Ok(reply)
}

async fn ends_after_response(target: &Target) -> Outcome {
    if streamed_control(target).await?.ending == Ending::Closed {
        return Ok(());
    }
    let reply = send_modified(target, |request| request.listen_for(TIME_TO_END)).await?;
    if reply.ending == Ending::Closed {
        return Ok(());
    }
    skip_unless(
        reply.responses().next().is_some(),
        "the response was too slow to time the stream's end",
    )?;
    let may_be_resumed = reply.events.iter().any(|event| event.retry.is_some());
    skip_unless(
        !may_be_resumed,
        "the response may have come on a resumed stream, which stays open",
    )?;
    Err(Stop::violation(
        "the stream after the response",
        "its end",
        format!("still open after {TIME_TO_END:?}"),
    ))
}

async fn second_reply(target: &Target) -> Outcome<Rc<Reply>> {
    let send = async |target: &Target| send_modified(target, |request| request).await;
    target.once(send).await
}

async fn priming_event(target: &Target) -> Outcome {
    streamed_control(target).await?;
    let reply = second_reply(target).await?;
    let first = reply
        .events
        .iter()
        .find(|event| event.id.is_some() || !event.data.is_empty());
    let holds = first.is_some_and(|event| event.id.is_some() && event.data.is_empty());
    expect(
        holds,
        "the first event",
        "an id and empty data",
        "a message",
    )
}

async fn event_ids_unique(target: &Target) -> Outcome {
    let (handshake, first) = (
        handshake_reply(target).await?,
        streamed_control(target).await?,
    );
    skip_unless(
        first.events.iter().any(|event| event.id.is_some()),
        "events have no ids",
    )?;
    // With no session, nothing says that two requests came from one client.
    skip_unless(
        target.session().await?.id().is_some(),
        "the server has no sessions",
    )?;
    let second = second_reply(target).await?;
    let events = [&*handshake, &*first, &*second]
        .into_iter()
        .flat_map(|reply| &reply.events);
    let ids: Vec<_> = events
        .filter_map(|event| event.id.as_deref())
        .filter(|id| !id.is_empty())
        .collect();
    let distinct = ids.iter().collect::<HashSet<_>>().len();
    expect(
        distinct == ids.len(),
        "distinct event ids on three streams",
        ids.len(),
        distinct,
    )
}

async fn reopen(target: &Target) -> Outcome {
    let first = get_reply(target).await?;
    skip_unless(
        first.is_stream() || first.status == 409,
        "the server opens no GET stream",
    )?;
    sleep(TIME_TO_CLOSE).await;
    let second = send_get(target, Duration::ZERO, |request| request.remark("again")).await?;
    let subject = "a GET after the last was closed";
    expect(
        second.is_success(),
        subject,
        "an event stream",
        second.summary(),
    )?;
    let session = target.session().await?;
    expect(
        session.current_id() == session.id().unwrap_or_default(),
        subject,
        "an event stream in the same session",
        "the session was gone, and another had to be opened",
    )
}

async fn idle(target: &Target) -> Outcome {
    let time = target
        .config()
        .idle
        .ok_or_else(|| Stop::skip("needs --idle"))?;
    skip_unless(
        get_reply(target).await?.is_stream(),
        "the server opens no GET stream",
    )?;
    let (session, started) = (target.new_session().await?, Instant::now());
    let reply = target
        .send(session.bare(Method::GET).listen_for(time))
        .await?;
    skip_unless(reply.is_stream(), "the server opens no second GET stream")?;
    // A server may end a stream on purpose, once it has said when to come back.
    let is_meant = reply.events.iter().any(|event| event.retry.is_some());
    let actual = format!("its end after {} s", started.elapsed().as_secs());
    expect(
        reply.ending == Ending::HungUp || is_meant,
        "the idle stream",
        format!("still open after {time:?}"),
        actual,
    )
}
