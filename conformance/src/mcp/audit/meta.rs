//! What every answer of 2026-07-28 says about itself.

use super::{OUTSIDE_ORDINARY_USE, Seen};
use crate::mcp::codes::MISSING_CAPABILITY;
use crate::mcp::shape::{Field, implementation};
use crate::model::{NOBODY, Outcome, Stop, breaks, expect, skip_unless};

rules! { Seen<'_>:
    "mcp/meta/server-info" => server_info,
        should "L-11" on MODERN: "Every result names the server and its version in `_meta`.", hurts(NOBODY);
    "mcp/meta/missing-capability-error" => missing_capability_error,
        must "L-12" on MODERN: "Error -32021 comes with 400 and an object of `requiredCapabilities`.", hurts(NOBODY);
    "mcp/meta/result-type" => result_type,
        must "C-01" on MODERN: "Every result has a `resultType` that MCP or a declared extension defines.",
        hurts(breaks(
            "Clients on this revision refuse the result.",
            "Add `\"resultType\": \"complete\"` to every result.")),
        except(OUTSIDE_ORDINARY_USE);
    "mcp/meta/input-required" => input_required,
        must "C-05" on MODERN: "Only a call, a read or a prompt asks for input, and only for what the client declared it can give.",
        hurts(breaks(
            "The client is asked for what it cannot give, and the request fails.",
            "Ask only for the capabilities in `_meta`, and otherwise answer -32021.")),
        except(OUTSIDE_ORDINARY_USE);
}

fn server_info(seen: &Seen<'_>) -> Outcome {
    implementation(
        &seen
            .result()?
            .get("_meta")
            .get("io.modelcontextprotocol/serverInfo"),
    )
}

fn missing_capability_error(seen: &Seen<'_>) -> Outcome {
    skip_unless(
        seen.reply.error_code() == Some(MISSING_CAPABILITY),
        "no request needed a client capability",
    )?;
    Field::new("error", seen.error()?)
        .get("data")
        .get("requiredCapabilities")
        .object()?;
    // A stream's status is sent before the server knows how the request ends.
    match seen.reply.is_stream() {
        true => Ok(()),
        false => seen.reply.expect_status(400),
    }
}

fn result_type(seen: &Seen<'_>) -> Outcome {
    let kind = seen.result()?.get("resultType");
    match seen.capabilities["extensions"].as_object() {
        Some(extensions) if !extensions.is_empty() => kind.string().map(drop),
        _ => kind.one_of(&["complete", "input_required"]),
    }
}

fn input_required(seen: &Seen<'_>) -> Outcome {
    let result = seen
        .result()
        .ok()
        .filter(|result| result.get("resultType").value() == "input_required");
    let result = result.ok_or_else(|| Stop::skip("no result asked for input"))?;
    let may_ask = matches!(
        seen.method(),
        "tools/call" | "resources/read" | "prompts/get"
    );
    expect(
        may_ask,
        format_args!("the result of {}", seen.method()),
        "a complete one",
        "input_required",
    )?;
    let (requests, state) = (result.get("inputRequests"), result.get("requestState"));
    result.expect(
        requests.is_set() || state.is_set(),
        "`inputRequests` or `requestState`",
        "neither",
    )?;
    // A request declares either every capability or none.
    let declared =
        &seen.request.message()["params"]["_meta"]["io.modelcontextprotocol/clientCapabilities"];
    if declared.get("elicitation").is_some() {
        return Ok(());
    }
    let count = requests.object().map_or(0, serde_json::Map::len);
    requests.expect(
        count == 0,
        "no request, as the client declared no capability",
        count,
    )
}
