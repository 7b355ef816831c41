//! All that a run has sent and seen. It only grows, and it keeps no body of a reply.
//!
//! The health of the server, the cause of a crash, the findings of the audits and the need to
//! repeat a case are all read from it.

mod entry;
mod exchanges;
mod observations;

pub(crate) use self::entry::{Answer, Asker, Entry, ExchangeId};
pub(crate) use self::exchanges::{History, LastRequests};
pub(crate) use self::observations::Observation;
