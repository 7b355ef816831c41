//! Sections as files in a new folder.

use std::collections::HashSet;
use std::fs::File;
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};
use kernel_worker::keys::MAX_SECTION_NAME_BYTES;

use super::names::{self, Kind};
use crate::section::Section;
use crate::terminal;

/// The name, less its extension, under which a full context is kept.
pub(crate) const FULL_CONTEXT_FILE: &str = "full-context";

/// Writes each section as `NAME.md`, byte for byte, and returns once all are on disk.
pub(crate) fn write_sections<'a>(
    folder: &Path,
    sections: impl IntoIterator<Item = &'a Section>,
) -> Result<()> {
    let mut taken = HashSet::new();
    for Section { name, text } in sections {
        let stem = names::unique(&file_stem(name), &mut taken);
        if stem != *name {
            terminal::warn(format!(
                "the section {name} cannot have a file of that name, and is saved as {stem}.md"
            ));
        }
        let write = || {
            let mut file = File::create_new(folder.join(format!("{stem}.md")))?;
            file.write_all(text.as_bytes())?;
            file.sync_all()
        };
        write().with_context(|| format!("cannot write {stem}.md"))?;
    }
    Ok(())
}

/// Another program may have published any name, such as `../x` or one that a build would skip.
fn file_stem(name: &str) -> String {
    let mut stem = name.replace(|c: char| c.is_control() || c == '/', "_");
    if !matches!(names::classify(&format!("{stem}.md")), Kind::Markdown(_)) {
        stem.insert(0, '_');
    }
    if stem.len() > MAX_SECTION_NAME_BYTES {
        stem.truncate(stem.floor_char_boundary(names::MAX_MADE_NAME_BYTES));
    }
    stem
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::content::Content;

    #[test]
    fn whatever_its_name_a_section_stays_in_the_folder_and_builds() {
        let long = "é".repeat(250);
        let names = [
            "../up", ".hidden", "~$lock", "a\nb", "", "Same", "same", &long,
        ];
        let sections = names.map(|name| Section {
            name: name.to_owned(),
            text: format!("the text of {name}"),
        });
        let folder = tempfile::tempdir().unwrap();
        write_sections(folder.path(), &sections).unwrap();
        let texts = |all: &[Section]| all.iter().map(|it| it.text.clone()).collect::<HashSet<_>>();
        let read = Content::read(folder.path()).unwrap().sections;
        assert_eq!(texts(&read), texts(&sections));
    }
}
