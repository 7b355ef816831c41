//! A section is served if it is listed, and refused if it is not.

use super::calls::{GET_CONTEXT, read};
use super::served::{Served, listed_hashes, once_settled};
use crate::config::sha256;
use crate::engine::Target;
use crate::model::{Outcome, Prerequisite, Stop, all, expect};
use crate::suites::checks::consequences::MADE_UP_ANSWER;
use crate::suites::checks::unknown_keys_are_refused;

cases! {
    Reads:
    "kernel/unknown-section/refused" => refused(|_| names(&["mcp-conform-no-such-section"])),
        must "U1": "A section that does not exist is refused.",
        hurts(MADE_UP_ANSWER);
    "kernel/unknown-section/near-miss" => refused(|listed| { last_as(listed, |name| format!("{name}-mcp-conform")) }),
        must "U1": "A name that only starts like a section's is refused.",
        hurts(MADE_UP_ANSWER);
    "kernel/unknown-section/path" => refused(|listed| { [ names(&["../x"]), last_as(listed, |name| format!("../{name}")), ] .concat() }),
        must "U1": "A name is not a path: `../x` is refused.",
        hurts(MADE_UP_ANSWER);
    "kernel/unknown-section/reserved-word" => refused(|_| names(&["full", "constructor"])),
        must "U1": "`full` and the names of built-in properties are sections like any other.",
        hurts(MADE_UP_ANSWER);
    "kernel/unknown-section/other-key" => refused(|_| { names(&["a:b", "journal:index", "meta:json"]) }),
        must "U1": "A name with a colon does not reach another key.",
        hurts(MADE_UP_ANSWER);
    "kernel/unknown-section/listed-is-readable" => once_settled(listed_is_readable),
        must "U2": "Every listed section can be read.";
    "kernel/unknown-section/empty-is-served" => once_settled(empty_is_served),
        must "U2": "An empty section is a success.";
}

fn names(names: &[&str]) -> Vec<String> {
    names.iter().map(ToString::to_string).collect()
}

fn last_as(listed: &[String], change: fn(&String) -> String) -> Vec<String> {
    listed.last().map(change).into_iter().collect()
}

async fn refused(target: &Target, choose: fn(&[String]) -> Vec<String>) -> Outcome {
    // A namespace with nothing published yet lists nothing, so every name is unknown there.
    let listed = match target.once(listed_hashes).await {
        Err(Stop::Violation(_)) => Vec::new(),
        listed => listed?.iter().map(|(name, _)| name.clone()).collect(),
    };
    let mut unknown = choose(&listed);
    unknown.retain(|name| !listed.contains(name));
    if unknown.is_empty() {
        return Err(Stop::skip("the listed sections leave no such name to try"));
    }
    unknown_keys_are_refused(
        target,
        &read(GET_CONTEXT),
        "section",
        unknown.into_iter().map(Into::into),
    )
    .await
}

fn listed_is_readable(_: &Target, served: &Served) -> Outcome {
    let sections = served.sections().prerequisite()?;
    let with_text = sections
        .iter()
        .filter(|section| section.listed_hash != sha256(""));
    all(with_text.map(|section| section.text_hash.clone())).map(drop)
}

fn empty_is_served(_: &Target, served: &Served) -> Outcome {
    let sections = served.sections().prerequisite()?;
    let empty = sections
        .iter()
        .find(|section| section.listed_hash == sha256(""));
    let empty = empty.ok_or_else(|| Stop::skip("no listed section is empty"))?;
    expect(
        empty.text_hash.clone()? == empty.listed_hash,
        format!("section {}", empty.name),
        "empty text",
        "other text",
    )
}
