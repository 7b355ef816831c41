//! The arguments of a call that may write: marked values, and ids of things that this run made.

use serde_json::{Value, json};

use super::form::{Form, Place, get, strings};
use super::hosts::names_a_host;
use super::offer::{Consent, Gap, Offer};
use super::pool::telling_words;
use super::roles::Role;
use super::things::Thing;
use crate::schema::{Maker, Style, has_marker};
use crate::suites::checks::names::{Name, Verb, ends_in_any, has_any, words};

/// Words of a choice that widens what a call touches.
const WIDE: [&str; 10] = [
    "all",
    "everything",
    "any",
    "global",
    "recursive",
    "force",
    "overwrite",
    "replace",
    "cascade",
    "hard",
];
/// Words of a tool that acts on what is there, though it neither updates nor deletes by name.
const UNDOING: [&str; 11] = [
    "all", "archive", "cancel", "close", "complete", "disable", "mark", "move", "restore",
    "revert", "revoke",
];
/// Words of an argument that says why or by whom, and not what.
const ASIDES: [&str; 8] = [
    "reason",
    "confirm",
    "confirmation",
    "author",
    "actor",
    "by",
    "user",
    "agent",
];

/// Where a value comes from. Later ones tie a call more surely to this run's own things.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Source {
    Plain,
    /// It is marked, and says nothing of what the call touches.
    MarkedText,
    MarkedKey,
    Ours,
}

pub(super) struct Write {
    pub(super) arguments: Value,
    /// Whether it names one of the things that it was planned with.
    pub(super) names_the_thing: bool,
    /// Whether it has a new key, which need not be one that the tool accepts.
    pub(super) has_a_new_key: bool,
    /// Whether a fresh marker is among what selects, so that it may well match nothing.
    pub(super) has_a_fresh_key: bool,
    /// Nothing in it is marked, so it may touch anything.
    pub(super) is_bare: bool,
}

pub(super) struct Planner<'a> {
    pub(super) offer: &'a Offer,
    pub(super) form: &'a Form<'a>,
    /// The first that suits an argument is taken.
    pub(super) things: Vec<&'a Thing>,
    pub(super) marker: &'a str,
}

