//! Makes values within a schema, with a marker in each text that has room for one.

use rand::rngs::StdRng;
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{Rng, SeedableRng};
use serde_json::{Map, Value};

use super::marker::spellings;
use super::node::{Node, SAFE_INTEGER, list};
use super::text::{Style, TextLimits, text};

const MAX_ITEMS: usize = 100;
const MAX_OPTIONAL_MEMBERS: usize = 25;
/// Below this depth a value has only what it must have.
const FULL_DEPTH: usize = 4;
const MAX_DEPTH: usize = 12;
/// A value stops growing at about this many bytes, each part counting as [`PART_BYTES`] or more.
const MAX_BYTES: usize = 1 << 20;
const PART_BYTES: usize = 500;
const TRIES: usize = 32;

/// Gives the value for a place that is no array or object, by the name of the member that it is in.
type Given<'g, 's> = &'g mut dyn FnMut(&'s str, &Node<'s>) -> Option<Value>;

/// Its values keep to the common keywords. Whoever sends one has a validator confirm it.
pub(crate) struct Maker {
    rng: StdRng,
    style: Style,
    marker: String,
    /// How many texts it has made. Each after the first has its number behind the marker.
    texts: usize,
    bytes: usize,
    /// How many values it has picked from an `enum` or a `const`.
    pub(super) picks: usize,
}

impl Maker {
    /// `marker` is the text that it uses wherever any text will do.
    pub(crate) fn new(style: Style, seed: u64, marker: &str) -> Self {
        Self {
            rng: StdRng::seed_from_u64(seed),
            style,
            marker: marker.to_owned(),
            texts: 0,
            bytes: 0,
            picks: 0,
        }
    }

    pub(super) fn marker(&self) -> &str {
        &self.marker
    }

    /// The marker as `value` spells it, in lower case.
    pub(crate) fn mark_in(&self, value: &Value) -> Option<String> {
        let text = value.to_string();
        let spelling = spellings(&self.marker).find(|it| text.contains(it));
        spelling.map(|it| it.to_lowercase())
    }

    pub(crate) fn value(&mut self, node: &Node<'_>) -> Value {
        self.value_with("", node, &mut |_, _| None)
    }

