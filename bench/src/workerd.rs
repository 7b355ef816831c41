//! Workers side by side in one `workerd`, started through Miniflare.

use std::fs;

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::json;
use tempfile::NamedTempFile;
use xtask::{Process, root, tool};

use crate::data::Namespace;
use crate::load::{READ_TOKEN, WRITE_TOKEN};
use crate::programs::Bundle;

#[derive(Deserialize)]
pub struct Workerd {
    /// How long it took to start, which includes loading every Worker's script.
    pub startup_ms: f64,
    /// Each Worker's endpoint.
    pub urls: Vec<String>,
    #[serde(skip)]
    process: Option<Process>,
}

impl Workerd {
    /// Each Worker is a bundle and the position of its namespace.
    pub fn start(namespaces: &[&Namespace], workers: &[(&Bundle, usize)]) -> Result<Self> {
        let config: toml::Table = fs::read_to_string(root().join("wrangler.toml"))?.parse()?;
        let workers = workers.iter();
        let workers = workers.map(|(bundle, at)| json!({"bundle": bundle.folder, "namespace": at}));
        let plan = json!({
            "compatibilityDate": config.get("compatibility_date"),
            "secrets": {"READ_TOKEN": READ_TOKEN, "WRITE_TOKEN": WRITE_TOKEN},
            "namespaces": namespaces,
            "workers": workers.collect::<Vec<_>>(),
        });
        let file = NamedTempFile::new()?;
        fs::write(&file, plan.to_string())?;
        let mut node = tool("node");
        let mut process = Process::spawn(node.arg("bench/workerd.ts").arg(file.path()))?;
        process.wait_for_text("} ready\n")?;
        let log = process.log();
        let line = log.lines().find_map(|line| line.strip_suffix(" ready"));
        let mut workerd: Self = serde_json::from_str(line.context("workerd.ts gave no URLs")?)?;
        workerd.process = Some(process);
        Ok(workerd)
    }

    /// The user and system time of all of workerd's threads so far, as Linux counts it.
    pub fn cpu_ms(&self) -> Result<f64> {
        let node = self.process.as_ref().context("it has not started")?.id();
        let children = fs::read_to_string(format!("/proc/{node}/task/{node}/children"));
        let children = children.context("CPU time is read from Linux's /proc")?;
        let is_workerd = |child: &&str| {
            fs::read_to_string(format!("/proc/{child}/comm")).is_ok_and(|it| it == "workerd\n")
        };
        let workerd = children.split_whitespace().find(is_workerd);
        let workerd = workerd.context("Miniflare has no workerd")?;
        let mut nanoseconds = 0.0;
        for thread in fs::read_dir(format!("/proc/{workerd}/task"))? {
            let counts = fs::read_to_string(thread?.path().join("schedstat"))?;
            nanoseconds += counts.split(' ').next().unwrap_or("").parse::<f64>()?;
        }
        Ok(nanoseconds / 1e6)
    }
}
