//! Calling a tool, and reading its answer.

use serde_json::{Value, json};

use super::session::header_value;
use super::{Feature, Session, audit};
use crate::model::{Outcome, Stop};
use crate::transport::{Reply, Request, kind_of, parse_json};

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

impl Session<'_> {
    /// Calls a tool. Only a tool that a suite or the user's contract knows may be called.
    pub async fn call_tool(&self, tool: &str, arguments: Value) -> Outcome<ToolAnswer> {
        self.call_tool_with(tool, arguments, |request| request)
            .await
    }

    /// Calls a tool with a request that `change` has changed, or marked as a write.
    pub async fn call_tool_with(
        &self,
        tool: &str,
        arguments: Value,
        change: impl FnOnce(Request) -> Request,
    ) -> Outcome<ToolAnswer> {
        let definition = self.definition_of(tool).await.unwrap_or_default();
        let request = change(self.tool_request(tool, arguments).await);
        let reply = self.target.send(request.clone()).await?;
        let answer = ToolAnswer {
            tool: tool.to_owned(),
            reply,
        };
        audit::inspect_call(self.target, &definition, &request, &answer).await;
        Ok(answer)
    }

    pub(crate) async fn tool_request(&self, tool: &str, arguments: Value) -> Request {
        let mut request = self.request("tools/call", json!({"name": tool, "arguments": arguments}));
        if self.target.revision().is_modern() {
            let definition = self.definition_of(tool).await.unwrap_or_default();
            mirror_in_headers(&definition["inputSchema"], &arguments, &mut request);
        }
        request
    }

    /// The tool as the server lists it for this session's token.
    pub(crate) async fn definition_of(&self, tool: &str) -> Option<Value> {
        self.on(&self.target.unrecorded())
            .list_even_if_undeclared(Feature::Tools)
            .await
            .ok()?
            .named(tool)
            .cloned()
    }
}

/// Copies each argument that is marked `x-mcp-header` into its `Mcp-Param-*` header.
fn mirror_in_headers(schema: &Value, arguments: &Value, request: &mut Request) {
    for (name, property) in schema["properties"].as_object().into_iter().flatten() {
        let text = match &arguments[name] {
            Value::Null | Value::Array(_) => continue,
            nested @ Value::Object(_) => {
                mirror_in_headers(property, nested, request);
                continue;
            }
            Value::String(text) => header_value(text),
            scalar => scalar.to_string(),
        };
        if let Some(header) = property["x-mcp-header"].as_str() {
            request
                .headers
                .push((format!("mcp-param-{header}"), text.into_bytes()));
        }
    }
}
