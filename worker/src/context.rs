//! The curated context, which the Worker can only read.

use serde::Serialize;

use crate::access::Granted;
use crate::keys::{self, MAX_SECTION_NAME_BYTES};
use crate::platform::{get_leading, list_keys};
use crate::refusal::{Refusal, quote, refuse};
use crate::{Host, Store, StoreError};

/// How many sections a refusal names.
const NAMES_SHOWN: usize = 100;

pub(crate) struct Context<'a, S> {
    store: &'a S,
    host: &'a dyn Host,
}

#[derive(Serialize)]
pub(crate) struct SectionHash {
    name: String,
    hash: String,
}

/// What looking for a section found.
pub(crate) enum Lookup {
    Found(String),
    Unknown(Refusal),
}

impl<'a, S: Store> Context<'a, S> {
    pub(crate) fn new(store: &'a S, host: &'a dyn Host, _: Granted) -> Self {
        Self { store, host }
    }

    pub(crate) async fn full(&self) -> Result<String, Refusal> {
        let text = self.store.get(keys::FULL_CONTEXT).await?;
        text.ok_or_else(unseeded)
    }

    /// The stored JSON, as it is.
    pub(crate) async fn meta(&self) -> Result<String, Refusal> {
        self.store.get(keys::META).await?.ok_or_else(unseeded)
    }

    pub(crate) async fn section(&self, name: &str) -> Result<Lookup, StoreError> {
        let compose = |name: &str| self.host.compose(name);
        // Composing shrinks a text to a third at most, so a longer one is not worth the work.
        let composed = (name.len() <= 3 * MAX_SECTION_NAME_BYTES).then(|| compose(name));
        let Some(composed) = composed.filter(|name| name.len() <= MAX_SECTION_NAME_BYTES) else {
            return Ok(Lookup::Unknown(Refusal(format!(
                "A section name has at most {MAX_SECTION_NAME_BYTES} bytes. \
                 context_kernel_list_sections gives the names."
            ))));
        };
        let fits = name.len() <= MAX_SECTION_NAME_BYTES;
        let tried = if fits { name } else { &composed };
        if let Some(text) = self.store.get(&keys::section_key(tried)).await? {
            return Ok(Lookup::Found(text));
        }

        // Either the caller or an older builder may have used another normal form.
        let names = self.section_names().await?;
        let same = |other: &&String| *other != tried && compose(other) == composed;
        if let Some(other) = names.iter().find(same)
            && let Some(text) = self.store.get(&keys::section_key(other)).await?
        {
            return Ok(Lookup::Found(text));
        }
        Ok(Lookup::Unknown(unknown_section(name, &names)))
    }

    /// Every section's name, sorted.
    pub(crate) async fn section_names(&self) -> Result<Vec<String>, StoreError> {
        let keys = list_keys(self.store, keys::SECTION_PREFIX, None).await?;
        let names = keys.iter().filter_map(|key| keys::section_of_key(key));
        let mut names: Vec<String> = names.map(String::from).collect();
        // Keys sort differently: `section:work-log:md` comes before `section:work:md`.
        names.sort_unstable();
        Ok(names)
    }

    /// Hashes what is served now, so that a stale key shows.
    pub(crate) async fn section_hashes(&self) -> Result<Vec<SectionHash>, Refusal> {
        let names = self.section_names().await?;
        let keys: Vec<String> = names.iter().map(|name| keys::section_key(name)).collect();
        let mut hashes = Vec::with_capacity(keys.len());
        while hashes.len() < keys.len() {
            let texts = get_leading(self.store, &keys[hashes.len()..]).await?;
            for text in texts {
                hashes.push(match text {
                    Some(text) => Some(self.hash(&text).await?),
                    None => None,
                });
            }
        }
        // A key that is listed but has no value was just deleted, or has yet to arrive.
        let found = names.into_iter().zip(hashes);
        let found = found.filter_map(|(name, hash)| Some(SectionHash { name, hash: hash? }));
        let found: Vec<SectionHash> = found.collect();
        if found.is_empty() {
            refuse!("{}", unseeded().0);
        }
        Ok(found)
    }

    async fn hash(&self, text: &str) -> Result<String, Refusal> {
        let failed = || Refusal("A section could not be hashed. Try again.".into());
        self.host.hash(text).await.ok_or_else(failed)
    }
}

fn unseeded() -> Refusal {
    Refusal(
        "No context has been published here. The owner should run `context-kernel push --remote` \
         (`--local` under wrangler dev). A push can take a minute to show."
            .into(),
    )
}

fn unknown_section(name: &str, names: &[String]) -> Refusal {
    if names.is_empty() {
        return unseeded();
    }
    let mut shown: Vec<String> = names.iter().take(NAMES_SHOWN).map(|n| quote(n)).collect();
    if names.len() > NAMES_SHOWN {
        shown.push(format!("and {} more", names.len() - NAMES_SHOWN));
    }
    Refusal(format!(
        "There is no section {}. The sections are: {}. Leave `section` out to get them all.",
        quote(name),
        shown.join(", ")
    ))
}
