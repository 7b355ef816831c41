//! `--contract` and `init`, through the real binary, on a server built with the Python SDK.

use std::fs;

use sdk_servers::{Fault, NOTES_READ_TOKEN, NOTES_WRITE_TOKEN};
use serde_json::Value;

const NO_HINT: &str = "skip contract/writes/idempotent";
const CONTRACT: &str = "fixtures/contracts/notes.toml";

fn harness(arguments: &[&str]) -> String {
    let mut command = xtask::tool(xtask::binary("mcp-conform").unwrap());
    command.envs([
        ("MCP_TOKEN", NOTES_READ_TOKEN),
        ("MCP_WRITE_TOKEN", NOTES_WRITE_TOKEN),
    ]);
    let output = command
        .args(arguments)
        .args(["--timeout", "60s"])
        .output()
        .unwrap();
    assert_ne!(
        output.status.code(),
        Some(2),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8(output.stdout).unwrap()
}

/// Each case that did not pass, with its outcome.
fn objections(url: &str, contract: &str) -> Vec<String> {
    let flags = [
        "--suite",
        "contract",
        "--allow-writes",
        "--settle",
        "1s",
        "--format",
        "json",
    ];
    let report: Value = serde_json::from_str(&harness(
        &[&["run", url, "--contract", contract], &flags[..]].concat(),
    ))
    .unwrap();
    assert!(report["error"].is_null(), "{report:#}");
    let cases = report["cases"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|case| case["outcome"] != "pass");
    cases
        .map(|case| {
            format!(
                "{} {}",
                case["outcome"].as_str().unwrap(),
                case["id"].as_str().unwrap()
            )
        })
        .collect()
}

#[test]
fn a_draft_calls_nothing_until_it_is_uncommented_and_then_needs_only_a_real_key() {
    let server = sdk_servers::notes(&[]).unwrap();
    let (url, file) = (server.url("/mcp"), tempfile::NamedTempFile::new().unwrap());
    let path = file.path().to_str().unwrap();
    let draft = harness(&["init", &url]);
    insta::assert_snapshot!(draft);

    fs::write(path, &draft).unwrap();
    let outcomes = objections(&url, path);
    assert!(
        outcomes.len() == conformance::suites::CONTRACT.cases().count()
            && outcomes.iter().all(|outcome| outcome.starts_with("skip")),
        "{outcomes:?}"
    );

    let uncommented = draft.replace("\n# ", "\n");
    let finished = uncommented
        .replace("## [read.get_note]", "[read.get_note]")
        .replace(
            "## arguments = { title = \"a value that exists\"",
            "arguments = { title = \"welcome\"",
        )
        .replace("## lookup", "lookup");
    for (text, lookups) in [
        (uncommented, &["skip contract/lookup/unknown-key"][..]),
        (finished, &[]),
    ] {
        fs::write(path, text).unwrap();
        let mut objections = objections(&url, path);
        objections.retain(|it| !is_not_for_a_log(it));
        assert_eq!(
            objections,
            [
                lookups,
                &[
                    "skip contract/staleness/hash",
                    NO_HINT,
                    "skip contract/staleness/hash-after-writes"
                ]
            ]
            .concat()
        );
    }
}

fn is_not_for_a_log(objection: &str) -> bool {
    ["entity", "calls", "reads"]
        .iter()
        .any(|family| objection.starts_with(&format!("skip contract/{family}/")))
}

mod evidence {
    use super::*;

    #[test]
    fn a_short_contract_finds_each_planted_fault_and_passes_once_they_are_fixed() {
        assert!(
            fs::read_to_string(xtask::root().join(CONTRACT))
                .unwrap()
                .lines()
                .count()
                < 30
        );
        let (stored, lost) = (
            "fail contract/validation/no-trace",
            "fail contract/writes/concurrent",
        );
        for (faults, expected) in [
            (&[Fault::WriteBeforeValidate][..], &[stored, NO_HINT][..]),
            (&[Fault::LostWrite], &[lost, NO_HINT]),
            (&[], &[NO_HINT]),
        ] {
            let server = sdk_servers::notes(faults).unwrap();
            let mut objections = objections(&server.url("/mcp"), CONTRACT);
            objections.retain(|it| !is_not_for_a_log(it));
            objections.sort();
            assert_eq!(objections, expected);
        }
    }
}
