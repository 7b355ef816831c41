//! Finds, for each alternative of the wide side, the alternative that it has become.

use std::collections::{HashMap, HashSet};
use std::ptr;

use serde_json::Value;

use super::Search;
use super::site::{Doubt, Site};
use super::statements::{Label, Match};
use super::unread::is_contested;
use super::variants::{Census, Union, Variant, allows};
use crate::diff::schema::gap::{Difference, Gap};
use crate::diff::schema::keywords::Kind;
use crate::diff::schema::scalars::{self, list};
use crate::diff::schema::shape::Shape;

/// How many variants are tried as the match of one. A poor match makes a change unclassified.
const MAX_CANDIDATES: usize = 32;

impl<'s> Search<'_, 's> {
    /// None if the allowance of steps ran out.
    pub(super) fn unions(&mut self, wide: &[Shape<'s>], narrow: &[Shape<'s>]) -> Option<()> {
        for kind in Kind::ALL {
            let [own, others] = [wide, narrow].map(|all| all.iter().filter(|it| it.kind == kind));
            let counts = [own.clone().count(), others.clone().count()];
            if counts[0] == 0 {
                continue;
            }
            let is_union = counts[0] > 1 || counts[1] > 1;
            let own = Union::new(self.wide, own, is_union);
            let others = Union::new(self.narrow, others, is_union);
            let lost_kind =
                (counts[1] == 0).then(|| Difference::limit("type", types(wide), types(narrow)));
            let mut lost = Vec::new();
            for variant in &own.variants {
                self.wide.spend(1).and(self.narrow.spend(1))?;
                let outer = self.site.clone();
                let is_limited = self.has_own_unread_limit(variant, &others);
                if is_limited {
                    self.site.doubt = Doubt::All;
                }
                if let Some(difference) = &lost_kind {
                    self.add([Gap::sure(difference.clone())]);
                } else if let Some(values) = listed_values(variant.shape, &others) {
                    let found = self.values(variant, values, &own, &others);
                    let is_allowed =
                        !found.is_empty() && !is_limited && !is_contested(variant, &own);
                    lost.extend(found.into_iter().map(|(it, sure)| (it, sure && is_allowed)));
                } else {
                    self.open_variant(variant, &own, &others);
                }
                self.site = outer;
            }
            lost.sort_by_key(|(_, is_sure)| !is_sure);
            let mut told = HashSet::new();
            lost.retain(|(value, _)| told.insert(value.clone()));
            for alike in lost.chunk_by(|one, next| one.1 == next.1) {
                let values = list(alike.iter().map(|(value, _)| value));
                self.add([Gap {
                    is_sure: alike[0].1,
                    ..Gap::sure(Difference::Values(values))
                }]);
            }
        }
        Some(())
    }

    /// Returns the values that no other variant takes, and whether that is certain.
    fn values(
        &mut self,
        variant: &Variant<'_, 's>,
        values: Vec<Value>,
        own: &Union<'_, 's>,
        others: &Union<'_, 's>,
    ) -> Vec<(Value, bool)> {
        // What stands between this variant and each other, apart from the values themselves.
        let mut between = HashMap::new();
        let mut lost = Vec::new();
        for value in values {
            let (mut takers, mut is_sure) = (Vec::new(), true);
            for at in others.holders(&value) {
                let _ = self.narrow.spend(1);
                let other = &others.variants[at];
                // Limits that cannot be evaluated here still allow what they allowed before.
                let is_same = || self.has_same_limits(variant.shape, other.shape);
                match allows(other.shape, &value).or_else(|| is_same().then_some(true)) {
                    Some(true) => {
                        let unread = |search: &mut Self| search.unread(variant, own, other, others);
                        let gaps = between.entry(at).or_insert_with(|| self.trial(unread));
                        takers.push((gaps.len(), at));
                        if gaps.is_empty() {
                            break;
                        }
                    }
                    Some(false) => {}
                    None => is_sure = false,
                }
            }
            match takers.iter().min().and_then(|(_, at)| between.get_mut(at)) {
                Some(gaps) => self.gaps.append(gaps),
                None => lost.push((value, is_sure)),
            }
        }
        lost
    }

    fn open_variant<'a>(
        &mut self,
        variant: &Variant<'a, 's>,
        own: &Union<'a, 's>,
        others: &Union<'a, 's>,
    ) {
        if others.open.is_empty() {
            let shapes = others.variants.iter().map(|other| other.shape);
            let values = shapes.flat_map(|shape| shape.values.iter().flatten());
            return self.add([Gap::sure(Difference::limit("enum", "unset", list(values)))]);
        }
        let label = Label::of(variant, own, others);
        let name = || {
            let text = label.as_ref().map(|label| label.text.clone());
            format!(
                "the variant with {}",
                text.unwrap_or_else(|| variant.describe())
            )
        };
        let candidates = candidates(variant, label.as_ref(), others);
        let Some(best) = self.best_match(variant, &candidates, own, others) else {
            let namesakes = label.as_ref().map(|label| &label.others[..]);
            let mut site = self.site.clone();
            if !namesakes
                .unwrap_or(others.with_same_names(variant))
                .is_empty()
            {
                site.variant.get_or_insert((site.place, name().into()));
            }
            return self
                .gaps
                .push((site, Gap::sure(Difference::Values(name()))));
        };

        let scope = label.as_ref().map(|label| [&label.own, &label.others]);
        let scope = scope.unwrap_or([&own.open, &others.open]);
        let is_pair = scope.iter().all(|side| side.len() == 1);
        let (since, outer) = (self.since(), self.site.clone());
        if let Some(label) = &label {
            self.step(format!("({})", label.text), None);
        }
        let place = self.site.place;
        self.is_guessing = !is_pair;
        self.compare(variant, own, best, others);
        self.is_guessing = false;
        self.site = outer;
        if since == self.since() {
            return;
        }

        let fallback = || (self.site.place, name().into());
        if may_list_the_rest(variant, best, others) {
            let fallback = fallback();
            self.amend(since, |site: &mut Site| {
                site.doubt = Doubt::All;
                site.variant.get_or_insert_with(|| fallback.clone());
            });
        } else if !is_pair {
            let labelled = label.as_ref().map(|label| {
                let _ = self.wide.spend(label.own.len() + label.others.len());
                [own.at(&label.own), others.at(&label.others)].map(Census::of)
            });
            let censuses = labelled.as_ref().map(<[_; 2]>::each_ref);
            // Several variants may together allow what none allows alone.
            let is_rival =
                |it: &&Variant<'_, 's>| !ptr::eq(*it, best) && !it.needs_more_than(variant);
            let doubt = if candidates.len() == MAX_CANDIDATES || candidates.iter().any(is_rival) {
                Doubt::All
            } else if own.open_overlapping(best).nth(1).is_some() {
                Doubt::Undeclared
            } else {
                Doubt::None
            };
            let matched = Match {
                variants: [variant, best],
                censuses: censuses.unwrap_or_else(|| [own.census(), others.census()]),
                place,
                fallback: fallback(),
                doubt,
            };
            self.keep_true(since, &matched);
            if is_contested(variant, own) {
                self.amend(since, |site| site.doubt = Doubt::All);
            }
        }
    }

    fn best_match<'u, 'a>(
        &mut self,
        variant: &Variant<'a, 's>,
        candidates: &[&'u Variant<'a, 's>],
        own: &Union<'a, 's>,
        others: &Union<'a, 's>,
    ) -> Option<&'u Variant<'a, 's>> {
        let first = *candidates.first()?;
        let is_only_twin =
            || matches!(others.twins(variant), [twin] if ptr::eq(first, &others.variants[*twin]));
        if candidates.len() == 1 || is_only_twin() {
            return Some(first);
        }
        let mut best = (first, (usize::MAX, 0));
        for candidate in candidates {
            let gaps = self.trial(|search| search.compare(variant, own, candidate, others));
            let real = gaps.iter().filter(|(_, gap)| {
                !matches!(gap.difference, Difference::Note(_) | Difference::TooComplex)
            });
            let score = (real.count(), gaps.len());
            if score < best.1 {
                best = (candidate, score);
            }
            if gaps.is_empty() {
                break;
            }
        }
        Some(best.0)
    }

    fn compare(
        &mut self,
        variant: &Variant<'_, 's>,
        own: &Union<'_, 's>,
        other: &Variant<'_, 's>,
        others: &Union<'_, 's>,
    ) {
        self.shapes(variant.shape, other.shape);
        self.unread(variant, own, other, others);
    }
}

