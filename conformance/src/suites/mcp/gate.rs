//! Finds a request that needs the token.

use std::rc::Rc;

use super::probe::{no_such_tool, ordinary};
use crate::engine::Target;
use crate::model::{Outcome, Stop, skip_unless};
use crate::secret::Token;
use crate::suites::contract::known_reads;
use crate::transport::{Reply, Request};

/// The kinds of request that a server may ask a token for. Discovery and listing may be public.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Gate {
    Handshake,
    /// A call to a tool that does not exist, or the ordinary request if there are no tools.
    Later,
    /// A call to a tool that the harness may call, for a server that guards its tools one by one.
    Tool,
}

impl Gate {
    pub(crate) async fn send(
        self,
        target: &Target,
        change: impl FnOnce(Request) -> Request,
    ) -> Outcome<Reply> {
        self.send_as(target, target.config().main_token(), change)
            .await
    }

    /// In the session of `token`, since a server may refuse it in any other.
    pub(super) async fn send_as(
        self,
        target: &Target,
        token: Token,
        change: impl FnOnce(Request) -> Request,
    ) -> Outcome<Reply> {
        if self == Self::Handshake {
            return target
                .send(change(target.before_handshake().handshake_request()))
                .await;
        }
        let session = target.shared_session(token).await?;
        let request = if let Some(call) = known_reads(target).pop().filter(|_| self == Self::Tool) {
            session.tool_request(&call.tool, call.arguments).await
        } else if session.declares("tools") {
            no_such_tool(&session)
        } else {
            ordinary(&session)
        };
        target.send(change(request)).await
    }

    /// Whether the server dealt with the request as it does for a valid token.
    pub(super) async fn let_in(
        self,
        target: &Target,
        token: Token,
        reply: &Reply,
    ) -> Outcome<bool> {
        if self == Self::Handshake || reply.error().is_none() || self.refused(reply) {
            return Ok(reply
                .result()
                .is_ok_and(|it| self != Self::Tool || it["isError"] != true));
        }
        // The call fails anyway, so what counts is whether it fails as it does with the token.
        let as_usual = self.send_as(target, token, |request| request).await?;
        Ok((as_usual.status, as_usual.error_code()) == (reply.status, reply.error_code()))
    }

    /// Whether the server turned the request away for who sent it.
    pub(crate) fn refused(self, reply: &Reply) -> bool {
        match self {
            Self::Handshake => reply.result().is_err(),
            // The call fails anyway, and its error may travel under any other status.
            Self::Later | Self::Tool => matches!(reply.status, 300..=399 | 401 | 403),
        }
    }
}

pub(super) fn without_token(request: Request) -> Request {
    request.without("authorization").remark("no token")
}

/// The first request that is refused without the token, and that refusal.
pub(super) async fn first_refusal(target: &Target) -> Outcome<Rc<Option<(Gate, Reply)>>> {
    let config = target.config();
    skip_unless(
        config.secret(config.main_token()).is_some(),
        "no token was given",
    )?;
    let find = async |target: &Target| {
        let tool = (!known_reads(target).is_empty()).then_some(Gate::Tool);
        for gate in [Gate::Handshake, Gate::Later].into_iter().chain(tool) {
            let reply = gate.send(target, without_token).await?;
            if gate.refused(&reply) {
                return Ok(Some((gate, reply)));
            }
        }
        Ok(None)
    };
    target.once(find).await
}

/// The same, for a case that has nothing to judge on an open server.
pub(crate) async fn refusal(target: &Target) -> Outcome<(Gate, Reply)> {
    let found = Option::clone(&*first_refusal(target).await?);
    found.ok_or_else(|| Stop::skip("the server asked for no token"))
}
