//! A request that a case may modify in any way before it is sent.

use std::time::Duration;

use http::Method;
use serde_json::Value;
use url::Url;

use crate::model::Revision;
use crate::secret::Token;

pub(crate) const SESSION_HEADER: &str = "mcp-session-id";

#[derive(Clone, Debug)]
pub(crate) enum Body {
    Empty,
    Json(Value),
    Raw(Vec<u8>),
}

/// How much of an event stream to read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Reading {
    /// Until every JSON-RPC request in the body has its response.
    Answer,
    ToEnd,
    For(Duration),
}

/// An HTTP request to the target. [`crate::Session::request`] makes a correct MCP one.
#[derive(Clone)]
#[must_use]
pub struct Request {
    pub(crate) method: Method,
    pub(crate) url: Option<Url>,
    pub(crate) headers: Vec<(String, Vec<u8>)>,
    pub(crate) body: Body,
    pub(crate) reading: Reading,
    pub(crate) timeout: Option<Duration>,
    pub(crate) is_write: bool,
    pub(crate) judges_any_status: bool,
    /// It is not repeated, whatever trouble it meets.
    pub(crate) is_sent_once: bool,
    /// The body goes in pieces: over HTTP as chunks with no length, over stdio in several writes.
    pub(crate) is_chunked: bool,
    /// Over stdio, the body's items go in one write, each on its own line.
    pub(crate) is_pipelined: bool,
    /// It is for an authorization server. Its credentials go with it, and no report shows its body or its reply's.
    pub(crate) is_confidential: bool,
    /// The user's token that it carries, until a case changes that header.
    pub(crate) token: Option<Token>,
    /// Whether it carries the id of its session, until a case changes that header.
    pub(crate) is_in_session: bool,
    /// The headers that a case took out, which `--header-env` must not put back.
    pub(crate) left_out: Vec<String>,
    /// Set on requests that a session made.
    pub(crate) revision: Option<Revision>,
    /// Whether a case has changed it since, so that it may no longer be correct MCP.
    pub(crate) is_modified: bool,
    pub(crate) remarks: Vec<String>,
}

impl Request {
    /// A request to the target's URL, with no headers and no token.
    pub fn new(method: Method) -> Self {
        Self {
            method,
            url: None,
            headers: Vec::new(),
            body: Body::Empty,
            reading: Reading::Answer,
            timeout: None,
            is_write: false,
            judges_any_status: false,
            is_sent_once: false,
            is_chunked: false,
            is_pipelined: false,
            is_confidential: false,
            token: None,
            is_in_session: false,
            left_out: Vec::new(),
            revision: None,
            is_modified: false,
            remarks: Vec::new(),
        }
    }

    pub fn get(url: Url) -> Self {
        Self::new(Method::GET).to(url)
    }

    pub fn post(url: Url) -> Self {
        Self::new(Method::POST).to(url)
    }

    /// Sends it elsewhere. Secrets are dropped if that is another origin.
    pub fn to(mut self, url: Url) -> Self {
        self.url = Some(url);
        self.is_modified = true;
        self
    }

    /// Sets a header, in place of any of that name.
    pub fn header(self, name: &str, value: impl AsRef<[u8]>) -> Self {
        let mut request = self.without(name);
        request
            .headers
            .push((name.to_owned(), value.as_ref().to_vec()));
        request
    }

    pub fn without(mut self, name: &str) -> Self {
        self.headers
            .retain(|(known, _)| !known.eq_ignore_ascii_case(name));
        self.token
            .take_if(|_| name.eq_ignore_ascii_case("authorization"));
        self.is_in_session &= !name.eq_ignore_ascii_case(SESSION_HEADER);
        self.left_out.push(name.to_owned());
        self.is_modified = true;
        self
    }

    pub fn json(mut self, body: Value) -> Self {
        self.body = Body::Json(body);
        self.header("content-type", "application/json")
    }

    /// Replaces the body with any bytes, and keeps the headers.
    pub fn raw(mut self, body: impl Into<Vec<u8>>) -> Self {
        self.body = Body::Raw(body.into());
        self.is_modified = true;
        self
    }

    /// Changes the JSON body in place.
    pub fn edit(mut self, change: impl FnOnce(&mut Value)) -> Self {
        if let Body::Json(body) = &mut self.body {
            change(body);
        }
        self.is_modified = true;
        self
    }

    /// Declares that the server need not take this for correct MCP, though nothing was changed.
    pub(crate) fn unusual(mut self) -> Self {
        self.is_modified = true;
        self
    }

    /// Sets the JSON-RPC id. Ids that the harness picks are integers from 1,000 up.
    pub fn id(mut self, id: impl Into<Value>) -> Self {
        if let Body::Json(Value::Object(body)) = &mut self.body {
            body.insert("id".into(), id.into());
        }
        self
    }

    /// Says in the report what is special about this request, as in "no token".
    pub fn remark(mut self, remark: impl Into<String>) -> Self {
        self.remarks.push(remark.into());
        self
    }

    /// Reads an event stream until the server ends it, or the time limit does.
    pub fn read_to_end(mut self) -> Self {
        self.reading = Reading::ToEnd;
        self
    }

