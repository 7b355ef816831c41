//! Proposes `[read]` and `[write]` tables.

use super::page::{Block, Page, inline, key, table};
use super::paths::shallowest;
use super::samples::{self, UNKNOWN, has_an_unknown, is_free_text};
use super::tool::{Tool, Verb};
use crate::config::contract::MARKER;
use crate::schema::Node;
use crate::secret::Token;
use crate::suites::checks::names::{ends_in_any, is_a_cursor, words};

const MARKER_LENGTH: usize = 24;

/// `in_entities` are the tools that an entity has taken.
pub(super) fn propose(page: &mut Page<'_>, tools: &[Tool], in_entities: &[&str]) {
    let is_free = |tool: &&Tool| !in_entities.contains(&tool.name.as_str());
    let (writers, others): (Vec<_>, Vec<_>) =
        tools.iter().filter(is_free).partition(|it| it.appends());
    let listers = Vec::from_iter(
        writers
            .iter()
            .filter_map(|it| Some(&lister(it, tools)?.name)),
    );
    for tool in writers {
        page.add(&write(tool, tools));
    }
    for tool in tools.iter().filter(|tool| tool.reads()) {
        let (block, promises) = read(tool, is_free(&tool));
        if promises || listers.contains(&&tool.name) {
            page.add(&block);
        }
    }
    let left_out = others.iter().filter(|tool| !tool.reads());
    page.list(
        "Left out, since they may change what is there. `check --write-tool NAME` can try them:",
        &Vec::from_iter(left_out.map(|tool| tool.name.as_str())),
    );
}

/// Its table, and whether that promises anything which calls could not show by themselves.
fn read(tool: &Tool, is_in_no_entity: bool) -> (Block, bool) {
    let mut block = Block::headed(format!("[read.{}]", key(&tool.name)));
    set_tokens(&mut block, &tool.tokens);
    let required: Vec<_> = tool.input().required().collect();
    if !required.is_empty() {
        let arguments = samples::required(tool, &mut |_, _| UNKNOWN.into());
        block.set("arguments", &inline(&arguments));
        block
            .obstacles
            .push(format!("only you know what to put for \"{UNKNOWN}\"."));
    }
    // A search, or a read of several keys, answers with nothing where a lookup fails.
    let lookup = match &required[..] {
        [(name, schema)] if tool.verb == Verb::Get && is_in_no_entity && !schema.is("array") => {
            Some(*name).filter(|name| {
                ends_in_any(
                    name,
                    &["id", "uuid", "key", "name", "title", "slug", "path"],
                )
            })
        }
        _ => None,
    };
    if let Some(name) = lookup {
        block.set("lookup", &inline(&name.into()));
    }
    let text_named = |wanted: &[&str]| {
        shallowest(&tool.output(), false, |name, schema| {
            ends_in_any(name, wanted) && schema.is("string")
        })
    };
    let hash = text_named(&["hash", "sha", "sha256", "checksum", "digest"])
        .zip(text_named(&["content", "text", "body"]));
    if let Some((field, of)) = &hash {
        let paths = table([("field", field.as_str().into()), ("of", of.as_str().into())]);
        block.suggest("hash", &paths, "if that is its SHA-256");
    }
    let has_tokens = !tool.tokens.is_empty() && required.is_empty();
    (block, has_tokens || lookup.is_some() || hash.is_some())
}

/// The tool that lists what `tool` stores.
fn lister<'t>(tool: &Tool, tools: &'t [Tool]) -> Option<&'t Tool> {
    let lists_it = |other: &&Tool| {
        let is_a_list =
            other.verb == Verb::List || other.output().properties().any(|(_, it)| it.is("array"));
        other.reads()
            && is_a_list
            && other.is_about(tool)
            && other.input().required().next().is_none()
    };
    tools
        .iter()
        .filter(lists_it)
        .min_by_key(|other| other.verb != Verb::List)
}

fn write(tool: &Tool, tools: &[Tool]) -> Block {
    let mut block = Block::headed(format!("[write.{}]", key(&tool.name)));
    let is_scoped = tool.tokens.contains(&Token::Write);
    set_tokens(
        &mut block,
        if is_scoped {
            &[Token::Write]
        } else {
            &tool.tokens
        },
    );
    let mut leaf = |name, schema: &Node<'_>| match () {
        _ if names_another_thing(name, tool, tools) => UNKNOWN.into(),
        _ if is_free_text(name, schema)
            && schema
                .count("maxLength")
                .is_none_or(|most| most >= MARKER_LENGTH) =>
        {
            MARKER.into()
        }
        _ => samples::suggested(name, schema).unwrap_or(UNKNOWN.into()),
    };
    let arguments = samples::required(tool, &mut leaf);
    block.set("arguments", &inline(&arguments));
    if has_an_unknown(&arguments) {
        block
            .obstacles
            .push(format!("only you know what to put for \"{UNKNOWN}\"."));
    }
    if !arguments.to_string().contains(MARKER) {
        block.obstacles.push(format!(
            "no argument seems to take any text, as {MARKER} needs."
        ));
    }
    let lister = lister(tool, tools);
    block.set(
        "seen_in",
        &inline(&lister.map_or("a read tool", |it| &it.name).into()),
    );
    match lister {
        None => block
            .obstacles
            .push("no tool seems to list what this stores.".into()),
        Some(lister)
            if lister
                .input()
                .properties()
                .any(|(name, _)| is_a_cursor(name)) =>
        {
            block.obstacles.push(format!(
                "{} has pages, and its first has to show the newest entries.",
                lister.name
            ));
        }
        Some(_) => {}
    }
    block
}

/// As `entityName` does, where another tool creates entities.
pub(super) fn names_another_thing(argument: &str, tool: &Tool, tools: &[Tool]) -> bool {
    let words = words(argument);
    let others = tools
        .iter()
        .filter(|other| other.is(Verb::Create) && other.noun != tool.noun);
    let mut nouns = others.filter_map(|other| other.noun.last());
    nouns.any(|noun| matches!(&words[..], [first, last] if first == noun && ["name", "key", "title"].contains(&last.as_str())))
}

fn set_tokens(block: &mut Block, tokens: &[Token]) {
    let names = tokens.iter().map(|token| {
        if *token == Token::Read {
            "read"
        } else {
            "write"
        }
    });
    if !tokens.is_empty() {
        block.set("tokens", &inline(&names.collect()));
    }
}
