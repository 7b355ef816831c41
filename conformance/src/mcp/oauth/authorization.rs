//! The request that a browser takes to the authorization server, and the redirect that it brings back.

use std::cell::RefCell;
use std::net::{IpAddr, Ipv4Addr};
use std::time::Duration;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use oauth2::basic::BasicClient;
use oauth2::{AuthUrl, ClientId, CsrfToken, PkceCodeChallenge, RedirectUrl, Scope};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use url::{Host, Url};

use super::provider::OFFLINE_ACCESS;
use super::{Code, OAuthClient, Provider, settings};
use crate::engine::Target;
use crate::model::{Exception, Outcome, Stop, breaks, expect};
use crate::transport::Request;

pub(crate) const PROMISED_ISSUER: Exception = Exception::new(
    "the metadata promises `iss`, and the redirect has none",
    breaks(
        "Clients on the TypeScript SDK 2 refuse the redirect, after their user has approved.",
        "Add `iss` to every redirect, or stop promising it.",
    )
    .tested_by_signing_in(),
)
.reported_by("oauth/sign-in/authorization");

const MAX_HEAD_BYTES: u64 = 64 << 10;
const PAGE: &str = "HTTP/1.1 200 OK\r\ncontent-type: text/plain\r\ncache-control: no-store\r\nconnection: close\r\n\r\n\
    mcp-conform has the answer. You can close this page.\n";
const NO_PAGE: &str = "HTTP/1.1 404 Not Found\r\nconnection: close\r\n\r\n";

pub(crate) struct Authorization {
    pub(crate) url: Url,
    pub(crate) state: String,
    verifier: String,
    redirect_uri: Url,
}

/// The address that a browser was sent back to.
#[derive(Clone)]
pub(crate) struct Redirect(Url);

/// What the authorization server does before anyone has signed in.
pub(crate) enum FirstAnswer {
    Redirects(Redirect),
    Refuses {
        status: u16,
        summary: String,
    },
    /// It shows a page, or sends the browser to one.
    GoesOn,
}

impl Authorization {
    pub(crate) fn new(
        target: &Target,
        provider: &Provider,
        client: &OAuthClient,
        redirect_uri: &Url,
    ) -> Outcome<Self> {
        let endpoint = AuthUrl::from_url(provider.endpoint(target, "authorization_endpoint")?);
        let oauth = BasicClient::new(ClientId::new(client.id.clone()))
            .set_auth_uri(endpoint)
            .set_redirect_uri(RedirectUrl::from_url(redirect_uri.clone()));
        let (challenge, verifier) = PkceCodeChallenge::new_random_sha256();
        let scopes: Vec<_> = provider
            .scope
            .iter()
            .flat_map(|scope| scope.split_whitespace())
            .collect();
        let mut request = oauth
            .authorize_url(CsrfToken::new_random)
            .add_scopes(scopes.iter().map(|&scope| Scope::new(scope.into())))
            .set_pkce_challenge(challenge);
        for (name, value) in [
            ("resource", &client.resource),
            ("audience", &settings(target)?.audience),
        ] {
            if let Some(value) = value {
                request = request.add_extra_param(name, value);
            }
        }
        if scopes.contains(&OFFLINE_ACCESS) {
            // Without this, OpenID has the provider ignore that scope.
            request = request.add_extra_param("prompt", "consent");
        }
        let (url, state) = request.url();
        target.run.scrubber.learn(verifier.secret());
        Ok(Self {
            url,
            state: state.into_secret(),
            verifier: verifier.into_secret(),
            redirect_uri: redirect_uri.clone(),
        })
    }

    /// Sets a parameter, or leaves it out.
    pub(crate) fn with(mut self, name: &str, value: Option<&str>) -> Self {
        let others = self
            .url
            .query_pairs()
            .into_owned()
            .filter(|(known, _)| known != name);
        let others: Vec<_> = others.collect();
        self.url
            .query_pairs_mut()
            .clear()
            .extend_pairs(others)
            .extend_pairs(value.map(|value| (name, value)));
        if let ("state", Some(state)) = (name, value) {
            self.state = state.to_owned();
        }
        self
    }

    /// Sends the verifier itself as the challenge.
    pub(crate) fn plain(self) -> Self {
        let verifier = self.verifier.clone();
        self.with("code_challenge", Some(&verifier))
            .with("code_challenge_method", Some("plain"))
    }

    /// Opens the address with no cookie, and follows no redirect.
    pub(crate) async fn first_answer(&self, target: &Target, remark: &str) -> Outcome<FirstAnswer> {
        let request = Request::get(self.url.clone())
            .header("accept", "text/html")
            .without("authorization")
            .remark(remark);
        let request = Request {
            is_confidential: true,
            ..request.listen_for(Duration::ZERO)
        };
        let reply = target.send(request).await?;
        let location = reply
            .header("location")
            .and_then(|location| self.url.join(location).ok());
        Ok(
            match location.filter(|url| url.origin() == self.redirect_uri.origin()) {
                Some(url) => FirstAnswer::Redirects(Redirect::to(target, url)),
                None if reply.status >= 400 => FirstAnswer::Refuses {
                    status: reply.status,
                    summary: reply.summary(),
                },
                None => FirstAnswer::GoesOn,
            },
        )
    }

