//! What is known of a failed start, and the two ways to report it.

use std::process::ExitStatus;

use crate::launch::{Installation, LastOutput, Project};
use crate::model::Stop;

/// Where a start can fail. Each is a case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Step {
    Install,
    Command,
    Modules,
    Files,
    Crash,
    Serving,
}

pub(crate) enum Failure {
    /// Every user would meet it.
    Fault(Step, Stop),
    /// Nothing is known against the server. The text has the cure, if there is one.
    Excused(String),
}

/// What is known of a process that ended before it answered.
pub(super) struct Scene<'s> {
    pub(super) status: ExitStatus,
    pub(super) has_passed_variables: bool,
    pub(super) output: &'s LastOutput,
    pub(super) installation: Option<&'s Installation>,
}

impl Scene<'_> {
    pub(super) fn project(&self) -> Option<&Project> {
        self.installation?.project.as_ref()
    }

    pub(super) fn fault(&self, step: Step, hints: impl IntoIterator<Item = String>) -> Failure {
        let lines = self.output.telling();
        let actual = match lines.is_empty() {
            true => format!("it ended ({}) without a word", self.status),
            false => format!(
                "it ended ({}): {}",
                self.status,
                self.shortened(&lines.join("; "))
            ),
        };
        let stop = Stop::violation(
            "the server's start",
            "an answer to the first request",
            actual,
        );
        Failure::Fault(step, hints.into_iter().fold(stop, Stop::hint))
    }

    /// `cure` is a sentence with no full stop, or nothing.
    pub(super) fn excuse(&self, cure: &str) -> Failure {
        let output = self.shortened(&self.output.to_string());
        // The cure comes first, since a long line is cut at its end.
        let cure = if cure.is_empty() {
            String::new()
        } else {
            format!(". {cure}")
        };
        Failure::Excused(format!(
            "the server ended ({}) before it answered{cure}{output}",
            self.status
        ))
    }

    /// Without the temporary folder, whose name is long and differs in each run.
    fn shortened(&self, text: &str) -> String {
        let Some(installation) = self.installation else {
            return text.to_owned();
        };
        let root = installation
            .release
            .as_ref()
            .and_then(|it| it.root.parent());
        let folders = root.into_iter().chain([&*installation.folder]);
        folders.fold(text.to_owned(), |text, folder| {
            text.replace(&*folder.to_string_lossy(), "…")
        })
    }
}
