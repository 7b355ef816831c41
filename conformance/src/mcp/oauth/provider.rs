//! Finds the authorization server, and what to ask it for.

use std::rc::Rc;
use std::time::Duration;

use serde_json::{Value, json};
use url::{Position, Url};

use super::documents::{self, Document, lists, may_fetch};
use super::{Challenge, settings};
use crate::engine::Target;
use crate::model::{Outcome, Stop, expect};
use crate::transport::{Ending, Reply, Request, Trouble};

pub(crate) struct Provider {
    pub(crate) metadata: Value,
    /// What tokens are asked for: the endpoint, as its metadata names it. With no such metadata
    /// clients name none, and some providers refuse one.
    pub(crate) resource: Option<String>,
    pub(crate) scope: Option<String>,
}

impl Provider {
    pub(crate) async fn of(target: &Target) -> Outcome<Rc<Self>> {
        target.once(Self::discover).await
    }

    async fn discover(target: &Target) -> Outcome<Self> {
        let refusal = refusal_of_a_stranger(target).await?;
        let challenge = Challenge::of(&refusal);
        let mut described = documents::resource_metadata(target, challenge.as_ref()).await?;
        // Clients that do not find it take the endpoint's origin for the authorization server.
        if described.as_ref().is_some_and(|it| it.json().is_none())
            && documents::server_metadata_on_origin(target)
                .await?
                .describes_a_server()
        {
            described = None;
        }
        let (server, resource) = match &described {
            Some(document) => {
                let resource = found(document)?;
                let issuer = resource["authorization_servers"][0]
                    .as_str()
                    .and_then(|it| it.parse().ok());
                let server = match issuer {
                    Some(issuer) => documents::server_metadata(target, &issuer, true).await?,
                    None => documents::server_metadata_on_origin(target).await?,
                };
                (server, resource)
            }
            None => (
                documents::server_metadata_on_origin(target).await?,
                &Value::Null,
            ),
        };
        let defaults = match server.reply.status {
            404 => default_endpoints(target, &server.url).await,
            _ => None,
        };
        if described.is_none() && !server.describes_a_server() && defaults.is_none() {
            return Err(match refusal.status {
                401 => Stop::violation("the resource metadata", "a URL in the challenge, or a well-known document", "neither")
                    .hint("If the server takes a static token, leave --oauth out and put it in MCP_TOKEN."),
                _ if refusal.responses().next().is_some() => Stop::inconclusive("the server asks for no token and has no OAuth metadata. Leave --oauth out"),
                _ => Stop::inconclusive(refusal.obstacle()),
            });
        }
        let metadata = defaults.map_or_else(|| found(&server).cloned(), Ok)?;
        Ok(Self {
            resource: identifier(&target.config().url, resource)?,
            scope: settings(target)?
                .scope
                .clone()
                .or_else(|| scope(challenge.as_ref(), resource, &metadata)),
            metadata,
        })
    }

    pub(crate) fn offers(&self, endpoint: &str) -> bool {
        self.metadata[endpoint].is_string()
    }

    pub(crate) fn promises_the_issuer(&self) -> bool {
        self.metadata["authorization_response_iss_parameter_supported"] == true
    }

    /// The server chooses these URLs, and secrets go to them.
    pub(crate) fn endpoint(&self, target: &Target, name: &str) -> Outcome<Url> {
        let url = self.metadata[name]
            .as_str()
            .and_then(|url| Url::parse(url).ok());
        let url = url
            .ok_or_else(|| Stop::violation(format!("`{name}` in the metadata"), "a URL", "none"))?;
        let own = &target.config().url;
        let is_safe = may_fetch(own, &url) || url.origin() == own.origin();
        expect(
            is_safe,
            format!("`{name}` in the metadata"),
            "an https:// URL on a named host",
            &url[..Position::AfterPath],
        )?;
        Ok(url)
    }
}

/// A server may let anyone connect, and ask for a token only at a call.
async fn refusal_of_a_stranger(target: &Target) -> Outcome<Reply> {
    let send = async |request: Request| {
        target
            .send(request.without("authorization").remark("no token"))
            .await
    };
    let stranger = target.before_handshake();
    let handshake = send(stranger.handshake_request()).await?;
    if handshake.result().is_err() {
        return Ok(handshake);
    }
    let session = stranger.after(handshake);
    if let Some(initialized) = session.sender().initialized() {
        send(initialized).await?;
    }
    let call = json!({"name": "mcp-conform-no-such-name", "arguments": {}});
    send(session.request("tools/call", call)).await
}

/// Where clients go if an authorization server has no metadata. A real page refuses a request
/// with no parameters.
async fn default_endpoints(target: &Target, server: &Url) -> Option<Value> {
    let [page, token, register] =
        ["/authorize", "/token", "/register"].map(|path| server.join(path).ok());
    let reply = target
        .send(Request::get(page.clone()?).listen_for(Duration::ZERO))
        .await
        .ok()?;
    let metadata = json!({"authorization_endpoint": page, "token_endpoint": token, "registration_endpoint": register});
    matches!(reply.status, 400 | 422).then_some(metadata)
}

fn found(document: &Document) -> Outcome<&Value> {
    let (place, reply) = (&document.url[..Position::AfterPath], &document.reply);
    document.json().ok_or_else(|| match reply.status {
        _ if reply.ending == Ending::Silent => {
            Stop::inconclusive(format!("{place} does not answer"))
        }
        300..400 => Stop::inconclusive(format!("{place} redirects out of its origin, or for ever")),
        status @ 502.. => Trouble::Gateway { status }.into(),
        _ => Stop::violation(place, "200 and a JSON object", reply.summary()),
    })
}

/// Like the official clients, it asks for no token that is meant for some other server.
fn identifier(endpoint: &Url, described: &Value) -> Outcome<Option<String>> {
    let own = &endpoint[..Position::AfterPath];
    let Some(named) = described["resource"].as_str() else {
        return Ok(None);
    };
    let as_a_folder = |url: &Url| format!("{}/", url[..Position::AfterPath].trim_end_matches('/'));
    let covers_it =
        Url::parse(named).is_ok_and(|url| as_a_folder(endpoint).starts_with(&as_a_folder(&url)));
    expect(covers_it, "`resource` in the resource metadata", own, named)?;
    Ok(Some(named.to_owned()))
}

fn scope(challenge: Option<&Challenge>, resource: &Value, server: &Value) -> Option<String> {
    let mut scopes: Vec<_> = match challenge.and_then(|challenge| challenge.get("scope")) {
        Some(scope) => scope.split_whitespace().collect(),
        None => resource["scopes_supported"]
            .as_array()?
            .iter()
            .filter_map(Value::as_str)
            .collect(),
    };
    scopes.first()?;
    // OpenID providers give a refresh token only for this scope.
    if lists(server, "scopes_supported", OFFLINE_ACCESS) && !scopes.contains(&OFFLINE_ACCESS) {
        scopes.push(OFFLINE_ACCESS);
    }
    Some(scopes.join(" "))
}

pub(super) const OFFLINE_ACCESS: &str = "offline_access";
