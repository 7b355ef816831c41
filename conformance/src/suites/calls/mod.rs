//! Calls a server's own tools, prompts and resource templates, with no contract to go by.
//!
//! `explore` has the order of the work. `search` gets one call of each reader to succeed, with
//! values from the `pool` of what the server has said. `variations` then changes one thing at a
//! time, and `judge` decides whose fault a failure is. `writes` is for the tools that may write.

mod caller;
mod candidates;
mod cases;
mod escape;
mod explore;
mod faults;
mod form;
mod gather;
mod hosts;
mod judge;
mod learnt;
mod marked;
mod offer;
mod paths;
mod pool;
mod probe;
mod probing;
mod roles;
mod search;
mod things;
mod uri_template;
mod variations;
mod writes;

pub(crate) use self::cases::{result_sizes, working_reads};
use crate::engine::{Runs, Suite};
use crate::model::Input;

/// Makes the calls that [`crate::Config::calls`] allows.
pub const CALLS: Suite = Suite::new("calls", Runs::OnNewestRevision, &[cases::CASES], |_| {
    "the server's own list of what it offers".into()
})
.needs(Input::Calls);
