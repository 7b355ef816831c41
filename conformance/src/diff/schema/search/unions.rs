//! Finds, for each alternative of the wide side, the alternative that it has become.

use serde_json::Value;

use super::Search;
use super::containers::is_nothing;
use crate::diff::schema::document::Document;
use crate::diff::schema::gap::{Difference, Gap};
use crate::diff::schema::keywords::Role;
use crate::diff::schema::scalars::{self, list};
use crate::diff::schema::shape::{Kind, Shape};

/// One alternative, with what tells it from the others of its kind.
pub(super) struct Variant<'a, 's> {
    pub(super) shape: &'a Shape<'s>,
    document: &'a Document<'s>,
    /// The properties that have listed values, as the discriminator of a union has.
    tags: Vec<(&'s str, Vec<&'s Value>)>,
}

impl<'s> Search<'_, 's> {
    pub(super) fn unions(&mut self, wide: &[Shape<'s>], narrow: &[Shape<'s>]) {
        for kind in Kind::ALL {
            let is_union = [wide, narrow]
                .iter()
                .any(|shapes| shapes.iter().filter(|shape| shape.kind == kind).count() > 1);
            let own = variants(self.wide, wide, kind, is_union);
            let others = variants(self.narrow, narrow, kind, is_union);
            let mut lost = Vec::new();
            for variant in &own {
                let first = self.gaps.len();
                if others.is_empty() {
                    self.add([Gap::sure(Difference::limit(
                        "type",
                        types(wide),
                        types(narrow),
                    ))]);
                } else if let Some(values) = listed_values(variant.shape, &others) {
                    lost.extend(self.values(variant, values, &own, &others));
                } else {
                    self.open_variant(variant, &own, &others, is_union);
                }
                if self.has_own_unread_limit(variant, &others) {
                    self.doubt(first);
                }
            }
            for is_sure in [true, false] {
                let values: Vec<_> = lost
                    .iter()
                    .filter(|(_, sure)| *sure == is_sure)
                    .map(|(value, _)| value)
                    .collect();
                if !values.is_empty() {
                    self.add([Gap {
                        is_sure,
                        ..Gap::sure(Difference::Values(list(values)))
                    }]);
                }
            }
        }
    }

    /// Returns the values that no other variant takes, and whether that is certain.
    fn values(
        &mut self,
        variant: &Variant<'_, 's>,
        values: Vec<Value>,
        own: &[Variant<'_, 's>],
        others: &[Variant<'_, 's>],
    ) -> Vec<(Value, bool)> {
        // What stands between this variant and each other, apart from the values themselves.
        let mut others: Vec<_> = others
            .iter()
            .filter(|other| variant.shape.values.is_none() || variant.overlaps(other))
            .map(|other| {
                let gaps = self.trial(|search| search.unread(variant, own, other, others));
                (other.shape, gaps)
            })
            .collect();
        others.sort_by_key(|(_, gaps)| gaps.len());

        let mut lost = Vec::new();
        for value in values {
            // Limits that cannot be evaluated here still allow what they allowed before.
            let verdict = |other| {
                takes(other, &value)
                    .or_else(|| self.has_same_limits(variant.shape, other).then_some(true))
            };
            let verdicts: Vec<_> = others.iter().map(|(other, _)| verdict(other)).collect();
            match verdicts.iter().position(|verdict| *verdict == Some(true)) {
                Some(taker) => self.gaps.append(&mut others[taker].1),
                None => lost.push((value, !verdicts.contains(&None))),
            }
        }
        lost
    }

    fn open_variant(
        &mut self,
        variant: &Variant<'_, 's>,
        own: &[Variant<'_, 's>],
        others: &[Variant<'_, 's>],
        is_union: bool,
    ) {
        let open = || others.iter().filter(|other| other.shape.values.is_none());
        if open().next().is_none() {
            let values = others
                .iter()
                .flat_map(|other| other.shape.values.iter().flatten());
            return self.add([Gap::sure(Difference::limit("enum", "unset", list(values)))]);
        }
        let candidates: Vec<_> = open()
            .filter(|other| !is_union || variant.overlaps(other))
            .collect();
        let compare = |search: &mut Self, other: &Variant<'_, 's>| {
            search.shapes(variant.shape, other.shape);
            search.unread(variant, own, other, others);
        };

        let mut best = candidates.first().map(|only| (*only, (usize::MAX, 0)));
        for candidate in candidates.iter().filter(|_| candidates.len() > 1) {
            let gaps = self.trial(|search| compare(search, candidate));
            let real = gaps
                .iter()
                .filter(|gap| !matches!(gap.difference, Difference::Note(_)));
            let score = (real.count(), gaps.len());
            if best.is_some_and(|(_, least)| score < least) {
                best = Some((candidate, score));
            }
            if gaps.is_empty() {
                break;
            }
        }
        let Some((best, _)) = best else {
            return self.add([Gap::sure(Difference::Values(variant.describe()))]);
        };

        let first = self.gaps.len();
        match variant.label() {
            Some(label) if is_union => {
                self.within(format!("({label})"), |search| compare(search, best))
            }
            _ => compare(self, best),
        }
        // Several variants may together allow what none allows alone.
        if candidates.len() > 1 {
            self.doubt(first);
        } else if own.iter().filter(|sibling| sibling.overlaps(best)).count() > 1 {
            // The property may be missing only because this is another variant.
            let undeclared = self.gaps[first..]
                .iter_mut()
                .filter(|gap| matches!(gap.difference, Difference::Undeclared { .. }));
            undeclared.for_each(|gap| gap.is_sure = false);
        }
    }
}

