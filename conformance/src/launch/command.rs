//! What to start, in which folder, and with which variables.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{self, Path, PathBuf};
use std::{env, fmt, fs, io, process};

use super::ServerLog;
use crate::secret::{Scrubber, Secret, guess};

/// All that the official clients pass on of their own environment.
const CLIENT_VARIABLES: &[&str] = if cfg!(windows) {
    &[
        "APPDATA",
        "HOMEDRIVE",
        "HOMEPATH",
        "LOCALAPPDATA",
        "PATH",
        "PATHEXT",
        "PROCESSOR_ARCHITECTURE",
        "PROGRAMFILES",
        "SYSTEMDRIVE",
        "SYSTEMROOT",
        "TEMP",
        "USERNAME",
        "USERPROFILE",
    ]
} else {
    &["HOME", "LOGNAME", "PATH", "SHELL", "TERM", "USER"]
};
/// Files in its folder from which a server may load keys, and then print them.
const KEY_FILES: [&str; 3] = [".env", ".env.local", ".dev.vars"];

/// A line for a shell or a list of arguments, with its environment and its folder.
#[derive(Clone)]
pub struct Command {
    words: Words,
    /// What reports show, if not the words.
    shown: Option<String>,
    folder: Option<PathBuf>,
    inherits: Inherits,
    variables: BTreeMap<String, Variable>,
    /// Every process of it, and of its clones, writes here.
    pub(crate) log: ServerLog,
}

#[derive(Clone)]
enum Words {
    Shell(String),
    Arguments(Vec<String>),
    /// There is nothing to start, for this reason.
    None(String),
}

/// What it gets of the harness's environment.
#[derive(Clone)]
enum Inherits {
    AllBut(Vec<String>),
    AsFromAClient,
}

#[derive(Clone)]
enum Variable {
    Setting(String),
    /// From the user's settings for this server.
    Private(Secret),
    /// From `--env`.
    Passed(Secret),
}

impl Command {
    /// A line for `/bin/sh`, or for `cmd` on Windows, with the harness's environment.
    pub fn shell(line: &str) -> Self {
        Self::of(Words::Shell(line.to_owned()))
    }

    /// A program and its arguments, which no shell reads.
    pub(crate) fn arguments(words: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self::of(Words::Arguments(
            words.into_iter().map(Into::into).collect(),
        ))
    }

    /// For a package that is not installed. Starting it fails, and says `why`.
    pub(crate) fn impossible(why: &str) -> Self {
        Self::of(Words::None(why.to_owned()))
    }

    fn of(words: Words) -> Self {
        Self {
            words,
            shown: None,
            folder: None,
            inherits: Inherits::AllBut(Vec::new()),
            variables: BTreeMap::new(),
            log: ServerLog::default(),
        }
    }

    /// The program and its arguments, as far as they can be told without running a shell.
    pub(crate) fn words(&self) -> Vec<String> {
        match &self.words {
            Words::Shell(line) => shlex::split(line).unwrap_or_default(),
            Words::Arguments(words) => words.clone(),
            Words::None(_) => Vec::new(),
        }
    }

    pub(crate) fn shown_as(mut self, text: String) -> Self {
        self.shown = Some(text);
        self
    }

    pub(crate) fn in_folder(mut self, folder: impl Into<PathBuf>) -> Self {
        self.folder = Some(folder.into());
        self
    }

    /// It inherits only what a client would pass on.
    pub(crate) fn like_a_client(mut self) -> Self {
        self.inherits = Inherits::AsFromAClient;
        self
    }

    /// It does not inherit these variables.
    pub(crate) fn without(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        if let Inherits::AllBut(withheld) = &mut self.inherits {
            withheld.extend(names.into_iter().map(Into::into));
        }
        self
    }

    pub(crate) fn set(self, name: &str, value: &str) -> Self {
        self.with(name, Variable::Setting(value.to_owned()))
    }

    pub(crate) fn set_secret(self, name: &str, value: Secret) -> Self {
        self.with(name, Variable::Private(value))
    }

    /// A variable that `--env` names.
    pub(crate) fn pass(self, name: &str, value: Secret) -> Self {
        self.with(name, Variable::Passed(value))
    }

    fn with(mut self, name: &str, variable: Variable) -> Self {
        self.variables.insert(name.to_owned(), variable);
        self
    }

    pub(super) fn with_the_variables_of(mut self, other: Option<&Self>) -> Self {
        self.variables
            .extend(other.into_iter().flat_map(|it| it.variables.clone()));
        self
    }

    pub(crate) fn has_a_folder(&self) -> bool {
        self.folder.is_some()
    }

    pub(super) fn folder(&self) -> &Path {
        self.folder.as_deref().unwrap_or(Path::new("."))
    }

    pub(crate) fn passed(&self) -> impl Iterator<Item = &str> {
        let variables = self.variables.iter();
        let passed = variables.filter(|(_, variable)| matches!(variable, Variable::Passed(_)));
        passed.map(|(name, _)| name.as_str())
    }

