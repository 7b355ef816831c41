//! Completion, logging and subscriptions.

use std::rc::Rc;

use serde_json::{Value, json};

use super::lists::listing;
use super::probe::{A_MOMENT, FEATURES, NO_SUCH_NAME, ask, send_modified, skip_if_forbidden};
use crate::engine::Target;
use crate::mcp::Feature;
use crate::mcp::codes::{INVALID_PARAMS, METHOD_NOT_FOUND};
use crate::mcp::shape::Field;
use crate::model::{
    Except, Exception, NOBODY, Outcome, Stop, expect, expect_eq, risk, skip_unless, worst,
};
use crate::transport::{Ending, Reply, Request};

const ACKNOWLEDGED: &str = "notifications/subscriptions/acknowledged";
const SUBSCRIPTION_ID: &str = "mcp-conform-subscription";

const COMPLETES_NOTHING: Exception = Exception::new(
    "the server completes nothing, but does not answer -32601",
    NOBODY,
)
.only_warns("The specification has that code only as a SHOULD.");

cases! { Reads:
    "mcp/utilities/completion" => completion,
        must "U-01": "A completion has at most 100 values, and each is a string.",
        hurts(risk(&[],
            "A client that asks for completions refuses the answer.",
            "Return at most 100 strings, and set `hasMore`."));
    "mcp/utilities/completion-declared" => completion_declared,
        must "U-01" on SINCE_03: "A server that completes arguments declares `completions`. One that does not answers -32601.", hurts(NOBODY),
        except(&[COMPLETES_NOTHING]);
    "mcp/utilities/log-level-invalid" => log_level_invalid,
        should "U-02": "A log level that does not exist gets -32602.", hurts(NOBODY);
    "mcp/utilities/log-level-served" => log_level_served,
        advice "FIELD-18" on LEGACY: "A server that declares `logging` knows the method `logging/setLevel`.",
        hurts(risk(&[],
            "Clients that set the level as they connect, as the MCP Inspector does, report a failed connection.",
            "Answer `logging/setLevel`, or do not declare `logging`.")
            .reported("https://github.com/modelcontextprotocol/inspector/issues/696"));
    "mcp/utilities/subscription-acknowledged" => subscription_acknowledged,
        must "U-05" on MODERN: "The stream of `subscriptions/listen` opens with an acknowledgement.", hurts(NOBODY);
    "mcp/utilities/subscription-tagged" => subscription_tagged,
        must "U-05" on MODERN: "Each notification of a subscription carries the id of the request that opened it.", hurts(NOBODY);
    "mcp/utilities/subscription-filtered" => subscription_filtered,
        must "U-05" on MODERN: "A subscription brings only the kinds of notification that were asked for.", hurts(NOBODY);
}

async fn complete(target: &Target) -> Outcome<Reply> {
    let reply = target.send(completion_request(target).await?).await?;
    skip_if_forbidden(&reply)?;
    Ok(reply)
}

/// Asks for completions of a real prompt's argument, if there is one.
pub(super) async fn completion_request(target: &Target) -> Outcome<Request> {
    let prompts = target
        .quietly(async |target| listing(target, Feature::Prompts).await)
        .await
        .unwrap_or_default();
    let real = prompts.items.iter().find_map(|prompt| {
        Some((
            prompt["name"].as_str()?,
            prompt["arguments"][0]["name"].as_str()?,
        ))
    });
    let (prompt, argument) = real.unwrap_or((NO_SUCH_NAME, "argument"));
    let params = json!({"ref": {"type": "ref/prompt", "name": prompt}, "argument": {"name": argument, "value": ""}});
    Ok(target
        .session()
        .await?
        .request("completion/complete", params))
}

async fn completion(target: &Target) -> Outcome {
    target.session().await?.require("completions")?;
    let reply = complete(target).await?;
    let result = reply
        .result()
        .map_err(|_| Stop::skip("no argument could be completed"))?;
    let values = Field::new("result", result).get("completion").get("values");
    values.each(Field::string)?;
    let count = values.array()?.len();
    values.expect(count <= 100, "at most 100 values", count)
}

async fn completion_declared(target: &Target) -> Outcome {
    if target.session().await?.declares("completions") {
        return Ok(());
    }
    let reply = complete(target).await?;
    let completes = reply
        .result()
        .is_ok_and(|result| !result["completion"]["values"][0].is_null());
    reply
        .expect_error(METHOD_NOT_FOUND)
        .under_if(!completes, COMPLETES_NOTHING)
}

