//! From a request to a response.

use http::header::{self, HeaderName};
use http::{HeaderValue, Method, Request, Response, StatusCode};
use serde_json::{Value, json};

use crate::limits::{self, Blocked, Charge};
use crate::model::Council;
use crate::platform::{Chunks, Fault, Platform};
use crate::question::Question;
use crate::session::Session;
use crate::settings::{self, Settings};
use crate::upstream::check_model;
use crate::view;
use crate::visitor::Visitor;

/// Crockford's base 32: nothing that a reader could take for another character.
const SLUG_ALPHABET: &[u8; 32] = b"0123456789abcdefghjkmnpqrstvwxyz";
const SLUG_LENGTH: usize = 12;
const SHARE_PAGE_POLICY: &str = "default-src 'none'; style-src 'self'; img-src 'self'; \
     script-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

pub enum Body<P> {
    Text(String),
    /// Server-sent events, made as they are asked for.
    Frames(Box<Session<P>>),
    /// The static assets answer this request, with their own status and headers.
    Asset,
}

pub async fn handle<P: Platform>(platform: P, request: Request<impl Chunks>) -> Response<Body<P>> {
    let (request, body) = request.into_parts();
    let reads = matches!(request.method, Method::GET | Method::HEAD);
    match request.uri.path() {
        "/api/council" if request.method == Method::POST => {
            ask(platform, &request.headers, body).await
        }
        "/api/council" => wrong_method("POST"),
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

async fn ask<P: Platform>(
    platform: P,
    headers: &http::HeaderMap,
    body: impl Chunks,
) -> Response<Body<P>> {
    let question = match Question::read(body).await {
        Ok(question) => question,
        Err(message) => return error(StatusCode::BAD_REQUEST, &message),
    };
    let visitor = match Visitor::identify(&platform, headers) {
        Ok(visitor) => visitor,
        Err(fault) => return unavailable(&platform, &fault),
    };
    let response = match open_session(&platform, &visitor, &question).await {
        Ok(Ok((settings, slug, charge))) => {
            let session = Session::new(platform, settings, slug, question, charge);
            let body = Body::Frames(Box::new(session));
            let response = respond(StatusCode::OK, "text/event-stream", body);
            // A proxy that compressed the stream would hold frames back.
            with(response, header::CACHE_CONTROL, "no-store, no-transform")
        }
        Ok(Err(blocked)) => too_many(&platform, blocked),
        Err(fault) => unavailable(&platform, &fault),
    };
    with(response, header::SET_COOKIE, &visitor.cookie())
}

/// Returns the settings, slug and charge of a council that is now stored and counted.
async fn open_session(
    platform: &impl Platform,
    visitor: &Visitor,
    question: &Question,
) -> Result<Result<(Settings, String, Charge), Blocked>, Fault> {
    if settings::kill_switch_is_on(platform) {
        return Ok(Err(Blocked::KillSwitch));
    }
    let settings = Settings::read(platform).map_err(Fault::new)?;
    let letter = |byte: &u8| char::from(SLUG_ALPHABET[usize::from(byte % 32)]);
    let slug = platform.random()?[..SLUG_LENGTH]
        .iter()
        .map(letter)
        .collect();
    let council = Council {
        id: slug,
        question: question.text.clone(),
        wizard_ids: question.wizards.iter().map(|w| w.id.into()).collect(),
        created_at: format!("{:.0}", platform.now()),
        ruling: None,
    };
    let admitted = limits::admit(platform, &settings.caps, visitor, &council).await?;
    Ok(admitted.map(|charge| (settings, council.id, charge)))
}

async fn share<P: Platform>(platform: &P, name: &str) -> Response<Body<P>> {
    let name = name.strip_suffix('/').unwrap_or(name);
    let json_slug = name.strip_suffix(".json");
    let slug = json_slug.unwrap_or(name);
    let plausible = slug.len() == SLUG_LENGTH && slug.bytes().all(|b| SLUG_ALPHABET.contains(&b));
    let found = if plausible {
        platform.record(slug).await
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
        Ok(None) => (
            StatusCode::NOT_FOUND,
            "The Clerk has no record of that council. Check that the link is whole.",
        ),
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
