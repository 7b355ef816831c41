//! Decides which cases run, on which revisions.

use std::rc::Rc;

use super::Selection;
use crate::engine::{Case, Effect, Run, Runs, Suite};
use crate::mcp::discovery;
use crate::model::{Outcome, Report, Revision, Stop};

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
