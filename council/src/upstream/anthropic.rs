//! One typed answer from the Messages API.

use std::time::Duration;

use http::{HeaderValue, Request, StatusCode, Uri, header};
use schemars::{JsonSchema, Schema};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::prompt::Prompt;
use super::schema::{InFieldOrder, schema};
use super::{Failure, call};
use crate::outage::Outage;
use crate::platform::Platform;
use crate::settings::Settings;

/// A reply needs about 600. The rest is room for thinking, which counts against it too.
const MAX_TOKENS: u32 = 16_000;
const DEFAULT_PAUSE: Duration = Duration::from_millis(500);
/// A visitor is waiting, so a longer `Retry-After` is cut to this.
const LONGEST_PAUSE: Duration = Duration::from_secs(10);

pub(super) async fn ask<T: JsonSchema + DeserializeOwned>(
    platform: &impl Platform,
    settings: &Settings,
    prompt: &Prompt,
    outage: &Outage,
    check: fn(&T) -> Result<(), Failure>,
) -> Result<T, Failure> {
    let request = request(settings, prompt, &schema::<T>());
    let time_limit = |pause| outage.time_limit(platform.now(), pause);
    let mut limit = time_limit(Duration::ZERO).ok_or(Failure::Down)?;
    let mut may_retry = true;
    loop {
        let reply = call(platform, request.clone(), limit).await;
        let failure = match reply.and_then(|body| parse(&body, check)) {
            Ok(answer) => return Ok(answer),
            Err(failure) => failure,
        };
        let pause = pause_before_retry(&failure).filter(|_| may_retry);
        let Some((pause, time_left)) = pause.zip(pause.and_then(time_limit)) else {
            return Err(failure);
        };
        (may_retry, limit) = (false, time_left);
        platform.log(&format!("retrying a model call: {failure}"));
        platform.sleep(pause).await;
    }
}

/// New models answer 400 to sampling parameters, a forced tool, a prefill and thinking
/// settings, so the request has none of them.
fn request(settings: &Settings, prompt: &Prompt, schema: &Schema) -> Request<String> {
    let body = json!({
        "model": settings.model,
        "max_tokens": MAX_TOKENS,
        "system": prompt.system,
        "messages": [{"role": "user", "content": prompt.user}],
        "output_config": {"format": {"type": "json_schema", "schema": schema}},
    });
    let body = serde_json::to_string(&InFieldOrder(&body)).unwrap_or_default();
    let mut request = signed(settings, &settings.messages_url, body);
    *request.method_mut() = http::Method::POST;
    let json = HeaderValue::from_static("application/json");
    request.headers_mut().insert(header::CONTENT_TYPE, json);
    request
}

pub(super) fn signed(settings: &Settings, url: &Uri, body: String) -> Request<String> {
    let mut request = Request::new(body);
    *request.uri_mut() = url.clone();
    let headers = request.headers_mut();
    headers.insert("x-api-key", settings.api_key.clone());
    if let Some(workspace) = &settings.workspace {
        headers.insert("anthropic-workspace-id", workspace.clone());
    }
    headers.insert("anthropic-version", HeaderValue::from_static("2023-06-01"));
    request
}

fn parse<T: DeserializeOwned>(
    body: &[u8],
    check: fn(&T) -> Result<(), Failure>,
) -> Result<T, Failure> {
    let message: Value =
        serde_json::from_slice(body).map_err(|_| Failure::Malformed("is not JSON"))?;
    match message["stop_reason"].as_str().unwrap_or_default() {
        "refusal" => Err(Failure::Refused),
        "model_context_window_exceeded" => Err(Failure::ContextFull),
        "max_tokens" => Err(Failure::Malformed("stopped at max_tokens")),
        "tool_use" => Err(Failure::Malformed("stopped at tool_use")),
        "pause_turn" => Err(Failure::Malformed("stopped at pause_turn")),
        "schema_enforcement_failed" => {
            Err(Failure::Malformed("stopped at schema_enforcement_failed"))
        }
        // After `end_turn`, `stop_sequence` or a reason yet to be invented, the text decides.
        _ => Ok(()),
    }?;
    // Thinking blocks, and kinds yet to be invented, may come first.
    let blocks = message["content"].as_array().into_iter().flatten();
    let text: String = blocks
        .filter(|block| block["type"] == "text")
        .filter_map(|block| block["text"].as_str())
        .collect();
    let answer =
        serde_json::from_str(&text).map_err(|_| Failure::Malformed("does not fit the schema"))?;
    check(&answer)?;
    Ok(answer)
}

/// `None` where a second try would only cost the same again.
fn pause_before_retry(failure: &Failure) -> Option<Duration> {
    match *failure {
        Failure::Malformed(_) => Some(Duration::ZERO),
        Failure::Status {
            status,
            retry_after,
            ..
        } if status == StatusCode::TOO_MANY_REQUESTS || status.is_server_error() => {
            Some(retry_after.unwrap_or(DEFAULT_PAUSE).min(LONGEST_PAUSE))
        }
        _ => None,
    }
}
