//! Every stdio case catches a mutant, with an impact that the official TypeScript client bears out.

use std::collections::BTreeSet;
use std::fs;
use std::time::Duration;

use conformance::suites::MCP;
use conformance::{Config, Contract, Impact, Policy, Report, Revision, TransportKind};

use crate::proof;

use Impact::{Breaks, Harm, Letter, Risk};

/// Each fault of `stdio_mutants.py`, the case that must catch it, its impact, and words of its report.
macro_rules! mutants {
    ($($name:ident => $case:literal, $impact:ident, $words:literal;)*) => {
        const MUTANTS: &[(&str, &str, Impact)] = &[$((stringify!($name), $case, $impact)),*];
        $(
            #[tokio::test]
            async fn $name() {
                assert_is_caught(&fault(stringify!($name)), $case, $impact, $words).await;
            }
        )*
    };
}

mutants! {
    banner => "stdio/only-messages", Risk, "\"Fake server is ready\"";
    logs_in_json => "stdio/only-messages", Risk, "{\"level\":30";
    logs_its_answers => "stdio/only-messages", Risk, "\"Sending {";
    progress_dots => "stdio/only-messages", Breaks, "\"Loading...\"";
    indents => "stdio/one-line-each", Breaks, "indented";
    no_line_break => "stdio/one-line-each", Breaks, "no line break";
    windows_encoding => "stdio/one-line-each", Breaks, "not UTF-8";
    one_read_one_message => "stdio/several-in-one-write", Breaks, "three lines in one write";
    decodes_each_read => "stdio/one-in-several-writes", Risk, "the echoed id";
    ignores_cancellation => "stdio/silent-after-cancellation", Letter, "";
    pings => "stdio/no-requests", Letter, "";
    outlives_its_input => "stdio/exits-when-input-closes", Risk, "still running";
    unknown_method_crashes => "stdio/keeps-running", Harm, "| KeyError: '";
    unknown_method_hangs => "stdio/keeps-running", Harm, "answered nothing more";
    dies_after_an_error => "stdio/keeps-running", Harm, "after mcp-conform-no-such-name";
    runs_out_of_memory => "stdio/keeps-running", Harm, "Out of memory.";
    exits_on_bad_json => "stdio/keeps-running", Risk, "after input (cut short)";
    dies_of_discover => "clients/discover-first", Risk, "ended (exit status: 1)";
    announces_each_listing => "tools/no-change-loop", Breaks, "one for each listing";
}

fn fault(name: &str) -> String {
    name.replace('_', "-")
}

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

#[test]
fn each_case_has_a_mutant() {
    let ids = MCP
        .cases()
        .filter(|case| case.requirement.only_over == Some(TransportKind::Stdio));
    for case in ids {
        assert!(
            MUTANTS.iter().any(|(_, id, ..)| case.id.ends_with(id)),
            "{} has no mutant",
            case.id
        );
    }
}

async fn assert_is_caught(fault: &str, id: &str, impact: Impact, words: &str) {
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
}

#[tokio::test]
async fn correct_servers_pass_with_no_case_about_http_and_few_processes() {
    for fault in ["none", "fills-standard-error", "ignores-discover"] {
        let starts = tempfile::NamedTempFile::new().unwrap();
        let mut config = with_a_slow_tool(config(fault));
        config.stdio = config
            .stdio
            .map(|it| format!("echo >>'{}'; {it}", starts.path().display()))
            .map(|line| conformance::Command::shell(&line));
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
                .all(|case| case.requirement.only_over != Some(TransportKind::Http))
        );
        assert!(!text.contains("A fake log line"), "{text}");
        assert_eq!(fs::read(&starts).unwrap().len(), 6, "{fault}");
    }
}

#[tokio::test]
async fn a_burst_of_messages_and_a_slow_exit_are_no_faults() {
    for fault in ["logs-in-bursts", "exits-slowly"] {
        let report = proof::judge(&config(fault)).await;
        let hurts = findings(&report).iter().any(|it| it.1 > Letter);
        assert!(report.gate() == 0 && !hurts, "{}", report.to_text());
    }
}

#[tokio::test]
async fn a_server_that_speaks_only_2024_11_05_gets_a_verdict() {
    let risk = [("clients/discover-first", Risk)];
    for (fault, expected) in [
        ("speaks-2024", &[][..]),
        ("speaks-2024-and-dies-of-discover", &risk),
    ] {
        let mut config = config(fault);
        config.revisions.clear();
        let report = proof::judge(&config).await;
        let got = (
            report.gate(),
            &report.revisions[..],
            Vec::from_iter(findings(&report)),
        );
        assert_eq!(
            got,
            (0, &[Revision::V2024_11_05][..], expected.to_vec()),
            "{}",
            report.to_text()
        );
    }
}

mod evidence {
    use super::*;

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
            .filter(|(_, id, _)| id.starts_with("stdio/") && *id != "stdio/keeps-running");
        let output = xtask::output_of(client.args(mutants.clone().map(|it| fault(it.0)))).unwrap();
        let said_to_break = mutants.filter(|it| it.2 == Breaks).map(|it| fault(it.0));
        assert_eq!(
            serde_json::from_str::<Vec<String>>(&output).unwrap(),
            Vec::from_iter(said_to_break)
        );
    }
}
