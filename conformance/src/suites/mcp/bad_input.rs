//! Messages that no correct client sends. They go last and one at a time, in case one of them
//! brings the server down.

use std::rc::Rc;
use std::time::Duration;

use http::Method;
use serde_json::json;

use super::probe::{control, ordinary, send_for_any_status};
use super::transport::expect_accepted_or_refused;
use crate::engine::Target;
use crate::mcp::codes::{
    HEADER_MISMATCH, INVALID_PARAMS, INVALID_REQUEST, METHOD_NOT_FOUND, PARSE_ERROR,
};
use crate::model::{Except, Exception, Outcome, Stop, expect, worst};
use crate::transport::{Awaited, Ending, Reply, Request, Trouble};

const SLOW_STREAM: Exception = Exception::warns(
    "a stream opens and brings no response within a second",
    "The refusal may be on its way.",
);
const NEIGHBOURING_CODE: Exception = Exception::warns(
    "the error is -32700, -32601 or -32602",
    "JSON-RPC does not say where parsing ends and validation begins.",
);

cases! { Disturbs:
    "mcp/jsonrpc/parse-error" => parse_error,
        must "RPC-07": "A body that is not JSON is refused. A JSON-RPC error for it is -32700.",
        except(&[SLOW_STREAM]);
    "mcp/jsonrpc/wrong-version" => invalid_request(Flaw::WrongVersion),
        must "RPC-08": "A message whose `jsonrpc` is not \"2.0\" is refused. A JSON-RPC error for it is -32600.",
        except(&[SLOW_STREAM, NEIGHBOURING_CODE]);
    "mcp/jsonrpc/method-missing" => invalid_request(Flaw::NoMethod),
        must "RPC-08": "A message with an id and no method, result or error is refused. A JSON-RPC error for it is -32600.",
        except(&[SLOW_STREAM, NEIGHBOURING_CODE]);
    "mcp/jsonrpc/method-not-string" => invalid_request(Flaw::NumericMethod),
        must "RPC-08": "A message whose `method` is not a string is refused. A JSON-RPC error for it is -32600.",
        except(&[SLOW_STREAM, NEIGHBOURING_CODE]);
    "mcp/jsonrpc/client-response" => client_response,
        must "T-03" on LEGACY: "A response from the client is accepted with 202, or else refused with an HTTP error.";
    "mcp/jsonrpc/bad-input-no-5xx" => no_server_error,
        advice "FIELD-03": "Bad input is the client's fault, so it never gets a 5xx.";
    "mcp/jsonrpc/survives-bad-input" => survives,
        advice "FIELD-03": "After bad input, the next good request is served.";
}

#[derive(Clone, Copy)]
enum Flaw {
    NotJson,
    NotAnObject,
    WrongVersion,
    NoMethod,
    NumericMethod,
    ScalarParams,
}

impl Flaw {
    const ALL: [Self; 6] = [
        Self::NotJson,
        Self::NotAnObject,
        Self::WrongVersion,
        Self::NoMethod,
        Self::NumericMethod,
        Self::ScalarParams,
    ];

