//! What a schema says of one place in a value. Whatever cannot be followed sets no limit.

use std::collections::{HashSet, VecDeque};
use std::ptr;

use regex::Regex;
use serde_json::Value;

use super::references::resolve;

const MAX_PARTS: usize = 32;
const MAX_CHOICES: usize = 32;
/// The most values that count as few.
const FEW: f64 = 1000.0;
/// JavaScript reads no greater integer exactly.
pub(super) const SAFE_INTEGER: f64 = 9_007_199_254_740_991.0;

/// The schemas that all apply to one value, gathered through `$ref`, `allOf`, and unions whose
/// only other branch is null.
#[derive(Clone)]
pub(crate) struct Node<'s> {
    root: &'s Value,
    /// The outermost comes first, since it has the description and the default.
    parts: Vec<&'s Value>,
    /// The branches of each union that is still open, without null.
    unions: Vec<Vec<&'s Value>>,
    has_null_branch: bool,
}

impl<'s> Node<'s> {
    pub(crate) fn new(root: &'s Value) -> Self {
        Self::empty(root).and([root])
    }

    fn empty(root: &'s Value) -> Self {
        Self {
            root,
            parts: Vec::new(),
            unions: Vec::new(),
            has_null_branch: false,
        }
    }

    /// The node of other parts of the same schema.
    pub(super) fn of(&self, schemas: impl IntoIterator<Item = &'s Value>) -> Self {
        Self::empty(self.root).and(schemas)
    }

    /// This node, where `schemas` apply too.
    pub(crate) fn and(mut self, schemas: impl IntoIterator<Item = &'s Value>) -> Self {
        let mut pending = VecDeque::from_iter(schemas);
        while let Some(part) = pending.pop_front().filter(|_| self.parts.len() < MAX_PARTS) {
            if part.is_null() || self.parts.iter().any(|it| ptr::eq(*it, part)) {
                continue;
            }
            self.parts.push(part);
            pending.extend(resolve(self.root, &part["$ref"]));
            pending.extend(list(&part["allOf"]));
            for union in [list(&part["anyOf"]), list(&part["oneOf"])] {
                let branches = Vec::from_iter(union.iter().filter(|it| it["type"] != "null"));
                self.has_null_branch |= branches.len() < union.len();
                match branches.len() {
                    0 | 1 => pending.extend(branches),
                    _ => self.unions.push(branches),
                }
            }
        }
        self
    }

    pub(super) fn parts(&self) -> &[&'s Value] {
        &self.parts
    }

