//! What came back.

use std::time::Duration;

use http::HeaderMap;
use serde_json::Value;

use super::json;

use super::{Awaited, Reading, Request, SessionId, Trouble, fingerprint, kind_of, parse_json};
use crate::model::{Outcome, Stop, expect};
use crate::secret::Scrubber;

const MAX_COMPLAINT_CHARS: usize = 160;

/// One server-sent event.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Event {
    pub name: Option<String>,
    pub id: Option<String>,
    pub retry: Option<u64>,
    pub data: String,
}

/// Why the harness stopped reading.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Ending {
    /// The server ended the body.
    Closed,
    /// The harness had what it wanted, and hung up.
    HungUp,
    /// The stream was still open at the time limit.
    TimedOut,
    /// Nothing at all came in time. See [`crate::Request::judge_any_status`].
    Silent,
}

/// What came back for a request, with its JSON or its events already read.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Reply {
    /// 0, with no headers, unless it is an HTTP response.
    pub status: u16,
    pub headers: HeaderMap,
    /// Empty for an event stream.
    pub body: Vec<u8>,
    pub events: Vec<Event>,
    /// The JSON body (the items, if it answers a batch), or the JSON in each event.
    pub messages: Vec<Value>,
    pub ending: Ending,
    /// The last event had no blank line after it, so a client would never see it.
    pub unterminated_event: bool,
    /// The session that it opens, if it answers a handshake.
    pub(crate) session: Option<SessionId>,
    /// What the server said of an error, cut short and safe to print.
    complaint: Option<String>,
}

impl Reply {
    pub(crate) fn new(ending: Ending) -> Self {
        let (status, headers, body, events, messages) = Default::default();
        Self {
            status,
            headers,
            body,
            events,
            messages,
            ending,
            unterminated_event: false,
            session: None,
            complaint: None,
        }
    }

    pub(crate) fn over_http(status: u16, headers: HeaderMap) -> Self {
        Self {
            status,
            headers,
            ..Self::new(Ending::Closed)
        }
    }

    pub(crate) fn silent() -> Self {
        Self::new(Ending::Silent)
    }

