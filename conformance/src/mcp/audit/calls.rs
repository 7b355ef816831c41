//! The answers of real tools. The `mcp` suite calls none, so these judge the calls that the
//! `kernel` suite, the `calls` suite or a contract makes.

use serde_json::Value;

use crate::engine::Target;
use crate::mcp::ToolAnswer;
use crate::mcp::codes::INTERNAL_ERROR;
use crate::mcp::shape::{
    EARLY_RESOURCE_LINK, Field, NULL_MEMBER, content_block, skip_unless_complete,
};
use crate::model::{NOBODY, Outcome, Revision, Stop, breaks, expect, risk, skip_unless, worst};
use crate::transport::Request;

rules! { Call<'_>:
    "mcp/tools/result-content" => result_content,
        must "TOOL-09": "A call's result has an array of well-formed content blocks, and any `isError` is a boolean.",
        hurts(breaks(
            "Clients refuse the tool's result, so the call fails.",
            "Build content blocks with the types of an SDK.")),
        except(&[NULL_MEMBER, EARLY_RESOURCE_LINK]), for_each_tool();
    "mcp/tools/output-matches-schema" => output_matches_schema,
        must "TOOL-07" on SINCE_06: "A tool that declares `outputSchema` returns `structuredContent` that fits it.",
        hurts(breaks(
            "Clients check the result against `outputSchema`, so the call fails.",
            "Return `structuredContent` that fits the schema, or drop the schema.")), for_each_tool();
    "mcp/tools/structured-content-object" => structured_content_object,
        must "TOOL-06" on FROM_06_TO_11: "`structuredContent` is an object.",
        hurts(breaks(
            "Clients refuse the tool's result, so the call fails.",
            "Wrap the value in an object.")), for_each_tool();
    "mcp/tools/structured-content-as-text" => structured_content_as_text,
        should "TOOL-08" on SINCE_06: "A result with `structuredContent` has a text block too, for clients that read only that.",
        hurts(risk(&[],
            "A client that reads only text gives the model an empty result.",
            "Add the same JSON as a text block.")
            .reported("https://github.com/dust-tt/dust/pull/26388"));
    "mcp/tools/failure-is-a-result" => failure_is_a_result,
        should "TOOL-12": "A failure inside a tool is an `isError` result, which the model can read, and not error -32603.",
        hurts(risk(&[],
            "Some clients hide the message from the model, which then repeats its mistake.",
            "Catch the failure, and return it with `isError: true`.")
            .reported("https://github.com/coder/coder/pull/29051"));
    "mcp/tools/required-arguments-enforced" => required_arguments_enforced,
        must "TOOL-13": "A call that lacks a required argument does not succeed.", hurts(NOBODY);
    "mcp/tools/invalid-arguments-are-a-result" => invalid_arguments_are_a_result,
        advice "TOOL-14" on SINCE_11: "A call that lacks a required argument gets an `isError` result, so that the model can correct it.", hurts(NOBODY);
}

/// A call, with the definition of its tool.
pub(super) struct Call<'a> {
    revision: Revision,
    tool: &'a Value,
    request: &'a Request,
    answer: &'a ToolAnswer,
    /// Worked out beforehand, because validating is not for this thread.
    output_check: Outcome,
}

impl<'a> Call<'a> {
    pub(super) async fn new(
        target: &Target,
        revision: Revision,
        tool: &'a Value,
        request: &'a Request,
        answer: &'a ToolAnswer,
    ) -> Self {
        let output_check = check_output(target, tool, answer).await;
        Self {
            revision,
            tool,
            request,
            answer,
            output_check,
        }
    }

    fn result(&self) -> Outcome<Field<'a>> {
        let result = self
            .answer
            .reply
            .result()
            .map_err(|_| Stop::skip("no call had a result"))?;
        skip_unless_complete(result)?;
        Ok(Field::new(&self.answer.tool, result))
    }

    fn structured_content(&self) -> Outcome<Field<'a>> {
        let structured = self.result()?.get("structuredContent");
        skip_unless(structured.is_set(), "no result had structured content")?;
        Ok(structured)
    }

    /// Of all the ways to break an `inputSchema`, the one that no leniency excuses.
    fn missing_argument(&self) -> Outcome<&'a str> {
        let (schema, given) = (
            &self.tool["inputSchema"],
            &self.request.message()["params"]["arguments"],
        );
        let mut required = schema["required"]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(Value::as_str);
        let missing = required.find(|name| {
            given.get(name).is_none() && schema["properties"][name].get("default").is_none()
        });
        let missing = missing.filter(|_| {
            !self.request.is_modified && !matches!(self.answer.reply.status, 401 | 403)
        });
        missing.ok_or_else(|| Stop::skip("no call lacked a required argument"))
    }
}

async fn check_output(target: &Target, tool: &Value, answer: &ToolAnswer) -> Outcome {
    let (output_schema, result) = (&tool["outputSchema"], answer.success().ok());
    let result = result.filter(|_| !output_schema.is_null());
    let result = result.ok_or_else(|| Stop::skip("no tool with an outputSchema was called"))?;
    skip_unless_complete(result)?;
    let subject = format!("`structuredContent` of {}", answer.tool);
    let structured = result.get("structuredContent");
    let structured = structured.ok_or_else(|| Stop::violation(&subject, "a value", "nothing"))?;
    let error = target
        .run
        .schemas
        .first_error(output_schema, structured)
        .await?;
    expect(
        error.is_none(),
        subject,
        "a value that fits `outputSchema`",
        error.unwrap_or_default(),
    )
}

fn output_matches_schema(call: &Call<'_>) -> Outcome {
    call.output_check.clone()
}

fn result_content(call: &Call<'_>) -> Outcome {
    let result = call.result()?;
    let blocks = result
        .get("content")
        .each(|block| content_block(block, call.revision));
    worst([blocks, result.get("isError").optional(Field::boolean)])
}

fn structured_content_object(call: &Call<'_>) -> Outcome {
    call.structured_content()?.object().map(drop)
}

fn structured_content_as_text(call: &Call<'_>) -> Outcome {
    call.structured_content()?;
    let content = call.result()?.get("content");
    let has_text = content
        .items()
        .any(|block| block.get("type").value() == "text");
    content.expect(has_text, "a text block", "none")
}

fn failure_is_a_result(call: &Call<'_>) -> Outcome {
    skip_unless(
        call.answer.is_refusal() && !call.tool.is_null(),
        "no call failed",
    )?;
    let reply = &call.answer.reply;
    let subject = format_args!("the answer of {}", call.answer.tool);
    expect(
        reply.error_code() != Some(INTERNAL_ERROR),
        subject,
        "a tool error",
        reply.summary(),
    )
}

fn required_arguments_enforced(call: &Call<'_>) -> Outcome {
    let missing = call.missing_argument()?;
    let succeeded = call.result().is_ok() && !call.answer.is_refusal();
    expect(
        !succeeded,
        format_args!("{} without `{missing}`", call.answer.tool),
        "a refusal",
        call.answer.reply.summary(),
    )
}

fn invalid_arguments_are_a_result(call: &Call<'_>) -> Outcome {
    let (missing, reply) = (call.missing_argument()?, &call.answer.reply);
    skip_unless(
        call.answer.is_refusal(),
        "no call was refused for a missing argument",
    )?;
    expect(
        reply.error().is_none(),
        format_args!("{} without `{missing}`", call.answer.tool),
        "a tool error",
        reply.summary(),
    )
}
