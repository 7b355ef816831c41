//! `vary`: a read tool gets the edges of what its schema allows, in one named argument at a time.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::tools::{checked_schema, each_read, expect_argument, timed};
use crate::config::contract::ReadTool;
use crate::engine::Target;
use crate::mcp::codes::INTERNAL_ERROR;
use crate::model::{Except, Exception, Outcome, Prerequisite, Stop, expect, harm, risk, worst};
use crate::schema::{Maker, Node, Style};
use crate::suites::checks::Call;
use crate::suites::checks::crashes::expect_no_crash;
use crate::transport::Trouble;

const MAX_VALUES: usize = 100;
const MAX_ITEMS: usize = 100;
const MAX_DEPTH: usize = 3;

const OFFERED_AND_REFUSED: Exception = Exception::new(
    "a value that the schema names, as a bound or a choice, gets an error",
    risk(
        &[],
        "A model that picks a value which the schema offers gets an error.",
        "Handle the value, or take it out of the schema.",
    ),
)
.only_warns("The tool may have a reason to refuse it.");

// The audit `mcp/tools/output-matches-schema` judges these answers, as it does all others.
cases! {
    Disturbs:
    "contract/reads/varied" => each_read("`vary`", varied),
        must "X3": "No valid value of an argument in `vary` crashes a read tool.",
        hurts(harm(
            "A call that the tool's own schema allows crashes it.",
            "Handle the value, or take it out of the schema.")),
        except(&[OFFERED_AND_REFUSED]);
}

/// A value, and whether the schema itself names it. Any other may fairly be refused.
type Edge = (Value, bool);

async fn varied(target: &Target, tool: &ReadTool, call: Call) -> Option<Outcome> {
    if tool.vary.is_empty() {
        return None;
    }
    Some(vary(target, &call, &tool.vary).await)
}

async fn vary(target: &Target, call: &Call, arguments: &[String]) -> Outcome {
    let input_schema = checked_schema(target, call).await?;
    let root = Node::new(&input_schema);
    for name in arguments {
        expect_argument(&root, call, name)?;
    }
    target
        .quietly(async |target| call.send(target).await?.success().map(drop).prerequisite())
        .await?;

    let mut outcome = Ok(());
    for name in arguments {
        let (mut values, mut seen) = (edges(target, &root.property(name), 0), HashSet::new());
        values.retain(|(value, _)| seen.insert(value.to_string()));
        for (value, is_named) in values.into_iter().take(MAX_VALUES) {
            let call = call.clone().with(name, value);
            if matches!(
                target
                    .run
                    .schemas
                    .first_error(&input_schema, &call.arguments)
                    .await,
                Ok(Some(_))
            ) {
                continue;
            }
            let one = target
                .quietly(async |target| survives(target, &call, name, is_named).await)
                .await;
            let is_grave = one
                .as_ref()
                .is_err_and(|stop| !stop.is_under(OFFERED_AND_REFUSED));
            outcome = worst([outcome, one]);
            if is_grave {
                return outcome;
            }
        }
    }
    outcome
}

async fn survives(target: &Target, call: &Call, argument: &str, is_named: bool) -> Outcome {
    let subject = format!(
        "{} with {argument} {:.60}",
        call.tool,
        call.arguments[argument].to_string()
    );
    let answer = match timed(target, call, None).await?.0 {
        // Its control was answered each time.
        Err(trouble @ Trouble::Reset { .. }) => {
            return Err(Stop::violation(subject, "an answer", trouble));
        }
        answer => answer?,
    };
    if is_named {
        expect_no_crash(&answer).map_err(|stop| stop.about(&subject))?;
    }
    let reply = &answer.reply;
    // Some servers say "not found" with an internal error, so that counts only for a named value.
    let is_a_crash = reply.status >= 500
        || (is_named && reply.error_code() == Some(INTERNAL_ERROR))
        || (reply.responses().next().is_none() && !(400..500).contains(&reply.status));
    expect(
        !is_a_crash,
        &subject,
        "a result or a refusal",
        reply.summary(),
    )?;
    expect(
        !is_named || !answer.is_refusal(),
        subject,
        "a success",
        reply.summary(),
    )
    .under(OFFERED_AND_REFUSED)
}

fn edges(target: &Target, schema: &Node<'_>, depth: usize) -> Vec<Edge> {
    let mut edges: Vec<_> = schema
        .listed()
        .into_iter()
        .map(|value| (value.clone(), true))
        .collect();
    if edges.is_empty() && depth <= MAX_DEPTH {
        edges.extend(
            schema
                .choices()
                .into_iter()
                .flat_map(|choice| edges_of_a_type(target, &choice, depth)),
        );
    }
    edges.extend(schema.is_nullable().then_some((Value::Null, false)));
    edges
}

fn edges_of_a_type(target: &Target, schema: &Node<'_>, depth: usize) -> Vec<Edge> {
    let generate = |style| Maker::new(style, 0, &target.marker()).value(schema);
    if schema.is("boolean") {
        return vec![(true.into(), true), (false.into(), true)];
    }
    if schema.is_numeric() {
        // A huge count could keep a correct server busy, so none goes past what the schema names.
        let bounds = schema
            .bounds()
            .into_iter()
            .flatten()
            .filter(|bound| bound.abs() <= f64::from(u32::MAX));
        let numbers = bounds
            .map(|it| (it, true))
            .chain([0.0, 1.0, -1.0, 0.5].map(|it| (it, false)));
        return numbers
            .map(|(number, is_named)| (schema.nearest(number), is_named))
            .collect();
    }
    if schema.is("array") {
        let items = edges(target, &schema.item(0), depth + 1);
        let lengths = [0].into_iter().chain(
            ["minItems", "maxItems"]
                .into_iter()
                .filter_map(|it| schema.count(it)),
        );
        let filled = |length: usize| {
            (
                items
                    .iter()
                    .map(|(item, _)| item.clone())
                    .cycle()
                    .take(length.min(MAX_ITEMS))
                    .collect(),
                false,
            )
        };
        let alone = items
            .iter()
            .map(|(item, is_named)| (json!([item]), *is_named));
        return lengths.map(filled).chain(alone).collect();
    }
    if schema.is("object") {
        return vec![
            (json!({}), false),
            (generate(Style::Plain), false),
            (generate(Style::Everything), false),
        ];
    }
    let shortest = "x".repeat(schema.count("minLength").unwrap_or(0).min(MAX_ITEMS));
    let texts = [Style::Plain].into_iter().chain(Style::HARD).map(generate);
    [shortest.into()]
        .into_iter()
        .chain(texts)
        .map(|text| (text, false))
        .collect()
}
