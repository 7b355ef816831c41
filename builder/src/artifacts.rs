//! A build: the keys and values that the sections become, and their two files.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use jiff::Timestamp;
use kernel_worker::keys::{self, Meta};
use serde::{Deserialize, Serialize};

use crate::files::{self, Staged};
use crate::section::{Section, full_context};

const BULK_FILE: &str = "kv-bulk.json";
const META_FILE: &str = "meta.json";

/// A key and its value, as `wrangler kv bulk put` takes them.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pair {
    pub key: String,
    pub value: String,
}

/// Sections and the description of their build. It cannot hold a journal key.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Artifacts {
    sections: Vec<Section>,
    meta: Meta,
}

impl Artifacts {
    /// The sections need distinct names, and may come in any order.
    pub fn new(mut sections: Vec<Section>, generated_at: Timestamp, source_rev: &str) -> Self {
        sections.sort_by(|a, b| keys::file_order(&a.name, &b.name));
        let meta = Meta {
            version: Meta::VERSION,
            generated_at: keys::format_time(generated_at),
            source_rev: source_rev.to_owned(),
            content_hash: keys::hash(&full_context(&sections)),
        };
        Self { sections, meta }
    }

    /// In the order of the full context.
    pub fn sections(&self) -> &[Section] {
        &self.sections
    }

    pub fn meta(&self) -> &Meta {
        &self.meta
    }

    /// Every key of the build, with the meta last.
    pub fn pairs(&self) -> Vec<Pair> {
        let mut pairs = self.text_pairs();
        pairs.push(self.meta_pair());
        pairs
    }

    pub(crate) fn text_pairs(&self) -> Vec<Pair> {
        let full = Pair {
            key: keys::FULL_CONTEXT.to_owned(),
            value: full_context(&self.sections),
        };
        let sections = self.sections.iter().map(|section| Pair {
            key: keys::section_key(&section.name),
            value: section.text.clone(),
        });
        [full].into_iter().chain(sections).collect()
    }

    pub(crate) fn meta_pair(&self) -> Pair {
        Pair {
            key: keys::META.to_owned(),
            value: serde_json::to_string(&self.meta).expect("strings and a number serialize"),
        }
    }

    /// Refuses a build that would present the example person as the owner.
    pub fn ensure_no_placeholder(&self) -> Result<()> {
        let examples = self.sections().iter().filter(|it| it.is_placeholder());
        let names: Vec<_> = examples.map(|it| it.name.as_str()).collect();
        ensure!(
            names.is_empty(),
            "nothing was published, since these sections are still the examples: {}\n\
             In content/, rewrite each and delete its \"Placeholder\" line, or delete the file.\n\
             To publish them as they are, add --allow-example.",
            names.join(", ")
        );
        Ok(())
    }

    /// Writes `kv-bulk.json` and `meta.json`. Neither is replaced until both are on disk.
    pub fn write(&self, folder: &Path) -> Result<()> {
        // Two builds take turns, so that both files are of one build.
        let _turn = files::lock(folder, "another build")?;
        files::remove_staged(folder);
        let bulk = stage_json(&folder.join(BULK_FILE), &self.pairs())?;
        let meta = stage_json(&folder.join(META_FILE), &self.meta)?;
        bulk.commit()?;
        meta.commit()
    }

    /// Reads a build back, and refuses one whose keys do not agree with each other.
    pub fn read(folder: &Path) -> Result<Self> {
        let path = folder.join(BULK_FILE);
        let read = || Self::from_pairs(serde_json::from_slice(&fs::read(&path)?)?);
        read().with_context(|| {
            let path = path.display();
            format!("cannot use {path}; make it with `context-kernel build`")
        })
    }

    fn from_pairs(pairs: Vec<Pair>) -> Result<Self> {
        let pairs = pairs.into_iter().map(|pair| (pair.key, pair.value));
        let mut values: BTreeMap<_, _> = pairs.collect();
        let mut take = |key| {
            values
                .remove(key)
                .with_context(|| format!("it lacks {key}"))
        };
        let full = take(keys::FULL_CONTEXT)?;
        let meta: Meta = serde_json::from_str(&take(keys::META)?)?;
        ensure!(
            meta.version == Meta::VERSION,
            "it has version {}, and this program knows version {}",
            meta.version,
            Meta::VERSION
        );

        let mut sections = Vec::new();
        for (key, text) in values {
            let Some(name) = keys::section_of_key(&key).map(str::to_owned) else {
                bail!("it holds {key}, which no build writes");
            };
            sections.push(Section { name, text });
        }
        sections.sort_by(|a, b| keys::file_order(&a.name, &b.name));
        ensure!(!sections.is_empty(), "it has no sections");
        ensure!(
            full == full_context(&sections) && meta.content_hash == keys::hash(&full),
            "its sections, full context and hash do not agree"
        );
        Ok(Self { sections, meta })
    }
}

fn stage_json(path: &Path, value: &impl Serialize) -> Result<Staged> {
    Staged::write(path, |file| {
        serde_json::to_writer_pretty(&mut *file, value)?;
        Ok(writeln!(file)?)
    })
}
