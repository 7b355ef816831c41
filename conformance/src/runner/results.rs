//! Turns outcomes into the data of a report, which is safe to print.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::time::Duration;

use jiff::Timestamp;

use super::rerun;
use crate::config::Config;
use crate::engine::{Case, Part, Suite, Target};
use crate::model::{
    CaseResult, Exchange, Finding, Level, Outcome, Report, Requirement, Stop, Summary, Verdict,
    severity,
};
use crate::secret::Scrubber;

pub(crate) fn empty_report(config: &Config) -> Report {
    Report {
        schema: 1,
        program: format!("{} {}", config.program, env!("CARGO_PKG_VERSION")),
        target: config.scrubber().line(&match &config.stdio {
            Some(command) if config.package.is_some() => format!("package: {command}"),
            Some(command) => format!("stdio: {command}"),
            None => config.url[..url::Position::AfterPath].to_owned(),
        }),
        started_at: format!("{:.3}", Timestamp::now()),
        duration_ms: 0,
        revisions: Vec::new(),
        error: None,
        interruption: None,
        unmet: Vec::new(),
        notes: Vec::new(),
        policy: config.policy.clone(),
        summary: Summary::default(),
        coverage: None,
        tool_list: None,
        client_runs: Vec::new(),
        cases: Vec::new(),
        stale: Vec::new(),
    }
}

pub(super) fn milliseconds(time: Duration) -> u64 {
    time.as_millis().try_into().unwrap_or(u64::MAX)
}

pub(crate) fn could_not_run(config: &Config, why: &str) -> Report {
    Report {
        error: Some(config.scrubber().line(why)),
        ..empty_report(config)
    }
}

pub(crate) fn case_result(
    suite: &Suite,
    case: &Case,
    target: &Target,
    outcome: Outcome,
    duration_ms: u64,
) -> CaseResult {
    let result_of = |outcome, exchanges| one_result(suite, case, target, outcome, exchanges);
    let mut parts = target.parts.take();
    // A subject that was checked several times has the worst of its outcomes.
    parts.sort_by_key(|part| Reverse(severity(&part.outcome)));
    let mut seen = HashSet::new();
    let stands_alone = |part: &Part| {
        case.requirement.is_for_each_tool && matches!(part.outcome, Err(Stop::Violation(_)))
    };
    parts.retain(|part| seen.insert(part.subject.clone()) || stands_alone(part));
    let result_of_part = |part: Part| CaseResult {
        subject: Some(target.run.scrubber.line(&part.subject)),
        ..result_of(part.outcome, part.exchanges)
    };
    let parts: Vec<_> = parts.into_iter().map(result_of_part).collect();

    let mut whole = result_of(outcome, target.shown.take());
    let mut alike = parts.iter().filter(|part| part.outcome == whole.outcome);
    if let Some(first) = alike
        .next()
        .filter(|_| !matches!(whole.outcome, Verdict::Pass | Verdict::Skip))
    {
        (whole.subject, whole.exchanges) = (first.subject.clone(), first.exchanges.clone());
        let others = Vec::from_iter(alike.filter_map(|part| part.subject.as_deref())).join(", ");
        if let Some(finding) = whole.finding.as_mut().filter(|_| !others.is_empty()) {
            finding
                .hints
                .push(format!("The rule is broken for {others} too."));
        }
    }
    CaseResult {
        duration_ms,
        parts,
        ..whole
    }
}

/// Gives each finding about a tool a result of its own. The tools that pass share one.
pub(super) fn by_tool(whole: CaseResult) -> Vec<CaseResult> {
    let has_a_finding = |result: &CaseResult| result.finding.is_some();
    if !whole.requirement.is_for_each_tool
        || !has_a_finding(&whole)
        || !whole.parts.iter().any(has_a_finding)
    {
        return vec![whole];
    }
    let (mut results, others): (Vec<_>, Vec<_>) = whole.parts.into_iter().partition(has_a_finding);
    let passed = others
        .iter()
        .find(|part| part.outcome == Verdict::Pass)
        .cloned();
    results.extend(passed.map(|first| CaseResult {
        subject: None,
        parts: others,
        ..first
    }));
    results[0].duration_ms = whole.duration_ms;
    results
}

fn one_result(
    suite: &Suite,
    case: &Case,
    target: &Target,
    outcome: Outcome,
    exchanges: Vec<Exchange>,
) -> CaseResult {
    let scrubber = &target.run.scrubber;
    let (outcome, reason, finding) = match outcome {
        Ok(()) => (Verdict::Pass, None, None),
        Err(Stop::Skip(skip)) => (Verdict::Skip, Some(skip.reason), None),
        Err(Stop::Inconclusive(reason)) => (Verdict::Inconclusive, Some(reason), None),
        Err(Stop::Violation(mut finding)) => {
            let verdict = weigh(&case.requirement, &mut finding);
            (verdict, None, Some(scrubbed(*finding, scrubber)))
        }
    };
    let consequence = finding
        .as_ref()
        .map(|finding| case.requirement.consequence_of(finding));
    let is_quiet = matches!(outcome, Verdict::Pass | Verdict::Skip);
    CaseResult {
        id: case.id,
        revision: target.revision,
        subject: None,
        outcome,
        requirement: case.requirement,
        source: suite.source_on(case, target.revision),
        reason: reason.map(|reason| scrubber.line(&reason)),
        finding,
        impact: consequence.map(|it| it.impact),
        clients: consequence.map_or(&[], |it| it.clients),
        blocks: false,
        consequence,
        accepted: None,
        exchanges: if is_quiet { Vec::new() } else { exchanges },
        rerun: rerun::command(suite, case, target),
        duration_ms: 0,
        is_excluded: false,
        parts: Vec::new(),
        is_outage: outcome == Verdict::Inconclusive && target.is_in_doubt(),
    }
}

/// A failure or a warning. A MUST that only warns says why.
fn weigh(requirement: &Requirement, finding: &mut Finding) -> Verdict {
    let exception = requirement.exception_for(finding);
    let excuse = exception
        .and_then(|exception| exception.only_warns_because)
        .filter(|_| !finding.always_fails)
        .or(requirement.only_warns_because);
    finding
        .hints
        .extend(excuse.map(|because| format!("By the letter, this is only a warning. {because}")));
    if requirement.level == Level::Must && excuse.is_none() && !finding.only_warns {
        Verdict::Fail
    } else {
        Verdict::Warn
    }
}

fn scrubbed(mut finding: Finding, scrubber: &Scrubber) -> Finding {
    let Finding {
        subject,
        expected,
        actual,
        hints,
        tools,
        ..
    } = &mut finding;
    for text in [subject, expected, actual]
        .into_iter()
        .chain(hints)
        .chain(tools)
    {
        *text = scrubber.line(text);
    }
    finding
}
