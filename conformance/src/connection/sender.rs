//! Correct requests, on any revision.

use base64::prelude::{BASE64_STANDARD, Engine};
use http::Method;
use serde_json::{Value, json};

use crate::model::Revision;
use crate::secret::Token;
use crate::transport::{Request, SessionId};

/// All that a request says about who sends it.
#[derive(Clone)]
pub(crate) struct Sender {
    pub(crate) revision: Revision,
    pub(crate) token: Option<Token>,
    pub(crate) session: Option<SessionId>,
    pub(crate) is_past_handshake: bool,
}

impl Sender {
    /// One that has yet to make its handshake.
    pub(crate) fn new(revision: Revision, token: Option<Token>) -> Self {
        Self {
            revision,
            token,
            session: None,
            is_past_handshake: false,
        }
    }

    pub(crate) fn past_handshake(&self, session: Option<SessionId>) -> Self {
        Self {
            session,
            is_past_handshake: true,
            ..*self
        }
    }

    /// A request with no body.
    pub(crate) fn bare(&self, method: Method) -> Request {
        let has = self.revision.has();
        let accept = match method {
            Method::GET => "text/event-stream",
            _ => "application/json, text/event-stream",
        };
        let mut request = Request::new(method).header("accept", accept);
        if self.token.is_some() {
            // The secret of the moment is added as the request goes out.
            request = request.header("authorization", "Bearer ");
        }
        if has.version_header && (self.is_past_handshake || !has.initialize) {
            request = request.header("mcp-protocol-version", self.revision.as_str());
        }
        Request {
            revision: Some(self.revision),
            token: self.token,
            session: self.session.clone(),
            follows_redirects: true,
            is_modified: false,
            ..request
        }
    }

    /// A notification, which [`Request::id`] makes a request.
    pub(crate) fn message(&self, method: &str, mut params: Value) -> Request {
        let mut request = self.bare(Method::POST);
        if self.revision.has().routing_headers {
            request = request.header("mcp-method", method);
            let name = match method {
                "tools/call" | "prompts/get" => params["name"].as_str(),
                "resources/read" => params["uri"].as_str(),
                _ => None,
            };
            if let Some(name) = name {
                request = request.header("mcp-name", header_value(name));
            }
        }
        if !self.revision.has().initialize && params.is_object() {
            params["_meta"]["io.modelcontextprotocol/protocolVersion"] = json!(self.revision);
            params["_meta"]["io.modelcontextprotocol/clientCapabilities"] = json!({});
            params["_meta"]["io.modelcontextprotocol/clientInfo"] = client_info();
        }
        let request = request.json(json!({"jsonrpc": "2.0", "method": method, "params": params}));
        Request {
            is_modified: false,
            ..request
        }
    }

    /// `initialize` or `server/discover`.
    pub(crate) fn handshake(&self, id: u64) -> Request {
        let params = json!({"protocolVersion": self.revision, "capabilities": {}, "clientInfo": client_info()});
        match self.revision.has().initialize {
            true => self.message("initialize", params).id(id),
            false => self.message("server/discover", json!({})).id(id),
        }
    }

    /// What follows `initialize`, on the revisions that have it.
    pub(crate) fn initialized(&self) -> Option<Request> {
        let notification = self
            .message("notifications/initialized", json!({}))
            .without_params();
        // Its status is for a case to judge, and a stream in reply must not hold the run up.
        let notification = notification.listen_for(std::time::Duration::ZERO);
        self.revision.has().initialize.then_some(notification)
    }
}

fn client_info() -> Value {
    json!({"name": "mcp-conform", "version": env!("CARGO_PKG_VERSION")})
}

/// A value of `Mcp-Name` or `Mcp-Param-*`, in Base64 where HTTP would not carry it as it is.
pub(crate) fn header_value(text: &str) -> String {
    let is_plain = text.bytes().all(|byte| matches!(byte, b' '..=b'~')) && text.trim() == text;
    if is_plain && !(text.starts_with("=?base64?") && text.ends_with("?=")) {
        return text.to_owned();
    }
    format!("=?base64?{}?=", BASE64_STANDARD.encode(text))
}
