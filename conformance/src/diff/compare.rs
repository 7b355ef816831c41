//! Sorts the changes between two snapshots by what they do to a client of the old one.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::changes::Impact::{self, Breaking, Compatible, Unclassified};
use super::changes::{Change, Changes, show, transition};
use super::schema::{self, Flow};
use super::snapshot::{Items, Object, Snapshot, View};
use crate::model::Revision;
use crate::secret::{Scrubber, Token};

/// Each hint, with the value that promises most. The other is its default.
const PROMISES: [(&str, bool); 4] = [
    ("readOnlyHint", true),
    ("destructiveHint", false),
    ("idempotentHint", true),
    ("openWorldHint", false),
];

pub(crate) fn compare(old: &Snapshot, new: &Snapshot) -> Changes {
    let mut server = Comparison::default();
    // The oldest is tried only on a server that speaks no other, so a newer one says nothing of it.
    let is_compared =
        |it: &&String| *it != Revision::V2024_11_05.as_str() || new.revisions.contains(it);
    server.presence(
        "revision",
        &old.revisions.iter().filter(is_compared).cloned().collect(),
        &new.revisions.iter().cloned().collect(),
    );

    let mut by_token = Vec::new();
    for (token, name) in [(Token::Read, "read"), (Token::Write, "write")] {
        server.subject = format!("token {name}");
        match (old.view(token), new.view(token)) {
            (Some(old), Some(new)) => by_token.push((name, Comparison::of(old, new))),
            (Some(_), None) => server.add(
                Unclassified,
                "",
                format!(
                    "not compared, since only OLD has its listings. Set {} for NEW",
                    token.variable()
                ),
            ),
            (None, Some(_)) => server.add(
                Compatible,
                "",
                "not compared, since only NEW has its listings",
            ),
            (None, None) => {}
        }
    }

    let mut changes = server.changes;
    for (name, found) in &by_token {
        changes.extend(found.iter().map(|change| {
            Change {
                token: by_token
                    .iter()
                    .any(|(_, other)| !other.contains(change))
                    .then_some(*name),
                ..change.clone()
            }
        }));
    }
    Changes {
        list: changes.into_iter().collect(),
        ignored: 0,
    }
}

#[derive(Default)]
struct Comparison {
    changes: BTreeSet<Change>,
    /// What the next changes are about.
    subject: String,
}

impl Comparison {
    fn of(old: &View, new: &View) -> BTreeSet<Change> {
        let mut comparison = Self::default();
        comparison.presence(
            "capability",
            &capabilities(&old.capabilities),
            &capabilities(&new.capabilities),
        );
        comparison.items("tool", &old.tools, &new.tools);
        comparison.items("resource", &old.resources, &new.resources);
        let renamed = comparison.match_templates(&old.resource_templates, &new.resource_templates);
        comparison.items("template", &renamed, &new.resource_templates);
        comparison.items("prompt", &old.prompts, &new.prompts);
        comparison.changes
    }

    fn add(&mut self, impact: Impact, at: &str, detail: impl AsRef<str>) {
        let printable = |text| Scrubber::default().line(text);
        self.changes.insert(Change {
            impact,
            subject: printable(&self.subject),
            at: printable(at),
            detail: printable(detail.as_ref()),
            token: None,
        });
    }

    fn presence(&mut self, kind: &str, old: &BTreeSet<String>, new: &BTreeSet<String>) {
        for name in old.symmetric_difference(new) {
            self.subject = format!("{kind} {name}");
            if old.contains(name) {
                self.add(Breaking, "", "removed");
            } else {
                self.add(Compatible, "", "added");
            }
        }
    }

    fn items(&mut self, kind: &str, old: &Items, new: &Items) {
        self.presence(
            kind,
            &old.keys().cloned().collect(),
            &new.keys().cloned().collect(),
        );
        for (name, old) in old {
            let Some(new) = new.get(name) else { continue };
            self.subject = format!("{kind} {name}");
            for (member, old, new) in changed_members(old, new) {
                self.member(kind, member, old, new);
            }
        }
    }

