//! Messages that no correct client sends. They go last, in case one of them brings the server down.

use std::rc::Rc;
use std::time::Duration;

use futures::future::join_all;
use http::Method;
use serde_json::json;

use super::probe::{control, ordinary};
use super::transport::{HARMLESS_ACKNOWLEDGEMENTS, expect_accepted_or_refused};
use crate::engine::Target;
use crate::mcp::Session;
use crate::mcp::codes::{
    HEADER_MISMATCH, INTERNAL_ERROR, INVALID_PARAMS, INVALID_REQUEST, METHOD_NOT_FOUND, PARSE_ERROR,
};
use crate::model::{Except, Exception, NOBODY, Outcome, Stop, expect, harm, worst};
use crate::transport::{Awaited, Ending, Reply, Request, Trouble};

const SLOW_STREAM: Exception = Exception::new(
    "a stream opens and brings no response within a second, or over stdio none comes",
    NOBODY,
)
.only_warns("The refusal may be on its way.");
const NEIGHBOURING_CODE: Exception =
    Exception::new("the error is -32700, -32601 or -32602", NOBODY)
        .only_warns("JSON-RPC does not say where parsing ends and validation begins.");

const OWN_SESSION: Exception =
    Exception::new("only the session that sent the bad input is spoilt", NOBODY);

cases! { Disturbs:
    "mcp/jsonrpc/parse-error" => parse_error,
        must "RPC-07": "A body that is not JSON is refused. A JSON-RPC error for it is -32700.", hurts(NOBODY),
        except(&[SLOW_STREAM]);
    "mcp/jsonrpc/wrong-version" => invalid_request(BadInput::WrongVersion),
        must "RPC-08": "A message whose `jsonrpc` is not \"2.0\" is refused. A JSON-RPC error for it is -32600.", hurts(NOBODY),
        except(&[SLOW_STREAM, NEIGHBOURING_CODE]);
    "mcp/jsonrpc/method-missing" => invalid_request(BadInput::NoMethod),
        must "RPC-08": "A message with an id and no method, result or error is refused. A JSON-RPC error for it is -32600.", hurts(NOBODY),
        except(&[SLOW_STREAM, NEIGHBOURING_CODE]);
    "mcp/jsonrpc/method-not-string" => invalid_request(BadInput::NumericMethod),
        must "RPC-08": "A message whose `method` is not a string is refused. A JSON-RPC error for it is -32600.", hurts(NOBODY),
        except(&[SLOW_STREAM, NEIGHBOURING_CODE]);
    "mcp/jsonrpc/client-response" => client_response,
        must "T-03" on LEGACY: "A response from the client is accepted with 202, or else refused with an HTTP error.", http(), hurts(NOBODY),
        except(HARMLESS_ACKNOWLEDGEMENTS);
    "mcp/jsonrpc/bad-input-no-5xx" => no_server_error,
        advice "FIELD-03": "Bad input is the client's fault, so it never gets a 5xx.", http(), hurts(NOBODY);
    "mcp/jsonrpc/survives-bad-input" => survives,
        advice "FIELD-03": "After bad input, the next good request is served.",
        hurts(harm(
            "One malformed message makes another client's request fail.",
            "Catch the errors of parsing for each request, and share no state between them.")),
        except(&[OWN_SESSION]);
}

#[derive(Clone, Copy, PartialEq, Hash)]
enum BadInput {
    NotJson,
    NotAnObject,
    WrongVersion,
    NoMethod,
    NumericMethod,
    ScalarParams,
}

impl BadInput {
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
        request.invalid().listen_for(Duration::from_secs(1))
    }

    /// The reply, and how good requests fared after it. The flaws go all at once, unless that upsets
    /// the server: then each goes alone, so that the harm is pinned on the right one.
    async fn trial(self, target: &Target) -> Outcome<(Outcome<Reply>, Outcome)> {
        let together = target
            .quietly(async |target| trial_of(target, &Self::ALL).await)
            .await?;
        let is_upset = |reply: &Outcome<Reply>| {
            reply.as_ref().is_ok_and(|it| {
                it.status >= 500
                    || it.ending == Ending::Silent
                    || it.error_code() == Some(INTERNAL_ERROR)
            })
        };
        let (flaws, place) = match together.next.is_err() || together.replies.iter().any(is_upset) {
            true => (&[self][..], 0),
            false => (&Self::ALL[..], self as usize),
        };
        let trial = trial_of(target, flaws).await?;
        Ok((trial.replies[place].clone(), trial.next.clone()))
    }

    async fn reply(self, target: &Target) -> Outcome<Reply> {
        let reply = self.trial(target).await?.0?;
        match reply.ending {
            Ending::Silent => Err(Trouble::TimedOut(Awaited::Anything).into()),
            _ => Ok(reply),
        }
    }
}

struct Trial {
    replies: Vec<Outcome<Reply>>,
    next: Outcome,
}

/// The good requests also take the blow for a server that stumbles, so that the next trial starts afresh.
async fn trial_of(target: &Target, flaws: &[BadInput]) -> Outcome<Rc<Trial>> {
    let send = async |target: &Target| {
        let (_, session, bystander) =
            futures::try_join!(control(target), target.session(), bystander(target))?;
        let requests = flaws
            .iter()
            .map(|flaw| flaw.spoil(ordinary(&session)).remark(flaw.remark()).once());
        let replies = join_all(requests.map(|request| target.send(request))).await;
        let mut next = expect_served(&bystander, "another client's good request").await;
        // Over stdio the bystander is the sender itself.
        next = next.under_if(target.is_over_stdio(), OWN_SESSION);
        if next.is_ok() && session.id() != bystander.id() {
            next = expect_served(&session, "a good request")
                .await
                .under(OWN_SESSION);
        }
        if next.is_err() {
            bystander.start_over().await?;
            session.start_over().await?;
        }
        Ok(Trial { replies, next })
    };
    target.once_for(flaws, send).await
}

/// A client that sends no bad input. Without sessions, any request is another client's.
async fn bystander(target: &Target) -> Outcome<Session<'_>> {
    let session = target.session().await?;
    match session.id() {
        Some(_) => target.session_named("bystander").await,
        None => Ok(session),
    }
}

async fn expect_served(session: &Session<'_>, remark: &str) -> Outcome {
    match session
        .target
        .try_send(&ordinary(session).once().remark(remark))
        .await
    {
        Ok(reply) => reply.result().map(drop),
        Err(trouble) if trouble.may_pass() => {
            Err(Stop::violation("the answer", "a result", trouble))
        }
        Err(trouble) => Err(trouble.into()),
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
    expect_refusal(&BadInput::NotJson.reply(target).await?, PARSE_ERROR)
}

async fn invalid_request(target: &Target, flaw: BadInput) -> Outcome {
    let reply = flaw.reply(target).await?;
    let code = reply.error_code();
    // `Mcp-Method` no longer matches the body, and nothing says which check comes first.
    if target.revision().has().routing_headers && code == Some(HEADER_MISMATCH) {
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
async fn each_flaw(target: &Target, judge: impl AsyncFn(&Target, BadInput) -> Outcome) -> Outcome {
    let mut checks = Vec::new();
    for flaw in BadInput::ALL {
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
    each_flaw(target, async |target, flaw| flaw.trial(target).await?.1).await
}
