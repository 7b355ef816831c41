//! What a namespace holds before a push, and what the push would take from it.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result};
use jiff::Timestamp;
use kernel_worker::keys;

use crate::artifacts::Artifacts;
use crate::content::{FULL_CONTEXT_FILE, write_sections};
use crate::namespace::Namespace;
use crate::section::{Section, full_context};
use crate::{deployment, files};

pub(crate) struct Published {
    pub(crate) section_keys: Vec<String>,
    sections: Vec<Section>,
    full: Option<String>,
}

/// Published text that a build lacks.
pub(crate) struct Loss<'a> {
    sections: Vec<&'a Section>,
    /// Set if the full context is not merely its sections, as after an interrupted push.
    full: Option<&'a str>,
}

impl Published {
    pub(crate) fn read(namespace: &Namespace, build: &Artifacts) -> Result<Self> {
        let section_keys = namespace.keys(keys::SECTION_PREFIX)?;
        // The list may lag, so whatever is about to be overwritten is read too.
        let built = build.sections().iter();
        let built = built.map(|it| keys::section_key(&it.name));
        let mut wanted = BTreeSet::from([keys::FULL_CONTEXT.to_owned()]);
        wanted.extend(built.chain(section_keys.iter().cloned()));

        let mut values = namespace.values(&Vec::from_iter(wanted))?;
        let full = values.remove(keys::FULL_CONTEXT);
        let section = |(key, text): (String, String)| {
            let name = keys::section_of_key(&key)?.to_owned();
            Some(Section { name, text })
        };
        let mut sections: Vec<_> = values.into_iter().filter_map(section).collect();
        sections.sort_by(|a, b| keys::file_order(&a.name, &b.name));
        Ok(Self {
            section_keys,
            sections,
            full,
        })
    }

    /// A section that is only renamed is not lost.
    pub(crate) fn loss(&self, build: &Artifacts) -> Loss<'_> {
        let kept: HashSet<_> = build.sections().iter().map(|it| &it.text).collect();
        let is_lost = |it: &&Section| !it.text.is_empty() && !kept.contains(&it.text);
        let is_its_own = |full: &&str| {
            *full != full_context(&self.sections) && *full != full_context(build.sections())
        };
        Loss {
            sections: self.sections.iter().filter(is_lost).collect(),
            full: self.full.as_deref().filter(is_its_own),
        }
    }

    /// Says how much goes, if that is over half of the sections or of their bytes.
    pub(crate) fn large_removal(&self, build: &Artifacts) -> Option<String> {
        let built = build.sections().iter();
        let built: HashMap<_, _> = built.map(|it| (&it.name, it.text.len())).collect();
        let (mut sections, mut bytes) = (0, 0);
        for Section { name, text } in self.loss(build).sections {
            sections += usize::from(!built.contains_key(name));
            bytes += text.len().saturating_sub(*built.get(name).unwrap_or(&0));
        }
        let all_sections = self.sections.len();
        let all_bytes: usize = self.sections.iter().map(|it| it.text.len()).sum();
        (2 * sections > all_sections || 2 * bytes > all_bytes).then(|| {
            format!("{sections} of {all_sections} sections, and {bytes} of {all_bytes} bytes")
        })
    }
}

impl Loss<'_> {
    /// What it is the text of.
    pub(crate) fn names(&self) -> Vec<&str> {
        let sections = self.sections.iter().map(|it| it.name.as_str());
        let full = self.full.map(|_| "the full context");
        sections.chain(full).collect()
    }

    /// Writes it to a new folder, and returns that once it is on disk.
    pub(crate) fn save(&self) -> Result<PathBuf> {
        let parent = deployment::replaced();
        let save = || -> Result<PathBuf> {
            fs::create_dir_all(&parent)?;
            let time = Timestamp::now().strftime("%Y-%m-%dT%H%M%SZ-").to_string();
            let folder = files::draft_folder(&parent, &time)?;
            let full = self.full.map(|text| Section {
                name: FULL_CONTEXT_FILE.to_owned(),
                text: text.to_owned(),
            });
            write_sections(folder.path(), self.sections.iter().copied().chain(&full))?;
            Ok(parent.join(folder.keep().file_name().unwrap_or_default()))
        };
        save().with_context(|| format!("cannot write in {}", parent.display()))
    }
}
