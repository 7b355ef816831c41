//! `--package`: the server's arguments, and the temporary folder that a release is installed in.

use std::ffi::OsString;
use std::rc::Rc;

use super::halt::Halt;
use super::output::note;
use crate::config::Config;
use crate::launch::{Package, Workshop, real};
use crate::model::UsageError;

/// Makes each word after `--` an `--arg`, unless those words are the command's own, such as a URL.
pub(super) fn take_arguments(words: &mut Vec<OsString>) {
    let Some(end) = words.iter().position(|word| word == "--") else {
        return;
    };
    let is_for_a_url = words.get(1).is_some_and(|command| command == "diff")
        || words
            .get(end + 1)
            .is_some_and(|it| it.to_string_lossy().starts_with("http"));
    if is_for_a_url && !words[..end].iter().any(names_a_package) {
        return;
    }
    for word in words.split_off(end).into_iter().skip(1) {
        words.push(OsString::from_iter(["--arg=".into(), word]));
    }
}

/// `words` is the whole command line, with what the config file adds.
pub(super) fn check_arguments(words: &[OsString]) -> Result<(), UsageError> {
    let is_for_a_package =
        |word: &OsString| matches!(flag_and_value(word).0.as_str(), "--arg" | "--bin");
    match words.iter().any(is_for_a_package) && !words.iter().any(names_a_package) {
        true => Err(UsageError(
            "--bin, --arg and the words after `--` are for --package".into(),
        )),
        false => Ok(()),
    }
}

fn names_a_package(word: &OsString) -> bool {
    let (flag, value) = flag_and_value(word);
    flag == "--package" || Package::is_published(&flag) || Package::is_published(&value)
}

fn flag_and_value(word: &OsString) -> (String, String) {
    let word = word.to_string_lossy();
    let (flag, value) = word.split_once('=').unwrap_or((&word, ""));
    (flag.to_owned(), value.to_owned())
}

/// Does `work` with the package installed. All of it is removed when this ends or is dropped.
pub(super) async fn installed<T>(
    package: &Package,
    config: &Config,
    work: impl AsyncFnOnce(Config) -> T,
) -> Result<T, Halt> {
    let folder = tempfile::TempDir::with_prefix("mcp-conform-")
        .map_err(|error| Halt::NoServer(format!("cannot make a temporary folder: {error}")))?;
    let workshop = Workshop {
        folder: &real(folder.path()),
        scrubber: config.scrubber(),
        on_step: &|step| note(step),
    };
    let installed = package.install(&workshop, config.stdio.as_ref()).await;
    let (installation, command) =
        installed.map_err(|why| Halt::NoServer(workshop.scrubber.line(&why)))?;
    let config = Config {
        stdio: Some(command),
        installation: Some(Rc::new(installation)),
        ..config.clone()
    };
    Ok(work(config).await)
}