    /// A value for the member `name`, with what is `given` wherever that has something.
    pub(crate) fn value_with<'s>(
        &mut self,
        name: &'s str,
        node: &Node<'s>,
        given: Given<'_, 's>,
    ) -> Value {
        self.bytes = 0;
        self.make(name, node, None, given, 0)
    }

    /// A value that keeps as much of `old` as the node allows.
    pub(super) fn adapt(&mut self, node: &Node<'_>, old: Option<&Value>) -> Value {
        self.bytes = 0;
        self.make("", node, old, &mut |_, _| None, 0)
    }

    /// A value that `is_wanted`, such as one unlike those that are taken. Where the node has few
    /// values, each of them is tried.
    pub(crate) fn find(
        &mut self,
        node: &Node<'_>,
        is_wanted: impl Fn(&Value) -> bool,
    ) -> Option<Value> {
        let made = (0..TRIES).map(|_| self.value(node)).find(&is_wanted);
        made.or_else(|| {
            let mut all = node.few_values()?;
            all.shuffle(&mut self.rng);
            all.into_iter().find(is_wanted)
        })
    }

    fn make<'s>(
        &mut self,
        name: &'s str,
        node: &Node<'s>,
        old: Option<&Value>,
        given: Given<'_, 's>,
        depth: usize,
    ) -> Value {
        self.bytes += PART_BYTES;
        if depth > MAX_DEPTH || self.bytes > MAX_BYTES {
            return Value::Null;
        }
        if let Some(old) = old.filter(|old| suits(node, old, FULL_DEPTH)) {
            return old.clone();
        }
        let choice = self.choose(node, depth);
        let is_leaf = !choice.is("array") && !choice.is("object");
        if let Some(value) = is_leaf.then(|| given(name, node)).flatten() {
            return value;
        }
        let suggested = node
            .suggested()
            .filter(|_| is_leaf && self.style == Style::Usual);
        let suggested = suggested.filter(|it| suits(node, it, 0));
        let mut listed = node.listed();
        listed.retain(|value| !value.is_null());
        if let Some(value) = suggested.or_else(|| listed.choose(&mut self.rng).copied()) {
            self.picks += 1;
            return value.clone();
        }
        match () {
            _ if choice.is("string") => self.text(&choice).into(),
            _ if choice.is_numeric() => self.number(&choice),
            _ if choice.is("boolean") => (self.is_full(0) && self.rng.random()).into(),
            _ if choice.is("array") => self.array(name, &choice, given, depth),
            _ if choice.is("object") => self.object(choice, old, given, depth),
            _ if choice.is("null") => Value::Null,
            _ => self.text(&choice).into(),
        }
    }

    /// Text is best, since it holds a marker. Deep down, any branch that ends the value is.
    fn choose<'s>(&mut self, node: &Node<'s>, depth: usize) -> Node<'s> {
        let mut choices = node.choices();
        if self.style != Style::Usual {
            choices.shuffle(&mut self.rng);
        }
        let goes_on = |it: &Node<'_>| depth > FULL_DEPTH && (it.is("array") || it.is("object"));
        let best = choices
            .into_iter()
            .min_by_key(|it| (!it.is("string"), goes_on(it)));
        best.unwrap_or_else(|| node.clone())
    }

    fn is_full(&self, depth: usize) -> bool {
        !matches!(self.style, Style::Usual | Style::Key) && depth < FULL_DEPTH
    }

    fn text(&mut self, node: &Node<'_>) -> String {
        self.texts += 1;
        let marker = match self.texts {
            1 => self.marker.clone(),
            number => format!("{}{number}", self.marker),
        };
        let text = text(node, self.style, &marker, &mut self.rng);
        self.bytes += text.len();
        text
    }

    fn number(&mut self, node: &Node<'_>) -> Value {
        let [least, greatest] = node.bounds();
        let (start, span) = match self.style {
            Style::Key => (1e6, 1e9),
            _ => (1.0, 99.0),
        };
        let high = greatest.unwrap_or(SAFE_INTEGER);
        let low = if high > start { start } else { high - span }.max(least.unwrap_or(f64::MIN));
        let low = if self.style == Style::Key {
            low.max(high.min(1.0))
        } else {
            low
        };
        let some = low + (self.rng.random::<f64>() * (high - low).min(span)).round();
        // Zero is what `if value:` drops. A bound that only says "any integer" is no edge.
        let edges = [least, greatest, Some(0.0), Some(some + 0.25)]
            .into_iter()
            .flatten();
        let edges: Vec<_> = edges.filter(|it| it.abs() < SAFE_INTEGER).collect();
        node.nearest(match self.style {
            Style::Usual => 1.0,
            Style::Plain | Style::Key => some,
            _ => *edges.choose(&mut self.rng).unwrap_or(&some),
        })
    }

    /// But for a tuple, it is sorted and has no repeats, since a server may keep it as a set.
    fn array<'s>(
        &mut self,
        name: &'s str,
        node: &Node<'s>,
        given: Given<'_, 's>,
        depth: usize,
    ) -> Value {
        let least = node.count("minItems").unwrap_or(0).min(MAX_ITEMS);
        let contained = node
            .all("contains")
            .next()
            .map_or(0, |_| node.count("minContains").unwrap_or(1));
        let wanted = match node.tuple_length() {
            0 => usize::from(depth <= FULL_DEPTH) + usize::from(self.is_full(depth)),
            length => length,
        };
        let count = wanted
            .max(least)
            .max(contained)
            .min(node.count("maxItems").unwrap_or(MAX_ITEMS));
        let is_a_set = node.keyword("uniqueItems") == true;
        let mut items = Vec::new();
        for attempt in 0..count + TRIES {
            if items.len() == count {
                break;
            }
            let is_contained = items.len() < contained;
            let item = node
                .item(items.len())
                .and(node.all("contains").filter(|_| is_contained));
            let value = self.make(name, &item, None, given, depth + 1);
            let is_needed = items.len() < least.max(node.tuple_length());
            if !items.contains(&value) || (is_needed && !is_a_set) {
                items.push(value);
            } else if is_needed {
                let others = item.few_values().unwrap_or_default();
                items.extend(others.into_iter().find(|it| !items.contains(it)));
            } else if attempt >= count {
                break;
            }
        }
        if node.tuple_length() == 0 {
            items.sort_by_key(|item| (item.as_i64(), item.to_string()));
        }
        items.into()
    }

    fn object<'s>(
        &mut self,
        node: Node<'s>,
        old: Option<&Value>,
        given: Given<'_, 's>,
        depth: usize,
    ) -> Value {
        let old = old.and_then(Value::as_object);
        let mut members = Map::new();
        let most = node.count("maxProperties").unwrap_or(usize::MAX);
        let least = node.count("minProperties").unwrap_or(0).min(MAX_ITEMS);
        let is_a_map =
            node.properties().next().is_none() && node.keyword("additionalProperties").is_object();
        let required = node.required().count();
        for (at, (name, member)) in node.required().chain(node.properties()).enumerate() {
            let old = old.and_then(|old| old.get(name));
            // A server may add the defaults of members that are left out.
            let is_wanted = self.is_full(depth) && members.len() < most.min(MAX_OPTIONAL_MEMBERS);
            let is_needed = at < required || old.is_some() || members.len() < least;
            if (is_needed || is_wanted) && !members.contains_key(name) {
                members.insert(name.into(), self.make(name, &member, old, given, depth + 1));
            }
        }
        let least = least
            .max(usize::from(is_a_map && self.is_full(depth)))
            .min(most);
        for _ in members.len()..least {
            let name = self.member_name(&node, None);
            let value = self.make("", &node.property(&name), None, given, depth + 1);
            members.insert(name, value);
        }
        self.meet_conditions(&node, members.into(), given, depth)
    }

    /// Adds and changes what the members that `object` has call for.
    pub(super) fn meet_conditions<'s>(
        &mut self,
        node: &Node<'s>,
        mut object: Value,
        given: Given<'_, 's>,
        depth: usize,
    ) -> Value {
        let (mut names, mut schemas) = (Vec::new(), Vec::new());
        for (_, needs) in dependencies(node).filter(|(name, _)| object.get(name).is_some()) {
            names.extend(list(needs).iter().filter_map(Value::as_str));
            schemas.push(needs);
        }
        for part in node.parts().iter().filter(|part| part.get("if").is_some()) {
            let holds = suits(&node.of([&part["if"]]), &object, FULL_DEPTH);
            schemas.push(&part[if holds { "then" } else { "else" }]);
        }
        let added = node.of(schemas.clone());
        names.extend(added.required().map(|(name, _)| name));
        names.extend(
            added
                .properties()
                .map(|(name, _)| name)
                .filter(|it| object.get(it).is_some()),
        );
        let node = node.clone().and(schemas);
        names.retain(|_| object.is_object());
        for name in names {
            object[name] = self.make(
                name,
                &node.property(name),
                object.get(name),
                given,
                depth + 1,
            );
        }
        object
    }

    /// A name for a member of a map, which matches `pattern` or else the map's first.
    pub(super) fn member_name(&mut self, map: &Node<'_>, pattern: Option<&str>) -> String {
        let names = map.of(map.all("propertyNames"));
        let patterns = map.keyword("patternProperties").as_object();
        let is_open = map.keyword("additionalProperties").is_object();
        let first = patterns
            .filter(|_| !is_open)
            .and_then(|it| it.keys().next());
        let sampled = pattern.or(first.map(String::as_str));
        let sampled = sampled.and_then(|it| TextLimits::of(&names).sample(it, &mut self.rng));
        let listed = names.listed();
        let listed = listed.choose(&mut self.rng).and_then(|it| it.as_str());
        sampled.or(listed.map(str::to_owned)).unwrap_or_else(|| {
            let style = std::mem::replace(&mut self.style, Style::Key);
            let name = self.text(&names);
            self.style = style;
            name
        })
    }
}

