//! How an answer is packaged.

use super::Seen;
use crate::model::{Outcome, expect, skip_unless};

rules! { Seen<'_>:
    "mcp/transport/content-type" => content_type,
        must "T-02": "A request is answered with JSON or with an event stream.";
    "mcp/transport/sse-event-unterminated" => event_end,
        must "T-02": "Each SSE event ends in a blank line. Until then, clients wait.";
}

fn content_type(seen: &Seen<'_>) -> Outcome {
    skip_unless(seen.is_owed_a_response(), "no request was answered")?;
    let media_type = seen.reply.media_type();
    let holds = seen.reply.is_stream() || media_type == "application/json";
    expect(
        holds,
        "Content-Type",
        "application/json or text/event-stream",
        format_args!("{media_type:?}"),
    )
}

fn event_end(Seen { reply, .. }: &Seen<'_>) -> Outcome {
    skip_unless(!reply.events.is_empty(), "the server sent no event stream")?;
    expect(
        !reply.unterminated_event,
        "the end of the last event",
        "a blank line",
        "none",
    )
}
