//! The two services that a council calls: SearXNG and Anthropic.

mod anthropic;
mod prompt;
mod search;

use std::fmt;
use std::pin::pin;
use std::time::Duration;

use futures::future::{Either, select};
use http::{Request, Response, StatusCode};

pub(crate) use self::prompt::Transcript;
pub(crate) use self::search::search;
use crate::model::{Source, Take, Verdict};
use crate::persona::Persona;
use crate::platform::{Fault, Platform, read_at_most};
use crate::settings::Settings;

const MAX_REPLY_BYTES: usize = 1024 * 1024;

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
    },
    Malformed(&'static str),
    /// The model declined to answer.
    Refused,
}

impl fmt::Display for Failure {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unreachable(fault) => write!(out, "no connection: {fault}"),
            Self::Misconfigured(cure) => out.write_str(cure),
            Self::TimedOut(limit) => write!(out, "no answer in {} s", limit.as_secs()),
            Self::Status { status, .. } => write!(out, "HTTP {}", status.as_u16()),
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
) -> Result<Take, Failure> {
    let prompt = prompt::for_wizard(wizard, transcript);
    let check = |take: &Take| check(&take.take_markdown, take.confidence);
    let mut take = anthropic::ask(platform, settings, &prompt, check).await?;
    // The sources' own words replace the model's, so that it can invent no part of a citation.
    let cited = |source: &&Source| take.citations.iter().any(|cited| cited.url == source.url);
    take.citations = transcript.sources.iter().filter(cited).cloned().collect();
    Ok(take)
}

pub(crate) async fn verdict(
    platform: &impl Platform,
    settings: &Settings,
    transcript: &Transcript<'_>,
) -> Result<Verdict, Failure> {
    let prompt = prompt::for_clerk(transcript);
    let check = |verdict: &Verdict| check(&verdict.take_markdown, verdict.confidence);
    let mut verdict = anthropic::ask(platform, settings, &prompt, check).await?;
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
            return Err(Failure::Status {
                status: response.status(),
                retry_after: retry_after(&response),
            });
        }
        let body = read_at_most(MAX_REPLY_BYTES, response.into_body()).await;
        (body.map_err(Failure::Unreachable)?).ok_or(Failure::Malformed("is over 1 MiB"))
    };
    match select(pin!(exchange), pin!(platform.sleep(limit))).await {
        Either::Left((result, _)) => result,
        Either::Right(_) => Err(Failure::TimedOut(limit)),
    }
}

fn retry_after<B>(response: &Response<B>) -> Option<Duration> {
    let seconds = response.headers().get(http::header::RETRY_AFTER)?;
    Some(Duration::from_secs(seconds.to_str().ok()?.parse().ok()?))
}
