//! Requests from web pages: `Origin`, and CORS where the server does it.

use std::rc::Rc;

use http::Method;

use super::probe::{ordinary, send_handshake, send_modified_once};
use crate::engine::Target;
use crate::model::{Client, NOBODY, Outcome, Stop, expect, risk, skip_unless};
use crate::transport::{Reply, Request, SESSION_HEADER};

/// Only ever a header's value. No page can have it, so no list of allowed origins does.
const FOREIGN: &str = "https://mcp-conform.invalid";

cases! { Reads:
    "mcp/origin/validated" => validated,
        must "T-13": "`Origin` is checked, so that a web page cannot reach a local server by DNS rebinding.", http(),
        hurts(risk(&[],
            "If the server runs on someone's own machine, any web page can call its tools.",
            "Refuse an `Origin` that you do not know with 403.")
            .reported("https://github.com/modelcontextprotocol/csharp-sdk/issues/1520")),
        only_warns("Which origins are invalid is the server's choice.");
    "mcp/origin/refused-403" => refused_403,
        must "T-13" on SINCE_11: "An origin that the server refuses gets 403.", http(), hurts(NOBODY);
    "mcp/origin/preflight" => preflight_succeeds,
        advice "FIELD-02": "A server that does CORS answers a preflight, which never has a token, with success.", http(),
        hurts(risk(&[Client::Browser],
            "A client in a web page cannot connect.",
            "Answer OPTIONS before the token is checked.")
            .reported("https://github.com/IBM/mcp-context-forge/issues/2152"));
    "mcp/origin/preflight-allows-headers" => preflight_allows_headers,
        advice "FIELD-02": "A server that does CORS allows the headers that an MCP client sends.", http(),
        hurts(risk(&[Client::Browser],
            "A client in a web page connects, and its next request fails.",
            "Add the missing names to `Access-Control-Allow-Headers`.")
            .reported("https://github.com/netdata/netdata/pull/22258"));
    "mcp/origin/exposes-headers" => exposes_headers,
        advice "FIELD-02" on LEGACY: "A server that does CORS lets a page read `Mcp-Session-Id`.", http(),
        hurts(risk(&[Client::Browser],
            "A client in a web page never learns its session id, so its second request fails.",
            "Add `Mcp-Session-Id` to `Access-Control-Expose-Headers`.")
            .reported("https://github.com/modelcontextprotocol/python-sdk/issues/1135"));
}

async fn from_page(target: &Target, origin: &str) -> Outcome<Rc<Reply>> {
    send_modified_once(target, &format!("Origin: {origin}"), |request| {
        request.header("origin", origin)
    })
    .await
}

async fn validated(target: &Target) -> Outcome {
    if from_page(target, FOREIGN).await?.result().is_err() {
        return Ok(());
    }
    skip_unless(
        target.config().is_loopback(),
        "a public server may allow every origin",
    )?;
    Err(
        Stop::violation("the answer to a foreign page", "a refusal", "a result")
            .hint("This matters if the server is meant to run on people's own machines."),
    )
}

async fn refused_403(target: &Target) -> Outcome {
    let reply = from_page(target, FOREIGN).await?;
    skip_unless(reply.result().is_err(), "the server refused no origin")?;
    reply.expect_status(403)
}

/// An origin that the server shares its answers with.
async fn welcome_origin(target: &Target) -> Outcome<String> {
    for origin in [
        FOREIGN.to_owned(),
        target.config().url.origin().ascii_serialization(),
    ] {
        let reply = from_page(target, &origin).await?;
        match reply.header("access-control-allow-origin") {
            Some(allowed) if reply.is_success() && (allowed == "*" || allowed == origin) => {
                return Ok(origin);
            }
            Some(allowed) if allowed.starts_with("http") && allowed != origin => {
                return Ok(allowed.to_owned());
            }
            _ => {}
        }
    }
    Err(Stop::skip(
        "the server does no CORS for the origins that were tried",
    ))
}

/// The reply to a browser's preflight, and the headers that it asked for.
async fn preflight(target: &Target) -> Outcome<Rc<(Reply, Vec<String>)>> {
    let send = async |target: &Target| {
        let origin = welcome_origin(target).await?;
        let session = target.session().await?;
        let mut names: Vec<_> = ordinary(&session)
            .headers
            .into_iter()
            .map(|(name, _)| name)
            .filter(|name| name != "accept")
            .collect();
        names.extend(session.id().map(|_| SESSION_HEADER.into()));
        if target.revision().has().routing_headers {
            names.push("mcp-name".into());
        }
        names.sort();
        let request = Request::new(Method::OPTIONS)
            .header("origin", origin)
            .header("access-control-request-method", "POST")
            .header("access-control-request-headers", names.join(","));
        Ok((target.send(request).await?, names))
    };
    target.once(send).await
}

async fn preflight_succeeds(target: &Target) -> Outcome {
    let (reply, _) = &*preflight(target).await?;
    expect(
        reply.is_success(),
        "the answer to a preflight",
        "200 or 204",
        reply.summary(),
    )
}

async fn preflight_allows_headers(target: &Target) -> Outcome {
    let (reply, wanted) = &*preflight(target).await?;
    skip_unless(reply.is_success(), "the preflight was refused")?;
    let missing: Vec<_> = wanted
        .iter()
        .map(String::as_str)
        .filter(|name| !lists_header(reply, "access-control-allow-headers", name))
        .collect();
    let actual = format!("a list without {}", missing.join(", "));
    expect(
        missing.is_empty(),
        "Access-Control-Allow-Headers",
        wanted.join(", "),
        actual,
    )
}

async fn exposes_headers(target: &Target) -> Outcome {
    skip_unless(
        target.session().await?.id().is_some(),
        "the server has no sessions",
    )?;
    let origin = target.quietly(welcome_origin).await?;
    let reply = send_handshake(target, |request| {
        request
            .header("origin", &origin)
            .remark(format!("Origin: {origin}"))
    })
    .await?;
    let is_exposed = lists_header(&reply, "access-control-expose-headers", SESSION_HEADER);
    expect(
        is_exposed,
        "Access-Control-Expose-Headers",
        "a list with Mcp-Session-Id",
        "none, or one without it",
    )
}

/// Whether a CORS header's list of names has this one.
fn lists_header(reply: &Reply, list: &str, name: &str) -> bool {
    let lines = reply.headers.get_all(list).iter();
    let mut names = lines
        .flat_map(|line| line.to_str().unwrap_or_default().split(','))
        .map(str::trim);
    names.any(|listed| listed == "*" || listed.eq_ignore_ascii_case(name))
}
