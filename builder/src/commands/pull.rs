use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use kernel_worker::keys::{self, ListedEntry};
use rmcp::model::JsonObject;

use super::options::Server;
use crate::client::Client;
use crate::content::{FULL_CONTEXT_FILE, write_sections};
use crate::deployment::Scope;
use crate::endpoint::Endpoint;
use crate::files::{self, CONTENT_FOLDER, Staged};
use crate::journal;
use crate::section::{Section, full_context};
use crate::terminal::{self, count, one_line};

#[derive(clap::Args)]
pub(crate) struct Pull {
    #[command(flatten)]
    server: Server,
    /// Where content/ and journal.jsonl are made
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Save one part, which needs only that part's token
    #[arg(long, value_name = "PART")]
    only: Option<Part>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Part {
    Content,
    Journal,
}

struct ServedContext {
    sections: Vec<Section>,
    full: String,
}

impl Pull {
    /// Nothing is written until all has been read.
    pub(crate) fn run(&self) -> Result<()> {
        files::ensure_outside(&self.out, CONTENT_FOLDER.as_ref())?;
        let parts = [Part::Content, Part::Journal];
        let [content, journal] = parts.map(|part| self.only.is_none_or(|it| it == part));
        let targets = [(content, self.content()), (journal, self.journal())];
        for (is_wanted, path) in targets {
            ensure!(
                !is_wanted || path.symlink_metadata().is_err(),
                "{} exists, and a pull never overwrites; give --out a new folder",
                path.display()
            );
        }

        let endpoint = self.server.endpoint()?;
        let context = content.then(|| fetch_context(&endpoint)).transpose();
        let context = context.context("nothing was saved (--only journal skips the sections)")?;
        let notes = journal.then(|| fetch_notes(&endpoint)).transpose();
        let notes = notes.context("nothing was saved (--only content skips the journal)")?;

        if let Some(context) = context {
            let saved = self.save_context(context);
            saved.with_context(|| format!("cannot make {}", self.content().display()))?;
        }
        if let Some(notes) = notes {
            let path = self.journal();
            Staged::write(&path, |file| journal::file::write(file, &notes))?.commit_new()?;
            let notes = count(notes.len(), "note");
            say!("Saved {notes} in {}", one_line(path.display()));
        }
        Ok(())
    }

    fn content(&self) -> PathBuf {
        self.out.join(CONTENT_FOLDER)
    }

    fn journal(&self) -> PathBuf {
        self.out.join(journal::file::FILE_NAME)
    }

    fn save_context(&self, ServedContext { sections, full }: ServedContext) -> Result<()> {
        fs::create_dir_all(&self.out)?;
        let draft = files::draft_folder(&self.out, ".pull-")?;
        write_sections(draft.path(), &sections)?;
        for Section { name, text } in &sections {
            if text.contains('\r') || text.starts_with('\u{FEFF}') {
                terminal::warn(format!(
                    "{name} has CR line ends or a byte order mark, which a build drops, \
                     so its hash will change"
                ));
            }
        }
        if full != full_context(&sections) {
            // Hidden, so that no build publishes it.
            let name = format!(".{FULL_CONTEXT_FILE}.txt");
            fs::write(draft.path().join(&name), full)?;
            terminal::warn(format!(
                "the full context is not these sections joined, so one may be out of date or \
                 meant to be gone; compare them with {} before you push",
                self.content().join(name).display()
            ));
        }
        fs::rename(draft.path(), self.content())?;
        let sections = count(sections.len(), "section");
        say!("Saved {sections} in {}", one_line(self.content().display()));
        Ok(())
    }
}

fn fetch_context(endpoint: &Endpoint) -> Result<ServedContext> {
    let client = Client::connect(endpoint, Scope::Read)?;
    let mut sections = Vec::new();
    for (name, hash) in client.section_hashes()? {
        let arguments = JsonObject::from_iter([("section".into(), name.as_str().into())]);
        let text = client.call("get_context", arguments)?.text()?.to_owned();
        ensure!(
            keys::hash(&text) == hash,
            "the section {name} changed while it was read; try again in a minute"
        );
        sections.push(Section { name, text });
    }
    sections.sort_by(|a, b| keys::file_order(&a.name, &b.name));
    let full = client.call("get_context", JsonObject::new())?;
    let full = full.text()?.to_owned();
    Ok(ServedContext { sections, full })
}

fn fetch_notes(endpoint: &Endpoint) -> Result<Vec<ListedEntry>> {
    journal::fetch(&Client::connect(endpoint, Scope::Write)?, None)
}
