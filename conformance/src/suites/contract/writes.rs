//! Valid writes are all seen, as they were sent.

use super::logs::each_write;
use super::text;
use super::tools::{contract, definition};
use crate::config::contract::WriteTool;
use crate::engine::Target;
use crate::model::{Outcome, Prerequisite, expect, harm, skip_unless};
use crate::suites::checks::Log;
use crate::suites::checks::consequences::LOST_WRITE;
use crate::suites::checks::crashes::{expect_no_crash, refuses_a_guess};

/// Shared among the write tools, each of which gets at least two.
const CONCURRENT_WRITES: usize = 6;

cases! {
    Appends:
    "contract/writes/seen" => each_write(seen),
        must "J1": "A valid write is accepted, and then seen.",
        hurts(LOST_WRITE);
    "contract/writes/concurrent" => each_write(concurrent),
        must "J2": "Every acknowledged write is seen, also when many are made at once.",
        hurts(LOST_WRITE);
    "contract/writes/text-survives" => each_write(text_survives),
        must "J5": "Accents, CJK, emoji, quotes and line breaks that a tool accepts come back the same, or plainly slugged or escaped.",
        hurts(harm(
            "What users write is spoilt in storage.",
            "Read and write UTF-8 at every step, from the request's body to the database's column.")),
        except(&[text::FIRST_LINE_ONLY]);
    "contract/writes/idempotent" => each_write(idempotent),
        must "J6": "A tool that claims `idempotentHint` stores nothing more when it is called again with the same arguments.",
        hurts(harm(
            "A client that retries the call, as the hint allows, stores a duplicate.",
            "Remove the hint, or make the second call change nothing."));
}

async fn seen(target: &Target, _: &WriteTool, log: &Log) -> Outcome {
    let marker = target.marker();
    let answer = log.entry(&marker).send(target).await?;
    expect_no_crash(&answer)?;
    if answer.is_refusal() {
        return Err(refuses_a_guess(&answer));
    }
    answer.success()?;
    log.once_it_shows(target, &[marker]).await.map(drop)
}

async fn concurrent(target: &Target, _: &WriteTool, log: &Log) -> Outcome {
    let share = CONCURRENT_WRITES / contract(target)?.writes.len().max(1);
    log.keeps_concurrent_writes(target, share.max(2)).await
}

async fn text_survives(target: &Target, _: &WriteTool, log: &Log) -> Outcome {
    text::survives(target, log).await
}

async fn idempotent(target: &Target, _: &WriteTool, log: &Log) -> Outcome {
    let definition = definition(target, &log.write).await?.unwrap_or_default();
    let is_claimed = definition["annotations"]["idempotentHint"] == true;
    skip_unless(
        is_claimed,
        &format!("{} does not claim `idempotentHint`", log.write.tool),
    )?;
    let marker = target.marker();
    let call = log.entry(&marker);
    call.send(target).await?.success().prerequisite()?;
    let before = log
        .once_it_shows(target, std::slice::from_ref(&marker))
        .await
        .prerequisite()?;
    // The second call may be refused: only what it stores counts.
    call.send(target).await?;
    let after = log.write_and_await(target).await.prerequisite()?;
    let [before, after] = [before, after].map(|listing| listing.matches(&marker).count());
    let subject = format!(
        "the times that {} shows the entry's marker after a second call",
        log.read.tool
    );
    expect(after <= before, subject, before, after)
}
