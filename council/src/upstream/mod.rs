//! The two services that a council calls: SearXNG and Anthropic.

mod anthropic;
mod model_check;
mod prompt;
mod schema;
mod search;

use std::fmt;
use std::time::Duration;

use http::{Request, Response, StatusCode};
use serde_json::Value;

pub(crate) use self::model_check::check_model;
pub(crate) use self::prompt::Transcript;
pub(crate) use self::search::search;
use crate::fault::Fault;
use crate::model::{Cause, Source, Take, Verdict};
use crate::outage::Outage;
use crate::persona::Persona;
use crate::platform::{Chunks, Platform, read_at_most, within};
use crate::settings::Settings;

const MAX_REPLY_BYTES: usize = 1024 * 1024;
/// The status is known by then, and the body only adds to the log.
const ERROR_BODY_TIME_LIMIT: Duration = Duration::from_secs(1);

/// Why a call gave nothing. It is logged, so it never quotes a reply, which could echo a secret
/// or the question.
#[derive(Debug)]
pub(crate) enum Failure {
    Unreachable(Fault),
    Misconfigured(&'static str),
    TimedOut(Duration),
    Status {
        status: StatusCode,
        retry_after: Option<Duration>,
        /// The API's name for the error, such as `authentication_error`.
        kind: Option<String>,
        request_id: Option<String>,
    },
    /// The key needs a workspace, or cannot use the one that was named.
    Workspace,
    /// The call was not made, since the model counts as down.
    Down,
    Malformed(&'static str),
    /// The prompt and the reply do not fit the model, and would not the next time.
    ContextFull,
    /// The model declined to answer.
    Refused,
}

impl Failure {
    /// As much of it as a visitor is told.
    pub fn cause(&self) -> Cause {
        match self {
            Self::TimedOut(_) => Cause::Timeout,
            Self::Malformed(_) | Self::ContextFull => Cause::Malformed,
            Self::Refused => Cause::Refused,
            Self::Down => Cause::NotAsked,
            Self::Unreachable(_)
            | Self::Misconfigured(_)
            | Self::Status { .. }
            | Self::Workspace => Cause::Unavailable,
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unreachable(fault) => write!(out, "no connection: {fault}"),
            Self::Misconfigured(cure) => out.write_str(cure),
            Self::TimedOut(limit) => write!(out, "no answer in {} s", limit.as_secs()),
            Self::Status {
                status,
                kind,
                request_id,
                ..
            } => {
                let kind = kind.as_deref().unwrap_or("no error type");
                let id = request_id.as_deref().unwrap_or("none");
                write!(out, "HTTP {} ({kind}, request id {id})", status.as_u16())
            }
            Self::Workspace => out.write_str("ANTHROPIC_WORKSPACE_ID is missing or wrong"),
            Self::Down => out.write_str("the model is down, and was not called"),
            Self::ContextFull => out.write_str("the model's context window is full"),
            Self::Malformed(how) => write!(out, "the reply {how}"),
            Self::Refused => out.write_str("the model refused"),
        }
    }
}

pub(crate) async fn take(
    platform: &impl Platform,
    settings: &Settings,
    wizard: &Persona,
    transcript: &Transcript<'_>,
    outage: &Outage,
) -> Result<Take, Failure> {
    let prompt = prompt::for_wizard(wizard, transcript);
    let check = |take: &Take| check(&take.take_markdown, take.confidence);
    let mut take = anthropic::ask(platform, settings, &prompt, outage, check).await?;
    // The sources' own words replace the model's, so that it can invent no part of a citation.
    let cited = |source: &&Source| take.citations.iter().any(|cited| cited.url == source.url);
    take.citations = transcript.sources.iter().filter(cited).cloned().collect();
    Ok(take)
}

pub(crate) async fn verdict(
    platform: &impl Platform,
    settings: &Settings,
    transcript: &Transcript<'_>,
    outage: &Outage,
) -> Result<Verdict, Failure> {
    let prompt = prompt::for_clerk(transcript);
    let check = |verdict: &Verdict| check(&verdict.take_markdown, verdict.confidence);
    let mut verdict = anthropic::ask(platform, settings, &prompt, outage, check).await?;
    let spoke = |id: &str| transcript.replies().any(|(turn, _)| turn.wizard_id == id);
    verdict.dissents.retain(|dissent| spoke(&dissent.wizard_id));
    Ok(verdict)
}

/// The bounds that a structured-output schema cannot state.
fn check(markdown: &str, confidence: f64) -> Result<(), Failure> {
    if markdown.trim().is_empty() {
        return Err(Failure::Malformed("is blank"));
    }
    if !(0.0..=1.0).contains(&confidence) {
        return Err(Failure::Malformed("has a confidence outside 0 to 1"));
    }
    Ok(())
}

/// Returns the body of a 200. `limit` covers reading it too.
async fn call(
    platform: &impl Platform,
    request: Request<String>,
    limit: Duration,
) -> Result<Vec<u8>, Failure> {
    let exchange = async {
        let response = platform.fetch(request).await;
        let response = response.map_err(Failure::Unreachable)?;
        if response.status() != StatusCode::OK {
            return Err(failure_of(platform, response).await);
        }
        let body = read_at_most(MAX_REPLY_BYTES, response.into_body()).await;
        (body.map_err(Failure::Unreachable)?).ok_or(Failure::Malformed("is over 1 MiB"))
    };
    let outcome = within(platform, limit, exchange).await;
    outcome.unwrap_or(Err(Failure::TimedOut(limit)))
}

async fn failure_of(platform: &impl Platform, response: Response<impl Chunks>) -> Failure {
    let (head, body) = response.into_parts();
    let body = read_at_most(MAX_REPLY_BYTES, body);
    let body: Value = match within(platform, ERROR_BODY_TIME_LIMIT, body).await {
        Some(Ok(Some(bytes))) => serde_json::from_slice(&bytes).unwrap_or_default(),
        _ => Value::Null,
    };
    // These errors have no type of their own, so only their words tell them apart.
    let message = body["error"]["message"].as_str().unwrap_or_default();
    if blames_workspace(head.status, message) {
        return Failure::Workspace;
    }
    let header = |name| head.headers.get(name)?.to_str().ok();
    let seconds = header("retry-after").and_then(|text| text.parse().ok());
    Failure::Status {
        status: head.status,
        retry_after: seconds.map(Duration::from_secs),
        kind: identifier(body["error"]["type"].as_str()),
        request_id: identifier(header("request-id").or(body["request_id"].as_str())),
    }
}

fn blames_workspace(status: StatusCode, message: &str) -> bool {
    match status {
        StatusCode::BAD_REQUEST => message.contains("anthropic-workspace-id"),
        StatusCode::NOT_FOUND => message.to_ascii_lowercase().starts_with("workspace"),
        _ => false,
    }
}

/// Keeps prose, and keys with their hyphens, out of the log.
fn identifier(text: Option<&str>) -> Option<String> {
    let is_word = |text: &&str| text.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_');
    (text.filter(|text| text.len() <= 64).filter(is_word)).map(str::to_owned)
}
