//! What a server did outside any one exchange, which only its own process shows.

use std::collections::HashMap;
use std::time::Duration;

use serde_json::Value;

use crate::launch::Start;
use crate::model::Revision;

const MAX_FLAWS: usize = 100;

/// A way in which standard output is not one message to a line.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Misframing {
    StrayLine(String),
    /// This text has no line break after it, so the next message is on its line.
    TextBeforeMessage(String),
    SeveralLines,
    NoLineBreak,
    NotUtf8,
}

/// What the processes of one run did, outside any one exchange.
#[derive(Clone, Default)]
pub(crate) struct Conduct {
    /// The first hundred of each kind.
    pub(crate) flaws: Vec<Misframing>,
    /// The method of the last request that the server made of the client.
    pub(crate) requests: HashMap<Revision, String>,
    pub(crate) tool_list_changes: HashMap<Revision, usize>,
    /// The ids of cancelled requests for which more was sent.
    pub(crate) answered_late: Vec<Value>,
    /// A process was still running long after its input had been closed.
    pub(crate) has_lingered: bool,
    /// How long the first process took to answer its handshake.
    pub(crate) time_to_start: Option<Duration>,
    pub(crate) start: Option<Start>,
}

impl Conduct {
    pub(super) fn add(&mut self, flaw: Misframing) {
        let kind = std::mem::discriminant(&flaw);
        if self
            .flaws
            .iter()
            .filter(|it| std::mem::discriminant(*it) == kind)
            .count()
            < MAX_FLAWS
        {
            self.flaws.push(flaw);
        }
    }
}
