//! Every stdio case catches a mutant, with an impact that the official TypeScript client bears out.

use std::collections::BTreeSet;
use std::fs;
use std::time::Duration;

use conformance::suites::MCP;
use conformance::{Config, Contract, Impact, Policy, Report, Revision, Transport};
use futures::{StreamExt, stream};

use crate::proof;

use Impact::{Breaks, Harm, Letter, Risk};

/// Each fault of `stdio_mutants.py`, the case that must catch it, its impact, and words of its report.
const MUTANTS: &[(&str, &str, Impact, &str)] = &[
    (
        "banner",
        "stdio/only-messages",
        Risk,
        "\"Fake server is ready\"",
    ),
    ("logs-in-json", "stdio/only-messages", Risk, "{\"level\":30"),
    (
        "logs-its-answers",
        "stdio/only-messages",
        Risk,
        "\"Sending {",
    ),
    (
        "progress-dots",
        "stdio/only-messages",
        Breaks,
        "\"Loading...\"",
    ),
    ("indents", "stdio/one-line-each", Breaks, "indented"),
    (
        "no-line-break",
        "stdio/one-line-each",
        Breaks,
        "no line break",
    ),
    (
        "windows-encoding",
        "stdio/one-line-each",
        Breaks,
        "not UTF-8",
    ),
    (
        "one-read-one-message",
        "stdio/several-in-one-write",
        Breaks,
        "three lines in one write",
    ),
    (
        "decodes-each-read",
        "stdio/one-in-several-writes",
        Risk,
        "the echoed id",
    ),
    (
        "ignores-cancellation",
        "stdio/silent-after-cancellation",
        Letter,
        "",
    ),
    ("pings", "stdio/no-requests", Letter, ""),
    (
        "outlives-its-input",
        "stdio/exits-when-input-closes",
        Risk,
        "still running",
    ),
    (
        "unknown-method-crashes",
        "stdio/keeps-running",
        Harm,
        "| KeyError: '",
    ),
    (
        "unknown-method-hangs",
        "stdio/keeps-running",
        Harm,
        "answered nothing more",
    ),
    (
        "dies-after-an-error",
        "stdio/keeps-running",
        Harm,
        "after mcp-conform-no-such-name",
    ),
    (
        "runs-out-of-memory",
        "stdio/keeps-running",
        Harm,
        "Out of memory.",
    ),
    (
        "dies-of-discover",
        "clients/discover-first",
        Risk,
        "ended (exit status: 1)",
    ),
    (
        "announces-each-listing",
        "tools/no-change-loop",
        Breaks,
        "one for each listing",
    ),
];
const RUNS_AT_ONCE: usize = 4;

fn config(fault: &str) -> Config {
    let mut command = sdk_servers::python("stdio_mutants.py").unwrap();
    let mut config = Config::over_stdio(&sdk_servers::as_shell(command.arg(fault))).unwrap();
    config.policy = Policy::Check {
        strict: false,
        clients: Vec::new(),
    };
    config.timeout = Duration::from_secs(if fault.ends_with("hangs") { 3 } else { 20 });
    config.revisions = vec![Revision::V2025_11_25, Revision::V2026_07_28];
    config
}

fn with_a_slow_tool(mut config: Config) -> Config {
    config.contract =
        Some(Contract::load(&xtask::root().join("fixtures/contracts/slow.toml")).unwrap());
    config
}

/// The findings that the correct server does not have. It is lenient about `_meta`.
fn findings(report: &Report) -> BTreeSet<(&str, Impact)> {
    let cases = report
        .cases
        .iter()
        .filter(|case| !case.id.starts_with("mcp/meta/"));
    cases
        .filter_map(|case| {
            Some((
                case.id.strip_prefix("mcp/").unwrap_or(case.id),
                case.impact?,
            ))
        })
        .collect()
}

#[tokio::test]
async fn each_mutant_is_caught_and_is_said_to_break_clients_only_if_it_does() {
    let ids = MCP
        .cases()
        .filter(|case| case.requirement.only_over == Some(Transport::Stdio));
    for case in ids {
        assert!(
            MUTANTS.iter().any(|(_, id, ..)| case.id.ends_with(id)),
            "{} has no mutant",
            case.id
        );
    }
    let runs = stream::iter(MUTANTS).map(async |&(fault, id, impact, words)| {
        let config = if impact == Letter {
            with_a_slow_tool(config(fault))
        } else {
            config(fault)
        };
        let mut report = proof::judge(&config).await;
        assert_eq!(
            report.gate(),
            u8::from(impact >= Breaks),
            "{fault}: {}",
            report.to_text()
        );
        report.policy = Policy::Run { strict: false };
        let (found, text) = (findings(&report), report.to_text());
        assert!(
            found.contains(&(id, impact)) && text.contains(words),
            "{fault}: {text}"
        );
        assert!(
            found
                .iter()
                .all(|it| [id, "transport/utf-8"].contains(&it.0) || it.1 < Breaks),
            "{fault}: {text}"
        );
    });
    runs.buffer_unordered(RUNS_AT_ONCE).collect::<()>().await;
}

#[test]
fn the_impacts_follow_what_the_typescript_client_does() {
    let server = sdk_servers::python("stdio_mutants.py").unwrap();
    let mut client = sdk_servers::node("clients/stdio.ts").unwrap();
    client
        .arg(server.get_program())
        .args(server.get_args())
        .arg("none");
    let mutants = MUTANTS
        .iter()
        .filter(|(_, id, impact, _)| id.starts_with("stdio/") && *impact != Harm);
    let output = xtask::output_of(client.args(mutants.clone().map(|it| it.0))).unwrap();
    let said_to_break = mutants.filter(|it| it.2 == Breaks).map(|it| it.0);
    assert_eq!(
        serde_json::from_str::<Vec<&str>>(&output).unwrap(),
        Vec::from_iter(said_to_break)
    );
}

#[tokio::test]
async fn correct_servers_pass_with_no_case_about_http_and_few_processes() {
    for fault in ["none", "fills-standard-error", "ignores-discover"] {
        let starts = tempfile::NamedTempFile::new().unwrap();
        let mut config = with_a_slow_tool(config(fault));
        config.stdio = config
            .stdio
            .map(|it| format!("echo >>'{}'; {it}", starts.path().display()));
        config.revisions.clear();
        let report = proof::judge(&config).await;
        let text = report.to_text();
        assert_eq!(
            (
                report.gate(),
                findings(&report),
                report.summary.inconclusive
            ),
            (0, [].into(), 0),
            "{text}"
        );
        assert_eq!(
            report.revisions.len(),
            if fault == "ignores-discover" { 3 } else { 4 }
        );
        assert!(
            report
                .cases
                .iter()
                .all(|case| case.requirement.only_over != Some(Transport::Http))
        );
        assert!(!text.contains("A fake log line"), "{text}");
        assert_eq!(fs::read(&starts).unwrap().len(), 6, "{fault}");
    }
}
