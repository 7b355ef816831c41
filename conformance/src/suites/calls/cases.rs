//! The cases. Each reports its share of what the run's calls showed, tool by tool.

use super::explore::{self, Explored};
use super::faults::*;
use super::learnt::Progress;
use super::offer::Offer;
use crate::engine::Target;
use crate::model::{Callable, Exception, Outcome, skip_unless, worst_or_skip};
use crate::suites::checks::sizes::Sizes;
use crate::suites::checks::{Call, Caller};

cases! {
    Disturbs:
    "calls/tools/no-crash" => of_tools(&[CRASH, BROKEN_QUERY, UNEXPLAINED]),
        must "C1": "A valid call of a tool that only reads does not crash.",
        hurts(CRASH.consequence), except(&[BROKEN_QUERY, AT_AN_EDGE, UNEXPLAINED]), for_each_tool();
    "calls/tools/valid-result" => of_tools(&[BAD_OUTPUT]),
        must "C2": "What a tool returns gets past its own SDK, and is no unfinished value.",
        hurts(BAD_OUTPUT.consequence), except(&[AT_AN_EDGE]), for_each_tool();
    "calls/tools/has-handler" => of_tools(&[NO_HANDLER]),
        must "C3": "Each tool that is listed can be called.",
        hurts(NO_HANDLER.consequence), for_each_tool();
    "calls/tools/arguments-listed" => of_tools(&[HIDDEN_ARGUMENT]),
        must "C4": "A tool's schema requires each argument that the tool does.",
        hurts(HIDDEN_ARGUMENT.consequence), for_each_tool();
    "calls/tools/answers" => of_tools(&[NO_ANSWER]),
        must "C5": "An ordinary call is answered before clients give up.",
        hurts(NO_ANSWER.consequence), for_each_tool();
    "calls/tools/stays-in-folder" => of_tools(&[ESCAPE]),
        must "C6": "A file that a tool refuses by its absolute path is not served through `../`.",
        hurts(ESCAPE.consequence), for_each_tool();
    "calls/tools/keeps-secrets" => of_tools(&[LEAK, HANDED_OUT]),
        must "C7": "No answer holds a secret from the server's environment.",
        hurts(LEAK.consequence), except(&[HANDED_OUT]), for_each_tool();
    "calls/tools/errors-marked" => of_tools(&[DISGUISED]),
        should "C8": "A result that holds nothing but an error has `isError: true`.",
        hurts(DISGUISED.consequence), for_each_tool();
    "calls/tools/no-arguments" => of_tools(&[NEEDS_ARGUMENTS]),
        should "C9": "A tool that needs no argument takes a call with no `arguments`.",
        hurts(NEEDS_ARGUMENTS.consequence), for_each_tool();
    "calls/prompts/work" => of_others(Callable::Prompt),
        must "C10": "Each prompt can be got once it has its arguments, and keeps the rules for tools.",
        hurts(CRASH.consequence), except(EVERY_KIND), for_each_tool();
    "calls/templates/work" => of_others(Callable::Template),
        must "C11": "Each resource template can be read once it has its values, and keeps the rules for tools.",
        hurts(CRASH.consequence), except(EVERY_KIND), for_each_tool();

    Appends:
    "calls/writes/work" => of_writes,
        must "C12": "A tool that may write keeps the same rules, and so does each reader afterwards.",
        hurts(CRASH.consequence), except(EVERY_KIND), for_each_tool();
}

async fn of_tools(target: &Target, kinds: &[Exception]) -> Outcome {
    let explored = explore::reads(target).await?;
    let was_tried = |index: usize| {
        let (offer, progress) = (&explored.offers[index], &explored.learnt.progress[index]);
        offer.kind == Callable::Tool
            && match kinds {
                [ESCAPE] => progress.was_sent_outside,
                [LEAK, ..] => explored.knows_a_secret(),
                [NEEDS_ARGUMENTS] => progress.tried.contains_key(&super::caller::key_of(None)),
                _ => true,
            }
    };
    let is_its_own = |fault: &Fault| {
        explored.offers[fault.offer].kind == Callable::Tool && kinds.contains(&fault.kind)
    };
    report(target, &explored, was_tried, is_its_own).await
}

async fn of_others(target: &Target, kind: Callable) -> Outcome {
    let explored = explore::reads(target).await?;
    let is_of_its_kind = |index: usize| explored.offers[index].kind == kind;
    report(target, &explored, is_of_its_kind, |fault| {
        is_of_its_kind(fault.offer)
    })
    .await
}

async fn of_writes(target: &Target) -> Outcome {
    skip_unless(
        !target.config().calls.write_tools.is_empty(),
        "needs --write-tool",
    )?;
    let explored = explore::writes(target).await?;
    let mut all = explored.offers.iter().zip(&explored.learnt.progress);
    let has_written = all.any(|(offer, progress)| offer.writes() && progress.is_answered);
    report(
        target,
        &explored,
        |_| has_written,
        |fault| fault.follows_a_write,
    )
    .await
}

/// A tool passes only if it was tried in full, so that a baseline's entry is not taken for stale.
async fn report(
    target: &Target,
    explored: &Explored,
    was_tried: impl Fn(usize) -> bool,
    is_its_own: impl Fn(&Fault) -> bool,
) -> Outcome {
    let mut outcomes = Vec::new();
    for (index, (offer, progress)) in explored
        .offers
        .iter()
        .zip(&explored.learnt.progress)
        .enumerate()
    {
        let faults = Vec::from_iter(progress.findings().filter(|it| is_its_own(it)));
        for fault in &faults {
            let part = async |target: &Target| {
                target.record(fault.exchanges.iter().cloned());
                Err(fault.to_stop(offer))
            };
            outcomes.push(target.about(&offer.name, part).await);
        }
        if faults.is_empty() && progress.is_answered && was_tried(index) {
            let is_cut_short =
                progress.is_closed || progress.gap.as_ref().is_some_and(|gap| gap.is_a_limit());
            let part = async |_: &Target| skip_unless(!is_cut_short, "it was not tried in full");
            target.about(&offer.name, part).await.ok();
            outcomes.push(Ok(()));
        }
    }
    worst_or_skip(outcomes, "no call that it is about succeeded")
}

/// For the clients' limits: each tool that the run's calls got a result from, with its largest.
pub(crate) async fn result_sizes(target: &Target) -> Vec<(String, Sizes)> {
    of_each_offer(target, |offer, progress| {
        Some((offer.name.clone(), progress.sizes?))
    })
    .await
}

/// For the cases on tokens: a call that worked, of each tool that only reads.
pub(crate) async fn working_reads(target: &Target) -> Vec<Call> {
    let call = |offer: &Offer, progress: &Progress| {
        let base = progress
            .base
            .as_ref()
            .filter(|_| offer.kind == Callable::Tool && offer.reads())?;
        Some(Call::read(
            Caller::Main,
            &offer.name,
            base.arguments.clone(),
        ))
    };
    of_each_offer(target, call).await
}

/// Nothing, unless calls were asked for and this is the revision on which they are made.
async fn of_each_offer<T>(
    target: &Target,
    pick: impl Fn(&Offer, &Progress) -> Option<T>,
) -> Vec<T> {
    if !target.config().calls.are_asked_for() || !target.is_on_the_newest_revision() {
        return Vec::new();
    }
    let explored = explore::reads(target).await;
    let all = explored
        .iter()
        .flat_map(|it| it.offers.iter().zip(&it.learnt.progress));
    all.filter_map(|(offer, progress)| pick(offer, progress))
        .collect()
}
