//! `since` and `limit` of `list_journal`.

use jiff::tz::Offset;
use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use super::calls::{Appended, array, entries_of, journal};
use super::tools::timestamp;
use crate::engine::Target;
use crate::model::{Outcome, Prerequisite, Stop, all, expect, expect_eq};

cases! {
    Appends:
    "kernel/journal/since-inclusive" => since(|second| vec![format!("{second:.3}")]),
        should "J3": "`since` keeps the entries at or after that instant, and no others.";
    "kernel/journal/since-offset" => since(in_other_offsets),
        should "J3": "`since` may have any UTC offset.";
    "kernel/journal/since-precision" => since(in_other_precisions),
        should "J3": "`since` may be in whole seconds, or finer than milliseconds.";
    "kernel/journal/limit-keeps-newest" => limit_keeps_newest,
        should "J4": "`limit` keeps the newest entries, still oldest first.";
    "kernel/journal/limit-zero" => limit_zero,
        should "J4": "A `limit` of 0 gives no entries.";

    Reads:
    "kernel/journal/since-malformed" => refused("since", "not a time".into()),
        should "J3": "A `since` that is no instant is refused.";
    "kernel/journal/limit-negative" => refused("limit", (-1).into()),
        should "J4": "A negative `limit` is refused.";
}

fn in_other_offsets(instant: Timestamp) -> Vec<String> {
    let offsets = [Offset::constant(2), Offset::constant(-8)];
    offsets
        .map(|offset| format!("{:.3}", instant.display_with_offset(offset)))
        .into()
}

fn in_other_precisions(instant: Timestamp) -> Vec<String> {
    let just_before = instant
        .saturating_sub(SignedDuration::from_micros(1))
        .unwrap_or(instant);
    vec![format!("{instant:.0}"), format!("{just_before:.6}")]
}

/// The run's three plain entries, once they are listed. With none, any filter would pass.
async fn three_entries(target: &Target) -> Outcome<Vec<Value>> {
    let listed = async |target: &Target| entries_of(target, &Appended::three(target).await?).await;
    Ok(target.once(listed).await.prerequisite()?.to_vec())
}

async fn list(target: &Target, argument: &str, value: impl Into<Value>) -> Outcome<Vec<Value>> {
    array(&journal().read.with(argument, value).send(target).await?)
}

async fn refused(target: &Target, argument: &str, value: Value) -> Outcome {
    journal()
        .read
        .with(argument, value)
        .send(target)
        .await?
        .expect_refusal()
}

/// Asks for the entries since the second of three, in each spelling that `spell` gives its time.
async fn since(target: &Target, spell: fn(Timestamp) -> Vec<String>) -> Outcome {
    let entries = three_entries(target).await?;
    let mut times = all(entries
        .iter()
        .map(|entry| timestamp(target, entry, "timestamp")))
    .prerequisite()?;
    times.sort();
    for text in times.get(1).copied().map(spell).unwrap_or_default() {
        let start: Timestamp = text.parse().map_err(Stop::inconclusive)?;
        let expected: Vec<_> = times
            .iter()
            .filter(|time| **time >= start)
            .map(|time| format!("{time:.3}"))
            .collect();
        let check = async |_| {
            let listed = list(target, "since", text.as_str()).await?;
            let kept = entries.iter().filter(|entry| {
                listed
                    .iter()
                    .any(|other| other["server"] == entry["server"])
            });
            let mut kept: Vec<_> = kept
                .filter_map(|entry| entry["timestamp"].as_str())
                .collect();
            kept.sort_unstable();
            expect_eq(
                format!("this run's entries since {text}"),
                kept,
                expected.clone(),
            )
        };
        target.settle(check).await?;
    }
    Ok(())
}

async fn limit_keeps_newest(target: &Target) -> Outcome {
    three_entries(target).await?;
    let ids = |entries: Vec<Value>| -> Vec<Value> {
        entries
            .into_iter()
            .map(|entry| entry["id"].clone())
            .collect()
    };
    let check = async |_| {
        // Holding the write lock keeps this run's own appends out. Others' show as a changed journal.
        let _writing = target.run.turns.write.lock().await;
        let whole = async || {
            Outcome::Ok(ids(
                array(&journal().read.send(target).await?).prerequisite()?
            ))
        };
        let (before, limited, after) = (
            whole().await?,
            ids(list(target, "limit", 2).await?),
            whole().await?,
        );
        let is_newest_of = |whole: &[Value]| limited.len() == 2 && whole.ends_with(&limited);
        let places: Vec<_> = limited
            .iter()
            .take(5)
            .map(|id| after.iter().rev().position(|other| other == id))
            .collect();
        let places: Vec<_> = places
            .iter()
            .map(|place| place.map_or("?".into(), |place| (place + 1).to_string()))
            .collect();
        let actual = format!("{} entries, at places {}", limited.len(), places.join(", "));
        expect(
            is_newest_of(&before) || is_newest_of(&after),
            "entries with limit 2, counted from the newest",
            "2 entries, at places 2, 1",
            actual,
        )
    };
    target.settle(check).await
}

async fn limit_zero(target: &Target) -> Outcome {
    three_entries(target).await?;
    expect_eq(
        "entries with limit 0",
        list(target, "limit", 0).await?.len(),
        0,
    )
}
