//! Lookups and hashes.

use serde_json::{Value, json};

use super::answers::Data;
use super::tools::{checked_schema, each_read, read_call_named};
use crate::config::contract::{AnswerPath, Hash, ReadTool};
use crate::config::sha256;
use crate::engine::Target;
use crate::mcp::ToolAnswer;
use crate::model::{Outcome, Prerequisite, Stop, nearest};
use crate::suites::checks::consequences::{MADE_UP_ANSWER, STALE};
use crate::suites::checks::{Call, expect_hash, unknown_keys_are_refused};
use crate::transport::kind_of;

cases! {
    Reads:
    "contract/lookup/unknown-key" => each_read("`lookup`", unknown_key),
        must "U1": "Looking up a key that does not exist is an error.",
        hurts(MADE_UP_ANSWER);
    "contract/staleness/hash" => each_read("`hash`", hash),
        must "S1": "A reported hash is the SHA-256 of its content.",
        hurts(STALE);
}

async fn unknown_key(target: &Target, tool: &ReadTool, call: Call) -> Option<Outcome> {
    let argument = tool.lookup.as_deref()?;
    let check = async {
        let schema = checked_schema(target, &call).await?;
        let properties = schema["properties"]
            .as_object()
            .filter(|properties| !properties.contains_key(argument));
        if let Some(name) = properties
            .and_then(|properties| nearest(argument, properties.keys().map(String::as_str)))
        {
            // A server ignores an argument that it does not know, which would look like its fault.
            return Err(Stop::inconclusive(format!(
                "{} has no argument `{argument}`. The nearest is `{name}`",
                call.tool
            )));
        }
        call.send(target).await?.success().prerequisite()?;
        let is_numeric = call.arguments[argument].is_number()
            || schema["properties"][argument]["type"] == "integer";
        let key = if is_numeric {
            json!(i32::MAX - 7)
        } else {
            target.marker().into()
        };
        unknown_keys_are_refused(target, &call, argument, [key]).await
    };
    Some(check.await)
}

async fn hash(target: &Target, tool: &ReadTool, call: Call) -> Option<Outcome> {
    let Hash { field, of, of_tool } = tool.hash.as_ref()?.get_ref();
    let check = async |_| {
        let answer = call.send(target).await?;
        let reported = text_in(&answer, Some(field))?.to_ascii_lowercase();
        let content = match of_tool {
            Some(other) => text_in(
                &read_call_named(target, other.get_ref())?
                    .send(target)
                    .await?,
                of.as_ref(),
            )?,
            None => text_in(&answer, of.as_ref())?,
        };
        let reported = reported.strip_prefix("sha256:").unwrap_or(&reported);
        expect_hash(
            target,
            &format!("{field} of {}", call.tool),
            reported,
            &sha256(&content),
        )
    };
    Some(target.settle(check).await)
}

/// The string at a dotted path in the structured result or in the JSON text. No path is the text.
fn text_in(answer: &ToolAnswer, path: Option<&AnswerPath>) -> Outcome<String> {
    let Some(path) = path else {
        return answer.text().map(str::to_owned).prerequisite();
    };
    answer.success().prerequisite()?;
    match Data::of(answer).at(path).unwrap_or(&Value::Null) {
        Value::String(text) => Ok(text.clone()),
        other => Err(Stop::violation(
            format!("{path} of {}", answer.tool),
            "a string",
            kind_of(other),
        )),
    }
}
