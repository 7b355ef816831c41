//! Runs the cases in the order of their effects, and repeats those that are not yet settled.

use std::rc::Rc;
use std::time::{Duration, Instant};

use futures::future::join_all;

use super::confirm::{Round, Rounds};
use super::merge;
use super::plan::Job;
use super::results::{case_result, milliseconds};
use crate::config::Progress;
use crate::engine::{Effect, Run, Target};
use crate::history::Asker;
use crate::model::{CaseResult, Outcome, Stop, Verdict};

pub(super) struct Judged<'s> {
    pub(super) job: Job<'s>,
    pub(super) result: CaseResult,
    /// The variable of the token for want of which it was skipped.
    pub(super) unset_variable: Option<&'static str>,
}

struct Task<'s> {
    place: usize,
    job: Job<'s>,
    rounds: Rounds,
    time: Duration,
}

/// Returns the results in the order of the suites.
pub(super) async fn execute<'s>(run: &Rc<Run>, jobs: &[Job<'s>]) -> Vec<Judged<'s>> {
    (run.config.on_progress)(Progress::Started { cases: jobs.len() });
    let task = |(place, &job): (usize, &Job<'s>)| Task {
        place,
        job,
        rounds: Rounds::new(job.case),
        time: Duration::ZERO,
    };
    let mut tasks: Vec<_> = jobs.iter().enumerate().map(task).collect();
    let by_revision = |task: &Task<'_>| {
        task.job
            .revision
            .filter(|_| run.connection.is_one_at_a_time())
    };
    tasks.sort_by_key(|task| (task.job.case.effect, by_revision(task)));
    let concluding = tasks.partition_point(|task| task.job.case.effect != Effect::Concludes);
    let (main, last) = tasks.split_at_mut(concluding);
    for phase in main.chunk_by_mut(|one, next| one.job.case.effect == next.job.case.effect) {
        let mut repeats = 0;
        while phase.iter().any(|task| task.rounds.needs_another()) {
            run.memos.begin_round(repeats);
            if repeats > 0 {
                // Starting a process is slow, so only a finding that blocks is worth a new one.
                let restarts = phase
                    .iter()
                    .any(|it| it.rounds.awaits_confirming_a_blocker());
                run.connection.start_afresh(restarts).await;
            }
            run_round(run, phase).await;
            repeats += 1;
        }
    }
    run.connection.conclude().await;
    run_round(run, last).await;
    tasks.sort_by_key(|task| task.place);
    judge(run, tasks)
}

fn judge<'s>(run: &Run, tasks: Vec<Task<'s>>) -> Vec<Judged<'s>> {
    let (mut ended, mut times, mut dropped) = (Vec::new(), Vec::new(), Vec::new());
    for Task {
        job, rounds, time, ..
    } in tasks
    {
        if let Some((round, was_dropped)) = rounds.conclude() {
            dropped.extend(was_dropped.then_some(job.case.id));
            ended.push((job, round));
            times.push(time);
        }
    }
    dropped.dedup();
    for id in dropped {
        run.note(format!(
            "{id} found something once, and not when it was repeated."
        ));
    }
    merge::report_each_flaw_once(run.history(), &mut ended);
    let judged = |((job, round), time): ((Job<'s>, Round), _)| {
        let unset_variable = match &round.outcome {
            Err(Stop::Skip(skip)) => skip.unset_variable,
            _ => None,
        };
        let result = CaseResult {
            is_excluded: job.is_excluded,
            ..case_result(
                job.suite,
                job.case,
                &round.target,
                round.outcome,
                milliseconds(time),
            )
        };
        Judged {
            job,
            result,
            unset_variable,
        }
    };
    let is_reported = |Judged { job, result, .. }: &Judged<'_>| {
        job.is_selected
            || job.is_excluded
            || matches!(result.outcome, Verdict::Fail | Verdict::Warn)
    };
    ended
        .into_iter()
        .zip(times)
        .map(judged)
        .filter(is_reported)
        .collect()
}

async fn run_round(run: &Rc<Run>, tasks: &mut [Task<'_>]) {
    let (start, mut ran) = (run.history().next_id(), Vec::new());
    for batch in tasks.chunk_by_mut(|one, next| run_together(run, &one.job, &next.job)) {
        let due = batch.iter_mut().filter(|task| task.rounds.needs_another());
        ran.extend(join_all(due.map(async |task| (attempt(run, task).await, task))).await);
    }
    let was_calm = !run.history().has_trouble_since(start);
    for ((target, outcome), task) in ran {
        task.rounds.push(Round {
            target,
            outcome,
            was_calm,
        });
    }
}

fn run_together(run: &Run, one: &Job<'_>, next: &Job<'_>) -> bool {
    let has_processes = run.config.stdio.is_some();
    match one.case.effect {
        _ if run.connection.is_one_at_a_time() && one.revision != next.revision => false,
        // Each revision has a process of its own.
        Effect::Disturbs => has_processes && one.case.id == next.case.id,
        Effect::Publishes => false,
        // One suite's refused writes go back into the budget before the next needs them.
        Effect::Appends => one.suite.name == next.suite.name,
        Effect::Reads | Effect::Observes | Effect::Concludes => true,
    }
}

async fn attempt(run: &Rc<Run>, task: &mut Task<'_>) -> (Target, Outcome) {
    let (
        Job {
            case,
            revision,
            is_excluded,
            ..
        },
        started,
    ) = (task.job, Instant::now());
    let mut target = Target::new(
        run,
        Asker::Case {
            id: case.id,
            effect: case.effect,
        },
        revision,
    );
    if task.rounds.has_settled() {
        target.patience = Duration::ZERO;
    }
    let outcome = match case.effect {
        _ if is_excluded => Err(Stop::skip("left out by --exclude")),
        Effect::Appends if !run.config.allow_writes => Err(Stop::skip("needs --allow-writes")),
        Effect::Publishes if run.config.republish.is_none() => Err(Stop::skip("needs --republish")),
        _ => (case.run)(&target).await,
    };
    if task.time.is_zero() {
        (run.config.on_progress)(Progress::CaseEnded);
    }
    task.time += started.elapsed().max(Duration::from_nanos(1));
    (target, outcome)
}