impl Planner<'_> {
    /// `is_lean` leaves out the optional texts that a tool may want in some form, if that is safe.
    pub(super) fn plan(&self, is_lean: bool) -> Result<Write, Gap> {
        let mut maker = Maker::new(Style::Key, 0, self.marker);
        let (mut arguments, mut sources, mut left_out) = (json!({}), Vec::new(), None);
        let verb = self.offer.meaning.verb;
        for (index, part) in self.form.parts.iter().enumerate() {
            if get(&arguments, &self.form.parts[part.parent].path).is_none() {
                continue;
            }
            let filled = Vec::from_iter(
                part.places
                    .iter()
                    .map(|place| self.fill(place, &mut maker).ok_or(place)),
            );
            // What is being added, or is named by our own id, needs no narrowing.
            let is_narrow = verb == Verb::Create || sources.contains(&Source::Ours);
            let is_wanted = |place: &Place<'_>| match place.role {
                _ if place.given.is_some() => true,
                Role::Choice if place.node.is("boolean") => false,
                Role::Text | Role::Path => true,
                Role::Key if ends_in_any(&place.name, &["name", "key"]) => true,
                Role::Key | Role::Other if self.ours(place).is_some() => true,
                Role::Other => !is_narrow || (!is_lean && place.is_text()),
                _ => !is_narrow,
            };
            if index > 0 && !part.places.is_empty() && !part.places.iter().any(is_wanted) {
                continue;
            }
            match filled.into_iter().collect::<Result<Vec<_>, _>>() {
                Ok(filled) => {
                    sources.extend(filled.iter().map(|(_, source)| *source));
                    part.add_to(&mut arguments, filled.into_iter().map(|(value, _)| value));
                }
                Err(place) if index == 0 => return Err(self.lacks(place)),
                Err(place) => left_out = left_out.or(Some(place)),
            }
        }
        let best = sources.iter().copied().max().unwrap_or(Source::Plain);
        let needed = match verb {
            Verb::Update | Verb::Delete => Source::MarkedKey,
            Verb::Create if self.may_replace() => Source::MarkedKey,
            Verb::Act | Verb::Unknown if has_any(&self.offer.name, &UNDOING) => Source::MarkedKey,
            _ => Source::MarkedText,
        };
        if best < needed
            && self.offer.consent
                != (Consent::Writes {
                    is_named_exactly: true,
                })
        {
            let reason = "not called, since nothing would keep it to this run's own data";
            return Err(Gap::new(
                reason,
                "--write-tool with its exact name, if it may change anything",
            ));
        }
        if let Some(place) = left_out.filter(|_| verb != Verb::Create && best < Source::Ours) {
            return Err(self.lacks(place));
        }
        let is_its = |thing: &&Thing| {
            let mut places = self
                .form
                .places()
                .filter_map(|it| Some((it, get(&arguments, &it.path)?)));
            places.any(|(place, value)| self.value_of(thing, place).as_ref() == Some(value))
        };
        Ok(Write {
            names_the_thing: self.things.iter().any(is_its),
            has_a_new_key: sources.contains(&Source::MarkedKey)
                && verb != Verb::Create
                && best < Source::Ours,
            has_a_fresh_key: sources.contains(&Source::MarkedKey),
            is_bare: best < needed,
            arguments,
        })
    }

    fn lacks(&self, place: &Place<'_>) -> Gap {
        let reason = format!(
            "not called, since this run has no `{}` of its own",
            place.name
        );
        Gap::new(reason, &self.offer.value_flag(&place.name))
    }

    fn fill(&self, place: &Place<'_>, maker: &mut Maker) -> Option<(Value, Source)> {
        let (node, creates) = (&place.node, self.offer.meaning.verb == Verb::Create);
        let plain = |value| Some((value, Source::Plain));
        if let Some(value) = &place.given {
            return plain(value.clone());
        }
        if let Some(value) = self.ours(place) {
            return Some((value, Source::Ours));
        }
        let default = Some(node.keyword("default")).filter(|it| !it.is_null());
        match place.role {
            Role::Unsafe | Role::Language(_) => None,
            Role::Choice if node.is("boolean") => plain(default.cloned().unwrap_or(false.into())),
            Role::Choice => plain(choices(place).into_iter().next()?),
            Role::Quantity | Role::Wait if creates || default.is_some() || self.has_a_thing() => {
                plain(default.cloned().unwrap_or_else(|| node.nearest(1.0)))
            }
            // A number this large is nothing's id.
            Role::Other if node.is_numeric() && creates => {
                plain(maker.value(node)).filter(|(it, _)| it.as_f64() >= Some(1e6))
            }
            _ if node.is_numeric() => None,
            // A date far ahead is nothing's key, but it is after everything.
            Role::Form(samples) if creates => match node.keyword("format").is_null() {
                true => plain(place.fit(&samples.first()?.replace("2025", "2099").into())?),
                false => plain(maker.value(node)),
            },
            Role::Form(_) => None,
            _ => {
                let value = match maker.value(node) {
                    Value::String(text)
                        if place.role == Role::Path
                            && !has_any(
                                &format!("{} {}", self.offer.name, place.name),
                                &["dir", "directory", "folder"],
                            ) =>
                    {
                        place
                            .fit(&format!("{text}.md").into())
                            .unwrap_or(text.into())
                    }
                    // No mail can reach this domain.
                    Value::String(text)
                        if text.contains('@') || ends_in_any(&place.name, &["email"]) =>
                    {
                        format!(
                            "{}@example.invalid",
                            text.split('@').next().unwrap_or_default()
                        )
                        .into()
                    }
                    other => other,
                };
                let is_a_date = node
                    .keyword("format")
                    .as_str()
                    .is_some_and(|it| it.starts_with("date"));
                match has_marker(&value.to_string(), self.marker) {
                    _ if strings(&value).into_iter().any(names_a_host) => None,
                    true => Some((value, self.strength(place))),
                    false => {
                        plain(value).filter(|(it, _)| creates && (is_a_date || *it == json!({})))
                    }
                }
            }
        }
    }

    /// Such a tool puts its text in the place of another, unless it is given a new key.
    fn may_replace(&self) -> bool {
        has_any(&self.offer.name, &["put", "write", "upsert"])
            || has_any(&self.offer.description, &["overwrite", "replace"])
    }

    fn has_a_thing(&self) -> bool {
        self.form.parts[0]
            .places
            .iter()
            .any(|place| self.ours(place).is_some())
    }

    /// How far a marker in this place keeps the call from what was there before.
    fn strength(&self, place: &Place<'_>) -> Source {
        let selects = match self.offer.meaning.verb {
            // A setter's `name` is a new value for the one thing that there is.
            Verb::Update => {
                place.role == Role::Path
                    || (place.role == Role::Key && !ends_in_any(&place.name, &["name"]))
            }
            Verb::Delete => {
                place.role.refers()
                    || has_any(
                        &place.name,
                        &["query", "search", "title", "text", "content"],
                    )
            }
            Verb::Create if has_any(&place.name, &["title"]) => true,
            _ => matches!(place.role, Role::Key | Role::Path),
        };
        match () {
            _ if has_any(&place.name, &ASIDES) && self.offer.meaning.verb != Verb::Create => {
                Source::Plain
            }
            _ if selects => Source::MarkedKey,
            _ => Source::MarkedText,
        }
    }

    fn ours(&self, place: &Place<'_>) -> Option<Value> {
        self.things
            .iter()
            .find_map(|thing| self.value_of(thing, place))
    }

    /// What names `thing` in this place, if the place is for such a thing.
    fn value_of(&self, thing: &Thing, place: &Place<'_>) -> Option<Value> {
        let (name, meaning) = (words(&place.name), &self.offer.meaning);
        let (head, own) = (name.last()?, telling_words(&name));
        let is_new = ["new", "destination", "dest"]
            .iter()
            .any(|it| name.contains(&(*it).into()));
        let is_a_key = place.role.refers() || (head == "title" && meaning.verb == Verb::Delete);
        let subject = own.last().or(meaning.thing());
        let is_its_kind = subject.is_some() && subject == thing.noun.as_ref();
        // What a tool creates gets a new name.
        let is_being_made = meaning.verb == Verb::Create && subject == meaning.thing();
        if !is_a_key || is_new || is_being_made || thing.is_deleted {
            return None;
        }
        let named = |wanted: &str| {
            thing
                .names
                .iter()
                .find(|(key, _)| key == wanted)
                .map(|(_, it)| it)
        };
        // A short id may be another kind of thing's too.
        let is_unique =
            |id: &&Value| id.as_str().is_some_and(|it| it.len() >= 20) && subject.is_none();
        let id = thing.id.as_ref().filter(|id| is_its_kind || is_unique(id));
        let value = match head.as_str() {
            "id" | "uuid" | "guid" => named("id").filter(|_| is_its_kind).or(id),
            "index" | "idx" | "position" | "row" | "number" => None,
            "source" | "from" | "to" => named("name").or(named("path")),
            _ if is_its_kind && own.last() == Some(head) => named("name").or(id),
            _ if is_its_kind || place.role == Role::Path || subject.is_none() => named(head),
            _ => None,
        };
        place.fit(value?)
    }
}

/// The values that a write may take in such a place, with the default first.
pub(super) fn choices(place: &Place<'_>) -> Vec<Value> {
    let is_an_action = has_any(
        &place.name,
        &["action", "operation", "op", "command", "method"],
    );
    let is_wide = |it: &str| {
        it == "*" || has_any(it, &WIDE) || (is_an_action && Name::new(it).verb == Verb::Delete)
    };
    let mut listed = Vec::from_iter(place.node.listed().into_iter().cloned());
    listed.retain(|it| {
        !it.is_null()
            && !it.is_boolean()
            && !it
                .as_str()
                .is_some_and(|it| is_wide(it) || names_a_host(it))
    });
    listed.sort_by_key(|it| it != place.node.keyword("default"));
    listed
}
