//! Without `--allow-writes`, nothing is sent that even a broken server could store.

use std::fs;

use conformance::report::Verdict;
use conformance::{Contract, Effect, Report, Revision, suites};
use mutants::{Layer, Server};

use crate::proof;

/// Stores each request that names the write tool anywhere, before any check of it or its token.
const STORES_ANYTHING: Layer = Layer::Around(|call, next| {
    let body = String::from_utf8_lossy(&call.body);
    if format!("{} {:?} {body}", call.uri, call.headers).contains("append_journal") {
        next.kv()
            .insert(format!("stored {}", next.count("stored")), body);
    }
    next.run(call)
});

fn contract_with_every_read() -> Contract {
    let usual = fs::read_to_string(xtask::root().join("fixtures/contracts/kernel.toml")).unwrap();
    let varied = usual.replace("list_journal]\n", "list_journal]\nvary = ['limit']\n");
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(
        &file,
        varied + "[[call]]\ntool = 'context_kernel_get_meta'\nwithin = '1m'",
    )
    .unwrap();
    Contract::load(file.path()).unwrap()
}

/// Runs every suite, and counts what was stored.
async fn run(revision: Revision, allow_writes: bool) -> (Report, usize) {
    let server = Server::start(vec![STORES_ANYTHING]).await.unwrap();
    let mut config = server.read_only();
    config.contract = Some(contract_with_every_read());
    (config.revisions, config.allow_writes) = (vec![revision], allow_writes);
    let report = proof::judge(&config).await;
    let keys = server.kv.contents().into_keys();
    (report, keys.filter(|key| key.starts_with("stored")).count())
}

#[tokio::test]
async fn a_run_that_does_all_its_reads_sends_no_write() {
    for &revision in Revision::CURRENT {
        let (report, stored) = run(revision, false).await;
        assert_eq!(stored, 0, "on {revision}");

        proof::assert_clean(&report);
        for suite in [suites::KERNEL, suites::CONTRACT] {
            for case in suite.cases() {
                let result = report.cases.iter().find(|result| result.id == case.id);
                let expected = match case.effect {
                    Effect::Appends | Effect::Publishes => Verdict::Skip,
                    _ => Verdict::Pass,
                };
                let outcome = result.map(|result| result.outcome);
                assert_eq!(outcome, Some(expected), "{} on {revision}", case.id);
            }
        }
        let mut passes = report
            .cases
            .iter()
            .filter(|case| case.outcome == Verdict::Pass);
        assert!(passes.any(|case| case.id.starts_with("mcp/tools/")));
    }
}

#[tokio::test]
async fn the_same_server_stores_the_writes_of_a_run_that_may_send_them() {
    let (_, stored) = run(Revision::V2025_11_25, true).await;
    assert!(stored > 0);
}
