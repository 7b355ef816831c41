//! What the server has said so far, and which of it suits an argument.

use std::collections::HashMap;
use std::path::Path;

use percent_encoding::percent_decode_str;
use serde_json::Value;
use url::Url;

use super::form::Place;
use super::gather::Found;
use super::offer::Offer;
use super::paths::{self, has_an_extension, is_a_path, is_safe};
use super::roles::Role;
use crate::suites::checks::names::{Verb, has_any, words};

const MAX_VALUES_PER_SOURCE: usize = 50;
/// This keeps the cost of a look-up the same, however many tools there are.
const MAX_SOURCES_PER_WORD: usize = 40;
const MAX_PATHS: usize = 400;

/// Words that say which part of a thing a value is, and not of which thing.
const GENERIC: [&str; 16] = [
    "id",
    "uuid",
    "guid",
    "key",
    "slug",
    "name",
    "title",
    "path",
    "uri",
    "identifier",
    "number",
    "code",
    "type",
    "value",
    "index",
    "handle",
];
/// Those of them that tell one thing from another.
const IDENTITIES: usize = 11;
/// Words that say nothing of what a list holds.
const WRAPPERS: [&str; 14] = [
    "item",
    "result",
    "data",
    "row",
    "record",
    "content",
    "entry",
    "value",
    "match",
    "hit",
    "detail",
    "info",
    "available",
    "found",
];
/// How surely a value is one that ordinary use would send.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Trust {
    Guess,
    /// The server said it, though perhaps of another kind of thing.
    Likely,
    Sure,
}

#[derive(Clone, Debug)]
pub(super) struct Candidate {
    pub(super) value: Value,
    pub(super) trust: Trust,
    /// The list of values that it is from, if the server said it.
    pub(super) source: Option<usize>,
}

/// The values that one answer has under one name, such as the `id` of each note in a list.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Label {
    by: String,
    key: Vec<String>,
    /// The kinds of thing that the values may belong to.
    about: Vec<String>,
    is_loose: bool,
}

#[derive(Clone, Default)]
pub(super) struct Pool {
    sources: Vec<(Label, Vec<Value>)>,
    places: HashMap<Label, usize>,
    /// The empty word has the sources that any key could come from.
    by_word: HashMap<String, Vec<usize>>,
    paths: Vec<String>,
    /// By the name of an argument, the last value from the server with which a call succeeded.
    accepted: HashMap<Vec<String>, Value>,
    /// How many values each source had when the run began to write.
    before_writing: Vec<usize>,
    /// A word in all that the run has stored.
    own_word: Option<String>,
}

impl Pool {
    /// `folder` is the path that the call named, which the names in its answer may be inside.
    pub(super) fn learn(&mut self, offer: &Offer, found: Vec<Found>, folder: Option<&str>) {
        let lists_paths = has_any(
            &offer.name,
            &["file", "directory", "dir", "folder", "path", "tree", "root"],
        );
        let lists_things = !matches!(offer.meaning.verb, Verb::Get);
        for Found {
            within,
            key,
            value,
            is_loose,
        } in found
        {
            if let Some(text) = value.as_str() {
                if lists_paths
                    && folder.is_none()
                    && text.starts_with('/')
                    && Path::new(text).is_dir()
                {
                    self.add_root(text);
                }
                let is_a_name = lists_paths
                    && lists_things
                    && (key.is_empty() || key == "name")
                    && !text.contains(' ');
                let inside = folder
                    .filter(|it| lists_things && !has_an_extension(it) && !text.starts_with('/'));
                if is_a_path(text) || is_a_name || has_any(&key, &["path", "dir", "directory"]) {
                    self.add_paths(inside.map(|it| format!("{}/{text}", it.trim_end_matches('/'))));
                    self.add_paths([text.to_owned()]);
                }
            }
            let key = words(&key);
            let telling =
                |name: &String| Some(telling_words(&words(name))).filter(|it| !it.is_empty());
            let holder = within.iter().rev().find_map(telling);
            let mut about = telling_words(&key);
            if about.is_empty() {
                about.extend(holder.iter().flatten().cloned());
                let is_what_it_lists = holder.is_none() || (lists_things && within.len() == 1);
                about.extend(
                    telling_words(&offer.meaning.noun)
                        .into_iter()
                        .filter(|_| is_what_it_lists),
                );
            }
            self.add(
                Label {
                    by: offer.name.clone(),
                    key,
                    about,
                    is_loose,
                },
                value,
            );
        }
    }

