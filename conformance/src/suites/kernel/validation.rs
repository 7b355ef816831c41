//! An invalid append is refused, and refused before anything is stored.

use std::rc::Rc;

use serde_json::json;

use self::Flaw::*;
use super::calls::{Appended, TAG, expect_no_kv_operation, journal, kv_operations};
use crate::engine::Target;
use crate::mcp::ToolAnswer;
use crate::model::{Outcome, Prerequisite, Stop};
use crate::suites::checks::consequences::BAD_WRITE;
use crate::suites::checks::{Call, RefusedWrite};

cases! {
    Appends:
    "kernel/validation/refuses-missing-server" => refused(Missing("server")),
        must "V1": "An append with no `server` is refused.",
        hurts(BAD_WRITE);
    "kernel/validation/refuses-missing-note" => refused(Missing("note")),
        must "V1": "An append with no `note` is refused.",
        hurts(BAD_WRITE);
    "kernel/validation/refuses-numeric-server" => refused(Numeric("server")),
        must "V1": "An append whose `server` is not a string is refused.",
        hurts(BAD_WRITE);
    "kernel/validation/refuses-numeric-note" => refused(Numeric("note")),
        must "V1": "An append whose `note` is not a string is refused.",
        hurts(BAD_WRITE);
    "kernel/validation/refuses-numeric-tag" => refused(NumericTag),
        must "V1": "An append with a tag that is not a string is refused.",
        hurts(BAD_WRITE);
    "kernel/validation/refuses-empty-server" => refused(Empty("server")),
        must "V1": "An append with an empty `server` is refused.",
        hurts(BAD_WRITE);
    "kernel/validation/refuses-empty-note" => refused(Empty("note")),
        must "V1": "An append with an empty `note` is refused.",
        hurts(BAD_WRITE);
    "kernel/validation/refuses-whitespace-server" => refused(Whitespace("server")),
        should "V1": "An append whose `server` is only whitespace is refused.";
    "kernel/validation/refuses-whitespace-note" => refused(Whitespace("note")),
        should "V1": "An append whose `note` is only whitespace is refused.";
    "kernel/validation/blank-note" => not_stored(&[Empty("note"), Whitespace("note")]),
        must "V2": "An append that is refused for a blank `note` leaves the journal unchanged.",
        hurts(BAD_WRITE);
    "kernel/validation/blank-server" => not_stored(&[Empty("server"), Whitespace("server")]),
        must "V2": "An append that is refused for a blank `server` leaves the journal unchanged.",
        hurts(BAD_WRITE);
    "kernel/validation/malformed-entry" => not_stored(MALFORMED),
        must "V2": "An append that is refused for a missing or mistyped argument leaves the journal unchanged.",
        hurts(BAD_WRITE);
    "kernel/validation/no-kv" => no_kv,
        must "V2": "An append that is refused for its arguments causes no KV operation.";
}

/// The one thing that is wrong with an append.
#[derive(Clone, Copy)]
enum Flaw {
    Missing(&'static str),
    Numeric(&'static str),
    Empty(&'static str),
    Whitespace(&'static str),
    NumericTag,
}

const MALFORMED: &[Flaw] = &[
    Missing("server"),
    Missing("note"),
    Numeric("server"),
    Numeric("note"),
    NumericTag,
];
const BLANK: &[Flaw] = &[
    Empty("server"),
    Empty("note"),
    Whitespace("server"),
    Whitespace("note"),
];

impl Flaw {
    fn describe(self) -> String {
        match self {
            Missing(argument) => format!("missing {argument}"),
            Numeric(argument) => format!("numeric {argument}"),
            Empty(argument) => format!("empty {argument}"),
            Whitespace(argument) => format!("whitespace {argument}"),
            NumericTag => "numeric tag".into(),
        }
    }

    fn spoil(self, mut call: Call) -> Call {
        match self {
            Missing(argument) => {
                call.arguments
                    .as_object_mut()
                    .map(|arguments| arguments.remove(argument));
                call
            }
            Numeric(argument) => call.with(argument, 42),
            Empty(argument) => call.with(argument, ""),
            Whitespace(argument) => call.with(argument, " \t\n"),
            NumericTag => call.with("tags", json!([TAG, 42])),
        }
    }

    /// Each flawed append is sent once, however many cases judge it.
    async fn attempt(self, target: &Target) -> Outcome<Rc<(RefusedWrite, ToolAnswer)>> {
        let attempt = async |target: &Target| {
            let marker = target.marker();
            let answer = self.spoil(journal().entry(&marker)).send(target).await?;
            Ok((
                RefusedWrite {
                    what: self.describe(),
                    marker,
                },
                answer,
            ))
        };
        target.once_for(self.describe(), attempt).await
    }
}

async fn refused(target: &Target, flaw: Flaw) -> Outcome {
    flaw.attempt(target).await?.1.expect_refusal()
}

/// An append that was accepted breaks V1, and is no concern of V2.
async fn refusals(target: &Target, flaws: &[Flaw]) -> Outcome<Vec<Rc<(RefusedWrite, ToolAnswer)>>> {
    let mut refusals = Vec::new();
    for flaw in flaws {
        refusals.push(flaw.attempt(target).await?);
    }
    refusals.retain(|refusal| refusal.1.success().is_err());
    if refusals.is_empty() {
        Err(Stop::skip("the server refused none of these writes"))
    } else {
        Ok(refusals)
    }
}

async fn not_stored(target: &Target, flaws: &[Flaw]) -> Outcome {
    let attempts: Vec<_> = refusals(target, flaws)
        .await?
        .iter()
        .map(|refusal| refusal.0.clone())
        .collect();
    journal().leaves_no_trace(target, &attempts).await
}

async fn no_kv(target: &Target) -> Outcome {
    for refusal in refusals(target, &[MALFORMED, BLANK].concat()).await? {
        let (attempt, answer) = &*refusal;
        kv_operations(&answer.reply)?;
        for control in target.quietly(Appended::three).await.prerequisite()?.iter() {
            expect_no_kv_operation(
                &answer.reply,
                &control.answer.reply,
                &format!("an append with {}", attempt.what),
            )?;
        }
    }
    Ok(())
}
