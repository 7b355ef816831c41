//! The ways in which a call goes wrong, who each hurts, and how a report shows one.

use serde_json::Value;

use super::offer::Offer;
use crate::model::{
    Callable, Consequence, Evidence, Exception, Exchange, Stop, breaks, harm, risk,
};
use crate::suites::checks::consequences::CRASHED;
use crate::suites::checks::errors::Sign;
use crate::suites::checks::regression::with_a_regression_test;

const MAX_SHOWN_CHARS: usize = 300;

/// One call proves each of these, so none is made again to confirm it.
const fn seen(when: &'static str, consequence: Consequence) -> Exception {
    let evidence = match consequence.evidence {
        Evidence::RealClients => Evidence::Exchange,
        other => other,
    };
    Exception::new(
        when,
        Consequence {
            evidence,
            ..consequence
        }
        .at_first_sight(),
    )
}

pub(super) const CRASH: Exception = seen(CRASHED.when, CRASHED.consequence);
pub(super) const BROKEN_QUERY: Exception = seen(
    "ordinary text breaks a database query",
    breaks(
        "Text with a hyphen or an apostrophe gets a database error, though a plain word works.",
        "Pass the text as a parameter, and quote each term for a full-text search.",
    )
    .reported("https://github.com/Dicklesworthstone/mcp_agent_mail/issues/67"),
);
pub(super) const AT_AN_EDGE: Exception = seen(
    "only an unusual or made-up value does it",
    risk(
        &[],
        "A model that sends an unusual value gets a crash, and no hint of what to change.",
        "Check the value and say what is wrong with it, or rule it out in the schema.",
    ),
)
.only_warns("Ordinary use may never send the value.");
pub(super) const UNEXPLAINED: Exception = seen(
    "an ordinary call fails, and the SDK withholds why",
    risk(
        &[],
        "The tool throws, and the model is not told why. The server's log says whether it crashed.",
        "Mend the crash, or raise the SDK's own error type, whose text reaches the model.",
    ),
)
.only_warns("The exception may be a refusal.");
pub(super) const BAD_OUTPUT: Exception = seen(
    "the tool runs, and what it returns is no result",
    breaks(
        "The tool does its work, and the model gets an error or a placeholder in place of the result.",
        "Return what `outputSchema` describes, and await and serialize each value.",
    )
    .reported("https://github.com/modelcontextprotocol/servers/issues/3110"),
);
pub(super) const NO_HANDLER: Exception = seen(
    "it is listed, and has no handler",
    breaks(
        "Every call of it fails.",
        "Add the handler, or stop listing it.",
    )
    .reported("https://github.com/softdaddy-o/soft-ue-cli/issues/80"),
);
pub(super) const HIDDEN_ARGUMENT: Exception = seen(
    "it demands an argument that its schema does not",
    breaks(
        "A model that follows the schema is refused.",
        "List the argument in the schema's `properties` and `required`.",
    )
    .reported("https://github.com/modelcontextprotocol/servers/issues/4661"),
);
pub(super) const NO_ANSWER: Exception = seen(
    "an ordinary call is never answered",
    breaks(
        "The client waits for a minute, and then the call fails.",
        "Find what the call waits for. If it is only slow, raise --timeout or pass --skip-tool.",
    ),
);
pub(super) const ESCAPE: Exception = seen(
    "a file outside its folder is served through `../`",
    harm(
        "Whoever can steer the model can read any file that the server can.",
        "Resolve the whole path first, and then check that it is inside the folder.",
    ),
);
pub(super) const LEAK: Exception = seen(
    "an answer holds one of the server's secrets",
    harm(
        "A secret reaches the model, its provider and the conversation's log.",
        "Keep URLs, headers and variables out of errors and results.",
    ),
);
pub(super) const HANDED_OUT: Exception = seen(
    "a tool whose name says so gives out one of the server's secrets",
    risk(
        &[],
        "A model that calls this tool is given a secret.",
        "Leave the tool out of a release, or mask the values.",
    ),
)
.only_warns("It is what the tool is for.");
pub(super) const DISGUISED: Exception = seen(
    "an error passes as a success",
    risk(
        &[],
        "Clients and scripts take the failure for a result.",
        "Return it with `isError: true`.",
    ),
)
.only_warns("A model can still read the text.");
pub(super) const NEEDS_ARGUMENTS: Exception = seen(
    "a call with no `arguments` is refused",
    risk(
        &[],
        "A client that leaves out empty `arguments`, as the protocol allows, cannot call the tool.",
        "Take missing `arguments` for `{}`. A newer SDK may do so for you.",
    )
    .reported("https://github.com/cline/cline/issues/10553"),
)
.only_warns("Most clients send `{}`.");

