//! Runs the selected cases and gathers the report.

mod confirm;
mod merge;
mod plan;
mod rerun;
mod results;
mod run;
mod schedule;
mod selection;
mod unmet;

pub(crate) use self::results::could_not_run;
#[cfg(test)]
pub(crate) use self::results::{case_result, empty_report};
pub use self::run::run;
pub(crate) use self::selection::{Selection, no_such_case, select};
