//! The arguments that several commands share.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use crate::content::Content;
use crate::endpoint::Endpoint;
use crate::files::CONTENT_FOLDER;
use crate::terminal;

const EXAMPLE_FOLDER: &str = "content.example";

#[derive(clap::Args)]
pub(super) struct Server {
    /// The server's URL, or a saved deployment's name [default: production, or else dev]
    #[arg(value_name = "URL")]
    target: Option<String>,
}

impl Server {
    pub(super) fn endpoint(&self) -> Result<Endpoint> {
        Endpoint::resolve(self.target.as_deref())
    }
}

#[derive(clap::Args)]
pub(super) struct Source {
    /// The folder of Markdown sections [default: content, or content.example if that is missing]
    #[arg(long, value_name = "DIR")]
    content: Option<PathBuf>,
}

impl Source {
    pub(super) fn folder(&self) -> &Path {
        let own = Path::new(CONTENT_FOLDER);
        match &self.content {
            Some(folder) => folder,
            // A link to an unmounted drive is an error, not a reason to use the examples.
            None if own.symlink_metadata().is_ok() => own,
            None => Path::new(EXAMPLE_FOLDER),
        }
    }

    /// Reads the sections and prints their warnings.
    pub(super) fn read(&self) -> Result<Content> {
        let folder = self.folder();
        if self.content.is_none() && folder == Path::new(EXAMPLE_FOLDER) {
            let cure = "`context-kernel init` makes it";
            ensure!(folder.exists(), "there is no content/ here; {cure}");
            tell!("Reading {EXAMPLE_FOLDER}/, since there is no content/ ({cure}).");
        }
        let content = Content::read(folder)?;
        content.warnings.iter().for_each(terminal::warn);
        Ok(content)
    }
}
