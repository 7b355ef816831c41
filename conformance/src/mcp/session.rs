//! Correct MCP, in either era. Cases modify what this builds.

use std::rc::Rc;

use base64::prelude::{BASE64_STANDARD, Engine};
use http::Method;
use serde_json::{Value, json};

use crate::engine::Target;
use crate::model::{Outcome, Revision, Stop};
use crate::secret::Token;
use crate::transport::{Reply, Request, SESSION_HEADER};

/// A conversation with the server, on one revision and with one token.
#[derive(Clone)]
pub struct Session<'t> {
    pub(crate) target: &'t Target,
    pub(crate) token: Token,
    /// The reply to `initialize` or `server/discover`, once there is one.
    pub(super) handshake: Option<Rc<Reply>>,
}

impl Session<'_> {
    /// The result of `initialize` or `server/discover`.
    pub fn handshake_result(&self) -> &Value {
        let result = self
            .handshake
            .as_ref()
            .and_then(|reply| reply.result().ok());
        result.unwrap_or(&Value::Null)
    }

    /// Another name for [`Self::handshake_result`].
    pub fn hello(&self) -> &Value {
        self.handshake_result()
    }

    /// The `Mcp-Session-Id` that the server issued, if it did.
    pub fn id(&self) -> Option<&[u8]> {
        let handshake = self
            .handshake
            .as_ref()
            .filter(|_| !self.target.revision().is_modern())?;
        Some(handshake.headers.get(SESSION_HEADER)?.as_bytes())
    }

    pub fn declares(&self, capability: &str) -> bool {
        !self.handshake_result()["capabilities"][capability].is_null()
    }

    /// Skips unless the server declares the capability.
    pub fn require(&self, capability: &str) -> Outcome {
        if self.declares(capability) {
            Ok(())
        } else {
            Err(Stop::skip(format!(
                "the server does not declare {capability}"
            )))
        }
    }

    /// A request with this session's headers and no body.
    pub fn bare(&self, method: Method) -> Request {
        let revision = self.target.revision();
        let accept = if method == Method::GET {
            "text/event-stream"
        } else {
            "application/json, text/event-stream"
        };
        let mut request = Request::new(method).header("accept", accept);
        if let Some(secret) = self.target.config().secret(self.token) {
            request = request.header("authorization", format!("Bearer {}", secret.expose()));
        }
        // The header is as old as 2025-06-18, and follows the handshake where there is one.
        if revision.is_modern() || (revision >= Revision::V2025_06_18 && self.handshake.is_some()) {
            request = request.header("mcp-protocol-version", revision.as_str());
        }
        if let Some(id) = self.id() {
            request = request.header(SESSION_HEADER, id);
        }
        Request {
            revision: Some(revision),
            token: self.target.config().secret(self.token).map(|_| self.token),
            is_in_session: self.id().is_some(),
            is_modified: false,
            ..request
        }
    }

    /// A correct JSON-RPC request with a fresh id. `params` is an object.
    pub fn request(&self, method: &str, params: Value) -> Request {
        self.notification(method, params)
            .id(self.target.run.next_number())
    }

    pub fn notification(&self, method: &str, mut params: Value) -> Request {
        let revision = self.target.revision();
        let mut request = self.bare(Method::POST);
        if revision.is_modern() {
            request = request.header("mcp-method", method);
            let name = match method {
                "tools/call" | "prompts/get" => params["name"].as_str(),
                "resources/read" => params["uri"].as_str(),
                _ => None,
            };
            if let Some(name) = name {
                request = request.header("mcp-name", header_value(name));
            }
            if params.is_object() {
                params["_meta"]["io.modelcontextprotocol/protocolVersion"] = json!(revision);
                params["_meta"]["io.modelcontextprotocol/clientCapabilities"] = json!({});
                params["_meta"]["io.modelcontextprotocol/clientInfo"] = client_info();
            }
        }
        let request = request.json(json!({"jsonrpc": "2.0", "method": method, "params": params}));
        Request {
            is_modified: false,
            ..request
        }
    }

    /// The first request of the era: `initialize` or `server/discover`.
    pub fn handshake_request(&self) -> Request {
        let revision = self.target.revision();
        if revision.is_modern() {
            return self.request("server/discover", json!({}));
        }
        self.request(
            "initialize",
            json!({"protocolVersion": revision, "capabilities": {}, "clientInfo": client_info()}),
        )
    }

    /// Another name for [`Self::handshake_request`].
    pub fn opening(&self) -> Request {
        self.handshake_request()
    }

    /// Sends a correct request and returns its result.
    pub async fn call(&self, method: &str, params: Value) -> Outcome<Value> {
        self.target
            .send(self.request(method, params))
            .await?
            .result()
            .cloned()
    }

    /// The same session, with its exchanges recorded on another target.
    pub(super) fn on<'t>(&self, target: &'t Target) -> Session<'t> {
        Session {
            target,
            token: self.token,
            handshake: self.handshake.clone(),
        }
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
