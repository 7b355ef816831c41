//! Keywords that the search does not reason about, and so checks for being unchanged.

use std::collections::{BTreeMap, BTreeSet};
use std::ptr;

use serde_json::Value;

use super::Search;
use super::variants::{Union, Variant};
use crate::diff::schema::document::Document;
use crate::diff::schema::gap::{Difference, Gap};
use crate::diff::schema::keywords::{Role, group_of, role};
use crate::diff::schema::scalars::{self, list};
use crate::diff::schema::shape::Shape;
use crate::diff::snapshot::Object;

/// A keyword, and then the values of it or of its group.
type Limit<'s> = (&'s str, Vec<&'s Value>);

impl<'s> Search<'_, 's> {
    /// Descriptions, defaults and extensions, wherever in a union they stand.
    pub(super) fn annotations(&mut self, sides: [Vec<&'s Object>; 2]) {
        let mut found: BTreeMap<_, (Role, [BTreeSet<String>; 2])> = BTreeMap::new();
        for (side, parts) in sides.into_iter().enumerate() {
            let members = parts.into_iter().flatten();
            let keywords = members.map(|(key, value)| (key.as_str(), value, role(key, value)));
            // pydantic writes `"default": null` for an optional argument, and others write nothing.
            for (keyword, value, role) in keywords.filter(|(_, value, role)| {
                matches!(role, Role::Note | Role::Unknown) && !value.is_null()
            }) {
                found
                    .entry(keyword)
                    .or_insert_with(|| (role, Default::default()))
                    .1[side]
                    .insert(value.to_string());
            }
        }
        for (keyword, (role, [own, other])) in found
            .into_iter()
            .filter(|(_, (_, [own, other]))| own != other)
        {
            // A caller that leaves the argument out now gets other behaviour.
            let is_other_default = keyword == "default" && !own.is_empty() && !other.is_empty();
            self.add([Gap::sure(if role == Role::Unknown || is_other_default {
                Difference::Meaning {
                    aspect: keyword.into(),
                    wide: list(own),
                    narrow: list(other),
                }
            } else {
                Difference::Note(format!("{keyword} changed"))
            })]);
        }
    }

    /// The limits that `narrow` has and `wide` has not. Each comes with the other variants of its side.
    pub(super) fn unread(
        &mut self,
        wide: &Variant<'_, 's>,
        own: &Union<'_, 's>,
        narrow: &Variant<'_, 's>,
        others: &Union<'_, 's>,
    ) {
        self.add(scalars::format_gap(wide.shape, narrow.shape));
        let mut own_limits = opaque_limits(self.wide, wide.shape);
        own_limits.extend(exclusions(wide, own));
        for limit in opaque_limits(self.narrow, narrow.shape)
            .into_iter()
            .chain(exclusions(narrow, others))
        {
            if !own_limits.iter().any(|own| self.is_same_limit(own, &limit)) {
                let alike = own_limits.iter().filter(|own| own.0 == limit.0);
                let own: Vec<_> = match limit.0 {
                    "oneOf" => wide.shape.all("oneOf").collect(),
                    _ => alike.flat_map(|own| &own.1).copied().collect(),
                };
                self.add([Gap::unsure(Difference::limit(
                    limit.0,
                    shown(&own),
                    shown(&limit.1),
                ))]);
            }
        }
    }

    /// Such a limit may already rule out what a gap says that `wide` allows.
    pub(super) fn has_own_unread_limit(
        &self,
        wide: &Variant<'_, 's>,
        others: &Union<'_, 's>,
    ) -> bool {
        opaque_limits(self.wide, wide.shape).iter().any(|own| {
            // A variant that overlaps is the likeliest to have it, so those come first.
            let mut limits = others
                .overlapping(wide)
                .chain(&others.variants)
                .flat_map(|other| opaque_limits(self.narrow, other.shape));
            !limits.any(|limit| self.is_same_limit(own, &limit))
        })
    }

    /// Whether each limit of `narrow`, its list of values aside, is also one of `wide`.
    pub(super) fn has_same_limits(&self, wide: &Shape<'s>, narrow: &Shape<'s>) -> bool {
        let limits = |shape: &Shape<'s>| {
            let limits = shape.keywords().filter(|(keyword, _, role)| {
                *role == Role::Limits && !matches!(*keyword, "type" | "enum" | "const")
            });
            limits
                .map(|(keyword, value, _)| (keyword, vec![value]))
                .collect::<Vec<_>>()
        };
        let (own, other) = (limits(wide), limits(narrow));
        own.len() == other.len()
            && own
                .iter()
                .zip(&other)
                .all(|(own, other)| self.is_same_limit(own, other))
    }

    fn is_same_limit(&self, own: &Limit<'s>, other: &Limit<'s>) -> bool {
        let is_reference = matches!(own.0, "$ref" | "$dynamicRef" | "$recursiveRef");
        own.0 == other.0
            && (!is_reference || (own.0 == "$ref" && self.wide.is_beyond_doubt(self.narrow)))
            && own
                .1
                .iter()
                .zip(&other.1)
                .all(|(own, other)| self.wide.is_same(own, self.narrow, other))
    }
}

fn opaque_limits<'s>(document: &Document<'s>, shape: &Shape<'s>) -> Vec<Limit<'s>> {
    let mut limits = Vec::new();
    for part in &shape.parts {
        for (keyword, value) in *part {
            let is_opaque = match role(keyword, value) {
                Role::Opaque(kind) => kind.is_none_or(|kind| kind == shape.kind),
                _ => keyword == "$ref" && document.resolve(value).is_none(),
            };
            match group_of(keyword) {
                _ if !is_opaque => {}
                [] => limits.push((keyword.as_str(), vec![value])),
                // Once for the group, at its first member.
                group
                    if group.iter().find(|member| part.contains_key(**member))
                        != Some(&keyword.as_str()) => {}
                group => limits.push((
                    group[0],
                    group
                        .iter()
                        .map(|member| part.get(*member).unwrap_or(&Value::Null))
                        .collect(),
                )),
            }
        }
    }
    limits
}

/// `oneOf` is `anyOf` unless its branches overlap. Then it also rejects what two of them allow.
fn exclusions<'s>(variant: &Variant<'_, 's>, siblings: &Union<'_, 's>) -> Vec<Limit<'s>> {
    let is_contested = |union: &&Value| {
        let mut others = siblings
            .overlapping(variant)
            .filter(|other| !ptr::eq(other.shape, variant.shape));
        others.any(|other| {
            other
                .shape
                .all("oneOf")
                .any(|theirs| ptr::eq(theirs, *union))
        })
    };
    variant
        .shape
        .all("oneOf")
        .filter(is_contested)
        .map(|union| ("oneOf", vec![union]))
        .collect()
}

pub(super) fn is_contested<'s>(variant: &Variant<'_, 's>, siblings: &Union<'_, 's>) -> bool {
    !exclusions(variant, siblings).is_empty()
}

fn shown<'a>(values: impl IntoIterator<Item = &'a &'a Value>) -> String {
    list(values.into_iter().filter(|value| !value.is_null()))
}
