//! What each command knows of the program that it is part of.

use clap::ArgMatches;

use crate::engine::Suite;

pub(super) struct Program<'a> {
    pub(super) name: &'static str,
    pub(super) suites: &'a [Suite],
    pub(super) definition: clap::Command,
    /// The command line, less what a config file added.
    pub(super) given: ArgMatches,
}