    /// The code in a redirect, whatever else is wrong with that.
    pub(crate) fn code_in(&self, redirect: &Redirect) -> Option<Code> {
        Some(Code {
            code: redirect.get("code")?,
            verifier: self.verifier.clone(),
            redirect_uri: self.redirect_uri.clone(),
        })
    }

    /// The code in a redirect that a client would accept.
    pub(crate) fn accept(&self, redirect: &Redirect, provider: &Provider) -> Outcome<Code> {
        let Some(code) = self.code_in(redirect) else {
            let error = redirect.error();
            return Err(match redirect.get("error").as_deref() {
                Some("access_denied") => {
                    Stop::inconclusive(format!("consent was refused ({error})"))
                }
                Some("temporarily_unavailable") => {
                    Stop::inconclusive(format!("the authorization server is busy ({error})"))
                }
                _ => Stop::violation("the redirect", "a code", error),
            });
        };
        let state = redirect.get("state");
        let actual = if state.is_some() { "another" } else { "none" };
        expect(
            state.as_ref() == Some(&self.state),
            "`state` in the redirect",
            "the one that was sent",
            actual,
        )?;
        match provider.metadata["issuer"]
            .as_str()
            .zip(redirect.get("iss"))
        {
            Some((issuer, other)) if other != issuer => {
                Err(Stop::violation("`iss` in the redirect", issuer, other))
            }
            _ => Ok(code),
        }
    }
}

impl Redirect {
    fn to(target: &Target, url: Url) -> Self {
        let codes = url.query_pairs().filter(|(name, _)| name == "code");
        codes.for_each(|(_, code)| target.run.scrubber.learn(&code));
        Self(url)
    }

    pub(crate) fn get(&self, name: &str) -> Option<String> {
        self.0
            .query_pairs()
            .find(|(known, _)| known == name)
            .map(|(_, value)| value.into_owned())
    }

    pub(crate) fn error(&self) -> String {
        let words = ["error", "error_description"].map(|name| self.get(name));
        match Vec::from_iter(words.into_iter().flatten()).join(": ") {
            words if words.is_empty() => "neither a code nor an error".into(),
            words => words,
        }
    }

    pub(crate) fn summary(&self) -> String {
        let what = self
            .get("code")
            .map_or_else(|| self.error(), |_| "a code".into());
        format!("redirect to {} with {what}", self.0.path())
    }
}

/// The harness's end of a redirect. It takes any path, so that it sees one that goes astray.
pub(crate) struct Listener {
    socket: TcpListener,
    pub(crate) uri: Url,
    /// A browser may load the last page again.
    seen: RefCell<Vec<Url>>,
}

impl Listener {
    /// A URI with no port gets a free one.
    pub(crate) async fn bind(uri: Option<&Url>) -> Outcome<Self> {
        let cannot =
            |why: String| Stop::inconclusive(format!("cannot listen for the redirect: {why}"));
        let default =
            Url::parse("http://127.0.0.1/callback").map_err(|error| cannot(error.to_string()))?;
        let mut uri = uri.cloned().unwrap_or(default);
        let address = match uri.host() {
            Some(Host::Ipv4(address)) => IpAddr::from(address),
            Some(Host::Ipv6(address)) => address.into(),
            _ => Ipv4Addr::LOCALHOST.into(),
        };
        let port = uri.port().unwrap_or(0);
        let socket = TcpListener::bind((address, port)).await;
        let socket = socket.map_err(|error| {
            cannot(format!(
                "port {port} is not free ({error}). Stop what uses it, or change --redirect-uri"
            ))
        })?;
        let _ = uri.set_port(socket.local_addr().ok().map(|address| address.port()));
        Ok(Self {
            socket,
            uri,
            seen: RefCell::default(),
        })
    }

    pub(super) async fn next(&self, target: &Target) -> Redirect {
        // A browser opens connections that it never uses.
        let mut connections = FuturesUnordered::new();
        loop {
            tokio::select! {
                accepted = self.socket.accept() => connections.extend(accepted.map(|(stream, _)| self.answer(stream))),
                Some(url) = connections.next() => {
                    if let Some(url) = url.filter(|url| !self.seen.borrow().contains(url)) {
                        self.seen.borrow_mut().push(url.clone());
                        return Redirect::to(target, url);
                    }
                }
            }
        }
    }

    async fn answer(&self, mut stream: TcpStream) -> Option<Url> {
        let mut head = BufReader::new((&mut stream).take(MAX_HEAD_BYTES)).lines();
        let request_line = head.next_line().await.ok()??;
        while !head.next_line().await.ok()??.is_empty() {}
        let url = self.uri.join(request_line.split(' ').nth(1)?).ok()?;
        let is_a_redirect = url
            .query_pairs()
            .any(|(name, _)| ["code", "error", "state"].contains(&&*name));
        let _ = stream
            .write_all(if is_a_redirect { PAGE } else { NO_PAGE }.as_bytes())
            .await;
        is_a_redirect.then_some(url)
    }
}
