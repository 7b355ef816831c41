//! Invalid writes are refused and leave no trace. Valid ones are all seen.

use std::rc::Rc;

use serde_json::Value;

use super::text;
use super::tools::{checked_schema, contract, definition, each_write};
use crate::config::contract::WriteTool;
use crate::engine::Target;
use crate::model::{Exception, Outcome, Prerequisite, Stop, all, expect, harm, risk, skip_unless};
use crate::schema::{Invalid, Schema, has_marker, replace_marker};
use crate::suites::checks::consequences::{BAD_WRITE, LOST_WRITE};
use crate::suites::checks::crashes::{expect_no_crash, refuses_a_guess};
use crate::suites::checks::{Call, Log, RefusedWrite};

/// Invalid writes go back into the run's budget a batch at a time, once shown not to be stored.
const BATCH: usize = 6;
const MAX_INPUTS: usize = 60;
/// Shared among the write tools, each of which gets at least two.
const CONCURRENT_WRITES: usize = 6;

const UNMARKED_ENTRY: Exception = Exception::new(
    "an entry appears after a refused write that had no room for a marker",
    risk(
        &[],
        "A refused write may have been stored.",
        "Run again while nothing else writes to the server.",
    ),
)
.only_warns("Another writer would look the same.");

cases! {
    Appends:
    "contract/validation/refused" => each_write(refused),
        must "V1": "A write whose arguments break the tool's schema is refused.",
        hurts(BAD_WRITE);
    "contract/validation/no-trace" => each_write(no_trace),
        must "V2": "A write that is refused for its arguments leaves no trace.",
        hurts(BAD_WRITE),
        except(&[UNMARKED_ENTRY]);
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

async fn refused(target: &Target, _: &WriteTool, log: &Log) -> Outcome {
    trial(target, log).await?.refused.clone()
}

async fn no_trace(target: &Target, _: &WriteTool, log: &Log) -> Outcome {
    trial(target, log).await?.no_trace.clone()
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

/// What came of sending each invalid input once.
struct Trial {
    refused: Outcome,
    no_trace: Outcome,
}

async fn trial(target: &Target, log: &Log) -> Outcome<Rc<Trial>> {
    let run = async |target: &Target| {
        let marker = target.marker();
        let inputs = derive(target, log, &marker).await?;
        let (mut refusals, mut traces) = (Vec::new(), Vec::new());
        for batch in inputs.chunks(BATCH) {
            let mut outcomes = None;
            let send = async |target: &Target| {
                let (refused, no_trace) =
                    outcomes.insert(send_batch(target, log, batch, &marker).await);
                refused.clone().and(no_trace.clone())
            };
            // A fault may mean that writes are being stored, so the rest are not sent.
            let is_sound = target.quietly(send).await.is_ok();
            if let Some((refused, no_trace)) = outcomes {
                refusals.push(refused);
                traces.push(no_trace);
            }
            if !is_sound {
                break;
            }
        }
        Ok(Trial {
            refused: all(refusals).map(drop),
            no_trace: all(traces).map(drop),
        })
    };
    target.once_for(&log.write.tool, run).await
}

/// The inputs have `marker`, which each replaces with one of its own when it is sent.
async fn derive(target: &Target, log: &Log, marker: &str) -> Outcome<Vec<Invalid>> {
    let (sample, marker) = (log.entry(marker), marker.to_owned());
    let input_schema = checked_schema(target, &sample).await?;
    let derive = move |schema: &Schema| schema.invalid(&sample.arguments, &[], &marker);
    let mut inputs = target.run.schemas.with(&input_schema, derive).await?;
    inputs.retain(|input| !input.may_be_accepted);
    inputs.truncate(MAX_INPUTS);
    if inputs.is_empty() {
        return Err(Stop::skip(format!(
            "the schema of {} forbids nothing that could be tried",
            log.write.tool
        )));
    }
    Ok(inputs)
}

async fn send_batch(
    target: &Target,
    log: &Log,
    batch: &[Invalid],
    old_marker: &str,
) -> (Outcome, Outcome) {
    let is_traceable = |input: &Invalid| has_marker(&input.value.to_string(), old_marker);
    let strays_before = if batch.iter().all(is_traceable) {
        None
    } else {
        Some(strays(target, log).await)
    };
    let (mut refusals, mut attempts) = (Vec::new(), Vec::new());
    for input in batch {
        let marker = target.marker();
        let call = Call {
            arguments: replace_marker(&input.value, old_marker, &marker),
            ..log.write.clone()
        };
        let answer = call.send(target).await;
        if answer
            .as_ref()
            .is_ok_and(|answer| answer.success().is_err())
        {
            attempts.push(RefusedWrite {
                what: input.description.clone(),
                marker,
            });
        }
        let refusal = answer.and_then(|answer| answer.expect_refusal());
        refusals.push(
            refusal.map_err(|stop| stop.about(format!("{} with {}", call.tool, input.description))),
        );
    }
    let refused = all(refusals).map(drop);
    let no_trace = async {
        log.leaves_no_trace(target, &attempts).await?;
        let Some(before) = strays_before.filter(|_| refused.is_ok()) else {
            return Ok(());
        };
        let (before, after) = (before?, strays(target, log).await?);
        let flaws: Vec<_> = batch
            .iter()
            .filter(|input| !is_traceable(input))
            .map(|input| input.description.as_str())
            .collect();
        let hint = format!(
            "These writes had no room for a marker: {}.",
            flaws.join(", ")
        );
        expect(
            after <= before,
            format!("entries in {} without a marker", log.read.tool),
            before,
            after,
        )
        .map_err(|stop| stop.hint(hint).under(UNMARKED_ENTRY))
    };
    let no_trace = no_trace.await;
    (refused, no_trace)
}

/// How many entries of the longest list in the read tool's answer are not from this run.
async fn strays(target: &Target, log: &Log) -> Outcome<usize> {
    let answer = log.read.send(target).await?;
    let structured = answer
        .success()
        .prerequisite()?
        .get("structuredContent")
        .cloned();
    let listing = structured
        .or_else(|| answer.json().ok())
        .unwrap_or_default();
    let members = listing
        .as_object()
        .into_iter()
        .flat_map(|members| members.values());
    let entries = members
        .chain([&listing])
        .filter_map(Value::as_array)
        .max_by_key(|entries| entries.len());
    let prefix = target.marker_prefix();
    Ok(entries
        .into_iter()
        .flatten()
        .filter(|entry| !entry.to_string().contains(&prefix))
        .count())
}
