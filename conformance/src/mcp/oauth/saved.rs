//! The grant that `login` keeps for an endpoint, and the registration that other runs keep.

use std::fs::DirBuilder;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;
use url::Url;

use super::{OAuthClient, Tokens};
use crate::config::{Config, UserFile, sha256};
use crate::engine::Run;
use crate::model::{Outcome, Stop};

const VERSION: u32 = 1;

/// A client, and the tokens that it holds.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Grant {
    pub(crate) client: OAuthClient,
    pub(crate) tokens: Tokens,
}

/// A client that registered itself, and the settings with which it did.
#[derive(Serialize, Deserialize)]
pub(super) struct Registration {
    pub(super) client: OAuthClient,
    pub(super) redirect_uri: Url,
    pub(super) scope: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct Saved<T> {
    version: u32,
    #[serde(flatten)]
    content: T,
}

impl Registration {
    fn path(run: &Run) -> Option<PathBuf> {
        Some(path(&run.config)?.with_extension("client.json"))
    }

    /// One that cannot be read is as good as none, since another can be made.
    pub(super) fn load(run: &Run) -> Option<Self> {
        let saved: Saved<Self> = UserFile::read(&Self::path(run)?).ok()?.json().ok()?;
        saved
            .content
            .client
            .secret
            .iter()
            .for_each(|secret| run.scrubber.learn(secret));
        (saved.version == VERSION).then_some(saved.content)
    }

    pub(super) fn keep(&self, run: &Run) {
        if let Some(path) = Self::path(run)
            && let Err(error) = store(&path, self)
        {
            run.note(format!(
                "The client could not be kept in {}: {error}.",
                path.display()
            ));
        }
    }
}

/// `None` if this run keeps no grants.
pub(crate) fn path(config: &Config) -> Option<PathBuf> {
    let folder = config.oauth.as_ref()?.saved_grants.as_ref()?;
    Some(folder.join(format!("{}.json", sha256(config.url.as_str()))))
}

pub(crate) fn load(run: &Run) -> Outcome<Option<Grant>> {
    let Some(path) = path(&run.config).filter(|path| path.exists()) else {
        return Ok(None);
    };
    // The parser's message could quote a token.
    let saved = UserFile::read(&path)
        .and_then(|file| file.json::<Saved<Grant>>())
        .ok();
    let Saved { content: grant, .. } =
        saved
            .filter(|saved| saved.version == VERSION)
            .ok_or_else(|| {
                Stop::inconclusive(format!(
                    "{} is not a grant that this program can read. Use `login` again",
                    path.display()
                ))
            })?;
    let secrets = [&grant.tokens.access]
        .into_iter()
        .chain(&grant.tokens.refresh)
        .chain(&grant.client.secret);
    secrets.for_each(|secret| run.scrubber.learn(secret));
    Ok(Some(grant))
}

pub(crate) fn store(path: &Path, content: &impl Serialize) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder)?;
    // Only its owner can read a temporary file, from its first byte.
    let mut file = NamedTempFile::new_in(folder)?;
    file.write_all(&serde_json::to_vec_pretty(&Saved {
        version: VERSION,
        content,
    })?)?;
    file.persist(path)?;
    Ok(())
}
