//! Getting a server to run: a command or a package, its environment, and stopping it.

mod command;
mod log;
mod output;
mod package;
mod process;
mod script;
mod start;

pub use self::command::Command;
pub(crate) use self::command::real;
pub(crate) use self::log::ServerLog;
pub(crate) use self::output::LastOutput;
pub(crate) use self::package::{
    Dependency, Installation, Package, Project, Registry, Release, Workshop,
};
pub(crate) use self::process::{Process, adopt_orphans};
pub(crate) use self::start::{Listing, Start};
