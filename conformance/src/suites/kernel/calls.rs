//! The five tools, and what their answers hold.

use std::rc::Rc;

use serde_json::{Value, json};

use crate::config::contract::MARKER;
use crate::engine::Target;
use crate::mcp::{Feature, ToolAnswer};
use crate::model::{Outcome, Prerequisite, Stop, expect};
use crate::secret::Token;
use crate::suites::checks::{Call, Caller, Log};
use crate::transport::{Reply, kind_of};

pub(super) const PREFIX: &str = "context_kernel_";
pub(super) const GET_CONTEXT: &str = "context_kernel_get_context";
pub(super) const LIST_SECTIONS: &str = "context_kernel_list_sections";
pub(super) const GET_META: &str = "context_kernel_get_meta";
pub(super) const APPEND_JOURNAL: &str = "context_kernel_append_journal";
pub(super) const LIST_JOURNAL: &str = "context_kernel_list_journal";
pub(super) const READ_TOOLS: &[&str] = &[GET_CONTEXT, LIST_SECTIONS, GET_META];
pub(super) const JOURNAL_TOOLS: &[&str] = &[APPEND_JOURNAL, LIST_JOURNAL];

pub(super) const READER: Caller = Caller::Holder(Token::Read);
pub(super) const WRITER: Caller = Caller::Holder(Token::Write);
/// The owner's review hides entries with this tag.
pub(super) const TAG: &str = "mcp-conform";

/// One of the read tools, with no arguments.
pub(super) fn read(tool: &str) -> Call {
    Call::read(READER, tool, json!({}))
}

pub(super) fn journal() -> Log {
    let entry = json!({"server": MARKER, "note": MARKER, "tags": [TAG]});
    // `since` would make the listing short, but a server need not get that right.
    Log {
        write: Call::write(WRITER, APPEND_JOURNAL, entry),
        read: Call::read(WRITER, LIST_JOURNAL, json!({})),
        view: |answer| answer.text().map(str::to_owned),
    }
}

pub(super) fn array(answer: &ToolAnswer) -> Outcome<Vec<Value>> {
    match answer.json()? {
        Value::Array(items) => Ok(items),
        other => Err(Stop::violation(
            format!("the answer of {}", answer.tool),
            "a JSON array",
            kind_of(&other),
        )),
    }
}

pub(super) fn string<'v>(record: &'v Value, member: &str) -> Outcome<&'v str> {
    record[member]
        .as_str()
        .ok_or_else(|| Stop::violation(format!("`{member}`"), "a string", kind_of(&record[member])))
}

/// An append that the server acknowledged.
pub(super) struct Appended {
    pub(super) marker: String,
    pub(super) sent: Value,
    pub(super) answer: ToolAnswer,
}

impl Appended {
    pub(super) async fn note(target: &Target, note: &str) -> Outcome<Self> {
        let marker = target.marker();
        let call = journal()
            .entry(&marker)
            .with("note", note)
            .with("tags", json!([TAG, "Second Tag"]));
        let answer = call.send(target).await?;
        answer.success()?;
        Ok(Self {
            marker,
            sent: call.arguments,
            answer,
        })
    }

    /// Three plain notes, one after another, which many cases look at.
    pub(super) async fn three(target: &Target) -> Outcome<Rc<Vec<Self>>> {
        let append = async |target: &Target| {
            let mut notes = Vec::new();
            for note in ["first", "second", "third"] {
                // Timestamps count milliseconds, and the three need to differ.
                tokio::time::sleep(std::time::Duration::from_millis(5)).await;
                notes.push(Self::note(target, note).await?);
            }
            Ok(notes)
        };
        target.once(append).await
    }

    pub(super) fn is(&self, entry: &Value) -> bool {
        entry["server"] == self.marker
    }
}

/// The entries of `notes`, in the server's order, once it lists them all.
pub(super) async fn entries_of(target: &Target, notes: &[Appended]) -> Outcome<Vec<Value>> {
    let lists_all = async |_| {
        let mut entries = array(&journal().read.send(target).await?).prerequisite()?;
        entries.retain(|entry| notes.iter().any(|note| note.is(entry)));
        expect(
            entries.len() == notes.len(),
            "entries from this case",
            notes.len(),
            entries.len(),
        )?;
        Ok(entries)
    };
    target.settle(lists_all).await
}

/// Checks the count of KV operations that a test build reports. `control` did use KV, and shows
/// that the counter would have noticed.
pub(super) fn expect_no_kv_operation(reply: &Reply, control: &Reply, subject: &str) -> Outcome {
    match (kv_operations(reply)?, kv_operations(control)?) {
        (0, 0) => Err(Stop::inconclusive(
            "x-kv-operations is 0 even for a request that uses KV",
        )),
        (count, _) => expect(count == 0, format!("KV operations for {subject}"), 0, count),
    }
}

pub(super) fn kv_operations(reply: &Reply) -> Outcome<u64> {
    let count = reply
        .header("x-kv-operations")
        .and_then(|count| count.parse().ok());
    count.ok_or_else(|| {
        Stop::skip("needs a test build that counts KV operations in x-kv-operations")
    })
}

/// The names that `tools/list` gives a token. With no token at all, the reader has none.
pub(super) async fn listed_tools(target: &Target, token: Token) -> Outcome<Vec<String>> {
    let is_main = token == target.config().main_token();
    let session = if is_main {
        target.session().await?
    } else {
        target.session_as(token).await?
    };
    let listing = session.list_even_if_undeclared(Feature::Tools).await?;
    Ok(listing.names().map(str::to_owned).collect())
}
