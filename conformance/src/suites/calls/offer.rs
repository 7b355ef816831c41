//! What a server offers that takes arguments, and which of it the user lets the run call.

use globset::{Glob, GlobMatcher};
use serde_json::{Map, Value, json};

use super::hosts::names_a_host;
use super::uri_template;
use crate::config::Calls;
use crate::model::Callable;
use crate::suites::checks::names::{Name, Verb, words};

/// A tool, a prompt or a resource template.
pub(super) struct Offer {
    pub(super) kind: Callable,
    /// Of a template, this is the template itself.
    pub(super) name: String,
    pub(super) meaning: Name,
    pub(super) description: String,
    /// For a prompt or a template, one that says what its definition does.
    pub(super) schema: Value,
    pub(super) consent: Consent,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Consent {
    /// The user vouches for it, and the server says nothing.
    Vouched,
    Reads,
    Writes {
        is_named_exactly: bool,
    },
    Withheld(Gap),
}

/// Why something was not reached, and the flags that would reach it.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Gap {
    pub(super) reason: String,
    pub(super) flag: Option<String>,
}

impl Gap {
    pub(super) fn new(reason: impl Into<String>, flag: &str) -> Self {
        Self {
            reason: reason.into(),
            flag: Some(flag.to_owned()).filter(|flag| !flag.is_empty()),
        }
    }

    /// Whether a limit of the run kept calls from being made.
    pub(super) fn is_a_limit(&self) -> bool {
        self.flag
            .as_ref()
            .is_some_and(|flag| flag.starts_with("a higher "))
    }
}

/// The user's flags, ready to be matched.
pub(super) struct Rules<'c> {
    calls: &'c Calls,
    read: Vec<GlobMatcher>,
    write: Vec<GlobMatcher>,
    skip: Vec<GlobMatcher>,
}

pub(super) fn matcher(glob: &str) -> Option<GlobMatcher> {
    Some(Glob::new(glob).ok()?.compile_matcher())
}

impl<'c> Rules<'c> {
    pub(super) fn new(calls: &'c Calls) -> Self {
        let [read, write, skip] = calls
            .globs()
            .map(|(_, globs)| globs.iter().filter_map(|glob| matcher(glob)).collect());
        Self {
            calls,
            read,
            write,
            skip,
        }
    }

    pub(super) fn offer(&self, kind: Callable, definition: &Value) -> Option<Offer> {
        let member = match kind {
            Callable::Template => "uriTemplate",
            Callable::Tool | Callable::Prompt => "name",
        };
        let name = definition[member].as_str()?;
        let (meaning, schema) = match kind {
            Callable::Tool => (Name::new(name), definition["inputSchema"].clone()),
            Callable::Prompt => (Name::new(name), prompt_schema(definition)),
            Callable::Template => (
                Name::new(&uri_template::literal(name)),
                template_schema(name),
            ),
        };
        let is_skipped = |name: &str| self.skip.iter().any(|glob| glob.is_match(name));
        let consent = match kind {
            _ if is_skipped(name) || definition["name"].as_str().is_some_and(is_skipped) => {
                Consent::Withheld(Gap::new("left out by --skip-tool", ""))
            }
            Callable::Tool => self.for_a_tool(name, meaning.verb, definition),
            Callable::Template if names_a_host(name) => {
                Consent::Withheld(Gap::new("not read, since its URI names another host", ""))
            }
            Callable::Prompt | Callable::Template => Consent::Reads,
        };
        Some(Offer {
            kind,
            name: name.to_owned(),
            meaning,
            description: definition["description"]
                .as_str()
                .unwrap_or_default()
                .to_owned(),
            schema,
            consent,
        })
    }

    fn for_a_tool(&self, name: &str, verb: Verb, definition: &Value) -> Consent {
        let hints = &definition["annotations"];
        let is_among = |globs: &[GlobMatcher]| globs.iter().any(|glob| glob.is_match(name));
        let is_exactly_among = |globs: &[String]| globs.iter().any(|glob| glob == name);
        let withheld = |reason, flag| Consent::Withheld(Gap::new(reason, flag));
        let is_a_writer = is_among(&self.write);
        match hints["readOnlyHint"].as_bool() {
            _ if definition["execution"]["taskSupport"] == "required" => {
                withheld("not called, since only a task can run it", "")
            }
            // Its exact name in --write-tool says that the user does not trust the hint.
            Some(true)
                if !is_exactly_among(&self.calls.write_tools)
                    && (self.calls.trust_hints() || is_a_writer) =>
            {
                Consent::Reads
            }
            _ if is_a_writer => Consent::Writes {
                is_named_exactly: is_exactly_among(&self.calls.write_tools),
            },
            Some(true) => withheld("not called", "--call-tools"),
            hint if hint == Some(false) || hints["destructiveHint"] == true => withheld(
                "not called, since the hints allow writes",
                "--allow-writes --write-tool NAME",
            ),
            _ if verb == Verb::Delete
                && is_among(&self.read)
                && !is_exactly_among(&self.calls.read_tools) =>
            {
                withheld(
                    "not called, since a wildcard cannot vouch for such a name",
                    "--read-tool NAME",
                )
            }
            _ if is_among(&self.read) => Consent::Vouched,
            _ => withheld(
                "not called, for want of a readOnlyHint",
                "--read-tool NAME, or --allow-writes --write-tool NAME",
            ),
        }
    }
}