    fn member(&mut self, kind: &str, member: &str, old: &Value, new: &Value) {
        let from_to = || transition(member, &show(old), &show(new));
        match (kind, member) {
            _ if fits(kind, member, old) && !fits(kind, member, new) => {
                let detail = match new {
                    Value::Null => format!("{member} is now null or absent, but is required"),
                    _ => format!(
                        "{member} is now {}, which is of the wrong JSON type",
                        show(new)
                    ),
                };
                self.add(Breaking, "", detail)
            }
            // What clients made of the old one is not known.
            ("tool", "inputSchema" | "outputSchema")
                if [old, new].iter().any(|it| !it.is_object() && !it.is_null()) =>
            {
                self.add(Unclassified, "", from_to())
            }
            (_, "description" | "icons" | "name" | "title")
            | ("resource" | "template", "annotations") => {
                self.add(Compatible, "", format!("{member} changed"))
            }
            (_, "mimeType") | ("tool", "outputSchema") if old.is_null() => {
                self.add(Compatible, "", format!("{member} added"))
            }
            (_, "mimeType") if media_type(old) == media_type(new) => {}
            (_, "mimeType") => self.add(Breaking, "", from_to()),
            ("tool", "inputSchema") => self.input_schema(old, new),
            ("tool", "outputSchema") if new.is_null() => {
                self.add(Breaking, "", "outputSchema removed")
            }
            ("tool", "outputSchema") => self.schema("output", Flow::Output, old, new),
            ("tool", "annotations" | "execution") => match (object(old), object(new)) {
                (Some(old), Some(new)) if member == "execution" => self.execution(&old, &new),
                (Some(old), Some(new)) => self.hints(&old, &new),
                _ => self.add(Unclassified, "", from_to()),
            },
            ("prompt", "arguments") => match (arguments_as_schema(old), arguments_as_schema(new)) {
                (Some(old), Some(new)) => self.schema("arguments", Flow::Input, &old, &new),
                _ => self.add(Unclassified, "", from_to()),
            },
            _ if object(old).is_some() && object(old) == object(new) => {}
            _ => self.add(Unclassified, "", from_to()),
        }
    }

    fn input_schema(&mut self, old: &Value, new: &Value) {
        if old.is_null() {
            self.add(Compatible, "", "inputSchema added");
        }
        // The arguments are an object either way, but clients check that the schema says so.
        if old["type"] == "object" && new.get("type").is_none() {
            self.add(
                Breaking,
                "input",
                r#"type was "object", is now unset, but is required"#,
            );
        }
        let anything = json!({});
        let old = if old.is_null() { &anything } else { old };
        self.schema("input", Flow::Input, old, new);
    }

    fn schema(&mut self, root: &str, flow: Flow, old: &Value, new: &Value) {
        for (impact, path, detail) in schema::compare(old, new, flow) {
            self.add(impact, &format!("{root}{path}"), detail);
        }
    }

    /// Clients skip asking their user on the strength of these, so withdrawing one breaks them.
    fn hints(&mut self, old: &Object, new: &Object) {
        for (member, _, _) in changed_members(old, new) {
            if PROMISES.iter().all(|(hint, _)| *hint != member) {
                let impact = if member == "title" {
                    Compatible
                } else {
                    Unclassified
                };
                self.add(impact, "annotations", format!("{member} changed"));
            }
        }
        for (hint, best) in PROMISES {
            let is = |hints: &Object, hint, value: bool| {
                hints.get(hint).is_some_and(|given| *given == value)
            };
            // A tool that only reads destroys nothing, and can be repeated.
            let promises = |hints| {
                is(hints, hint, best)
                    || (hint != "openWorldHint" && is(hints, "readOnlyHint", true))
            };
            let follows_read_only = hint != "readOnlyHint"
                && hint != "openWorldHint"
                && is(old, "readOnlyHint", true) != is(new, "readOnlyHint", true);
            if promises(old) != promises(new) && !follows_read_only {
                let (impact, now) = if promises(new) {
                    (Compatible, best)
                } else {
                    (Breaking, !best)
                };
                self.add(
                    impact,
                    "annotations",
                    transition(hint, &(!now).to_string(), &now.to_string()),
                );
            }
        }
    }

    fn execution(&mut self, old: &Object, new: &Object) {
        for (member, old, new) in changed_members(old, new) {
            let is_default = |value: &Value| value.is_null() || value == "forbidden";
            let impact = match member {
                "taskSupport" if is_default(old) && is_default(new) => continue,
                "taskSupport" if new == "optional" => Compatible,
                "taskSupport" => Breaking,
                _ => Unclassified,
            };
            self.add(
                impact,
                "execution",
                transition(member, &show(old), &show(new)),
            );
        }
    }

