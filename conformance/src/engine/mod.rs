//! What any case has, MCP or not: its handle on the server, budgets, shared work and settling.

mod case;
mod memo;
mod reached;
mod run;
mod settle;
mod target;

pub use self::case::{Case, Runs, Suite};
pub(crate) use self::run::Run;
pub(crate) use self::target::Part;
pub use self::target::Target;
pub use crate::model::Effect;
