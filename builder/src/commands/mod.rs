//! One module for each subcommand, holding its arguments and its `run`.

mod build;
mod connect;
mod forget;
mod init;
mod promote;
mod pull;
mod push;
mod restore;
mod status;

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use crate::content::{DEFAULT_FOLDER, EXAMPLE_FOLDER};
use crate::{Content, Endpoint, terminal};

pub(crate) use build::Build;
pub(crate) use connect::Connect;
pub(crate) use forget::Forget;
pub(crate) use init::Init;
pub(crate) use promote::Promote;
pub(crate) use pull::Pull;
pub(crate) use push::Push;
pub(crate) use restore::Restore;
pub(crate) use status::Status;

#[derive(clap::Args)]
struct Server {
    /// The server's URL, or a saved deployment's name [default: production, or else dev]
    #[arg(value_name = "URL")]
    target: Option<String>,
}

impl Server {
    fn endpoint(&self) -> Result<Endpoint> {
        Endpoint::resolve(self.target.as_deref())
    }
}

#[derive(clap::Args)]
struct Source {
    /// The folder of Markdown sections [default: content, or content.example if that is missing]
    #[arg(long, value_name = "DIR")]
    content: Option<PathBuf>,
}

impl Source {
    fn folder(&self) -> &Path {
        let own = Path::new(DEFAULT_FOLDER);
        match &self.content {
            Some(folder) => folder,
            // A link to an unmounted drive is an error, not a reason to use the examples.
            None if own.symlink_metadata().is_ok() => own,
            None => Path::new(EXAMPLE_FOLDER),
        }
    }

    /// Reads the sections and prints their warnings.
    fn read(&self) -> Result<Content> {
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
