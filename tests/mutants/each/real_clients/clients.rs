//! The official clients. Those of one language share a process for all their visits.

use std::fs;
use std::process::Command;

use conformance::Revision::{self, V2025_11_25, V2026_07_28};
use mutants::READ_TOKEN;

use super::rust_client;
use super::visit::{ARGUMENT, AT_ONCE, MAX_PAGES, Mode, Plan, PlannedVisit, STEP_SECONDS, Visit};

#[derive(Debug, PartialEq)]
pub struct Client {
    pub name: &'static str,
    pub language: Language,
    /// What it speaks with a server that has every revision.
    pub revision: Revision,
    mode: Mode,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Language {
    TypeScript,
    Python,
    Rust,
}

/// In the order of the page's columns.
pub const CLIENTS: &[Client] = &[
    Client::new("TypeScript 1", Language::TypeScript, Mode::V1),
    Client::new("TypeScript 2", Language::TypeScript, Mode::Legacy),
    Client::new("Python", Language::Python, Mode::Legacy),
    Client::new("Rust", Language::Rust, Mode::Legacy),
    Client::new("TypeScript 2, stateless", Language::TypeScript, Mode::Auto),
    Client::new("Python, stateless", Language::Python, Mode::Auto),
    Client::new("Rust, stateless", Language::Rust, Mode::Auto),
];

impl Client {
    const fn new(name: &'static str, language: Language, mode: Mode) -> Self {
        let revision = match mode {
            Mode::V1 | Mode::Legacy => V2025_11_25,
            Mode::Auto => V2026_07_28,
        };
        Self {
            name,
            language,
            revision,
            mode,
        }
    }
}

/// `urls` has a URL for each of [`CLIENTS`] in turn, for one server after another.
pub async fn visit_each(urls: &[&str]) -> Vec<Vec<Visit>> {
    xtask::setup("node").unwrap();
    xtask::setup("python").unwrap();
    let (node, python) = (
        xtask::tool("node"),
        xtask::tool(xtask::root().join(".tools/python/bin/python")),
    );
    let (typescript, python, rust) = tokio::join!(
        run_script(node, "ordinary-use.ts", plan(urls, Language::TypeScript)),
        run_script(python, "ordinary_use.py", plan(urls, Language::Python)),
        rust_client::visit_all(plan(urls, Language::Rust)),
    );
    let mut by_language = [typescript, python, rust].map(Vec::into_iter);
    let mut next = |client: &Client| by_language[client.language as usize].next().unwrap();
    urls.chunks(CLIENTS.len())
        .map(|_| CLIENTS.iter().map(&mut next).collect())
        .collect()
}

fn plan<'a>(urls: &[&'a str], language: Language) -> Plan<'a> {
    let visits = urls.iter().zip(CLIENTS.iter().cycle());
    let visits = visits.filter(|(_, client)| client.language == language);
    let visits = visits.map(|(url, client)| PlannedVisit {
        url,
        mode: client.mode,
    });
    Plan {
        visits: visits.collect(),
        at_once: AT_ONCE,
        step_seconds: STEP_SECONDS,
        max_pages: MAX_PAGES,
        argument: ARGUMENT,
    }
}

async fn run_script(mut interpreter: Command, script: &str, plan: Plan<'_>) -> Vec<Visit> {
    let folder = tempfile::tempdir().unwrap();
    let [input, output] = ["plan.json", "visits.json"].map(|name| folder.path().join(name));
    fs::write(&input, serde_json::to_vec(&plan).unwrap()).unwrap();
    let script = xtask::root().join("fixtures/servers/clients").join(script);
    interpreter
        .args([&script, &input, &output])
        .env("MCP_TOKEN", READ_TOKEN);
    let run = tokio::task::spawn_blocking(move || xtask::output_of(&mut interpreter));
    run.await.unwrap().unwrap();
    serde_json::from_slice(&fs::read(output).unwrap()).unwrap()
}
