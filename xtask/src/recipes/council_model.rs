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

/// A new version takes a moment to reach every location.
const TRIES: u32 = 6;
const PAUSE: Duration = Duration::from_secs(3);

/// Asks the API itself, before anything is changed. Only a clear no stops the deploy.
pub fn check_before(base_url: &str, key: &str, model: &str) -> Result<()> {
    // In a file, since `ps` shows arguments.
    let headers = NamedTempFile::new()?;
    let lines = format!("x-api-key: {key}\nanthropic-version: 2023-06-01\n");
    fs::write(&headers, lines)?;
    let in_path: String = url::form_urlencoded::byte_serialize(model.as_bytes()).collect();
    let mut request = curl(base_url, &format!("/v1/models/{in_path}"));
    let reply = json_of(request.arg(format!("-H@{}", headers.path().display())))?;

    let lacks_schemas = reply["capabilities"]["structured_outputs"]["supported"] == false;
    match reply["error"]["type"].as_str().unwrap_or_default() {
        "authentication_error" | "permission_error" | "billing_error" => bail!(bad_key()),
        kind if kind == "not_found_error" || lacks_schemas => bail!(bad_model(model)),
        _ if reply["id"].is_string() => {}
        _ => eprintln!("The API gave no clear answer. The Worker will be asked once it is live."),
    }
    Ok(())
}

/// Asks the Worker, which alone knows a key that was kept from an earlier deploy.
pub fn check_after(origin: &str, model: &str) -> Result<()> {
    let mut complaint = format!(
        "{origin} does not answer /api/model with the model {model}. \
         If a setting is wrong, `./just wrangler tail --config {CONFIG}` names it."
    );
    for tries_left in (0..TRIES).rev() {
        let reply = json_of(&mut curl(origin, "/api/model"))?;
        // A no is asked again too: it may come from the version whose key has just been replaced.
        match reply["check"].as_str().filter(|_| reply["model"] == model) {
            Some("ok") => return Ok(()),
            Some("bad_key") => complaint = bad_key().into(),
            Some("bad_model") => complaint = bad_model(model),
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
        thread::sleep(PAUSE);
    }
    bail!(complaint)
}

fn bad_key() -> &'static str {
    "Anthropic refuses ANTHROPIC_API_KEY. Set a working key in the environment and run this again."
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
