//! One reading of everything curated that the server serves, reduced to hashes.

use std::cell::RefCell;
use std::collections::BTreeMap;

use futures::{StreamExt, stream};
use serde_json::Value;

use super::calls::{GET_CONTEXT, GET_META, LIST_SECTIONS, array, read, string};
use crate::config::sha256;
use crate::engine::Target;
use crate::model::{Outcome, Prerequisite, Stop};
use crate::secret::Token;
use crate::transport::MAX_BODY_BYTES;

const MAX_SECTIONS: usize = 5000;
/// All the sections together are the full context, so more than this is no kernel.
const MAX_TEXT_BYTES: usize = 2 * MAX_BODY_BYTES;

/// Each part has its own outcome, so that a case is stopped only by a part that it needs.
pub(super) struct Served {
    pub(super) sections: Outcome<Vec<Section>>,
    pub(super) full: Outcome<FullContext>,
    pub(super) meta: Outcome<Value>,
}

pub(super) struct Section {
    pub(super) name: String,
    pub(super) listed_hash: String,
    pub(super) text_hash: Outcome<String>,
}

pub(super) struct FullContext {
    pub(super) hash: String,
    /// The sections whose text it does not hold.
    pub(super) lacks: Vec<String>,
    /// The first section that it holds only out of file-name order.
    pub(super) misplaced: Option<String>,
}

/// Applies `check` to fresh readings until it holds or `--settle` has passed.
pub(super) async fn once_settled(
    target: &Target,
    check: impl Fn(&Target, &Served) -> Outcome,
) -> Outcome {
    let blocked = RefCell::new(None);
    let attempt = async |attempt| {
        // The cases that poll share each reading.
        let served = target.once_for(attempt, Served::read).await?;
        blocked.replace(None);
        match (check(target, &served), served.first_fault()) {
            // What the check lacks may be on its way. If not, another case answers for it.
            (Err(stop @ Stop::Inconclusive(_)), Some(fault)) => {
                blocked.replace(Some(stop));
                Err(fault)
            }
            (outcome, _) => outcome,
        }
    };
    let outcome = target.settle(attempt).await;
    blocked.take().map_or(outcome, Err)
}

impl Served {
    pub(super) async fn read(target: &Target) -> Outcome<Self> {
        target.session_as(Token::Read).await?;
        let (full, meta, listed) = futures::join!(
            async { Ok(read(GET_CONTEXT).send(target).await?.text()?.to_owned()) },
            async { read(GET_META).send(target).await?.json() },
            listed_hashes(target),
        );
        let texts = read_texts(target, listed.as_deref().unwrap_or_default()).await?;
        let full = full.map(|full: String| FullContext::of(&full, &texts));
        let section = |(name, listed_hash): (String, String)| {
            let text = texts
                .get(&name)
                .cloned()
                .unwrap_or_else(|| Err(Stop::inconclusive("a section was not read")));
            Section {
                name,
                listed_hash,
                text_hash: text.map(|text| sha256(&text)),
            }
        };
        Ok(Self {
            sections: listed.map(|listed| listed.into_iter().map(section).collect()),
            full,
            meta,
        })
    }

    pub(super) fn sections(&self) -> Outcome<&[Section]> {
        self.sections.as_deref().map_err(Clone::clone)
    }

    pub(super) fn full(&self) -> Outcome<&FullContext> {
        self.full.as_ref().map_err(Clone::clone)
    }

    pub(super) fn content_hash(&self) -> Outcome<&str> {
        string(self.meta.as_ref().map_err(Clone::clone)?, "content_hash")
    }

    fn first_fault(&self) -> Option<Stop> {
        let texts = self
            .sections
            .iter()
            .flatten()
            .map(|section| section.text_hash.as_ref().err());
        let parts = [
            self.sections.as_ref().err(),
            self.full.as_ref().err(),
            self.meta.as_ref().err(),
        ];
        parts
            .into_iter()
            .chain(texts)
            .flatten()
            .find(|stop| matches!(stop, Stop::Violation(_)))
            .cloned()
    }

