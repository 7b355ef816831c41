//! Runs the selected cases and gathers the report.

mod rerun;
mod results;
mod selection;

use std::rc::Rc;
use std::time::Instant;

use futures::future::join_all;

pub(crate) use self::results::{case_result, could_not_run, empty_report};
use self::selection::Selected;
pub(crate) use self::selection::{no_such_case, select};
use crate::config::{Config, Progress};
use crate::engine::{Case, Effect, Run, Runs, Suite};
use crate::mcp::{close_sessions, discovery};
use crate::model::{CaseResult, Outcome, Report, Revision, Stop, UsageError, Verdict};

/// One case on one revision.
#[derive(Clone, Copy)]
struct Job<'s> {
    suite: &'s Suite,
    case: &'static Case,
    revision: Option<Revision>,
    /// An audit that the user left out is still reported if some reply broke its rule.
    is_selected: bool,
}

/// Judges the server at `config.url`. A server that cannot be tested is a report too.
pub async fn run(config: &Config, suites: &[Suite]) -> Result<Report, UsageError> {
    let selected = select(suites, &config.suites, &config.cases)?;
    let run = Run::new(config)?;
    let started = Instant::now();
    let mut report = empty_report(config);

    let planned = plan(&run, suites, &selected, &mut report).await;
    match &planned {
        Ok(jobs) => report.set_cases(execute(&run, jobs).await),
        Err(stop) => report.error = Some(run.scrubber.line(&stop.reason())),
    }
    close_sessions(&run).await;
    if planned.is_ok_and(|jobs| !jobs.iter().any(|job| job.is_selected)) {
        return Err(UsageError(
            "no selected case applies to this server or to the revisions that it speaks".into(),
        ));
    }
    report.duration_ms = milliseconds_since(started);
    Ok(report)
}

async fn plan<'s>(
    run: &Rc<Run>,
    suites: &'s [Suite],
    selected: &Selected<'s>,
    report: &mut Report,
) -> Outcome<Vec<Job<'s>>> {
    if selected
        .iter()
        .all(|(suite, _)| suite.runs == Runs::OverPlainHttp)
    {
        discovery::reach(run).await?;
    } else {
        report.revisions = discovery::discover(run).await?;
    }

    let mut jobs = Vec::new();
    for suite in suites {
        let revisions: Vec<_> = match suite.runs {
            Runs::OnEachRevision => report.revisions.iter().copied().map(Some).collect(),
            Runs::OnNewestRevision => vec![report.revisions.last().copied()],
            Runs::OverPlainHttp => vec![None],
        };
        let is_selected = |case: &Case| selected.iter().any(|(_, chosen)| chosen.id == case.id);
        if suite.cases().any(is_selected)
            && !applies(run, suite, revisions.last().copied().flatten()).await?
        {
            continue;
        }
        for case in suite
            .cases()
            .filter(|case| is_selected(case) || case.effect == Effect::Observes)
        {
            let concerns = |revision: &&Option<Revision>| {
                revision.is_none_or(|revision| case.requirement.revisions.contains(&revision))
            };
            let is_selected = is_selected(case);
            jobs.extend(revisions.iter().filter(concerns).map(|&revision| Job {
                suite,
                case,
                revision,
                is_selected,
            }));
        }
    }
    Ok(jobs)
}

async fn applies(run: &Rc<Run>, suite: &Suite, revision: Option<Revision>) -> Outcome<bool> {
    let is_named = run.config.suites.iter().any(|name| name == suite.name);
    match (suite.applies)(&run.target(None, revision)).await {
        Ok(()) => Ok(true),
        Err(Stop::Skip(_)) if !is_named => Ok(false),
        Err(stop) => Err(Stop::inconclusive(format!(
            "for the {} suite, {}",
            suite.name,
            stop.reason()
        ))),
    }
}

async fn execute(run: &Rc<Run>, jobs: &[Job<'_>]) -> Vec<CaseResult> {
    (run.config.on_progress)(Progress::Started { cases: jobs.len() });
    let mut numbered: Vec<_> = jobs.iter().enumerate().collect();
    numbered.sort_by_key(|(_, job)| job.case.effect);

    let mut results = Vec::new();
    for batch in numbered.chunk_by(|(_, one), (_, next)| run_together(one, next)) {
        results.extend(
            join_all(
                batch
                    .iter()
                    .map(async |&(number, job)| (number, job, judge(run, job).await)),
            )
            .await,
        );
    }

    results.sort_by_key(|(number, ..)| *number);
    let is_reported = |job: &Job<'_>, result: &CaseResult| {
        job.is_selected || matches!(result.outcome, Verdict::Fail | Verdict::Warn)
    };
    results
        .into_iter()
        .filter_map(|(_, job, result)| is_reported(job, &result).then_some(result))
        .collect()
}

fn run_together(one: &Job<'_>, next: &Job<'_>) -> bool {
    one.case.effect == next.case.effect
        && match one.case.effect {
            Effect::Publishes | Effect::Disturbs => false,
            // One suite's refused writes go back into the budget before the next needs them.
            Effect::Appends => one.suite.name == next.suite.name,
            Effect::Reads | Effect::Observes => true,
        }
}

async fn judge(run: &Rc<Run>, job: &Job<'_>) -> CaseResult {
    let started = Instant::now();
    let target = run.target(Some(job.case), job.revision);
    let outcome = match job.case.effect {
        Effect::Appends if !run.config.allow_writes => Err(Stop::skip("needs --allow-writes")),
        Effect::Publishes if run.config.republish.is_none() => Err(Stop::skip("needs --republish")),
        _ => (job.case.run)(&target).await,
    };
    (run.config.on_progress)(Progress::CaseEnded);
    case_result(
        job.suite,
        job.case,
        &target,
        outcome,
        milliseconds_since(started),
    )
}

fn milliseconds_since(start: Instant) -> u64 {
    start.elapsed().as_millis().try_into().unwrap_or(u64::MAX)
}
