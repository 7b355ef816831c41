//! An OAuth client, and its requests for tokens.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::io;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::Timestamp;
use oauth2::basic::{BasicClient, BasicTokenResponse};
use oauth2::{
    AuthType, AuthorizationCode, ClientId, ClientSecret, HttpRequest, HttpResponse,
    PkceCodeChallenge, PkceCodeVerifier, RefreshToken, Scope, TokenResponse, TokenUrl,
};
use serde::{Deserialize, Serialize};
use serde_json::json;

use url::{Url, form_urlencoded};

use super::provider::OFFLINE_ACCESS;
use super::steps::{self, note};
use super::{settings, shapes};
use crate::engine::Target;

use crate::model::{Outcome, Stop};
use crate::transport::{Repeat, Reply, Request};

pub(crate) type Form = BTreeMap<String, String>;

/// It has no `Debug`, since it holds a secret.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct OAuthClient {
    pub(crate) id: String,
    pub(crate) secret: Option<String>,
    pub(super) sends_secret_in_body: bool,
    pub(crate) resource: Option<String>,
    pub(super) token_endpoint: Url,
    pub(super) revocation_endpoint: Option<Url>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Tokens {
    pub(crate) access: String,
    pub(crate) refresh: Option<String>,
    /// In Unix milliseconds.
    issued_at: i64,
    /// In seconds, if the server said.
    pub(crate) lifetime: Option<u64>,
}

impl Tokens {
    pub(crate) fn age(&self) -> Duration {
        let millis = Timestamp::now()
            .as_millisecond()
            .saturating_sub(self.issued_at);
        Duration::from_millis(millis.try_into().unwrap_or(0))
    }
}

/// An authorization code, with all that redeeming it takes.
#[derive(Clone)]
pub(crate) struct Code {
    pub(crate) code: String,
    pub(super) verifier: String,
    pub(crate) redirect_uri: Url,
}

impl Code {
    pub(crate) fn challenge(&self) -> String {
        let verifier = PkceCodeVerifier::new(self.verifier.clone());
        let challenge = PkceCodeChallenge::from_code_verifier_sha256(&verifier);
        challenge.as_str().to_owned()
    }
}

