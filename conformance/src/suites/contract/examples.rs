//! `[[call]]`: each call gets the answer that the contract gives for it.

use std::time::Duration;

use serde_json::Value;

use super::answers::{Data, matches, plain};
use super::tools::{checked_schema, contract, definition, lacks, owner, timed};
use crate::config::contract::{AnswerPath, Example, fill_marker};
use crate::engine::Target;
use crate::mcp::ToolAnswer;
use crate::model::{Consequence, Outcome, Prerequisite, Stop, expect, harm, worst};
use crate::suites::checks::crashes::expect_no_crash;
use crate::suites::checks::secrets::Secrets;
use crate::suites::checks::{Call, Caller};
use crate::transport::kind_of;

const WRONG_ANSWER: Consequence = harm(
    "A call that the contract gives as an example no longer gets its answer.",
    "Mend the tool, or change the example if the new answer is meant.",
);

cases! {
    Reads:
    "contract/calls/reads" => each_example(Kind::Read),
        must "X1": "Each `[[call]]` that only reads is answered as the contract says.",
        hurts(WRONG_ANSWER);

    Appends:
    "contract/calls/writes" => each_example(Kind::Write),
        must "X1": "Each `[[call]]` that writes is answered as the contract says, and in time.",
        hurts(WRONG_ANSWER);

    Disturbs:
    "contract/calls/in-time" => each_example(Kind::Timed),
        must "X2": "Each `[[call]]` that only reads is answered `within` its time, with nothing else in flight.",
        hurts(harm(
            "A call takes longer than the contract promises.",
            "Find what the tool waits for, or raise `within`."));
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Read,
    Write,
    Timed,
}

pub(super) fn call_of(target: &Target, example: &Example, marker: &str) -> Call {
    let arguments = fill_marker(&example.arguments.clone().into(), marker);
    match example.writes {
        true => Call::write(owner(target), &example.tool, arguments),
        false => Call::read(Caller::Main, &example.tool, arguments),
    }
}

async fn each_example(target: &Target, kind: Kind) -> Outcome {
    let (what, is_of_its_kind): (_, fn(&&Example) -> bool) = match kind {
        Kind::Read => ("[[call]] that only reads", |it| !it.writes),
        Kind::Write => ("[[call]] that writes", |it| it.writes),
        Kind::Timed => ("[[call]] that only reads and has `within`", |it| {
            !it.writes && it.within.is_some()
        }),
    };
    let _turn = if kind == Kind::Write {
        Some(target.run.turns.contract.write().await)
    } else {
        None
    };
    let mut outcomes = Vec::new();
    for example in contract(target)?.examples.iter().filter(is_of_its_kind) {
        let one = async |target: &Target| check(target, example, kind).await;
        outcomes.push(target.about(&example.tool, one).await);
    }
    worst(outcomes.into_iter().chain([lacks(what)]))
}

async fn check(target: &Target, example: &Example, kind: Kind) -> Outcome {
    let marker = target.marker();
    let call = call_of(target, example, &marker);
    if !example.error {
        checked_schema(target, &call).await?;
    } else if definition(target, &call).await?.is_none() {
        // A misspelt name would get its error too.
        return Err(Stop::inconclusive(format!(
            "the server does not list {}",
            call.tool
        )));
    }
    let (answer, time) = timed(target, &call, example.within).await?;
    let answer = answer?;
    let answered = expect_answer(target, example, &answer, &marker);
    match kind {
        Kind::Read => answered,
        Kind::Write => answered.and(expect_in_time(example, time)),
        Kind::Timed => expect_in_time(example, time).and(answered.or_else(|stop| match stop {
            // Another case reports a wrong answer, which came in time.
            Stop::Violation(_) if answer.reply.result().is_ok() || answer.is_refusal() => Ok(()),
            stop => Err(stop).prerequisite(),
        })),
    }
}

fn expect_in_time(example: &Example, time: Duration) -> Outcome {
    let limit = example.within.unwrap_or(Duration::MAX);
    let subject = format!("the time that {} took", example.tool);
    expect(
        time <= limit,
        subject,
        format_args!("at most {limit:?}"),
        format_args!("{time:.0?}"),
    )
}

fn expect_answer(target: &Target, example: &Example, answer: &ToolAnswer, marker: &str) -> Outcome {
    expect_no_crash(answer)?;
    let secrets = Secrets::of(target.config(), |_| false);
    if let Some(name) = secrets.find_in(&Data::of(answer).text) {
        let subject = format!("the answer of {}", answer.tool);
        return Err(Stop::violation(
            subject,
            "no secret",
            format!("the value of {name}"),
        ));
    }
    match example.error {
        true => answer.expect_refusal()?,
        false => drop(answer.success()?),
    }
    let data = Data::of(answer);
    for (path, expected) in &example.expect {
        expect_at(
            target,
            &answer.tool,
            &data,
            path,
            &fill_marker(expected, marker),
        )?;
    }
    for text in &example.contains {
        let text = plain(&fill_marker(&text.as_str().into(), marker));
        let subject = format!("the answer of {}", answer.tool);
        expect(
            data.text.contains(&text),
            subject,
            format_args!("text with {text:?}"),
            target.conceal(&data.text),
        )?;
    }
    Ok(())
}

fn expect_at(
    target: &Target,
    tool: &str,
    data: &Data,
    path: &AnswerPath,
    expected: &Value,
) -> Outcome {
    let subject = format!("{path} of {tool}");
    match data.at(path) {
        Some(actual) if matches(expected, actual) => Ok(()),
        Some(actual @ (Value::Null | Value::Bool(_) | Value::Number(_))) => {
            Err(Stop::violation(subject, expected, actual))
        }
        Some(actual) => Err(Stop::violation(
            subject,
            expected,
            format!("{}, {}", kind_of(actual), target.conceal(&plain(actual))),
        )),
        None => Err(Stop::violation(subject, expected, "nothing")
            .hint(format!("{}.", data.advice_on(path)))),
    }
}
