//! Proposes `[read]`, `[write]` and `[[call]]` tables.

use serde_json::Value;

use super::page::{Block, Page, inline, key};
use super::samples::{self, UNKNOWN, has_an_unknown, is_free_text};
use super::tool::{Tool, Verb};
use crate::config::contract::MARKER;
use crate::schema::Node;
use crate::secret::Token;
use crate::suites::contract::names::{ends_in_any, is_a_cursor, words};

const MARKER_LENGTH: usize = 24;

/// `in_entities` are the tools that an entity has taken.
pub(super) fn propose(page: &mut Page<'_>, tools: &[Tool], in_entities: &[&str]) {
    let is_free = |tool: &&Tool| !in_entities.contains(&tool.name.as_str());
    let mut left_out = Vec::new();
    for tool in tools {
        if tool.reads() {
            if is_free(&tool) || can_be_called(tool) {
                page.add(&read(tool));
            }
        } else if is_free(&tool) && tool.is(Verb::Create) {
            page.add(&write(tool, tools));
        } else if is_free(&tool) {
            left_out.push(tool.name.as_str());
        }
    }
    let callable = || tools.iter().filter(|tool| can_be_called(tool));
    let with_arguments = callable().find(|tool| tool.input().required().next().is_some());
    if let Some(tool) = with_arguments.or(callable().next()) {
        page.add(&call(tool));
    }
    page.list(
        "Left out, since they may change things. A [[call]] with `writes = true` can try one:",
        &left_out,
    );
}

fn can_be_called(tool: &Tool) -> bool {
    tool.reads() && !has_an_unknown(&samples::for_a_read(tool))
}

fn read(tool: &Tool) -> Block {
    let mut block = Block::headed(format!("[read.{}]", key(&tool.name)));
    set_tokens(&mut block, &tool.tokens);
    let arguments = samples::for_a_read(tool);
    let required: Vec<_> = tool.input().required().collect();
    if !required.is_empty() {
        block.set("arguments", &inline(&arguments));
    }
    if has_an_unknown(&arguments) {
        block
            .obstacles
            .push(format!("only you know what to put for \"{UNKNOWN}\"."));
    }
    // A search, or a read of several keys, answers with nothing where a lookup fails.
    if let [(name, ref schema)] = required[..]
        && tool.verb == Verb::Get
        && !schema.is("array")
        && arguments[name] == UNKNOWN
        && ends_in_any(
            name,
            &["id", "uuid", "key", "name", "title", "slug", "path"],
        )
    {
        block.set("lookup", &inline(&name.into()));
    }
    let has_edges = |(name, schema): &(&str, Node<'_>)| {
        let is_bounded = schema.bounds().iter().all(Option::is_some)
            && !samples::is_a_reference(name)
            && !is_a_cursor(name);
        schema.listed().len() > 1 || is_bounded
    };
    let varied: Value = tool
        .input()
        .properties()
        .filter(has_edges)
        .map(|(name, _)| name)
        .collect();
    match (varied.get(0), tool.says_it_only_reads()) {
        (None, _) => {}
        (_, true) => block.set("vary", &inline(&varied)),
        (_, false) => block.suggest(
            "vary",
            &inline(&varied),
            "if no value of these makes it write",
        ),
    }
    block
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
    let lists_it = |other: &&Tool| {
        other.is_about(tool) && can_be_called(other) && other.input().required().next().is_none()
    };
    let lister = tools
        .iter()
        .filter(lists_it)
        .min_by_key(|other| other.verb != Verb::List);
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

fn call(tool: &Tool) -> Block {
    let mut block = Block::headed("[[call]]".into());
    block.set("tool", &inline(&tool.name.as_str().into()));
    if tool.input().required().next().is_some() {
        block.set("arguments", &inline(&samples::for_a_read(tool)));
    }
    let mut members = tool.output().properties();
    match members.find(|(_, member)| !member.is("array") && !member.is("object")) {
        Some((name, _)) => block.suggest(
            "expect",
            &format!("{{ {} = \"\" }}", key(name)),
            "the value that it should have",
        ),
        None => block.suggest("contains", "\"\"", "some text that the answer should have"),
    }
    block.suggest("within", "\"2s\"", "if it has to be quick");
    block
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
