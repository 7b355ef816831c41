//! Rules that every reply is held to, whichever case asked for it.
//!
//! A flaw is reported once, under the rule's own case, and the case that came upon it goes on.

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
            run: |target| Box::pin(super::report(target)),
        }),*];
        pub(super) const RULES: &[(&str, fn(&$seen) -> crate::model::Outcome)] = &[$(($id, $rule)),*];
    };
}

pub(crate) mod caching;
pub(crate) mod calls;
pub(crate) mod jsonrpc;
pub(crate) mod meta;
pub(crate) mod streams;
pub(crate) mod transport;
pub(crate) mod utilities;

use std::cell::RefCell;
use std::collections::HashMap;

use serde_json::Value;

use super::ToolAnswer;
use crate::engine::Target;
use crate::mcp::shape::Field;
use crate::model::{Exchange, Outcome, Revision, Severity, Stop, severity};
use crate::transport::{Reading, Reply, Request};

/// One exchange. A rule skips it if it has nothing to say.
pub(crate) struct Seen<'a> {
    request: &'a Request,
    reply: &'a Reply,
    /// What the server has declared on this revision, or null before it has.
    capabilities: &'a Value,
}

impl<'a> Seen<'a> {
    fn method(&self) -> &'a str {
        self.request.message()["method"]
            .as_str()
            .unwrap_or_default()
    }

    /// Whether the server accepted a correct request, and the harness waited for the response.
    fn is_owed_a_response(&self) -> bool {
        let has_waited =
            !(self.reply.is_stream() && matches!(self.request.reading, Reading::For(_)));
        !self.request.is_modified
            && self.request.answers_due() == 1
            && self.reply.is_success()
            && has_waited
    }

    /// The result of a correct request. A modified one may have been taken for another revision's.
    fn result(&self) -> Outcome<Field<'a>> {
        let result = self
            .reply
            .result()
            .ok()
            .filter(|result| result.is_object() && self.is_owed_a_response());
        result
            .map(|result| Field::new(self.method(), result))
            .ok_or_else(|| Stop::skip("no result was seen"))
    }

    /// The error for a correct request.
    fn error(&self) -> Outcome<&'a Value> {
        let is_correct = !self.request.is_modified && self.request.answers_due() == 1;
        let error = self.reply.error().filter(|_| is_correct);
        error.ok_or_else(|| Stop::skip("no correct request got an error"))
    }

    /// The requests and notifications that the server sent, with their methods.
    fn calls_to_client(&self) -> impl Iterator<Item = (&'a str, &'a Value)> + use<'a> {
        self.reply
            .messages
            .iter()
            .filter_map(|message| Some((message["method"].as_str()?, message)))
    }
}

/// What a rule made of one exchange.
#[derive(Clone)]
struct Observation {
    outcome: Outcome,
    exchange: Option<Exchange>,
    asked_by: Option<&'static str>,
}

#[derive(Default)]
struct Audits {
    /// The worst that each rule has seen, by case id and revision.
    worst: RefCell<HashMap<(&'static str, Revision), Observation>>,
    capabilities: RefCell<HashMap<Revision, Value>>,
}

pub(super) fn inspect(target: &Target, request: &Request, reply: &Reply, exchange: &Exchange) {
    let Some(revision) = request.revision else {
        return;
    };
    let audits = target.run.state::<Audits>();
    let mut capabilities = audits.capabilities.borrow_mut();
    let capabilities = capabilities.entry(revision).or_default();
    let is_handshake = matches!(
        request.message()["method"].as_str(),
        Some("initialize" | "server/discover")
    );
    if is_handshake
        && capabilities.is_null()
        && let Ok(result) = reply.result()
    {
        *capabilities = result["capabilities"].clone();
    }
    let seen = Seen {
        request,
        reply,
        capabilities,
    };
    let families = [
        transport::RULES,
        streams::RULES,
        jsonrpc::RULES,
        meta::RULES,
        caching::RULES,
        utilities::RULES,
    ];
    for (id, rule) in families.into_iter().flatten() {
        note(target, id, rule(&seen), Some(exchange));
    }
}

/// Holds a tool's answer to its definition, which is null for a tool that is not listed.
pub(super) async fn inspect_call(
    target: &Target,
    tool: &Value,
    request: &Request,
    answer: &ToolAnswer,
) {
    let exchange = target.exchanges.borrow().last().cloned();
    let call = calls::Call::new(target.revision(), tool, request, answer).await;
    for (id, rule) in calls::RULES {
        note(target, id, rule(&call), exchange.as_ref());
    }
}

/// The case whose request showed the flaw that this one reports, so that a rerun can include it.
pub(crate) fn asked_by(target: &Target) -> Option<&'static str> {
    observation(target)?.asked_by
}

fn note(target: &Target, id: &'static str, outcome: Outcome, exchange: Option<&Exchange>) {
    let audits = target.run.state::<Audits>();
    let (mut worst, key) = (audits.worst.borrow_mut(), (id, target.revision()));
    if worst
        .get(&key)
        .is_none_or(|worst| severity(&outcome) > severity(&worst.outcome))
    {
        let observation = Observation {
            exchange: exchange
                .filter(|_| severity(&outcome) > Severity::Skipped)
                .cloned(),
            outcome,
            asked_by: target.case.map(|case| case.id),
        };
        worst.insert(key, observation);
    }
}

fn observation(target: &Target) -> Option<Observation> {
    let key = (target.case?.id, target.revision?);
    target
        .run
        .state::<Audits>()
        .worst
        .borrow()
        .get(&key)
        .cloned()
}

/// The body of every case that only observes.
async fn report(target: &Target) -> Outcome {
    let observation = observation(target).ok_or_else(|| Stop::skip("no tool was called"))?;
    target.record(observation.exchange);
    observation.outcome
}
