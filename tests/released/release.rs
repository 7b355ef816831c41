//! A folder of `fixtures/released/`, and today's programs at work in it.

use std::path::PathBuf;
use std::process::{Command, Output, Stdio};
use std::{env, fs};

use serde::de::DeserializeOwned;
use tempfile::TempDir;
use xtask::{binary, output_of, root, tool};

/// A copy of one release's fixtures, since a program may migrate what it opens.
pub struct Release(TempDir);

/// The release whose user docs are promised.
pub const LATEST: &str = "b528b95";
pub const EARLIER: &[&str] = &["2047f8b"];

/// Runs `check` on every release, and fails with all that it says was lost.
#[track_caller]
pub fn assert_nothing_lost(check: impl Fn(&Release) -> Vec<String>) {
    for commit in EARLIER.iter().chain([&LATEST]) {
        assert_nothing_lost_since(commit, &check);
    }
}

#[track_caller]
pub fn assert_nothing_lost_since(commit: &str, check: impl Fn(&Release) -> Vec<String>) {
    let lost = check(&Release::copy_of(commit)).join("\n");
    assert!(lost.is_empty(), "lost since {commit}:\n{lost}");
}

impl Release {
    pub fn copy_of(commit: &str) -> Self {
        let (original, copy) = (
            root().join("fixtures/released").join(commit),
            TempDir::new().unwrap(),
        );
        output_of(
            Command::new("cp")
                .arg("-R")
                .arg(original.join("."))
                .arg(copy.path()),
        )
        .unwrap();
        Self(copy)
    }

    /// Points a stored file at a server of today's, and does nothing if the release has no such file.
    pub fn readdress(&self, name: &str, old: &str, new: &str) {
        if self.path(name).exists() {
            fs::write(self.path(name), self.text(name).replace(old, new)).unwrap();
        }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn text(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).expect(name)
    }

    pub fn json<T: DeserializeOwned>(&self, name: &str) -> T {
        serde_json::from_str(&self.text(name)).expect(name)
    }

    /// Today's program with its arguments, which are separated by spaces.
    pub fn command(&self, line: &str) -> Command {
        let mut words = line.split(' ');
        let mut command = match words.next().unwrap() {
            // These recipes only start xtask, and would have cargo check it for each line.
            "just" if line.starts_with("just deploy") => in_checkout(binary("xtask").unwrap()),
            "just" => in_checkout(root().join("just")),
            program => tool(binary(program).unwrap()),
        };
        command.args(words).current_dir(self.0.path());
        command.stdin(Stdio::null());
        command
    }

    pub fn run(&self, line: &str) -> Output {
        self.command(line).output().unwrap()
    }

    /// Those of a file's lines that today's programs refuse, once `complete` has made each a command.
    pub fn refused(&self, name: &str, complete: impl Fn(&str) -> String) -> Vec<String> {
        let refusal = |line: &str| {
            let output = self.run(&complete(line));
            (!output.status.success()).then(|| format!("{line}: {}", printed(&output)))
        };
        self.text(name).lines().filter_map(refusal).collect()
    }
}

/// The recipes run cargo, so they keep the environment, less what would make it build again.
fn in_checkout(program: PathBuf) -> Command {
    let mut command = Command::new(program);
    for (key, _) in env::vars_os() {
        let key = key.to_string_lossy();
        if key.starts_with("CARGO_PKG_") || key.starts_with("CARGO_MANIFEST_") {
            command.env_remove(&*key);
        }
    }
    command
}

/// The start of what a program said, for a failure's message.
pub fn printed(output: &Output) -> String {
    let text = [&output.stderr, &output.stdout].map(|it| String::from_utf8_lossy(it));
    format!("{:.600}", text.concat().trim())
}
