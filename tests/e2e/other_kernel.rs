//! The `kernel` suite on an implementation that shares no code with ours.

use std::time::Duration;

use conformance::report::Verdict;
use conformance::{Artifacts, Config, Secret, suites};
use xtask::{Kernel, WranglerDev};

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
}
