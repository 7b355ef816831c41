//! Runs the cases in the order of their effects, and repeats those that are not yet settled.

use std::rc::Rc;
use std::time::Instant;

use futures::future::join_all;

use super::confirm::{Round, Rounds};
use super::duplicates;
use super::milliseconds_since;
use super::plan::Job;
use super::results::case_result;
use crate::config::Progress;
use crate::engine::{Attempt, Effect, Marks, Run, Target};
use crate::mcp::health;
use crate::model::{CaseResult, Stop, Verdict};

pub(super) struct Finished<'s> {
    /// In the order of the suites.
    pub(super) judged: Vec<Judged<'s>>,
    pub(super) notes: Vec<String>,
}

pub(super) struct Judged<'s> {
    pub(super) job: Job<'s>,
    pub(super) result: CaseResult,
    pub(super) marks: Marks,
}

struct Task<'s> {
    place: usize,
    job: Job<'s>,
    rounds: Rounds,
    duration_ms: u64,
}

pub(super) async fn execute<'s>(run: &Rc<Run>, jobs: &[Job<'s>]) -> Finished<'s> {
    (run.config.on_progress)(Progress::Started { cases: jobs.len() });
    let task = |(place, &job): (usize, &Job<'s>)| Task {
        place,
        job,
        rounds: Rounds::new(job.case),
        duration_ms: 0,
    };
    let mut tasks: Vec<_> = jobs.iter().enumerate().map(task).collect();
    tasks.sort_by_key(|task| task.job.case.effect);

    let concluding = tasks.partition_point(|task| task.job.case.effect != Effect::Concludes);
    let (main, last) = tasks.split_at_mut(concluding);
    for phase in main.chunk_by_mut(|one, next| one.job.case.effect == next.job.case.effect) {
        let mut repeats = 0;
        while phase.iter().any(|task| task.rounds.next().is_some()) {
            run.begin_round(repeats);
            // Starting a process is slow, so only a finding that blocks is worth a new one.
            if let Some(stdio) = &run.stdio
                && phase
                    .iter()
                    .any(|task| task.rounds.awaits_confirming_a_blocker())
            {
                stdio.stop_all().await;
            }
            run_round(run, phase).await;
            repeats += 1;
        }
    }
    health::conclude(run).await;
    run_round(run, last).await;

    tasks.sort_by_key(|task| task.place);
    let (mut judged, mut notes) = (Vec::new(), Vec::new());
    for Task {
        job,
        rounds,
        duration_ms,
        ..
    } in tasks
    {
        let Some((Round { target, outcome }, was_dropped)) = rounds.conclude() else {
            continue;
        };
        let note = format!(
            "{} found something once, and not when it was repeated.",
            job.case.id
        );
        if was_dropped && !notes.contains(&note) {
            notes.push(note);
        }
        let result = CaseResult {
            is_excluded: job.is_excluded,
            ..case_result(job.suite, job.case, &target, outcome, duration_ms)
        };
        let is_doubtful =
            result.outcome == Verdict::Inconclusive && target.attempt != Attempt::Only;
        if job.is_selected
            || job.is_excluded
            || result.finding.is_some()
            || (is_doubtful && target.marks.get().met_trouble)
        {
            judged.push(Judged {
                job,
                result,
                marks: target.marks.get(),
            });
        }
    }
    duplicates::report_each_flaw_once(&mut judged);
    Finished { judged, notes }
}

async fn run_round(run: &Rc<Run>, tasks: &mut [Task<'_>]) {
    for batch in tasks.chunk_by_mut(|one, next| run_together(run, &one.job, &next.job)) {
        join_all(batch.iter_mut().map(|task| attempt(run, task))).await;
    }
}

fn run_together(run: &Run, one: &Job<'_>, next: &Job<'_>) -> bool {
    match one.case.effect {
        // Over stdio, each revision has a process of its own.
        Effect::Disturbs => run.stdio.is_some() && one.case.id == next.case.id,
        Effect::Publishes => false,
        // One suite's refused writes go back into the budget before the next needs them.
        Effect::Appends => one.suite.name == next.suite.name,
        Effect::Reads | Effect::Observes | Effect::Concludes => true,
    }
}

async fn attempt(run: &Rc<Run>, task: &mut Task<'_>) {
    let Some(attempt) = task.rounds.next() else {
        return;
    };
    let (job, started) = (task.job, Instant::now());
    let target = Target {
        attempt,
        ..run.target(Some(job.case), job.revision)
    };
    let outcome = match job.case.effect {
        _ if job.is_excluded => Err(Stop::skip("left out by --exclude")),
        Effect::Appends if !run.config.allow_writes => Err(Stop::skip("needs --allow-writes")),
        Effect::Publishes if run.config.republish.is_none() => Err(Stop::skip("needs --republish")),
        _ => (job.case.run)(&target).await,
    };
    task.duration_ms += milliseconds_since(started);
    task.rounds.push(Round { target, outcome });
    if task.rounds.next().is_none() {
        (run.config.on_progress)(Progress::CaseEnded);
    }
}
