//! The journal's keys, as the owner reaches them through wrangler.

use std::collections::BTreeSet;

use anyhow::Result;
use kernel_worker::keys;
use ulid::Ulid;

use crate::artifacts::Pair;
use crate::namespace::Namespace;
use crate::plan::Step;
use crate::terminal;

/// An id in any case, as it is stored.
pub(crate) fn parse_id(text: &str) -> Result<String, String> {
    let id = text.trim().to_ascii_uppercase();
    // The decoder does not notice an overflow, which writing the id out again does.
    match Ulid::from_string(&id) {
        Ok(ulid) if ulid.to_string() == id => Ok(id),
        _ => Err(format!(
            "\"{text:.40}\" is not a note's id, which has 26 letters and digits"
        )),
    }
}

pub(crate) fn stored_ids(namespace: &Namespace) -> Result<BTreeSet<String>> {
    let keys = namespace.keys(keys::JOURNAL_PREFIX)?;
    let id_of = |key: &String| {
        let id = key.strip_prefix(keys::JOURNAL_PREFIX)?;
        parse_id(id).ok().filter(|it| it == id)
    };
    Ok(keys.iter().filter_map(id_of).collect())
}

/// The index is a hint, and an append may replace it at any time, so it is not read back.
pub(crate) fn update_index(namespace: &Namespace, change: impl FnOnce(&mut BTreeSet<String>)) {
    let update = || -> Result<()> {
        let key = keys::JOURNAL_INDEX.to_owned();
        let stored = namespace.values(std::slice::from_ref(&key))?.remove(&key);
        let old: Option<BTreeSet<String>> = stored.and_then(|it| serde_json::from_str(&it).ok());
        let old = old.unwrap_or_default();
        let mut ids = old.clone();
        change(&mut ids);
        if ids == old {
            return Ok(());
        }
        let value = serde_json::to_string(&ids)?;
        namespace.send(&Step::Put(vec![Pair { key, value }]))
    };
    if let Err(error) = update() {
        terminal::warn(format!(
            "the journal's index was not updated, which only makes listings slower: {error:#}"
        ));
    }
}
