//! The one place that sends a request, sends it again, renews a token, reopens a session and
//! restarts a process. Every exchange goes into the run's history.
//!
//! `policy` decides what to do after trouble, and the rest does it. Read [`Connection::send`] first.

mod controls;
mod crashes;
mod line;
mod policy;
mod reopening;
mod send;
mod sender;
mod sessions;
mod tokens;

pub(crate) use self::crashes::Crash;
pub(crate) use self::send::{Connection, Sent};
pub(crate) use self::sender::{Sender, header_value};
pub(crate) use self::tokens::{Bearer, Renew, Tokens};
