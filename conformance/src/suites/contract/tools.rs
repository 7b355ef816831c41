//! Turns a contract's entries into calls, and runs a check over each.

use std::time::{Duration, Instant};

use serde_json::Value;

use crate::config::Contract;
use crate::config::contract::{ReadTool, WriteTool};
use crate::engine::Target;
use crate::mcp::{ToolAnswer, audit};
use crate::model::{Outcome, Stop, nearest, worst};
use crate::schema::Node;
use crate::secret::Token;
use crate::suites::checks::{Call, Caller, Log};
use crate::transport::Trouble;

pub(super) fn contract(target: &Target) -> Outcome<&Contract> {
    target
        .config()
        .contract
        .as_ref()
        .ok_or_else(|| Stop::skip("needs --contract"))
}

/// The first of `tokens` that was given. A tool that names none takes `fallback`, if that was given.
fn caller(target: &Target, tokens: &[Token], fallback: Token) -> Caller {
    let is_given = |token: &&Token| target.config().secret(**token).is_some();
    let chosen = if tokens.is_empty() {
        Some(&fallback).filter(is_given)
    } else {
        tokens.iter().find(is_given).or(tokens.first())
    };
    chosen.map_or(Caller::Main, |token| Caller::Holder(*token))
}

/// Who makes the things of an entity, and the examples that write.
pub(super) fn owner(target: &Target) -> Caller {
    caller(target, &[], Token::Write)
}

pub(super) fn read_call(target: &Target, name: &str, tool: &ReadTool) -> Call {
    Call::read(
        caller(target, &tool.tokens, Token::Read),
        name,
        tool.arguments.clone().into(),
    )
}

pub(super) fn read_call_named(target: &Target, name: &str) -> Outcome<Call> {
    let tool = contract(target)?
        .reads
        .get(name)
        .ok_or_else(|| Stop::skip(format!("the contract has no [read.{name}]")))?;
    Ok(read_call(target, name, tool))
}

pub(super) fn log(target: &Target, name: &str, tool: &WriteTool) -> Outcome<Log> {
    Ok(Log {
        write: Call::write(
            caller(target, &tool.tokens, Token::Write),
            name,
            tool.arguments.clone().into(),
        ),
        read: read_call_named(target, tool.seen_in.get_ref())?,
        view: |answer| answer.success().map(Value::to_string),
    })
}

/// The tool as the server lists it for the call's token.
pub(super) async fn definition(target: &Target, call: &Call) -> Outcome<Option<Value>> {
    Ok(call.session(target).await?.definition_of(&call.tool).await)
}

/// The input schema, once it is clear that the contract's own arguments fit it. If they did not,
/// every refusal would look like a pass.
pub(super) async fn checked_schema(target: &Target, call: &Call) -> Outcome<Value> {
    let name = &call.tool;
    let definition = definition(target, call)
        .await?
        .ok_or_else(|| Stop::inconclusive(format!("the server does not list {name}")))?;
    let input_schema = definition["inputSchema"].clone();
    match target
        .run
        .schemas
        .first_error(&input_schema, &call.arguments)
        .await
    {
        Ok(Some(error)) => Err(Stop::inconclusive(format!(
            "the contract's arguments for {name} do not fit its schema: {error}"
        ))),
        Ok(None) | Err(Stop::Skip(_)) => Ok(input_schema),
        Err(stop) => Err(stop),
    }
}

/// A server ignores an argument that it does not know, which would look like its fault.
pub(super) fn expect_argument(input: &Node<'_>, call: &Call, name: &str) -> Outcome {
    if input.choices().iter().any(|it| it.has_property(name)) {
        return Ok(());
    }
    let advice = nearest(name, input.properties().map(|(name, _)| name));
    let advice = advice
        .map(|it| format!(". The nearest is `{it}`"))
        .unwrap_or_default();
    Err(Stop::inconclusive(format!(
        "{} has no argument `{name}`{advice}",
        call.tool
    )))
}

/// Makes a call, and says how long the server took. It waits past `--timeout` if it is `allowed` longer.
pub(super) async fn timed(
    target: &Target,
    call: &Call,
    allowed: Option<Duration>,
) -> Outcome<(Result<ToolAnswer, Trouble>, Duration)> {
    let session = call.session(target).await?;
    let listed = session.definition_of(&call.tool).await.unwrap_or_default();
    let request = call.adjust(
        session
            .tool_request(&call.tool, call.arguments.clone())
            .await,
    );
    let request = request.timeout(target.config().timeout + allowed.unwrap_or_default());
    target.permit(&request)?;
    let started = Instant::now();
    let reply = target.try_send(&request).await;
    let time = started.elapsed();
    let answer = reply.map(|reply| ToolAnswer {
        tool: call.tool.clone(),
        reply,
    });
    if let Ok(answer) = &answer {
        audit::inspect_call(target, &listed, &request, answer).await;
        target
            .run
            .reached
            .call(&call.tool, answer.success().is_ok());
    }
    Ok((answer, time))
}

pub(super) async fn each_read(
    target: &Target,
    if_none: &str,
    check: impl AsyncFn(&Target, &ReadTool, Call) -> Option<Outcome>,
) -> Outcome {
    let mut outcomes = Vec::new();
    for (name, tool) in &contract(target)?.reads {
        let one = async |target: &Target| {
            let outcome = check(target, tool, read_call(target, name, tool)).await;
            outcome.unwrap_or_else(|| lacks(if_none))
        };
        outcomes.push(target.about(name, one).await);
    }
    worst(outcomes.into_iter().chain([lacks(if_none)]))
}

/// Joined after the outcomes for the contract's tools, it stands only if there are none.
pub(super) fn lacks(what: &str) -> Outcome {
    Err(Stop::skip(format!("the contract has no {what}")))
}

/// The calls that the contract lets any case make, less those whose token was not given.
pub(crate) fn known_reads(target: &Target) -> Vec<Call> {
    let reads = contract(target)
        .into_iter()
        .flat_map(|contract| &contract.reads);
    let calls = reads.map(|(name, tool)| read_call(target, name, tool));
    calls.filter(|call| !matches!(call.caller, Caller::Holder(token) if target.config().secret(token).is_none())).collect()
}

/// The contract's reads or its writes that one token may make and the other may not.
pub(crate) fn exclusive_calls(target: &Target, writes: bool) -> Outcome<Vec<(Call, Token)>> {
    let contract = contract(target)?;
    let mut calls = Vec::new();
    if writes {
        for (name, tool) in &contract.writes {
            calls.push((
                log(target, name, tool)?.entry(&target.marker()),
                &tool.tokens,
            ));
        }
    } else {
        calls.extend(
            contract
                .reads
                .iter()
                .map(|(name, tool)| (read_call(target, name, tool), &tool.tokens)),
        );
    }
    let exclusive = |(call, tokens): (Call, &Vec<Token>)| match tokens[..] {
        [owner] => Some((call, owner)),
        _ => None,
    };
    Ok(calls.into_iter().filter_map(exclusive).collect())
}
