//! An input schema taken apart: what a call must have, what it may add, and each place for a value.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::offer::Offer;
use super::roles::{Role, WORD};
use crate::config::Calls;
use crate::schema::{Maker, Node, Style, children};

const MAX_OPTIONAL: usize = 48;
const MAX_PLACES: usize = 64;
/// Optional members below this many steps are left out.
const MAX_DEPTH: usize = 4;

/// Members and indices, from the top of the arguments.
pub(super) type Path = Vec<String>;

/// Where one value goes.
pub(super) struct Place<'s> {
    pub(super) path: Path,
    /// That of the member that it is, or is an item of.
    pub(super) name: String,
    pub(super) node: Node<'s>,
    pub(super) role: Role,
    /// A value that the schema allows.
    pub(super) made: Value,
    /// By the user.
    pub(super) given: Option<Value>,
}

/// The arguments that a call must have, or one optional member with what that must have.
pub(super) struct Part<'s> {
    pub(super) path: Path,
    pub(super) node: Node<'s>,
    skeleton: Value,
    pub(super) places: Vec<Place<'s>>,
    /// The part that it is a member of.
    pub(super) parent: usize,
}

pub(super) struct Form<'s> {
    /// The first is the required one, and each comes after its parent.
    pub(super) parts: Vec<Part<'s>>,
    /// The strings that the schema gives as a choice or a default, which are the author's own.
    pub(super) own_words: HashSet<&'s str>,
}

impl<'s> Form<'s> {
    pub(super) fn new(offer: &'s Offer, calls: &Calls) -> Self {
        let root = Node::new(&offer.schema);
        let mut pending = vec![(Path::new(), root.clone(), 0)];
        let mut parts = Vec::new();
        while let Some((path, node, parent)) = pending.get(parts.len()).cloned() {
            let skeleton = match Maker::new(Style::Usual, 0, WORD).value(&node) {
                made if path.is_empty() && !made.is_object() => json!({}),
                made => made,
            };
            let mut walk = Walk {
                offer,
                calls,
                places: Vec::new(),
                optional: Vec::new(),
            };
            walk.visit(
                &node,
                &skeleton,
                &path,
                path.last().map_or("", String::as_str),
            );
            let room = (1 + MAX_OPTIONAL).saturating_sub(pending.len());
            let optional = walk.optional.into_iter().take(room);
            pending.extend(optional.map(|(path, node)| (path, node, parts.len())));
            parts.push(Part {
                path,
                node,
                skeleton,
                places: walk.places,
                parent,
            });
        }
        let places = parts.iter().flat_map(|part| &part.places);
        let own = places.flat_map(|it| {
            it.node
                .listed()
                .into_iter()
                .chain([it.node.keyword("default")])
        });
        let own_words = own.filter_map(Value::as_str).collect();
        Self { parts, own_words }
    }

    pub(super) fn places(&self) -> impl Iterator<Item = &Place<'s>> {
        self.parts.iter().flat_map(|part| &part.places)
    }

    /// The part at `index` and those that it is inside, outermost first.
    pub(super) fn lineage(&self, index: usize) -> Vec<usize> {
        let parent = |index: &usize| (*index > 0).then(|| self.parts[*index].parent);
        let mut lineage = Vec::from_iter(std::iter::successors(Some(index), parent));
        lineage.reverse();
        lineage
    }
}

impl Part<'_> {
    pub(super) fn name(&self) -> &str {
        self.path.last().map_or("", String::as_str)
    }

    /// Puts it into `arguments`, with one of `values` in each of its places.
    pub(super) fn add_to(&self, arguments: &mut Value, values: impl IntoIterator<Item = Value>) {
        set(arguments, &self.path, self.skeleton.clone());
        for (place, value) in self.places.iter().zip(values) {
            set(arguments, &place.path, value);
        }
    }
}

impl Place<'_> {
    /// `value` in this place's type, if the schema allows it here.
    pub(super) fn fit(&self, value: &Value) -> Option<Value> {
        let converted = match value {
            Value::Number(number) => Some(number.to_string().into()),
            Value::String(text) => text.parse::<serde_json::Number>().ok().map(Value::from),
            _ => None,
        };
        [value.clone()]
            .into_iter()
            .chain(converted)
            .find(|it| self.node.allows_roughly(it))
    }

    pub(super) fn is_text(&self) -> bool {
        self.made.is_string() && self.role != Role::Choice
    }
}

