//! A tool call as data, so that one check can serve any server's tools.

use std::fmt;

use serde_json::Value;

use super::consequences::LET_IN;
use crate::engine::Target;
use crate::mcp::{Session, ToolAnswer};
use crate::model::{Except, Outcome, Stop};
use crate::secret::Token;
use crate::transport::Request;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Caller {
    /// Whichever token was given, if any.
    Main,
    Holder(Token),
    /// No token, in a session that had one: a session id is no credential.
    Stranger,
}

impl Caller {
    /// The write token for a write, if one was given.
    pub(crate) fn for_a_call(target: &Target, writes: bool) -> Self {
        match writes && target.config().write_token.is_some() {
            true => Self::Holder(Token::Write),
            false => Self::Main,
        }
    }

    pub(crate) fn token(self, target: &Target) -> Token {
        match self {
            Self::Holder(token) => token,
            Self::Main | Self::Stranger => target.config().main_token(),
        }
    }
}

impl fmt::Display for Caller {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Main => f.write_str("the main token"),
            Self::Holder(token) => token.fmt(f),
            Self::Stranger => f.write_str("no token"),
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Call {
    pub(crate) caller: Caller,
    pub(crate) tool: String,
    pub(crate) arguments: Value,
    pub(crate) is_write: bool,
    /// Whether the report says who called.
    pub(crate) names_caller: bool,
}

impl Call {
    pub(crate) fn read(caller: Caller, tool: &str, arguments: Value) -> Self {
        Self {
            caller,
            tool: tool.to_owned(),
            arguments,
            is_write: false,
            names_caller: false,
        }
    }

    pub(crate) fn write(caller: Caller, tool: &str, arguments: Value) -> Self {
        Self {
            is_write: true,
            ..Self::read(caller, tool, arguments)
        }
    }

    pub(crate) fn by(self, caller: Caller) -> Self {
        Self {
            caller,
            names_caller: true,
            ..self
        }
    }

    pub(crate) fn with(mut self, argument: &str, value: impl Into<Value>) -> Self {
        if let Value::Object(arguments) = &mut self.arguments {
            arguments.insert(argument.to_owned(), value.into());
        }
        self
    }

    pub(crate) async fn send(&self, target: &Target) -> Outcome<ToolAnswer> {
        let _writing = if self.is_write {
            Some(target.run.turns.write.lock().await)
        } else {
            None
        };
        self.send_now(target).await
    }

    /// Sends a write without waiting for other writes to end.
    pub(crate) async fn send_now(&self, target: &Target) -> Outcome<ToolAnswer> {
        let session = self.session(target).await?;
        session
            .call_tool_with(&self.tool, self.arguments.clone(), |request| {
                self.adjust(request)
            })
            .await
    }

    pub(crate) async fn session<'t>(&self, target: &'t Target) -> Outcome<Session<'t>> {
        match self.caller {
            Caller::Holder(token) => target.session_as(token).await,
            Caller::Main | Caller::Stranger => target.session().await,
        }
    }

    pub(crate) async fn new_session<'t>(&self, target: &'t Target) -> Outcome<Session<'t>> {
        match self.caller {
            Caller::Holder(token) => target.new_session_as(token).await,
            Caller::Main | Caller::Stranger => target.new_session().await,
        }
    }

    pub(crate) fn adjust(&self, request: Request) -> Request {
        let request = if self.is_write {
            request.writes()
        } else {
            request
        };
        match self.caller {
            Caller::Stranger => request.without("authorization").remark("no token"),
            Caller::Holder(token) if self.names_caller => request.remark(token.to_string()),
            Caller::Holder(_) | Caller::Main => request,
        }
    }
}

/// Sends a call that its caller may not make. A 401 or a 403 counts as a refusal here.
pub(crate) async fn expect_denied(target: &Target, call: &Call) -> Outcome<ToolAnswer> {
    let config = target.config();
    if call.caller != Caller::Stranger
        && config.token.is_some()
        && config.token == config.write_token
    {
        return Err(Stop::skip(
            "MCP_TOKEN and MCP_WRITE_TOKEN are the same token",
        ));
    }
    let answer = call.send(target).await?;
    if !matches!(answer.reply.status, 401 | 403) {
        answer
            .expect_refusal()
            .under_if(answer.success().is_ok(), LET_IN)
            .map_err(|stop| stop.about(format!("{} with {}", call.tool, call.caller)))?;
    }
    Ok(answer)
}
