//! A whole schema: its references, and the unfolding of its combinators.

use std::cell::Cell;
use std::collections::HashSet;
use std::ptr;

use serde_json::Value;

use super::keywords::{Role, role};
use super::shape::{Kind, Shape};
use crate::diff::Object;

const MAX_ALTERNATIVES: usize = 1024;
const MAX_UNFOLDING_DEPTH: usize = 32;
/// A schema of a few lines can unfold without end, so all work draws on this.
const MAX_STEPS: usize = 300_000;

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
    steps_left: Cell<usize>,
}

impl<'s> Document<'s> {
    pub(super) fn new(root: &'s Value) -> Self {
        let has_inner_base = children(root).any(|child| holds(child, &["$id"]));
        Self {
            root,
            has_inner_base,
            has_named_parts: has_inner_base
                || root["$id"].is_string()
                || holds(root, &["$anchor", "$dynamicAnchor"]),
            steps_left: Cell::new(MAX_STEPS),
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
        let pointer = reference
            .as_str()?
            .strip_prefix('#')
            .filter(|_| !self.has_inner_base)?;
        let decoded = percent_encoding::percent_decode_str(pointer)
            .decode_utf8()
            .ok()?;
        self.root
            .pointer(&decoded)
            .filter(|target| target.is_object() || target.is_boolean())
    }

    /// What `schemas` allow together, as a union. None if that is too much to spell out.
    pub(super) fn shapes(&self, schemas: &[&'s Value]) -> Option<Vec<Shape<'s>>> {
        let mut alternatives = vec![Vec::new()];
        for schema in schemas {
            alternatives = self.product(&alternatives, &self.unfold(schema, 0)?)?;
        }
        let shapes = alternatives.iter().flat_map(|parts| {
            Kind::ALL
                .into_iter()
                .filter_map(|kind| Shape::new(kind, parts))
        });
        Some(shapes.collect())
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
        // Listed values are later looked up in another list, and matched against any pattern.
        let listed = object
            .get("enum")
            .and_then(Value::as_array)
            .map_or(0, Vec::len);
        let per_value = listed / 1024
            + if object.contains_key("pattern") {
                100
            } else {
                1
            };
        self.spend(1 + object.len() + listed * per_value)?;
        let branches = |keyword| {
            let value = object
                .get(keyword)
                .filter(|value| role(keyword, value) == Role::Combines);
            value.and_then(Value::as_array)
        };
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
        if left.len() * right.len() > MAX_ALTERNATIVES {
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

fn children(value: &Value) -> impl Iterator<Item = &Value> {
    let members = value.as_object().into_iter().flat_map(Object::values);
    members.chain(value.as_array().into_iter().flatten())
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
