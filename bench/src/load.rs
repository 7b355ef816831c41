//! One request, sent once to check its answer or over and over by `wrk`.

use anyhow::{Result, ensure};
use reqwest::header::HeaderMap;
use serde::Deserialize;
use serde_json::{Value, json};
use xtask::{output_of, tool};

pub const READ_TOKEN: &str = "read-token-for-the-benchmarks-only";
pub const WRITE_TOKEN: &str = "write-token-for-the-benchmarks-only";

const SECONDS_OF_LOAD: u32 = 2;
const FEWEST_REQUESTS: u32 = 3;

pub struct Call {
    headers: [(&'static str, String); 4],
    body: String,
    client: reqwest::Client,
}

pub struct Answer {
    pub headers: HeaderMap,
    /// A tool's first block of text.
    pub text: String,
}

#[derive(Deserialize)]
pub struct Load {
    requests: u32,
    micros: f64,
    median_micros: f64,
    errors: u32,
}

impl Load {
    pub fn per_second(&self) -> f64 {
        f64::from(self.requests) / self.micros * 1e6
    }

    pub fn median_ms(&self) -> f64 {
        self.median_micros / 1e3
    }
}

impl Call {
    /// `tool` is the name without its `context_kernel_` prefix.
    pub fn new(tool: &str, arguments: Value) -> Self {
        let is_journal = tool.ends_with("_journal");
        let token = if is_journal { WRITE_TOKEN } else { READ_TOKEN };
        let params = json!({"name": format!("context_kernel_{tool}"), "arguments": arguments});
        Self::request(token, "tools/call", params)
    }

    pub fn request(token: &str, method: &str, params: Value) -> Self {
        let body = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
        Self {
            headers: [
                ("accept", "application/json, text/event-stream".to_owned()),
                ("authorization", format!("Bearer {token}")),
                ("content-type", "application/json".to_owned()),
                ("mcp-protocol-version", "2025-11-25".to_owned()),
            ],
            body: body.to_string(),
            client: reqwest::Client::new(),
        }
    }

    async fn send(&self, url: &str) -> Result<reqwest::Response> {
        let mut request = self.client.post(url).body(self.body.clone());
        for (name, value) in &self.headers {
            request = request.header(*name, value);
        }
        Ok(request.send().await?.error_for_status()?)
    }

    /// For a call that [`Call::once`] has checked, where parsing would outlast the answer.
    pub async fn unparsed(&self, url: &str) -> Result<()> {
        self.send(url).await?.bytes().await?;
        Ok(())
    }

    /// A refusal is an error, since it would be timed as a fast success.
    pub async fn once(&self, url: &str) -> Result<Answer> {
        let response = self.send(url).await?;
        let headers = response.headers().clone();
        let reply: Value = response.json().await?;
        let result = &reply["result"];
        let succeeded = result.is_object() && result["isError"] != true;
        ensure!(succeeded, "{} got {reply}", self.body);
        let text = result["content"][0]["text"].as_str();
        let text = text.unwrap_or_default().to_owned();
        Ok(Answer { headers, text })
    }

    /// Runs `wrk`, again and for longer if the Worker is too slow to answer a few times.
    pub fn load(&self, url: &str, connections: u32) -> Result<Load> {
        let mut seconds = SECONDS_OF_LOAD;
        loop {
            let mut wrk = tool("wrk");
            wrk.args(["--threads=1", "--timeout=60", "--script=bench/post.lua"]);
            wrk.arg(format!("--connections={connections}"));
            wrk.arg(format!("--duration={seconds}"));
            for (name, value) in &self.headers {
                wrk.arg(format!("--header={name}: {value}"));
            }
            let printed = output_of(wrk.args([url, "--", &self.body]))?;
            let load: Load = serde_json::from_str(printed.lines().last().unwrap_or_default())?;
            ensure!(load.errors == 0, "requests failed under load:\n{printed}");
            if load.requests >= FEWEST_REQUESTS {
                return Ok(load);
            }
            ensure!(seconds < 60, "{url} hardly answers:\n{printed}");
            seconds *= 2;
        }
    }
}
