//! Which token may call what.

use serde_json::Value;

use super::examples;
use super::logs::each_write;
use super::tools::{checked_schema, contract, definition, each_read, lacks, log, owner, read_call};
use crate::config::contract::{ReadTool, WriteTool};
use crate::engine::Target;
use crate::mcp::Feature;
use crate::model::{Except, Outcome, Prerequisite, Stop, nearest, worst};
use crate::secret::Token;
use crate::suites::checks::consequences::{CRASHED, LET_IN, WRONG_CALLER};
use crate::suites::checks::crashes::{expect_no_crash, refuses_a_guess};
use crate::suites::checks::{Call, Caller, Log, RefusedWrite, expect_denied};

cases! {
    Reads:
    "contract/tools/listed" => listed,
        must "T1": "Each tool in the contract is listed for its token.";
    "contract/auth/allowed-reads" => each_read("read tool", allowed_reads),
        must "T1": "Each read tool works with each token that may call it.",
        except(&[CRASHED]);
    "contract/auth/denied-reads" => each_read("read tool with `tokens`", denied_reads),
        must "A3": "A read tool refuses whoever holds none of its tokens.",
        hurts(WRONG_CALLER),
        except(&[LET_IN]);

    Appends:
    "contract/auth/denied-writes" => each_write(denied_writes),
        must "A3": "A write tool refuses whoever holds none of its tokens, and stores nothing.",
        hurts(WRONG_CALLER),
        except(&[LET_IN]);
}

/// The callers that `tokens` leaves out, of those that this run can play.
fn outsiders(target: &Target, tokens: &[Token]) -> Vec<Caller> {
    let config = target.config();
    let is_outsider = |token: &Token| {
        let secret = config.secret(*token);
        secret.is_some()
            && tokens
                .iter()
                .all(|allowed| config.secret(*allowed) != secret)
    };
    let holders = [Token::Read, Token::Write]
        .into_iter()
        .filter(is_outsider)
        .map(Caller::Holder);
    holders.chain([Caller::Stranger]).collect()
}

async fn listed(target: &Target) -> Outcome {
    let contract = contract(target)?;
    let mut calls: Vec<_> = contract
        .reads
        .iter()
        .map(|(name, tool)| read_call(target, name, tool))
        .collect();
    for (name, tool) in &contract.writes {
        calls.push(log(target, name, tool)?.write);
    }
    for entity in contract.entities.values() {
        let tools = entity.writing_tools().chain(entity.reading_tools());
        calls.extend(tools.map(|tool| Call::read(owner(target), tool, Value::Null)));
    }
    calls.extend(
        contract
            .examples
            .iter()
            .map(|example| examples::call_of(target, example, "")),
    );
    let mut outcomes = Vec::new();
    for call in &calls {
        let one = async |target: &Target| expect_listed(target, call).await;
        outcomes.push(target.about(&call.tool, one).await);
    }
    worst(outcomes.into_iter().chain([lacks("tool")]))
}

async fn expect_listed(target: &Target, call: &Call) -> Outcome {
    if definition(target, call).await?.is_some() {
        return Ok(());
    }
    let listing = call
        .session(target)
        .await?
        .list_even_if_undeclared(Feature::Tools)
        .await
        .prerequisite()?;
    let stop = Stop::violation(format!("{} in tools/list", call.tool), "present", "absent");
    Err(match nearest(&call.tool, listing.names()) {
        Some(name) => stop.hint(format!("The nearest listed name is {name}.")),
        None => stop,
    })
}

async fn allowed_reads(target: &Target, tool: &ReadTool, call: Call) -> Option<Outcome> {
    Some(allowed(target, tool, call).await)
}

async fn allowed(target: &Target, tool: &ReadTool, call: Call) -> Outcome {
    checked_schema(target, &call).await?;
    let holders = tool
        .tokens
        .iter()
        .map(|token| call.clone().by(Caller::Holder(*token)));
    let mut outcomes = Vec::new();
    for call in holders.chain(tool.tokens.is_empty().then(|| call.clone())) {
        outcomes.push(call.send(target).await.and_then(|answer| {
            expect_no_crash(&answer).under(CRASHED)?;
            match answer.is_refusal() && tool.tokens.is_empty() {
                true => Err(refuses_a_guess(&answer)),
                false => answer.success().map(drop),
            }
        }));
    }
    worst(outcomes)
}

async fn denied_reads(target: &Target, tool: &ReadTool, call: Call) -> Option<Outcome> {
    let check = async {
        // A call that is refused whoever makes it says nothing about tokens.
        call.send(target).await?.success().prerequisite()?;
        for outsider in outsiders(target, &tool.tokens) {
            expect_denied(target, &call.clone().by(outsider)).await?;
        }
        Ok(())
    };
    if tool.tokens.is_empty() {
        None
    } else {
        Some(check.await)
    }
}

async fn denied_writes(target: &Target, tool: &WriteTool, log: &Log) -> Outcome {
    if tool.tokens.is_empty() {
        return Err(Stop::skip("the contract has no write tool with `tokens`"));
    }
    let mut attempts = Vec::new();
    for outsider in outsiders(target, &tool.tokens) {
        let marker = target.marker();
        expect_denied(target, &log.entry(&marker).by(outsider)).await?;
        attempts.push(RefusedWrite {
            what: outsider.to_string(),
            marker,
        });
    }
    log.leaves_no_trace(target, &attempts).await
}