    /// Reads an event stream for this long after its headers, then hangs up.
    pub fn listen_for(mut self, time: Duration) -> Self {
        self.reading = Reading::For(time);
        self
    }

    /// Replaces `--timeout`, for a request that is slow by design.
    pub fn timeout(mut self, limit: Duration) -> Self {
        self.timeout = Some(limit);
        self
    }

    /// Declares that a server could store this. It then needs [`crate::Effect::Appends`], counts
    /// against the run's budget, and is never sent twice.
    pub fn writes(mut self) -> Self {
        self.is_write = true;
        self
    }

    /// Hands a 429, a gateway error or silence to the case at once. Otherwise a read is repeated.
    pub fn judge_any_status(mut self) -> Self {
        self.judges_any_status = true;
        self.once()
    }

    /// Hands a 5xx or silence to the case, and repeats nothing but a 429.
    pub(crate) fn once(mut self) -> Self {
        self.is_sent_once = true;
        self
    }

    /// Leaves out `params`, as the official clients do when there are none.
    pub(crate) fn without_params(self) -> Self {
        let is_modified = self.is_modified;
        let request = self.edit(|message| {
            if let Some(members) = message.as_object_mut() {
                members.remove("params");
            }
        });
        Self {
            is_modified,
            ..request
        }
    }

    pub(crate) fn chunked(mut self) -> Self {
        (self.is_chunked, self.is_modified) = (true, true);
        self
    }

    /// The JSON-RPC method, or nothing.
    pub(crate) fn rpc_method(&self) -> &str {
        self.message()["method"].as_str().unwrap_or_default()
    }

    pub(crate) fn is_handshake(&self) -> bool {
        matches!(self.rpc_method(), "initialize" | "server/discover")
    }

    pub(crate) fn session_id(&self) -> Option<&[u8]> {
        self.header_value(SESSION_HEADER)
            .filter(|_| self.is_in_session)
    }

    pub(super) fn header_value(&self, name: &str) -> Option<&[u8]> {
        let header = self.headers.iter().find(|(known, _)| known == name);
        header.map(|(_, value)| value.as_slice())
    }

    /// Has it go to another session, and changes nothing else about it.
    pub(crate) fn move_to_session(&mut self, id: &[u8]) {
        let header = self
            .headers
            .iter_mut()
            .find(|(name, _)| name == SESSION_HEADER);
        if let Some((_, value)) = header.filter(|_| self.is_in_session) {
            *value = id.to_vec();
        }
    }

    pub(super) fn leaves_out(&self, header: &str) -> bool {
        self.left_out
            .iter()
            .any(|name| name.eq_ignore_ascii_case(header))
    }

    /// The JSON body, or null.
    pub fn message(&self) -> &Value {
        match &self.body {
            Body::Json(body) => body,
            Body::Empty | Body::Raw(_) => &Value::Null,
        }
    }

    /// How many responses the body calls for.
    pub(crate) fn answers_due(&self) -> usize {
        let is_request =
            |message: &Value| message.get("id").is_some() && message.get("method").is_some();
        match self.message() {
            Value::Array(batch) => batch.iter().filter(|message| is_request(message)).count(),
            message => usize::from(is_request(message)),
        }
    }

    pub(crate) fn bytes(&self) -> Vec<u8> {
        match &self.body {
            Body::Empty => Vec::new(),
            Body::Json(body) => body.to_string().into_bytes(),
            Body::Raw(bytes) => bytes.clone(),
        }
    }

    /// One line for the report. It holds no header and no query, where tokens travel.
    pub(crate) fn summary(&self) -> String {
        let message = self.message();
        let path = self.url.as_ref().map_or("", Url::path);
        let mut words = match (message["method"].as_str(), &message["params"]) {
            (Some("tools/call"), Value::Object(params))
                if params.get("name").is_some_and(Value::is_string) =>
            {
                let name = params
                    .get("name")
                    .and_then(Value::as_str)
                    .unwrap_or_default();
                let arguments = params.get("arguments").map(Value::to_string);
                vec![name.to_owned(), arguments.unwrap_or_default()]
            }
            (Some("initialize"), params) => {
                vec!["initialize".into(), params["protocolVersion"].to_string()]
            }
            (Some(method), Value::Object(params)) => {
                let mut params = params.clone();
                params.remove("_meta");
                // These came from the server, unless the harness made them up.
                for name in ["uri", "cursor"] {
                    if let Some(Value::String(text)) = params.get_mut(name)
                        && !text.starts_with("mcp-conform")
                    {
                        *text = super::fingerprint(text.as_bytes());
                    }
                }
                let shown = (!params.is_empty()).then(|| Value::Object(params).to_string());
                vec![method.to_owned(), shown.unwrap_or_default()]
            }
            (Some(method), _) => vec![method.to_owned()],
            (None, _) if self.is_confidential => vec![self.method.to_string(), path.to_owned()],
            (None, _) => {
                let body = String::from_utf8_lossy(&self.bytes())
                    .chars()
                    .take(200)
                    .collect();
                vec![self.method.to_string(), path.to_owned(), body]
            }
        };
        words.retain(|word| !word.is_empty());
        if !self.remarks.is_empty() {
            words.insert(1, format!("({})", self.remarks.join(", ")));
        }
        words.join(" ")
    }
}
