//! What kept a request from getting the server's answer. The words for it are made here alone.

use std::time::Duration;

use crate::launch::LastOutput;
use crate::model::Stop;
use crate::secret::Token;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Trouble {
    /// No connection could be made.
    #[error("cannot reach {origin}: {cause}. Check the URL, and that the server is running")]
    Refused { origin: String, cause: String },
    #[error("TLS with {origin} failed: {fault}")]
    Tls { origin: String, fault: TlsFault },
    #[error(
        "the server speaks only HTTP/2. MCP clients, like the harness, need HTTP/1.1, so turn that on too"
    )]
    Http2Only,
    #[error("the answer is not HTTP/1.1. The server may speak only HTTP/2, or expect https://")]
    NotHttp1,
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
    #[error("the server, or a gateway before it, answered {status}")]
    ServerError { status: u16 },
    #[error("the server no longer knew the session ({status})")]
    SessionLost { status: u16 },
    #[error("the reply ended with no response in it")]
    NoResponse,
    /// A proxy answered in the server's place, as with a challenge page.
    #[error("{0}")]
    Intercepted(String),
    #[error("the server rejected the token ({status})")]
    TokenRejected { status: u16 },
    #[error("{0}")]
    TooLarge(Limit),
    #[error("the reply cannot be read: {cause}")]
    Unreadable { cause: String },
    #[error("HTTP cannot carry the value of the {header} header")]
    Unsendable { header: String },
    #[error("the request is not a message, so it can be sent only over HTTP")]
    NeedsHttp,
    #[error("the server stopped answering during the run: {last}")]
    Down { last: String },
    #[error("the server refuses a new client while {open} of the run's sessions are open: {last}")]
    NoRoomForAClient { open: usize, last: String },
    #[error("the server keeps losing its sessions")]
    SessionsKeepGettingLost,
    #[error("the token in {} stopped working during the run ({status}). Use one that lasts longer", token.variable())]
    TokenExpired { token: Token, status: u16 },
    #[error("cannot start the server: {0}")]
    CannotStart(String),
    #[error("the server's process {how}{output}")]
    Exited { how: String, output: LastOutput },
    #[error(
        "the server did not answer its first request within --spawn-timeout ({limit:?}). Check that the command serves MCP on standard input and output, one message to a line{output}"
    )]
    NeverSpoke { limit: Duration, output: LastOutput },
    #[error("the sign-in failed: {0}")]
    SignInFailed(String),
    #[error("the server did not start, so nothing else was tried")]
    DidNotStart,
    #[error("not sent, since {count} requests in a row came to nothing: {last}")]
    NotSent { count: usize, last: Box<Trouble> },
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum TlsFault {
    #[error(
        "no authority that this machine trusts has signed the certificate. For a private CA, put the path of its PEM file in SSL_CERT_FILE"
    )]
    Untrusted,
    #[error("the server does not speak TLS on this port. Try http://")]
    NotTls,
    #[error(
        "no certificate authority could be loaded ({0}). Install the ca-certificates package, or put the path of a PEM file in SSL_CERT_FILE"
    )]
    NoAuthorities(String),
    #[error("SSL_CERT_FILE names no readable PEM file ({0})")]
    BadFile(String),
    #[error(
        "the certificate is not valid ({0}). It has to be current, for this host, and not itself a CA's"
    )]
    Certificate(String),
    #[error("{0}")]
    Other(String),
}

/// What did not come in time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Awaited {
    #[error("the server sent nothing")]
    Anything,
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
    /// Whether the same request could fare better in a moment.
    pub(crate) fn may_pass(&self) -> bool {
        matches!(
            self,
            Self::Refused { .. }
                | Self::Reset { .. }
                | Self::TimedOut(_)
                | Self::Gateway { .. }
                | Self::ServerError { .. }
                | Self::NoResponse
                | Self::SessionLost { .. }
                | Self::TokenRejected { .. }
        )
    }

    /// Whether it says more about the moment than about the server or the request.
    pub(crate) fn is_outage(&self) -> bool {
        match self {
            Self::NotSent { last, .. } => last.is_outage(),
            Self::TooLarge(_)
            | Self::Unreadable { .. }
            | Self::Unsendable { .. }
            | Self::NeedsHttp => false,
            _ => true,
        }
    }
}

impl From<Trouble> for Stop {
    fn from(trouble: Trouble) -> Self {
        Self::inconclusive(trouble)
    }
}
