//! Turns outcomes into the data of a report, which is safe to print.

use jiff::Timestamp;

use super::rerun;
use crate::config::Config;
use crate::engine::{Case, Suite, Target};
use crate::model::{
    CaseResult, Finding, Level, Outcome, Report, Requirement, Stop, Summary, Verdict,
};
use crate::secret::Scrubber;

pub(crate) fn empty_report(config: &Config) -> Report {
    Report {
        schema: 1,
        program: format!("{} {}", config.program, env!("CARGO_PKG_VERSION")),
        target: config
            .scrubber()
            .line(&config.url[..url::Position::AfterPath]),
        started_at: format!("{:.3}", Timestamp::now()),
        duration_ms: 0,
        revisions: Vec::new(),
        error: None,
        interruption: None,
        unmet: Vec::new(),
        notes: Vec::new(),
        policy: config.policy.clone(),
        summary: Summary::default(),
        cases: Vec::new(),
        stale: Vec::new(),
    }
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
    let scrubber = &target.run.scrubber;
    let (outcome, reason, finding) = match outcome {
        Ok(()) => (Verdict::Pass, None, None),
        Err(Stop::Skip(reason)) => (Verdict::Skip, Some(reason), None),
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
        exchanges: if is_quiet {
            Vec::new()
        } else {
            target.exchanges.take()
        },
        rerun: rerun::command(case, target),
        duration_ms,
        is_excluded: false,
        is_outage: outcome == Verdict::Inconclusive && target.marks.get().met_trouble,
    }
}

/// A failure or a warning. A MUST that only warns says why.
fn weigh(requirement: &Requirement, finding: &mut Finding) -> Verdict {
    let exception = requirement.exception_for(finding);
    let excuse = exception
        .and_then(|exception| exception.only_warns_because)
        .filter(|_| !finding.stands_for_a_failure)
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
        ..
    } = &mut finding;
    for text in [subject, expected, actual].into_iter().chain(hints) {
        *text = scrubber.line(text);
    }
    finding
}
