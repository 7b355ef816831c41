//! The answer of a tool.

use serde_json::Value;

use crate::model::{Outcome, Stop};
use crate::transport::{Reply, kind_of, parse_json};

/// The reply to `tools/call`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ToolAnswer {
    pub tool: String,
    pub reply: Reply,
}

impl ToolAnswer {
    /// `isError`, a JSON-RPC error, or 413 for a call that is too large. The wording never matters.
    pub fn is_refusal(&self) -> bool {
        self.reply.error().is_some()
            || self.reply.status == 413
            || self
                .reply
                .result()
                .is_ok_and(|result| result["isError"] == true)
    }

    pub fn expect_refusal(&self) -> Outcome {
        if self.is_refusal() {
            return Ok(());
        }
        if matches!(self.reply.status, 300..=399 | 401 | 403) {
            // A firewall that dislikes the input, say. The tool never saw it.
            return Err(Stop::inconclusive(format!(
                "the call did not reach the tool: {}",
                self.reply.summary()
            )));
        }
        Err(Stop::violation(
            self.subject(),
            "a refusal",
            self.reply.summary(),
        ))
    }

    /// The result of a call that worked. A refusal is a violation.
    pub fn success(&self) -> Outcome<&Value> {
        match self.reply.result() {
            Ok(result) if !self.is_refusal() => Ok(result),
            Err(stop @ Stop::Inconclusive(_)) => Err(stop),
            _ => Err(Stop::violation(
                self.subject(),
                "a success",
                self.reply.summary(),
            )),
        }
    }

    /// The text of the first content block.
    pub fn text(&self) -> Outcome<&str> {
        let block = &self.success()?["content"][0];
        let text = block["text"].as_str().filter(|_| block["type"] == "text");
        text.ok_or_else(|| {
            Stop::violation(
                self.subject(),
                "text in the first content block",
                kind_of(block),
            )
        })
    }

    /// That text, as JSON.
    pub fn json(&self) -> Outcome<Value> {
        parse_json(self.text()?.as_bytes())?.ok_or_else(|| {
            Stop::violation(
                self.subject(),
                "JSON in the first content block",
                "other text",
            )
        })
    }

    fn subject(&self) -> String {
        format!("the answer of {}", self.tool)
    }
}
