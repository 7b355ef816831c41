//! Finds the real cause when a server accepts no handshake.

use std::rc::Rc;
use std::time::Duration;

use http::Method;
use tokio::time::timeout;

use crate::config::Config;
use crate::engine::{Run, Target};
use crate::history::Asker;
use crate::model::Revision;
use crate::secret::Token;
use crate::transport::{Reply, Request, Trouble, speaks_http2};

const BROWSER: &str = "Mozilla/5.0 (X11; Linux x86_64)";

pub(super) async fn explain(run: &Rc<Run>, handshakes: &[Result<Rc<Reply>, Trouble>]) -> String {
    let results = || handshakes.iter().map(Result::as_deref);
    let offer = results().find_map(|reply| reply.ok()?.result().ok()?["protocolVersion"].as_str());
    if let Some(version) = offer {
        let known = Revision::join(Revision::CURRENT);
        return format!(
            "the server offers only revision {version:?}, and the harness knows {known}, and 2024-11-05 over stdio"
        );
    }
    let target = Target::new(run, Asker::Run, Some(Revision::V2025_03_26));
    match results().next() {
        Some(Ok(reply)) => explain_reply(&target, reply).await,
        Some(Err(Trouble::Reset { .. } | Trouble::NotHttp1))
            if is_http2_only(&run.config).await =>
        {
            Trouble::Http2Only.to_string()
        }
        Some(Err(trouble)) => trouble.to_string(),
        None => "the harness knows no revision".into(),
    }
}

async fn explain_reply(target: &Target, reply: &Reply) -> String {
    let (summary, host) = (reply.summary(), target.config().url.authority());
    let guard = match reply.status {
        421 => Some(Guard::Host),
        403 => guard(target).await,
        _ => None,
    };
    match (guard, reply.status) {
        (Some(Guard::Host), _) => format!(
            "the server refuses the Host header `{host}` ({summary}), whatever the token. Add that host to those that its guard against DNS rebinding allows"
        ),
        (Some(Guard::Origin), _) => format!(
            "the server refuses a request with no Origin header ({summary}), whatever the token. Only browsers send one, so let its absence pass"
        ),
        (Some(Guard::UserAgent), _) => format!(
            "the server or its firewall refuses the User-Agent ({summary}), whatever the token. MCP clients are not browsers, so relax that rule"
        ),
        (_, 401) => rejection(&target.run, target.config().main_token(), reply),
        (_, 403) if reply.headers.contains_key("www-authenticate") => {
            rejection(&target.run, target.config().main_token(), reply)
        }
        (_, 403) if reply.media_type() != "text/html" => format!(
            "{}. If that is not it, a guard on the Host or Origin header may be in the way",
            rejection(&target.run, target.config().main_token(), reply)
        ),
        (_, 505) => Trouble::Http2Only.to_string(),
        _ if reply.is_bare() => format!("the server accepts neither `initialize` nor `server/discover`: it gave {summary}"),
        (_, 200 | 400 | 404 | 405) if speaks_the_old_transport(target).await => {
            "the server speaks the old HTTP+SSE transport of 2024-11-05, which the harness does not. Give it a Streamable HTTP endpoint, usually at /mcp".into()
        }
        _ if reply.responses().next().is_none() && !reply.is_stream() => reply.obstacle(),
        _ => format!("the server accepts neither `initialize` nor `server/discover`: it answered {summary}"),
    }
}

pub(super) fn rejection(run: &Run, token: Token, reply: &Reply) -> String {
    let (summary, variable) = (reply.summary(), token.variable());
    match run.config.secret(token) {
        Some(_) if run.config.oauth.is_some() && token == Token::Read => {
            format!("the server rejected the token of the sign-in ({summary})")
        }
        Some(_) => format!(
            "the server rejected the token in {variable} ({summary}). Check that it is current, and for this server"
        ),
        None => format!(
            "the server needs a token ({summary}). Put it in {variable}, or sign in with --oauth"
        ),
    }
}

#[derive(Clone, Copy)]
enum Guard {
    Host,
    Origin,
    UserAgent,
}

/// The header that turns a 403 into another answer when it alone is changed.
async fn guard(target: &Target) -> Option<Guard> {
    let url = &target.config().url;
    let port = url
        .port()
        .map(|port| format!(":{port}"))
        .unwrap_or_default();
    let changes = [
        (Guard::Origin, "origin", url.origin().ascii_serialization()),
        (Guard::UserAgent, "user-agent", BROWSER.to_owned()),
        (Guard::Host, "host", format!("localhost{port}")),
        (Guard::Host, "host", format!("127.0.0.1{port}")),
        (Guard::Host, "host", "localhost".to_owned()),
    ];
    // A 401 shows that a guard was passed only if it is not what any request with no token gets.
    let anonymous = target
        .before_handshake()
        .handshake_request()
        .without("authorization");
    let is_refused_before_auth = target
        .try_send(&anonymous)
        .await
        .is_ok_and(|reply| reply.status == 403);
    for (guard, header, value) in changes {
        let mut request = target
            .before_handshake()
            .handshake_request()
            .header(header, value);
        if let Guard::Host = guard {
            // A proxy may route by that header, to a site that the secrets are not for.
            let secret_headers = target
                .config()
                .headers
                .iter()
                .map(|(name, _)| name.as_str());
            request = secret_headers
                .chain(["authorization"])
                .fold(request, Request::without);
        }
        let reply = target.try_send(&request).await;
        let got_past = |reply: Reply| {
            reply.result().is_ok() || (reply.status == 401 && is_refused_before_auth)
        };
        if reply.is_ok_and(got_past) {
            return Some(guard);
        }
    }
    None
}

/// That transport opens with an `endpoint` event on GET.
async fn speaks_the_old_transport(target: &Target) -> bool {
    let request = target
        .before_handshake()
        .bare(Method::GET)
        .listen_for(Duration::from_millis(500));
    let reply = target.try_send(&request).await;
    reply.is_ok_and(|reply| {
        reply
            .events
            .iter()
            .any(|event| event.name.as_deref() == Some("endpoint"))
    })
}

async fn is_http2_only(config: &Config) -> bool {
    config.url.scheme() == "http"
        && matches!(
            timeout(config.timeout, speaks_http2(&config.url)).await,
            Ok(Ok(true))
        )
}
