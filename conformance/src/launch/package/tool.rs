//! Runs `npm`, `uv` and their relatives, with the user's settings and environment.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use tokio::time::timeout;

use crate::launch::{Command, LastOutput, Process};
use crate::secret::{OUR_VARIABLES, Scrubber};

const TIME_LIMIT: Duration = Duration::from_secs(15 * 60);
const HOW_TO_GET: [(&str, &str); 5] = [
    ("npm", "It comes with Node.js, from https://nodejs.org"),
    (
        "uv",
        "Install it with `pip install uv`, or in GitHub Actions with astral-sh/setup-uv",
    ),
    ("pnpm", "Install it with `npm install --global pnpm`"),
    ("yarn", "Install it with `npm install --global corepack`"),
    ("bun", "Install it with `npm install --global bun`"),
];

/// Where a package is packed and installed.
pub(crate) struct Workshop<'w> {
    /// An empty temporary folder.
    pub(crate) folder: &'w Path,
    pub(crate) scrubber: Scrubber,
    /// Is told of each step as it begins.
    pub(crate) on_step: &'w dyn Fn(String),
}

/// How a tool's run ended.
pub(super) struct Ran {
    pub(super) is_success: bool,
    pub(super) output: LastOutput,
}

impl Ran {
    pub(super) fn says(&self, phrases: &[&str]) -> bool {
        let has = |line: &String| phrases.iter().any(|phrase| line.contains(phrase));
        self.output.0.iter().any(has)
    }
}

impl Workshop<'_> {
    pub(super) fn subfolder(&self, name: &str) -> Result<PathBuf, String> {
        let path = self.folder.join(name);
        fs::create_dir_all(&path)
            .map_err(|error| format!("cannot make {}: {error}", path.display()))?;
        Ok(path)
    }

    pub(super) fn step(&self, sentence: &str) {
        (self.on_step)(self.scrubber.line(sentence));
    }

    /// `words` starts with the tool's name.
    pub(super) async fn run(
        &self,
        folder: &Path,
        words: &[&str],
        variables: &[(&str, &str)],
    ) -> Result<Ran, String> {
        let name = words[0];
        // A package's own scripts run too.
        let mut command = Command::arguments(words.iter().copied())
            .in_folder(folder)
            .without(OUR_VARIABLES);
        for (name, value) in variables {
            command = command.set(name, value);
        }
        let mut process = Process::start(&command, &self.scrubber).map_err(|error| {
            let cure = HOW_TO_GET.iter().find(|(tool, _)| *tool == name);
            let cure = cure.map(|(_, cure)| format!(". {cure}"));
            format!(
                "--package needs {name}, but {error}{}",
                cure.unwrap_or_default()
            )
        })?;
        let status = timeout(TIME_LIMIT, process.exited()).await;
        let output = process.stop().await;
        match status {
            Ok(status) => Ok(Ran {
                is_success: status.success(),
                output,
            }),
            Err(_) => Err(format!(
                "{name} did not end within {} minutes{output}",
                TIME_LIMIT.as_secs() / 60
            )),
        }
    }
}
