//! `lookup`: a key that the schema allows, and that does not exist, gets an error.

use serde_json::{Value, json};

use super::answers::{Data, plain};
use super::tools::{checked_schema, each_read, expect_argument};
use crate::config::contract::ReadTool;
use crate::engine::Target;
use crate::mcp::ToolAnswer;
use crate::model::{Outcome, Prerequisite, Stop};
use crate::schema::{Maker, Node, Style, children, has_format};
use crate::suites::checks::consequences::MADE_UP_ANSWER;
use crate::suites::checks::{Call, unknown_keys_are_refused};

const CANDIDATES: usize = 12;
/// A key of fewer characters may exist by chance.
const LONG_KEY: usize = 8;
const SHORT_KEYS_TO_TRY: usize = 3;

cases! {
    Reads:
    "contract/lookup/unknown-key" => each_read("`lookup`", unknown_key),
        must "U1": "Looking up a key that does not exist is an error.",
        hurts(MADE_UP_ANSWER);
}

async fn unknown_key(target: &Target, tool: &ReadTool, call: Call) -> Option<Outcome> {
    Some(look_up(target, &call, tool.lookup.as_deref()?).await)
}

async fn look_up(target: &Target, call: &Call, argument: &str) -> Outcome {
    let schema = checked_schema(target, call).await?;
    let root = Node::new(&schema);
    if root.properties().next().is_some() {
        expect_argument(&root, call, argument)?;
    }
    let known = call.send(target).await?;
    known.success().prerequisite()?;

    let node = root.property(argument);
    let mut keys = Vec::new();
    for key in candidates(&node, &call.arguments[argument], &target.marker()) {
        let arguments = call.clone().with(argument, key.clone()).arguments;
        let error = target.run.schemas.first_error(&schema, &arguments).await;
        keys.extend((!matches!(error, Ok(Some(_)))).then_some(key));
    }
    let is_long = |key: &Value| plain(first_part(key)).len() >= LONG_KEY;
    match keys.first() {
        None => Err(not_tried(
            target,
            call,
            "its schema allows no key that is not known to exist",
        )),
        Some(key) if is_long(key) && node.few_values().is_none() => {
            unknown_keys_are_refused(target, call, argument, [key.clone()]).await
        }
        Some(_) => {
            keys.truncate(SHORT_KEYS_TO_TRY);
            short_keys(target, call, argument, &keys, &known).await
        }
    }
}

/// Keys of the same kind as the known one and unlike it, the least likely to exist first.
fn candidates(node: &Node<'_>, known: &Value, marker: &str) -> Vec<Value> {
    // A tool may check a form that its schema does not state.
    let form = match known {
        Value::Number(_) => json!({"type": "integer"}),
        Value::Array(_) => json!({"type": "array"}),
        _ if known.is_string() && has_format(known, "uuid") => {
            json!({"type": "string", "format": "uuid"})
        }
        _ => json!({"type": "string"}),
    };
    let is_of_its_kind = |it: &&Node<'_>| {
        it.is(form["type"].as_str().unwrap_or_default()) || (known.is_number() && it.is_numeric())
    };
    let choices = node.choices();
    let mut choice = choices.iter().find(is_of_its_kind).unwrap_or(node).clone();
    if choice.keyword("type").is_null() && choices.len() == 1 || form.get("format").is_some() {
        choice = choice.and([&form]);
    }
    // Whatever a schema lists exists.
    if !choice.listed().is_empty() || !choice.item(0).listed().is_empty() || choice.is("boolean") {
        return Vec::new();
    }
    let (mut maker, mut keys) = (Maker::new(Style::Key, 0, marker), Vec::new());
    for _ in 0..CANDIDATES {
        let is_known = |key: &Value| {
            key == known || children(key).any(|it| children(known).any(|own| own == it))
        };
        keys.extend(maker.find(&choice, |key| !is_known(key) && !keys.contains(key)));
    }
    // Ids count upwards.
    keys.sort_by_key(|key| std::cmp::Reverse(first_part(key).as_i64()));
    keys
}

/// The first key of a list, or the key itself.
fn first_part(key: &Value) -> &Value {
    key.get(0).unwrap_or(key)
}

/// Any of these may exist. So one refusal passes, and only one answer for all of them fails.
async fn short_keys(
    target: &Target,
    call: &Call,
    argument: &str,
    keys: &[Value],
    known: &ToolAnswer,
) -> Outcome {
    let mut answers = Vec::new();
    for key in keys {
        let answer = call
            .clone()
            .with(argument, key.clone())
            .send(target)
            .await?;
        match answer.expect_refusal() {
            Err(Stop::Violation(_)) => answers.push(without_key(&answer, key)),
            other => return other,
        }
    }
    let (_, known_words) = without_key(known, &call.arguments[argument]);
    let [(lines, words), others @ ..] = &answers[..] else {
        return Ok(());
    };
    // Real answers may differ in the key alone, as "Page 7" does, but then the known one does too.
    let is_made_up = others.iter().all(|it| it.0 == *lines)
        || (others.iter().all(|it| it.1 == *words) && *words != known_words);
    if others.is_empty() || !is_made_up {
        return Err(not_tried(
            target,
            call,
            "its schema allows only short keys, and those that were sent seem to exist",
        ));
    }
    let subject = format!("{} with {argument} {}", call.tool, Value::from(keys));
    Err(Stop::violation(
        subject,
        "a refusal",
        "the same answer for each",
    ))
}

/// What an answer says apart from the key: less the values that are the key, and less all mention of it.
fn without_key(answer: &ToolAnswer, key: &Value) -> (Vec<String>, Vec<String>) {
    let (data, key) = (Data::of(answer), plain(first_part(key)));
    let text = match data.documents.first() {
        Some(document) => Data::of_item(document).text,
        None => data.text,
    };
    let lines = Vec::from_iter(text.lines().filter(|it| *it != key).map(str::to_owned));
    let words = lines.iter().map(|it| it.replace(&key, "")).collect();
    (lines, words)
}

/// The note shows also where another tool's lookup passes.
fn not_tried(target: &Target, call: &Call, why: &str) -> Stop {
    let sentence = format!("An unknown key was not tried on {}: {why}", call.tool);
    target.run.note(format!("{sentence}."));
    Stop::skip(sentence)
}
