//! What this machine remembers of each deployment: its address and its tokens.
//!
//! Each value is a file of its own, so that a shell can `cat` a token without showing it.

use std::io::ErrorKind;
use std::path::PathBuf;
use std::{env, fs};

use anyhow::{Context, Result};

use crate::files::{self, CONTENT_FOLDER, Staged};

/// What a token may do.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Scope {
    /// Read the context.
    Read,
    /// Add to the journal and list it.
    Write,
}

impl Scope {
    pub const BOTH: [Self; 2] = [Self::Read, Self::Write];

    /// The Worker's secret.
    pub fn secret(self) -> &'static str {
        match self {
            Self::Read => "READ_TOKEN",
            Self::Write => "WRITE_TOKEN",
        }
    }

    /// The variable in which the command-line tools look for the token.
    pub fn variable(self) -> &'static str {
        match self {
            Self::Read => "MCP_TOKEN",
            Self::Write => "MCP_WRITE_TOKEN",
        }
    }

    /// 256 random bits, behind a prefix by which `build` spots a token in a section.
    pub fn new_token(self) -> String {
        let prefix = match self {
            Self::Read => "ckr",
            Self::Write => "ckw",
        };
        format!("{prefix}_{}", hex::encode(rand::random::<[u8; 32]>()))
    }

    /// The name under which a [`Deployment`] keeps the token.
    pub fn file(self) -> &'static str {
        match self {
            Self::Read => "read-token",
            Self::Write => "write-token",
        }
    }
}

/// The folder for what is neither content nor a build: deployments, marks and replaced text.
pub(crate) fn home() -> PathBuf {
    let chosen = env::var_os("CONTEXT_KERNEL_HOME").filter(|it| !it.is_empty());
    chosen.map_or_else(|| ".context-kernel".into(), PathBuf::from)
}

/// Where a push keeps the published text that it removes or overwrites.
pub(crate) fn replaced() -> PathBuf {
    home().join("replaced")
}

/// A folder in `.context-kernel/`, or in `CONTEXT_KERNEL_HOME`. It need not exist yet.
#[derive(Debug, Clone)]
pub struct Deployment {
    folder: PathBuf,
}

impl Deployment {
    /// The name of the default deployment.
    pub const PRODUCTION: &str = "production";
    /// The name of the one on this machine.
    pub const DEV: &str = "dev";
    /// The name of the value that holds the `/mcp` endpoint.
    pub const URL: &str = "url";

    pub fn named(name: &str) -> Self {
        let folder = home().join(name);
        Self { folder }
    }

    /// The deployment with exactly this endpoint. Its tokens go nowhere else.
    pub(crate) fn at(url: &str) -> Option<Self> {
        let entries = fs::read_dir(home()).ok()?.flatten();
        let mut all = entries.map(|entry| Self {
            folder: entry.path(),
        });
        all.find(|it| {
            let saved = it.get(Self::URL).ok().flatten();
            saved.is_some_and(|saved| saved.trim_end_matches('/') == url.trim_end_matches('/'))
        })
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.join(name)
    }

    /// A saved value. An empty file counts as none.
    pub fn get(&self, name: &str) -> Result<Option<String>> {
        let path = self.path(name);
        match fs::read_to_string(&path) {
            Ok(text) => Ok(Some(text.trim().to_owned()).filter(|it| !it.is_empty())),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            Err(error) => Err(error).with_context(|| format!("cannot read {}", path.display())),
        }
    }

    /// Saves a value, readable only by its owner.
    pub fn set(&self, name: &str, value: &str) -> Result<()> {
        files::ensure_outside(&self.folder, CONTENT_FOLDER.as_ref())?;
        Staged::write(&self.path(name), |file| Ok(writeln!(file, "{value}")?))?.commit()
    }
}
