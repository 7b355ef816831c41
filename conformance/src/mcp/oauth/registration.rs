//! How the harness becomes a client of an authorization server.

use http::Method;
use serde_json::{Value, json};
use url::Url;

use super::client::post;
use super::documents::{lists, may_fetch};
use super::steps::{self, note};
use super::{OAuthClient, Provider, settings, shapes};
use crate::engine::Target;
use crate::model::{Outcome, Stop};
use crate::transport::Request;

const IN_THE_BODY: &str = "client_secret_post";
const IN_A_HEADER: &str = "client_secret_basic";
const METHODS: &str = "token_endpoint_auth_methods_supported";

impl OAuthClient {
    /// The one that the user named, or else a new one.
    pub(crate) async fn for_the_run(
        target: &Target,
        provider: &Provider,
        redirect: Option<&Url>,
    ) -> Outcome<Self> {
        let settings = settings(target)?;
        match (&settings.client_id, redirect) {
            (Some(id), _) => {
                let is_in_the_body = lists(&provider.metadata, METHODS, IN_THE_BODY)
                    && !lists(&provider.metadata, METHODS, IN_A_HEADER);
                Self::new(
                    target,
                    provider,
                    id,
                    settings.client_secret.as_ref().map(|it| it.expose()),
                    is_in_the_body,
                )
            }
            (None, Some(redirect)) if provider.offers("registration_endpoint") => {
                Self::register(target, provider, redirect).await
            }
            (None, _) => Err(Stop::inconclusive(
                "the authorization server does not let clients register themselves. Put a client's id, or the URL of its metadata, in MCP_CLIENT_ID, and any secret in MCP_CLIENT_SECRET",
            )),
        }
    }

    pub(crate) async fn register(
        target: &Target,
        provider: &Provider,
        redirect: &Url,
    ) -> Outcome<Self> {
        let metadata = &provider.metadata;
        let is_offered = |member, item| metadata[member].is_null() || lists(metadata, member, item);
        let method = ["none", IN_THE_BODY]
            .into_iter()
            .find(|method| is_offered(METHODS, method))
            .unwrap_or(IN_A_HEADER);
        let refresh =
            is_offered("grant_types_supported", "refresh_token").then_some("refresh_token");
        let mut description = json!({
            "client_name": "mcp-conform", "application_type": "native", "redirect_uris": [redirect],
            "grant_types": Vec::from_iter(["authorization_code"].into_iter().chain(refresh)),
            "response_types": ["code"], "token_endpoint_auth_method": method,
        });
        if let Some(scope) = &provider.scope {
            description["scope"] = json!(scope);
        }
        let request = Request::post(provider.endpoint(target, "registration_endpoint")?);
        let reply = post(target, request.json(description).remark("a new client")).await?;
        let answer = reply.json();
        let Some(id) = answer["client_id"].as_str().filter(|_| reply.is_success()) else {
            let stop = Stop::violation(
                "the answer to the registration",
                "a `client_id`",
                reply.summary(),
            );
            // A server may keep registration to the clients that it knows, such as Claude's, or list it
            // while it is turned off. Only one error says that it could not take a correct request.
            let is_by_policy = matches!(reply.status, 400 | 401 | 403)
                && answer["error"] != "invalid_client_metadata";
            return Err(match is_by_policy {
                true => Stop::inconclusive(format!(
                    "the authorization server will not register this client ({}). Turn its dynamic registration on, try --redirect-uri http://localhost:8976/callback, or put a client's id in MCP_CLIENT_ID",
                    reply.summary()
                )),
                false => stop,
            });
        };
        note(
            target,
            steps::REGISTRATION_SHAPE,
            shapes::of_a_registration(answer),
        );
        target
            .run
            .at_the_end
            .borrow_mut()
            .extend(deletion_of(target, answer));
        let method = answer["token_endpoint_auth_method"]
            .as_str()
            .unwrap_or(method);
        let secret = answer["client_secret"]
            .as_str()
            .filter(|secret| method != "none" && !secret.is_empty());
        Self::new(target, provider, id, secret, method == IN_THE_BODY)
    }

    fn new(
        target: &Target,
        provider: &Provider,
        id: &str,
        secret: Option<&str>,
        sends_secret_in_body: bool,
    ) -> Outcome<Self> {
        Ok(Self {
            id: id.to_owned(),
            secret: secret.map(str::to_owned),
            sends_secret_in_body,
            resource: provider.resource.clone(),
            token_endpoint: provider.endpoint(target, "token_endpoint")?,
            revocation_endpoint: provider.endpoint(target, "revocation_endpoint").ok(),
        })
    }
}

/// The request that takes a registration back, if the provider offers that (RFC 7592).
fn deletion_of(target: &Target, registration: &Value) -> Option<Request> {
    let url: Url = registration["registration_client_uri"]
        .as_str()?
        .parse()
        .ok()?;
    let token = registration["registration_access_token"].as_str()?;
    let own = &target.config().url;
    let is_safe = may_fetch(own, &url) || url.origin() == own.origin();
    let request = Request::new(Method::DELETE)
        .to(url)
        .header("authorization", format!("Bearer {token}"));
    is_safe.then(|| Request {
        is_confidential: true,
        ..request.once()
    })
}
