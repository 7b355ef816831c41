//! The headers that repeat what the body says.

use base64::prelude::{BASE64_STANDARD, Engine};
use futures::future::join_all;
use serde_json::json;

use super::probe::{
    BARE_400, NO_SUCH_NAME, NO_SUCH_VERSION, VERSION_KEY, expect_rejection, no_such_tool,
    send_modified, skip_if_forbidden,
};
use super::{prompts, resources};
use crate::engine::Target;
use crate::mcp::codes::{HEADER_MISMATCH, UNSUPPORTED_VERSION};
use crate::model::{
    Except, Exception, NOBODY, Outcome, Revision, Stop, expect, risk, skip_unless, worst_or_skip,
};
use crate::suites::contract::known_reads;
use crate::transport::{Reply, Request};

const VERSION: &str = "mcp-protocol-version";

const UNKNOWN_NAME: Exception =
    Exception::new("the request names a tool that does not exist", NOBODY).only_warns(
        "Such a request has two faults, and the server may have noticed the other first.",
    );

cases! { Reads:
    "mcp/headers/version-unsupported" => version_refused(NO_SUCH_VERSION),
        must "T-14" on FROM_06_TO_11: "An `MCP-Protocol-Version` that the server does not support gets 400.", http(), hurts(NOBODY);
    "mcp/headers/version-malformed" => version_refused("not-a-version"),
        must "T-14" on FROM_06_TO_11: "An `MCP-Protocol-Version` that is no version gets 400.", http(), hurts(NOBODY);
    "mcp/headers/version-optional" => version_optional,
        should "T-15" on FROM_06_TO_11: "A request without `MCP-Protocol-Version` is served, on the session's revision or on 2025-03-26.", http(),
        hurts(risk(&[],
            "Clients from before 2025-06-18 send no such header, and are turned away.",
            "Serve a request without the header.")
            .reported("https://github.com/HarperFast/harper/pull/1694"));
    "mcp/headers/version-mismatch" => version_mismatch,
        must "T-20" on MODERN: "An `MCP-Protocol-Version` that is not the one in `_meta` gets 400 and -32020.", http(), hurts(NOBODY),
        except(&[BARE_400]);
    "mcp/headers/version-missing" => version_missing,
        must "T-21" on MODERN: "Unless the server speaks 2025-03-26, a request without `MCP-Protocol-Version` gets 400 and -32020.", http(), hurts(NOBODY),
        except(&[BARE_400]);
    "mcp/headers/method-missing" => method_missing,
        must "T-22" on MODERN: "A request without `Mcp-Method` gets 400 and -32020.", http(), hurts(NOBODY),
        except(&[BARE_400]);
    "mcp/headers/method-mismatch" => method_mismatch,
        must "T-22" on MODERN: "An `Mcp-Method` that is not the body's method gets 400 and -32020.", http(), hurts(NOBODY),
        except(&[BARE_400]);
    "mcp/headers/value-case" => value_case,
        must "T-24" on MODERN: "Header values are compared with their case.", http(), hurts(NOBODY),
        except(&[BARE_400]);
    "mcp/headers/value-whitespace" => value_whitespace,
        must "T-24" on MODERN: "Spaces round a header's value are not part of it.", http(), hurts(NOBODY);
    "mcp/headers/name-missing" => name_refused("no Mcp-Name", None),
        must "T-23" on MODERN: "A request for a tool, prompt or resource without `Mcp-Name` gets 400 and -32020.", http(), hurts(NOBODY),
        except(&[BARE_400, UNKNOWN_NAME]);
    "mcp/headers/name-mismatch" => name_refused("another Mcp-Name", Some("mcp-conform-other-name")),
        must "T-23" on MODERN: "An `Mcp-Name` that is not the body's name or URI gets 400 and -32020.", http(), hurts(NOBODY),
        except(&[BARE_400, UNKNOWN_NAME]);
    "mcp/headers/name-base64" => name_base64,
        must "T-25" on MODERN: "An `Mcp-Name` in Base64 is decoded before it is compared.", http(),
        hurts(risk(&[],
            "A tool, prompt or resource whose name is not ASCII cannot be used.",
            "Decode `=?base64?...?=` before comparing.")
            .reported("https://github.com/mcp-hangar/mcp-hangar/issues/1050"));
    "mcp/headers/name-bad-base64" => name_refused("broken Base64 in Mcp-Name", Some("=?base64?*?=")),
        must "T-26" on MODERN: "An `Mcp-Name` whose Base64 cannot be decoded gets 400 and -32020.", http(), hurts(NOBODY),
        except(&[BARE_400, UNKNOWN_NAME]);
    "mcp/headers/name-not-ascii" => name_not_ascii,
        must "T-26" on MODERN: "An `Mcp-Name` with bytes beyond ASCII gets 400 and -32020.", http(), hurts(NOBODY),
        only_warns("The request has to name a tool that does not exist, and the server may have noticed that first.");
    "mcp/headers/argument-mirrored" => argument_mirrored,
        must "T-27" on MODERN: "An argument marked `x-mcp-header` whose `Mcp-Param-*` header is missing or differs gets 400 and -32020.", http(), hurts(NOBODY),
        except(&[BARE_400]);
}

fn expect_mismatch(reply: &Reply) -> Outcome {
    expect_rejection(reply, 400, HEADER_MISMATCH)
}

fn expect_match(reply: &Reply) -> Outcome {
    skip_if_forbidden(reply)?;
    let holds = reply.error_code() != Some(HEADER_MISMATCH);
    expect(
        holds,
        "the answer",
        "any but a header mismatch",
        reply.summary(),
    )
}

fn method_of(request: &Request) -> String {
    request.message()["method"]
        .as_str()
        .unwrap_or_default()
        .to_owned()
}

