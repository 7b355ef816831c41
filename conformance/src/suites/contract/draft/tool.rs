//! What a tool is for, as far as its name and hints say.

use serde_json::Value;

use crate::schema::Node;
use crate::secret::Token;
pub(super) use crate::suites::checks::names::Verb;
use crate::suites::checks::names::{Name, has_any, words};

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
        let Name { verb, noun } = Name::new(&name);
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

    /// Whether each call adds an entry. A tool that saves or writes may replace what was there.
    pub(super) fn appends(&self) -> bool {
        let description = self.definition["description"].as_str().unwrap_or_default();
        self.is(Verb::Create)
            && has_any(
                &self.name,
                &[
                    "add", "append", "create", "new", "insert", "record", "remember",
                ],
            )
            && !has_any(description, &["overwrite", "replace", "upsert"])
    }

    /// Whether it is about the same things as `other`, by its name or by a member of its answer.
    pub(super) fn is_about(&self, other: &Self) -> bool {
        let is_named_so = |(name, _): (&str, _)| words(name) == other.noun;
        self.noun == other.noun || self.output().properties().any(is_named_so)
    }
}
