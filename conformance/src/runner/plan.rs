//! Decides which cases run, on which revisions.

use std::rc::Rc;

use super::Selection;
use crate::engine::{Case, Effect, Run, Runs, Suite, Target};
use crate::history::Asker;
use crate::mcp::{discovery, oauth};
use crate::model::{Input, Outcome, Report, Revision, Stop};
use crate::suites::package::{Failure, diagnose};
use crate::suites::{OAUTH, PACKAGE};
use crate::transport::Trouble;

/// One case on one revision.
#[derive(Clone, Copy)]
pub(super) struct Job<'s> {
    pub(super) suite: &'s Suite,
    pub(super) case: &'static Case,
    pub(super) revision: Option<Revision>,
    /// A case that watches the whole run is reported if it finds something, even if not selected.
    pub(super) is_selected: bool,
    pub(super) is_excluded: bool,
}

pub(super) async fn plan<'s>(
    run: &Rc<Run>,
    suites: &'s [Suite],
    selection: &Selection<'s>,
    report: &mut Report,
) -> Outcome<Vec<Job<'s>>> {
    if let Err(stop) = oauth::sign_in(run).await {
        return failed_sign_in(run, suites, stop);
    }
    if selection
        .cases
        .iter()
        .all(|(suite, _)| suite.runs == Runs::OverPlainHttp)
    {
        discovery::reach(run).await?;
    } else {
        match discovery::discover(run).await {
            Ok(revisions) => report.revisions = revisions,
            Err(stop) => return failed_start(run, suites, selection, stop),
        }
    }

    let mut jobs = Vec::new();
    for suite in suites {
        let newest = report
            .revisions
            .last()
            .copied()
            .filter(|_| suite.runs != Runs::OverPlainHttp);
        if suite.cases().any(|case| selection.includes(case))
            && !applies(run, suite, newest, report).await?
        {
            continue;
        }
        for case in suite.cases() {
            if case
                .requirement
                .only_over
                .is_some_and(|it| it != run.config.transport())
            {
                continue;
            }
            let is_selected = selection.includes(case);
            if !is_selected && !matches!(case.effect, Effect::Observes | Effect::Concludes) {
                continue;
            }
            jobs.extend(
                revisions_for(suite, case, &report.revisions)
                    .into_iter()
                    .map(|revision| Job {
                        suite,
                        case,
                        revision,
                        is_selected,
                        is_excluded: selection.excludes(case),
                    }),
            );
        }
    }
    Ok(jobs)
}

/// A step that failed by the server's fault is a finding, and the only cases left are the steps.
fn failed_sign_in<'s>(run: &Run, suites: &'s [Suite], stop: Stop) -> Outcome<Vec<Job<'s>>> {
    let trouble = Trouble::SignInFailed(stop.reason());
    let suite = suites.iter().find(|suite| suite.name == OAUTH.name);
    let (Stop::Violation(_), Some(suite)) = (stop, suite) else {
        return Err(trouble.into());
    };
    run.connection.stop(trouble);
    Ok(steps(suite, |_| false))
}

/// The same for a stdio server that did not start.
fn failed_start<'s>(
    run: &Run,
    suites: &'s [Suite],
    selection: &Selection<'s>,
    stop: Stop,
) -> Outcome<Vec<Job<'s>>> {
    let suite = suites.iter().find(|suite| suite.name == PACKAGE.name);
    match (diagnose(run), suite) {
        (Some(Failure::Excused(why)), _) => Err(Stop::Inconclusive(why)),
        (Some(Failure::Fault(..)), Some(suite)) => {
            run.connection.stop(Trouble::DidNotStart);
            Ok(steps(suite, |case| selection.excludes(case)))
        }
        _ => Err(stop),
    }
}

fn steps(suite: &Suite, is_excluded: impl Fn(&Case) -> bool) -> Vec<Job<'_>> {
    let steps = suite
        .cases()
        .filter(|case| case.effect == Effect::Concludes);
    let job = |case| Job {
        suite,
        case,
        revision: None,
        is_selected: true,
        is_excluded: is_excluded(case),
    };
    steps.map(job).collect()
}

fn revisions_for(suite: &Suite, case: &Case, tested: &[Revision]) -> Vec<Option<Revision>> {
    let concerns = |revision: &&Revision| case.requirement.revisions.contains(revision);
    let revisions: Vec<_> = match (suite.runs, case.effect) {
        (Runs::OverPlainHttp, _) => return vec![None],
        (Runs::OnNewestRevision, _) => tested.last().filter(concerns).into_iter().collect(),
        (Runs::OnEachRevision, Effect::Concludes) => {
            tested.iter().rfind(concerns).into_iter().collect()
        }
        (Runs::OnEachRevision, _) => tested.iter().filter(concerns).collect(),
    };
    revisions.into_iter().copied().map(Some).collect()
}

async fn applies(
    run: &Rc<Run>,
    suite: &Suite,
    revision: Option<Revision>,
    report: &mut Report,
) -> Outcome<bool> {
    let (config, target) = (&run.config, Target::new(run, Asker::Run, revision));
    let outcome = match suite.input {
        Some(Input::Contract) if config.contract.is_none() => {
            Err(Stop::skip("it needs --contract"))
        }
        Some(Input::Calls) if !config.calls.are_asked_for() => {
            Err(Stop::skip("it needs --call-tools"))
        }
        Some(Input::Clients) if config.run_clients.is_empty() => {
            Err(Stop::skip("it needs --run-client"))
        }
        Some(Input::Snapshot) if config.snapshot.is_none() => {
            Err(Stop::skip("it needs --snapshot"))
        }
        _ => (suite.applies)(&target).await,
    };
    let Err(stop) = outcome else {
        return Ok(true);
    };
    let why = format!("for the {} suite, {}", suite.name, stop.reason());
    if !matches!(stop, Stop::Skip(_)) || config.suites.iter().any(|name| name == suite.name) {
        return Err(Stop::Inconclusive(why));
    }
    // Trouble must not make a suite look as if it did not apply. It may be a finding of another suite.
    if target.is_in_doubt() {
        report.unmet.push(run.scrubber.line(&format!(
            "It could not be told whether a suite applies: {why}."
        )));
    }
    Ok(false)
}
