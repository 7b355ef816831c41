//! Arrays and objects.

use std::sync::LazyLock;

use serde_json::{Value, json};

use super::Search;
use crate::diff::schema::document::Document;
use crate::diff::schema::gap::{Difference, Gap};
use crate::diff::schema::keywords::{Kind, Role, is_schema};
use crate::diff::schema::outline::has_large_union;
use crate::diff::schema::scalars::{self, list};
use crate::diff::schema::shape::Shape;
use crate::diff::schema::shapes::shapes;

static STRING: LazyLock<Value> = LazyLock::new(|| json!({"type": "string"}));

impl<'s> Search<'_, 's> {
    pub(super) fn arrays(&mut self, wide: &Shape<'s>, narrow: &Shape<'s>) {
        self.add(scalars::size_gaps(wide, narrow));
        let longest = [wide, narrow].map(|shape| shape.sizes().1.unwrap_or(u64::MAX));
        let is_unique = |shape: &Shape<'_>| shape.all("uniqueItems").any(|flag| *flag == true);
        if is_unique(narrow) && !is_unique(wide) && longest[0] > 1 {
            self.add([Gap::sure(Difference::limit("uniqueItems", false, true))]);
        }
        let prefix = wide.prefix_length().max(narrow.prefix_length());
        for index in (0..=prefix).take_while(|index| (*index as u64) < longest[0].min(longest[1])) {
            let step = if index < prefix {
                format!("[{index}]")
            } else {
                "[]".into()
            };
            self.within(step, None, |search| {
                search.schemas(&wide.item(index), &narrow.item(index))
            });
        }
    }

    pub(super) fn objects(&mut self, wide: &Shape<'s>, narrow: &Shape<'s>) {
        self.add(scalars::size_gaps(wide, narrow));
        let [own, other] = [wide, narrow].map(Shape::declared);
        let [own_required, required] = [wide, narrow].map(Shape::required);

        for name in &(&own | &other) | &(&own_required | &required) {
            let (own_schema, schema) = (wide.property(name), narrow.property(name));
            let is_own = own.contains(name) || own_required.contains(name);
            self.within(step(name), Some(name), |search| {
                if required.contains(name) && !own_required.contains(name) {
                    search.add([Gap::sure(Difference::Required {
                        is_declared_by_wide: is_own,
                    })]);
                }
                if own.contains(name) && !other.contains(name) && !required.contains(name) {
                    if is_nothing(search.wide, &own_schema) {
                        return;
                    }
                    let is_rejected = !is_anything(search.narrow, &schema) && {
                        let gaps = search.trial(|search| search.schemas(&own_schema, &schema));
                        gaps.iter().any(|(_, gap)| gap.may_reject())
                    };
                    search.add([Gap::sure(Difference::Undeclared {
                        is_required: own_required.contains(name),
                        is_rejected,
                    })]);
                // Nobody sends a property that was not declared, unless the object is a map.
                } else if is_own
                    || !schema.iter().copied().all(is_schema)
                    || !is_anything(search.wide, &own_schema)
                    || is_nothing(search.narrow, &schema)
                {
                    search.schemas(&own_schema, &schema);
                }
            });
        }
        self.other_properties(wide, narrow);

        let names = |shape: &Shape<'s>| {
            shape
                .all("propertyNames")
                .chain([&*STRING])
                .collect::<Vec<_>>()
        };
        let [own, other] = [wide, narrow].map(names);
        if own.len() > 1 || other.len() > 1 {
            self.within(" (property names)".into(), None, |search| {
                search.schemas(&own, &other)
            });
        }
    }

    fn other_properties(&mut self, wide: &Shape<'s>, narrow: &Shape<'s>) {
        let (own, other) = (wide.other_properties(None), narrow.other_properties(None));
        if is_nothing(self.narrow, &other) && !is_nothing(self.wide, &own) {
            self.add([Gap::sure(Difference::limit(
                "additionalProperties",
                "allowed",
                "forbidden",
            ))]);
        } else {
            self.within(".*".into(), None, |search| search.schemas(&own, &other));
        }

        let [own_patterns, patterns] =
            [wide, narrow].map(|shape| shape.keys_of("patternProperties"));
        for pattern in &own_patterns & &patterns {
            let [own, other] = [wide, narrow].map(|shape| shape.other_properties(Some(pattern)));
            self.within(format!("./{pattern}/"), None, |search| {
                search.schemas(&own, &other)
            });
        }
        if own_patterns != patterns {
            self.add([Gap::unsure(Difference::limit(
                "patternProperties",
                list(own_patterns),
                list(patterns),
            ))]);
        }
    }
}

fn step(name: &str) -> String {
    let is_plain = !name.is_empty()
        && name
            .chars()
            .all(|c| c.is_alphanumeric() || "_-$".contains(c));
    if is_plain {
        format!(".{name}")
    } else {
        format!("[{}]", Value::from(name))
    }
}

pub(super) fn is_nothing<'s>(document: &Document<'s>, schemas: &[&'s Value]) -> bool {
    !has_large_union(document, schemas)
        && shapes(document, schemas).is_some_and(|shapes| shapes.is_empty())
}

fn is_anything<'s>(document: &Document<'s>, schemas: &[&'s Value]) -> bool {
    let has_no_limit = |shape: &Shape<'_>| {
        shape
            .keywords()
            .all(|(.., role)| !matches!(role, Role::Limits | Role::Opaque(_)))
    };
    if has_large_union(document, schemas) {
        return false;
    }
    let shapes = shapes(document, schemas).unwrap_or_default();
    shapes.len() >= Kind::ALL.len() && shapes.iter().all(has_no_limit)
}
