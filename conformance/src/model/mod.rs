//! Plain data: what is required of a server, and how it fared. Nothing here does I/O.

#[macro_use]
mod requirement;

mod case_result;
mod client_run;
mod coverage;
mod effect;
mod exception;
mod impact;
mod join;
mod outcome;
mod policy;
mod results;
pub(crate) mod revision;
mod usage;

pub(crate) use self::case_result::grouped;
pub use self::case_result::{CaseResult, Exchange, Verdict};
pub use self::client_run::{Change, ClientRun, RealClient, ToolChange};
pub use self::coverage::{Callable, Coverage, Reach};
pub use self::effect::Effect;
pub use self::exception::Exception;
pub use self::impact::{
    Client, Consequence, Evidence, Impact, NOBODY, StatedBy, breaks, harm, risk,
};
pub use self::join::all;
pub(crate) use self::join::{Severity, severity, worst, worst_or_skip};
pub(crate) use self::outcome::{Except, FlawId, skip_unless};
pub use self::outcome::{Finding, Outcome, Prerequisite, Stop, expect, expect_eq};
pub use self::policy::Policy;
pub(crate) use self::requirement::Input;
pub use self::requirement::{Level, Requirement, TransportKind};

pub use self::results::{Report, StaleEntry, Summary, ToolListCost};
pub use self::revision::Revision;
pub use self::usage::UsageError;
pub(crate) use self::usage::nearest;
