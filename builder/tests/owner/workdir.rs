//! An empty folder to run commands in.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::SystemTime;

use tempfile::TempDir;

pub const BINARY: &str = env!("CARGO_BIN_EXE_context-kernel");

pub struct Workdir(TempDir);

impl Workdir {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    /// With these files in content/.
    pub fn with(files: &[(&str, &[u8])]) -> Self {
        let workdir = Self::new();
        fs::create_dir(workdir.path("content")).unwrap();
        for (name, bytes) in files {
            workdir.write(&format!("content/{name}"), bytes);
        }
        workdir
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn run(&self, arguments: &[&str]) -> Ran {
        self.run_with(arguments, &[])
    }

    /// Every command of every test is thus checked to leave an existing content/ as it was.
    pub fn run_with(&self, arguments: &[&str], variables: &[(&str, &str)]) -> Ran {
        let before = self.path("content").exists().then(|| self.content());
        let mut command = self.command(BINARY);
        command.args(arguments).envs(variables.iter().copied());
        let output = command.stdin(Stdio::null()).output().unwrap();
        if let Some(before) = before {
            assert!(before == self.content(), "{arguments:?} changed content/");
        }
        Ran {
            code: output.status.code(),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }

    pub fn command(&self, program: &str) -> Command {
        let mut command = xtask::tool(program);
        command.current_dir(self.0.path());
        command.env("SOURCE_DATE_EPOCH", "1767225600");
        command.env("GIT_CEILING_DIRECTORIES", self.0.path().parent().unwrap());
        command
    }

    /// The bytes and times of content/ and all that is in it.
    pub fn content(&self) -> Tree {
        let mut tree = Tree::new();
        walk(&self.path("content"), &mut tree);
        tree
    }
}

type Tree = BTreeMap<PathBuf, (SystemTime, Option<Vec<u8>>)>;

fn walk(path: &Path, tree: &mut Tree) {
    let modified = path.symlink_metadata().unwrap().modified().unwrap();
    let bytes = path.is_file().then(|| fs::read(path).unwrap());
    tree.insert(path.to_owned(), (modified, bytes));
    for entry in fs::read_dir(path).into_iter().flatten() {
        walk(&entry.unwrap().path(), tree);
    }
}

#[derive(Debug)]
pub struct Ran {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn says(self, words: &[&str]) -> Self {
        let printed = format!("{}{}", self.stdout, self.stderr);
        for word in words {
            assert!(printed.contains(word), "{word:?} is not in:\n{printed}");
        }
        self
    }

    #[track_caller]
    pub fn never_says(self, word: &str) -> Self {
        let printed = format!("{}{}", self.stdout, self.stderr);
        assert!(!printed.contains(word), "{word:?} is in:\n{printed}");
        self
    }
}
