//! What the run's writes do to the tools that read, beyond whether they are shown.

use super::hashes::hash;
use super::logs::{each_write_alone, worked_before};
use super::text;
use super::tools::{contract, each_read, known_reads, lacks, log};
use crate::config::contract::{ReadTool, WriteTool};
use crate::engine::Target;
use crate::model::{Outcome, skip_unless};
use crate::suites::checks::consequences::{BROKEN_BY_A_WRITE, STALE};
use crate::suites::checks::{Call, Log};

cases! {
    Appends:
    "contract/writes/still-readable" => each_write_alone(still_readable),
        must "J10": "A read tool that worked before a write still works after it.",
        hurts(BROKEN_BY_A_WRITE);
    "contract/staleness/hash-after-writes" => hashes_after_writes,
        must "S1": "A reported hash is still the SHA-256 of its content after the writes of `[write]` tables and calls.",
        hurts(STALE),
        catch_all();
}

async fn still_readable(target: &Target, _: &WriteTool, log: &Log) -> Outcome {
    skip_unless(
        worked_before(target, log).await?,
        "the read tool did not work before the writes",
    )?;
    let listing = log.read.send(target).await?;
    if listing
        .success()
        .is_ok_and(|it| !it.to_string().contains(&target.run.name))
    {
        // Other cases judge these. Here they are only what might break the tool.
        log.entry(&target.marker()).send(target).await?;
        let _ = text::survives(target, log).await;
    }
    for call in known_reads(target) {
        // The audits judge these answers, which may now hold what this run stored.
        drop(call.send(&target.unrecorded()).await);
    }
    let works = async |_| log.read.send(target).await?.success().map(drop);
    let hint = format!("It worked before this run called {}.", log.write.tool);
    target.settle(works).await.map_err(|stop| stop.hint(hint))
}

async fn hashes_after_writes(target: &Target) -> Outcome {
    let contract = contract(target)?;
    if contract.reads.values().all(|tool| tool.hash.is_none()) {
        return lacks("`hash`");
    }
    let _turn = target.run.turns.contract.write().await;
    let has_written = || target.run.writes_left() < target.config().max_writes;
    if !has_written() {
        for (name, tool) in &contract.writes {
            log(target, name, tool)?
                .entry(&target.marker())
                .send(target)
                .await?;
        }
    }
    skip_unless(
        has_written(),
        "the contract has no write tool, and no call wrote",
    )?;
    let check = async |target: &Target, tool: &ReadTool, call: Call| {
        let outcome = hash(target, tool, call).await?;
        Some(outcome.map_err(|stop| stop.hint("This is after the run's own writes.")))
    };
    each_read(target, "`hash`", check).await
}
