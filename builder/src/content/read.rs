//! From a folder to the sections that may be published.

use std::path::Path;

use anyhow::{Result, ensure};

use super::decode::MAX_TOTAL_BYTES;
use super::length;
use super::listing::Listing;
use super::page::Page;
use super::secrets::ensure_no_secrets;
use crate::section::Section;

/// What a content folder publishes.
#[derive(Debug)]
pub struct Content {
    /// In the order of the full context.
    pub sections: Vec<Section>,
    /// What the owner should know before publishing, such as what was left out.
    pub warnings: Vec<String>,
}

impl Content {
    /// Reads every section of `folder`. An error names the file and the cure.
    pub fn read(folder: &Path) -> Result<Self> {
        let Listing {
            files,
            mut warnings,
        } = Listing::of(folder)?;
        let (mut sections, mut secrets, mut total) = (Vec::new(), Vec::new(), 0);
        for (name, path) in files {
            let page = Page::read(&path)?;
            if let Some(mark) = page.private_mark() {
                warnings.push(format!("{} is left out: {mark}", path.display()));
                continue;
            }
            let text = page.published();
            total += text.len();
            ensure!(
                total <= MAX_TOTAL_BYTES,
                "{} takes the sections over 10 MiB in all; shorten them or move some out",
                path.display()
            );
            if path.is_symlink() {
                let (link, target) = (path.display(), path.canonicalize()?);
                let target = target.display();
                warnings.push(format!("{link} links to {target}, which will be published"));
            }
            secrets.extend(page.secrets());
            warnings.extend(page.warnings());
            sections.push(Section { name, text });
        }
        ensure_no_secrets(&secrets)?;
        ensure!(
            !sections.is_empty(),
            "{} has no sections; add a file such as profile.md, or check .contextignore{}\n\
             Whatever is published stays until a push replaces it, and one empty file is enough \
             for that.",
            folder.display(),
            String::from_iter(warnings.iter().flat_map(|line| ["\n  ", line]))
        );
        warnings.extend(length::warnings(&sections));
        Ok(Self { sections, warnings })
    }
}
