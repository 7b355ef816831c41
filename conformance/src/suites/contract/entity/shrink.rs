//! Cuts a failing sequence down. Each try costs writes, so the boldest cuts come first.

use std::collections::{BTreeSet, HashSet};

use super::breach::Rule;
use super::play::Failure;
use super::step::{Action, Calls, Op, Slot, writes};
use crate::schema::Style;

/// A race need not be lost every time.
const TRIES_FOR_A_RACE: usize = 2;

pub(super) enum Replay {
    Fails(Failure),
    Passes,
    /// The budget has no room for it.
    TooCostly,
}

/// The shortest failure that was found, and whether every cut was tried.
pub(super) async fn shrink(
    mut failure: Failure,
    mut replay: impl AsyncFnMut(&[Calls]) -> Replay,
) -> (Failure, bool) {
    let mut tried = HashSet::from([failure.steps.clone()]);
    'smaller: loop {
        let mut is_complete = true;
        for steps in candidates(&failure.steps, failure.breach.slot) {
            if steps.is_empty() || tried.contains(&steps) {
                continue;
            }
            let is_race = steps.iter().any(|step| step.len() > 1);
            // What fails one call at a time has nothing to do with the calls being made at once.
            let is_unmasked =
                !is_race && matches!(failure.breach.rule, Rule::Concurrent | Rule::OwnAnswers);
            for _ in 0..if is_race { TRIES_FOR_A_RACE } else { 1 } {
                match replay(&steps).await {
                    Replay::TooCostly => is_complete = false,
                    Replay::Fails(smaller)
                        if (smaller.breach.rule == failure.breach.rule || is_unmasked)
                            && weight(&smaller.steps) < weight(&failure.steps) =>
                    {
                        tried.insert(steps);
                        failure = smaller;
                        continue 'smaller;
                    }
                    _ => drop(tried.insert(steps.clone())),
                }
            }
        }
        return (failure, is_complete);
    }
}

/// Every cut makes this less, so shrinking ends.
fn weight(steps: &[Calls]) -> [usize; 4] {
    let ops = || steps.iter().flatten();
    let hardness = ops()
        .filter_map(|op| op.input())
        .map(|input| match input.style {
            Style::Plain => 0,
            Style::Everything => 2,
            _ => 1,
        });
    let crowded = steps.iter().filter(|step| step.len() > 1).count();
    [
        ops().filter(|op| op.is_write()).count(),
        crowded,
        ops().count(),
        hardness.sum(),
    ]
}

/// The last of `steps` showed the failure, in the thing in `witness`.
fn candidates(steps: &[Calls], witness: Option<Slot>) -> Vec<Vec<Calls>> {
    let Some((last, earlier)) = steps.split_last() else {
        return Vec::new();
    };
    let last_write = steps.iter().rposition(writes).unwrap_or(0);
    let only = |is_kept: &dyn Fn(usize, Op) -> bool| {
        let kept = earlier
            .iter()
            .enumerate()
            .map(|(at, step)| step.iter().copied().filter(|op| is_kept(at, *op)).collect());
        let mut kept: Vec<Calls> = kept.collect();
        kept.push(last.clone());
        sound(kept)
    };
    let slots_of = |steps: &[Calls]| {
        steps
            .iter()
            .flatten()
            .filter_map(|op| op.slot())
            .collect::<BTreeSet<_>>()
    };
    let mut involved = slots_of(&[steps[last_write].clone(), last.clone()]);
    involved.extend(witness);
    let is_involved = |op: Op| op.slot().is_none_or(|slot| involved.contains(&slot));
    let is_needed = |at: usize, op: Op| is_involved(op) && (op.is_create() || at == last_write);
    // The same read, made earlier, is what fills a cache.
    let is_like_the_last = |op: Op| last.iter().any(|it| it.action == op.action);

    let mut all = Vec::new();
    if let [one, other, _, ..] = steps[last_write][..] {
        let pair = [one, other].map(Op::slot);
        all.push(only(&|at, op| {
            is_needed(at, op) && pair.contains(&op.slot())
        }));
    }
    all.push(only(&is_needed));
    all.push(only(&|at, op| is_needed(at, op) || is_like_the_last(op)));
    all.push(plain(only(&|at, op| {
        op.is_create() || op.is_delete() || at == last_write
    })));
    all.push(only(&|_, op| op.is_write()));
    all.push(plain(steps.to_vec()));
    all.push(only(&|_, op| op.is_write() || is_like_the_last(op)));
    all.push(only(&|_, op| is_involved(op)));
    for slot in slots_of(earlier) {
        all.push(only(&|_, op| op.slot() != Some(slot)));
    }
    all.push(one_at_a_time(steps));
    for (at, step) in steps.iter().enumerate() {
        let with = |place: usize, op: Option<Op>| {
            let mut steps = steps.to_vec();
            steps[at].splice(place..=place, op);
            sound(steps)
        };
        for (place, op) in step
            .iter()
            .enumerate()
            .filter(|_| at < earlier.len() || step.len() > 1)
        {
            all.push(with(place, None));
            all.extend(simpler(*op).map(|op| with(place, Some(op))));
        }
    }
    all
}

/// The read that showed the failure follows each write of the last race, so that the right one is blamed.
pub(super) fn one_at_a_time(steps: &[Calls]) -> Vec<Calls> {
    let last_write = steps.iter().rposition(writes);
    let read = steps.last().filter(|step| step.len() == 1 && !writes(step));
    let mut apart = Vec::new();
    for (at, step) in steps.iter().enumerate() {
        for op in step {
            apart.push(vec![*op]);
            apart.extend(
                read.filter(|_| Some(at) == last_write && step.len() > 1)
                    .cloned(),
            );
        }
    }
    apart
}

fn plain(mut steps: Vec<Calls>) -> Vec<Calls> {
    steps
        .iter_mut()
        .flatten()
        .for_each(|op| *op = op.with_style(Style::Plain));
    steps
}

fn simpler(op: Op) -> impl Iterator<Item = Op> {
    let styles = match op.input().map(|input| input.style) {
        None | Some(Style::Plain) => Vec::new(),
        Some(Style::Everything) => [&[Style::Plain][..], &Style::HARD].concat(),
        Some(_) => vec![Style::Plain],
    };
    styles.into_iter().map(move |style| op.with_style(style))
}

/// Without the calls on things that are no longer made. Any thing of a race may be the one that is
/// lost, so a race that is read by `get` is followed by a read of each.
fn sound(mut steps: Vec<Calls>) -> Vec<Calls> {
    let made: HashSet<_> = steps
        .iter()
        .flatten()
        .filter(|op| op.is_create())
        .map(|op| op.slot())
        .collect();
    let ends_in_a_get = matches!(
        steps.last().map(Vec::as_slice),
        Some([Op {
            action: Action::Get(_),
            ..
        }])
    );
    if let Some(race) = steps
        .iter()
        .rfind(|step| writes(step))
        .filter(|step| step.len() > 1 && ends_in_a_get)
    {
        let reads = race.iter().filter_map(|op| {
            Some(vec![Op {
                action: Action::Get(op.slot()?),
                ..*op
            }])
        });
        let reads: Vec<_> = reads.filter(|read| steps.last() != Some(read)).collect();
        steps.extend(reads);
    }
    steps
        .iter_mut()
        .for_each(|step| step.retain(|op| op.slot().is_none() || made.contains(&op.slot())));
    steps.retain(|step| !step.is_empty());
    if steps.iter().any(writes) {
        steps
    } else {
        Vec::new()
    }
}