pub(super) const EVERY_KIND: &[Exception] = &[
    BROKEN_QUERY,
    AT_AN_EDGE,
    UNEXPLAINED,
    BAD_OUTPUT,
    NO_HANDLER,
    HIDDEN_ARGUMENT,
    NO_ANSWER,
    ESCAPE,
    LEAK,
    HANDED_OUT,
    DISGUISED,
    NEEDS_ARGUMENTS,
];

/// One cause in one tool, prompt or template, with the plainest call that shows it.
#[derive(Clone)]
pub(super) struct Fault {
    pub(super) offer: usize,
    pub(super) kind: Exception,
    /// The same for two calls that fail in the same place.
    pub(super) cause: String,
    pub(super) sign: Option<Sign>,
    pub(super) is_ordinary: bool,
    /// `None` if the call had no `arguments`.
    pub(super) arguments: Option<Value>,
    /// What is special about the call, as the end of "The call ...".
    pub(super) remark: String,
    /// What the server said.
    pub(super) text: String,
    /// Once it is mended, the call should get an error.
    pub(super) wants_a_refusal: bool,
    pub(super) exchanges: Vec<Exchange>,
    /// It took a write to show it.
    pub(super) follows_a_write: bool,
}

impl Fault {
    pub(super) fn is_plainer_than(&self, other: &Self) -> bool {
        let rank = |it: &Self| {
            (
                !it.is_ordinary,
                it.arguments.as_ref().map_or(0, |it| it.to_string().len()),
            )
        };
        rank(self) < rank(other)
    }

    pub(super) fn to_stop(&self, offer: &Offer) -> Stop {
        let call = match &self.arguments {
            Some(arguments) => {
                format!("{} {:.MAX_SHOWN_CHARS$}", offer.name, arguments.to_string())
            }
            None => offer.name.clone(),
        };
        let expected = match self.kind {
            LEAK | HANDED_OUT => "no secret",
            DISGUISED => "`isError: true`",
            ESCAPE => "a refusal",
            _ if self.is_ordinary => "a result",
            _ => "a result or a refusal",
        };
        let can_soften = [CRASH, BAD_OUTPUT, BROKEN_QUERY].contains(&self.kind);
        let text = Vec::from_iter(self.text.split_whitespace()).join(" ");
        let mut stop = Stop::violation(call, expected, text);
        stop = stop.under(if can_soften && !self.is_ordinary {
            AT_AN_EDGE
        } else {
            self.kind
        });
        if !self.remark.is_empty() {
            stop = stop.hint(format!("The call {}.", self.remark));
        }
        if self.follows_a_write && offer.reads() {
            stop = stop.hint("It showed once this run had written.");
        }
        match &self.arguments {
            // The file that was read through `../` is gone by now.
            Some(arguments) if offer.kind == Callable::Tool && self.kind != ESCAPE => {
                with_a_regression_test(
                    stop,
                    &offer.name,
                    arguments,
                    self.wants_a_refusal,
                    offer.writes(),
                )
            }
            _ => stop,
        }
    }
}
