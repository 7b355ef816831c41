//! The `kernel` suite, and `pull`, on an implementation that shares no code with ours.

use std::fs;
use std::time::Duration;

use conformance::report::Verdict;
use conformance::{Artifacts, Config, Secret, suites};
use serde_json::Value;
use tempfile::TempDir;
use xtask::{Kernel, WranglerDev, binary, output_of, tool};

/// The benchmarks' peer keeps only an index, so whether it loses a note is a matter of timing.
const RACY: &str = "kernel/journal/concurrent-appends";

#[tokio::test]
async fn a_kernel_on_the_typescript_sdk_gets_only_the_findings_that_it_deserves() {
    let ours = Kernel::start().unwrap();
    drop(ours.server);
    let peer = WranglerDev::new("wrangler.toml", &ours.state).unwrap();
    let peer = peer
        .entry("bench/workers/peer.ts")
        .arg("--define=TUNED:false");
    let peer = peer
        .var("READ_TOKEN", &ours.read_token)
        .var("WRITE_TOKEN", &ours.write_token);
    let peer = peer.start().unwrap();

    let mut config = Config::new(&peer.url("/mcp")).unwrap();
    config.token = Some(Secret::new(&ours.read_token));
    config.write_token = Some(Secret::new(&ours.write_token));
    config.expect = Some(Artifacts::load(&ours.artifacts).unwrap());
    config.suites = vec!["kernel".into()];
    config.allow_writes = true;
    (config.timeout, config.settle) = (Duration::from_secs(60), Duration::from_secs(1));
    let report = conformance::run(&config, suites::ALL).await.unwrap();

    let is_finding = |outcome| !matches!(outcome, Verdict::Pass | Verdict::Skip);
    let findings = report
        .cases
        .iter()
        .filter(|case| is_finding(case.outcome) && case.id != RACY);
    let findings: Vec<_> = findings
        .map(|case| format!("{} {}", case.outcome, case.id))
        .collect();
    let deserved = [
        "warn kernel/auth/not-cacheable",
        "warn kernel/validation/refuses-whitespace-server",
        "warn kernel/validation/refuses-whitespace-note",
        "warn kernel/journal/since-malformed",
    ];
    assert_eq!(findings, deserved, "{}", report.to_text());

    a_pull_moves_out_of_it(&peer.url("/mcp"), &ours.read_token, &ours.write_token);
}

fn a_pull_moves_out_of_it(url: &str, read_token: &str, write_token: &str) {
    let folder = TempDir::new().unwrap();
    let run = |words: &[&str]| {
        let mut command = tool(binary("context-kernel").unwrap());
        command.env("MCP_TOKEN", read_token);
        command.env("MCP_WRITE_TOKEN", write_token);
        output_of(command.args(words).current_dir(&folder)).unwrap()
    };
    run(&["pull", url, "--out", "."]);
    // This fails unless every section, and the whole, has the hash that the server has.
    run(&["status", url]);

    let journal = fs::read_to_string(folder.path().join("journal.jsonl")).unwrap();
    let notes: Vec<Value> = journal.lines().map(|it| it.parse().unwrap()).collect();
    let is_from_the_suite = |note: &Value| note["tags"][0] == "mcp-conform";
    assert!(notes.iter().any(is_from_the_suite), "{journal}");
}
