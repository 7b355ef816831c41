//! What a POST carries, and how it is acknowledged.

use std::rc::Rc;
use std::time::Duration;

use http::Method;
use serde_json::{Value, json};

use super::probe::{control, ordinary, send_modified, skip_unless_modern_only};
use crate::engine::Target;
use crate::model::{
    Client, Except, Exception, NOBODY, Outcome, breaks, expect, harm, risk, skip_unless,
};
use crate::transport::Reply;

const GETS_200: Exception = Exception::new(
    "the answer is 200",
    risk(
        &[Client::Codex],
        "Some clients expect a message in a 200, and fail to connect.",
        "Answer a notification with 202 and no body.",
    )
    .reported("https://github.com/WordPress/mcp-adapter/issues/125"),
)
.reported_by("mcp/transport/notification-202");
const GETS_204: Exception = Exception::new(
    "the answer is 204",
    risk(
        &[Client::Browser],
        "The MCP Inspector's proxy fails on it.",
        "Answer a notification with 202 and no body.",
    )
    .reported("https://github.com/modelcontextprotocol/typescript-sdk/issues/1303"),
)
.reported_by("mcp/transport/notification-202");
const BODY_ON_202: Exception = Exception::new("the answer is 202 with a body", NOBODY)
    .reported_by("mcp/transport/notification-202");

/// The same flaws, in the answer to a message that clients do not send.
pub(super) const HARMLESS_ACKNOWLEDGEMENTS: &[Exception] = &[
    Exception {
        consequence: NOBODY,
        ..GETS_200
    },
    Exception {
        consequence: NOBODY,
        ..GETS_204
    },
    BODY_ON_202,
];

cases! { Reads:
    "mcp/transport/utf-8" => utf_8,
        must "T-01": "Messages are read and written as UTF-8.",
        hurts(harm(
            "Text beyond ASCII is garbled on its way through the server.",
            "Decode the body as UTF-8, whatever `Content-Type` says."));
    "mcp/transport/notification-202" => notification_202,
        must "T-03" on LEGACY: "An accepted notification gets 202 and no body.", http(),
        hurts(breaks(
            "Clients take the refusal for a failed handshake, and cannot connect.",
            "Answer `notifications/initialized` with 202 and no body.")),
        except(&[GETS_200, GETS_204, BODY_ON_202]);
    "mcp/transport/unknown-notification" => unknown_notification,
        must "T-04": "A notification is accepted with 202, or else refused with an HTTP error.", http(), hurts(NOBODY),
        except(HARMLESS_ACKNOWLEDGEMENTS);
    "mcp/transport/batch-requests" => batch_requests,
        must "T-12" on ONLY_03: "Each request in a batch gets its response.", hurts(NOBODY);
    "mcp/transport/batch-notifications" => batch_notifications,
        must "T-12" on ONLY_03: "A batch that holds only notifications gets 202.", http(), hurts(NOBODY),
        except(HARMLESS_ACKNOWLEDGEMENTS);
    "mcp/transport/get-405" => method_not_allowed(Method::GET),
        should "T-11" on MODERN: "A server with no earlier revision answers GET with 405.", http(), hurts(NOBODY);
    "mcp/transport/delete-405" => method_not_allowed(Method::DELETE),
        should "T-11" on MODERN: "A server with no earlier revision answers DELETE with 405.", http(), hurts(NOBODY);
}

async fn utf_8(target: &Target) -> Outcome {
    // The id is the one thing that every server has to send back.
    let id = format!("{}-é☃🦀", target.marker());
    let reply = send_modified(target, |request| {
        request
            .edit(|message| message["id"] = json!(id))
            .remark("an id beyond ASCII")
    })
    .await?;
    let echo = reply
        .responses()
        .next()
        .map_or(&Value::Null, |response| &response["id"]);
    let is_garbled = echo.as_str().is_some_and(|echo| echo != id);
    let is_unreadable = std::str::from_utf8(&reply.body).is_err();
    expect(
        !is_garbled && !is_unreadable,
        "the echoed id",
        "the same characters",
        "others",
    )?;
    skip_unless(echo.is_string(), "the server did not echo a string id")
}

async fn notification_202(target: &Target) -> Outcome {
    let reply = target
        .initialized_reply(target.config().main_token())
        .await?;
    expect_accepted(&reply)
}

async fn unknown_notification(target: &Target) -> Outcome {
    expect_accepted_or_refused(&*unknown_notification_reply(target).await?)
}

pub(super) async fn unknown_notification_reply(target: &Target) -> Outcome<Rc<Reply>> {
    let send = async |target: &Target| {
        let session = target.session().await?;
        let notification = session.notification("notifications/mcp-conform/unknown", json!({}));
        target.send(notification.listen_for(Duration::ZERO)).await
    };
    target.once(send).await
}

async fn batch_requests(target: &Target) -> Outcome {
    control(target).await?;
    let session = target.session().await?;
    let batch = [ordinary(&session), ordinary(&session)].map(|request| request.message().clone());
    let reply = target
        .send(session.bare(Method::POST).json(json!(batch)).invalid())
        .await?;
    let is_answered = |request: &&Value| {
        reply
            .responses()
            .any(|response| response["id"] == request["id"])
    };
    let answered = batch.iter().filter(is_answered).count();
    let actual = format!("{answered} ({})", reply.summary());
    expect(
        answered == batch.len(),
        "requests answered",
        batch.len(),
        actual,
    )
    .map_err(|stop| {
        stop.hint(
            "Only 2025-03-26 has batches. A server without them can stop offering that revision.",
        )
    })
}

async fn batch_notifications(target: &Target) -> Outcome {
    let session = target.session().await?;
    let batch = [target.marker(), target.marker()].map(|id| {
        let cancellation =
            session.notification("notifications/cancelled", json!({"requestId": id}));
        cancellation.message().clone()
    });
    let request = session.bare(Method::POST).json(json!(batch));
    let reply = target.send(request.listen_for(Duration::ZERO)).await?;
    skip_unless(reply.status < 400, "the server refused the batch")?;
    expect_accepted(&reply)
}

async fn method_not_allowed(target: &Target, method: Method) -> Outcome {
    skip_unless_modern_only(target)?;
    let request = target.session().await?.bare(method);
    target
        .send(request.listen_for(Duration::ZERO))
        .await?
        .expect_status(405)
}

fn expect_accepted(reply: &Reply) -> Outcome {
    reply
        .expect_status(202)
        .under_if(reply.status == 200, GETS_200)
        .under_if(reply.status == 204, GETS_204)?;
    expect(reply.body.is_empty(), "the body", "none", reply.summary()).under(BODY_ON_202)
}

pub(super) fn expect_accepted_or_refused(reply: &Reply) -> Outcome {
    if reply.status >= 400 {
        return Ok(());
    }
    expect_accepted(reply)
}
