//! What can truly be said of a union, given the gaps between one variant and its match.
//!
//! A path speaks of every variant that its label allows. So `a: removed` is false while another of
//! them declares `a`, and all that can be said then is that the variant changed.

use std::rc::Rc;

use serde_json::Value;

use super::site::{Doubt, PathId, Site};
use super::variants::{Census, Union, Variant};
use super::{Search, Since};
use crate::diff::changes::shorten;
use crate::diff::schema::gap::Difference;

/// Among more variants than this, a tag makes a label only if it rules out half of them.
const MAX_SCANNED: usize = 64;

/// The tags that single out a variant, and the variants on each side that they allow.
pub(super) struct Label {
    /// As in `kind="circle"`.
    pub(super) text: String,
    pub(super) own: Vec<usize>,
    pub(super) others: Vec<usize>,
}

impl Label {
    pub(super) fn of<'s>(
        variant: &Variant<'_, 's>,
        own: &Union<'_, 's>,
        others: &Union<'_, 's>,
    ) -> Option<Self> {
        let total = own.open.len() + others.open.len();
        let counted = variant.tags.iter().filter_map(|(name, values)| {
            let [mine, theirs] = [own, others].map(|side| side.count_allowing(name, values));
            let count = mine + theirs;
            let is_telling = count < total && (total <= MAX_SCANNED || count <= total / 2);
            // A tag that the other side still has is more likely the discriminator.
            is_telling.then_some(((mine + theirs.max(1), values.len()), *name, values))
        });
        let mut tags: Vec<_> = counted.collect();
        tags.sort_by_key(|(rank, ..)| *rank);

        let (_, name, values) = tags.first()?;
        let mut label = Self {
            text: tag_text(name, values),
            own: own.allowing(name, values),
            others: others.allowing(name, values),
        };
        label.own.retain(|at| !own.variants[*at].forbids(name));
        label
            .others
            .retain(|at| !others.variants[*at].forbids(name));
        for (_, name, values) in &tags[1..] {
            let mut is_needed = false;
            let sides = [(own, &mut label.own), (others, &mut label.others)];
            let narrowed = sides.map(|(side, positions)| {
                let mut kept = positions.clone();
                kept.retain(|at| side.variants[*at].may_have(name, values));
                is_needed |= positions.len() > kept.len().max(1);
                kept
            });
            if is_needed {
                [label.own, label.others] = narrowed;
                label.text += &format!(", {}", tag_text(name, values));
            }
        }
        Some(label)
    }
}

fn tag_text(name: &str, values: &[&Value]) -> String {
    let values: Vec<_> = values.iter().map(ToString::to_string).collect();
    format!("{name}={}", shorten(values.join(" or ")))
}

/// A variant and its match, where the path speaks of other variants too.
pub(super) struct Match<'m, 'a, 's> {
    /// The wide side comes first.
    pub(super) variants: [&'m Variant<'a, 's>; 2],
    pub(super) censuses: [&'m Census<'s>; 2],
    /// Where the two were compared.
    pub(super) place: PathId,
    /// The union's place and the wide variant in words.
    pub(super) fallback: (PathId, Rc<str>),
    /// The doubt on a gap that does not hold for every variant.
    pub(super) doubt: Doubt,
}

impl Match<'_, '_, '_> {
    fn fall_back(&self, site: &mut Site) {
        site.doubt = site.doubt.max(self.doubt);
        site.variant.get_or_insert_with(|| self.fallback.clone());
    }
}

impl<'s> Search<'_, 's> {
    /// Keeps what holds for all the variants, and puts the rest down to the one.
    pub(super) fn keep_true(&mut self, since: Since, matched: &Match<'_, '_, 's>) {
        let ([variant, other], [own, others]) = (matched.variants, matched.censuses);
        for (site, gap) in &mut self.gaps[since.gaps..] {
            let name = self.places.property(site.place, matched.place);
            match (&mut gap.difference, name) {
                (
                    Difference::Required {
                        is_declared_by_wide,
                    },
                    Some(name),
                ) if others.is_always(name, |usage| usage.required) => {
                    *is_declared_by_wide = own.is_named(name);
                }
                (Difference::Undeclared { is_required, .. }, Some(name))
                    if !others.is_named(name) =>
                {
                    *is_required = own.is_always(name, |usage| usage.required);
                    // Another of the old variants may have allowed it undeclared.
                    gap.is_sure &= self.is_lost || matched.doubt != Doubt::All;
                }
                // It quotes the whole union.
                (Difference::Limit { aspect, .. }, None) if aspect == "oneOf" => {}
                _ => matched.fall_back(site),
            }
        }
        for task in &mut self.found_tasks[since.tasks..] {
            match self.places.property(task.site.place, matched.place) {
                Some(name) if own.agrees_with(variant, name) && others.agrees_with(other, name) => {
                    if matched.doubt == Doubt::All && !others.is_always(name, |usage| usage.named) {
                        task.site.doubt = Doubt::All;
                        task.site.has_no_examples = true;
                    }
                }
                _ => matched.fall_back(&mut task.site),
            }
        }
    }
}