/// The open variants that `variant` may have become, the most alike first.
fn candidates<'u, 'a, 's>(
    variant: &'u Variant<'a, 's>,
    label: Option<&'u Label>,
    others: &'u Union<'a, 's>,
) -> Vec<&'u Variant<'a, 's>> {
    let is_allowed = |at: &&usize| label.is_none_or(|it| it.others.binary_search(at).is_ok());
    let alike = [others.twins(variant), others.with_same_names(variant)];
    let alike = alike
        .into_iter()
        .flat_map(|it| it.iter().take(MAX_CANDIDATES));
    let rest: Box<dyn Iterator<Item = _>> = match label {
        // It is the same variant even if it now shares no value with the old one.
        Some(label) if label.others.len() == 1 => return others.at(&label.others).collect(),
        Some(label) => Box::new(others.at(&label.others)),
        None => Box::new(others.open_overlapping(variant)),
    };
    let mut seen = HashSet::new();
    others
        .at(alike.filter(is_allowed))
        .chain(rest)
        .filter(|other| seen.insert(ptr::from_ref(*other)) && variant.overlaps(other))
        .take(MAX_CANDIDATES)
        .collect()
}

/// Whether listed values may make up for what `best` lacks, as 0 does beside a minimum of 1.
fn may_list_the_rest(
    variant: &Variant<'_, '_>,
    best: &Variant<'_, '_>,
    others: &Union<'_, '_>,
) -> bool {
    let has_pattern = |it: &Variant<'_, '_>| it.shape.all("pattern").next().is_some();
    // No list holds all the strings of a length, unless that is 0.
    let may_matter = |value: &Value| {
        value.as_str().is_none_or(str::is_empty) || has_pattern(variant) || has_pattern(best)
    };
    let listed = others.at(&others.listed);
    listed
        .flat_map(|other| other.shape.values.iter().flatten())
        .any(|value| {
            may_matter(value)
                && allows(variant.shape, value) != Some(false)
                && allows(best.shape, value) == Some(false)
        })
}

/// The values to check one by one: those listed, or a short range that faces a list.
fn listed_values(shape: &Shape<'_>, others: &Union<'_, '_>) -> Option<Vec<Value>> {
    match &shape.values {
        Some(values) => Some(values.iter().copied().cloned().collect()),
        None if !others.listed.is_empty() => scalars::integers(shape),
        None => None,
    }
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