    /// A value that the server gives for this very argument, as a completion does.
    pub(super) fn learn_for(&mut self, offer: &Offer, argument: &str, value: Value) {
        let key = words(argument);
        let mut about = telling_words(&key);
        about.extend(telling_words(&offer.meaning.noun));
        self.add(
            Label {
                by: offer.name.clone(),
                key,
                about,
                is_loose: false,
            },
            value,
        );
    }

    /// The URI and the name of a resource, and each tail of the URI.
    pub(super) fn learn_resource(&mut self, uri: &str, name: &str) {
        let file = Url::parse(uri).ok().filter(|url| url.scheme() == "file");
        self.add_paths(file.and_then(|url| Some(url.to_file_path().ok()?.to_str()?.to_owned())));
        let decoded = percent_decode_str(uri).decode_utf8_lossy();
        let label = |key: &str, before: &str| Label {
            by: String::new(),
            key: words(key),
            about: telling_words(&words(before))
                .into_iter()
                .rev()
                .take(1)
                .collect(),
            is_loose: true,
        };
        let cuts = decoded.rmatch_indices('/').map(|(at, _)| at + 1).take(5);
        for (before, tail) in cuts
            .map(|at| decoded.split_at(at))
            .filter(|(_, it)| !it.is_empty() && !it.starts_with('/'))
        {
            self.add(label("", before), tail.into());
            if let Some((stem, _)) = tail.rsplit_once('.').filter(|_| has_an_extension(tail)) {
                self.add(label("name", before), stem.into());
                self.add_paths([tail.to_owned()]);
            }
        }
        let before = decoded.rsplit_once('/').map_or("", |(before, _)| before);
        self.add(label("uri", before), uri.into());
        self.add(label("title", before), name.into());
    }

    pub(super) fn accept(&mut self, argument: &str, value: &Value) {
        self.accepted.insert(words(argument), value.clone());
    }

    pub(super) fn add_paths(&mut self, paths: impl IntoIterator<Item = String>) {
        for path in paths.into_iter().filter(|it| is_safe(it)) {
            if self.paths.len() < MAX_PATHS && !self.paths.contains(&path) {
                self.paths.push(path);
            }
        }
    }

    /// A folder that the server is there to serve, which may be a hidden one.
    pub(super) fn add_root(&mut self, path: &str) {
        if self.paths.len() < MAX_PATHS && !self.paths.iter().any(|it| it == path) {
            self.paths.push(path.to_owned());
        }
    }

    fn add(&mut self, label: Label, value: Value) {
        if value.as_str().is_some_and(|text| !is_safe(text)) {
            return;
        }
        let place = *self.places.entry(label).or_insert_with_key(|label| {
            let is_an_identity = label
                .key
                .last()
                .is_none_or(|it| GENERIC[..IDENTITIES].contains(&it.as_str()));
            let any = is_an_identity.then(String::new);
            for word in label
                .key
                .last()
                .into_iter()
                .chain(&label.about)
                .cloned()
                .chain(any)
                .chain([label.by.clone()])
            {
                let sources = self.by_word.entry(word).or_default();
                sources
                    .extend((sources.len() < MAX_SOURCES_PER_WORD).then_some(self.sources.len()));
            }
            self.sources.push((label.clone(), Vec::new()));
            self.sources.len() - 1
        });
        let values = &mut self.sources[place].1;
        if values.len() < MAX_VALUES_PER_SOURCE && !values.contains(&value) {
            values.push(value);
        }
    }

    pub(super) fn start_writing(&mut self) {
        self.before_writing = self
            .sources
            .iter()
            .map(|(_, values)| values.len())
            .collect();
    }

    /// Whether the server had said `id` of this kind of thing, or of any, before the run wrote anything.
    pub(super) fn had_before_writing(&self, noun: Option<&String>, id: &Value) -> bool {
        let plain = |value: &Value| value.to_string().replace('"', "");
        let mut sources = self.sources.iter().zip(&self.before_writing);
        sources.any(|((label, values), count)| {
            let is_an_id = label
                .key
                .last()
                .is_none_or(|key| key == "id" || key == "uuid");
            is_an_id
                && noun.is_none_or(|noun| label.about.contains(noun))
                && values[..*count].iter().any(|it| plain(it) == plain(id))
        })
    }

    pub(super) fn prefer_word(&mut self, word: &str) {
        self.own_word = Some(word.to_owned());
    }

