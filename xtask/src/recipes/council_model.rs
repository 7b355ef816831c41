//! Checks the council's key and model during a deploy, by looking the model up, which is free.

use std::process::Command;
use std::time::Duration;
use std::{fs, thread};

use anyhow::{Result, bail};
use serde_json::Value;
use tempfile::NamedTempFile;

use crate::council::CONFIG;
use crate::process::capture;
use crate::signals;

const TRIES: u32 = 6;

/// Asks the API itself, before anything is changed. Only a clear no stops the deploy.
pub fn check_before(base_url: &str, key: &str, workspace: Option<&str>, model: &str) -> Result<()> {
    // In a file, since `ps` shows arguments.
    let headers = NamedTempFile::new()?;
    let mut lines = format!("x-api-key: {key}\nanthropic-version: 2023-06-01\n");
    lines.extend(workspace.map(|id| format!("anthropic-workspace-id: {id}\n")));
    fs::write(&headers, lines)?;
    let in_path: String = url::form_urlencoded::byte_serialize(model.as_bytes()).collect();
    let mut request = curl(base_url, &format!("/v1/models/{in_path}"));
    let reply = json_of(request.arg(format!("-H@{}", headers.path().display())))?;

    let lacks_schemas = reply["capabilities"]["structured_outputs"]["supported"] == false;
    let message = reply["error"]["message"]
        .as_str()
        .unwrap_or_default()
        .to_lowercase();
    match reply["error"]["type"].as_str().unwrap_or_default() {
        "invalid_request_error" if message.contains("anthropic-workspace-id") => {
            bail!(bad_workspace())
        }
        "not_found_error" if message.starts_with("workspace") => bail!(bad_workspace()),
        "authentication_error" | "permission_error" | "billing_error" => bail!(bad_key()),
        kind if kind == "not_found_error" || lacks_schemas => bail!(bad_model(model)),
        _ if reply["id"].is_string() => {}
        _ => eprintln!("The API gave no clear answer. The Worker will be asked once it is live."),
    }
    Ok(())
}

/// Asks the Worker, which alone knows a key that was kept from an earlier deploy. A new version
/// takes a moment to reach every location, so a no is asked again for as long as `wait`.
pub fn check_after(origin: &str, model: &str, wait: Duration) -> Result<()> {
    let mut complaint = format!(
        "{origin} does not answer /api/model with the model {model}. \
         If a setting is wrong, `./just wrangler tail --config {CONFIG}` names it."
    );
    for tries_left in (0..TRIES).rev() {
        let reply = json_of(&mut curl(origin, "/api/model"))?;
        match reply["check"].as_str().filter(|_| reply["model"] == model) {
            Some("ok") => return Ok(()),
            Some("bad_key") => complaint = bad_key().into(),
            Some("bad_model") => complaint = bad_model(model),
            Some("bad_workspace") => complaint = bad_workspace(),
            Some(_) => {
                eprintln!(
                    "warning: the Worker could not look its model up, so neither the key nor the \
                     model is checked. The API may be down, or be a gateway without /v1/models."
                );
                return Ok(());
            }
            None => {}
        }
        if tries_left == 0 || signals::caught().is_some() {
            break;
        }
        thread::sleep(wait / (TRIES - 1));
    }
    bail!(complaint)
}

fn bad_key() -> &'static str {
    "Anthropic refuses ANTHROPIC_API_KEY. Set a working key in the environment and run this again."
}

fn bad_workspace() -> String {
    format!(
        "Anthropic wants a workspace that this key can use. Set ANTHROPIC_WORKSPACE_ID to its id, \
         in the environment or in {CONFIG}, and run this again. A key that is tied to one \
         workspace needs none."
    )
}

fn bad_model(model: &str) -> String {
    format!("This key has no model {model:?} with structured output. Correct MODEL in {CONFIG}.")
}

fn curl(base_url: &str, path: &str) -> Command {
    let mut curl = Command::new("curl");
    curl.args(["--silent", "--max-time", "30", "--url"]);
    curl.arg(format!("{}{path}", base_url.trim_end_matches('/')));
    curl
}

/// Null for no answer, or for one that is not JSON.
fn json_of(curl: &mut Command) -> Result<Value> {
    Ok(serde_json::from_slice(&capture(curl)?.stdout).unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use wiremock::matchers::path;
    use wiremock::{Mock, MockServer, ResponseTemplate};

    use super::*;

    #[tokio::test]
    async fn each_no_of_the_live_worker_stops_the_deploy_with_its_cure() {
        for (check, cure) in [
            ("bad_key", "Set a working key"),
            ("bad_model", "Correct MODEL"),
            ("bad_workspace", "Set ANTHROPIC_WORKSPACE_ID"),
        ] {
            let worker = MockServer::start().await;
            let no =
                ResponseTemplate::new(200).set_body_json(json!({"model": "m", "check": check}));
            Mock::given(path("/api/model"))
                .respond_with(no)
                .mount(&worker)
                .await;
            let error = check_after(&worker.uri(), "m", Duration::ZERO).unwrap_err();
            assert!(error.to_string().contains(cure), "{error}");
        }
    }
}
