//! What any case has, MCP or not: the record of its exchanges, budgets, pacing and settling.

mod case;
mod pacing;
mod run;
mod settle;
mod target;

pub use self::case::{Case, Effect, Runs, Suite};
pub(crate) use self::run::{OF_A_SESSION, Run};
pub use self::target::Target;
pub(crate) use self::target::{Attempt, Marks, Part};
