//! Correct requests as real clients write them. Each probe changes one thing, so that a finding names it.

use std::rc::Rc;
use std::slice;
use std::time::Duration;

use serde_json::{Value, json};

use super::probe::{
    CAPABILITIES_KEY, CLIENT_INFO_KEY, control, no_such_tool, ordinary, send_handshake,
    send_modified,
};
use crate::engine::Target;
use crate::model::{
    Client, Outcome, Prerequisite, Revision, Stop, breaks, expect, risk, skip_unless, worst,
};
use crate::suites::contract::known_reads;
use crate::transport::{Reply, Request, Trouble};

const LARGE_BYTES: usize = 110_000;
/// A server may hold the notification until it has the roots, which this client never sends.
const FOR_ROOTS: Duration = Duration::from_secs(2);

cases! { Reads:
    "mcp/clients/capabilities" => capabilities,
        advice "CLIENT-01": "A client is served whatever capabilities it offers, and however fully it describes itself.",
        hurts(breaks(
            "Clients that offer this cannot connect.",
            "Ignore capabilities and members that you do not know.")
            .reported("https://github.com/modelcontextprotocol/java-sdk/issues/724"));
    "mcp/clients/meta" => meta,
        advice "CLIENT-02": "A request is served with a progress token and other members in its `_meta`.",
        hurts(breaks(
            "Most clients send `_meta`, so their requests fail.",
            "Allow `_meta` in the params of every request.")
            .reported("https://github.com/affaan-m/ECC/pull/2670"));
    "mcp/clients/no-params" => served_with("no `params`", |request| request.without_params().unusual()),
        advice "CLIENT-08" on LEGACY: "A request that has nothing to put in `params` is served without that member.",
        hurts(breaks(
            "The official clients leave `params` out, so they cannot list anything.",
            "Take a missing `params` as an empty object."));
    "mcp/clients/chunked-body" => served_with("a chunked body", Request::chunked),
        advice "CLIENT-03": "A body is read when it comes in chunks, with no `Content-Length`.", http(),
        hurts(risk(&[Client::CsharpSdk],
            "Clients that send their bodies in chunks cannot connect.",
            "Read the body to its end, and not by `Content-Length`.")
            .reported("https://github.com/agentgateway/agentgateway/issues/751"));
    "mcp/clients/charset" => served_with("a charset in Content-Type", with_a_charset),
        advice "CLIENT-04": "`Content-Type: application/json; charset=utf-8` is JSON.", http(),
        hurts(risk(&[Client::CsharpSdk, Client::JavaSdk],
            "Clients that name the charset cannot connect.",
            "Compare the media type without its parameters.")
            .reported("https://github.com/github/github-mcp-server/issues/2333"));
    "mcp/clients/compression" => compression,
        advice "CLIENT-05": "With `Accept-Encoding: gzip, deflate`, the answer arrives at once and can be decoded.", http(),
        hurts(breaks(
            "Most clients accept gzip, so they hang or cannot read the answer.",
            "Do not compress `text/event-stream`, or flush the compressor after each event.")
            .reported("https://github.com/coollabsio/coolify/issues/5586"));
    "mcp/clients/newer-version-header" => newer_version_header,
        advice "CLIENT-06" on LEGACY: "`initialize` is answered whatever its `MCP-Protocol-Version` says, since the body negotiates the version.", http(),
        hurts(risk(&[],
            "A newer client that sends the header from its first request cannot connect.",
            "Check the header only after `initialize`.")
            .reported("https://github.com/Effect-TS/effect/pull/7388"));
    "mcp/clients/roots-changed" => roots_changed,
        advice "CLIENT-09" on LEGACY: "A session goes on after its client has sent `notifications/roots/list_changed`.",
        hurts(breaks(
            "Clients that have roots send this whenever a folder is opened, and are then disconnected.",
            "Ignore a notification that you do not handle.")
            .reported("https://github.com/samanhappy/mcphub/issues/622"));
    "mcp/clients/large-request" => large_request,
        advice "CLIENT-10": "A request of a little over 100 KB is not refused for its size.", http(),
        hurts(risk(&[],
            "A call that carries a document or an image fails before it reaches the tool.",
            "Raise the limit on bodies. Express's is 100 KB unless you set it.")
            .reported("https://github.com/supercorp-ai/supergateway/issues/163"));
    "mcp/clients/discover-first" => discover_first,
        advice "CLIENT-07" on LEGACY: "A server from before 2026-07-28 refuses `server/discover` with a 4xx or a JSON-RPC error, so that clients fall back to `initialize`.",
        hurts(risk(&[],
            "Clients that try the newer handshake first do not fall back, and cannot connect.",
            "Answer an unknown method with error -32601, under 200 or 400.")
            .reported("https://github.com/modelcontextprotocol/java-sdk/issues/1072"));
}

