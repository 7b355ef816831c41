//! Whether a release installs and starts. These cases send nothing: they judge how the run began.

mod failure;
mod missing;
mod moved;
mod registry;
mod scene;
mod start;

pub(crate) use self::failure::diagnose;
pub(crate) use self::scene::Failure;
use crate::engine::{Runs, Suite};
use crate::model::Requirement;

/// Judges the start of a stdio server and, with `--package`, its installation.
pub const PACKAGE: Suite = Suite::new(
    "package",
    Runs::OnNewestRevision,
    &[start::CASES, registry::CASES],
    source,
);

fn source(requirement: &Requirement) -> String {
    match requirement.id.starts_with("REG-") {
        true => "https://modelcontextprotocol.io/registry/package-types".into(),
        false => "docs/harness/guides/packages.md".into(),
    }
}
