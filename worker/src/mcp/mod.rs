//! JSON-RPC over streamable HTTP, with no sessions: one message or a batch in, JSON out.

mod message;
mod methods;
mod resources;
pub(crate) mod revision;

use http::{HeaderMap, StatusCode};
use rmcp::model::{ErrorCode, ErrorData};
use serde::Serialize;
use serde_json::Value;
use serde_json::value::RawValue;

use self::message::Message;
use self::revision::Headers;
use crate::access::Access;
use crate::json::Answer;
use crate::limits::{BATCH_MESSAGES, BATCH_REPLY_BYTES, REQUEST_BYTES};
use crate::{BodyError, Store, json};

pub(crate) struct Reply {
    pub status: StatusCode,
    /// JSON, or nothing for a message that gets no answer.
    pub body: Vec<u8>,
}

/// A JSON-RPC error and the HTTP status that it travels under.
struct Failure {
    status: StatusCode,
    error: ErrorData,
}

impl Failure {
    /// The message was understood, and its answer is an error.
    fn answer(code: ErrorCode, message: impl Into<String>) -> Self {
        Self {
            status: StatusCode::OK,
            error: ErrorData::new(code, message.into(), None),
        }
    }

    /// The message was not accepted.
    fn bad_request(code: ErrorCode, message: impl Into<String>) -> Self {
        Self::answer(code, message).status(StatusCode::BAD_REQUEST)
    }

    fn invalid(message: impl Into<String>) -> Self {
        Self::bad_request(ErrorCode::INVALID_REQUEST, message)
    }

    fn status(mut self, status: StatusCode) -> Self {
        self.status = status;
        self
    }

    fn data(mut self, data: Value) -> Self {
        self.error.data = Some(data);
        self
    }
}

pub(crate) async fn serve<S: Store>(
    access: &Access<'_, S>,
    headers: &HeaderMap,
    body: &[u8],
) -> Reply {
    let headers = Headers(headers);
    let (messages, is_batch) = match split(headers, body) {
        Ok(messages) => messages,
        Err(failure) => return reply(headers, None, Err(failure)),
    };
    let mut batch = Vec::new();
    for message in messages {
        let reply = match Message::read(message) {
            Err((id, failure)) => reply(headers, id, Err(failure)),
            Ok(Message::Request(id, _)) if batch.len() > BATCH_REPLY_BYTES => {
                let advice = "The batch's reply is full, so this was not run. Send it on its own.";
                reply(headers, Some(id), Err(Failure::invalid(advice)))
            }
            Ok(Message::Request(id, call)) if is_batch && call.method == "initialize" => {
                let advice = "initialize cannot be part of a batch. Send it on its own.";
                reply(headers, Some(id), Err(Failure::invalid(advice)))
            }
            Ok(Message::Request(id, call)) => {
                let outcome = methods::answer(access, headers, &call).await;
                reply(headers, Some(id), outcome)
            }
            Ok(Message::Unanswered) => match headers.check_version() {
                Ok(()) => accepted(),
                Err(failure) => reply(headers, None, Err(failure)),
            },
        };
        if !is_batch {
            return reply;
        }
        if !reply.body.is_empty() {
            batch.push(if batch.is_empty() { b'[' } else { b',' });
            batch.extend(reply.body);
        }
    }
    if batch.is_empty() {
        return accepted();
    }
    batch.push(b']');
    Reply {
        status: StatusCode::OK,
        body: batch,
    }
}

pub(crate) fn unreadable(headers: &HeaderMap, error: BodyError) -> Reply {
    let failure = match error {
        BodyError::TooLarge => {
            let advice = format!("A request has at most {REQUEST_BYTES} bytes. Send less.");
            Failure::invalid(advice).status(StatusCode::PAYLOAD_TOO_LARGE)
        }
        BodyError::Interrupted => Failure::invalid("The body ended early. Send it again."),
    };
    reply(Headers(headers), None, Err(failure))
}

/// The messages in a body, and whether they came as a batch.
fn split<'a>(headers: Headers<'_>, body: &'a [u8]) -> Result<(Vec<&'a RawValue>, bool), Failure> {
    let not_json = |cause: &dyn std::fmt::Display| {
        let message = format!("The body is not JSON in UTF-8: {cause}.");
        Failure::bad_request(ErrorCode::PARSE_ERROR, message)
    };
    let text = str::from_utf8(body).map_err(|error| not_json(&error))?;
    // PowerShell starts a file with a byte order mark, which RFC 8259 lets a parser skip.
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    let value: &RawValue = serde_json::from_str(text).map_err(|error| not_json(&error))?;
    if !value.get().starts_with('[') {
        return Ok((vec![value], false));
    }
    headers.check_batching()?;
    let messages: Vec<&RawValue> = json::parse(value).unwrap_or_default();
    if !(1..=BATCH_MESSAGES).contains(&messages.len()) {
        let advice = format!("A batch holds 1 to {BATCH_MESSAGES} messages.");
        return Err(Failure::invalid(advice));
    }
    Ok((messages, true))
}

fn accepted() -> Reply {
    Reply {
        status: StatusCode::ACCEPTED,
        body: Vec::new(),
    }
}

fn reply(headers: Headers<'_>, id: Option<&RawValue>, outcome: Result<Answer, Failure>) -> Reply {
    #[derive(Serialize)]
    struct Envelope<'a> {
        jsonrpc: &'static str,
        #[serde(skip_serializing_if = "Option::is_none")]
        id: Option<&'a RawValue>,
        #[serde(skip_serializing_if = "Option::is_none")]
        result: Option<Answer>,
        #[serde(skip_serializing_if = "Option::is_none")]
        error: Option<ErrorData>,
    }

    let (status, result, error) = match outcome {
        Ok(result) => (StatusCode::OK, Some(result), None),
        Err(failure) => (failure.status, None, Some(failure.error)),
    };
    let envelope = Envelope {
        jsonrpc: "2.0",
        id: id.or_else(|| headers.writes_null_id().then_some(RawValue::NULL)),
        result,
        error,
    };
    Reply {
        status,
        body: json::to_text(&envelope).into_bytes(),
    }
}
