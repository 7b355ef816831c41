//! Fetches OAuth metadata as a client would: with no token, and not from just anywhere.

use std::time::Duration;

use serde_json::Value;
use url::{Host, Url};

use super::Challenge;
use crate::config::is_loopback;
use crate::engine::Target;
use crate::model::{Outcome, Stop, skip_unless};
use crate::transport::{Ending, Reply, Request};

const RESOURCE_METADATA: &str = "oauth-protected-resource";
const RESOURCE_MEMBERS: [&str; 2] = ["resource", "authorization_servers"];
const SERVER_METADATA: &str = "oauth-authorization-server";
const SERVER_MEMBERS: [&str; 2] = ["issuer", "token_endpoint"];
const OPENID_METADATA: &str = "openid-configuration";

/// What a metadata URL answered.
pub(crate) struct Document {
    pub(crate) url: Url,
    pub(crate) reply: Reply,
}

impl Document {
    /// Tells metadata from the JSON with which some servers answer every path.
    fn has_any(&self, members: [&str; 2]) -> bool {
        self.json()
            .is_some_and(|json| members.iter().any(|member| json.get(member).is_some()))
    }

    pub(crate) fn describes_a_server(&self) -> bool {
        self.has_any(SERVER_MEMBERS)
    }

    pub(crate) fn is_openid(&self) -> bool {
        self.url.path().contains(OPENID_METADATA)
    }

    pub(crate) fn json(&self) -> Option<&Value> {
        Some(self.reply.json()).filter(|json| self.reply.status == 200 && json.is_object())
    }
}

/// What is at the URL that the challenge names. If it names none, the well-known document, if there is one.
pub(crate) async fn resource_metadata(
    target: &Target,
    challenge: Option<&Challenge>,
) -> Outcome<Option<Document>> {
    let endpoint = &target.config().url;
    if let Some(named) = challenge.and_then(|challenge| challenge.get("resource_metadata")) {
        let url = endpoint
            .join(named)
            .map_err(|_| Stop::skip("`resource_metadata` is no URL"))?;
        return fetch(target, url).await.map(Some);
    }
    let mut urls = [endpoint.path().trim_end_matches('/'), ""]
        .map(|path| well_known(endpoint, RESOURCE_METADATA, path))
        .to_vec();
    urls.dedup();
    // Nothing says that these exist, so trouble in reaching them is no news.
    let found = first_with(target, urls, RESOURCE_MEMBERS).await.ok();
    Ok(found.filter(|document| document.has_any(RESOURCE_MEMBERS)))
}

/// Revisions before 2025-11-25 do not look for OpenID's.
pub(crate) async fn server_metadata(
    target: &Target,
    issuer: &Url,
    tries_openid: bool,
) -> Outcome<Document> {
    let mut urls = vec![well_known(
        issuer,
        SERVER_METADATA,
        issuer.path().trim_end_matches('/'),
    )];
    urls.extend(openid_urls(issuer).into_iter().filter(|_| tries_openid));
    first_with(target, urls, SERVER_MEMBERS).await
}

/// Where 2025-03-26 has it, and where clients look if there is no resource metadata.
pub(crate) async fn server_metadata_on_origin(target: &Target) -> Outcome<Document> {
    fetch(
        target,
        well_known(&target.config().url, SERVER_METADATA, ""),
    )
    .await
}

/// Whether an authorization server is for machines alone, and so needs no part of the code flow.
pub(crate) fn is_only_for_machines(metadata: &Value) -> bool {
    let offers = |grant| lists(metadata, "grant_types_supported", grant);
    offers("client_credentials") && !offers("authorization_code")
}

pub(crate) fn lists(metadata: &Value, member: &str, item: &str) -> bool {
    metadata[member]
        .as_array()
        .is_some_and(|items| items.iter().any(|it| it == item))
}

/// The server chooses these URLs, so it must not be able to aim the harness at the user's own
/// network. A name that resolves there is stopped by its certificate.
pub(crate) fn may_fetch(target: &Url, url: &Url) -> bool {
    let is_web = matches!(url.scheme(), "http" | "https")
        && url.username().is_empty()
        && url.password().is_none();
    if is_loopback(url) {
        return is_web && is_loopback(target);
    }
    let is_named = matches!(url.host(), Some(Host::Domain(name)) if !name.trim_end_matches('.').ends_with("localhost"));
    is_web && url.scheme() == "https" && (is_named || url.host() == target.host())
}

async fn fetch(target: &Target, url: Url) -> Outcome<Document> {
    let is_allowed = may_fetch(&target.config().url, &url);
    skip_unless(
        is_allowed,
        "metadata is fetched only over HTTPS from a named host, or from loopback for a target there",
    )?;
    let request = Request {
        follows_redirects: true,
        ..Request::get(url.clone()).header("accept", "application/json")
    };
    let reply = match target.send(request.listen_for(Duration::ZERO)).await {
        // Another party's host, which this network may not be allowed to reach.
        Err(_) if url.origin() != target.config().url.origin() => Reply::silent(),
        reply => reply?,
    };
    Ok(Document { url, reply })
}

/// The first of `urls` that has a document with one of `members`, or else the most telling answer.
async fn first_with(target: &Target, urls: Vec<Url>, members: [&str; 2]) -> Outcome<Document> {
    let mut best: Option<Document> = None;
    for url in urls {
        let document = fetch(target, url).await?;
        if document.has_any(members) || document.reply.ending == Ending::Silent {
            return Ok(document);
        }
        if best.is_none() || (300..400).contains(&document.reply.status) {
            best = Some(document);
        }
    }
    best.ok_or_else(|| Stop::skip("there is no URL to try"))
}

/// `/.well-known/NAME` on the origin of `base`, followed by `path`.
fn well_known(base: &Url, name: &str, path: &str) -> Url {
    at_path(base, &format!("/.well-known/{name}{path}"))
}

fn at_path(base: &Url, path: &str) -> Url {
    let mut url = base.clone();
    url.set_path(path);
    url.set_query(None);
    url.set_fragment(None);
    url
}

fn openid_urls(issuer: &Url) -> Vec<Url> {
    let path = issuer.path().trim_end_matches('/');
    let mut urls = vec![
        well_known(issuer, OPENID_METADATA, path),
        at_path(issuer, &format!("{path}/.well-known/{OPENID_METADATA}")),
    ];
    urls.dedup();
    urls
}

#[cfg(test)]
mod tests {
    use super::may_fetch;

    #[test]
    fn a_server_cannot_point_the_harness_at_a_private_address() {
        let (public, local) = ("https://mcp.example/mcp", "http://127.0.0.1:1/mcp");
        for (target, url, expected) in [
            (public, "https://auth.example/x", true),
            (public, "http://auth.example/x", false),
            (public, "https://127.0.0.1/x", false),
            (public, "https://localhost/x", false),
            (public, "https://app.localhost./x", false),
            (public, "https://192.0.2.1/x", false),
            (public, "https://[2001:db8::1]/x", false),
            (public, "https://user:pass@auth.example/x", false),
            (public, "file:///x", false),
            ("https://192.0.2.1/mcp", "https://192.0.2.1/x", true),
            (local, "http://localhost:2/x", true),
            (local, "https://auth.example/x", true),
            (local, "http://auth.example/x", false),
        ] {
            let allowed = may_fetch(&target.parse().unwrap(), &url.parse().unwrap());
            assert_eq!(allowed, expected, "{url} from {target}");
        }
    }
}