    /// Every variable that the process gets.
    pub(crate) fn environment(&self) -> BTreeMap<OsString, OsString> {
        let mut all: BTreeMap<_, _> = env::vars_os().collect();
        all.retain(|name, _| {
            let is_named =
                |it: &str| name == it || (cfg!(windows) && name.eq_ignore_ascii_case(it));
            !self.variables.keys().any(|it| is_named(it))
                && match &self.inherits {
                    Inherits::AllBut(withheld) => !withheld.iter().any(|it| is_named(it)),
                    Inherits::AsFromAClient => CLIENT_VARIABLES.iter().any(|it| is_named(it)),
                }
        });
        for (name, variable) in &self.variables {
            let value = match variable {
                Variable::Setting(value) => value,
                Variable::Private(value) | Variable::Passed(value) => value.expose(),
            };
            all.insert(name.into(), value.into());
        }
        all
    }

    /// Tells `scrubber` what may be secret in its words, its own variables and its folder.
    pub(crate) fn teach(&self, scrubber: &Scrubber) {
        scrubber.learn_guesses(match &self.words {
            Words::Shell(line) => guess::in_command(line),
            Words::Arguments(words) => guess::in_arguments(words),
            Words::None(_) => Vec::new(),
        });
        let shown = self.shown.iter().flat_map(|text| guess::in_command(text));
        scrubber.learn_guesses(shown.collect());
        for (name, variable) in &self.variables {
            if let Variable::Private(value) | Variable::Passed(value) = variable {
                scrubber.learn_guesses(guess::in_private_variable(name, value.expose()));
            }
        }
        for (name, value) in self.key_files() {
            scrubber.learn_guesses(guess::in_variable(&name, &value));
        }
    }

    /// Each name and value that it may get a secret from: a variable, a flag or a file of keys.
    pub(crate) fn settings(&self) -> Vec<(String, String)> {
        let text = |it: OsString| it.to_string_lossy().into_owned();
        let variables = self
            .environment()
            .into_iter()
            .map(|(name, value)| (text(name), text(value)));
        let words = match &self.words {
            Words::Shell(line) => shlex::split(line).unwrap_or_default(),
            Words::Arguments(words) => words.clone(),
            Words::None(_) => Vec::new(),
        };
        let joined = words.iter().filter_map(|word| word.split_once('='));
        let apart = words
            .array_windows()
            .map(|[flag, value]| (flag.as_str(), value.as_str()));
        let inline =
            joined.chain(apart.filter(|(flag, _)| flag.starts_with("--") && !flag.contains('=')));
        let inline = inline.map(|(name, value)| (name.to_owned(), value.to_owned()));
        variables.chain(inline).chain(self.key_files()).collect()
    }

    fn key_files(&self) -> Vec<(String, String)> {
        let files = KEY_FILES.map(|name| self.folder().join(name));
        // A password manager may serve such a file as a pipe, which is left to the server.
        let pairs = files.iter().filter(|path| path.is_file()).flat_map(|path| {
            let bytes = fs::read(path).unwrap_or_default();
            let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
            Vec::from_iter(dotenvy::from_read_iter(text.as_bytes()).flatten())
        });
        pairs.collect()
    }

    pub(super) fn prepare(&self) -> io::Result<process::Command> {
        let folder = path::absolute(self.folder())?;
        if !folder.is_dir() {
            let message = format!("there is no folder {}", folder.display());
            return Err(io::Error::new(io::ErrorKind::NotFound, message));
        }
        let environment = self.environment();
        let mut command = match &self.words {
            Words::None(why) => return Err(io::Error::other(why.clone())),
            Words::Shell(line) => shell(line),
            Words::Arguments(words) => {
                let name = words.first().map_or("", String::as_str);
                let path = environment
                    .iter()
                    .find(|(it, _)| it.eq_ignore_ascii_case("PATH"));
                // On Windows `npx` is `npx.cmd`, which the system does not look for.
                let program =
                    which::which_in(name, path.map(|(_, it)| it), &folder).map_err(|_| {
                        let message =
                            format!("the program `{name}` was not found, or is not executable");
                        io::Error::new(io::ErrorKind::NotFound, message)
                    })?;
                let mut command = process::Command::new(program);
                command.args(&words[1..]);
                command
            }
        };
        command.current_dir(folder).env_clear().envs(environment);
        Ok(command)
    }
}

/// As the user wrote it, so scrub it before it is shown.
impl fmt::Display for Command {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.shown, &self.words) {
            (Some(text), _) | (None, Words::Shell(text) | Words::None(text)) => f.write_str(text),
            (None, Words::Arguments(words)) => {
                f.write_str(&shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default())
            }
        }
    }
}

/// With links followed, as a process reports it. On Windows that form would trouble `cmd` and npm.
pub(crate) fn real(path: &Path) -> PathBuf {
    let followed = cfg!(unix).then(|| fs::canonicalize(path).ok()).flatten();
    followed.unwrap_or_else(|| path.to_owned())
}

#[cfg(unix)]
pub(super) fn shell(line: &str) -> process::Command {
    let mut shell = process::Command::new("/bin/sh");
    shell.args(["-c", line]);
    shell
}

#[cfg(windows)]
pub(super) fn shell(line: &str) -> process::Command {
    use std::os::windows::process::CommandExt;

    let mut shell = process::Command::new("cmd");
    // `cmd` knows none of the escapes that `arg` would add. With /S it drops just the outer quotes.
    shell
        .args(["/D", "/S", "/C"])
        .raw_arg(format!("\"{line}\""));
    shell
}
