//! How an answer is packaged.

use super::{OUTSIDE_ORDINARY_USE, Seen};
use crate::model::{Outcome, breaks, expect, skip_unless};

rules! { Seen<'_>:
    "mcp/transport/content-type" => content_type,
        must "T-02": "A request is answered with JSON or with an event stream.", http(),
        hurts(breaks(
            "No client can read the answer, so none can connect.",
            "Send `Content-Type: application/json`.")),
        except(OUTSIDE_ORDINARY_USE);
    "mcp/transport/sse-event-unterminated" => event_end,
        must "T-02": "Each SSE event ends in a blank line. Until then, clients wait.", http(),
        hurts(breaks(
            "Clients wait for the end of the event, and hang or fail.",
            "End each event with two line breaks.")),
        except(OUTSIDE_ORDINARY_USE);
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
