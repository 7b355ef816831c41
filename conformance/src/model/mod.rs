//! Plain data: what is required of a server, and how it fared. Nothing here does I/O.

#[macro_use]
mod requirement;

mod impact;
mod join;
mod outcome;
mod policy;
mod results;
pub(crate) mod revision;
mod usage;

pub use self::impact::{
    Client, Consequence, Evidence, Impact, NOBODY, StatedBy, breaks, harm, risk,
};
pub use self::join::all;
pub(crate) use self::join::{Severity, severity, worst, worst_or_skip};
pub(crate) use self::outcome::{Except, skip_unless};
pub use self::outcome::{Finding, Outcome, Prerequisite, Stop, expect, expect_eq};
pub use self::policy::Policy;
pub use self::requirement::{Exception, Level, Requirement, Transport};
pub(crate) use self::results::grouped;
pub use self::results::{CaseResult, Exchange, Report, StaleEntry, Summary, ToolListCost, Verdict};
pub use self::revision::Revision;
pub use self::usage::UsageError;
pub(crate) use self::usage::nearest;
