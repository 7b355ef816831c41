//! The JSON-RPC envelope, and the codes of errors.

use serde_json::Value;

use super::{OUTSIDE_ORDINARY_USE, PROBE, Seen};
use crate::mcp::codes::{HEADER_MISMATCH, UNSUPPORTED_VERSION};
use crate::mcp::shape::Field;
use crate::model::{NOBODY, Outcome, Stop, breaks, expect, expect_eq, risk, skip_unless};

rules! { Seen<'_>:
    "mcp/jsonrpc/envelope" => envelope,
        must "RPC-01": "A response says `\"jsonrpc\": \"2.0\"` and has either a result object or an error.",
        hurts(breaks(
            "Clients refuse the response, and cannot connect or go on.",
            "Send `\"jsonrpc\": \"2.0\"` and only one of `result` and `error`, with no null for the other.")),
        except(OUTSIDE_ORDINARY_USE);
    "mcp/jsonrpc/response-id" => response_id,
        must "RPC-02": "A response carries the id of its request.",
        hurts(breaks(
            "Clients cannot match the response to their request, and hang.",
            "Copy the request's `id` into the response.")),
        except(OUTSIDE_ORDINARY_USE);
    "mcp/jsonrpc/error-shape" => error_shape,
        must "RPC-03": "An error's `code` is an integer and its `message` is a string.",
        hurts(risk(&[],
            "A strict client refuses the error, and its user never sees the server's reason.",
            "Give each error an integer `code` and a string `message`.")),
        except(&[PROBE]);
    "mcp/jsonrpc/reserved-codes" => reserved_codes,
        must "RPC-09" on MODERN: "Codes from -32020 to -32099 are used only as MCP defines them, and -32002 and -32042 not at all.", hurts(NOBODY);
    "mcp/jsonrpc/own-codes" => own_codes,
        should "RPC-10" on MODERN: "A server's own error codes lie outside -32768 to -32000.", hurts(NOBODY);
}

/// The response, unless it is an error body that does not claim to be JSON-RPC.
fn response<'a>(seen: &Seen<'a>) -> Outcome<&'a Value> {
    let response = seen
        .reply
        .responses()
        .find(|response| seen.is_owed_a_response() || response.get("jsonrpc").is_some());
    response.ok_or_else(|| Stop::skip("no JSON-RPC response was seen"))
}

fn envelope(seen: &Seen<'_>) -> Outcome {
    if seen.is_owed_a_response() && seen.reply.responses().next().is_none() {
        return Err(Stop::violation(
            "the answer",
            "a JSON-RPC response",
            seen.reply.summary(),
        ));
    }
    let response = response(seen)?;
    let fields = Field::new("response", response);
    fields.get("jsonrpc").one_of(&["2.0"])?;
    match (response.get("result"), response.get("error")) {
        (Some(_), None) => fields.get("result").object().map(drop),
        (None, Some(_)) => Ok(()),
        (result, _) => {
            let actual = if result.is_some() { "both" } else { "neither" };
            Err(Stop::violation(
                "`result` and `error`",
                "exactly one",
                actual,
            ))
        }
    }
}

fn response_id(seen: &Seen<'_>) -> Outcome {
    skip_unless(seen.is_owed_a_response(), "no request was answered")?;
    expect_eq(
        "`id`",
        &response(seen)?["id"],
        &seen.request.message()["id"],
    )
}

fn error_shape(seen: &Seen<'_>) -> Outcome {
    let error = Field::new("response", response(seen)?).get("error");
    skip_unless(error.is_set(), "no JSON-RPC error was seen")?;
    let code = error.get("code");
    code.value()
        .as_i64()
        .ok_or_else(|| code.is_not("an integer"))?;
    error.get("message").string().map(drop)
}

fn code(seen: &Seen<'_>) -> Outcome<i64> {
    seen.error()?["code"]
        .as_i64()
        .ok_or_else(|| Stop::skip("no error had a code"))
}

fn reserved_codes(seen: &Seen<'_>) -> Outcome {
    let code = code(seen)?;
    expect(
        !matches!(code, -32099..=-32023 | -32002),
        "`error.code`",
        "one that this revision allows",
        code,
    )?;
    let is_misused = matches!(code, HEADER_MISMATCH | UNSUPPORTED_VERSION);
    expect(
        !is_misused,
        "`error.code`",
        "no complaint about a correct version and headers",
        code,
    )
}

fn own_codes(seen: &Seen<'_>) -> Outcome {
    let code = code(seen)?;
    let is_anothers = matches!(code, -32700 | -32603..=-32600 | -32099..=-32020 | -32002);
    let holds = is_anothers || !(-32768..=-32000).contains(&code);
    expect(
        holds,
        "`error.code`",
        "a standard code, or one outside the reserved range",
        code,
    )
}
