use std::io::{self, IsTerminal};
use std::path::PathBuf;

use anyhow::Result;
use kernel_worker::keys::ListedEntry;
use serde::Serialize;

use super::options::Server;
use crate::client::Client;
use crate::deployment::{self, Scope};
use crate::files::{self, CONTENT_FOLDER};
use crate::journal::{self, Filter, HARNESS_TAG, Marks};
use crate::terminal::{count, visible_json};

#[derive(clap::Args)]
pub(crate) struct Promote {
    #[command(flatten)]
    server: Server,
    /// The folder whose sections can be opened in an editor
    #[arg(long, value_name = "DIR", default_value = CONTENT_FOLDER)]
    content: PathBuf,
    /// Print the notes instead of stepping through them, as when the output is not a terminal
    #[arg(long)]
    list: bool,
    /// Print the notes as a JSON array
    #[arg(long, conflicts_with = "list")]
    json: bool,
    #[command(flatten)]
    filter: Filter,
    /// Also show notes that are marked as reviewed
    #[arg(long)]
    include_reviewed: bool,
    /// Also show the notes that mcp-conform wrote
    #[arg(long)]
    include_harness: bool,
}

impl Promote {
    pub(crate) fn run(&self) -> Result<()> {
        let marks_file = deployment::home().join("reviewed.jsonl");
        files::ensure_outside(&marks_file, &self.content)?;
        let mut marks = Marks::load(marks_file)?;
        let client = Client::connect(&self.server.endpoint()?, Scope::Write)?;
        let mut notes = journal::fetch(&client, self.filter.since)?;
        drop(client);

        notes.retain(|note| self.filter.admits(note));
        let shows_harness = self.include_harness || self.filter.names_tag(HARNESS_TAG);
        let from_harness = remove(&mut notes, |note| {
            !shows_harness && note.tags.iter().any(|tag| tag == HARNESS_TAG)
        });
        let reviewed = remove(&mut notes, |note| {
            !self.include_reviewed && marks.has(&note.id)
        });
        // Any agent can use the harness's tag, so hidden notes are at least counted.
        tell!(
            "{} to show. Hidden: {reviewed} reviewed, {from_harness} tagged {HARNESS_TAG}.",
            count(notes.len(), "note")
        );

        if self.json {
            return print_json(&notes, &marks);
        }
        if self.list || !io::stdin().is_terminal() || !io::stdout().is_terminal() {
            for (note, number) in notes.iter().zip(1..) {
                say!("{}", journal::render(note, (number, notes.len()), &marks));
            }
            return Ok(());
        }
        journal::review(&notes, &mut marks, &self.content)
    }
}

/// Returns how many went.
fn remove(notes: &mut Vec<ListedEntry>, unwanted: impl Fn(&ListedEntry) -> bool) -> usize {
    notes.extract_if(.., |note| unwanted(note)).count()
}

fn print_json(notes: &[ListedEntry], marks: &Marks) -> Result<()> {
    #[derive(Serialize)]
    struct Row<'a> {
        #[serde(flatten)]
        note: &'a ListedEntry,
        reviewed: bool,
    }
    let row = |note| Row {
        note,
        reviewed: marks.has(&note.id),
    };
    let rows: Vec<_> = notes.iter().map(row).collect();
    say!("{}", visible_json(&serde_json::to_string_pretty(&rows)?));
    Ok(())
}