    /// Whether it is messages alone, with no HTTP response round them.
    pub(crate) fn is_bare(&self) -> bool {
        self.status == 0 && self.ending != Ending::Silent
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// The content type in lower case, without parameters. Empty if there is none.
    pub fn media_type(&self) -> String {
        let content_type = self.header("content-type").unwrap_or_default();
        content_type
            .split(';')
            .next()
            .unwrap_or_default()
            .trim()
            .to_ascii_lowercase()
    }

    /// Whether the transport took the request. The answer may still be an error.
    pub fn is_success(&self) -> bool {
        self.is_bare() || (200..300).contains(&self.status)
    }

    /// Whether other messages can come before the response, as they always can over stdio.
    pub fn is_stream(&self) -> bool {
        self.is_bare() || self.media_type() == "text/event-stream"
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into_owned()
    }

    /// The first message, or null.
    pub fn json(&self) -> &Value {
        self.messages.first().unwrap_or(&Value::Null)
    }

    /// The messages that are JSON-RPC responses, however flawed.
    pub fn responses(&self) -> impl Iterator<Item = &Value> {
        self.messages.iter().filter(|message| is_response(message))
    }

    /// The JSON-RPC `error` object, if that is the answer.
    pub fn error(&self) -> Option<&Value> {
        self.responses()
            .next()?
            .get("error")
            .filter(|error| error.is_object())
    }

    pub fn error_code(&self) -> Option<i64> {
        self.error()?["code"].as_i64()
    }

    /// The JSON-RPC `result`. Any other answer is a violation.
    pub fn result(&self) -> Outcome<&Value> {
        let result = self
            .responses()
            .next()
            .and_then(|response| response.get("result"));
        match result.filter(|result| !result.is_null() || self.error().is_none()) {
            Some(result) => Ok(result),
            None if matches!(self.status, 300..=399 | 401) => {
                Err(Stop::inconclusive(self.obstacle()))
            }
            None if matches!(self.ending, Ending::Silent | Ending::TimedOut) => {
                Err(Stop::violation("the answer", "a result", self.summary())
                    .hint("Other requests were answered meanwhile. If this one is only slow, raise --timeout."))
            }
            None => Err(Stop::violation("the answer", "a result", self.summary())),
        }
    }

    pub fn expect_status(&self, status: u16) -> Outcome {
        expect(self.status == status, "HTTP status", status, self.summary())
    }

    pub fn expect_error(&self, code: i64) -> Outcome {
        let holds = self.error_code() == Some(code);
        expect(holds, "the answer", format!("error {code}"), self.summary())
    }

    /// Why a correct request was turned away, and what to do about it.
    pub(crate) fn obstacle(&self) -> String {
        let status = self.status;
        // A login redirect carries state in its query.
        let location = self
            .header("location")
            .and_then(|url| url.split(['?', '#']).next());
        match (status, location) {
            (300..=399, Some(location)) if location.contains("cloudflareaccess.com") => format!(
                "a login proxy redirects to {location}. Set CF_ACCESS_CLIENT_ID and CF_ACCESS_CLIENT_SECRET to a service token"
            ),
            (300..=399, Some(location)) => format!(
                "the target redirects ({status}) to {location}. Clients follow only a few 307s or 308s, within the origin. Use that URL, or, if it is a login page, pass the proxy's credentials with --header-env"
            ),
            _ if self.media_type() == "text/html" && !matches!(status, 401 | 404 | 405) => format!(
                "the answer is an HTML page ({status}), not MCP. A proxy's challenge or login page may be in the way: check the URL, or pass the proxy's credentials with --header-env"
            ),
            (401 | 403, _) => Trouble::TokenRejected { status }.to_string(),
            (404 | 405, _) => format!(
                "no MCP endpoint answers at this path ({status}). The URL usually ends in /mcp"
            ),
            _ => format!("the server answered {}", self.summary()),
        }
    }

    /// The status and the kind of answer, with the message of an error but no other content.
    pub fn summary(&self) -> String {
        let response = self.responses().next();
        let what = match (
            self.error(),
            response.and_then(|response| response.get("result")),
        ) {
            _ if self.ending == Ending::Silent => return "no answer in time".into(),
            (Some(error), _) => match error["code"].as_i64() {
                Some(code) => format!("error {code}"),
                None => "error with no code".into(),
            },
            (_, Some(result)) if result["isError"] == true => "tool error".into(),
            (_, Some(result)) => match result["content"][0]["text"].as_str() {
                Some(text) => match parse_json(text.as_bytes()) {
                    Ok(Some(Value::Array(items))) => format!("list of {}", items.len()),
                    _ => format!("text, {}", fingerprint(text.as_bytes())),
                },
                None if result.is_object() => "result".into(),
                None => format!("result that is {}", kind_of(result)),
            },
            _ if let Some(fault) = self.json_fault() => {
                format!("JSON that cannot be parsed: {fault}")
            }
            _ if self.is_bare() => "no response".into(),
            _ if self.is_stream() => format!("stream of {} events", self.events.len()),
            _ if self.body.is_empty() => "empty body".into(),
            _ if self.complaint.is_some() => self.media_type(),
            _ => format!("{} {}", self.media_type(), fingerprint(&self.body)),
        };
        let complaint = self.complaint.as_ref().map(|words| format!("\"{words}\""));
        let status = (!self.is_bare()).then(|| self.status.to_string());
        let words = [status, Some(what.trim().to_owned()), complaint];
        let words: Vec<_> = words
            .into_iter()
            .flatten()
            .filter(|it| !it.is_empty())
            .collect();
        words.join(" ")
    }

    /// What is wrong with a body or an event that sets out to be JSON.
    fn json_fault(&self) -> Option<String> {
        let events = self.events.iter().map(|event| event.data.as_bytes());
        let texts = events
            .chain([self.body.as_slice()])
            .filter(|text| text.starts_with(b"{"));
        texts
            .filter(|_| self.responses().next().is_none())
            .find_map(json::fault_in)
    }

    /// The trouble that it may be a sign of, in which case it is not the server's answer.
    pub(crate) fn trouble(&self, request: &Request) -> Option<Trouble> {
        let is_unanswered = self.responses().count() < request.answers_due()
            && !matches!(request.reading, Reading::For(_));
        Some(match (self.ending, self.status) {
            (Ending::Silent, _) => Trouble::TimedOut(Awaited::Anything),
            (_, 429) => {
                let seconds = self.header("retry-after");
                let seconds = seconds.and_then(|seconds| seconds.trim().parse().ok());
                Trouble::RateLimited {
                    retry_after: seconds.map(Duration::from_secs),
                    is_write: request.is_write,
                }
            }
            (Ending::TimedOut, _) if is_unanswered => Trouble::TimedOut(Awaited::Response),
            _ if self.header("cf-mitigated").is_some() => Trouble::Intercepted(self.obstacle()),
            (_, status @ (502..=504 | 520..=530)) if self.error().is_none() => {
                Trouble::Gateway { status }
            }
            (_, status @ (408 | 500..)) => Trouble::ServerError { status },
            (_, status @ (401 | 403)) if request.token.is_some() => {
                Trouble::TokenRejected { status }
            }
            // Many servers answer 400 where the specification has 404.
            (_, status @ (400 | 404))
                if request.session.is_some() && !self.was_dispatched(request) =>
            {
                Trouble::SessionLost { status }
            }
            (_, 200) if is_unanswered && !request.is_modified && self.may_be_a_proxys() => {
                Trouble::NoResponse
            }
            _ => return None,
        })
    }

    /// A proxy may cut a stream cleanly, or answer with a page of its own.
    fn may_be_a_proxys(&self) -> bool {
        let is_cut = self.body.is_empty() && self.json_fault().is_none();
        is_cut || (self.media_type() == "text/html" && self.messages.is_empty())
    }

    /// Whether the server got as far as this request's method, and so knew its session.
    fn was_dispatched(&self, request: &Request) -> bool {
        let is_own = |response: &Value| response["id"] == request.message()["id"];
        matches!(self.error_code(), Some(-32602 | -32601)) && self.responses().any(is_own)
    }

    /// It is scrubbed before it is cut, or the start of a secret could be left.
    pub(crate) fn note_complaint(&mut self, scrubber: &Scrubber) {
        self.complaint = self.error_message().map(|message| {
            let mut line = scrubber.line(message.trim());
            if let Some((end, _)) = line.char_indices().nth(MAX_COMPLAINT_CHARS) {
                line.replace_range(end.., "…");
            }
            line
        });
    }

    fn error_message(&self) -> Option<&str> {
        let message = match (self.error(), self.result()) {
            (Some(error), _) => error["message"].as_str(),
            (_, Ok(result)) if result["isError"] == true => result["content"][0]["text"].as_str(),
            (_, Ok(_)) => None,
            _ if self.status < 400 => None,
            _ if matches!(&*self.media_type(), "" | "text/plain") => {
                str::from_utf8(&self.body).ok()
            }
            _ => ["error_description", "message", "detail", "error"]
                .iter()
                .find_map(|member| self.json()[member].as_str()),
        };
        message.filter(|message| !message.trim().is_empty())
    }

    /// The answer itself, for `--show-content`.
    pub(crate) fn content(&self) -> String {
        let content = self
            .messages
            .last()
            .map_or_else(|| self.text(), Value::to_string);
        match self.is_bare() {
            true => content,
            false => format!("{} {content}", self.status),
        }
    }
}

/// The trouble that a request met, if it met any.
pub(crate) fn trouble_in(result: &Result<Reply, Trouble>, request: &Request) -> Option<Trouble> {
    match result {
        Ok(reply) => reply.trouble(request),
        Err(trouble) => Some(trouble.clone()),
    }
}

pub(crate) fn is_response(message: &Value) -> bool {
    let has = |member| message.get(member).is_some();
    // An OAuth error body has `error` too, but as a string.
    !has("method") && (has("result") || message["error"].is_object() || has("jsonrpc"))
}
