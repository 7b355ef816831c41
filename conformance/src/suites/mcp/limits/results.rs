//! What clients cut or hide in the results of the tools that the run may call.

use std::rc::Rc;

use futures::future::join_all;
use serde_json::Value;

use super::super::each_tool::of_all_tools;
use crate::engine::Target;
use crate::model::{Outcome, expect, skip_unless};
use crate::suites::calls::result_sizes;
use crate::suites::checks::sizes::Sizes;
use crate::suites::contract::known_reads;

const INLINE: u64 = 50_000;
const INLINE_IF_ASKED: u64 = 500_000;

pub(super) struct Sample {
    tool: String,
    definition: Value,
    sizes: Sizes,
}

/// One result of each of the contract's read tools, and the largest of each from `--call-tools`.
async fn samples(target: &Target) -> Outcome<Rc<Vec<Sample>>> {
    let sample = async |target: &Target| {
        let calls = known_reads(target).into_iter().map(async |call| {
            let sizes = Sizes::of(call.send(target).await.ok()?.success().ok()?);
            let session = call.session(target).await.ok()?;
            let definition = session.definition_of(&call.tool).await?;
            Some(Sample {
                tool: call.tool,
                definition,
                sizes,
            })
        });
        let mut samples = Vec::from_iter(join_all(calls).await.into_iter().flatten());
        for (tool, sizes) in result_sizes(target).await {
            let definition = target
                .session()
                .await?
                .definition_of(&tool)
                .await
                .unwrap_or_default();
            match samples.iter_mut().find(|known| known.tool == tool) {
                Some(known) => known.sizes = known.sizes.max(sizes),
                None => samples.push(Sample {
                    tool,
                    definition,
                    sizes,
                }),
            }
        }
        Ok(samples)
    };
    target.once(sample).await
}

pub(super) async fn each_result(target: &Target, check: impl Fn(&Sample) -> Outcome) -> Outcome {
    skip_unless(
        !known_reads(target).is_empty() || target.config().calls.are_asked_for(),
        "needs --call-tools, or a contract with a read tool",
    )?;
    let samples = samples(target).await?;
    skip_unless(!samples.is_empty(), "no read tool gave a result")?;
    of_all_tools(samples.iter().map(|it| (it.tool.as_str(), check(it))))
}

impl Sample {
    fn within(&self, size: usize, limit: u64, unit: &str) -> Outcome {
        expect(
            size as u64 <= limit,
            format_args!("`{:.70}().content`", self.tool),
            format_args!("at most {limit} {unit}"),
            format_args!("{size} {unit}"),
        )
    }

    pub(super) fn bytes_within(&self, limit: u64) -> Outcome {
        self.within(self.sizes.bytes, limit, "bytes")
    }

    pub(super) fn characters_within(&self, limit: u64) -> Outcome {
        self.within(self.sizes.characters, limit, "characters")
    }

    pub(super) fn fits_inline(&self) -> Outcome {
        let asked = self.definition["_meta"]["anthropic/maxResultSizeChars"].as_u64();
        self.characters_within(asked.unwrap_or(INLINE).clamp(INLINE, INLINE_IF_ASKED))
    }

    pub(super) fn structure_carries_the_text(&self) -> Outcome {
        let (prose, structure) = self.sizes.prose_and_structure.unwrap_or_default();
        expect(
            !self.sizes.has_more_in_text(),
            format_args!("`{:.70}().structuredContent`", self.tool),
            "all that the text says",
            format_args!("{structure} bytes, beside {prose} bytes of text"),
        )
    }
}
