use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::content::{Content, write_sections};
use crate::files::{self, CONTENT_FOLDER};
use crate::imports;
use crate::section::Section;
use crate::split::split;
use crate::terminal::{self, count, one_line};

/// builder/starter links to content.example/, which puts the files into the crate's package.
macro_rules! examples {
    ($($name:literal),*) => {
        [$(($name, include_str!(concat!("../../starter/", $name, ".md")))),*]
    };
}
const EXAMPLES: [(&str, &str); 8] = examples!(
    "answer-prefs",
    "current-work",
    "figure-prefs",
    "goals",
    "profile",
    "resume",
    "skills",
    "writing-prefs"
);

#[derive(clap::Args)]
pub(crate) struct Init {
    /// Split this file, such as a CLAUDE.md or AGENTS.md, at its headings, with its @imports
    #[arg(long, value_name = "FILE")]
    from: Option<PathBuf>,
    /// The folder to make
    #[arg(long, value_name = "DIR", default_value = CONTENT_FOLDER)]
    content: PathBuf,
}

impl Init {
    pub(crate) fn run(&self) -> Result<()> {
        let folder = self.content.display();
        ensure!(
            self.content.symlink_metadata().is_err(),
            "{folder} exists, and only you change it; move it away first, or name a new folder with --content"
        );
        if Path::new(CONTENT_FOLDER).exists() {
            files::ensure_outside(&self.content, CONTENT_FOLDER.as_ref())?;
        }
        let sections = match &self.from {
            Some(file) => import(file)?,
            None => examples(),
        };
        create(&self.content, &sections).with_context(|| format!("cannot make {folder}"))?;

        for section in &sections {
            say!("{}", one_line(file_of(&self.content, section).display()));
        }
        Content::read(&self.content)?
            .warnings
            .iter()
            .for_each(terminal::warn);
        let next = match self.from {
            Some(_) => "Read them over, since every connected client will.",
            None => {
                "They describe a made-up person: rewrite the ones you want, and delete the rest."
            }
        };
        say!("Made {}. {next}", count(sections.len(), "section"));
        Ok(())
    }
}

fn examples() -> Vec<Section> {
    let section = |(name, text): (&str, &str)| Section {
        name: name.to_owned(),
        text: text.to_owned(),
    };
    EXAMPLES.map(section).into()
}

fn import(file: &Path) -> Result<Vec<Section>> {
    let text = imports::expand(file)?;
    let file = file.display();
    ensure!(
        !text.trim().is_empty(),
        "{file} is empty; leave out --from to start from the examples"
    );
    Ok(split(&text))
}

/// The folder appears whole or not at all, and only if it can be built.
fn create(folder: &Path, sections: &[Section]) -> Result<()> {
    let parent = folder.parent().unwrap_or(Path::new("."));
    fs::create_dir_all(parent)?;
    let draft = files::draft_folder(parent, "init-")?;
    write_sections(draft.path(), sections)?;
    Content::read(draft.path())?;
    Ok(fs::rename(draft.path(), folder)?)
}

fn file_of(folder: &Path, section: &Section) -> PathBuf {
    folder.join(format!("{}.md", section.name))
}
