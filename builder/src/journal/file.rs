//! `journal.jsonl`: one note a line, as `pull` writes it and `restore` reads it.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use kernel_worker::keys::{JournalEntry, ListedEntry};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Deserializer;

use super::stored::parse_id;
use crate::content::read_text_up_to;
use crate::terminal::visible_json;

pub(crate) const FILE_NAME: &str = "journal.jsonl";
/// All that the free plan stores.
const MAX_BYTES: u64 = 1 << 30;

/// Strict, so that a misspelt field is not dropped unseen.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a note")]
struct Line {
    id: String,
    server: String,
    timestamp: String,
    tags: Option<Vec<String>>,
    note: String,
    /// `promote --json` adds this.
    #[serde(rename = "reviewed")]
    _reviewed: Option<IgnoredAny>,
}

pub(crate) fn write(file: &mut dyn Write, notes: &[ListedEntry]) -> Result<()> {
    for note in notes {
        writeln!(file, "{}", visible_json(&serde_json::to_string(note)?))?;
    }
    Ok(())
}

/// The notes by id. They may also be indented, or in one array, as `jq` leaves them.
pub(crate) fn read(path: &Path) -> Result<BTreeMap<String, JournalEntry>> {
    let text = read_text_up_to(path, MAX_BYTES, "1 GiB; split it, and restore each part")?;
    parse(&text).with_context(|| format!("nothing was restored; mend {}", path.display()))
}

fn parse(text: &str) -> Result<BTreeMap<String, JournalEntry>> {
    let lines: Result<Vec<Line>, _> = match text.trim_start().starts_with('[') {
        true => serde_json::from_str(text),
        false => Deserializer::from_str(text).into_iter().collect(),
    };
    let mut notes = BTreeMap::new();
    for (line, number) in lines?.into_iter().zip(1..) {
        let id = parse_id(&line.id).map_err(|why| anyhow!("note {number}: {why}"))?;
        let entry = JournalEntry {
            server: line.server,
            timestamp: line.timestamp,
            tags: line.tags.unwrap_or_default(),
            note: line.note,
        };
        let first = notes.entry(id).or_insert_with(|| entry.clone());
        ensure!(
            *first == entry,
            "note {number}: an earlier note has the id {}, and differs",
            line.id
        );
    }
    Ok(notes)
}