impl Offer {
    /// Stands for a resource as the source of what is in it.
    pub(super) fn of_a_resource(uri: &str) -> Self {
        Self {
            kind: Callable::Template,
            name: uri.to_owned(),
            meaning: Name::new(uri),
            description: String::new(),
            schema: Value::Null,
            consent: Consent::Reads,
        }
    }

    pub(super) fn reads(&self) -> bool {
        matches!(self.consent, Consent::Reads | Consent::Vouched)
    }

    pub(super) fn writes(&self) -> bool {
        matches!(self.consent, Consent::Writes { .. })
    }

    /// What `--value` gives for an argument. A tool that may write gets only what names it.
    pub(super) fn given<'c>(&self, calls: &'c Calls, argument: &str) -> Option<&'c str> {
        let find = |key: &str| calls.values.iter().rfind(|(name, _)| name == key);
        let own = find(&format!("{}.{argument}", self.name));
        let found = own.or_else(|| find(argument).filter(|_| self.reads()));
        found.map(|(_, value)| value.as_str())
    }

    pub(super) fn value_flag(&self, argument: &str) -> String {
        // `repo_path` means the same to every reader, and `id` does not.
        let is_shared = self.reads() && words(argument).len() > 1;
        match self.kind == Callable::Template || is_shared {
            true => format!("--value {argument}=VALUE"),
            false => format!("--value {}.{argument}=VALUE", self.name),
        }
    }
}

fn prompt_schema(prompt: &Value) -> Value {
    let arguments = prompt["arguments"].as_array().into_iter().flatten();
    schema_of_texts(arguments.filter_map(|it| {
        Some((
            it["name"].as_str()?,
            it["required"] == true,
            &it["description"],
        ))
    }))
}

fn template_schema(template: &str) -> Value {
    let variables = uri_template::variables(template).into_iter();
    schema_of_texts(variables.map(|(name, is_required)| (name, is_required, &Value::Null)))
}

/// From each argument's name, whether it is required, and its description.
fn schema_of_texts<'a>(arguments: impl Iterator<Item = (&'a str, bool, &'a Value)>) -> Value {
    let (mut properties, mut required) = (Map::new(), Vec::new());
    for (name, is_required, description) in arguments {
        let description = description.as_str().unwrap_or_default();
        properties.insert(
            name.into(),
            json!({"type": "string", "description": description}),
        );
        required.extend(is_required.then_some(name));
    }
    json!({"type": "object", "properties": properties, "required": required})
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tool_is_called_only_as_the_flags_allow() {
        let (writes, exactly) = (
            Consent::Writes {
                is_named_exactly: false,
            },
            Consent::Writes {
                is_named_exactly: true,
            },
        );
        let [says_reads, says_writes, says_destroys, silent] = [
            json!({"readOnlyHint": true}),
            json!({"readOnlyHint": false}),
            json!({"destructiveHint": true}),
            json!({}),
        ];
        for (flags, name, hints, wanted) in [
            ("call", "get_a", &says_reads, Some(Consent::Reads)),
            ("call", "get_a", &silent, None),
            ("read=list_*", "get_a", &says_reads, Some(Consent::Reads)),
            ("read=get_*", "get_a", &silent, Some(Consent::Vouched)),
            ("read=get_a", "get_a", &says_writes, None),
            ("read=get_a", "get_a", &says_destroys, None),
            ("read=*", "delete_a", &silent, None),
            ("read=* write=add_*", "add_a", &silent, Some(writes.clone())),
            ("write=add_a", "get_a", &says_reads, None),
            ("write=*", "get_a", &says_reads, Some(Consent::Reads)),
            ("write=*", "reset", &says_writes, Some(writes)),
            ("call write=reset", "reset", &says_reads, Some(exactly)),
            (
                "call read=get_a write=get_a skip=*_a",
                "get_a",
                &says_reads,
                None,
            ),
        ] {
            let mut calls = Calls::default();
            for flag in flags.split(' ') {
                match flag.split_once('=') {
                    Some(("read", glob)) => calls.read_tools.push(glob.into()),
                    Some(("write", glob)) => calls.write_tools.push(glob.into()),
                    Some((_, glob)) => calls.skip_tools.push(glob.into()),
                    None => calls.call_tools = true,
                }
            }
            let definition = json!({"name": name, "annotations": hints});
            let consent = Rules::new(&calls)
                .offer(Callable::Tool, &definition)
                .unwrap()
                .consent;
            let consent = Some(consent).filter(|it| !matches!(it, Consent::Withheld(_)));
            assert_eq!(consent, wanted, "{flags} for {name} with {hints}");
        }
    }
}
