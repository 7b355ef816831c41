//! Tools that ask the client for input, which the client gives by calling again.

use std::rc::Rc;

use serde_json::{Map, Value, json};

use super::probe::CAPABILITIES_KEY;
use super::session_owners::other_session;
use crate::engine::Target;
use crate::mcp::shape::Field;
use crate::mcp::{Session, ToolAnswer};
use crate::model::{Outcome, Stop, expect, risk, skip_unless, worst};
use crate::suites::checks::Call;
use crate::suites::contract::known_reads;
use crate::transport::Request;

const KINDS: [&str; 3] = ["elicitation/create", "sampling/createMessage", "roots/list"];

cases! { Reads:
    "mcp/input/request-kinds" => request_kinds,
        must "IN-01" on MODERN: "Each of `inputRequests` is an elicitation, sampling or roots request.",
        hurts(risk(&[],
            "A client that can give input does not know what is asked, and the call fails.",
            "Ask with `elicitation/create`, `sampling/createMessage` or `roots/list`."));
    "mcp/input/asked-again" => asked_again,
        should "IN-02" on MODERN: "A retry that lacks a needed answer is asked again, and an unknown answer is ignored.",
        hurts(risk(&[],
            "A client that answers in part cannot finish the call.",
            "Ask again for what is missing."));
    "mcp/input/state-protected" => state_protected,
        should "IN-03" on MODERN: "A `requestState` that was changed, or that another user sends, is refused.",
        hurts(risk(&[],
            "If the state affects access or behaviour, a caller can forge it.",
            "Sign the state together with the user, and check both."));
}

struct Question {
    call: Call,
    result: Value,
}

/// Calls as a client that can give any input. `more` goes into the params.
async fn call_offering_input(
    session: &Session<'_>,
    call: &Call,
    more: Value,
    remark: &str,
) -> Outcome<ToolAnswer> {
    let add = |message: &mut Value| {
        let params = &mut message["params"];
        params["_meta"][CAPABILITIES_KEY] =
            json!({"elicitation": {"form": {}, "url": {}}, "sampling": {}, "roots": {}});
        for (name, value) in more
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(_, value)| !value.is_null())
        {
            params[name] = value.clone();
        }
    };
    session
        .call_tool_with(&call.tool, call.arguments.clone(), |request: Request| {
            request.edit(add).remark(remark)
        })
        .await
}

fn asks_for_input(answer: &ToolAnswer) -> Option<&Value> {
    answer
        .reply
        .result()
        .ok()
        .filter(|result| result["resultType"] == "input_required")
}

async fn question(target: &Target) -> Outcome<Rc<Question>> {
    skip_unless(
        !known_reads(target).is_empty(),
        "needs a contract with a read tool",
    )?;
    let find = async |target: &Target| {
        for call in known_reads(target) {
            let answer = call_offering_input(
                &call.session(target).await?,
                &call,
                Value::Null,
                "offering input",
            )
            .await?;
            if let Some(result) = asks_for_input(&answer) {
                return Ok(Question {
                    result: result.clone(),
                    call,
                });
            }
        }
        Err(Stop::skip("no read tool of the contract asks for input"))
    };
    target.once(find).await
}

impl Question {
    fn requests(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.result["inputRequests"]
            .as_object()
            .into_iter()
            .flatten()
    }

    /// Answers that agree to nothing.
    fn declined(&self) -> Map<String, Value> {
        let answer = |request: &Value| match request["method"].as_str() {
            Some("roots/list") => json!({"roots": []}),
            Some("sampling/createMessage") => {
                json!({"role": "assistant", "model": "fake", "content": {"type": "text", "text": "A fake answer."}})
            }
            _ => json!({"action": "decline"}),
        };
        self.requests()
            .map(|(key, request)| (key.clone(), answer(request)))
            .collect()
    }
}

async fn request_kinds(target: &Target) -> Outcome {
    let question = question(target).await?;
    let requests = Field::new("result", &question.result).get("inputRequests");
    worst(
        question
            .requests()
            .map(|(key, _)| requests.get(key).get("method").one_of(&KINDS)),
    )
}

async fn asked_again(target: &Target) -> Outcome {
    let question = question(target).await?;
    let retry = json!({
        "requestState": question.result["requestState"],
        "inputResponses": {"mcp-conform-unasked": {"action": "decline"}},
    });
    let session = question.call.session(target).await?;
    let answer = call_offering_input(
        &session,
        &question.call,
        retry,
        "with only an unknown answer",
    )
    .await?;
    expect(
        !answer.is_refusal(),
        "the answer to the retry",
        "input_required",
        answer.reply.summary(),
    )
}

async fn state_protected(target: &Target) -> Outcome {
    let question = question(target).await?;
    let state = question.result["requestState"]
        .as_str()
        .filter(|state| !state.is_empty());
    let state = state.ok_or_else(|| Stop::skip("the tool keeps no `requestState`"))?;
    let expect_not_completed = async |session: &Session<'_>, state: &str, what: &str| {
        let retry = json!({"requestState": state, "inputResponses": question.declined()});
        let answer = call_offering_input(session, &question.call, retry, what).await?;
        // Starting over trusts the state no more than a refusal does.
        let is_safe = answer.is_refusal() || asks_for_input(&answer).is_some();
        expect(
            is_safe,
            format!("the answer to a retry {what}"),
            "a refusal",
            answer.reply.summary(),
        )
    };
    let own = question.call.session(target).await?;
    expect_not_completed(
        &own,
        &with_its_middle_changed(state),
        "with a changed state",
    )
    .await?;
    let other = match other_session(&own).await {
        Err(Stop::Skip(_)) => return Ok(()),
        other => other?,
    };
    expect_not_completed(&other, state, "by the other token").await
}

/// The last character of Base64 has bits that mean nothing, so a change there may be none.
fn with_its_middle_changed(state: &str) -> String {
    let middle = state.chars().count() / 2;
    let change = |(place, character)| match character {
        _ if place != middle => character,
        '1' => '2',
        _ => '1',
    };
    state.chars().enumerate().map(change).collect()
}
