//! The `_meta` that takes the place of a handshake from 2026-07-28.

use std::rc::Rc;

use serde_json::json;

use super::probe::{
    BARE_400, CAPABILITIES_KEY, NO_SUCH_VERSION, VERSION_KEY, expect_rejection, send_modified,
    send_modified_once, without_meta,
};
use crate::engine::Target;
use crate::mcp::codes::{HEADER_MISMATCH, INVALID_PARAMS, UNSUPPORTED_VERSION};
use crate::mcp::shape::Field;
use crate::model::{Except, Exception, NOBODY, Outcome, Revision, skip_unless};
use crate::transport::Reply;

const CLIENT_INFO_KEY: &str = "io.modelcontextprotocol/clientInfo";

const LEGACY_REFUSAL: Exception = Exception::new(
    "a server of both eras answers 400 with another error",
    NOBODY,
)
.only_warns("It may have handed the request to its older half, which refuses in its own words.");

cases! { Reads:
    "mcp/meta/no-handshake" => no_handshake,
        must "L-08" on MODERN: "A request is served though its client never called `server/discover`.", hurts(NOBODY);
    "mcp/meta/client-info-optional" => client_info_optional,
        must "L-08" on MODERN: "A request is served without `clientInfo`.", hurts(NOBODY);
    "mcp/meta/version-required" => version_required,
        must "L-09" on MODERN: "A request with no protocol version in `_meta` gets 400 and -32602.", hurts(NOBODY),
        except(&[BARE_400, LEGACY_REFUSAL]);
    "mcp/meta/capabilities-required" => capabilities_required,
        must "L-09" on MODERN: "A request with no client capabilities in `_meta` gets 400 and -32602.", hurts(NOBODY),
        except(&[BARE_400]);
    "mcp/meta/required" => meta_required,
        must "L-09" on MODERN: "A request with this revision's headers and no `_meta` gets 400 and -32602.", hurts(NOBODY),
        except(&[BARE_400, LEGACY_REFUSAL]);
    "mcp/meta/version-unsupported" => version_unsupported,
        must "L-10" on MODERN: "A version that the server does not support gets 400 and -32022.", hurts(NOBODY),
        except(&[BARE_400]);
    "mcp/meta/version-error-data" => version_error_data,
        must "L-10" on MODERN: "Error -32022 lists the supported versions and repeats the requested one.", hurts(NOBODY);
}

async fn no_handshake(target: &Target) -> Outcome {
    let stranger = json!({"name": format!("mcp-conform-{}", target.marker()), "version": "1"});
    let reply = send_modified(target, |request| {
        request
            .edit(|message| message["params"]["_meta"][CLIENT_INFO_KEY] = stranger)
            .remark("as a new client")
    });
    reply.await?.result().map(drop)
}

async fn without(target: &Target, key: &str) -> Outcome<Reply> {
    send_modified(target, |request| {
        without_meta(request, key)
            .invalid()
            .remark(format!("no {key}"))
    })
    .await
}

async fn client_info_optional(target: &Target) -> Outcome {
    without(target, CLIENT_INFO_KEY).await?.result().map(drop)
}

async fn capabilities_required(target: &Target) -> Outcome {
    expect_rejection(
        &without(target, CAPABILITIES_KEY).await?,
        400,
        INVALID_PARAMS,
    )
}

async fn version_required(target: &Target) -> Outcome {
    expect_versionless_refused(target, &without(target, VERSION_KEY).await?)
}

async fn meta_required(target: &Target) -> Outcome {
    let reply = send_modified(target, |request| {
        request
            .edit(|message| message["params"] = json!({}))
            .invalid()
            .remark("no _meta")
    })
    .await?;
    expect_versionless_refused(target, &reply)
}

fn expect_versionless_refused(target: &Target, reply: &Reply) -> Outcome {
    // The version header now matches nothing in the body, which is as good a reason.
    if reply.status == 400 && reply.error_code() == Some(HEADER_MISMATCH) {
        return Ok(());
    }
    let may_be_legacy = (reply.status == 400 || (reply.is_bare() && reply.error().is_some()))
        && target.spoken_revisions() != Revision::MODERN;
    expect_rejection(reply, 400, INVALID_PARAMS).under_if(may_be_legacy, LEGACY_REFUSAL)
}

async fn unknown_version(target: &Target) -> Outcome<Rc<Reply>> {
    send_modified_once(target, &format!("version {NO_SUCH_VERSION}"), |request| {
        request
            .header("mcp-protocol-version", NO_SUCH_VERSION)
            .edit(|message| message["params"]["_meta"][VERSION_KEY] = json!(NO_SUCH_VERSION))
    })
    .await
}

async fn version_unsupported(target: &Target) -> Outcome {
    expect_rejection(&*unknown_version(target).await?, 400, UNSUPPORTED_VERSION)
}

async fn version_error_data(target: &Target) -> Outcome {
    let reply = unknown_version(target).await?;
    skip_unless(
        reply.error_code() == Some(UNSUPPORTED_VERSION),
        "the server did not answer -32022",
    )?;
    let data = Field::new("error", reply.error().unwrap_or(reply.json())).get("data");
    data.get("supported").includes(target.revision().as_str())?;
    data.get("supported").each(Field::string)?;
    data.get("requested").one_of(&[NO_SUCH_VERSION])
}
