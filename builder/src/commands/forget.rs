use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, ensure};
use kernel_worker::keys;
use serde_json::Value;

use crate::files::CONTENT_FOLDER;
use crate::journal::{self, HARNESS_TAG};
use crate::namespace::Namespace;
use crate::plan::Step;
use crate::terminal::{self, count, one_line, some_of};

#[derive(clap::Args)]
pub(crate) struct Forget {
    /// The ids of the notes, as `promote` shows them
    #[arg(value_name = "ID", required_unless_present = "harness", value_parser = journal::parse_id)]
    ids: Vec<String>,
    /// Delete the test notes, which are tagged mcp-conform
    #[arg(long)]
    harness: bool,
    #[command(flatten)]
    namespace: Namespace,
    /// Do not ask first
    #[arg(long, short)]
    yes: bool,
}

impl Forget {
    pub(crate) fn run(&self) -> Result<()> {
        ensure!(
            self.yes || terminal::can_ask(),
            "nothing was deleted, since there is no terminal to ask in; add --yes"
        );
        self.namespace.ensure_outside(CONTENT_FOLDER.as_ref())?;
        let notes = self.chosen().context("nothing was deleted")?;
        let (amount, place) = (count(notes.len(), "note"), self.namespace.place());
        if notes.is_empty() {
            say!("No note in {place} is tagged {HARNESS_TAG}.");
            return Ok(());
        }
        if !self.yes {
            for (id, note) in &notes {
                let field = |name: &str| one_line(note[name].as_str().unwrap_or("?"));
                tell!("{id}  {:.16}  {:.32}", field("server"), field("note"));
            }
            let question = format!("Delete {amount} from {place}, with no copy kept?");
            ensure!(terminal::confirm(&question)?, "nothing was deleted");
        }

        let keys = notes.keys().map(|id| keys::journal_key(id)).collect();
        let deleted = self.namespace.send_checked(Step::Delete(keys));
        deleted.context("some notes may still be there; run it again for those")?;
        journal::update_index(&self.namespace, |ids| {
            ids.retain(|id| !notes.contains_key(id));
        });
        say!("Deleted {amount} from {place}, and checked that none is left.");
        if !self.ids.is_empty() {
            say!(
                "Earlier pulls and readers keep their copies, so change any secret that was there."
            );
        }
        Ok(())
    }

    /// The notes by id. One that is not JSON is null, and can be deleted like any other.
    fn chosen(&self) -> Result<BTreeMap<String, Value>> {
        let named = BTreeSet::from_iter(self.ids.iter().cloned());
        let mut ids = named.clone();
        if self.harness {
            ids.extend(journal::stored_ids(&self.namespace)?);
        }
        let keys: Vec<_> = ids.iter().map(|id| keys::journal_key(id)).collect();
        let values = self.namespace.values(&keys)?;
        let read = |(id, key)| {
            let note = serde_json::from_str(values.get(key)?);
            Some((id, note.unwrap_or_default()))
        };
        let mut notes: BTreeMap<_, Value> = ids.into_iter().zip(&keys).filter_map(read).collect();

        // A mistyped id must not pass for a secret that is gone.
        let unknown: Vec<_> = named.iter().filter(|id| !notes.contains_key(*id)).collect();
        ensure!(
            unknown.is_empty(),
            "{} has no note {}; check the id, and --local, --remote and --env",
            self.namespace.place(),
            some_of(&unknown)
        );
        notes.retain(|id, note| {
            let mut tags = note["tags"].as_array().into_iter().flatten();
            named.contains(id) || tags.any(|tag| tag == HARNESS_TAG)
        });
        Ok(notes)
    }
}
