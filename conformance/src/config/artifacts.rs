//! The local build that `--expect` names.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use sha2::{Digest, Sha256};

use crate::model::UsageError;

/// The hashes of a `context-kernel build`.
#[derive(Clone, Debug)]
pub struct Artifacts {
    pub(crate) folder: PathBuf,
    pub(crate) sections: BTreeMap<String, String>,
    pub(crate) content_hash: String,
}

#[derive(Deserialize)]
struct Pair {
    key: String,
    value: String,
}

impl Artifacts {
    /// Reads `kv-bulk.json` in `folder`.
    pub fn load(folder: &Path) -> Result<Self, UsageError> {
        let path = folder.join("kv-bulk.json");
        let unusable = |cause: &dyn std::fmt::Display| {
            let path = path.display();
            UsageError(format!(
                "cannot use {path}: {cause}. --expect takes the folder that `context-kernel build` wrote"
            ))
        };
        let text = fs::read_to_string(&path).map_err(|error| unusable(&error))?;
        // Serde's own message would quote the content.
        let pairs: Vec<Pair> =
            serde_json::from_str(text.trim_start_matches('\u{feff}')).map_err(|error| {
                unusable(&format!(
                    "it is not an array of keys and values (line {})",
                    error.line()
                ))
            })?;
        let full = pairs.iter().find(|pair| pair.key == "context:full:md");
        let full = full.ok_or_else(|| unusable(&"it has no context:full:md"))?;
        let sections = pairs.iter().filter_map(|pair| {
            let name = pair.key.strip_prefix("section:")?.strip_suffix(":md")?;
            Some((name.to_owned(), sha256(&pair.value)))
        });
        Ok(Self {
            folder: folder.to_owned(),
            sections: sections.collect(),
            content_hash: sha256(&full.value),
        })
    }
}

/// The hash that a kernel gives a text.
pub(crate) fn sha256(text: &str) -> String {
    hex::encode(Sha256::digest(text))
}
