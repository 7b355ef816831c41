//! Asks today's Workers and programs what the release was asked, and compares the answers.

use std::collections::BTreeMap;

use reqwest::RequestBuilder;
use serde::Deserialize;
use serde_json::{Value, json};
use xtask::Running;

use crate::compare::{lost_fields, lost_values};
use crate::release::{Release, printed};

/// The values of a report that a script acts on. All else in it is wording, or differs in each run.
const REPORTED_VALUES: [(&str, &[&str]); 3] = [
    ("cases", &["id", "outcome", "accepted", "effect"]),
    (
        "stale",
        &["id", "expected", "actual", "reason", "file", "line"],
    ),
    ("changes", &["impact", "subject", "at", "token"]),
];

#[derive(Deserialize)]
pub struct Exchange {
    pub path: String,
    token: Option<String>,
    body: Option<Value>,
    pub answer: Value,
}

#[derive(Deserialize)]
struct Command {
    line: String,
    env: BTreeMap<String, String>,
    code: i32,
    /// The file with the JSON that it printed.
    prints: Option<String>,
}

pub fn exchanges(release: &Release, name: &str, server: &Running) -> Vec<String> {
    let replay = |old: Exchange| {
        let url = server.url(&old.path);
        let mut request = match &old.body {
            Some(body) => client().post(url).json(body),
            None => client().get(url),
        };
        if let Some(token) = &old.token {
            request = request.bearer_auth(token);
        }
        let at = old.body.map_or(old.path, |body| body["params"].to_string());
        match send(request) {
            Ok(text) => lost_values(&at, &old.answer, &parse(text.as_bytes())),
            Err(refusal) => vec![format!("{at}: {refusal}")],
        }
    };
    let recorded: Vec<Exchange> = release.json(name);
    recorded.into_iter().flat_map(replay).collect()
}

pub fn commands(release: &Release, name: &str, url: &str) -> Vec<String> {
    if !release.path(name).exists() {
        return Vec::new();
    }
    let replay = |old: Command| {
        let mut command = release.command(&old.line.replace("$URL", url));
        let output = command.envs(old.env).output().unwrap();
        if output.status.code() != Some(old.code) {
            let (line, code, now) = (old.line, old.code, output.status);
            return vec![format!(
                "{line} gave {code}, and gives {now}: {}",
                printed(&output)
            )];
        }
        let Some(name) = old.prints else {
            return Vec::new();
        };
        let new = parse(&output.stdout);
        let lost = lost_output(&name, &release.json(&name), &new);
        [lost, lost_revisions(release, &new)].concat()
    };
    let recorded: Vec<Command> = release.json(name);
    recorded.into_iter().flat_map(replay).collect()
}

fn lost_output(at: &str, old: &Value, new: &Value) -> Vec<String> {
    let is_report = old.get("schema").is_some();
    if !is_report {
        return lost_values(at, old, new);
    }
    let mut lost = lost_fields(at, &[old], &[new]);
    lost.extend(lost_values(
        at,
        &reported_values(old),
        &reported_values(new),
    ));
    lost
}

fn reported_values(report: &Value) -> Value {
    let mut values = json!({"schema": report["schema"]});
    for (list, keys) in REPORTED_VALUES {
        let rows = report[list].as_array().into_iter().flatten();
        // A case that was skipped may have learnt to run.
        let rows = rows.filter(|row| row["outcome"] != "skip");
        let pick = |row: &Value| keys.iter().map(|key| (*key, row[key].clone())).collect();
        let mut rows: Vec<Value> = rows.map(pick).collect();
        // A report may list them in any order.
        rows.sort_by_key(Value::to_string);
        values[list] = rows.into();
    }
    values
}

/// A stale entry of a baseline that lists its revisions is reported with those and no others.
fn lost_revisions(release: &Release, report: &Value) -> Vec<String> {
    let lost = |stale: &Value| {
        let baseline: Value = toml::from_str(&release.text(stale["file"].as_str()?)).unwrap();
        let mut entries = baseline["accept"].as_array()?.iter();
        let listed = entries
            .find(|it| it["case"] == stale["id"])?
            .get("revisions")?;
        (*listed != stale["revisions"]).then(|| format!("the baseline lists {listed} for {stale}"))
    };
    let stale = report["stale"].as_array().into_iter().flatten();
    stale.filter_map(lost).collect()
}

/// What is not JSON is compared as text, so that a failure shows it.
pub fn parse(bytes: &[u8]) -> Value {
    serde_json::from_slice(bytes).unwrap_or_else(|_| String::from_utf8_lossy(bytes).into())
}

pub fn client() -> reqwest::Client {
    // reqwest wants a provider even though every request here is plain HTTP.
    #[allow(deprecated, reason = "the successor needs CMake to build")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    reqwest::Client::builder().no_proxy().build().unwrap()
}

/// The body of a successful response, or else the status with the body.
pub fn send(request: RequestBuilder) -> Result<String, String> {
    let mut runtime = tokio::runtime::Builder::new_current_thread();
    runtime.enable_all().build().unwrap().block_on(async {
        let response = request.send().await.unwrap();
        let (status, text) = (response.status(), response.text().await.unwrap());
        match status.is_success() {
            true => Ok(text),
            false => Err(format!("{status} {text:.300}")),
        }
    })
}
