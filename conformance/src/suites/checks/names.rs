//! What the name of a tool or an argument suggests.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Verb {
    Get,
    List,
    Search,
    Create,
    Update,
    Delete,
    /// It sets something going, which may take long or reach the outside world.
    Act,
    Unknown,
}

const VERBS: [(Verb, &[&str]); 7] = [
    (
        Verb::Get,
        &[
            "get", "read", "open", "fetch", "show", "view", "describe", "load", "retrieve",
            "lookup", "recall",
        ],
    ),
    (Verb::List, &["list", "my", "all", "browse"]),
    (Verb::Search, &["search", "find", "query", "filter"]),
    (
        Verb::Create,
        &[
            "create", "add", "save", "new", "store", "insert", "append", "put", "write",
            "remember", "upsert", "make", "record",
        ],
    ),
    (
        Verb::Update,
        &[
            "update", "edit", "change", "modify", "set", "rename", "patch", "replace",
        ],
    ),
    (
        Verb::Delete,
        &[
            "delete", "remove", "forget", "drop", "destroy", "erase", "clear", "purge", "reset",
            "wipe", "truncate", "prune",
        ],
    ),
    (
        Verb::Act,
        &[
            "run", "trigger", "start", "stop", "execute", "send", "wait", "sleep", "toggle",
            "simulate", "sample", "elicit",
        ],
    ),
];
const FILLERS: [&str; 8] = ["by", "id", "a", "the", "one", "my", "all", "new"];

/// There is one of each of these, so a tool that saves one replaces it.
const SINGLETONS: [&str; 7] = [
    "setting",
    "config",
    "configuration",
    "preference",
    "pref",
    "option",
    "default",
];
const PREPOSITIONS: [&str; 7] = ["to", "from", "for", "in", "on", "of", "with"];

impl Verb {
    pub(crate) fn changes(self) -> bool {
        !matches!(self, Self::Get | Self::List | Self::Search | Self::Unknown)
    }
}

/// The name of a tool, taken apart.
pub(crate) struct Name {
    pub(crate) verb: Verb,
    /// Its other words, in the singular.
    pub(crate) noun: Vec<String>,
}

impl Name {
    pub(crate) fn new(name: &str) -> Self {
        let mut noun = words(name);
        let verb_of = |word: &String| {
            VERBS
                .iter()
                .find(|(_, all)| all.contains(&word.as_str()))
                .map(|(verb, _)| *verb)
        };
        let verbs: Vec<_> = noun
            .iter()
            .enumerate()
            .filter_map(|(at, word)| Some((at, verb_of(word)?)))
            .collect();
        // As in `get_or_create_user` and `list_delete`, where the one that changes things counts.
        let is_twofold = noun.iter().any(|word| word == "or" || word == "and")
            || verbs
                .first()
                .is_some_and(|(at, verb)| *verb == Verb::List && *at + 2 == noun.len());
        let changing = verbs.iter().find(|(_, verb)| {
            is_twofold && matches!(verb, Verb::Create | Verb::Update | Verb::Delete)
        });
        let (at, verb) = changing
            .or(verbs.first())
            .map_or((None, Verb::Unknown), |(at, verb)| (Some(*at), *verb));
        if let Some(at) = at {
            noun.remove(at);
        }
        noun.retain(|word| !FILLERS.contains(&word.as_str()));
        let is_a_setter = verb == Verb::Create
            && noun
                .last()
                .is_some_and(|it| SINGLETONS.contains(&it.as_str()));
        let verb = if is_a_setter { Verb::Update } else { verb };
        Self { verb, noun }
    }

    /// The kind of thing that it acts on: a comment, for `add_task_comment` and `add_comment_to_task`.
    pub(crate) fn thing(&self) -> Option<&String> {
        self.noun
            .iter()
            .take_while(|it| !PREPOSITIONS.contains(&it.as_str()))
            .last()
    }
}

/// In lower case, as `getNoteById`, `get-note` and `get_note` are split. Each is in the singular.
pub(crate) fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut after_lower_case = false;
    for character in name.chars() {
        if character.is_uppercase() && after_lower_case {
            spaced.push(' ');
        }
        after_lower_case = character.is_lowercase();
        spaced.extend(character.to_lowercase());
    }
    let words = spaced.split(|it: char| !it.is_alphanumeric());
    words
        .filter(|word| !word.is_empty())
        .map(singular)
        .collect()
}

fn singular(word: &str) -> String {
    let is_singular = ["ss", "us", "is"].iter().any(|end| word.ends_with(end)) || word.len() < 3;
    let hissing = ["sses", "xes", "ches", "shes"]
        .iter()
        .any(|end| word.ends_with(end));
    match word.strip_suffix("ies") {
        _ if is_singular => word.to_owned(),
        Some(stem) => format!("{stem}y"),
        None if hissing => word[..word.len() - 2].to_owned(),
        None => word.strip_suffix('s').unwrap_or(word).to_owned(),
    }
}

pub(crate) fn has_any(name: &str, wanted: &[&str]) -> bool {
    words(name)
        .iter()
        .any(|word| wanted.contains(&word.as_str()))
}

pub(crate) fn ends_in_any(name: &str, wanted: &[&str]) -> bool {
    words(name)
        .last()
        .is_some_and(|word| wanted.contains(&word.as_str()))
}

/// Says where a page starts.
pub(crate) fn is_a_cursor(name: &str) -> bool {
    let is_alone = words(name).len() == 1;
    has_any(name, &["cursor", "offset", "continuation"])
        || (has_any(name, &["page", "next", "starting"]) && !is_a_limit(name))
        || (is_alone && has_any(name, &["after", "from", "start", "skip"]))
}

/// The member of an answer that says where the next page starts.
pub(crate) fn is_a_next_cursor(name: &str) -> bool {
    has_any(name, &["next", "cursor", "continuation"])
}

/// Says how long a page is.
pub(crate) fn is_a_limit(name: &str) -> bool {
    has_any(
        name,
        &["limit", "size", "per", "max", "count", "top", "first"],
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_usual_spelling_gives_the_same_words() {
        for name in ["listEntryBoxes", "list-entries-box", "List_Entry.BOXES"] {
            assert_eq!(words(name), ["list", "entry", "box"], "{name}");
        }
        assert_eq!(words("status_ids"), ["status", "id"]);
        assert!(
            is_a_cursor("pageToken") && !is_a_cursor("page_size") && !is_a_cursor("start_date")
        );
    }
}