    /// Every value that it has for a keyword.
    pub(super) fn all(&self, keyword: &str) -> impl Iterator<Item = &'s Value> {
        self.parts.iter().filter_map(move |part| part.get(keyword))
    }

    /// The outermost value of a keyword, or null.
    pub(crate) fn keyword(&self, keyword: &str) -> &'s Value {
        self.all(keyword).next().unwrap_or(&Value::Null)
    }

    /// One node for each way to take a branch of its unions. With no union, that is itself.
    pub(crate) fn choices(&self) -> Vec<Self> {
        let (mut choices, mut pending) = (Vec::new(), vec![self.clone()]);
        while let Some(mut node) = pending.pop().filter(|_| choices.len() < MAX_CHOICES) {
            match node.unions.pop().filter(|_| node.parts.len() < MAX_PARTS) {
                Some(branches) => {
                    let branches = branches.into_iter().take(MAX_CHOICES).rev();
                    pending.extend(branches.map(|branch| node.clone().and([branch])));
                }
                None => choices.push(node),
            }
        }
        choices
    }

    /// Whether it has this type, by `type` or else by its other keywords.
    pub(crate) fn is(&self, name: &str) -> bool {
        let has = |types: &Value, name: &str| types == name || list(types).contains(&name.into());
        let allows = |types| has(types, name) || (name == "integer" && has(types, "number"));
        let signs: &[&str] = match name {
            _ if !self.keyword("type").is_null() => {
                return self.all("type").any(|it| has(it, name)) && self.all("type").all(allows);
            }
            "object" => &["properties", "required"],
            "array" => &["items", "prefixItems"],
            _ => &[],
        };
        signs.iter().any(|sign| !self.keyword(sign).is_null())
    }

    pub(crate) fn is_numeric(&self) -> bool {
        self.is("integer") || self.is("number")
    }

    pub(crate) fn is_nullable(&self) -> bool {
        self.has_null_branch || self.is("null")
    }

    pub(crate) fn property(&self, name: &str) -> Self {
        self.of(self.parts.iter().flat_map(|part| {
            let patterns = part["patternProperties"].as_object().into_iter().flatten();
            let matching =
                patterns.filter(|(it, _)| Regex::new(it).is_ok_and(|it| it.is_match(name)));
            let mut own = Vec::from_iter(part["properties"].get(name));
            own.extend(matching.map(|(_, schema)| schema));
            match own.is_empty() {
                true => vec![&part["additionalProperties"]],
                false => own,
            }
        }))
    }

    pub(crate) fn has_property(&self, name: &str) -> bool {
        self.all("properties").any(|it| it.get(name).is_some())
    }

    pub(crate) fn properties(&self) -> impl Iterator<Item = (&'s str, Self)> + use<'s> {
        let members = self
            .all("properties")
            .filter_map(Value::as_object)
            .flatten();
        self.members(members.map(|(name, _)| name.as_str()).collect())
    }

    pub(crate) fn required(&self) -> impl Iterator<Item = (&'s str, Self)> + use<'s> {
        let names = self.all("required").flat_map(list);
        self.members(names.filter_map(Value::as_str).collect())
    }

    fn members(&self, names: Vec<&'s str>) -> impl Iterator<Item = (&'s str, Self)> + use<'s> {
        let (node, mut seen) = (self.clone(), HashSet::new());
        let names = names.into_iter().filter(move |name| seen.insert(*name));
        names.map(move |name| (name, node.property(name)))
    }

    /// How many items have a schema of their own, as in a tuple.
    pub(super) fn tuple_length(&self) -> usize {
        let tuples = self.all("prefixItems").chain(self.all("items"));
        tuples.map(|it| list(it).len()).max().unwrap_or(0)
    }

    pub(crate) fn item(&self, index: usize) -> Self {
        self.of(self.parts.iter().map(|part| match &part["items"] {
            Value::Array(tuple) => tuple.get(index).unwrap_or(&part["additionalItems"]),
            rest => part["prefixItems"].get(index).unwrap_or(rest),
        }))
    }

    /// Follows members and indices. In a union it takes the branch whose tag `sample` has.
    pub(crate) fn at(&self, sample: &Value, path: &[String]) -> Self {
        let Some((step, rest)) = path.split_first() else {
            return self.clone();
        };
        let index = step.parse::<usize>().ok().filter(|_| sample.is_array());
        let has_its_tags = |choice: &Self| {
            choice
                .properties()
                .all(|(name, member)| match member.listed()[..] {
                    [tag] => sample.get(name).is_none_or(|it| it == tag),
                    _ => true,
                })
        };
        let choice = self
            .choices()
            .into_iter()
            .rev()
            .max_by_key(|it| match index {
                Some(_) => (it.is("array"), false),
                None => (it.is("object") && has_its_tags(it), it.has_property(step)),
            });
        let choice = choice.as_ref().unwrap_or(self);
        match index {
            Some(index) => choice.item(index).at(&sample[index], rest),
            None => choice.property(step).at(&sample[step], rest),
        }
    }

    /// The values of its `enum` or `const`, or of its branches if each has some.
    pub(crate) fn listed(&self) -> Vec<&'s Value> {
        let own = |node: &Self| {
            let constants = node.all("const").map(std::slice::from_ref);
            let mut lists = constants.chain(node.all("enum").map(list));
            let mut values = Vec::from_iter(lists.next()?);
            lists.for_each(|other| values.retain(|it| other.contains(it)));
            Some(values)
        };
        let lists: Option<Vec<_>> = self.choices().iter().map(own).collect();
        lists.unwrap_or_default().concat()
    }

    /// The default, example or listed value that a caller would most likely send.
    pub(crate) fn suggested(&self) -> Option<&'s Value> {
        let given = self.parts.iter();
        let given = given.flat_map(|it| [&it["default"], &it["examples"][0], &it["example"]]);
        let is_usable =
            |it: &&Value| !it.is_null() && it.as_array().is_none_or(|it| !it.is_empty());
        given.chain(self.listed()).find(is_usable)
    }

    /// Every value that it allows, but for null, if they are few.
    pub(crate) fn few_values(&self) -> Option<Vec<Value>> {
        let listed = self.listed();
        if !listed.is_empty() {
            return Some(
                listed
                    .into_iter()
                    .filter(|it| !it.is_null())
                    .cloned()
                    .collect(),
            );
        }
        if self.is("boolean") {
            return Some(vec![false.into(), true.into()]);
        }
        let ([least, greatest], unit) = (self.bounds(), self.unit()?);
        let (first, last) = ((least? / unit).ceil(), (greatest? / unit).floor());
        let multiples = (first as i64..=last as i64).map(|it| number(it as f64 * unit));
        (last - first < FEW).then(|| multiples.collect())
    }

    /// The tightest value of a keyword such as `minLength` or `maxItems`.
    pub(crate) fn count(&self, keyword: &str) -> Option<usize> {
        let counts = self.all(keyword).filter_map(Value::as_u64);
        let counts = counts.map(|it| it.try_into().unwrap_or(usize::MAX));
        match keyword.starts_with("min") {
            true => counts.max(),
            false => counts.min(),
        }
    }

    /// The least and the greatest number that it allows, where it says so.
    pub(crate) fn bounds(&self) -> [Option<f64>; 2] {
        let all = |keyword| self.all(keyword).filter_map(Value::as_f64);
        let tightest = |closed, open, step: f64, pick: fn(f64, f64) -> f64| {
            all(closed)
                .chain(all(open).map(|it| it + step))
                .reduce(pick)
        };
        let span = tightest("maximum", "exclusiveMaximum", 0.0, f64::min).unwrap_or(f64::MAX)
            - tightest("minimum", "exclusiveMinimum", 0.0, f64::max).unwrap_or(f64::MIN);
        let step = match self.is("integer") {
            true => 1.0,
            false => (span / 8.0).min(self.unit().unwrap_or(1.0)).min(0.125),
        };
        [
            tightest("minimum", "exclusiveMinimum", step, f64::max),
            tightest("maximum", "exclusiveMaximum", -step, f64::min),
        ]
    }

    /// What each of its numbers is a multiple of.
    pub(super) fn unit(&self) -> Option<f64> {
        let unit = self.keyword("multipleOf").as_f64().filter(|it| *it > 0.0);
        unit.or(self.is("integer").then_some(1.0))
    }

    /// The nearest number that it allows.
    pub(crate) fn nearest(&self, wanted: f64) -> Value {
        let [least, greatest] = self.bounds();
        let least = least.unwrap_or(f64::MIN);
        let within = wanted.max(least).min(greatest.unwrap_or(f64::MAX));
        number(self.unit().map_or(within, |unit| {
            let below = (within / unit).floor() * unit;
            if below < least { below + unit } else { below }
        }))
    }
}

/// Whole where it can be, and without the noise that multiplying a fraction leaves.
pub(super) fn number(value: f64) -> Value {
    match value.fract() == 0.0 {
        true if value.abs() <= 2.0 * SAFE_INTEGER => (value as i64).into(),
        true => value.into(),
        false => format!("{value:.14e}").parse().unwrap_or(value).into(),
    }
}

pub(super) fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The JSON pointer for these members and indices.
pub(crate) fn pointer(path: &[String]) -> String {
    let escaped = |step: &String| format!("/{}", step.replace('~', "~0").replace('/', "~1"));
    path.iter().map(escaped).collect()
}
