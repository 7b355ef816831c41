//! What kept a request from getting the server's answer. The words for it are made here alone.

use std::time::Duration;

use super::{Ending, Reading, Reply, Request};
use crate::model::Stop;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Trouble {
    /// No connection could be made.
    #[error("cannot reach {origin}: {cause}. Check the URL, and that the server is running")]
    Refused { origin: String, cause: String },
    #[error("TLS with {origin} failed: {cause}")]
    Tls { origin: String, cause: String },
    /// The connection broke before the reply was whole.
    #[error("the connection failed: {cause}")]
    Reset { cause: String },
    #[error("{0} within --timeout")]
    TimedOut(Awaited),
    #[error("the server throttles the harness (429){}", match is_write {
        true => " on a write, and writes are never retried",
        false => " for longer than --settle",
    })]
    RateLimited {
        retry_after: Option<Duration>,
        is_write: bool,
    },
    #[error("a gateway or an overloaded server answered {status}")]
    Gateway { status: u16 },
    /// A proxy answered in the server's place, as with a challenge page.
    #[error("{0}")]
    Intercepted(String),
    #[error("the server rejected the token ({status})")]
    TokenRejected { status: u16 },
    #[error("{0}")]
    TooLarge(Limit),
    #[error("the event stream is unreadable: {cause}")]
    Unreadable { cause: String },
    #[error("HTTP cannot carry the value of the {header} header")]
    Unsendable { header: String },
    #[error("not sent, since {count} requests in a row came to nothing: {last}")]
    NotSent { count: usize, last: Box<Trouble> },
}

/// What did not come in time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Awaited {
    #[error("the server sent nothing")]
    Headers,
    #[error("the reply's body did not end")]
    Body,
    #[error("the event stream brought no response")]
    Response,
}

/// The limit that a reply went past.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Limit {
    #[error("the reply is larger than {} MiB", .0 >> 20)]
    Bytes(usize),
    #[error("the reply nests JSON more than {0} levels deep")]
    Depth(usize),
    #[error("the reply holds more than {0} JSON values")]
    Values(usize),
    #[error("the event stream does not stop: it passed {events} events or {values} JSON values")]
    Events { events: usize, values: usize },
    #[error("the stream brought no response after {0} resumptions")]
    Resumptions(usize),
}

impl Trouble {
    /// The trouble of a network or a proxy, which must not be taken for the server's answer.
    pub(crate) fn in_reply(reply: &Reply, request: &Request) -> Option<Self> {
        let is_unanswered = reply.responses().count() < request.answers_due()
            && !matches!(request.reading, Reading::For(_));
        Some(match (reply.ending, reply.status) {
            (Ending::Silent, _) => Self::TimedOut(Awaited::Headers),
            (_, 429) => {
                let seconds = reply.header("retry-after");
                let seconds = seconds.and_then(|seconds| seconds.trim().parse().ok());
                Self::RateLimited {
                    retry_after: seconds.map(Duration::from_secs),
                    is_write: request.is_write,
                }
            }
            (Ending::TimedOut, _) if is_unanswered => Self::TimedOut(Awaited::Response),
            _ if reply.header("cf-mitigated").is_some() => Self::Intercepted(reply.obstacle()),
            (_, status @ (502..=504 | 520..=530)) if reply.error().is_none() => {
                Self::Gateway { status }
            }
            _ => return None,
        })
    }
}

impl From<Trouble> for Stop {
    fn from(trouble: Trouble) -> Self {
        Self::inconclusive(trouble)
    }
}