/// What Claude, Codex, VS Code and the SDKs offer, as a capability and its value.
fn offers() -> [(&'static str, Value); 9] {
    [
        ("roots", json!({"listChanged": true})),
        ("sampling", json!({})),
        ("sampling", json!({"tools": {}, "context": {}})),
        ("elicitation", json!({})),
        ("elicitation", json!({"form": {}})),
        (
            "elicitation",
            json!({"form": {"applyDefaults": true}, "url": {}}),
        ),
        (
            "tasks",
            json!({"list": {}, "cancel": {}, "requests": {"sampling": {"createMessage": {}}, "elicitation": {"create": {}}}}),
        ),
        (
            "extensions",
            json!({"io.modelcontextprotocol/ui": {"mimeTypes": ["text/html;profile=mcp-app"]}}),
        ),
        ("experimental", json!({"com.example/feature": {}})),
    ]
}

fn expect_served(reply: &Reply, what: &str) -> Outcome {
    reply
        .result()
        .map(drop)
        .map_err(|stop| stop.about(format!("the answer to a request with {what}")))
}

/// The members that clients add to their name and version.
fn self_description() -> [(&'static str, Value); 4] {
    [
        ("title", json!("MCP Conform")),
        ("description", json!("A conformance harness")),
        ("websiteUrl", json!("https://mcp-conform.invalid")),
        ("icons", json!([])),
    ]
}

type Members<'m> = &'m [(&'static str, Value)];

async fn offer(
    target: &Target,
    capabilities: Members<'_>,
    client_info: Members<'_>,
    remark: &str,
) -> Outcome<Reply> {
    let add = |holder: &mut Value, keys: [&str; 2]| {
        for (key, members) in keys.into_iter().zip([capabilities, client_info]) {
            for (name, value) in members {
                holder[key][name] = value.clone();
            }
        }
    };
    let reply = if !target.revision().has().initialize {
        let keys = [CAPABILITIES_KEY, CLIENT_INFO_KEY];
        let change = |message: &mut Value| add(&mut message["params"]["_meta"], keys);
        send_modified(target, |request| request.edit(change).remark(remark)).await?
    } else {
        let keys = ["capabilities", "clientInfo"];
        let change = |message: &mut Value| add(&mut message["params"], keys);
        send_handshake(target, |request| request.edit(change).remark(remark)).await?
    };
    expect_served(&reply, remark)?;
    Ok(reply)
}

/// Of two values for one capability, the later and fuller stays.
async fn offer_everything(target: &Target) -> Outcome<Rc<Reply>> {
    let send = async |target: &Target| {
        offer(
            target,
            &offers(),
            &self_description(),
            "all that clients offer",
        )
        .await
    };
    target.once(send).await
}

async fn roots_changed(target: &Target) -> Outcome {
    let (_, handshake) = futures::try_join!(control(target), async {
        offer_everything(target).await.map_err(|stop| match stop {
            Stop::Violation(_) => Stop::skip("the server turns away a client that has roots"),
            other => other,
        })
    })?;
    let session = target.before_handshake().after(Reply::clone(&handshake));
    skip_unless(session.key().is_some(), "the server has no sessions")?;
    // This client has declared capabilities, so the server may ask it for things.
    let change = session
        .notification("notifications/roots/list_changed", json!({}))
        .without_params();
    for notification in session.sender().initialized().into_iter().chain([change]) {
        let notification = notification.unusual().once().listen_for(Duration::ZERO);
        target
            .send(notification.timeout(target.config().timeout.min(FOR_ROOTS)))
            .await?;
    }
    let after = ordinary(&session).unusual().once().remark("after that");
    target
        .send(after)
        .await?
        .result()
        .map(drop)
        .map_err(|stop| stop.about("the next answer in the session"))
}

async fn large_request(target: &Target) -> Outcome {
    let pad = |message: &mut Value| {
        message["params"]["_meta"]["com.example/padding"] = json!("x".repeat(LARGE_BYTES))
    };
    let reply = send_modified(target, |request| request.edit(pad).remark("110 KB")).await?;
    expect(
        reply.status != 413,
        "the answer to a request of 110 KB",
        "a result",
        reply.summary(),
    )?;
    skip_unless(
        reply.result().is_ok(),
        "the request was refused for something else",
    )
}

async fn capabilities(target: &Target) -> Outcome {
    let (offers, description) = (offers(), self_description());
    let together = offer_everything(target).await.map(drop);
    if !matches!(together, Err(Stop::Violation(_))) {
        return together;
    }
    for one @ (name, value) in &offers {
        let remark = format!("the capabilities {}", json!({*name: value}));
        let alone = async |target: &Target| offer(target, slice::from_ref(one), &[], &remark).await;
        target.quietly(alone).await?;
    }
    for one @ (name, _) in &description {
        let remark = format!("`{name}` in `clientInfo`");
        let alone = async |target: &Target| offer(target, &[], slice::from_ref(one), &remark).await;
        target.quietly(alone).await?;
    }
    together
}

fn with_meta(request: Request) -> Request {
    let token = request.message()["id"].clone();
    let add = |message: &mut Value| {
        message["params"]["_meta"]["progressToken"] = token;
        message["params"]["_meta"]["com.example/toolUseId"] = json!("fake-id");
    };
    request.edit(add).remark("_meta")
}

async fn meta(target: &Target) -> Outcome {
    let (listing, calls) =
        futures::join!(send_modified(target, with_meta), calls_take_meta(target));
    worst([expect_served(&listing?, "`_meta`"), calls])
}

async fn calls_take_meta(target: &Target) -> Outcome {
    let session = target.session().await?;
    session.require("tools")?;
    if let Some(call) = known_reads(target).into_iter().next() {
        call.send(target).await?.success().prerequisite()?;
        let session = call.session(target).await?;
        let answer = session
            .call_tool_with(&call.tool, call.arguments, with_meta)
            .await?;
        return answer
            .success()
            .map(drop)
            .map_err(|stop| stop.about(format!("{} with `_meta`", call.tool)));
    }
    // No real tool may be called. But if `_meta` changes why a call is refused, it is what was refused.
    let send = async |change: fn(Request) -> Request| {
        let reply = target.send(change(no_such_tool(&session))).await?;
        Outcome::Ok((
            reply
                .error()
                .map(|error| (error["code"].clone(), error["message"].clone())),
            reply,
        ))
    };
    let (plain, with) = futures::try_join!(send(|request| request), send(with_meta))?;
    let is_refused_for_it =
        with.0.is_some() && with.0 != plain.0 && send(|request| request).await?.0 == plain.0;
    expect(
        !is_refused_for_it,
        "a call with `_meta`",
        "the answer that it gets without",
        with.1.summary(),
    )
}

fn with_a_charset(request: Request) -> Request {
    request.header("content-type", "application/json; charset=utf-8")
}

async fn served_with(target: &Target, what: &str, change: fn(Request) -> Request) -> Outcome {
    expect_served(
        &send_modified(target, |request| change(request).remark(what)).await?,
        what,
    )
}

async fn compression(target: &Target) -> Outcome {
    const WHAT: &str = "Accept-Encoding: gzip, deflate";
    control(target).await?;
    let request = ordinary(&target.session().await?).header("accept-encoding", "gzip, deflate");
    match target.try_send(&request.remark(WHAT)).await {
        Err(trouble @ (Trouble::Unreadable { .. } | Trouble::TimedOut(_))) => Err(Stop::violation(
            format!("the answer to a request with {WHAT}"),
            "a result",
            trouble,
        )),
        reply => expect_served(&reply?, WHAT),
    }
}

async fn newer_version_header(target: &Target) -> Outcome {
    let spoken = target.spoken_revisions();
    let newer = Revision::ALL
        .iter()
        .find(|revision| Some(*revision) > spoken.last());
    // From 2026-07-28 the header tells the eras apart, so such a server rightly refuses.
    let version = newer
        .ok_or_else(|| Stop::skip("the server speaks 2026-07-28"))?
        .as_str();
    let what = format!("MCP-Protocol-Version: {version}");
    let reply = send_handshake(target, |request| {
        request
            .header("mcp-protocol-version", version)
            .remark(&what)
    })
    .await?;
    expect_served(&reply, &what)
}

async fn discover_first(target: &Target) -> Outcome {
    skip_unless(
        !target
            .spoken_revisions()
            .iter()
            .any(|revision| !revision.has().initialize),
        "the server speaks 2026-07-28",
    )?;
    let discover =
        async |target: &Target| target.handshake_reply(target.config().main_token()).await;
    let result = target.on(Revision::NEWEST, discover).await?;
    let actual = match result {
        Ok(reply)
            if (400..500).contains(&reply.status)
                || (reply.is_success() && reply.responses().next().is_some()) =>
        {
            return Ok(());
        }
        // Over stdio, clients fall back after silence too.
        Ok(reply) if reply.is_bare() => return Ok(()),
        Ok(reply) => reply.summary(),
        Err(
            trouble @ (Trouble::Reset { .. } | Trouble::Exited { .. } | Trouble::NeverSpoke { .. }),
        ) => trouble.to_string(),
        Err(trouble) => return Err(trouble.into()),
    };
    Err(Stop::violation(
        "the answer to server/discover",
        "a 4xx or a JSON-RPC error",
        actual,
    ))
}
