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
            run: |target| Box::pin(super::observations::report(target)),
        }),*];
        pub(super) const RULES: &[fn(&$seen) -> crate::model::Outcome] = &[$($rule),*];
    };
}

pub(crate) mod caching;
pub(crate) mod calls;
pub(crate) mod decoding;
pub(crate) mod jsonrpc;
pub(crate) mod meta;
mod observations;
pub(crate) mod streams;
pub(crate) mod transport;
pub(crate) mod utilities;

use std::cell::RefCell;
use std::collections::HashMap;

use serde_json::Value;

use super::ToolAnswer;
use crate::engine::Target;
use crate::mcp::shape::Field;
use crate::model::{Except, Exception, Exchange, NOBODY, Outcome, Revision, Stop, risk};
use crate::transport::{Reading, Reply, Request};

/// For the rules whose breach stops clients, when it is seen only in one of these two kinds of reply.
const OUTSIDE_ORDINARY_USE: &[Exception] = &[UNUSUAL_REQUEST, PROBE];
const UNUSUAL_REQUEST: Exception = Exception::new(
    "it is seen only in an error, or in the answer to a request that few clients send",
    risk(
        &[],
        "A client that meets this reply may hang, or lose the server's message.",
        "Send errors and rarer results through the same code as the others.",
    )
    .reported("https://github.com/modelcontextprotocol/java-sdk/issues/506"),
);
const PROBE: Exception = Exception::new(
    "it is seen only in the answer to a request that no client sends",
    NOBODY,
);

/// One exchange. A rule skips it if it has nothing to say.
pub(crate) struct Seen<'a> {
    request: &'a Request,
    reply: &'a Reply,
    /// What the server has declared on this revision, or null before it has.
    capabilities: &'a Value,
}

impl<'a> Seen<'a> {
    fn method(&self) -> &'a str {
        self.request.rpc_method()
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

    /// Why ordinary use would never meet this reply, if it would not.
    fn exception(&self) -> Option<Exception> {
        let is_ordinary = match self.method().split_once('/') {
            Some((capability, "list" | "templates/list")) => {
                !self.capabilities[capability].is_null()
            }
            Some(("tools", "call") | ("resources", "read") | ("prompts", "get")) => true,
            _ => self.request.is_handshake(),
        };
        if self.request.is_modified {
            Some(PROBE)
        } else {
            (!is_ordinary || self.reply.error().is_some() || !self.reply.is_success())
                .then_some(UNUSUAL_REQUEST)
        }
    }

    /// The requests and notifications that the server sent, with their methods.
    fn calls_to_client(&self) -> impl Iterator<Item = (&'a str, &'a Value)> + use<'a> {
        self.reply
            .messages
            .iter()
            .filter_map(|message| Some((message["method"].as_str()?, message)))
    }
}

/// What the server has declared, by revision.
#[derive(Default)]
struct Capabilities(RefCell<HashMap<Revision, Value>>);

pub(super) fn inspect(target: &Target, request: &Request, reply: &Reply, exchange: &Exchange) {
    let Some(revision) = request.revision else {
        return;
    };
    let capabilities = target.run.state::<Capabilities>();
    let mut capabilities = capabilities.0.borrow_mut();
    let capabilities = capabilities.entry(revision).or_default();
    if request.is_handshake()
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
        (transport::CASES, transport::RULES),
        (streams::CASES, streams::RULES),
        (jsonrpc::CASES, jsonrpc::RULES),
        (decoding::CASES, decoding::RULES),
        (meta::CASES, meta::RULES),
        (caching::CASES, caching::RULES),
        (utilities::CASES, utilities::RULES),
    ];
    let exception = seen.exception();
    for (case, rule) in families
        .into_iter()
        .flat_map(|(cases, rules)| cases.iter().zip(rules))
    {
        let declared = exception.filter(|it| case.requirement.exceptions.contains(it));
        let outcome = declared.into_iter().fold(rule(&seen), Except::under);
        observations::note(target, case.id, outcome, request, None, Some(exchange));
    }
}

/// Holds a tool's answer to its definition, which is null for a tool that is not listed.
pub(crate) async fn inspect_call(
    target: &Target,
    tool: &Value,
    request: &Request,
    answer: &ToolAnswer,
) {
    let exchange = target.exchanges.borrow().last().cloned();
    let call = calls::Call::new(target, target.revision(), tool, request, answer).await;
    for (case, rule) in calls::CASES.iter().zip(calls::RULES) {
        observations::note(
            target,
            case.id,
            rule(&call),
            request,
            Some(tool),
            exchange.as_ref(),
        );
    }
}
