//! Which files of a content folder are sections, going by their names alone.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use kernel_worker::keys;

use super::ignore::Ignored;
use super::names::{self, Kind, fold_case};

/// The files of a content folder, unread.
#[derive(Default)]
pub(crate) struct Listing {
    /// Each section's name and file, in the order of the full context.
    pub(crate) files: Vec<(String, PathBuf)>,
    pub(super) warnings: Vec<String>,
}

impl Listing {
    pub(crate) fn of(folder: &Path) -> Result<Self> {
        let paths = fs::read_dir(folder).and_then(|entries| {
            let paths = entries.map(|entry| Ok(entry?.path()));
            paths.collect::<Result<Vec<_>, _>>()
        });
        let mut paths =
            paths.with_context(|| format!("cannot read the folder {}", folder.display()))?;
        paths.sort();

        let mut ignored = Ignored::default();
        let (mut wanted, mut unwanted) = (Vec::new(), HashSet::new());
        for path in paths {
            match ignored.has(&path)? {
                true => unwanted.extend(fs::metadata(&path).map(|it| (it.dev(), it.ino()))),
                false => wanted.push(path),
            }
        }
        let mut listing = Self::default();
        for path in wanted {
            let shown = path.display();
            let file_name = path.file_name().unwrap_or_default().to_string_lossy();
            let why_left_out = match names::classify(&file_name) {
                Kind::Clutter => continue,
                _ if path.is_dir() => "subfolders are not read; move its files up a level".into(),
                Kind::SavedAsText(meant) => format!("rename it to {meant}"),
                Kind::Other => "only .md and .markdown files are sections".into(),
                Kind::Markdown(stem) => match ignored.reason(&path)? {
                    Some(why) => why,
                    None if is_link_to(&path, &unwanted) => {
                        "it is a link to a file that is named in a .contextignore".into()
                    }
                    None => {
                        listing.add(stem, &path)?;
                        continue;
                    }
                },
            };
            let warning = format!("{shown} is left out: {why_left_out}");
            listing.warnings.push(warning);
        }
        listing.warnings.extend(ignored.idle_lines(folder));
        listing.ensure_distinct()?;
        listing.files.sort_by(|a, b| keys::file_order(&a.0, &b.0));
        Ok(listing)
    }

    fn add(&mut self, stem: &str, path: &Path) -> Result<()> {
        let shown = path.display();
        ensure!(
            path.file_name().is_some_and(|it| it.to_str().is_some()),
            "the name of {shown} is not UTF-8; rename it"
        );
        let name = keys::section_name(stem).with_context(|| format!("rename {shown}"))?;
        if let Ok(link) = fs::read_link(path) {
            path.canonicalize().with_context(|| {
                let link = link.display();
                format!("{shown} links to {link}, which is not there; mend or delete the link")
            })?;
        }
        self.files.push((name, path.to_owned()));
        Ok(())
    }

    /// Such files could not both be checked out on macOS or Windows.
    fn ensure_distinct(&self) -> Result<()> {
        let mut seen = HashMap::new();
        for (name, path) in &self.files {
            if let Some(first) = seen.insert(fold_case(name), path) {
                bail!(
                    "{} and {} differ only in case, extension or Unicode normal form; merge them or rename one",
                    first.display(),
                    path.display()
                );
            }
        }
        Ok(())
    }
}

/// Whether `path` is a hard or symbolic link to one of `files`, each a device and an inode.
fn is_link_to(path: &Path, files: &HashSet<(u64, u64)>) -> bool {
    fs::metadata(path).is_ok_and(|it| {
        (it.nlink() > 1 || path.is_symlink()) && files.contains(&(it.dev(), it.ino()))
    })
}
