//! Ids, notifications and methods that do not exist.

use std::rc::Rc;

use futures::future::join_all;
use serde_json::{Value, json};

use super::lists::undeclared;
use super::probe::{FEATURES, expect_rejection, send_modified, skip_if_forbidden};
use super::transport::unknown_notification_reply;
use crate::engine::Target;
use crate::mcp::codes::METHOD_NOT_FOUND;
use crate::model::{Except, Exception, Outcome, Stop, expect, expect_eq, worst_or_skip};
use crate::transport::Reply;

const UNKNOWN_METHOD_ID: u64 = 999;

const IMPLEMENTED: Exception = Exception::warns(
    "the method answers with a result",
    "The server does implement it, and another case judges whether it had to declare that.",
);

cases! { Reads:
    "mcp/jsonrpc/id-string" => id_echoed(json!("7")),
        must "RPC-02": "A string id comes back as a string, even if it looks like a number.";
    "mcp/jsonrpc/id-zero" => id_echoed(json!(0)),
        must "RPC-02": "A request whose id is 0 is answered, with that id.";
    "mcp/jsonrpc/id-large" => id_echoed(json!((1_u64 << 53) - 1)),
        must "RPC-02": "An id that needs more than 32 bits comes back unchanged.";
    "mcp/jsonrpc/id-on-error" => id_on_error,
        must "RPC-02": "An error carries the id of the request that caused it.";
    "mcp/jsonrpc/notification-unanswered" => notification_unanswered,
        must "RPC-04": "A notification gets no JSON-RPC response.";
    "mcp/jsonrpc/unknown-method" => unknown_method,
        must "RPC-05" on LEGACY: "A method that does not exist gets -32601.";
    "mcp/jsonrpc/unknown-method-404" => unknown_method_404,
        must "RPC-06" on MODERN: "A method that does not exist gets 404 and -32601.";
    "mcp/jsonrpc/undeclared-method-404" => undeclared_method_404,
        must "RPC-06" on MODERN: "A method of a capability that the server does not declare gets 404 and -32601.",
        except(&[IMPLEMENTED]);
}

async fn id_echoed(target: &Target, id: Value) -> Outcome {
    let reply = send_modified(target, |request| {
        request
            .edit(|message| message["id"] = id.clone())
            .remark(format!("id {id}"))
    })
    .await?;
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

async fn unknown_method_reply(target: &Target) -> Outcome<Rc<Reply>> {
    let send = async |target: &Target| {
        let request = target
            .session()
            .await?
            .request("mcp-conform/no-such-method", json!({}));
        let reply = target.send(request.id(UNKNOWN_METHOD_ID)).await?;
        skip_if_forbidden(&reply)?;
        Ok(reply)
    };
    target.shared("unknown method", send).await
}

async fn id_on_error(target: &Target) -> Outcome {
    let reply = unknown_method_reply(target).await?;
    let error = reply.responses().next().filter(|_| reply.error().is_some());
    let error = error.ok_or_else(|| Stop::skip("an unknown method got no JSON-RPC error"))?;
    expect_eq("`id`", &error["id"], &json!(UNKNOWN_METHOD_ID))
}

async fn notification_unanswered(target: &Target) -> Outcome {
    let reply = unknown_notification_reply(target).await?;
    // An HTTP error may explain itself with a JSON-RPC error.
    let is_answered = reply.result().is_ok() || (reply.is_success() && reply.error().is_some());
    expect(!is_answered, "the answer", "no response", reply.summary())
}

async fn unknown_method(target: &Target) -> Outcome {
    unknown_method_reply(target)
        .await?
        .expect_error(METHOD_NOT_FOUND)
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
