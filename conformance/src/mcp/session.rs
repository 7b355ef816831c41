//! Correct MCP, in either era. Cases modify what this builds.

use std::rc::Rc;

use http::Method;
use serde_json::Value;

use crate::connection::Sender;
use crate::engine::Target;
use crate::model::{Outcome, Stop};
use crate::secret::Token;
use crate::transport::{Reply, Request, SessionId, Trouble};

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

    /// The `Mcp-Session-Id` that the server issued, if it did.
    pub fn id(&self) -> Option<&[u8]> {
        let id = self.key().filter(|_| !self.target.is_over_stdio())?;
        Some(&id.0)
    }

    /// What the transport knows it by, if the server keeps its clients apart.
    pub(crate) fn key(&self) -> Option<&SessionId> {
        self.handshake.as_ref()?.session.as_ref()
    }

    /// The id of this session, or of the one that has taken its place. Empty if there is none.
    pub(crate) fn current_id(&self) -> Vec<u8> {
        let current = self
            .key()
            .map(|id| self.target.run.connection.current_session(id));
        current.map(|id| id.0.to_vec()).unwrap_or_default()
    }

    /// Carries on after a probe that may have spoilt this session or brought the server down.
    pub(crate) async fn start_over(&self) -> Result<(), Trouble> {
        self.target.run.connection.start_over(self.key()).await
    }

    pub(crate) fn sender(&self) -> Sender {
        let sender = self
            .target
            .run
            .connection
            .sender(self.target.revision(), self.token);
        match self.handshake {
            Some(_) => sender.past_handshake(self.key().cloned()),
            None => sender,
        }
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
        self.sender().bare(method)
    }

    /// A correct JSON-RPC request with a fresh id. `params` is an object.
    pub fn request(&self, method: &str, params: Value) -> Request {
        self.notification(method, params)
            .id(self.target.run.next_number())
    }

    pub fn notification(&self, method: &str, params: Value) -> Request {
        self.sender().message(method, params)
    }

    /// The first request of the era: `initialize` or `server/discover`.
    pub fn handshake_request(&self) -> Request {
        self.sender().handshake(self.target.run.next_number())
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
