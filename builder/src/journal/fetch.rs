//! The whole journal, page by page.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use indicatif::ProgressBar;
use jiff::Timestamp;
use kernel_worker::keys::{self, ListedEntry};
use rmcp::model::JsonObject;
use ulid::Ulid;

use crate::client::Client;

/// A full page of 1,000 can take more CPU time than the free plan gives a request.
const PAGE_ENTRIES: usize = 250;

/// Every entry from `since` on, oldest first.
pub(crate) fn fetch(client: &Client, since: Option<Timestamp>) -> Result<Vec<ListedEntry>> {
    let progress = ProgressBar::new_spinner().with_message("Reading the journal");
    let mut arguments = JsonObject::new();
    if let Some(since) = since {
        arguments.insert("since".into(), keys::format_time(since).into());
    }
    // Another implementation may have no `before`, and then gives all at once.
    let has_pages = client.takes("list_journal", "before")?;
    if has_pages {
        arguments.insert("limit".into(), PAGE_ENTRIES.into());
        // With a limit alone, a note that is dated ahead could be missed.
        arguments.insert("before".into(), Ulid::max().to_string().into());
    }
    let mut entries = BTreeMap::new();
    loop {
        progress.tick();
        let reply = client.call("list_journal", arguments.clone())?;
        let page: Vec<ListedEntry> = reply.json()?;
        let is_full = has_pages && page.len() >= PAGE_ENTRIES;
        let oldest = page.first().filter(|_| is_full).map(|it| it.id.clone());
        entries.extend(page.into_iter().map(|entry| (entry.id.clone(), entry)));
        progress.set_message(format!("Reading the journal: {} notes", entries.len()));

        let structured = reply.0.structured_content.unwrap_or_default();
        let Some(before) = structured["next_before"].as_str().or(oldest.as_deref()) else {
            progress.finish_and_clear();
            return Ok(entries.into_values().collect());
        };
        let last = arguments.insert("before".into(), before.into());
        ensure!(
            last.is_none_or(|last| Some(before) < last.as_str()),
            "the server's pages do not lead back in time, so the journal cannot be read whole"
        );
    }
}
