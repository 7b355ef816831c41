//! How the start of a stdio server went.

use std::collections::BTreeSet;
use std::fs;
use std::process::ExitStatus;
use std::time::Duration;

use super::{Command, LastOutput};

#[derive(Clone, Debug)]
pub(crate) enum Start {
    Answered {
        /// The quickest of the run's starts, which a busy machine or a download says least about.
        time: Duration,
        /// What appeared in its working folder before its first answer.
        made: Vec<String>,
    },
    /// It ended before any process of the run had answered.
    Ended {
        status: ExitStatus,
        output: LastOutput,
    },
}

/// The names in the folder that a command starts in.
pub(crate) struct Listing(BTreeSet<String>);

impl Listing {
    pub(crate) fn of(command: Option<&Command>) -> Self {
        let folder = command.and_then(|it| fs::read_dir(it.folder()).ok());
        let entries = folder.into_iter().flatten().flatten();
        Self(
            entries
                .map(|it| it.file_name().to_string_lossy().into_owned())
                .collect(),
        )
    }

    pub(crate) fn since(&self, earlier: &Self) -> Vec<String> {
        self.0.difference(&earlier.0).cloned().collect()
    }
}
