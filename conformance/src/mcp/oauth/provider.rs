//! Finds the authorization server, and what to ask it for.

use std::rc::Rc;

use serde_json::Value;
use url::{Position, Url};

use super::documents::{self, Document, lists, may_fetch};
use super::{Challenge, settings};
use crate::engine::Target;
use crate::model::{Outcome, Stop, expect};
use crate::transport::{Ending, Trouble};

pub(crate) struct Provider {
    pub(crate) metadata: Value,
    /// What tokens are asked for: the endpoint, as its metadata names it.
    pub(crate) resource: String,
    pub(crate) scope: Option<String>,
}

impl Provider {
    pub(crate) async fn of(target: &Target) -> Outcome<Rc<Self>> {
        target.once(Self::discover).await
    }

    async fn discover(target: &Target) -> Outcome<Self> {
        let handshake = target.before_handshake().handshake_request();
        let refusal = target
            .send(handshake.without("authorization").remark("no token"))
            .await?;
        let challenge = Challenge::of(&refusal);
        let described = documents::resource_metadata(target, challenge.as_ref()).await?;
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
        if described.is_none() && !server.describes_a_server() {
            return Err(match refusal.status {
                401 => Stop::violation("the resource metadata", "a URL in the challenge, or a well-known document", "neither")
                    .hint("If the server takes a static token, leave --oauth out and put it in MCP_TOKEN."),
                _ if refusal.responses().next().is_some() => Stop::inconclusive("the server asks for no token and has no OAuth metadata. Leave --oauth out"),
                _ => Stop::inconclusive(refusal.obstacle()),
            });
        }
        let metadata = found(&server)?.clone();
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

fn found(document: &Document) -> Outcome<&Value> {
    let (place, reply) = (&document.url[..Position::AfterPath], &document.reply);
    document.json().ok_or_else(|| match reply.status {
        _ if reply.ending == Ending::Silent => {
            Stop::inconclusive(format!("{place} does not answer"))
        }
        300..400 => Stop::inconclusive(format!("{place} redirects, and no redirect is followed")),
        status @ 502.. => Trouble::Gateway { status }.into(),
        _ => Stop::violation(place, "200 and a JSON object", reply.summary()),
    })
}

/// Like the official clients, it asks for no token that is meant for some other server.
fn identifier(endpoint: &Url, described: &Value) -> Outcome<String> {
    let own = &endpoint[..Position::AfterPath];
    let Some(named) = described["resource"].as_str() else {
        return Ok(own.to_owned());
    };
    let as_a_folder = |url: &Url| format!("{}/", url[..Position::AfterPath].trim_end_matches('/'));
    let covers_it =
        Url::parse(named).is_ok_and(|url| as_a_folder(endpoint).starts_with(&as_a_folder(&url)));
    expect(covers_it, "`resource` in the resource metadata", own, named)?;
    Ok(named.to_owned())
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
