//! What clients cut or hide in the results of the contract's read tools.

use std::rc::Rc;

use futures::future::join_all;
use serde_json::Value;

use super::{characters, of_all_tools};
use crate::engine::Target;
use crate::mcp::shape::Field;
use crate::model::{Outcome, skip_unless};
use crate::suites::contract::known_reads;

const INLINE: u64 = 50_000;
const INLINE_IF_ASKED: u64 = 500_000;

struct Sample {
    tool: String,
    definition: Value,
    result: Value,
}

/// One result of each read tool that works. The `contract` suite reports one that does not.
async fn samples(target: &Target) -> Outcome<Rc<Vec<Sample>>> {
    let sample = async |target: &Target| {
        let calls = known_reads(target).into_iter().map(async |call| {
            let result = call.send(target).await.ok()?.success().ok()?.clone();
            let definition = call
                .session(target)
                .await
                .ok()?
                .definition_of(&call.tool)
                .await?;
            Some(Sample {
                tool: call.tool,
                definition,
                result,
            })
        });
        Ok(join_all(calls).await.into_iter().flatten().collect())
    };
    target.once(sample).await
}

/// `check` gets a tool's definition and its result.
pub(super) async fn each_result(
    target: &Target,
    check: impl Fn(&Value, &Field<'_>) -> Outcome,
) -> Outcome {
    skip_unless(
        !known_reads(target).is_empty(),
        "needs a contract with a read tool",
    )?;
    let samples = samples(target).await?;
    skip_unless(
        !samples.is_empty(),
        "no read tool of the contract gave a result",
    )?;
    of_all_tools(samples.iter().map(
        |Sample {
             tool,
             definition,
             result,
         }| {
            (
                tool.as_str(),
                check(definition, &Field::new(format!("{tool:.70}()"), result)),
            )
        },
    ))
}

fn texts<'v>(result: &Field<'v>) -> impl Iterator<Item = &'v str> + use<'v> {
    let blocks = result.value()["content"].as_array().into_iter().flatten();
    blocks.filter_map(|block| {
        block["text"]
            .as_str()
            .or(block["resource"]["text"].as_str())
    })
}

pub(super) fn text_within(
    result: &Field<'_>,
    limit: u64,
    unit: &str,
    measure: fn(&str) -> usize,
) -> Outcome {
    let size: usize = texts(result).map(measure).sum();
    result.get("content").expect(
        size as u64 <= limit,
        &format!("at most {limit} {unit}"),
        format_args!("{size} {unit}"),
    )
}

pub(super) fn fits_inline(definition: &Value, result: &Field<'_>) -> Outcome {
    let asked = definition["_meta"]["anthropic/maxResultSizeChars"].as_u64();
    let limit = asked.unwrap_or(INLINE).clamp(INLINE, INLINE_IF_ASKED);
    text_within(result, limit, "characters", characters)
}

/// Text may be a rendering or a summary of the structure. One several times its size says more.
pub(super) fn structure_carries_the_text(result: &Field<'_>) -> Outcome {
    let structure = result.get("structuredContent");
    let prose = texts(result).filter(|text| serde_json::from_str::<Value>(text).is_err());
    let (text_size, structure_size) = (
        prose.map(str::len).sum::<usize>(),
        structure.value().to_string().len(),
    );
    structure.expect(
        !structure.is_set() || text_size <= 3 * structure_size,
        "all that the text says",
        format_args!("{structure_size} bytes, beside {text_size} bytes of text"),
    )
}
