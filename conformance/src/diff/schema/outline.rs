//! A look at the top of a schema that does not unfold it.

use std::collections::{BTreeMap, HashSet};
use std::ptr;

use serde_json::Value;

use super::document::{Document, MAX_UNFOLDING_DEPTH};
use super::keywords::{COMBINATORS, Role, has_wrong_type, is_schema, role};
use crate::diff::snapshot::Object;

/// A union of more branches is too costly to unfold at every place that uses it.
const MAX_SMALL_UNION: usize = 16;
const MAX_MARKS: usize = 4096;

/// The schemas at one place, down to the large unions in them.
#[derive(Default)]
pub(super) struct Outline<'s> {
    /// Two places of one document with the same marks allow the same values.
    pub(super) marks: Vec<Mark<'s>>,
    /// The schema objects round the large unions.
    pub(super) parts: Vec<&'s Object>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Mark<'s> {
    Open(&'s str),
    Close,
    Keyword(&'s str, &'s Value),
    LargeUnion(*const Object),
}

impl<'s> Outline<'s> {
    /// None if there is too much to trace.
    pub(super) fn of(document: &Document<'s>, schemas: &[&'s Value]) -> Option<Self> {
        let mut outline = Self::default();
        for schema in schemas {
            outline.trace(document, schema, 0)?;
        }
        Some(outline)
    }

    pub(super) fn has_large_union(&self) -> bool {
        let is_large = |mark: &Mark<'_>| matches!(mark, Mark::LargeUnion(_));
        self.marks.iter().any(is_large)
    }

    fn trace(&mut self, document: &Document<'s>, schema: &'s Value, depth: usize) -> Option<()> {
        if depth > MAX_UNFOLDING_DEPTH || self.marks.len() > MAX_MARKS {
            return None;
        }
        let Some(object) = schema.as_object() else {
            self.marks.push(Mark::Keyword("", schema));
            return Some(());
        };
        let is_large = |keyword| branches(object, keyword).len() > MAX_SMALL_UNION;
        if is_large("anyOf") || is_large("oneOf") {
            self.marks.push(Mark::LargeUnion(ptr::from_ref(object)));
            return Some(());
        }
        self.parts.push(object);
        self.marks.push(Mark::Open(""));
        for (keyword, value) in object {
            let target = (keyword == "$ref").then(|| document.resolve(value));
            match (role(keyword, value), target.flatten(), value.as_array()) {
                (_, Some(target), _) => self.trace(document, target, depth + 1)?,
                (Role::Combines, _, Some(branches)) => {
                    self.marks.push(Mark::Open(keyword));
                    for branch in branches {
                        self.trace(document, branch, depth + 1)?;
                    }
                    self.marks.push(Mark::Close);
                }
                (Role::Ignored | Role::Note, ..) => {}
                _ => self.marks.push(Mark::Keyword(keyword, value)),
            }
        }
        self.marks.push(Mark::Close);
        Some(())
    }
}

pub(super) fn has_large_union<'s>(document: &Document<'s>, schemas: &[&'s Value]) -> bool {
    Outline::of(document, schemas).is_some_and(|outline| outline.has_large_union())
}

/// What stands where a schema or a list belongs and is none, in words, by keyword.
pub(super) fn misfits<'s>(
    document: &Document<'s>,
    schemas: &[&'s Value],
) -> BTreeMap<&'s str, String> {
    let mut found = BTreeMap::new();
    let (mut pending, mut seen) = (schemas.to_vec(), HashSet::new());
    while let Some(schema) = pending.pop() {
        if !is_schema(schema) {
            found.insert("", format!("is now {}, which is no schema", shown(schema)));
        }
        let is_new = |_: &&Object| seen.insert(ptr::from_ref(schema));
        let Some(object) = schema.as_object().filter(is_new) else {
            continue;
        };
        if document.spend(1).is_none() {
            break;
        }
        for (keyword, value) in object {
            let fault = match keyword.as_str() {
                _ if has_wrong_type(keyword, value) => "which is of the wrong JSON type",
                "$ref" if document.leads_nowhere(value) => "which leads to no schema",
                _ => continue,
            };
            let verb = if keyword == "$ref" { "is" } else { "is now" };
            let words = format!("{keyword} {verb} {}, {fault}", shown(value));
            found.insert(keyword.as_str(), words);
        }
        pending.extend(object.get("$ref").and_then(|it| document.resolve(it)));
        let inner = COMBINATORS.iter().flat_map(|it| branches(object, it));
        pending.extend(inner.filter(|branch| is_schema(branch)));
    }
    found
}

fn shown(value: &Value) -> String {
    super::scalars::list([value])
}

fn branches<'s>(object: &'s Object, keyword: &str) -> &'s [Value] {
    let list = object.get(keyword).and_then(Value::as_array);
    list.map_or(&[], Vec::as_slice)
}
