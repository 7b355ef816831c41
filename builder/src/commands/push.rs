use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use kernel_worker::keys;

use super::build::Build;
use crate::artifacts::Artifacts;
use crate::namespace::Namespace;
use crate::plan::{Step, plan};
use crate::published::Published;
use crate::terminal::{self, count, one_line, some_of};
use crate::{deployment, files};

#[derive(clap::Args)]
pub(crate) struct Push {
    #[command(flatten)]
    namespace: Namespace,
    #[command(flatten)]
    build: Build,
    /// Publish this earlier build instead of making one
    #[arg(long, value_name = "DIR", conflicts_with_all = ["content", "out"])]
    artifacts: Option<PathBuf>,
    /// Let --remote publish sections that are still the examples
    #[arg(long)]
    allow_example: bool,
    /// Show what would be written and deleted, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Do not ask before removing most of what is published
    #[arg(long, short)]
    yes: bool,
}

impl Push {
    pub(crate) fn run(&self) -> Result<()> {
        self.namespace.ensure_outside(self.build.source.folder())?;
        // Before the build, so that a push that had to wait publishes the files as they are by then.
        let _turn = (!self.dry_run).then(|| self.namespace.lock()).transpose()?;
        let artifacts = match &self.artifacts {
            Some(folder) => Artifacts::read(folder)?,
            None => self.build.compile()?,
        };
        if self.namespace.remote && !self.allow_example {
            artifacts.ensure_no_placeholder()?;
        }
        if self.artifacts.is_none() && !self.dry_run {
            self.build.save(&artifacts)?;
        }

        let published = Published::read(&self.namespace, &artifacts);
        let published = published.context("nothing was published, since KV cannot be read")?;
        let steps = plan(&artifacts, &published.section_keys);
        if self.dry_run {
            for name in published.loss(&artifacts).names() {
                say!("would save   the published text of {}", one_line(name));
            }
            steps.iter().for_each(preview);
            return Ok(());
        }
        self.confirm(&published, &artifacts)?;
        self.save_loss(&published, &artifacts)
            .context("nothing was published, since the text that it replaces cannot be saved")?;

        let removed = removed_sections(&steps);
        self.namespace.apply(steps).context(
            "the push stopped part way, and clients may see old and new sections together; \
             run it again to finish",
        )?;

        let sections = count(artifacts.sections().len(), "section");
        let caveat = match self.namespace.remote {
            true => "; clients may see the old text for another minute",
            false => ", not to Cloudflare",
        };
        say!(
            "Published {sections} to {}{caveat}.",
            self.namespace.place()
        );
        if !removed.is_empty() {
            say!("Removed {}.", one_line(removed.join(", ")));
        }
        Ok(())
    }

    fn confirm(&self, published: &Published, artifacts: &Artifacts) -> Result<()> {
        let Some(amount) = published.large_removal(artifacts) else {
            return Ok(());
        };
        let place = self.namespace.place();
        terminal::warn(format!(
            "this removes most of what {place} serves: {amount}"
        ));
        ensure!(
            self.yes || !terminal::can_ask() || terminal::confirm("Save a copy, and go on?")?,
            "nothing was published; `context-kernel pull --out DIR` fetches what is there"
        );
        Ok(())
    }

    fn save_loss(&self, published: &Published, artifacts: &Artifacts) -> Result<()> {
        let loss = published.loss(artifacts);
        let names = loss.names();
        if !names.is_empty() {
            files::ensure_outside(&deployment::replaced(), self.build.source.folder())?;
            let folder = one_line(loss.save()?.display());
            say!(
                "Saved the published text of {} in {folder}",
                some_of(&names)
            );
        }
        Ok(())
    }
}

fn removed_sections(steps: &[Step]) -> Vec<String> {
    let deleted = steps.iter().flat_map(|step| match step {
        Step::Delete(keys) => keys.as_slice(),
        Step::Put(_) => &[],
    });
    let names = deleted.filter_map(|key| keys::section_of_key(key));
    names.map(str::to_owned).collect()
}

fn preview(step: &Step) {
    match step {
        Step::Put(pairs) => {
            for pair in pairs {
                say!("would write  {}", one_line(&pair.key));
            }
        }
        Step::Delete(keys) => {
            for key in keys {
                say!("would delete {}", one_line(key));
            }
        }
    }
}
