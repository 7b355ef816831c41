//! The verdicts of `check` on pinned releases of public packages.

use std::collections::BTreeSet;
use std::env;
use std::time::Duration;

use anyhow::Result;
use conformance::report::{CaseResult, Verdict};
use conformance::{Config, Contract, Impact, Policy, Report, Revision, suites};
use sdk_servers::pinned;

fn check(url: &str, cases: &[&str]) -> Result<Report> {
    check_with(Config::new(url)?, cases)
}

#[tokio::main(flavor = "current_thread")]
async fn check_with(mut config: Config, cases: &[&str]) -> Result<Report> {
    config.policy = Policy::Check {
        strict: false,
        clients: Vec::new(),
    };
    config.cases = cases.iter().map(|&case| case.to_owned()).collect();
    config.timeout = Duration::from_secs(60);
    config.settle = Duration::ZERO;
    Ok(conformance::run(&config, suites::ALL).await?)
}

fn findings(report: &Report) -> impl Iterator<Item = &CaseResult> {
    report.cases.iter().filter(|case| case.finding.is_some())
}

/// The first of `RUNS` reports, which must all have the same exit code and findings.
fn agreed(run: impl Fn() -> Result<Report>) -> Result<Report> {
    let runs = env::var("RUNS").map_or(Ok(2), |runs| runs.parse::<usize>())?;
    let verdict = |report: &Report| {
        let found = findings(report).map(|case| (case.id, case.revision, case.impact));
        (report.gate(), found.collect::<BTreeSet<_>>())
    };
    let first = run()?;
    for _ in 1..runs {
        let next = run()?;
        assert_eq!(verdict(&next), verdict(&first), "{}", next.to_text());
    }
    Ok(first)
}

#[track_caller]
fn assert_passes_on_one_screen(report: &Report) {
    let text = report.to_text();
    assert_eq!(report.gate(), 0, "{text}");
    assert!(text.lines().count() <= 25, "{text}");
}

#[test]
fn python_sdk_1_30_breaks_only_the_letter() -> Result<()> {
    let server = pinned::python_sdk("1.30")?;
    let report = agreed(|| check(&server.url("/mcp"), &[]))?;
    assert_passes_on_one_screen(&report);
    let impacts: BTreeSet<_> = findings(&report).map(|case| case.impact).collect();
    assert_eq!(impacts, [Some(Impact::Letter)].into());
    assert_eq!(report.exit_code(false), 1, "`run` still fails it");
    Ok(())
}

#[test]
fn mcp_proxy_has_nothing_that_blocks() -> Result<()> {
    let server = pinned::proxied_memory()?;
    let report = agreed(|| check(&server.url("/mcp"), &[]))?;
    assert_passes_on_one_screen(&report);
    assert!(
        report
            .revisions
            .iter()
            .any(|it| it.as_str() == "2026-07-28")
    );
    Ok(())
}

#[test]
fn a_shared_hono_transport_has_one_finding_a_flaw_and_no_case_disturbs_another() -> Result<()> {
    const GET: &str = "mcp/streams/get";
    let server = pinned::hono()?;
    let full = agreed(|| check(&server.url("/mcp"), &[]))?;
    assert_passes_on_one_screen(&full);

    let alone = agreed(|| check(&server.url("/mcp"), &[GET]))?;
    for report in [&full, &alone] {
        let results = report.cases.iter().filter(|case| case.id == GET);
        let outcomes: Vec<_> = results.map(|case| case.outcome).collect();
        assert_eq!(outcomes, [Verdict::Pass; 3], "{}", report.to_text());
    }

    let about_a_202 = findings(&full).filter(|case| {
        let finding = case.finding.as_ref();
        finding.is_some_and(|finding| finding.actual.starts_with("202"))
    });
    let ids: BTreeSet<_> = about_a_202.map(|case| case.id).collect();
    assert_eq!(ids, ["mcp/transport/notification-202"].into());
    Ok(())
}

#[test]
fn a_contract_shows_that_a_shared_hono_transport_mixes_up_answers() -> Result<()> {
    const SAME_ID: &str = "mcp/sessions/same-request-id";
    let server = pinned::hono()?;
    let mut config = Config::new(&server.url("/mcp"))?;
    config.contract = Some(Contract::load(
        &xtask::root().join("fixtures/contracts/greet.toml"),
    )?);
    config.revisions = vec![Revision::V2025_11_25];
    let report = agreed(|| check_with(config.clone(), &[SAME_ID]))?;
    let blocking = findings(&report).filter(|case| case.blocks);
    let blocking: Vec<_> = blocking.map(|case| (case.id, case.impact)).collect();
    assert_eq!(
        blocking,
        [(SAME_ID, Some(Impact::Harm))],
        "{}",
        report.to_text()
    );
    Ok(())
}

/// Each run needs a new process, since the last one is dead. `/mcp` redirects to `/mcp/`.
fn assert_a_delete_kills_python_sdk_1_9_4(cases: &[&str]) -> Result<()> {
    let report = agreed(|| check(&pinned::python_sdk("1.9.4")?.url("/mcp/"), cases))?;
    let text = report.to_text();
    assert_eq!(report.gate(), 1, "{text}");
    let blocking = findings(&report).filter(|case| case.blocks);
    let blocking: Vec<_> = blocking.map(|case| (case.id, case.impact)).collect();
    let death = ("mcp/lifecycle/still-answers", Some(Impact::Harm));
    assert_eq!(blocking, [death], "{text}");
    assert!(text.contains("DELETE"), "{text}");
    Ok(())
}

#[test]
fn a_full_run_names_the_delete_that_kills_python_sdk_1_9_4() -> Result<()> {
    assert_a_delete_kills_python_sdk_1_9_4(&[])
}

#[test]
fn a_run_of_one_case_names_the_delete_that_kills_python_sdk_1_9_4() -> Result<()> {
    assert_a_delete_kills_python_sdk_1_9_4(&["mcp/tools/list"])
}
