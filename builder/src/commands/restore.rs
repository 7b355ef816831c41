use std::path::PathBuf;

use anyhow::{Context, Result};
use kernel_worker::keys;

use crate::artifacts::Pair;
use crate::files::CONTENT_FOLDER;
use crate::journal;
use crate::namespace::Namespace;
use crate::plan::Step;
use crate::terminal::count;

#[derive(clap::Args)]
pub(crate) struct Restore {
    /// The folder that `pull` wrote, or its journal.jsonl
    #[arg(value_name = "DIR")]
    backup: PathBuf,
    #[command(flatten)]
    namespace: Namespace,
    /// Show which notes would be put back, and change nothing
    #[arg(long)]
    dry_run: bool,
}

impl Restore {
    pub(crate) fn run(&self) -> Result<()> {
        self.namespace
            .ensure_outside(&self.backup.join(CONTENT_FOLDER))?;
        let notes = journal::file::read(&match self.backup.is_file() {
            true => self.backup.clone(),
            false => self.backup.join(journal::file::FILE_NAME),
        })?;
        let stored = journal::stored_ids(&self.namespace);
        let stored = stored.context("nothing was restored, since the keys cannot be listed")?;
        let mut pairs = Vec::new();
        for (id, entry) in notes.iter().filter(|(id, _)| !stored.contains(*id)) {
            let (key, value) = (keys::journal_key(id), serde_json::to_string(entry)?);
            pairs.push(Pair { key, value });
        }
        if self.dry_run {
            pairs.iter().for_each(|it| say!("would write  {}", it.key));
            return Ok(());
        }

        let (restored, present) = (count(pairs.len(), "note"), notes.len() - pairs.len());
        if !pairs.is_empty() {
            self.namespace.apply(vec![Step::Put(pairs)]).context(
                "the restore stopped part way; run it again to finish \
                 (the free plan takes 1,000 writes a day)",
            )?;
        }
        journal::update_index(&self.namespace, |ids| ids.extend(notes.into_keys()));
        let place = self.namespace.place();
        say!("Restored {restored} to {place}, which already had {present}.");
        Ok(())
    }
}
