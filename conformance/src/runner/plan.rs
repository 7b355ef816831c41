//! Decides which cases run, on which revisions.

use std::rc::Rc;

use super::Selection;
use crate::engine::{Case, Effect, Run, Runs, Suite};
use crate::mcp::{discovery, health, oauth};
use crate::model::{Outcome, Report, Revision, Stop};
use crate::suites::OAUTH;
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
        report.revisions = discovery::discover(run).await?;
    }

    let mut jobs = Vec::new();
    for suite in suites {
        let newest = report
            .revisions
            .last()
            .copied()
            .filter(|_| suite.runs != Runs::OverPlainHttp);
        if suite.cases().any(|case| selection.includes(case))
            && !applies(run, suite, newest).await?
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
    health::stop(run, trouble);
    let steps = suite
        .cases()
        .filter(|case| case.effect == Effect::Concludes);
    Ok(steps
        .map(|case| Job {
            suite,
            case,
            revision: None,
            is_selected: true,
            is_excluded: false,
        })
        .collect())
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

async fn applies(run: &Rc<Run>, suite: &Suite, revision: Option<Revision>) -> Outcome<bool> {
    let is_named = run.config.suites.iter().any(|name| name == suite.name);
    let target = run.target(None, revision);
    let outcome = (suite.applies)(&target).await;
    // Trouble must not make a suite look as if it did not apply.
    let is_in_doubt = target.marks.get().met_trouble && run.config.policy.is_check();
    match outcome {
        Ok(()) => Ok(true),
        Err(Stop::Skip(_)) if !is_named && !is_in_doubt => Ok(false),
        Err(stop) => Err(Stop::inconclusive(format!(
            "for the {} suite, {}",
            suite.name,
            stop.reason()
        ))),
    }
}
