//! Runs a check over each write tool, with the read tool that shows what it stores.

use super::answers::{Data, is_a_usual_page_size};
use super::tools::{checked_schema, contract, lacks, log};
use crate::config::contract::WriteTool;
use crate::engine::Target;
use crate::model::{Outcome, Stop, worst};
use crate::suites::checks::Log;

pub(super) async fn each_write(
    target: &Target,
    check: impl AsyncFn(&Target, &WriteTool, &Log) -> Outcome,
) -> Outcome {
    let _turn = target.run.turns.contract.read().await;
    each_log(target, check).await
}

/// The same, once the cases that were declared earlier have ended.
pub(super) async fn each_write_alone(
    target: &Target,
    check: impl AsyncFn(&Target, &WriteTool, &Log) -> Outcome,
) -> Outcome {
    let _turn = target.run.turns.contract.write().await;
    each_log(target, check).await
}

/// The contract's arguments are known to be valid by the time of the check.
async fn each_log(
    target: &Target,
    check: impl AsyncFn(&Target, &WriteTool, &Log) -> Outcome,
) -> Outcome {
    let mut outcomes = Vec::new();
    for (name, tool) in &contract(target)?.writes {
        let one = async |target: &Target| {
            let log = log(target, name, tool)?;
            checked_schema(target, &log.entry(&target.marker())).await?;
            worked_before(target, &log).await?;
            let outcome = check(target, tool, &log).await;
            unless_full_of_leftovers(target, &log, outcome).await
        };
        outcomes.push(target.about(name, one).await);
    }
    worst(outcomes.into_iter().chain([lacks("write tool")]))
}

/// Whether the read tool worked before the run's first write. Some fail as long as they are empty.
pub(super) async fn worked_before(target: &Target, log: &Log) -> Outcome<bool> {
    let read = async |target: &Target| Ok(log.read.send(target).await?.success().is_ok());
    let worked = target.quietly(async |target| target.once_for(&log.read.tool, read).await);
    Ok(*worked.await?)
}

/// Turns a violation into "inconclusive" if the listing is full of earlier runs' entries, and takes
/// no more. A write that is lost by itself shows nothing of the kind, since the next one appears.
async fn unless_full_of_leftovers(target: &Target, log: &Log, outcome: Outcome) -> Outcome {
    let Err(Stop::Violation(_)) = outcome else {
        return outcome;
    };
    let is_full = async |target: &Target| {
        let data = Data::of(&log.read.send(target).await?);
        let entries = data.entries().map_or(data.text.lines().count(), Vec::len);
        let has_leftovers = data.text.matches("mcp-conform-").count()
            > data.text.matches(&target.marker_prefix()).count();
        let may_be_full = has_leftovers && is_a_usual_page_size(entries);
        Ok::<_, Stop>(
            may_be_full && matches!(log.write_and_await(target).await, Err(Stop::Violation(_))),
        )
    };
    if target
        .once_for(&log.read.tool, is_full)
        .await
        .is_ok_and(|it| *it)
    {
        return Err(Stop::inconclusive(format!(
            "{} is full of earlier runs' entries, and shows no new one. Delete those that start with mcp-conform-, or describe the tools as an [entity], which cleans up",
            log.read.tool
        )));
    }
    outcome
}
