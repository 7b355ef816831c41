//! Reads a response body within limits of time and memory.

use std::convert::Infallible;
use std::time::Duration;

use bytes::Bytes;
use futures::channel::mpsc::{UnboundedReceiver, UnboundedSender, unbounded};
use futures::{FutureExt, StreamExt};
use serde_json::Value;
use sse_stream::SseByteStream;
use tokio::time::{Instant, timeout_at};

use super::compression::Decompressor;
use super::failure::root_cause;
use crate::transport::reply::is_response;
use crate::transport::{
    Awaited, Ending, Event, Limit, MAX_BODY_BYTES, Reading, Reply, Request, Trouble, measure_json,
    parse_json,
};

const MAX_EVENTS: usize = 10_000;
const MAX_STREAM_VALUES: usize = 500_000;
/// A stream that ends this soon after its answer leaves the connection fit for reuse.
const LINGER: Duration = Duration::from_millis(20);
/// How long to wait for more from a server that is known to leave its last event open.
const SHORT_PATIENCE: Duration = Duration::from_millis(300);

pub(super) async fn read(
    mut response: reqwest::Response,
    request: &Request,
    deadline: Instant,
    leaves_events_open: bool,
) -> Result<Reply, Trouble> {
    let mut reply = Reply::over_http(response.status().as_u16(), response.headers().clone());
    let mut parser = reply.is_stream().then(EventParser::new);
    let mut decompressor = Decompressor::for_reply(&reply)?;
    let due = request.answers_due();
    let (mut deadline, mut at_deadline) = match request.reading {
        Reading::For(time) if parser.is_some() => (Instant::now() + time, Ending::HungUp),
        _ => (deadline, Ending::TimedOut),
    };
    let (mut size, mut responses) = (0, 0);
    loop {
        let is_impatient = leaves_events_open && parser.is_some() && size > 0;
        let wait_until = if is_impatient {
            deadline.min(Instant::now() + SHORT_PATIENCE)
        } else {
            deadline
        };
        // A timeout polls its future first, so a flood of data would never meet it.
        let is_late = size > 0 && Instant::now() > deadline + LINGER;
        let chunk = match timeout_at(wait_until, response.chunk()).await {
            Ok(Ok(None)) => break,
            Ok(Ok(Some(chunk))) if !is_late => decompressor.feed(chunk)?,
            Ok(Err(_)) if at_deadline == Ending::HungUp => break,
            Ok(Err(error)) => {
                return Err(Trouble::Reset {
                    cause: root_cause(&error),
                });
            }
            _ => {
                reply.ending = at_deadline;
                break;
            }
        };
        size += chunk.len();
        if size > MAX_BODY_BYTES {
            return Err(Trouble::TooLarge(Limit::Bytes(MAX_BODY_BYTES)));
        }
        let Some(parser) = &mut parser else {
            reply.body.extend_from_slice(&chunk);
            continue;
        };
        let known = reply.messages.len();
        parser.feed(chunk, &mut reply)?;
        let new = reply.messages[known..].iter();
        responses += new.filter(|message| is_response(message)).count();
        let is_answered = due > 0 && responses >= due;
        if request.reading == Reading::Answer && is_answered && at_deadline == Ending::TimedOut {
            (deadline, at_deadline) = (Instant::now() + LINGER, Ending::HungUp);
        }
    }

    match parser {
        Some(parser) => parser.finish(&mut reply)?,
        None if reply.ending == Ending::TimedOut => {
            return Err(Trouble::TimedOut(Awaited::Body));
        }
        None => read_json(&mut reply, request)?,
    }
    Ok(reply)
}

fn read_json(reply: &mut Reply, request: &Request) -> Result<(), Trouble> {
    if matches!(
        reply.media_type().as_str(),
        "text/html" | "text/css" | "text/javascript" | "image/svg+xml"
    ) && !reply.body.starts_with(b"{")
    {
        return Ok(());
    }
    reply.messages = match parse_json(&reply.body)? {
        Some(Value::Array(batch)) if request.message().is_array() => batch,
        message => message.into_iter().collect(),
    };
    Ok(())
}

