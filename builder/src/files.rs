//! Writing files: whole or not at all, and never among the owner's sections.

use std::fs::{self, File, Permissions, TryLockError};
use std::io::{BufWriter, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{self, Component, Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tempfile::{NamedTempFile, TempDir};

/// Where the owner's sections are, unless a flag says otherwise.
pub(crate) const CONTENT_FOLDER: &str = "content";
const STAGED_PREFIX: &str = ".staged-";

/// A file that is written in full, and takes its name only on [`Staged::commit`].
pub(crate) struct Staged {
    file: NamedTempFile,
    path: PathBuf,
}

impl Staged {
    /// Only its owner can read the file.
    pub(crate) fn write(
        path: &Path,
        fill: impl FnOnce(&mut dyn Write) -> Result<()>,
    ) -> Result<Self> {
        let stage = || -> Result<NamedTempFile> {
            ensure!(!path.is_dir(), "it is a folder");
            let folder = path.parent().unwrap_or(Path::new("."));
            fs::create_dir_all(folder)?;
            let file = NamedTempFile::with_prefix_in(STAGED_PREFIX, folder)?;
            let mut writer = BufWriter::new(file.as_file());
            fill(&mut writer)?;
            writer.flush()?;
            drop(writer);
            file.as_file().sync_all()?;
            Ok(file)
        };
        let file = stage().with_context(|| format!("cannot write {}", path.display()))?;
        let path = path.to_owned();
        Ok(Self { file, path })
    }

    pub(crate) fn commit(self) -> Result<()> {
        let renamed = self.file.persist(&self.path);
        renamed.with_context(|| format!("cannot write {}", self.path.display()))?;
        Ok(())
    }

    /// Fails if the name is taken.
    pub(crate) fn commit_new(self) -> Result<()> {
        let renamed = self.file.persist_noclobber(&self.path);
        renamed.with_context(|| format!("cannot write {}", self.path.display()))?;
        Ok(())
    }
}

/// Deletes what an interrupted command had staged. The caller holds the folder's [`lock`].
pub(crate) fn remove_staged(folder: &Path) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        if entry
            .file_name()
            .to_string_lossy()
            .starts_with(STAGED_PREFIX)
        {
            let _ = fs::remove_file(entry.path());
        }
    }
}

/// Makes `folder`, and waits until no other process has it. `other` is who that would be.
///
/// The lock ends with the returned file or with this process, so none is ever left behind.
pub(crate) fn lock(folder: &Path, other: &str) -> Result<File> {
    let open = fs::create_dir_all(folder).and_then(|()| File::open(folder.join(".")));
    let file = open.with_context(|| format!("cannot write in {}", folder.display()))?;
    // Any other failure is that of a file system with no locks.
    if let Err(TryLockError::WouldBlock) = file.try_lock() {
        tell!("Waiting for {other} to finish");
        file.lock()?;
    }
    Ok(file)
}

/// A new folder that only its owner can open, and that goes again unless it is kept or renamed.
pub(crate) fn draft_folder(parent: &Path, prefix: &str) -> Result<TempDir> {
    let mut builder = tempfile::Builder::new();
    builder.permissions(Permissions::from_mode(0o700));
    Ok(builder.prefix(prefix).tempdir_in(parent)?)
}

/// Refuses a `path` inside `content` or the default content folder, by whatever route.
pub(crate) fn ensure_outside(path: &Path, content: &Path) -> Result<()> {
    let target = resolve(path)?;
    for folder in [content, Path::new(CONTENT_FOLDER)] {
        ensure!(
            !target.starts_with(resolve(folder)?),
            "{} is inside {}, which only you write to; choose a place outside it",
            path.display(),
            folder.display()
        );
    }
    Ok(())
}

/// Like `canonicalize`, for a path whose end need not exist yet.
fn resolve(path: &Path) -> Result<PathBuf> {
    let mut resolved = PathBuf::new();
    for component in path::absolute(path)?.components() {
        if component == Component::ParentDir {
            ensure!(
                resolved.exists(),
                "{} leads through {}, which does not exist",
                path.display(),
                resolved.display()
            );
        }
        resolved.push(component);
        resolved = resolved.canonicalize().unwrap_or(resolved);
    }
    Ok(resolved)
}
