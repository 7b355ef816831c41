//! From a request to a response.

use http::header::{self, HeaderName};
use http::{HeaderValue, Method, Request, Response, StatusCode};
use serde_json::{Value, json};

use crate::admission::{self, Refusal};
use crate::fault::Fault;
use crate::key::{self, Key};
use crate::limits::Blocked;
use crate::platform::{Chunks, Platform};
use crate::question::{Question, read_json};
use crate::session::Session;
use crate::settings::{self, Settings};
use crate::upstream::check_model;
use crate::view;
use crate::visitor::Visitor;

const NO_RECORD: &str = "The Clerk has no record of that council. Check that the link is whole.";
const SHARE_PAGE_POLICY: &str = "default-src 'none'; style-src 'self'; img-src 'self'; \
     script-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

pub enum Body<P> {
    Text(String),
    /// Server-sent events, from a session that has yet to start.
    Frames(Box<Session<P>>),
    /// The static assets answer this request, with their own status and headers.
    Asset,
}

pub async fn handle<P: Platform>(platform: P, request: Request<impl Chunks>) -> Response<Body<P>> {
    let (request, body) = request.into_parts();
    let reads = matches!(request.method, Method::GET | Method::HEAD);
    let slug = request.uri.path().strip_prefix("/api/council/");
    let slug = slug.filter(|slug| key::is_slug(slug));
    match request.uri.path() {
        path if path == "/api/council" || slug.is_some() => match request.method {
            Method::POST => convene(platform, &request.headers, slug, body).await,
            _ => wrong_method("POST"),
        },
        "/api/health" if reads => json(StatusCode::OK, &json!({"ok": true})),
        "/api/notice" if reads => {
            let notice = settings::optional(&platform, "NOTICE");
            json(StatusCode::OK, &json!({"notice": notice}))
        }
        "/api/model" if reads => match Settings::read(&platform) {
            Ok(settings) => {
                let check = check_model(&platform, &settings).await;
                json(
                    StatusCode::OK,
                    &json!({"model": settings.model, "check": check}),
                )
            }
            Err(cure) => unavailable(&platform, &Fault::new(cure)),
        },
        "/api/health" | "/api/notice" | "/api/model" => wrong_method("GET, HEAD"),
        path if path.starts_with("/api/") => error(
            StatusCode::NOT_FOUND,
            "There is no such route. Questions go to POST /api/council.",
        ),
        path => match path.strip_prefix("/c/") {
            Some(name) if reads => share(&platform, name).await,
            Some(_) => wrong_method("GET, HEAD"),
            None => Response::new(Body::Asset),
        },
    }
}

enum Petition<'a> {
    Ask(Question),
    CarryOn { slug: &'a str },
}

async fn read_petition(
    slug: Option<&str>,
    body: impl Chunks,
) -> Result<(Petition<'_>, Option<Key>), String> {
    let body = read_json(body).await?;
    let petition = match slug {
        Some(slug) => Petition::CarryOn { slug },
        None => Petition::Ask(Question::parse(&body)?),
    };
    Ok((petition, Key::parse(&body["key"])?))
}

/// Starts a council, or with a `slug` carries one on.
async fn convene<P: Platform>(
    platform: P,
    headers: &http::HeaderMap,
    slug: Option<&str>,
    body: impl Chunks,
) -> Response<Body<P>> {
    let (petition, key) = match read_petition(slug, body).await {
        Ok(read) => read,
        Err(message) => return error(StatusCode::BAD_REQUEST, &message),
    };
    let visitor = match Visitor::identify(&platform, headers) {
        Ok(visitor) => visitor,
        Err(fault) => return unavailable(&platform, &fault),
    };
    let session = match petition {
        Petition::Ask(question) => admission::ask(&platform, &visitor, question, key).await,
        Petition::CarryOn { slug } => admission::carry_on(&platform, &visitor, slug, key).await,
    };
    let response = match session {
        Ok(session) => {
            let body = Body::Frames(Box::new(session));
            let response = respond(StatusCode::OK, "text/event-stream", body);
            // A proxy that compressed the stream would hold frames back.
            with(response, header::CACHE_CONTROL, "no-store, no-transform")
        }
        Err(Refusal::Blocked(blocked)) => too_many(&platform, blocked),
        Err(Refusal::Unavailable(fault)) => unavailable(&platform, &fault),
        Err(Refusal::NoSuchCouncil) => error(StatusCode::NOT_FOUND, NO_RECORD),
        Err(Refusal::NotTheAsker) => error(
            StatusCode::FORBIDDEN,
            "Only its asker can carry a council on, with the key from its first frame.",
        ),
        Err(Refusal::TooManySittings) => error(
            StatusCode::CONFLICT,
            "This council has been broken off too often to sit again. Ask the question anew.",
        ),
    };
    with(response, header::SET_COOKIE, &visitor.cookie())
}

