//! The mock's "production": the real Worker on loopback, with the deployed secrets and keys.

use std::fs;

use kernel_worker::keys;
use serde_json::{Value, json};
use tempfile::TempDir;
use xtask::{Running, WranglerDev, free_port, output_of, wrangler};

use crate::cloudflare::{Map, Worker};

pub struct Production {
    /// Keeps serving the old release, as a deploy that did not take would.
    pub is_stuck: bool,
    port: u16,
    release: Option<(Worker, Map, Map)>,
    running: Option<(Running, TempDir)>,
}

impl Production {
    pub fn new() -> Self {
        Self {
            is_stuck: false,
            port: free_port().unwrap(),
            release: None,
            running: None,
        }
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}/mcp", self.port)
    }

    pub fn serve(&mut self, worker: &Worker, vars: &Map, namespace: &Map) {
        let release = Some((worker.clone(), vars.clone(), namespace.clone()));
        if self.is_stuck || namespace.is_empty() || release == self.release {
            return;
        }
        (self.release, self.running) = (release, None);

        let state = TempDir::new().unwrap();
        let pairs: Value = namespace
            .iter()
            .map(|(key, value)| json!({"key": key, "value": value}))
            .collect();
        let file = state.path().join("pairs.json");
        fs::write(&file, pairs.to_string()).unwrap();
        let mut put = wrangler().unwrap();
        put.args(["kv", "bulk", "put"])
            .arg(file)
            .args(["--binding", keys::BINDING]);
        output_of(put.args(["--local", "--persist-to"]).arg(state.path())).unwrap();

        let mut dev = WranglerDev::new("wrangler.toml", state.path())
            .unwrap()
            .port(self.port);
        for (name, value) in worker.secrets.iter().chain(vars) {
            dev = dev.var(name, value);
        }
        if worker.kv.contains_key("OAUTH_KV") {
            dev = dev.arg("--env=oauth");
        }
        self.running = Some((dev.start().unwrap(), state));
    }
}