async fn log_level_invalid(target: &Target) -> Outcome {
    target.session().await?.require("logging")?;
    let reply = if !target.revision().has().initialize {
        send_modified(target, |request| {
            request
                .edit(|message| {
                    message["params"]["_meta"]["io.modelcontextprotocol/logLevel"] = json!("loud")
                })
                .remark("log level \"loud\"")
        })
        .await?
    } else {
        let reply = set_no_such_level(target).await?;
        skip_unless(
            reply.error_code() != Some(METHOD_NOT_FOUND),
            "the server does not know the method",
        )?;
        Reply::clone(&reply)
    };
    reply.expect_error(INVALID_PARAMS)
}

/// A real level is never sent, since a server may apply it to all its clients.
async fn set_no_such_level(target: &Target) -> Outcome<Rc<Reply>> {
    let params = json!({"level": "loud"});
    let send = async |target: &Target| ask(target, "logging/setLevel", params).await;
    target.once(send).await
}

async fn log_level_served(target: &Target) -> Outcome {
    target.session().await?.require("logging")?;
    let reply = set_no_such_level(target).await?;
    expect(
        reply.error_code() != Some(METHOD_NOT_FOUND),
        "the answer to logging/setLevel",
        "anything but error -32601",
        reply.summary(),
    )
}

/// The first moments of a subscription to one list's changes.
async fn subscription(target: &Target) -> Outcome<Rc<(Reply, Feature)>> {
    let listen = async |target: &Target| {
        let session = target.session().await?;
        let changes = |feature: &Feature| {
            session.handshake_result()["capabilities"][feature.capability()]["listChanged"] == true
        };
        let feature = FEATURES.into_iter().find(changes);
        let feature = feature.ok_or_else(|| Stop::skip("the server announces no changes"))?;
        let params = json!({"notifications": {filter_key(feature): true}});
        let request = session
            .request("subscriptions/listen", params)
            .id(SUBSCRIPTION_ID);
        let mut time = A_MOMENT;
        loop {
            let reply = target.send(request.clone().listen_for(time)).await?;
            skip_unless(
                reply.is_success() && reply.error().is_none(),
                "the server refused the subscription",
            )?;
            let may_be_slow = reply.messages.is_empty() && reply.ending == Ending::HungUp;
            if !may_be_slow || time >= target.config().timeout {
                return Ok((reply, feature));
            }
            time = (time * 10).min(target.config().timeout);
        }
    };
    target.once(listen).await
}

fn filter_key(feature: Feature) -> String {
    format!("{}ListChanged", feature.capability())
}

fn notifications(reply: &Reply) -> Outcome<Vec<&Value>> {
    let notifications: Vec<_> = reply
        .messages
        .iter()
        .filter(|message| message["method"].is_string())
        .collect();
    skip_unless(
        !notifications.is_empty(),
        "the subscription brought no notification",
    )?;
    Ok(notifications)
}

async fn subscription_acknowledged(target: &Target) -> Outcome {
    let (reply, _) = &*subscription(target).await?;
    let first = reply.json()["method"].as_str();
    expect(
        first == Some(ACKNOWLEDGED),
        "the first message",
        ACKNOWLEDGED,
        first.map_or_else(|| reply.summary(), str::to_owned),
    )
}

async fn subscription_tagged(target: &Target) -> Outcome {
    let (reply, _) = &*subscription(target).await?;
    worst(notifications(reply)?.into_iter().map(|notification| {
        let id = &notification["params"]["_meta"]["io.modelcontextprotocol/subscriptionId"];
        expect_eq(
            "the subscription id in `_meta`",
            id,
            &json!(SUBSCRIPTION_ID),
        )
    }))
}

async fn subscription_filtered(target: &Target) -> Outcome {
    let (reply, feature) = &*subscription(target).await?;
    let wanted = format!("notifications/{}/list_changed", feature.capability());
    worst(notifications(reply)?.into_iter().map(|notification| {
        let method = notification["method"].as_str().unwrap_or_default();
        let is_due = [ACKNOWLEDGED, "notifications/cancelled", &wanted].contains(&method);
        expect(is_due, "a notification", &wanted, method)
    }))
}
