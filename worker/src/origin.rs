//! Which web pages may call the Worker, and the CORS headers that let them.

use http::header::{self, HeaderMap, HeaderValue};
use http::request::Parts;
use http::{Method, Uri};

const DEFAULT_ALLOWED: &str = "https://claude.ai https://chatgpt.com";

/// Whether a request from `origin` may be served. `allowed` is the `ALLOWED_ORIGINS` setting.
pub(crate) fn is_allowed(origin: &HeaderValue, allowed: Option<&str>, uri: &Uri) -> bool {
    let Ok(origin) = origin.to_str() else {
        return false;
    };
    let allowed = allowed.unwrap_or(DEFAULT_ALLOWED);
    let listed = allowed
        .split(|c: char| c == ',' || c.is_ascii_whitespace())
        .map(|entry| entry.trim_end_matches('/'))
        .filter(|entry| !entry.is_empty())
        .any(|entry| entry == "*" || entry.eq_ignore_ascii_case(origin));
    listed || is_own(origin, uri)
}

fn is_own(origin: &str, uri: &Uri) -> bool {
    let (Some(scheme), Some(authority)) = (uri.scheme_str(), uri.authority()) else {
        return false;
    };
    // Over plain HTTP, DNS rebinding gives a foreign page a `Host` that matches its origin.
    let trusted =
        scheme == "https" || matches!(authority.host(), "localhost" | "127.0.0.1" | "[::1]");
    trusted && origin.eq_ignore_ascii_case(&format!("{scheme}://{authority}"))
}

pub(crate) fn is_preflight(request: &Parts) -> bool {
    let has = |name| request.headers.contains_key(name);
    request.method == Method::OPTIONS
        && has(header::ORIGIN)
        && has(header::ACCESS_CONTROL_REQUEST_METHOD)
}

pub(crate) fn answer_preflight(request: &HeaderMap, reply: &mut HeaderMap) {
    // GET and DELETE are let through so that a page can read their 405.
    let methods = HeaderValue::from_static("POST, GET, DELETE");
    reply.insert(header::ACCESS_CONTROL_ALLOW_METHODS, methods);
    // The origin is trusted and the token guards the rest, so any header may be sent.
    if let Some(wanted) = request.get(header::ACCESS_CONTROL_REQUEST_HEADERS) {
        reply.insert(header::ACCESS_CONTROL_ALLOW_HEADERS, wanted.clone());
    }
    reply.insert(header::ACCESS_CONTROL_MAX_AGE, HeaderValue::from(7200));
}

/// Lets the page at `origin` read a reply, and a 401's challenge with it.
pub(crate) fn allow_reading(origin: &HeaderValue, reply: &mut HeaderMap) {
    reply.insert(header::ACCESS_CONTROL_ALLOW_ORIGIN, origin.clone());
    let exposed = HeaderValue::from_static("WWW-Authenticate");
    reply.insert(header::ACCESS_CONTROL_EXPOSE_HEADERS, exposed);
    reply.insert(header::VARY, HeaderValue::from_static("Origin"));
}