    /// The old templates, each under its new spelling if only the names of its variables changed.
    fn match_templates(&mut self, old: &Items, new: &Items) -> Items {
        let mut matched = old.clone();
        for (template, item) in old
            .iter()
            .filter(|(template, _)| !new.contains_key(*template))
        {
            let mut added = new.keys().filter(|other| !matched.contains_key(*other));
            if let Some(twin) = added.find(|other| without_names(other) == without_names(template))
            {
                self.subject = format!("template {twin}");
                self.add(
                    Compatible,
                    "",
                    format!("matches the same URIs as {template}, which it replaces"),
                );
                matched.remove(template);
                matched.insert(twin.clone(), item.clone());
            }
        }
        matched
    }
}

/// Whether the member has the JSON type that the protocol gives it. Clients refuse any other.
fn fits(kind: &str, member: &str, value: &Value) -> bool {
    match (kind, member) {
        ("tool", "inputSchema") => value.is_object(),
        (_, "name") => value.is_string(),
        _ if value.is_null() => true,
        (_, "description" | "title") | ("resource" | "template", "mimeType") => value.is_string(),
        (_, "icons") | ("prompt", "arguments") => value.is_array(),
        (_, "_meta")
        | ("tool", "outputSchema" | "execution")
        | ("tool" | "resource" | "template", "annotations") => value.is_object(),
        _ => true,
    }
}

/// An absent member is null.
fn changed_members<'o>(
    old: &'o Object,
    new: &'o Object,
) -> impl Iterator<Item = (&'o str, &'o Value, &'o Value)> {
    let names: BTreeSet<_> = old.keys().chain(new.keys()).collect();
    let get = |object: &'o Object, name: &str| object.get(name).unwrap_or(&Value::Null);
    let members = names
        .into_iter()
        .map(move |name| (name.as_str(), get(old, name), get(new, name)));
    members.filter(|(_, old, new)| old != new)
}

/// Null is the empty object.
fn object(value: &Value) -> Option<Object> {
    value
        .as_object()
        .cloned()
        .or_else(|| value.is_null().then(Object::new))
}

/// The dotted path of everything that is switched on.
fn capabilities(declared: &Object) -> BTreeSet<String> {
    let mut paths = BTreeSet::new();
    for (name, value) in declared {
        let inner = value.as_object().map(capabilities).unwrap_or_default();
        // These two only hold others, so that an empty one offers nothing.
        let is_folder = matches!(name.as_str(), "experimental" | "extensions");
        match value {
            Value::Null | Value::Bool(false) => {}
            Value::Object(_) if is_folder => {}
            Value::Object(_) | Value::Bool(true) => paths.extend([name.clone()]),
            setting => paths.extend([format!("{name}={setting}")]),
        }
        paths.extend(inner.iter().map(|path| format!("{name}.{path}")));
    }
    paths
}

fn media_type(value: &Value) -> Option<String> {
    let text = value.as_str()?.to_ascii_lowercase().replace(' ', "");
    Some(text.trim_end_matches(";charset=utf-8").to_owned())
}

/// A prompt's arguments are a flat object of strings. None if they are malformed.
fn arguments_as_schema(arguments: &Value) -> Option<Value> {
    let (mut properties, mut required) = (Object::new(), Vec::new());
    let listed = if arguments.is_null() {
        &Vec::new()
    } else {
        arguments.as_array()?
    };
    for argument in listed {
        let mut rest = argument.as_object()?.clone();
        rest.retain(|_, value| !value.is_null());
        let name = rest.remove("name")?.as_str()?.to_owned();
        if rest
            .remove("required")
            .map_or(Some(false), |flag| flag.as_bool())?
        {
            required.push(name.clone());
        }
        properties.insert(name, rest.into());
    }
    Some(json!({"properties": properties, "required": required}))
}

/// A URI template less the names that do not appear in its URIs, as those after `?` do.
fn without_names(template: &str) -> String {
    let pieces = template
        .split_inclusive('{')
        .map(|piece| match piece.split_once('}') {
            Some((expression, rest))
                if !expression.starts_with(['?', '&', ';']) && !expression.contains(':') =>
            {
                expression.replace(|c: char| c.is_alphanumeric() || c == '_', "") + "}" + rest
            }
            _ => piece.to_owned(),
        });
    pieces.collect()
}