fn speaks_headerless(target: &Target) -> bool {
    target.spoken_revisions().contains(&Revision::V2025_03_26)
}

async fn version_refused(target: &Target, version: &str) -> Outcome {
    let reply = send_modified(target, |request| {
        request
            .header(VERSION, version)
            .remark(format!("version {version}"))
    })
    .await?;
    skip_if_forbidden(&reply)?;
    reply.expect_status(400)
}

async fn without_version(target: &Target) -> Outcome<Reply> {
    send_modified(target, |request| {
        request.without(VERSION).remark("no MCP-Protocol-Version")
    })
    .await
}

async fn version_optional(target: &Target) -> Outcome {
    skip_unless(
        speaks_headerless(target),
        "the server does not speak 2025-03-26",
    )?;
    without_version(target).await?.result().map(drop)
}

async fn version_mismatch(target: &Target) -> Outcome {
    // The header stays, because a server of both eras may choose the era by it.
    let reply = send_modified(target, |request| {
        request
            .edit(|message| message["params"]["_meta"][VERSION_KEY] = json!(Revision::V2025_11_25))
            .remark("2025-11-25 in _meta")
    })
    .await?;
    let is_moot = reply.error_code() == Some(UNSUPPORTED_VERSION);
    skip_unless(
        !is_moot,
        "the server refused the version before it compared the header",
    )?;
    expect_mismatch(&reply)
}

async fn version_missing(target: &Target) -> Outcome {
    let check = expect_mismatch(&without_version(target).await?);
    skip_unless(
        check.is_ok() || !speaks_headerless(target),
        "the server may take the request for one of 2025-03-26",
    )?;
    check
}

async fn method_missing(target: &Target) -> Outcome {
    expect_mismatch(
        &send_modified(target, |request| {
            request.without("mcp-method").remark("no Mcp-Method")
        })
        .await?,
    )
}

async fn with_method(target: &Target, change: impl FnOnce(&str) -> String) -> Outcome<Reply> {
    send_modified(target, |request| {
        let value = change(&method_of(&request));
        request
            .header("mcp-method", &value)
            .remark(format!("Mcp-Method: {value:?}"))
    })
    .await
}

async fn method_mismatch(target: &Target) -> Outcome {
    let other = |method: &str| {
        if method == "server/discover" {
            "tools/list"
        } else {
            "server/discover"
        }
        .into()
    };
    expect_mismatch(&with_method(target, other).await?)
}

async fn value_case(target: &Target) -> Outcome {
    expect_mismatch(&with_method(target, str::to_uppercase).await?)
}

async fn value_whitespace(target: &Target) -> Outcome {
    expect_match(&with_method(target, |method| format!("  {method}  ")).await?)
}

/// Judges one request of each declared kind that has an `Mcp-Name`.
async fn for_each_named(target: &Target, judge: impl AsyncFn(Request) -> Outcome) -> Outcome {
    let session = target.session().await?;
    let requests = [
        session.require("tools").map(|()| no_such_tool(&session)),
        target
            .quietly(async |target| prompts::get_request(target).await)
            .await,
        target
            .quietly(async |target| resources::read_request(target).await)
            .await,
    ];
    let checks = join_all(
        requests
            .into_iter()
            .map(async |request| judge(request?).await),
    )
    .await;
    worst_or_skip(
        checks,
        "the server has no tool, prompt or resource that could be named",
    )
}

async fn name_refused(target: &Target, remark: &str, value: Option<&str>) -> Outcome {
    for_each_named(target, async |request| {
        let request = match value {
            Some(value) => request.header("mcp-name", value),
            None => request.without("mcp-name"),
        };
        let reply = target.send(request.clone().remark(remark)).await?;
        let is_unknown = request.message()["params"]["name"] == NO_SUCH_NAME;
        expect_mismatch(&reply).under_if(is_unknown, UNKNOWN_NAME)
    })
    .await
}

async fn name_base64(target: &Target) -> Outcome {
    for_each_named(target, async |request| {
        let params = &request.message()["params"];
        let name = params["name"].as_str().or(params["uri"].as_str());
        let name = name.ok_or_else(|| Stop::skip("the request names nothing"))?;
        let encoded = format!("=?base64?{}?=", BASE64_STANDARD.encode(name));
        expect_match(
            &target
                .send(
                    request
                        .header("mcp-name", encoded)
                        .remark("Mcp-Name in Base64"),
                )
                .await?,
        )
    })
    .await
}

async fn name_not_ascii(target: &Target) -> Outcome {
    let session = target.session().await?;
    session.require("tools")?;
    let name = format!("{NO_SUCH_NAME}-é");
    let request = session.request("tools/call", json!({"name": name, "arguments": {}}));
    let request = request
        .header("mcp-name", name)
        .remark("raw UTF-8 in Mcp-Name");
    expect_mismatch(&target.send(request).await?)
}

async fn argument_mirrored(target: &Target) -> Outcome {
    for call in known_reads(target) {
        let session = call.session(target).await?;
        let request = session
            .tool_request(&call.tool, call.arguments.clone())
            .await;
        let mut names = request.headers.iter().map(|(name, _)| name);
        let Some(name) = names.find(|name| name.starts_with("mcp-param-")) else {
            continue;
        };
        let missing = request.clone().without(name).remark(format!("no {name}"));
        let differing = request
            .clone()
            .header(name, NO_SUCH_NAME)
            .remark(format!("another {name}"));
        expect_rejection(&target.send(missing).await?, 400, HEADER_MISMATCH)?;
        return expect_rejection(&target.send(differing).await?, 400, HEADER_MISMATCH);
    }
    Err(Stop::skip(
        "needs a contract that gives a read tool an argument marked `x-mcp-header`",
    ))
}
