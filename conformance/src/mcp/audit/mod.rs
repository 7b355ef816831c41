//! Rules that every reply is held to, whichever case asked for it.
//!
//! A flaw is reported once, under the rule's own case, and the case that came upon it goes on. A
//! malformed answer is its own evidence, so nothing is sent again to confirm it.

/// Declares `CASES` and `RULES`. Each entry is an id, the function that judges one exchange, and
/// its `requirement!`.
macro_rules! rules {
    ($seen:ty: $(
        $id:literal => $rule:ident, $level:ident $row:literal $(on $revisions:ident)?: $text:literal
            $(, $method:ident $arguments:tt)*;
    )*) => {
        pub(crate) const CASES: &[crate::engine::Case] = &[$(crate::engine::Case {
            id: $id,
            requirement: requirement!($level $row $(on $revisions)?: $text $(, $method $arguments)*),
            effect: crate::engine::Effect::Observes,
            run: |target| Box::pin(async { super::observed(target, target.revision) }),
        }),*];
        pub(super) const RULES: &[fn(&$seen) -> crate::model::Outcome] = &[$($rule),*];
    };
}

pub(crate) mod caching;
pub(crate) mod calls;
pub(crate) mod decoding;
pub(crate) mod jsonrpc;
pub(crate) mod meta;
mod observed;
mod seen;
pub(crate) mod streams;
pub(crate) mod transport;
pub(crate) mod utilities;

use serde_json::Value;

pub(crate) use self::observed::observed;
use self::seen::{OUTSIDE_ORDINARY_USE, PROBE, Seen};
use super::ToolAnswer;
use crate::engine::Target;
use crate::history::{Entry, History};
use crate::model::Except;
use crate::transport::{Repeat, Reply, Request};

/// Adds to the history what each rule makes of a reply, which the history does not keep.
pub(super) fn inspect(history: &History, entry: &Entry, reply: &Reply) {
    let Some(revision) = entry.request.revision else {
        return;
    };
    let seen = Seen {
        request: &entry.request,
        reply,
        capabilities: &history.capabilities(revision),
    };
    let families = [
        (transport::CASES, transport::RULES),
        (streams::CASES, streams::RULES),
        (jsonrpc::CASES, jsonrpc::RULES),
        (decoding::CASES, decoding::RULES),
        (meta::CASES, meta::RULES),
        (caching::CASES, caching::RULES),
        (utilities::CASES, utilities::RULES),
    ];
    let (exception, lines) = (seen.exception(), std::slice::from_ref(&entry.lines));
    for (case, rule) in families
        .into_iter()
        .flat_map(|(cases, rules)| cases.iter().zip(rules))
    {
        let outcome = rule(&seen);
        let others = match case.requirement.is_catch_all && outcome.is_err() {
            true => decoding::all_flaws(&seen).unwrap_or_default(),
            false => Vec::new(),
        };
        let declared = exception.filter(|it| case.requirement.exceptions.contains(it));
        for outcome in [outcome].into_iter().chain(others.into_iter().map(Err)) {
            let outcome = declared.into_iter().fold(outcome, Except::under);
            history
                .observations
                .add((case.id, Some(revision)), outcome, entry.asker, lines);
        }
    }
}

/// Holds a tool's answer to its definition, which is null for a tool that is not listed.
pub(crate) async fn inspect_call(
    target: &Target,
    tool: &Value,
    request: &Request,
    answer: &ToolAnswer,
) {
    // A 5xx that was not asked again may be a gateway's, and the answer to an id that a case chose
    // may be another call's.
    let may_be_trouble =
        request.repeat != Repeat::AfterTrouble && answer.reply.trouble(request).is_some();
    if may_be_trouble || !request.has_a_picked_id() {
        return;
    }
    let lines = Vec::from_iter(target.shown.borrow().last().cloned());
    let call = calls::Call::new(target, target.revision(), tool, request, answer).await;
    for (case, rule) in calls::CASES.iter().zip(calls::RULES) {
        let observations = &target.run.history().observations;
        observations.add_for(
            Some(&answer.tool),
            (case.id, Some(target.revision())),
            rule(&call),
            target.asker,
            &lines,
        );
    }
}
