//! Reading a folder of Markdown as people really save it.

mod decode;
mod hidden;
mod ignore;
mod lint;
mod names;
mod write;

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use kernel_worker::keys;

use self::ignore::Ignored;
pub(crate) use decode::{read_text, read_text_up_to};
pub(crate) use lint::estimate_tokens;
use names::Kind;
pub(crate) use names::{MAX_MADE_NAME_BYTES, fold_case, unique};
pub(crate) use write::{FULL_CONTEXT_FILE, write_sections};

pub(crate) const DEFAULT_FOLDER: &str = "content";
pub(crate) const EXAMPLE_FOLDER: &str = "content.example";

pub(crate) const MAX_TOTAL_BYTES: usize = 10 << 20;

/// The start of a line that every example section has.
const PLACEHOLDER: &str = "> Placeholder: this describes a made-up person.";

/// One file's text, under its name less the extension.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Section {
    pub name: String,
    pub text: String,
}

impl Section {
    /// Whether this is still one of the examples.
    pub fn is_placeholder(&self) -> bool {
        self.text.lines().any(|line| line.starts_with(PLACEHOLDER))
    }
}

/// What a content folder holds.
#[derive(Debug)]
#[non_exhaustive]
pub struct Content {
    /// In the order of the full context.
    pub sections: Vec<Section>,
    /// What the owner should know before publishing.
    pub warnings: Vec<String>,
}

impl Content {
    /// Reads every section of `folder`. An error names the file and the cure.
    pub fn read(folder: &Path) -> Result<Self> {
        let Listing {
            files,
            mut warnings,
        } = Listing::of(folder)?;
        ensure!(
            !files.is_empty(),
            "{} has no sections; add a file such as profile.md, or check .contextignore{}",
            folder.display(),
            warnings
                .iter()
                .flat_map(|line| ["\n  ", line])
                .collect::<String>()
        );

        let mut sections = Vec::with_capacity(files.len());
        let mut total = 0;
        for (name, path) in files {
            let text = read_text(&path)?;
            total += text.len();
            ensure!(
                total <= MAX_TOTAL_BYTES,
                "{} takes the sections over 10 MiB in all; shorten them or move some out",
                path.display()
            );
            warnings.extend(lint::secrets(&path, &text));
            warnings.extend(hidden::warnings(&path, &text));
            sections.push(Section { name, text });
        }
        warnings.extend(lint::length(&sections));
        Ok(Self { sections, warnings })
    }
}

/// The files of a content folder, unread.
pub(crate) struct Listing {
    /// Each section's name and file, in the order of the full context.
    pub(crate) files: Vec<(String, PathBuf)>,
    warnings: Vec<String>,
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

        let ignored = Ignored::of(folder)?;
        let mut listing = Self {
            files: Vec::new(),
            warnings: ignored.idle_lines(&paths),
        };
        paths.retain(|path| !ignored.has(path));
        for path in paths {
            listing.add(path)?;
        }
        listing.ensure_distinct()?;
        listing.files.sort_by(|a, b| keys::file_order(&a.0, &b.0));
        Ok(listing)
    }

    fn add(&mut self, path: PathBuf) -> Result<()> {
        let shown = path.display();
        let file_name = path.file_name().unwrap_or_default();
        let lossy_name = file_name.to_string_lossy();
        let why_left_out = match names::classify(&lossy_name) {
            Kind::Clutter => return Ok(()),
            _ if path.is_dir() => "subfolders are not read; move its files up a level".to_owned(),
            Kind::SavedAsText(meant) => format!("rename it to {meant}"),
            Kind::Other => "only .md and .markdown files are sections".to_owned(),
            Kind::Markdown(stem) => {
                ensure!(
                    file_name.to_str().is_some(),
                    "the name of {shown} is not UTF-8; rename it"
                );
                let name = keys::section_name(stem).with_context(|| format!("rename {shown}"))?;
                if let Ok(link) = fs::read_link(&path) {
                    let target = path.canonicalize().with_context(|| {
                        let link = link.display();
                        format!(
                            "{shown} links to {link}, which is not there; mend or delete the link"
                        )
                    })?;
                    let target = target.display();
                    let warning = format!("{shown} links to {target}, which will be published");
                    self.warnings.push(warning);
                }
                self.files.push((name, path));
                return Ok(());
            }
        };
        self.warnings
            .push(format!("{shown} is left out: {why_left_out}"));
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
