//! Fetches OAuth metadata as a client would: with no token, and not from just anywhere.

use std::rc::Rc;
use std::time::Duration;

use serde_json::Value;
use url::{Host, Url};

use super::challenge::{Challenge, refusal};
use crate::config::is_loopback;
use crate::engine::Target;
use crate::model::{Outcome, Revision, Stop, skip_unless};
use crate::transport::{Ending, Reply, Request};

const RESOURCE_METADATA: &str = "oauth-protected-resource";
pub(super) const SERVER_METADATA: &str = "oauth-authorization-server";
const SERVER_MEMBERS: [&str; 2] = ["issuer", "token_endpoint"];
const OPENID_METADATA: &str = "openid-configuration";

/// What a metadata URL answered.
pub(super) struct Document {
    pub(super) url: Url,
    pub(super) reply: Reply,
}

impl Document {
    /// Tells metadata from the JSON with which some servers answer every path.
    fn has_any(&self, members: [&str; 2]) -> bool {
        self.json()
            .is_some_and(|json| members.iter().any(|member| json.get(member).is_some()))
    }

    pub(super) fn json(&self) -> Option<&Value> {
        Some(self.reply.json()).filter(|json| self.reply.status == 200 && json.is_object())
    }
}

/// The signs that a server offers OAuth.
pub(super) struct Offer {
    pub(super) challenge: Option<Challenge>,
    /// Whether the challenge says where the resource metadata is.
    pub(super) is_named: bool,
    pub(super) resource: Document,
}

/// The server chooses these URLs, so it must not be able to aim the harness at the user's own
/// network. A name that resolves there is stopped by its certificate.
pub(super) fn may_fetch(target: &Url, url: &Url) -> bool {
    let is_web = matches!(url.scheme(), "http" | "https")
        && url.username().is_empty()
        && url.password().is_none();
    if is_loopback(url) {
        return is_web && is_loopback(target);
    }
    let is_named = matches!(url.host(), Some(Host::Domain(name)) if !name.trim_end_matches('.').ends_with("localhost"));
    is_web && url.scheme() == "https" && (is_named || url.host() == target.host())
}

pub(super) async fn fetch(target: &Target, url: Url) -> Outcome<Document> {
    let is_allowed = may_fetch(&target.config().url, &url);
    skip_unless(
        is_allowed,
        "metadata is fetched only over HTTPS from a named host, or from loopback for a target there",
    )?;
    let request = Request::get(url.clone()).header("accept", "application/json");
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
pub(super) fn well_known(base: &Url, name: &str, path: &str) -> Url {
    at_path(base, &format!("/.well-known/{name}{path}"))
}

fn at_path(base: &Url, path: &str) -> Url {
    let mut url = base.clone();
    url.set_path(path);
    url.set_query(None);
    url.set_fragment(None);
    url
}

/// Skips on a server with a static token, which needs no metadata.
pub(super) async fn offer(target: &Target) -> Outcome<Rc<Offer>> {
    let find = async |target: &Target| {
        let challenge = Challenge::of(&refusal(target).await?.1);
        let named = challenge
            .as_ref()
            .and_then(|challenge| challenge.get("resource_metadata"));
        let (endpoint, is_named) = (&target.config().url, named.is_some());
        let resource = match named {
            Some(url) => {
                fetch(
                    target,
                    endpoint
                        .join(url)
                        .map_err(|_| Stop::skip("`resource_metadata` is no URL"))?,
                )
                .await?
            }
            None => {
                let mut urls = [endpoint.path().trim_end_matches('/'), ""]
                    .map(|path| well_known(endpoint, RESOURCE_METADATA, path))
                    .to_vec();
                urls.dedup();
                // Nothing says that these exist, so trouble in reaching them is no news.
                let members = ["resource", "authorization_servers"];
                let found = first_with(target, urls, members).await.ok();
                let found = found.filter(|document| document.has_any(members));
                found.ok_or_else(|| Stop::skip("the server does not offer OAuth"))?
            }
        };
        Ok(Offer {
            challenge,
            is_named,
            resource,
        })
    };
    target.shared("OAuth offer", find).await
}

/// The first authorization server that the resource names, and its metadata.
pub(super) async fn authorization_server(target: &Target) -> Outcome<Rc<(String, Document)>> {
    let find = async |target: &Target| {
        let offer = target.quietly(async |target| offer(target).await).await?;
        let issuer = offer
            .resource
            .json()
            .and_then(|json| json["authorization_servers"][0].as_str());
        let (issuer, url) = issuer
            .and_then(|issuer| Some((issuer.to_owned(), Url::parse(issuer).ok()?)))
            .ok_or_else(|| Stop::skip("no authorization server is named"))?;
        let path = url.path().trim_end_matches('/');
        let mut urls = vec![well_known(&url, SERVER_METADATA, path)];
        if target.revision() >= Revision::V2025_11_25 {
            urls.extend(openid_urls(&url));
        }
        Ok((issuer, first_with(target, urls, SERVER_MEMBERS).await?))
    };
    target.shared("authorization server", find).await
}

pub(super) async fn has_openid_metadata(target: &Target, issuer: &str) -> bool {
    let urls = Url::parse(issuer)
        .map(|issuer| openid_urls(&issuer))
        .unwrap_or_default();
    let found = first_with(target, urls, SERVER_MEMBERS).await;
    found.is_ok_and(|document| document.has_any(SERVER_MEMBERS))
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
