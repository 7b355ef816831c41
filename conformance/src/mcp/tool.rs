//! Calling a tool.

use serde_json::{Value, json};

use super::{Feature, Session, ToolAnswer, audit};
use crate::connection::header_value;
use crate::model::Outcome;
use crate::transport::Request;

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
        self.target.run.reached.call(tool, answer.success().is_ok());
        Ok(answer)
    }

    pub(crate) async fn tool_request(&self, tool: &str, arguments: Value) -> Request {
        let mut request = self.request("tools/call", json!({"name": tool, "arguments": arguments}));
        if self.target.revision().has().routing_headers {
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