struct Walk<'a, 's> {
    offer: &'a Offer,
    calls: &'a Calls,
    places: Vec<Place<'s>>,
    optional: Vec<(Path, Node<'s>)>,
}

impl<'s> Walk<'_, 's> {
    fn visit(&mut self, node: &Node<'s>, value: &Value, path: &Path, name: &str) {
        let is_a_member = path.last().is_some_and(|last| last == name);
        let given = self.offer.given(self.calls, name).filter(|_| is_a_member);
        let given = given.map(|text| parse(text, value));
        let below = |step: &str| [&path[..], &[step.to_owned()]].concat();
        let choice = node.choices().into_iter().find(|it| it.is("object"));
        let members = Vec::from_iter(choice.iter().flat_map(Node::properties));
        let is_a_leaf =
            children(value).next().is_none() && (members.is_empty() || !value.is_object());
        if !path.is_empty() && (is_a_leaf || given.is_some()) {
            let place = Place {
                path: path.clone(),
                name: name.to_owned(),
                node: node.clone(),
                role: Role::of(name, node, self.offer),
                made: value.clone(),
                given,
            };
            // Places past the limit would keep what the schema suggests, which may not be safe to send.
            let is_too_many = self.places.len() >= MAX_PLACES;
            let role = if is_too_many {
                Role::Unsafe
            } else {
                place.role
            };
            self.places
                .extend((self.places.len() <= MAX_PLACES).then_some(Place { role, ..place }));
            return;
        }
        for (at, item) in value.as_array().into_iter().flatten().enumerate() {
            let path = below(&at.to_string());
            self.visit(&node.at(value, &path[path.len() - 1..]), item, &path, name);
        }
        let Some(object) = value.as_object() else {
            return;
        };
        for (name, member) in object {
            self.visit(
                &node.at(value, std::slice::from_ref(name)),
                member,
                &below(name),
                name,
            );
        }
        let absent = members
            .into_iter()
            .filter(|(name, _)| !object.contains_key(*name) && path.len() < MAX_DEPTH);
        self.optional
            .extend(absent.map(|(name, member)| (below(name), member)));
    }
}

/// The text of a `--value`, in the type of `sample`. One item will do for a list.
fn parse(text: &str, sample: &Value) -> Value {
    match (sample, serde_json::from_str(text)) {
        (Value::String(_), _) => text.into(),
        (Value::Array(_), Ok(list @ Value::Array(_))) => list,
        (Value::Array(items), _) => json!([parse(text, items.first().unwrap_or(&json!("")))]),
        (_, parsed) => parsed.unwrap_or_else(|_| text.into()),
    }
}

pub(super) fn get<'v>(arguments: &'v Value, path: &[String]) -> Option<&'v Value> {
    arguments.pointer(&crate::schema::pointer(path))
}

/// Does nothing if there is no object or item to hold it.
pub(super) fn set(arguments: &mut Value, path: &[String], value: Value) {
    if let Some(old) = arguments.pointer_mut(&crate::schema::pointer(path)) {
        *old = value;
    } else if let Some((name, object)) = holder(arguments, path) {
        object.insert(name.clone(), value);
    }
}

pub(super) fn with(arguments: &Value, path: &[String], value: Value) -> Value {
    let mut arguments = arguments.clone();
    set(&mut arguments, path, value);
    arguments
}

pub(super) fn without(arguments: &Value, path: &[String]) -> Value {
    let mut arguments = arguments.clone();
    if let Some((name, object)) = holder(&mut arguments, path) {
        object.remove(name);
    }
    arguments
}

fn holder<'v, 'p>(
    arguments: &'v mut Value,
    path: &'p [String],
) -> Option<(&'p String, &'v mut serde_json::Map<String, Value>)> {
    let (name, above) = path.split_last()?;
    Some((
        name,
        arguments
            .pointer_mut(&crate::schema::pointer(above))?
            .as_object_mut()?,
    ))
}

/// Every string in `value`.
pub(super) fn strings(value: &Value) -> Vec<&str> {
    let inner = children(value).flat_map(strings);
    value.as_str().into_iter().chain(inner).collect()
}
