//! A whole schema: its references, and the unfolding of its combinators.

use std::cell::{Cell, RefCell};
use std::collections::{HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ptr;

use serde_json::Value;

use super::keywords::{Role, is_schema, role};
use crate::diff::snapshot::Object;
use crate::schema::{children, resolve, size};

/// Beyond one for each JSON value in the document.
const MAX_ALTERNATIVES: usize = 1024;
pub(super) const MAX_UNFOLDING_DEPTH: usize = 32;
/// A schema of a few lines can unfold without end, so all work draws on an allowance of steps.
const BASE_STEPS: usize = 300_000;
const STEPS_PER_VALUE: usize = 200;
/// Matching a value against a pattern costs about this many steps.
const MATCH_STEPS: usize = 100;

/// Schemas that all apply to one value. None at all allows anything.
pub(super) type AllOf<'s> = Vec<&'s Value>;
/// The schema objects that apply if one branch of each union is taken.
type Alternative<'s> = Vec<&'s Object>;

pub(super) struct Document<'s> {
    pub(super) root: &'s Value,
    /// It has an inner `$id`, which changes what `#` means.
    has_inner_base: bool,
    /// It has that or an anchor, so a reference that is not followed may still point into it.
    has_named_parts: bool,
    /// How many JSON values it holds.
    size: usize,
    steps_left: Cell<usize>,
    /// These three remember, by address, what every branch of a union may ask about a shared part.
    lists: RefCell<HashMap<*const [Value], HashSet<&'s Value>>>,
    spellings: RefCell<HashMap<*const Object, u64>>,
    sameness: RefCell<HashMap<[*const Value; 2], bool>>,
}

impl<'s> Document<'s> {
    pub(super) fn new(root: &'s Value) -> Self {
        let has_inner_base = children(root).any(|child| holds(child, &["$id"]));
        let size = size(root);
        Self {
            root,
            has_inner_base,
            has_named_parts: has_inner_base
                || root["$id"].is_string()
                || holds(root, &["$anchor", "$dynamicAnchor"]),
            size,
            steps_left: Cell::new(BASE_STEPS + size * STEPS_PER_VALUE),
            lists: RefCell::default(),
            spellings: RefCell::default(),
            sameness: RefCell::default(),
        }
    }

    /// None once the allowance is used up.
    pub(super) fn spend(&self, steps: usize) -> Option<()> {
        let left = self.steps_left.get().checked_sub(steps);
        self.steps_left.set(left.unwrap_or(0));
        left.map(drop)
    }