    /// A word from a title or a name, which a search is likely to find.
    pub(super) fn a_word(&self) -> Option<&str> {
        let sources = ["title", "name", ""]
            .into_iter()
            .filter_map(|it| self.by_word.get(it))
            .flatten();
        let texts = sources
            .flat_map(|it| &self.sources[*it].1)
            .filter_map(Value::as_str);
        let mut words = texts.flat_map(|text| text.split(|it: char| !it.is_ascii_alphanumeric()));
        let is_a_word = |word: &&str| word.len() > 3 && word.chars().all(char::is_alphabetic);
        self.own_word.as_deref().or_else(|| words.find(is_a_word))
    }

    /// The best first. They have yet to be fitted to the place's type.
    pub(super) fn candidates(&self, offer: &Offer, place: &Place<'_>) -> Vec<Candidate> {
        let (name, nouns) = (words(&place.name), telling_words(&offer.meaning.noun));
        let related = name
            .iter()
            .chain(&nouns)
            .map(String::as_str)
            .chain([offer.name.as_str(), ""]);
        let mut sources = Vec::from_iter(
            related
                .filter_map(|it| self.by_word.get(it))
                .flatten()
                .copied(),
        );
        sources.sort_unstable();
        sources.dedup();
        let rate =
            |source: usize| Some((rate(&self.sources[source].0, &name, &nouns, offer)?, source));
        let mut rated = Vec::from_iter(sources.into_iter().filter_map(rate));
        rated.sort_by_key(|(rating, _)| std::cmp::Reverse(*rating));

        // Each source's first values come before any source's later ones.
        let mut ranked = Vec::new();
        for ((trust, score), source) in rated.into_iter().take(8) {
            let values = self.sources[source].1.iter().enumerate();
            let most = if trust == Trust::Guess { 3 } else { usize::MAX };
            ranked.extend(values.take(most).map(|(at, value)| {
                let candidate = Candidate {
                    value: value.clone(),
                    trust,
                    source: Some(source),
                };
                (score - 6 * at.min(8) as i32, candidate)
            }));
        }
        let likely = |value: Value| Candidate {
            value,
            trust: Trust::Likely,
            source: None,
        };
        let is_telling = !telling_words(&name).is_empty();
        let accepted = self
            .accepted
            .get(&name)
            .map(|it| (if is_telling { 110 } else { 50 }, likely(it.clone())));
        ranked.extend(accepted);
        if place.role == Role::Path {
            ranked.extend(
                paths::rated(&self.paths, offer, place)
                    .map(|(score, path)| (score, likely(path.into()))),
            );
        }
        ranked.sort_by_key(|(score, _)| std::cmp::Reverse(*score));
        ranked.into_iter().map(|(_, candidate)| candidate).collect()
    }
}

/// How well a source suits the argument `name` of a tool that is about `nouns`.
fn rate(label: &Label, name: &[String], nouns: &[String], offer: &Offer) -> Option<(Trust, i32)> {
    let (head, own) = (name.last()?, telling_words(name));
    let is_about = |word: &String| label.about.contains(word);
    let is_its_kind = own
        .last()
        .map_or_else(|| nouns.iter().any(is_about), is_about);
    // In `get_task_comments`, `id` may be a task's or a comment's.
    let is_surely_its_kind = is_its_kind && (!own.is_empty() || nouns.iter().all(is_about));
    let key = label.key.last();
    let is_an_identity = key.is_none_or(|key| GENERIC[..IDENTITIES].contains(&key.as_str()));
    let sure = if label.is_loose {
        Trust::Likely
    } else {
        Trust::Sure
    };
    Some(match () {
        _ if label.key == name && label.by == offer.name => (sure, 105),
        _ if label.key == name && !own.is_empty() => (sure, 100),
        _ if key == Some(head) && is_surely_its_kind => (sure, 95),
        _ if key.is_none() && is_surely_its_kind => (sure, 85),
        _ if key == Some(head) && is_its_kind => (Trust::Likely, 80),
        _ if is_an_identity && is_its_kind => (Trust::Likely, 70),
        _ if key == Some(head) && (own.is_empty() || label.about.is_empty()) => (Trust::Likely, 60),
        _ if key == Some(head) || is_its_kind => (Trust::Guess, 35),
        _ if is_an_identity => (Trust::Guess, 20),
        _ => return None,
    })
}

/// Those that say what kind of thing is meant.
pub(super) fn telling_words(words: &[String]) -> Vec<String> {
    let is_telling =
        |word: &&String| !GENERIC.contains(&word.as_str()) && !WRAPPERS.contains(&word.as_str());
    words.iter().filter(is_telling).cloned().collect()
}
