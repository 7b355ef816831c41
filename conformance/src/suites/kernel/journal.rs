//! What is appended is listed: all of it, as sent, and in order.

use std::collections::BTreeSet;

use serde_json::Value;

use super::calls::{Appended, entries_of, journal, string};
use super::tools::{entry_shape, timestamp, ulid};
use crate::engine::Target;
use crate::model::{Outcome, Prerequisite, all, expect, expect_eq};
use crate::suites::checks::consequences::LOST_WRITE;

/// As many as the harness ever has in flight.
const CONCURRENT_APPENDS: usize = 8;
const LARGE_NOTE_BYTES: usize = 4096;

cases! {
    Appends:
    "kernel/journal/new-ulid" => new_ulid,
        must "J1": "Each append answers with a new ULID.";
    "kernel/journal/listed-as-sent" => plain_notes,
        must "J1": "An entry is listed under its id, with the server, note and tags that were sent.",
        hurts(LOST_WRITE);
    "kernel/journal/large-note" => large_note,
        must "J1": "A note of 4 KiB, with line breaks and non-ASCII text, is listed exactly as sent.",
        hurts(LOST_WRITE);
    "kernel/journal/oldest-first" => oldest_first,
        must "T1": "The journal is listed oldest first.";
    "kernel/journal/concurrent-appends" => concurrent_appends,
        must "J2": "Every acknowledged append is listed, also when many are made at once.",
        hurts(LOST_WRITE);
}

/// It would show trimming, normalising, changed line ends and a cut at a byte count.
fn large_text() -> String {
    let line = "  Café, cafe\u{301}, 日記, 🧙 \"quoted\" \\ <b>\r\n\tnext line\n";
    let mut note = line.repeat(LARGE_NOTE_BYTES / line.len());
    note.extend(std::iter::repeat_n(' ', LARGE_NOTE_BYTES - note.len()));
    note
}

async fn new_ulid(target: &Target) -> Outcome {
    let notes = Appended::three(target).await?;
    let ids = all(notes.iter().map(|note| ulid(target, &note.answer.json()?)))?;
    expect_eq(
        "different ids from three appends",
        BTreeSet::from_iter(ids).len(),
        notes.len(),
    )
}

async fn plain_notes(target: &Target) -> Outcome {
    listed_as_sent(target, &Appended::three(target).await?).await
}

async fn large_note(target: &Target) -> Outcome {
    listed_as_sent(target, &[Appended::note(target, &large_text()).await?]).await
}

async fn concurrent_appends(target: &Target) -> Outcome {
    journal()
        .keeps_concurrent_writes(target, CONCURRENT_APPENDS)
        .await
}

async fn listed_as_sent(target: &Target, notes: &[Appended]) -> Outcome {
    let entries = entries_of(target, notes).await?;
    for note in notes {
        let entry = entries
            .iter()
            .find(|entry| note.is(entry))
            .unwrap_or(&Value::Null);
        entry_shape(target, entry)?;
        let receipt = note.answer.json().prerequisite()?;
        expect_eq(
            "the listed `id`",
            ulid(target, entry)?.to_string(),
            ulid(target, &receipt).prerequisite()?.to_string(),
        )?;
        let (listed, sent) = (string(entry, "note")?, string(&note.sent, "note")?);
        expect(
            listed == sent,
            "the listed `note`",
            target.conceal(sent),
            target.conceal(listed),
        )?;
        let (listed, sent) = (&entry["tags"], &note.sent["tags"]);
        expect(
            listed == sent,
            "the listed `tags`",
            sent,
            target.conceal(&listed.to_string()),
        )?;
    }
    Ok(())
}

async fn oldest_first(target: &Target) -> Outcome {
    let notes = Appended::three(target).await.prerequisite()?;
    let entries = entries_of(target, &notes).await.prerequisite()?;
    let times = all(entries
        .iter()
        .map(|entry| timestamp(target, entry, "timestamp")))
    .prerequisite()?;
    let shown: Vec<_> = times.iter().map(|time| format!("{time:.3}")).collect();
    expect(
        times.is_sorted(),
        "timestamps of three entries",
        "rising",
        shown.join(", "),
    )
}