async fn share<P: Platform>(platform: &P, name: &str) -> Response<Body<P>> {
    let name = name.strip_suffix('/').unwrap_or(name);
    let json_slug = name.strip_suffix(".json");
    let slug = json_slug.unwrap_or(name);
    let found = if key::is_slug(slug) {
        platform.find(slug).await
    } else {
        Ok(None)
    };
    let (status, message) = match found {
        Ok(Some(record)) if json_slug.is_some() => {
            return json(StatusCode::OK, &record.to_json(platform.now()));
        }
        Ok(Some(record)) => {
            let notice = settings::optional(platform, "NOTICE");
            let html = view::share_page(&record, platform.now(), notice.as_deref());
            return page(StatusCode::OK, html);
        }
        Ok(None) => (StatusCode::NOT_FOUND, NO_RECORD),
        Err(fault) => {
            platform.log(&format!("council {slug} was not read: {fault}"));
            let message =
                "The archive is locked and the Clerk has mislaid the key. Try again soon.";
            (StatusCode::SERVICE_UNAVAILABLE, message)
        }
    };
    match json_slug {
        Some(_) => error(status, message),
        None => page(status, view::error_page(message)),
    }
}

fn too_many<P: Platform>(platform: &P, blocked: Blocked) -> Response<Body<P>> {
    let body = json!({"error": blocked.message(), "reason": blocked});
    let response = json(StatusCode::TOO_MANY_REQUESTS, &body);
    match blocked.retry_after(platform.now()) {
        Some(seconds) => with(response, header::RETRY_AFTER, &seconds.to_string()),
        None => response,
    }
}

fn unavailable<P: Platform>(platform: &P, fault: &Fault) -> Response<Body<P>> {
    platform.log(&format!("no council can start: {fault}"));
    let message =
        "The tower is closed for repairs, and its keeper's log says why. Try again later.";
    error(StatusCode::SERVICE_UNAVAILABLE, message)
}

fn wrong_method<P>(allowed: &str) -> Response<Body<P>> {
    let message = format!("This route takes {allowed}.");
    let response = error(StatusCode::METHOD_NOT_ALLOWED, &message);
    with(response, header::ALLOW, allowed)
}

fn error<P>(status: StatusCode, message: &str) -> Response<Body<P>> {
    json(status, &json!({"error": message}))
}

fn json<P>(status: StatusCode, value: &Value) -> Response<Body<P>> {
    respond(status, "application/json", Body::Text(value.to_string()))
}

fn page<P>(status: StatusCode, html: String) -> Response<Body<P>> {
    let response = respond(status, "text/html; charset=utf-8", Body::Text(html));
    let response = with(response, header::REFERRER_POLICY, "no-referrer");
    with(response, header::CONTENT_SECURITY_POLICY, SHARE_PAGE_POLICY)
}

fn respond<P>(status: StatusCode, content_type: &str, body: Body<P>) -> Response<Body<P>> {
    let mut response = Response::new(body);
    *response.status_mut() = status;
    let response = with(response, header::CONTENT_TYPE, content_type);
    let response = with(response, header::X_CONTENT_TYPE_OPTIONS, "nosniff");
    with(response, header::CACHE_CONTROL, "no-store")
}

fn with<B>(mut response: Response<B>, name: HeaderName, value: &str) -> Response<B> {
    if let Ok(value) = HeaderValue::from_str(value) {
        response.headers_mut().insert(name, value);
    }
    response
}
