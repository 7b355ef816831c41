//! What an event stream may carry.

use super::{OUTSIDE_ORDINARY_USE, Seen};
use crate::model::{
    Consequence, Except, Exception, NOBODY, Outcome, breaks, expect, risk, skip_unless,
};

const ON_2025_03_26: Exception = Exception::new("the revision is 2025-03-26", UNANSWERED_REQUEST)
    .only_warns("That revision has the rule only as a SHOULD.");

const UNANSWERED_REQUEST: Consequence = risk(
    &[],
    "A client that lacks the capability may never answer, and the call then hangs.",
    "Look at the client's capabilities before asking.",
)
.reported("https://github.com/chigwell/telegram-mcp/pull/165");

rules! { Seen<'_>:
    "mcp/streams/message-events" => message_events,
        advice "FIELD-08": "An event that holds a response has no name, or the name `message`. Clients ignore any other.", http(),
        hurts(breaks(
            "Clients ignore the response, and hang or fail.",
            "Name the event `message`, or give it no name.")),
        except(OUTSIDE_ORDINARY_USE);
    "mcp/streams/no-buffering" => no_buffering,
        should "T-09" on MODERN: "A stream has `X-Accel-Buffering: no`, so that proxies pass each event on at once.", http(), hurts(NOBODY);
    "mcp/streams/no-requests" => no_requests,
        must "T-08" on MODERN: "The server sends no request of its own on a stream.", http(), hurts(NOBODY);
    "mcp/streams/no-unrelated-notifications" => no_unrelated_notifications,
        must "T-08" on MODERN: "News of a change goes to subscribers, and not on the stream of a request that only reads.", http(), hurts(NOBODY);
    "mcp/streams/client-capabilities-respected" => client_capabilities_respected,
        must "L-05" on LEGACY: "The server asks for no sampling, roots or elicitation from a client that did not declare them.",
        hurts(UNANSWERED_REQUEST),
        except(&[ON_2025_03_26]);
}

fn skip_unless_streamed(seen: &Seen<'_>) -> Outcome {
    skip_unless(
        seen.reply.is_stream() && !seen.request.is_modified,
        "the server sent no event stream",
    )
}

fn message_events(seen: &Seen<'_>) -> Outcome {
    skip_unless_streamed(seen)?;
    let last = seen
        .reply
        .events
        .iter()
        .rfind(|event| event.data.contains("\"jsonrpc\""));
    skip_unless(
        last.is_some() && seen.is_owed_a_response(),
        "no stream brought a response",
    )?;
    let name = last
        .and_then(|event| event.name.as_deref())
        .unwrap_or_default();
    expect(
        matches!(name, "" | "message"),
        "the event's name",
        "none, or \"message\"",
        format_args!("{name:?}"),
    )
}

fn no_buffering(seen: &Seen<'_>) -> Outcome {
    skip_unless_streamed(seen)?;
    let value = seen
        .reply
        .header("x-accel-buffering")
        .unwrap_or("no such header");
    expect(
        value.eq_ignore_ascii_case("no"),
        "X-Accel-Buffering",
        "no",
        value,
    )
    .map_err(|stop| {
        stop.hint("If nginx is in front of the server, it has used the header up, and all is well.")
    })
}

fn no_requests(seen: &Seen<'_>) -> Outcome {
    skip_unless_streamed(seen)?;
    let request = seen
        .calls_to_client()
        .find(|(_, message)| message.get("id").is_some());
    expect(
        request.is_none(),
        "requests on the stream",
        "none",
        request.map_or("", |(method, _)| method),
    )
}

fn no_unrelated_notifications(seen: &Seen<'_>) -> Outcome {
    skip_unless_streamed(seen)?;
    // A call may itself be the cause of a change.
    skip_unless(
        !matches!(seen.method(), "subscriptions/listen" | "tools/call"),
        "no read was answered with a stream",
    )?;
    let is_news = |method: &&str| {
        method.ends_with("/list_changed") || *method == "notifications/resources/updated"
    };
    let news = seen
        .calls_to_client()
        .map(|(method, _)| method)
        .find(is_news);
    expect(
        news.is_none(),
        "a notification on the stream",
        "one about the request",
        news.unwrap_or_default(),
    )
}

fn client_capabilities_respected(seen: &Seen<'_>) -> Outcome {
    skip_unless_streamed(seen)?;
    // The harness declares none.
    let needs_one = |method: &&str| {
        matches!(
            *method,
            "sampling/createMessage" | "roots/list" | "elicitation/create"
        )
    };
    let request = seen
        .calls_to_client()
        .map(|(method, _)| method)
        .find(needs_one);
    let is_only_a_should = seen
        .request
        .revision
        .is_some_and(|it| !it.has().binding_capabilities);
    let check = expect(
        request.is_none(),
        "a request to the client",
        "one that it declared",
        request.unwrap_or_default(),
    );
    check.under_if(is_only_a_should, ON_2025_03_26)
}
