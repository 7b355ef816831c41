//! Whether the API takes our key and knows our model. Looking a model up is free.

use std::cell::RefCell;
use std::time::Duration;

use http::{HeaderValue, StatusCode, Uri};
use serde::Serialize;
use serde_json::Value;

use super::{Failure, anthropic, call};
use crate::platform::Platform;
use crate::settings::Settings;

const TIME_LIMIT: Duration = Duration::from_secs(10);
const PASS_SECONDS: i64 = 10 * 60;

thread_local! {
    /// Anybody can ask for the check, so a pass is remembered. In KV it would let them spend the
    /// account's daily writes, and would outlive the next deploy.
    static LAST_PASS: RefCell<Option<Pass>> = const { RefCell::new(None) };
}

struct Pass {
    api_key: HeaderValue,
    workspace: Option<HeaderValue>,
    model_url: Uri,
    /// In Unix seconds.
    until: i64,
}

impl Pass {
    fn covers(&self, settings: &Settings, now: i64) -> bool {
        now < self.until
            && self.api_key == settings.api_key
            && self.workspace == settings.workspace
            && self.model_url == settings.model_url
    }
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum ModelCheck {
    Ok,
    BadKey,
    BadModel,
    BadWorkspace,
    /// The API is down, or is a gateway that cannot look models up.
    Unknown,
}

pub(crate) async fn check_model(platform: &impl Platform, settings: &Settings) -> ModelCheck {
    let now = platform.now().as_second();
    if LAST_PASS.with_borrow(|pass| pass.as_ref().is_some_and(|it| it.covers(settings, now))) {
        return ModelCheck::Ok;
    }
    let request = anthropic::signed(settings, &settings.model_url, String::new());
    let outcome = match call(platform, request, TIME_LIMIT).await {
        Ok(body) => of_description(&body),
        Err(failure) => {
            platform.log(&format!("the model was not looked up: {failure}"));
            of_failure(&failure)
        }
    };
    if outcome == ModelCheck::Ok {
        LAST_PASS.set(Some(Pass {
            api_key: settings.api_key.clone(),
            workspace: settings.workspace.clone(),
            model_url: settings.model_url.clone(),
            until: now + PASS_SECONDS,
        }));
    }
    outcome
}

fn of_description(body: &[u8]) -> ModelCheck {
    let model: Value = serde_json::from_slice(body).unwrap_or_default();
    if model["capabilities"]["structured_outputs"]["supported"] == false {
        ModelCheck::BadModel
    } else if model["id"].is_string() {
        ModelCheck::Ok
    } else {
        ModelCheck::Unknown
    }
}

fn of_failure(failure: &Failure) -> ModelCheck {
    let (status, kind) = match failure {
        Failure::Status { status, kind, .. } => (status, kind),
        Failure::Workspace => return ModelCheck::BadWorkspace,
        _ => return ModelCheck::Unknown,
    };
    match (*status, kind.as_deref()) {
        (StatusCode::UNAUTHORIZED, _) | (_, Some("permission_error" | "billing_error")) => {
            ModelCheck::BadKey
        }
        (_, Some("not_found_error")) => ModelCheck::BadModel,
        _ => ModelCheck::Unknown,
    }
}
