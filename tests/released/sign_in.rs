//! A sign-in that `mcp-conform login` saved, on a server that knows only its client and tokens.

use std::fs;
use std::sync::Mutex;

use mutants::mcp::correct::OAUTH;
use mutants::{Answer, Call, Layer, Next, READ_TOKEN, Server};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tokio::process::Command;

use crate::release::{LATEST, Release, printed};

static FORMS: Mutex<Vec<String>> = Mutex::new(Vec::new());

async fn authorization_server(call: Call, next: Next) -> Answer {
    if !["/token", "/revoke"].contains(&call.uri.path()) {
        return next.run(call).await;
    }
    let form = String::from_utf8_lossy(&call.body);
    FORMS
        .lock()
        .unwrap()
        .push(format!("{} {form}", call.uri.path()));
    Answer::new(200).with_json(&json!({"access_token": READ_TOKEN, "token_type": "Bearer"}))
}

/// A grant's file is named for its endpoint.
fn file_of(url: &str) -> String {
    format!(
        "state-home/mcp-conform/grants/{}.json",
        hex::encode(Sha256::digest(url))
    )
}

#[tokio::test]
async fn a_saved_sign_in_is_refreshed_and_revoked() {
    let release = Release::copy_of(LATEST);
    let layer = Layer::Around(|call, next| Box::pin(authorization_server(call, next)));
    let url = Server::start(vec![layer, OAUTH]).await.unwrap().url;

    let mut files = fs::read_dir(release.path("state-home/mcp-conform/grants")).unwrap();
    let text = fs::read_to_string(files.next().unwrap().unwrap().path()).unwrap();
    let saved: Value = serde_json::from_str(&text).unwrap();
    let value = |pointer| saved.pointer(pointer).unwrap().as_str().unwrap();
    let old = value("/client/resource");
    let moved = release
        .text(&file_of(old))
        .replace(old.trim_end_matches("mcp"), url.trim_end_matches("mcp"));
    let mut moved: Value = serde_json::from_str(&moved).unwrap();
    // Its access token has run out, whenever this runs.
    moved["tokens"]["issued_at"] = 0.into();

    for (words, path) in [
        ("snapshot --consent=false --timeout=2m", "/token"),
        ("logout", "/revoke"),
    ] {
        fs::write(release.path(&file_of(&url)), moved.to_string()).unwrap();
        let mut command = Command::from(release.command(&format!("mcp-conform {words} {url}")));
        let output = command
            .env("XDG_STATE_HOME", release.path("state-home"))
            .output()
            .await
            .unwrap();
        assert!(output.status.success(), "{}", printed(&output));

        let forms = FORMS.lock().unwrap();
        let parts = [path, value("/tokens/refresh"), value("/client/id")];
        assert!(
            forms
                .iter()
                .any(|form| parts.iter().all(|it| form.contains(it))),
            "{forms:#?}"
        );
    }
}
