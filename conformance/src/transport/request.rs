//! A request that a case may modify in any way before it is sent.

use std::rc::Rc;
use std::time::Duration;

use http::Method;
use serde_json::Value;
use url::Url;

use super::fingerprint;
use crate::model::{Revision, TransportKind};
use crate::secret::{Secret, Token};

pub(crate) const SESSION_HEADER: &str = "mcp-session-id";

/// Lower ids are for cases to choose.
pub(crate) const FIRST_ID: u64 = 1000;
pub(crate) const AUTHORIZATION: &str = "authorization";

/// What a transport knows a session by: the server's `Mcp-Session-Id`, or the number of a process.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct SessionId(pub(crate) Rc<[u8]>);

/// When a read is sent again. A write never is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Repeat {
    AfterTrouble,
    /// The same, but its first attempt may spend what it carries, so a later refusal says nothing.
    UnlessSpent,
    AfterThrottling,
    Never,
}

#[derive(Clone, Debug, PartialEq)]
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

/// A request to the target. Over stdio only its body is sent. [`crate::Session::request`] makes a correct MCP one.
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
    pub(crate) repeat: Repeat,
    /// Within its origin, as clients do.
    pub(crate) follows_redirects: bool,
    /// The body goes in pieces: over HTTP as chunks with no length, over stdio in several writes.
    pub(crate) is_chunked: bool,
    /// Over stdio, the body's items go in one write, each on its own line.
    pub(crate) is_pipelined: bool,
    /// It is for an authorization server. Its credentials go with it, and no report shows its body or its reply's.
    pub(crate) is_confidential: bool,
    /// The user's token that goes with it, until a case changes that header.
    pub(crate) token: Option<Token>,
    /// The session that it goes to, until a case changes that header.
    pub(crate) session: Option<SessionId>,
    /// The headers that a case took out, which `--header-env` must not put back.
    pub(crate) left_out: Vec<String>,
    /// Set on requests that a session made.
    pub(crate) revision: Option<Revision>,
    /// Whether a case has changed it since, so that it may no longer be correct MCP.
    pub(crate) is_modified: bool,
    /// No working client sends it.
    pub(crate) is_invalid: bool,
    /// It is valid, and has a value that few would send, such as a very long text.
    pub(crate) is_extreme: bool,
    /// It asks whether the server is alive, so it does not queue behind requests that may hang.
    pub(crate) is_control: bool,
    /// Much else follows from its answer, so it gets the next free slot.
    pub(crate) is_awaited: bool,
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
            repeat: Repeat::AfterTrouble,
            follows_redirects: false,
            is_chunked: false,
            is_pipelined: false,
            is_confidential: false,
            token: None,
            session: None,
            left_out: Vec::new(),
            revision: None,
            is_modified: false,
            is_invalid: false,
            is_extreme: false,
            is_control: false,
            is_awaited: false,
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

    pub(crate) fn awaited(mut self) -> Self {
        self.is_awaited = true;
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
            .take_if(|_| name.eq_ignore_ascii_case(AUTHORIZATION));
        self.session
            .take_if(|_| name.eq_ignore_ascii_case(SESSION_HEADER));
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

    /// Declares that no working client sends this, so that a stdio server may exit on it.
    pub(crate) fn invalid(mut self) -> Self {
        self.is_invalid = true;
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
        self.repeat = Repeat::Never;
        self
    }

    /// Hands a 5xx or silence to the case, and repeats nothing but a 429.
    pub(crate) fn once(mut self) -> Self {
        self.repeat = Repeat::AfterThrottling;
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

    /// Puts the secret of its token after the scheme in its `Authorization` header.
    pub(crate) fn add_secret(&mut self, secret: &Secret) {
        let header = self
            .headers
            .iter_mut()
            .find(|(name, _)| name == AUTHORIZATION);
        if let Some((_, scheme)) = header {
            scheme.extend(secret.expose().as_bytes());
        }
    }

    /// Whether any other id would do as well.
    pub(crate) fn has_a_picked_id(&self) -> bool {
        let id = self.message()["id"].as_u64();
        id.is_some_and(|id| (FIRST_ID..1 << 32).contains(&id))
    }

    /// Whether the two ask the same of a server, in whichever session.
    pub(crate) fn is_like(&self, other: &Self) -> bool {
        let gist = |request: &Self| {
            let mut body = request.body.clone();
            if let Body::Json(Value::Object(message)) = &mut body
                && request.has_a_picked_id()
            {
                message.remove("id");
            }
            body
        };
        self.is_chunked == other.is_chunked && gist(self) == gist(other)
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
    pub(crate) fn summary(&self, over: TransportKind) -> String {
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
                if let Some(Value::String(cursor)) = params.get_mut("cursor")
                    && !cursor.starts_with("mcp-conform")
                {
                    *cursor = fingerprint(cursor.as_bytes());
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
                match over {
                    TransportKind::Http => vec![self.method.to_string(), path.to_owned(), body],
                    TransportKind::Stdio => vec!["input".into(), body],
                }
            }
        };
        words.retain(|word| !word.is_empty());
        if !self.remarks.is_empty() {
            words.insert(1, format!("({})", self.remarks.join(", ")));
        }
        words.join(" ")
    }
}
