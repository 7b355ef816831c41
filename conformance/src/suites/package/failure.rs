//! Whose fault it is that a server did not start, and the likely cause.

use std::env;
use std::ffi::OsStr;
use std::path::Path;
use std::process::ExitStatus;

use super::scene::{Failure, Scene, Step};
use super::{missing, moved};
use crate::engine::Run;
use crate::launch::{Registry, Start};
use crate::model::Stop;
use crate::secret::MARK;
use crate::suites::checks::errors::{LastWords, Need};

/// Interpreters that a checkout has as a dev dependency, and a user does not have.
const LOADERS: [&str; 5] = ["tsx", "ts-node", "ts-node-esm", "jiti", "babel-node"];

/// `None` if the server started, or failed in a way that its output does not show.
pub(crate) fn diagnose(run: &Run) -> Option<Failure> {
    let installation = run.config.installation.as_deref();
    if let Some(fault) = installation.and_then(|it| it.fault.as_ref()) {
        let (step, wanted) = match fault.is_in_the_command {
            true => (Step::Command, "a command that starts"),
            false => (Step::Install, "to install"),
        };
        let stop = Stop::violation("the package", wanted, &fault.what);
        return Some(Failure::Fault(
            step,
            fault.hint.iter().fold(stop, Stop::hint),
        ));
    }
    let Start::Ended { status, output } = &run.connection.conduct().start? else {
        return None;
    };
    let command = run.config.stdio.as_ref()?;
    let variables = command.environment();
    let words = LastWords::read(output, |name| variables.contains_key(OsStr::new(name)));
    let scene = Scene {
        status: *status,
        has_passed_variables: command.passed().next().is_some(),
        output,
        installation,
    };
    Some(scene.judge(words))
}

impl Scene<'_> {
    fn judge(&self, words: LastWords) -> Failure {
        let is_installed = self.installation.is_some();
        if let Some(name) = words.interpreter.as_deref().filter(|_| is_installed) {
            return match LOADERS.contains(&name) {
                true => self.fault(Step::Command, [format!(
                    "Its `#!` line names `{name}`, which users do not have. Ship JavaScript, with `#!/usr/bin/env node`."
                )]),
                false => self.excuse(&format!("Its `#!` line names `{name}`, so install that")),
            };
        }
        let was_never_run = matches!(self.status.code(), Some(126 | 127)) || words.is_a_launchers;
        if was_never_run && !is_installed {
            return self.excuse("Check the command, and that the server is built");
        }
        if let Some(module) = &words.module {
            return missing::module(self, module, &words);
        }
        let file = words.file.as_deref().map(Path::new);
        if let Some(failure) = file.and_then(|file| missing::file(self, file)) {
            return failure;
        }
        if let Some(need) = &words.need {
            return self.excuse(&self.cure(need));
        }
        if let Some(path) = self.relative_argument().filter(|_| !words.is_broken) {
            return self.excuse(&format!(
                "It starts in an empty folder, so give `{path}` as an absolute path"
            ));
        }
        if self.quotes_what_it_was_given() && !words.is_broken {
            return self.excuse(
                "It refuses a value that it was given, so check its arguments and variables",
            );
        }
        let has_crashed = words.has_crashed || is_a_fatal_signal(self.status);
        match (file, self.installation) {
            (Some(file), _) if has_crashed => missing::unknown_file(self, file),
            _ if words.is_never_awaited => self.fault(Step::Crash, [
                "The entry point is an `async def`, which nothing runs. Name a plain function that calls `asyncio.run`.".into(),
            ]),
            _ if has_crashed && self.wants_another_runtime() => {
                self.excuse("npm says that it needs another version of Node.js, so try it on that")
            }
            _ if has_crashed => self.fault(Step::Crash, moved::hints(self)),
            // Something else ended it, as for want of memory.
            _ if self.status.code().is_none() => self.excuse(""),
            (_, Some(installation)) if self.status.success() => self.fault(Step::Serving, [match installation.registry {
                Registry::Npm => "npm starts it through a link, so `process.argv[1]` is not its own path. If it checks that, compare `realpathSync(process.argv[1])`.",
                Registry::Pypi => "The command calls the function under [project.scripts], and nothing under `if __name__ == \"__main__\"`.",
            }.into()]),
            _ if self.output.0.iter().all(|line| line.trim().is_empty()) => self.fault(Step::Serving, []),
            _ => self.excuse(""),
        }
    }

    fn cure(&self, need: &Need) -> String {
        let is_installed = self.installation.is_some();
        match need {
            Need::Variable(Some(name)) if is_installed || env::var_os(name).is_some() => {
                format!("Set {name}, if only to a made-up value, and pass --env {name}")
            }
            Need::Variable(Some(name)) => format!("Set {name} for it, if only to a made-up value"),
            Need::Variable(None) => "It asks for a setting or a key. Pass each variable with --env NAME".into(),
            Need::Argument if is_installed => "It asks for an argument. Give its arguments after `--`".into(),
            Need::Argument => "It asks for an argument. Add that to the command".into(),
            Need::Service => "It cannot use a service or a program that it needs. Provide that, and pass its settings with --env NAME".into(),
        }
    }

    /// An argument that names something here, which it does not in the server's folder.
    fn relative_argument(&self) -> Option<&str> {
        let arguments = self.installation?.arguments.iter();
        let mut values = arguments.filter_map(|word| word.rsplit('=').next());
        values.find(|word| {
            Path::new(word).is_relative()
                && Path::new(word).exists()
                && word.contains(['.', '/', '\\'])
        })
    }

    fn quotes_what_it_was_given(&self) -> bool {
        const MIN_BYTES: usize = 4;

        let arguments = self.installation.iter().flat_map(|it| &it.arguments);
        let values = arguments.filter_map(|word| word.rsplit('=').next());
        let values =
            values.filter(|it| it.len() >= MIN_BYTES && it.contains(['/', '\\', ':', '.']));
        // The value of a variable has been scrubbed.
        let mut values = values.chain(self.has_passed_variables.then_some(MARK));
        let lines = self.output.telling();
        values.any(|value| lines.iter().any(|line| line.contains(value)))
    }

    fn wants_another_runtime(&self) -> bool {
        let release = self.installation.and_then(|it| it.release.as_ref());
        release.is_some_and(|release| release.wants_another_runtime)
    }
}

/// Whether its own code brought it down. A shell reports a signal as 128 more.
#[cfg(unix)]
fn is_a_fatal_signal(status: ExitStatus) -> bool {
    use std::os::unix::process::ExitStatusExt;

    use rustix::process::Signal;

    let signal = status.signal().or(status.code().map(|code| code - 128));
    let fatal = [
        Signal::SEGV,
        Signal::ABORT,
        Signal::BUS,
        Signal::ILL,
        Signal::FPE,
    ];
    fatal.iter().any(|it| Some(it.as_raw()) == signal)
}

#[cfg(windows)]
fn is_a_fatal_signal(status: ExitStatus) -> bool {
    const ACCESS_VIOLATION: u32 = 0xc000_0005;
    status.code() == Some(ACCESS_VIOLATION.cast_signed())
}
