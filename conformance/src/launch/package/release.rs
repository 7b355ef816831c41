//! An installed package, and which of its programs to start.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use super::obstacle::Obstacle;
use super::{Project, Registry};

pub(crate) struct Release {
    pub(crate) registry: Registry,
    pub(crate) name: String,
    pub(crate) version: String,
    /// The package's own folder for npm, and `site-packages` for Python.
    pub(crate) root: PathBuf,
    pub(crate) dependencies: Vec<Dependency>,
    /// Its `mcpName`, or each `mcp-name:` of its README.
    pub(crate) server_names: Vec<String>,
    /// Its `engines`, or a dependency's, leave out this machine's Node.js.
    pub(crate) wants_another_runtime: bool,
    pub(super) programs: Vec<Program>,
    /// The folders that go before the user's `PATH`.
    pub(super) path: Vec<PathBuf>,
}

pub(crate) struct Dependency {
    pub(crate) name: String,
    pub(crate) range: String,
    /// Where it is declared, if not among those that every user gets.
    pub(crate) only_in: Option<String>,
    /// The version that the installation has.
    pub(crate) installed: Option<String>,
}

pub(super) struct Program {
    pub(super) name: String,
    /// What a client runs.
    pub(super) command: PathBuf,
    /// The file in the package that this leads to.
    pub(super) file: PathBuf,
}

impl Release {
    /// The command to start, once it is seen that the system can.
    pub(super) fn program(
        &self,
        bin: Option<&str>,
        project: Option<&Project>,
    ) -> Result<&Path, Obstacle> {
        let Program {
            name,
            command,
            file,
        } = self.choose(bin)?;
        let relative = file.strip_prefix(&self.root).unwrap_or(Path::new(name));
        let shown = relative.display();
        let mut start = Vec::new();
        if File::open(file)
            .and_then(|it| it.take(256).read_to_end(&mut start))
            .is_err()
        {
            if let Some(why) = project.and_then(|project| project.is_not_built(relative)) {
                return Err(Obstacle::Ours(why));
            }
            let built = project.and_then(|project| project.built_as(relative));
            let hint = match built {
                _ if project.is_some_and(|it| it.folder.join(relative).exists()) => {
                    "It is in your project. Add it to `files` in package.json.".into()
                }
                Some(other) => format!(
                    "The project has `{}`. Point `bin` at that.",
                    other.display()
                ),
                None => "Point `bin` in package.json at a file that the package holds.".into(),
            };
            let what = format!("the command `{name}` is `{shown}`, which is not in the package");
            return Err(Obstacle::no_command(what, hint));
        }
        let first_line = start
            .split(|byte| *byte == b'\n')
            .next()
            .unwrap_or_default();
        let is_compiled = start.contains(&0);
        let (flaw, hint) = match first_line {
            _ if is_compiled => return Ok(command),
            [b'#', b'!', .., b'\r'] if cfg!(unix) => (
                "has a `#!` line that ends in a carriage return",
                "Save it with LF line ends.",
            ),
            [b'#', b'!', ..] => return Ok(command),
            [0xef, 0xbb, 0xbf, b'#', b'!', ..] => (
                "has a byte order mark before its `#!` line",
                "Save it as UTF-8 with no mark.",
            ),
            _ if self.registry == Registry::Npm => (
                "has no `#!` line, so a shell would run the JavaScript",
                "Make its first line `#!/usr/bin/env node`.",
            ),
            _ => (
                "has no `#!` line, so a shell would run it",
                "Name a function under [project.scripts] in its place.",
            ),
        };
        Err(Obstacle::no_command(
            format!("`{shown}` {flaw}"),
            hint.into(),
        ))
    }

    /// As `npx` chooses: the only program, or the one with the package's name.
    fn choose(&self, bin: Option<&str>) -> Result<&Program, Obstacle> {
        let Some(first) = self.programs.first() else {
            let hint = "Name its entry point under `bin` in package.json.";
            return Err(Obstacle::no_command(
                "the package has no command".into(),
                hint.into(),
            ));
        };
        let wanted = bin.or(self.name.rsplit('/').next());
        let named = self.programs.iter().find(|it| Some(&*it.name) == wanted);
        let is_the_only = bin.is_none() && self.programs.iter().all(|it| it.file == first.file);
        named.or(is_the_only.then_some(first)).ok_or_else(|| {
            let names = Vec::from_iter(self.programs.iter().map(|it| &*it.name)).join(", ");
            Obstacle::Ours(match bin {
                Some(bin) => format!("the package has no command `{bin}`. It has {names}"),
                None => format!("the package has several commands. Choose one with --bin: {names}"),
            })
        })
    }
}
