//! What a tool is for, as far as its name and hints say.

use serde_json::Value;

use crate::schema::Node;
use crate::secret::Token;
use crate::suites::contract::names::words;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Verb {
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

pub(super) struct Tool {
    pub(super) name: String,
    pub(super) verb: Verb,
    /// The other words of its name, in the singular.
    pub(super) noun: Vec<String>,
    /// The tokens that are shown it.
    pub(super) tokens: Vec<Token>,
    definition: Value,
}

impl Tool {
    pub(super) fn new(definition: &Value) -> Option<Self> {
        let name = definition["name"].as_str()?.to_owned();
        let mut noun = words(&name);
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
        Some(Self {
            name,
            verb,
            noun,
            tokens: Vec::new(),
            definition: definition.clone(),
        })
    }

    pub(super) fn input(&self) -> Node<'_> {
        Node::new(&self.definition["inputSchema"])
    }

    pub(super) fn output(&self) -> Node<'_> {
        Node::new(&self.definition["outputSchema"])
    }

    pub(super) fn says_it_only_reads(&self) -> bool {
        self.definition["annotations"]["readOnlyHint"] == true
    }

    pub(super) fn reads(&self) -> bool {
        let hints = &self.definition["annotations"];
        match self.verb {
            _ if self.definition["execution"]["taskSupport"] == "required" => false,
            Verb::Get | Verb::List | Verb::Search => {
                hints["readOnlyHint"] != false
                    && (self.says_it_only_reads() || hints["destructiveHint"] != true)
            }
            Verb::Unknown => self.says_it_only_reads(),
            Verb::Create | Verb::Update | Verb::Delete | Verb::Act => false,
        }
    }

    pub(super) fn is(&self, verb: Verb) -> bool {
        self.verb == verb && !self.says_it_only_reads()
    }

    /// Whether it is about the same things as `other`, by its name or by a member of its answer.
    pub(super) fn is_about(&self, other: &Self) -> bool {
        let is_named_so = |(name, _): (&str, _)| words(name) == other.noun;
        self.noun == other.noun || self.output().properties().any(is_named_so)
    }
}
