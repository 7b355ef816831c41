//! Ids, notifications and methods that do not exist.

use std::rc::Rc;

use futures::future::join_all;
use serde_json::{Value, json};

use super::lists::undeclared;
use super::probe::{FEATURES, expect_rejection, send_modified, skip_if_forbidden, with_fixed_ids};
use super::transport::unknown_notification_reply;
use crate::engine::Target;
use crate::mcp::codes::METHOD_NOT_FOUND;
use crate::model::{
    Client, Except, Exception, NOBODY, Outcome, Stop, breaks, expect, expect_eq, risk,
    worst_or_skip,
};
use crate::transport::{Reply, Request};

const IMPLEMENTED: Exception = Exception::new("the method answers with a result", NOBODY)
    .only_warns(
        "The server does implement it, and another case judges whether it had to declare that.",
    );

const GETS_5XX: Exception = Exception::new(
    "the status is a 5xx",
    risk(
        &[Client::Cursor],
        "A client that probes for a method takes the failure for a broken server.",
        "Answer an unknown method with error -32601.",
    )
    .reported("https://github.com/modelcontextprotocol/java-sdk/issues/776"),
);

cases! { Reads:
    "mcp/jsonrpc/id-string" => id_echoed(json!("7")),
        must "RPC-02": "A string id comes back as a string, even if it looks like a number.",
        hurts(risk(&[Client::Copilot],
            "A client whose ids are strings cannot match the response to its request.",
            "Copy the `id` as it is, without converting it.")
            .reported("https://github.com/modelcontextprotocol/python-sdk/issues/961"));
    "mcp/jsonrpc/id-zero" => id_echoed(json!(0)),
        must "RPC-02": "A request whose id is 0 is answered, with that id.",
        hurts(breaks(
            "TypeScript and Rust clients number their first request 0, so they cannot connect.",
            "Test whether `id` is present, and not whether it is truthy."));
    "mcp/jsonrpc/id-large" => id_echoed(json!((1_u64 << 53) - 1)),
        must "RPC-02": "An id that needs more than 32 bits comes back unchanged.",
        hurts(risk(&[],
            "A client whose ids are timestamps cannot match the response, and hangs.",
            "Copy the `id` as it is, without converting it.")
            .reported("https://github.com/BloopAI/vibe-kanban/issues/3232"));
    "mcp/jsonrpc/id-on-error" => id_on_error,
        must "RPC-02": "An error carries the id of the request that caused it.",
        hurts(risk(&[Client::JavaSdk],
            "A client cannot match the error to its request, and waits for its timeout.",
            "Copy the request's `id` into errors too.")
            .reported("https://github.com/modelcontextprotocol/java-sdk/issues/506"));
    "mcp/jsonrpc/notification-unanswered" => notification_unanswered,
        must "RPC-04": "A notification gets no JSON-RPC response.",
        hurts(risk(&[Client::Codex, Client::ClaudeCode],
            "Some clients fail on a response that they never asked for, and drop the server.",
            "Answer a message that has no `id` with 202 and no body.")
            .reported("https://github.com/alexhawat/mergeCraft/pull/78"));
    "mcp/jsonrpc/unknown-method" => unknown_method,
        must "RPC-05" on LEGACY: "A method that does not exist gets -32601.", hurts(NOBODY),
        except(&[GETS_5XX]);
    "mcp/jsonrpc/unknown-method-404" => unknown_method_404,
        must "RPC-06" on MODERN: "A method that does not exist gets 404 and -32601.", hurts(NOBODY);
    "mcp/jsonrpc/undeclared-method-404" => undeclared_method_404,
        must "RPC-06" on MODERN: "A method of a capability that the server does not declare gets 404 and -32601.", hurts(NOBODY),
        except(&[IMPLEMENTED]);
}

async fn id_echoed(target: &Target, id: Value) -> Outcome {
    let with_id = |request: Request| {
        request
            .edit(|message| message["id"] = id.clone())
            .remark(format!("id {id}"))
    };
    let reply = with_fixed_ids(target, async || send_modified(target, with_id).await).await?;
    reply.result()?;
    let echo = reply
        .responses()
        .next()
        .map_or(&Value::Null, |response| &response["id"]);
    // A server that holds numbers as floats may write an integer with an exponent.
    if echo.is_number() && echo.as_f64() == id.as_f64() {
        return Ok(());
    }
    expect_eq("`id`", echo, &id)
}

/// Below the ids that sessions pick, and another on each revision.
fn unknown_method_id(target: &Target) -> u64 {
    999 - target.revision() as u64
}

async fn unknown_method_reply(target: &Target) -> Outcome<Rc<Reply>> {
    let send = async |target: &Target| {
        let request = target
            .session()
            .await?
            .request("mcp-conform/no-such-method", json!({}));
        let reply = target.send(request.id(unknown_method_id(target))).await?;
        skip_if_forbidden(&reply)?;
        Ok(reply)
    };
    target.once(send).await
}

async fn id_on_error(target: &Target) -> Outcome {
    let reply = unknown_method_reply(target).await?;
    let error = reply.responses().next().filter(|_| reply.error().is_some());
    let error = error.ok_or_else(|| Stop::skip("an unknown method got no JSON-RPC error"))?;
    expect_eq("`id`", &error["id"], &json!(unknown_method_id(target)))
}

async fn notification_unanswered(target: &Target) -> Outcome {
    let reply = unknown_notification_reply(target).await?;
    // An HTTP error may explain itself with a JSON-RPC error.
    let is_answered = reply.result().is_ok() || (reply.is_success() && reply.error().is_some());
    expect(!is_answered, "the answer", "no response", reply.summary())
}

async fn unknown_method(target: &Target) -> Outcome {
    let reply = unknown_method_reply(target).await?;
    reply
        .expect_error(METHOD_NOT_FOUND)
        .under_if(reply.status >= 500, GETS_5XX)
}

async fn unknown_method_404(target: &Target) -> Outcome {
    expect_rejection(&*unknown_method_reply(target).await?, 404, METHOD_NOT_FOUND)
}

async fn undeclared_method_404(target: &Target) -> Outcome {
    let probes = FEATURES.map(async |feature| {
        let reply = undeclared(target, feature).await?;
        expect_rejection(&reply, 404, METHOD_NOT_FOUND)
            .under_if(reply.result().is_ok(), IMPLEMENTED)
    });
    worst_or_skip(
        join_all(probes).await,
        "the server declares tools, resources and prompts",
    )
}
