//! The tools are listed, and answer in the agreed shapes.

use jiff::Timestamp;
use serde_json::Value;
use ulid::Ulid;

use super::calls::{JOURNAL_TOOLS, READ_TOOLS, array, journal, listed_tools, string};

use super::served::{Served, once_settled};
use crate::engine::Target;
use crate::model::{Outcome, Prerequisite, Stop, expect, expect_eq};
use crate::secret::Token;
use crate::suites::checks::is_sha256;
use crate::transport::kind_of;

cases! {
    Reads:
    "kernel/tools/read-tools-listed" => listed(Token::Read, READ_TOOLS),
        must "T1": "The read token is shown the three read tools.";
    "kernel/tools/journal-tools-listed" => listed(Token::Write, JOURNAL_TOOLS),
        must "T1": "The write token is shown the two journal tools.";
    "kernel/tools/context-shape" => once_settled(|_, served| served.full().map(drop)),
        must "T1": "`get_context` answers with text.";
    "kernel/tools/sections-shape" => once_settled(sections_shape),
        must "T1": "`list_sections` answers with a name and a hex SHA-256 for each section.";
    "kernel/tools/sections-by-name" => once_settled(sections_by_name),
        must "T1": "`list_sections` is in order of name, with each name once.";
    "kernel/tools/meta-shape" => once_settled(meta_shape),
        must "T1": "`get_meta` answers with version 1, a UTC time, a revision and a hex SHA-256.";
    "kernel/tools/journal-shape" => journal_shape,
        must "T1": "`list_journal` answers with an id, server, UTC time, tags and note for each entry.";
}

async fn listed(target: &Target, token: Token, tools: &[&str]) -> Outcome {
    target.session_as(token).await?;
    let listed = listed_tools(target, token).await?;
    let missing: Vec<_> = tools
        .iter()
        .copied()
        .filter(|tool| !listed.iter().any(|name| name == tool))
        .collect();
    expect_eq(format!("tools that {token} is not shown"), missing, [""; 0])
}

fn sections_shape(target: &Target, served: &Served) -> Outcome {
    served.sections()?.iter().try_for_each(|section| {
        expect_hex(
            target,
            &format!("the hash of {}", section.name),
            &section.listed_hash,
        )
    })
}

/// Collations disagree on case, digits and punctuation, so only plain letters are judged.
fn sections_by_name(_: &Target, served: &Served) -> Outcome {
    for [one, next] in served.sections().prerequisite()?.array_windows() {
        let (one, next) = (&one.name, &next.name);
        let difference = one.chars().zip(next.chars()).find(|(a, b)| a != b);
        let is_reversed = difference
            .is_some_and(|(a, b)| a.is_ascii_lowercase() && b.is_ascii_lowercase() && a > b);
        expect(
            !is_reversed && one != next,
            format!("the section after {one}"),
            "a later name",
            next,
        )?;
    }
    Ok(())
}

fn meta_shape(target: &Target, served: &Served) -> Outcome {
    let meta = served.meta.clone()?;
    let version = &meta["version"];
    expect(
        version == 1,
        "`version`",
        1,
        version
            .as_number()
            .map_or_else(|| kind_of(version).into(), ToString::to_string),
    )?;
    timestamp(target, &meta, "generated_at")?;
    string(&meta, "source_rev")?;
    expect_hex(target, "`content_hash`", served.content_hash()?)
}

async fn journal_shape(target: &Target) -> Outcome {
    array(&journal().read.send(target).await?)?
        .iter()
        .try_for_each(|entry| entry_shape(target, entry))
}

pub(super) fn entry_shape(target: &Target, entry: &Value) -> Outcome {
    ulid(target, entry)?;
    timestamp(target, entry, "timestamp")?;
    string(entry, "server")?;
    string(entry, "note")?;
    let is_list = entry["tags"]
        .as_array()
        .is_some_and(|tags| tags.iter().all(Value::is_string));
    expect(
        is_list,
        "`tags`",
        "an array of strings",
        kind_of(&entry["tags"]),
    )
}

pub(super) fn ulid(target: &Target, record: &Value) -> Outcome<Ulid> {
    let id = string(record, "id")?;
    Ulid::from_string(id).map_err(|_| Stop::violation("`id`", "a ULID", target.conceal(id)))
}

pub(super) fn timestamp(target: &Target, record: &Value, member: &str) -> Outcome<Timestamp> {
    let text = string(record, member)?;
    let instant = text
        .parse::<Timestamp>()
        .ok()
        .filter(|instant| format!("{instant:.3}") == text);
    let shown = || {
        if text.parse::<Timestamp>().is_ok() {
            text.to_owned()
        } else {
            target.conceal(text)
        }
    };
    instant.ok_or_else(|| {
        Stop::violation(
            format!("`{member}`"),
            "the form 2026-01-05T10:00:00.000Z",
            shown(),
        )
    })
}

fn expect_hex(target: &Target, subject: &str, hash: &str) -> Outcome {
    expect(
        is_sha256(hash),
        subject,
        "64 lower-case hex digits",
        target.conceal(hash),
    )
}
