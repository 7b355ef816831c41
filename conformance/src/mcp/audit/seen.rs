//! One exchange, as the rules see it.

use serde_json::Value;

use crate::mcp::shape::Field;
use crate::model::{Exception, NOBODY, Outcome, Stop, risk};
use crate::transport::{Reading, Reply, Request};

/// For the rules whose breach stops clients, when it is seen only in one of these two kinds of reply.
pub(super) const OUTSIDE_ORDINARY_USE: &[Exception] = &[UNUSUAL_REQUEST, PROBE];
const UNUSUAL_REQUEST: Exception = Exception::new(
    "it is seen only in an error, or in the answer to a request that few clients send",
    risk(
        &[],
        "A client that meets this reply may hang, or lose the server's message.",
        "Send errors and rarer results through the same code as the others.",
    )
    .reported("https://github.com/modelcontextprotocol/java-sdk/issues/506"),
);
pub(super) const PROBE: Exception = Exception::new(
    "it is seen only in the answer to a request that no client sends",
    NOBODY,
);

/// One exchange. A rule skips it if it has nothing to say.
pub(crate) struct Seen<'a> {
    pub(super) request: &'a Request,
    pub(super) reply: &'a Reply,
    /// What the server has declared on this revision, or null before it has.
    pub(super) capabilities: &'a Value,
}

impl<'a> Seen<'a> {
    pub(super) fn method(&self) -> &'a str {
        self.request.rpc_method()
    }

    /// Whether the server accepted a correct request, and the harness waited for the response.
    pub(super) fn is_owed_a_response(&self) -> bool {
        let has_waited =
            !(self.reply.is_stream() && matches!(self.request.reading, Reading::For(_)));
        !self.request.is_modified
            && self.request.answers_due() == 1
            && self.reply.is_success()
            && has_waited
    }

    /// The result of a correct request. A modified one may have been taken for another revision's.
    pub(super) fn result(&self) -> Outcome<Field<'a>> {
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
    pub(super) fn error(&self) -> Outcome<&'a Value> {
        let is_correct = !self.request.is_modified && self.request.answers_due() == 1;
        let error = self.reply.error().filter(|_| is_correct);
        error.ok_or_else(|| Stop::skip("no correct request got an error"))
    }

    /// Why ordinary use would never meet this reply, if it would not.
    pub(super) fn exception(&self) -> Option<Exception> {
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
    pub(super) fn calls_to_client(&self) -> impl Iterator<Item = (&'a str, &'a Value)> + use<'a> {
        self.reply
            .messages
            .iter()
            .filter_map(|message| Some((message["method"].as_str()?, message)))
    }
}