    fn remark(self) -> &'static str {
        match self {
            Self::NotJson => "cut short",
            Self::NotAnObject => "not an object",
            Self::WrongVersion => "jsonrpc 1.0",
            Self::NoMethod => "no method",
            Self::NumericMethod => "a number for the method",
            Self::ScalarParams => "a string for params",
        }
    }

    fn spoil(self, request: Request) -> Request {
        let request = match self {
            Self::NotJson => request.raw(r#"{"jsonrpc": "2.0", "id": 1, "method": "#),
            Self::NotAnObject => request.raw("null"),
            Self::WrongVersion => request.edit(|message| message["jsonrpc"] = json!("1.0")),
            Self::NoMethod => request.edit(|message| {
                message
                    .as_object_mut()
                    .map(|members| members.remove("method"));
            }),
            Self::NumericMethod => request.edit(|message| message["method"] = json!(7)),
            Self::ScalarParams => request.edit(|message| message["params"] = json!("text")),
        };
        // A stream in reply may never bring a response.
        request.listen_for(Duration::from_secs(1))
    }

    /// The reply, and how a good request fared after it. That request also takes the blow for a
    /// server that stumbles, so that the next flaw is judged afresh.
    async fn trial(self, target: &Target) -> Outcome<Rc<(Outcome<Reply>, Outcome)>> {
        let send = async |target: &Target| {
            control(target).await?;
            let session = target.session().await?;
            let request = self.spoil(ordinary(&session)).remark(self.remark());
            let reply = send_for_any_status(target, request).await;
            let next =
                send_for_any_status(target, ordinary(&session).remark("a good request")).await;
            Ok((reply.map_err(Stop::from), expect_served(next)))
        };
        target.shared(self.remark(), send).await
    }

    async fn reply(self, target: &Target) -> Outcome<Reply> {
        let reply = self.trial(target).await?.0.clone()?;
        match reply.ending {
            Ending::Silent => Err(Trouble::TimedOut(Awaited::Headers).into()),
            _ => Ok(reply),
        }
    }
}

fn expect_served(reply: Result<Reply, Trouble>) -> Outcome {
    match reply {
        Ok(reply) => reply.result().map(drop),
        Err(trouble @ Trouble::RateLimited { .. }) => Err(trouble.into()),
        Err(trouble) => Err(Stop::violation("the answer", "a result", trouble)),
    }
}

fn expect_refusal(reply: &Reply, code: i64) -> Outcome {
    let is_refused = reply.status >= 400 || reply.error().is_some();
    let may_be_slow = reply.ending == Ending::HungUp && reply.responses().next().is_none();
    expect(is_refused, "the answer", "a refusal", reply.summary())
        .under_if(may_be_slow, SLOW_STREAM)?;
    // A 5xx is a refusal too, and has a case of its own.
    if reply.error().is_none() || reply.status >= 500 {
        return Ok(());
    }
    reply.expect_error(code)
}

async fn parse_error(target: &Target) -> Outcome {
    expect_refusal(&Flaw::NotJson.reply(target).await?, PARSE_ERROR)
}

async fn invalid_request(target: &Target, flaw: Flaw) -> Outcome {
    let reply = flaw.reply(target).await?;
    let code = reply.error_code();
    // `Mcp-Method` no longer matches the body, and nothing says which check comes first.
    if target.revision().is_modern() && code == Some(HEADER_MISMATCH) {
        return Ok(());
    }
    let is_near_miss = matches!(code, Some(PARSE_ERROR | METHOD_NOT_FOUND | INVALID_PARAMS));
    expect_refusal(&reply, INVALID_REQUEST).under_if(is_near_miss, NEIGHBOURING_CODE)
}

async fn client_response(target: &Target) -> Outcome {
    let response = json!({"jsonrpc": "2.0", "id": target.marker(), "result": {}});
    let request = target.session().await?.bare(Method::POST).json(response);
    expect_accepted_or_refused(&target.send(request.listen_for(Duration::ZERO)).await?)
}

/// Judges each flaw in turn, and keeps only the exchange of one that goes wrong.
async fn each_flaw(target: &Target, judge: impl AsyncFn(&Target, Flaw) -> Outcome) -> Outcome {
    let mut checks = Vec::new();
    for flaw in Flaw::ALL {
        checks.push(
            target
                .quietly(async |target| judge(target, flaw).await)
                .await,
        );
    }
    worst(checks)
}

async fn no_server_error(target: &Target) -> Outcome {
    each_flaw(target, async |target, flaw| {
        let reply = flaw.reply(target).await?;
        expect(
            reply.status < 500,
            "HTTP status",
            "under 500",
            reply.summary(),
        )
    })
    .await
}

async fn survives(target: &Target) -> Outcome {
    each_flaw(target, async |target, flaw| {
        flaw.trial(target).await?.1.clone()
    })
    .await
}