    /// Follows a JSON pointer into this document. Nothing is ever fetched.
    pub(super) fn resolve(&self, reference: &Value) -> Option<&'s Value> {
        let is_pointer = reference == "#" || reference.as_str()?.starts_with("#/");
        resolve(self.root, reference)
            .filter(|it| is_pointer && !self.has_inner_base && is_schema(it))
    }

    /// Whether it is a pointer into this document, with no schema at its end.
    pub(super) fn leads_nowhere(&self, reference: &Value) -> bool {
        let is_pointer = reference.as_str().is_some_and(|it| it.starts_with("#/"));
        is_pointer && !self.has_inner_base && self.resolve(reference).is_none()
    }

    pub(super) fn lists(&self, list: &'s [Value], value: &Value) -> bool {
        if let [only] = list {
            return only == value;
        }
        let mut lists = self.lists.borrow_mut();
        let set = lists.entry(ptr::from_ref(list));
        set.or_insert_with(|| list.iter().collect()).contains(value)
    }

    /// A hash of the limits in `part`, and 0 if it has none.
    pub(super) fn spelling(&self, part: &'s Object) -> u64 {
        let hash = |member: (&String, &Value)| {
            let mut hasher = DefaultHasher::new();
            member.hash(&mut hasher);
            hasher.finish()
        };
        let limits = part
            .iter()
            .filter(|(key, value)| matches!(role(key, value), Role::Limits | Role::Opaque(_)));
        let mut spellings = self.spellings.borrow_mut();
        let spelling = spellings.entry(ptr::from_ref(part));
        *spelling.or_insert_with(|| limits.map(hash).fold(0, u64::wrapping_add))
    }

    /// What `schemas` allow together, as a union. None if that is too much to spell out.
    pub(super) fn alternatives(&self, schemas: &[&'s Value]) -> Option<Vec<Alternative<'s>>> {
        let mut alternatives = vec![Vec::new()];
        for schema in schemas {
            alternatives = self.product(&alternatives, &self.unfold(schema, 0)?)?;
        }
        for parts in &alternatives {
            self.spend(1 + listing_steps(parts))?;
        }
        Some(alternatives)
    }

    fn unfold(&self, schema: &'s Value, depth: usize) -> Option<Vec<Alternative<'s>>> {
        let object = match schema {
            _ if depth > MAX_UNFOLDING_DEPTH => return None,
            Value::Object(object) => object,
            Value::Bool(true) | Value::Null => return Some(vec![Vec::new()]),
            Value::Bool(false) => return Some(Vec::new()),
            _ => return None,
        };
        // How zod spells "nothing".
        if object
            .get("not")
            .and_then(Value::as_object)
            .is_some_and(Object::is_empty)
        {
            return Some(Vec::new());
        }
        self.spend(1 + object.len())?;
        let branches = |keyword| object.get(keyword).and_then(Value::as_array);
        let mut alternatives = vec![vec![object]];
        let referenced = object
            .get("$ref")
            .and_then(|reference| self.resolve(reference));
        for conjunct in referenced
            .into_iter()
            .chain(branches("allOf").into_iter().flatten())
        {
            alternatives = self.product(&alternatives, &self.unfold(conjunct, depth + 1)?)?;
        }
        for union in ["anyOf", "oneOf"].into_iter().filter_map(branches) {
            let mut options = Vec::new();
            for branch in union {
                options.extend(self.unfold(branch, depth + 1)?);
            }
            alternatives = self.product(&alternatives, &options)?;
        }
        Some(alternatives)
    }

    fn product(
        &self,
        left: &[Alternative<'s>],
        right: &[Alternative<'s>],
    ) -> Option<Vec<Alternative<'s>>> {
        if left.len() * right.len() > MAX_ALTERNATIVES + self.size {
            return None;
        }
        let pairs = left
            .iter()
            .flat_map(|one| right.iter().map(move |other| (one, other)));
        pairs
            .map(|(one, other)| {
                self.spend(one.len() + other.len())
                    .map(|()| [&one[..], other].concat())
            })
            .collect()
    }

    /// Whether two pieces are spelt alike, and so is all that they refer to.
    pub(super) fn is_same(&self, mine: &'s Value, other: &Self, theirs: &'s Value) -> bool {
        let mut sameness = self.sameness.borrow_mut();
        let known = sameness.entry([mine, theirs].map(ptr::from_ref));
        *known.or_insert_with(|| self.is_spelt_alike(mine, other, theirs))
    }

    fn is_spelt_alike(&self, mine: &'s Value, other: &Self, theirs: &'s Value) -> bool {
        let mut pending = vec![(mine, theirs)];
        let mut followed = HashSet::new();
        while let Some((mine, theirs)) = pending.pop() {
            if mine != theirs {
                return false;
            }
            let mut references = Vec::new();
            find_references(mine, &mut references);
            for (is_dynamic, reference) in references {
                match (self.resolve(reference), other.resolve(reference)) {
                    _ if is_dynamic => return false,
                    (Some(mine), Some(theirs)) if followed.insert(ptr::from_ref(mine)) => {
                        pending.push((mine, theirs))
                    }
                    (Some(_), Some(_)) => {}
                    (None, None) if self.is_beyond_doubt(other) => {}
                    _ => return false,
                }
            }
        }
        true
    }

    /// Whether a reference that is not followed means the same in both, if it is spelt the same.
    pub(super) fn is_beyond_doubt(&self, other: &Self) -> bool {
        !self.has_named_parts && !other.has_named_parts
    }
}

/// Each value of the shortest list is looked up in the other lists, and matched against any pattern.
fn listing_steps(parts: &[&Object]) -> usize {
    let lengths = parts.iter().filter_map(|part| match part.get("const") {
        Some(_) => Some(1),
        None => Some(part.get("enum")?.as_array()?.len()),
    });
    let has_pattern = parts.iter().any(|part| part.contains_key("pattern"));
    lengths.min().unwrap_or(0) * if has_pattern { MATCH_STEPS } else { 1 }
}

fn holds(value: &Value, keywords: &[&str]) -> bool {
    keywords.iter().any(|keyword| value[keyword].is_string())
        || children(value).any(|child| holds(child, keywords))
}

fn find_references<'s>(value: &'s Value, found: &mut Vec<(bool, &'s Value)>) {
    for keyword in ["$ref", "$dynamicRef", "$recursiveRef"] {
        found.extend(
            value
                .get(keyword)
                .filter(|it| it.is_string())
                .map(|it| (keyword != "$ref", it)),
        );
    }
    children(value).for_each(|child| find_references(child, found));
}
