//! What a write does to the tool that shows it, beyond whether it is shown.

use serde_json::Value;

use super::answers::{Data, is_a_usual_page_size};
use super::text;
use super::tools::{checked_schema, contract, lacks, log};
use crate::engine::Target;

use crate::model::{Outcome, Stop, skip_unless, worst};
use crate::suites::checks::Log;
use crate::suites::checks::consequences::BROKEN_BY_A_WRITE;

cases! {
    Appends:
    "contract/writes/still-readable" => still_readable,
        must "J10": "A read tool that worked before a write still works after it.",
        hurts(BROKEN_BY_A_WRITE);
}

/// Whether the read tool worked before the run's first write. Some fail as long as they are empty.
pub(super) async fn before_a_write(target: &Target, log: &Log) -> Outcome<bool> {
    let read = async |target: &Target| Ok(log.read.send(target).await?.success().is_ok());

    let worked = target
        .quietly(async |target| target.once_for(&log.read.tool, read).await)
        .await?;

    Ok(*worked)
}

async fn still_readable(target: &Target) -> Outcome {
    let _turn = target.run.turns.contract.write().await;
    let is_alone = !target
        .run
        .history()
        .entries()
        .any(|it| it.request.is_write && it.is_served());
    let mut outcomes = Vec::new();
    for (name, tool) in &contract(target)?.writes {
        let one = async |target: &Target| {
            let log = log(target, name, tool)?;
            checked_schema(target, &log.entry(&target.marker())).await?;
            let worked = before_a_write(target, &log).await?;
            skip_unless(worked, "the read tool did not work before the writes")?;
            if is_alone {
                // Other cases judge these. Here they are only what might break the tool.
                log.entry(&target.marker()).send(target).await?;
                let _ = text::survives(target, &log).await;
            }
            let works = async |_| log.read.send(target).await?.success().map(drop);
            let outcome = target.settle(works).await;
            outcome.map_err(|stop| stop.hint(format!("It worked before this run called {name}.")))
        };
        outcomes.push(target.about(name, one).await);
    }
    worst(outcomes.into_iter().chain([lacks("write tool")]))
}

/// Turns a violation into "inconclusive" if the listing is full of earlier runs' entries, and takes
/// no more. A write that is lost by itself shows nothing of the kind, since the next one appears.
pub(super) async fn unless_full_of_leftovers(
    target: &Target,
    log: &Log,
    outcome: Outcome,
) -> Outcome {
    let Err(Stop::Violation(_)) = outcome else {
        return outcome;
    };
    let is_full = async |target: &Target| {
        let data = Data::of(&log.read.send(target).await?);
        let lengths = data.documents.iter().flat_map(|it| {
            it.as_object()
                .into_iter()
                .flat_map(|it| it.values())
                .chain([it])
        });
        let entries = lengths
            .filter_map(Value::as_array)
            .map(Vec::len)
            .max()
            .unwrap_or(data.text.lines().count());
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
