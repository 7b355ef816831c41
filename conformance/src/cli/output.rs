//! The terminal, and the files that a command replaces.

use std::fmt::{self, Display};
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::model::UsageError;

/// Unlike `print!`, this drops colours off a terminal and survives a closed pipe.
pub(super) fn print(text: &str) {
    if let Err(error) = try_print(text) {
        note(format_args!("error: {error}"));
    }
}

/// For output that is the whole point of the command, so that losing it must show in the exit code.
pub(super) fn try_print(text: &str) -> Result<(), UsageError> {
    match anstream::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(UsageError(format!(
            "cannot write to standard output: {error}"
        ))),
        _ => Ok(()),
    }
}

/// A line on standard error.
pub(super) fn note(line: impl Display) {
    let _ = writeln!(anstream::stderr(), "{line}");
}

pub(super) fn cannot_write(path: &Path, error: impl Display) -> UsageError {
    UsageError(format!("cannot write {}: {error}", path.display()))
}

/// Makes the file and its folders, or empties it.
pub(super) fn create(path: &Path) -> io::Result<File> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    File::create(path)
}

/// A file that will be replaced whole or not at all.
pub(super) struct Replacement {
    shown: PathBuf,
    /// With links followed, so that a link stays a link.
    path: PathBuf,
}

impl Replacement {
    /// Finds out now whether the file can be written, and leaves it as it is.
    pub(super) fn prepare(shown: &Path) -> Result<Self, UsageError> {
        let file = Self {
            shown: shown.to_owned(),
            path: fs::canonicalize(shown).unwrap_or_else(|_| shown.to_owned()),
        };
        if file.exists() && !file.path.is_file() {
            return Err(cannot_write(shown, "it is not a regular file"));
        }
        file.draft().map_err(|error| cannot_write(shown, error))?;
        Ok(file)
    }

    pub(super) fn exists(&self) -> bool {
        self.path.exists()
    }

    pub(super) fn write(&self, text: &str) -> Result<(), UsageError> {
        let written = self.draft().and_then(|mut draft| {
            draft.write_all(text.as_bytes())?;
            if let Ok(old) = fs::metadata(&self.path) {
                draft.as_file().set_permissions(old.permissions())?;
            }
            Ok(draft.persist(&self.path)?)
        });
        written
            .map(drop)
            .map_err(|error| cannot_write(&self.shown, error))
    }

    /// A file beside the real one, with the permissions that any new file gets.
    fn draft(&self) -> io::Result<NamedTempFile> {
        let folder = self.path.parent().unwrap_or(Path::new("."));
        fs::create_dir_all(folder)?;
        tempfile::Builder::new().make_in(folder, |path| File::create_new(path))
    }
}

impl Display for Replacement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.shown.display().fmt(f)
    }
}