impl Variant<'_, '_> {
    /// False only if no value can be both.
    pub(super) fn overlaps(&self, other: &Self) -> bool {
        let shares =
            |own: &[&Value], others: &[&Value]| own.iter().any(|value| others.contains(value));
        let forbids_what_is_required = |one: &Self, other: &Self| {
            one.shape.kind == Kind::Object
                && one
                    .shape
                    .required()
                    .iter()
                    .any(|name| is_nothing(other.document, &other.shape.property(name)))
        };
        match (&self.shape.values, &other.shape.values) {
            (Some(values), _) => values
                .iter()
                .any(|value| takes(other.shape, value) != Some(false)),
            (None, Some(_)) => other.overlaps(self),
            (None, None) => {
                let clashes = |(name, values): &(&str, Vec<&Value>)| {
                    other
                        .tags
                        .iter()
                        .any(|(tag, others)| tag == name && !shares(values, others))
                };
                !(self.tags.iter().any(clashes)
                    || (forbids_what_is_required(self, other)
                        && forbids_what_is_required(other, self)))
            }
        }
    }

    fn label(&self) -> Option<String> {
        let (name, values) = self.tags.iter().find(|(_, values)| values.len() == 1)?;
        Some(format!("{name}={}", values[0]))
    }

    fn describe(&self) -> String {
        format!(
            "the variant with {}",
            self.label().unwrap_or_else(|| list(self.shape.declared()))
        )
    }
}

fn variants<'a, 's>(
    document: &'a Document<'s>,
    shapes: &'a [Shape<'s>],
    kind: Kind,
    is_union: bool,
) -> Vec<Variant<'a, 's>> {
    let variant = |shape: &'a Shape<'s>| {
        let tag = |name| {
            let shapes = document.shapes(&shape.property(name))?;
            let values: Option<Vec<_>> = shapes.into_iter().map(|shape| shape.values).collect();
            Some((name, values?.concat())).filter(|(_, values)| !values.is_empty())
        };
        let names = shape
            .declared()
            .into_iter()
            .filter(|_| is_union && kind == Kind::Object);
        Variant {
            shape,
            document,
            tags: names.filter_map(tag).collect(),
        }
    };
    shapes
        .iter()
        .filter(|shape| shape.kind == kind)
        .map(variant)
        .collect()
}

/// The values to check one by one: those listed, or a short range that faces a list.
fn listed_values(shape: &Shape<'_>, others: &[Variant<'_, '_>]) -> Option<Vec<Value>> {
    match &shape.values {
        Some(values) => Some(values.iter().copied().cloned().collect()),
        None if others.iter().any(|other| other.shape.values.is_some()) => scalars::integers(shape),
        None => None,
    }
}

/// None if it is not known.
fn takes(shape: &Shape<'_>, value: &Value) -> Option<bool> {
    if shape
        .values
        .as_ref()
        .is_some_and(|values| !values.contains(&value))
    {
        return Some(false);
    }
    let is_plain = || {
        shape.keywords().all(|(keyword, _, role)| {
            role != Role::Limits || matches!(keyword, "type" | "enum" | "const")
        })
    };
    scalars::admits(shape, value).or_else(|| is_plain().then_some(true))
}

fn types(shapes: &[Shape<'_>]) -> String {
    let name = |kind: Kind| {
        let mut of_kind = shapes.iter().filter(|shape| shape.kind == kind).peekable();
        of_kind.peek()?;
        Some(
            if kind == Kind::Number && of_kind.all(scalars::is_integer) {
                "integer"
            } else {
                kind.name()
            },
        )
    };
    match Kind::ALL.into_iter().filter_map(name).collect::<Vec<_>>() {
        names if names.is_empty() => "nothing".into(),
        names if names.len() == Kind::ALL.len() => "any".into(),
        names => names.join(" or "),
    }
}
