//! The values of one JSON type that one alternative of a schema allows.

use std::collections::BTreeSet;

use serde_json::Value;

use super::document::AllOf;
use super::keywords::{Kind, Role, role};
use super::patterns;
use crate::diff::snapshot::Object;

pub(super) struct Shape<'s> {
    pub(super) kind: Kind,
    /// The schema objects that all apply.
    pub(super) parts: Vec<&'s Object>,
    /// Every value, if they are listed or few.
    pub(super) values: Option<Vec<&'s Value>>,
}

impl<'s> Shape<'s> {
    /// The keyword's value in each part that has it in good form.
    pub(super) fn all(
        &self,
        keyword: &'static str,
    ) -> impl Iterator<Item = &'s Value> + use<'_, 's> {
        self.parts.iter().filter_map(move |part| get(part, keyword))
    }

    /// Every keyword with its value and its role.
    pub(super) fn keywords(
        &self,
    ) -> impl Iterator<Item = (&'s str, &'s Value, Role)> + use<'_, 's> {
        self.parts
            .iter()
            .copied()
            .flatten()
            .map(|(keyword, value)| (keyword.as_str(), value, role(keyword, value)))
    }

    pub(super) fn has_integer_type(&self) -> bool {
        self.parts
            .iter()
            .any(|part| names_type(part, "number") == Some(false))
    }

    /// The least and the greatest length or count.
    pub(super) fn sizes(&self) -> (u64, Option<u64>) {
        let [min, max] = self
            .size_keywords()
            .map(|keyword| self.all(keyword).filter_map(Value::as_u64));
        let implied = match self.kind {
            Kind::Object => self.required().len() as u64,
            _ => 0,
        };
        // A tuple that allows no further item has a greatest length too.
        let length = self.prefix_length();
        let is_closed =
            self.kind == Kind::Array && self.item(length).iter().any(|schema| **schema == false);
        (
            min.fold(implied, u64::max),
            max.chain(is_closed.then_some(length as u64)).min(),
        )
    }

    pub(super) fn size_keywords(&self) -> [&'static str; 2] {
        match self.kind {
            Kind::Array => ["minItems", "maxItems"],
            Kind::Object => ["minProperties", "maxProperties"],
            _ => ["minLength", "maxLength"],
        }
    }

    pub(super) fn required(&self) -> BTreeSet<&'s str> {
        self.all("required")
            .filter_map(Value::as_array)
            .flatten()
            .filter_map(Value::as_str)
            .collect()
    }

    pub(super) fn declared(&self) -> BTreeSet<&'s str> {
        self.keys_of("properties")
    }

    pub(super) fn keys_of(&self, keyword: &'static str) -> BTreeSet<&'s str> {
        self.all(keyword)
            .filter_map(Value::as_object)
            .flat_map(Object::keys)
            .map(String::as_str)
            .collect()
    }

    /// What applies to the property of this name.
    pub(super) fn property(&self, name: &str) -> AllOf<'s> {
        self.members(|part| {
            let by_pattern = get(part, "patternProperties")
                .and_then(Value::as_object)
                .into_iter()
                .flatten();
            let by_pattern =
                by_pattern.filter(|(pattern, _)| patterns::matches(pattern, name) != Some(false));
            let by_name = part
                .get("properties")
                .and_then(|properties| properties.get(name));
            by_name
                .into_iter()
                .chain(by_pattern.map(|(_, schema)| schema))
                .collect()
        })
    }

    /// What applies to undeclared properties: those that match `pattern`, or those that match none.
    pub(super) fn other_properties(&self, pattern: Option<&str>) -> AllOf<'s> {
        self.members(|part| {
            pattern
                .and_then(|pattern| get(part, "patternProperties")?.get(pattern))
                .into_iter()
                .collect()
        })
    }

    fn members(&self, named: impl Fn(&'s Object) -> AllOf<'s>) -> AllOf<'s> {
        let mut schemas = Vec::new();
        for part in &self.parts {
            match named(part) {
                found if found.is_empty() => schemas.extend(get(part, "additionalProperties")),
                found => schemas.extend(found),
            }
        }
        self.or_unevaluated(schemas, "unevaluatedProperties")
    }

    /// How many items have a schema of their own.
    pub(super) fn prefix_length(&self) -> usize {
        let tuples = self.all("prefixItems").chain(self.all("items"));
        tuples
            .filter_map(Value::as_array)
            .map(Vec::len)
            .max()
            .unwrap_or(0)
    }

    pub(super) fn item(&self, index: usize) -> AllOf<'s> {
        let schemas = self
            .parts
            .iter()
            .filter_map(|part| match get(part, "items") {
                // Before 2020-12, a list here was the prefix.
                Some(Value::Array(prefix)) => prefix.get(index).or(get(part, "additionalItems")),
                rest => get(part, "prefixItems")
                    .and_then(|prefix| prefix.get(index))
                    .or(rest),
            });
        self.or_unevaluated(schemas.collect(), "unevaluatedItems")
    }

    fn or_unevaluated(&self, schemas: AllOf<'s>, keyword: &'static str) -> AllOf<'s> {
        if schemas.is_empty() {
            self.all(keyword).collect()
        } else {
            schemas
        }
    }
}

pub(super) fn get<'s>(part: &'s Object, keyword: &str) -> Option<&'s Value> {
    part.get(keyword)
        .filter(|value| role(keyword, value) != Role::Unknown)
}

/// None if the part has no `type`.
pub(super) fn names_type(part: &Object, name: &str) -> Option<bool> {
    let types = get(part, "type")?;
    Some(
        types == name
            || types
                .as_array()
                .is_some_and(|types| types.iter().any(|one| one == name)),
    )
}