/// The members whose presence calls for a list of others, or for a schema.
pub(super) fn dependencies<'s>(node: &Node<'s>) -> impl Iterator<Item = (&'s String, &'s Value)> {
    let keywords = ["dependentRequired", "dependentSchemas", "dependencies"].into_iter();
    keywords
        .flat_map(|it| node.all(it))
        .filter_map(Value::as_object)
        .flatten()
}

impl Node<'_> {
    /// Whether `value` keeps to its common keywords. Only a validator knows for sure.
    pub(crate) fn allows_roughly(&self, value: &Value) -> bool {
        suits(self, value, FULL_DEPTH)
    }
}

/// Whether `value` keeps to the node's common keywords, looking `depth` levels into it.
pub(super) fn suits(node: &Node<'_>, value: &Value, depth: usize) -> bool {
    let suits_choice = |node: &Node<'_>| {
        let is = |name| node.keyword("type").is_null() || node.is(name);
        let has_size = |size, least, most| {
            (node.count(least).unwrap_or(0)..=node.count(most).unwrap_or(usize::MAX))
                .contains(&size)
        };
        let inner = |node: Node<'_>, value| depth == 0 || suits(&node, value, depth - 1);
        let listed = node.listed();
        match value {
            _ if node.parts().contains(&&Value::Bool(false)) => false,
            _ if !listed.is_empty() => listed.contains(&value),
            Value::Null => is("null") || node.is_nullable(),
            Value::Bool(_) => is("boolean"),
            Value::Number(number) => {
                let number = number.as_f64().unwrap_or_default();
                (is("number") || is("integer")) && node.nearest(number).as_f64() == Some(number)
            }
            Value::String(text) => is("string") && TextLimits::of(node).allow(text),
            Value::Array(items) => {
                is("array")
                    && has_size(items.len(), "minItems", "maxItems")
                    && (0..)
                        .zip(items)
                        .all(|(at, item)| inner(node.item(at), item))
            }
            Value::Object(members) => {
                is("object")
                    && has_size(members.len(), "minProperties", "maxProperties")
                    && node.required().all(|(name, _)| members.contains_key(name))
                    && members
                        .iter()
                        .all(|(name, it)| inner(node.property(name), it))
            }
        }
    };
    node.choices().iter().any(suits_choice)
}