/// What a client gives for its tokens.
#[derive(Clone, Copy)]
pub(crate) enum Credential<'a> {
    Code(&'a Code),
    RefreshToken(&'a str),
    /// Only its own secret, with any scope to ask for.
    Own(Option<&'a str>),
}

#[derive(Clone)]
pub(crate) struct TokenReply {
    pub(crate) reply: Reply,
    tokens: Option<Tokens>,
}

impl TokenReply {
    /// Whether a token was given out, in however poor a form.
    pub(crate) fn is_served(&self) -> bool {
        self.reply.json()["access_token"].is_string()
    }

    pub(crate) fn tokens(&self) -> Outcome<Tokens> {
        let actual = || {
            format!(
                "{} {}",
                self.reply.summary(),
                self.reply.json()["error"].as_str().unwrap_or_default()
            )
        };
        let expected = "JSON with `access_token` and `token_type`";
        self.tokens.clone().ok_or_else(|| {
            Stop::violation(
                "the answer of the token endpoint",
                expected,
                actual().trim_end(),
            )
        })
    }
}

impl OAuthClient {
    pub(crate) async fn ask(
        &self,
        target: &Target,
        credential: Credential<'_>,
    ) -> Outcome<TokenReply> {
        self.ask_with(target, credential, None, |_| {}).await
    }

    /// Asks for tokens with a form that `change` has changed, in the way that `remark` names.
    pub(crate) async fn ask_with(
        &self,
        target: &Target,
        credential: Credential<'_>,
        remark: Option<&str>,
        change: impl Fn(&mut Form),
    ) -> Outcome<TokenReply> {
        let mut client = BasicClient::new(ClientId::new(self.id.clone()))
            .set_token_uri(TokenUrl::from_url(self.token_endpoint.clone()))
            .set_auth_type(if self.sends_secret_in_body {
                AuthType::RequestBody
            } else {
                AuthType::BasicAuth
            });
        if let Some(secret) = &self.secret {
            client = client.set_client_secret(ClientSecret::new(secret.clone()));
        }
        let (seen, change, sent_at) = (&RefCell::new(None), &change, Timestamp::now());
        let http = |honest: HttpRequest| async move {
            let mut form: Form = form_urlencoded::parse(honest.body()).into_owned().collect();
            form.extend(self.resource.clone().map(|it| ("resource".into(), it)));
            let audience = settings(target).ok().and_then(|it| it.audience.clone());
            form.extend(audience.map(|it| ("audience".into(), it)));
            change(&mut form);
            let mut request = form_request(&self.token_endpoint, &form)
                .remark(form.get("grant_type").map_or("", String::as_str));
            request.remarks.extend(remark.map(str::to_owned));
            let basic = honest
                .headers()
                .get("authorization")
                .and_then(|value| value.to_str().ok());
            let reply = post(target, with_basic(target, request, basic)).await;
            let response = reply
                .as_ref()
                .map(as_clients_read_it)
                .map_err(|stop| io::Error::other(stop.reason()));
            seen.replace(Some(reply));
            response
        };
        let response = match credential {
            Credential::Code(code) => {
                let request = client.exchange_code(AuthorizationCode::new(code.code.clone()));
                let request =
                    request.set_pkce_verifier(PkceCodeVerifier::new(code.verifier.clone()));
                request
                    .add_extra_param("redirect_uri", code.redirect_uri.as_str())
                    .request_async(&http)
                    .await
            }
            Credential::RefreshToken(token) => {
                client
                    .exchange_refresh_token(&RefreshToken::new(token.into()))
                    .request_async(&http)
                    .await
            }
            Credential::Own(scope) => {
                let scopes = scope
                    .unwrap_or_default()
                    .split_whitespace()
                    .filter(|it| *it != OFFLINE_ACCESS);
                client
                    .exchange_client_credentials()
                    .add_scopes(scopes.map(|it| Scope::new(it.into())))
                    .request_async(&http)
                    .await
            }
        };
        let reply = seen
            .take()
            .unwrap_or_else(|| Err(Stop::inconclusive("the token request could not be made")))?;
        let tokens = response.ok().map(|response: BasicTokenResponse| Tokens {
            access: response.access_token().secret().clone(),
            // A server that does not rotate them may leave it out.
            refresh: match (response.refresh_token(), credential) {
                (None, Credential::RefreshToken(old)) => Some(old.to_owned()),
                (new, _) => new.map(|token| token.secret().clone()),
            },
            issued_at: sent_at.as_millisecond(),
            lifetime: response.expires_in().map(|time| time.as_secs()),
        });
        if tokens.is_some() {
            note(target, steps::TOKEN_SHAPE, shapes::of_tokens(reply.json()));
        }
        Ok(TokenReply { reply, tokens })
    }

    /// Skips if the server offers no revocation. The `oauth2` crate would refuse a loopback URL.
    pub(crate) async fn revoke(&self, target: &Target, token: &str, kind: &str) -> Outcome<Reply> {
        let endpoint = self
            .revocation_endpoint
            .as_ref()
            .ok_or_else(|| Stop::skip("the server offers no revocation"))?;
        let pairs = [
            ("token", token),
            ("token_type_hint", kind),
            ("client_id", &self.id),
        ];
        let mut form: Form = pairs
            .map(|(name, value)| (name.into(), value.into()))
            .into();
        let basic = self
            .secret
            .as_ref()
            .filter(|_| !self.sends_secret_in_body)
            .map(|secret| {
                let [id, secret] = [&self.id, secret]
                    .map(|it| String::from_iter(form_urlencoded::byte_serialize(it.as_bytes())));
                format!("Basic {}", BASE64_STANDARD.encode(format!("{id}:{secret}")))
            });
        form.extend(
            self.secret
                .clone()
                .filter(|_| basic.is_none())
                .map(|secret| ("client_secret".into(), secret)),
        );
        let request = form_request(endpoint, &form).remark(format!("revoking the {kind}"));
        post(target, with_basic(target, request, basic.as_deref())).await
    }
}

fn form_request(endpoint: &Url, form: &Form) -> Request {
    let body = form_urlencoded::Serializer::new(String::new())
        .extend_pairs(form)
        .finish();
    Request::post(endpoint.clone())
        .header("content-type", "application/x-www-form-urlencoded")
        .raw(body)
}

fn with_basic(target: &Target, request: Request, basic: Option<&str>) -> Request {
    let Some(basic) = basic else {
        return request.without("authorization");
    };
    target
        .run
        .scrubber
        .learn(basic.trim_start_matches("Basic "));
    request.header("authorization", basic)
}

/// MCP's clients take any success status, and a lifetime that is text or has a fraction.
fn as_clients_read_it(reply: &Reply) -> HttpResponse {
    let mut body = reply.json().clone();
    if let Some(lifetime) = body.get_mut("expires_in") {
        let seconds = lifetime
            .as_f64()
            .or_else(|| lifetime.as_str()?.parse().ok());
        *lifetime = json!(seconds.map(|seconds| seconds as u64));
    }
    let mut response = HttpResponse::new(body.to_string().into_bytes());
    if !reply.is_success() {
        *response.status_mut() = http::StatusCode::BAD_REQUEST;
    }
    response
}

/// The scrubber learns each secret in the answer.
pub(super) async fn post(target: &Target, request: Request) -> Outcome<Reply> {
    let request = Request {
        is_confidential: true,
        follows_redirects: true,
        repeat: Repeat::UnlessSpent,
        ..request.header("accept", "application/json")
    };
    let reply = target.send(request).await?;
    let names = [
        "access_token",
        "refresh_token",
        "id_token",
        "client_secret",
        "registration_access_token",
    ];
    let secrets = names.iter().filter_map(|name| reply.json()[name].as_str());
    secrets.for_each(|secret| target.run.scrubber.learn(secret));
    Ok(reply)
}
