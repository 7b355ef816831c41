//! One attempt at one request.

use std::rc::Rc;

use crate::model::{Effect, Exchange};
use crate::transport::{Reply, Request, Trouble};

/// Later exchanges compare greater.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct ExchangeId(pub(super) usize);

/// Who a request is sent for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Asker {
    Case {
        id: &'static str,
        effect: Effect,
    },
    /// Discovery, and the opening and ending of sessions.
    Run,
    SignIn,
    /// The connection, to find out what some trouble means.
    Control,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Answer {
    /// No reply could be read.
    Nothing,
    Result,
    /// A reply with no result, and its HTTP status if it has one.
    Other(u16),
}

pub(crate) struct Entry {
    pub(crate) id: ExchangeId,
    pub(crate) asker: Asker,
    /// It holds none of the user's tokens.
    pub(crate) request: Rc<Request>,
    pub(crate) answer: Answer,
    pub(crate) trouble: Option<Trouble>,
    /// An earlier attempt at the same request met trouble.
    pub(crate) is_a_repeat: bool,
    /// As a report shows it.
    pub(crate) lines: Exchange,
}

impl Answer {
    pub(crate) fn of(result: &Result<Reply, Trouble>) -> Self {
        match result {
            Ok(reply) if reply.result().is_ok() => Self::Result,
            Ok(reply) => Self::Other(reply.status),
            Err(_) => Self::Nothing,
        }
    }
}

impl Entry {
    /// Whether the server itself replied, and in working order.
    pub(crate) fn is_answered(&self) -> bool {
        let is_down = matches!(
            self.trouble,
            Some(Trouble::Gateway { .. } | Trouble::ServerError { .. } | Trouble::TimedOut(_))
        );
        self.answer != Answer::Nothing && !is_down
    }

    /// Whether an outage could explain it, if it is the last attempt at its request.
    pub(crate) fn is_in_doubt(&self) -> bool {
        match (&self.trouble, self.answer) {
            (None, _) => false,
            // A server may end the conversation in place of refusing a handshake.
            (Some(Trouble::Exited { .. }), _) => !self.request.is_handshake(),
            (Some(trouble), Answer::Nothing) => trouble.is_outage(),
            (Some(Trouble::TimedOut(_)), _) => true,
            // These are the usual refusals of a probe.
            (
                Some(Trouble::SessionLost { status: 400 } | Trouble::TokenRejected { status: 403 }),
                _,
            ) => false,
            (Some(_), _) => !self.is_a_repeat && !self.request.is_write,
        }
    }

    /// Whether it is a correct request that got a result.
    pub(crate) fn is_served(&self) -> bool {
        self.answer == Answer::Result && !self.request.is_modified
    }
}
