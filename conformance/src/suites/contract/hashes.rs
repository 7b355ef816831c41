//! `hash`: a reported hash is that of its content.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use serde_json::Value;

use super::answers::Data;
use super::tools::{contract, each_read, known_reads, lacks, read_call, read_call_named};
use crate::config::contract::{AnswerPath, Hash, ReadTool};
use crate::config::sha256;
use crate::engine::Target;
use crate::mcp::ToolAnswer;
use crate::model::{FlawId, Outcome, Prerequisite, Stop, worst};
use crate::suites::checks::consequences::STALE;
use crate::suites::checks::{Call, expect_hash};
use crate::transport::kind_of;

cases! {
    Reads:
    "contract/staleness/hash" => each_read("`hash`", hash),
        must "S1": "A reported hash is the SHA-256 of its content.",
        hurts(STALE);
}

pub(super) async fn hash(target: &Target, tool: &ReadTool, call: Call) -> Option<Outcome> {
    let Hash { field, of, of_tool } = tool.hash.as_ref()?.get_ref();
    let check = async |_| {
        let answer = call.send(target).await?;
        let reported = text_in(&answer, Some(field))?.to_ascii_lowercase();
        let source = match of_tool {
            Some(other) => {
                read_call_named(target, other.get_ref())?
                    .send(target)
                    .await?
            }
            None => answer,
        };
        let computed = sha256(&text_in(&source, of.as_ref())?);
        let reported = reported.strip_prefix("sha256:").unwrap_or(&reported);
        expect_hash(
            target,
            &format!("{field} of {}", call.tool),
            reported,
            &computed,
        )
    };
    let flaw = FlawId(BuildHasherDefault::<DefaultHasher>::default().hash_one(&call.tool));
    Some(
        target
            .settle(check)
            .await
            .map_err(|stop| stop.identified_by(flaw)),
    )
}

/// Calls every read tool, so that the audits see what each answers now, and checks each hash.
pub(super) async fn read_all(target: &Target) -> Outcome {
    for call in known_reads(target) {
        drop(call.send(target).await);
    }
    let mut outcomes = vec![lacks("`hash`")];
    for (name, tool) in &contract(target)?.reads {
        outcomes.extend(hash(target, tool, read_call(target, name, tool)).await);
    }
    worst(outcomes)
}

/// The string at a path in the structured result or in the JSON text. No path is the text.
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
