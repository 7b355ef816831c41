//! `--package`: a release that is packed as publishing would, installed as `npx` or `uvx` would,
//! and started as a client would.

mod files;
mod installation;
mod npm;
mod obstacle;
mod project;
mod python;
mod release;
mod source;
mod tool;

pub(crate) use self::installation::Installation;
pub(crate) use self::project::Project;
pub(crate) use self::release::{Dependency, Release};
pub(crate) use self::source::{Package, Registry};
pub(crate) use self::tool::Workshop;