    /// The names of the parts that differ in `later`.
    pub(super) fn differences(&self, later: &Self) -> Outcome<Vec<String>> {
        let parts = |served: &Self| -> Outcome<BTreeMap<String, String>> {
            let mut parts = BTreeMap::from([
                ("the full context".into(), served.full()?.hash.clone()),
                ("the metadata".into(), served.meta.clone()?.to_string()),
            ]);
            for section in served.sections()? {
                parts.insert(
                    format!("section {}", section.name),
                    section.text_hash.clone()?,
                );
            }
            Ok(parts)
        };
        Ok(changed(
            &parts(self).prerequisite()?,
            &parts(later).prerequisite()?,
        ))
    }
}

/// The keys that are in one map only, or have another value in each.
pub(super) fn changed(
    before: &BTreeMap<String, String>,
    after: &BTreeMap<String, String>,
) -> Vec<String> {
    let added = after.keys().filter(|name| !before.contains_key(*name));
    let others = before
        .keys()
        .filter(|name| before.get(*name) != after.get(*name));
    others.chain(added).cloned().collect()
}

/// Each section's name and hash, in the server's order.
pub(super) async fn listed_hashes(target: &Target) -> Outcome<Vec<(String, String)>> {
    let rows = array(&read(LIST_SECTIONS).send(target).await?)?;
    rows.iter()
        .map(|row| {
            Ok((
                string(row, "name")?.to_owned(),
                string(row, "hash")?.to_owned(),
            ))
        })
        .collect()
}

async fn read_texts(
    target: &Target,
    listed: &[(String, String)],
) -> Outcome<BTreeMap<String, Outcome<String>>> {
    if listed.len() > MAX_SECTIONS {
        return Err(Stop::inconclusive(format!(
            "the server lists more than {MAX_SECTIONS} sections"
        )));
    }
    let reads = listed.iter().map(async |(name, _)| {
        let answer = read(GET_CONTEXT)
            .with("section", name.as_str())
            .send(target)
            .await;
        let text = answer.and_then(|answer| answer.text().map(str::to_owned));
        (
            name.clone(),
            text.map_err(|stop| stop.about(format!("section {name}"))),
        )
    });
    let (mut reads, mut texts, mut size) = (stream::iter(reads).buffered(8), BTreeMap::new(), 0);
    while let Some((name, text)) = reads.next().await {
        size += text.as_ref().map_or(0, String::len);
        if size > MAX_TEXT_BYTES {
            return Err(Stop::inconclusive(format!(
                "the sections add up to more than {} MiB",
                MAX_TEXT_BYTES >> 20
            )));
        }
        texts.insert(name, text);
    }
    Ok(texts)
}

impl FullContext {
    fn of(full: &str, texts: &BTreeMap<String, Outcome<String>>) -> Self {
        let mut readable: Vec<_> = texts
            .iter()
            .filter_map(|(name, text)| Some((name, text.as_deref().ok()?)))
            .collect();
        // "File-name order" is bytes to some, and ignores case to others.
        readable.sort_by_cached_key(|(name, _)| format!("{name}.md").to_lowercase());
        let is_in_folded_order = first_misplaced(full, &readable).is_none();
        readable.sort_by_cached_key(|(name, _)| format!("{name}.md"));
        let hash = sha256(full);
        if is_in_folded_order || first_misplaced(full, &readable).is_none() {
            return Self {
                hash,
                lacks: Vec::new(),
                misplaced: None,
            };
        }
        let (held, lacking): (Vec<_>, Vec<_>) = readable
            .into_iter()
            .partition(|(_, text)| full.contains(text));
        Self {
            hash,
            lacks: lacking.into_iter().map(|(name, _)| name.clone()).collect(),
            misplaced: first_misplaced(full, &held),
        }
    }
}

fn first_misplaced(full: &str, sections: &[(&String, &str)]) -> Option<String> {
    let mut rest = full;
    for (name, text) in sections {
        match rest.split_once(text) {
            Some((_, after)) => rest = after,
            None => return Some((*name).clone()),
        }
    }
    None
}