type Chunk = Result<Bytes, Infallible>;

/// Drives the SSE library one chunk at a time, so that limits apply between chunks.
struct EventParser {
    input: UnboundedSender<Chunk>,
    output: SseByteStream<UnboundedReceiver<Chunk>>,
    values: usize,
}

impl EventParser {
    fn new() -> Self {
        let (input, chunks) = unbounded();
        Self {
            input,
            output: SseByteStream::new(chunks),
            values: 0,
        }
    }

    fn feed(&mut self, chunk: Bytes, reply: &mut Reply) -> Result<(), Trouble> {
        // This fails only if the receiver is gone, and `self` owns it.
        let _ = self.input.unbounded_send(Ok(chunk));
        while let Some(Some(event)) = self.output.next().now_or_never() {
            let event = event.map_err(|error| Trouble::Unreadable {
                cause: format!("its event stream is malformed ({error})"),
            })?;
            let data = event.data.unwrap_or_default();
            self.values += measure_json(data.as_bytes()).0;
            if reply.events.len() >= MAX_EVENTS || self.values > MAX_STREAM_VALUES {
                return Err(Trouble::TooLarge(Limit::Events {
                    events: MAX_EVENTS,
                    values: MAX_STREAM_VALUES,
                }));
            }
            match parse_json(data.as_bytes())? {
                Some(Value::Array(batch)) => reply.messages.extend(batch),
                message => reply.messages.extend(message),
            }
            reply.events.push(Event {
                name: event.event,
                id: event.id,
                retry: event.retry,
                data,
            });
        }
        Ok(())
    }

    /// Recovers a last message that lacks its blank line, so that the fault is named once and
    /// the other cases can go on.
    fn finish(mut self, reply: &mut Reply) -> Result<(), Trouble> {
        if reply.ending == Ending::HungUp {
            return Ok(());
        }
        let (events, messages) = (reply.events.len(), reply.messages.len());
        self.feed(Bytes::from_static(b"\n\n"), reply)?;
        reply.unterminated_event = reply.messages.len() > messages;
        if !reply.unterminated_event {
            reply.events.truncate(events);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    fn parse(stream: &str, chunk_size: usize) -> Reply {
        let mut reply = Reply::new(Ending::Closed);
        let mut parser = EventParser::new();
        for chunk in stream.as_bytes().chunks(chunk_size) {
            parser
                .feed(Bytes::copy_from_slice(chunk), &mut reply)
                .unwrap();
        }
        parser.finish(&mut reply).unwrap();
        reply
    }

    proptest! {
        #[test]
        fn every_legal_framing_gives_the_same_message(
            text in "\\PC*",
            end in prop::sample::select(vec!["\n", "\r\n", "\r"]),
            space in " ?",
            chunk_size in 1_usize..40,
        ) {
            let message = json!({"id": 1, "result": {"text": text}});
            let pretty = serde_json::to_string_pretty(&message).unwrap();
            let data: String = pretty.lines().map(|line| format!("data:{space}{line}{end}")).collect();
            let stream = format!("\u{feff}: hello{end}id: 0{end}data:{end}{end}unknown: field{end}{data}{end}");
            let reply = parse(&stream, chunk_size);
            prop_assert_eq!(reply.messages, [message]);
            prop_assert!(!reply.unterminated_event);
        }
    }

    #[test]
    fn a_last_event_without_its_blank_line_is_recovered_and_flagged() {
        for stream in ["data: {}", "data: {}\n", "data: {}\r\n", "data: {}\r"] {
            let reply = parse(stream, 3);
            assert_eq!(reply.messages, [json!({})], "{stream:?}");
            assert!(reply.unterminated_event, "{stream:?}");
        }
    }
}
