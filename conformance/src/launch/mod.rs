//! Getting a server to run: a command, its environment, and stopping it.

mod command;
mod output;
mod process;

pub use self::command::Command;
pub(crate) use self::output::LastOutput;
pub(crate) use self::process::{Process, adopt_orphans};
