//! What the `mcp` suite finds in servers on the real SDKs.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::time::Duration;

use anyhow::Result;
use conformance::report::Verdict;
use conformance::{Config, Policy, Report, Secret, suites};
use sdk_servers::{SERVERS, SdkServer};

/// Each failure that an SDK has, with the clause that it breaks. Any other is a false alarm until
/// someone has checked it against the specification and added it here.
const THEIR_FAULTS: &[(&str, &str, &str)] = &[
    ("python", "mcp/transport/batch-requests", NO_BATCHES),
    ("fastmcp", "mcp/transport/batch-requests", NO_BATCHES),
    ("rmcp", "mcp/transport/batch-requests", NO_BATCHES),
];
const NO_BATCHES: &str = "It agrees to 2025-03-26 and answers a batch with -32600. That revision \
    (Base Protocol, Batching) says implementations \"MUST support receiving JSON-RPC batches\".";

#[tokio::main(flavor = "current_thread")]
async fn judge(sdk: &SdkServer) -> Result<Report> {
    let server = sdk.start()?;
    let mut config = Config::new(&server.url("/mcp"))?;
    config.token = sdk.token.map(Secret::new);
    config.policy = Policy::Check {
        strict: false,
        clients: Vec::new(),
    };
    config.timeout = Duration::from_secs(60);
    Ok(conformance::run(&config, suites::ALL).await?)
}

/// One line for each failure and warning, with the revisions that have it.
pub fn findings(report: &Report) -> String {
    let mut revisions = BTreeMap::<_, Vec<_>>::new();
    for case in &report.cases {
        if let (Verdict::Fail | Verdict::Warn, Some(revision)) = (case.outcome, case.revision) {
            revisions
                .entry((case.outcome, case.id))
                .or_default()
                .push(revision.as_str());
        }
    }
    let spoken: Vec<_> = report
        .revisions
        .iter()
        .map(|revision| revision.as_str())
        .collect();
    let mut text = format!("speaks {}\n", spoken.join(" "));
    for ((outcome, id), revisions) in revisions {
        writeln!(text, "{outcome} {id:42} {}", revisions.join(" ")).unwrap();
    }
    text
}

fn assert_only_their_faults(sdk: &SdkServer, report: &Report) {
    let (name, text) = (sdk.name, report.to_text());
    assert_eq!(
        (&report.error, report.summary.inconclusive),
        (&None, 0),
        "{name}: {text}"
    );
    let failures = report
        .cases
        .iter()
        .filter(|case| case.outcome == Verdict::Fail);
    let failed: BTreeSet<_> = failures.map(|case| case.id).collect();
    let theirs = THEIR_FAULTS
        .iter()
        .filter(|(prefix, ..)| name.starts_with(prefix));
    let backed: BTreeSet<_> = theirs.map(|(_, id, _)| *id).collect();
    assert_eq!(failed, backed, "{name}: {text}");
}

fn assert_has_its_known_findings_and_none_that_blocks(name: &str) -> Result<()> {
    let sdk = SERVERS
        .iter()
        .find(|sdk| sdk.name.replace('-', "_") == name);
    let sdk = sdk.unwrap();
    let report = judge(sdk)?;
    assert_only_their_faults(sdk, &report);
    let text = report.to_text();
    assert_eq!(report.gate(), 0, "{text}");
    assert!(text.lines().count() <= 25, "{text}");
    insta::assert_snapshot!(sdk.name, findings(&report));
    Ok(())
}

macro_rules! servers {
    ($($name:ident)*) => {
        const TESTED: &[&str] = &[$(stringify!($name)),*];
        $(
            #[test]
            fn $name() -> Result<()> {
                assert_has_its_known_findings_and_none_that_blocks(stringify!($name))
            }
        )*
    };
}

// One for each official SDK.
servers! { typescript_v1_sessions_sse typescript_v2_stateless_sse python_sessions_sse rmcp_stateless_json }

mod evidence {
    use super::*;

    #[test]
    fn the_other_configurations() -> Result<()> {
        let names = SERVERS.iter().map(|sdk| sdk.name.replace('-', "_"));
        let mut others = names.filter(|name| !TESTED.contains(&name.as_str()));
        others.try_for_each(|name| assert_has_its_known_findings_and_none_that_blocks(&name))
    }
}
