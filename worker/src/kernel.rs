//! The HTTP gate: the route, the token, the origin and the size of the body.

use http::header::{self, HeaderValue};
use http::request::Parts;
use http::{Method, Request, Response, StatusCode};

use crate::access::{Denied, authenticate};
use crate::{Body, BodyError, Host, Store, limits, mcp, origin};

/// The Worker's secrets and variables. Not `Debug`, so that no log can hold a token.
#[derive(Clone)]
pub struct Settings {
    pub(crate) read_token: String,
    pub(crate) write_token: String,
    allowed_origins: Option<String>,
}

impl Settings {
    /// `READ_TOKEN` and `WRITE_TOKEN`. An empty one matches nothing.
    pub fn new(read_token: impl Into<String>, write_token: impl Into<String>) -> Self {
        Self {
            read_token: read_token.into(),
            write_token: write_token.into(),
            allowed_origins: None,
        }
    }

    /// `ALLOWED_ORIGINS`, separated by commas or spaces. They replace claude.ai and chatgpt.com.
    #[must_use]
    pub fn allowed_origins(mut self, origins: impl Into<String>) -> Self {
        self.allowed_origins = Some(origins.into());
        self
    }
}

/// The whole server. It keeps nothing from one request to the next.
#[derive(Clone)]
pub struct Kernel<S, H> {
    store: S,
    host: H,
    settings: Settings,
}

impl<S: Store, H: Host> Kernel<S, H> {
    pub fn new(store: S, host: H, settings: Settings) -> Self {
        Self {
            store,
            host,
            settings,
        }
    }

    /// Answers one request. Its own origin is recognised only if its URI is absolute.
    pub async fn handle(&self, request: Request<impl Body>) -> Response<Vec<u8>> {
        let (request, body) = request.into_parts();
        let page = request.headers.get(header::ORIGIN);
        let allowed = self.settings.allowed_origins.as_deref();
        let foreign = page.is_some_and(|page| !origin::is_allowed(page, allowed, &request.uri));

        let mut response = self.route(&request, body, foreign).await;
        let headers = response.headers_mut();
        headers.insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
        if let Some(page) = page.filter(|_| !foreign) {
            origin::allow_reading(page, headers);
        }
        response
    }

    async fn route(&self, request: &Parts, body: impl Body, foreign: bool) -> Response<Vec<u8>> {
        if !matches!(request.uri.path(), "/mcp" | "/mcp/") {
            return text(StatusCode::NOT_FOUND, "The MCP endpoint is /mcp.");
        }
        if origin::is_preflight(request) {
            return preflight(request, foreign);
        }
        let access = match authenticate(&request.headers, &self.settings, &self.store, &self.host) {
            Ok(access) => access,
            Err(denied) => return unauthorized(&denied),
        };
        if foreign {
            return foreign_origin();
        }
        if request.method != Method::POST {
            return post_only();
        }
        let reply = match read_body(request, body).await {
            Ok(body) => mcp::serve(&access, &request.headers, &body).await,
            Err(error) => mcp::unreadable(&request.headers, error),
        };
        response(reply.status, "application/json", reply.body)
    }
}

async fn read_body(request: &Parts, body: impl Body) -> Result<Vec<u8>, BodyError> {
    let declared = request.headers.get(header::CONTENT_LENGTH);
    let declared = declared.and_then(|length| length.to_str().ok()?.parse::<u64>().ok());
    if declared.is_some_and(|length| length > limits::REQUEST_BYTES as u64) {
        return Err(BodyError::TooLarge);
    }
    body.read(limits::REQUEST_BYTES).await
}

fn preflight(request: &Parts, foreign: bool) -> Response<Vec<u8>> {
    if foreign {
        return foreign_origin();
    }
    let mut response = text(StatusCode::NO_CONTENT, "");
    origin::answer_preflight(&request.headers, response.headers_mut());
    response
}

fn unauthorized(denied: &Denied) -> Response<Vec<u8>> {
    let (challenge, advice) = match denied {
        Denied::NoToken => (
            r#"Bearer realm="context-kernel""#,
            "Send the header `Authorization: Bearer TOKEN`.",
        ),
        Denied::WrongToken => (
            r#"Bearer realm="context-kernel", error="invalid_token""#,
            "The token is neither this Worker's READ_TOKEN nor its WRITE_TOKEN.",
        ),
    };
    let mut response = text(StatusCode::UNAUTHORIZED, advice);
    let headers = response.headers_mut();
    headers.insert(
        header::WWW_AUTHENTICATE,
        HeaderValue::from_static(challenge),
    );
    response
}

fn foreign_origin() -> Response<Vec<u8>> {
    let advice = "This origin is not allowed. The owner can add it to ALLOWED_ORIGINS.";
    text(StatusCode::FORBIDDEN, advice)
}

fn post_only() -> Response<Vec<u8>> {
    let advice = "Use POST. This server has no sessions and no event stream.";
    let mut response = text(StatusCode::METHOD_NOT_ALLOWED, advice);
    let headers = response.headers_mut();
    headers.insert(header::ALLOW, HeaderValue::from_static("POST"));
    response
}

fn text(status: StatusCode, message: &str) -> Response<Vec<u8>> {
    response(status, "text/plain; charset=utf-8", message.into())
}

fn response(status: StatusCode, content_type: &'static str, body: Vec<u8>) -> Response<Vec<u8>> {
    let mut response = Response::new(body);
    *response.status_mut() = status;
    if !response.body().is_empty() {
        let headers = response.headers_mut();
        headers.insert(header::CONTENT_TYPE, HeaderValue::from_static(content_type));
    }
    response
}

/// Compiles only if a server on many threads can run the core over any store.
#[cfg(test)]
fn _handle_is_send(kernel: &Kernel<impl Store, impl Host>, body: impl Body) -> impl Send {
    kernel.handle(Request::new(body))
}
