//! Walks two schemas together, and finds what the first allows and the second does not.

mod containers;
mod unions;
mod unread;

use std::collections::HashSet;
use std::ptr;
use std::sync::LazyLock;

use serde_json::{Value, json};

use super::document::Document;
use super::gap::{Difference, Gap};
use super::keywords::Role;
use super::shape::{Kind, Shape};
use super::{Flow, scalars};
use crate::diff::Object;

const MAX_DEPTH: usize = 100;
/// Reasoning on a pattern costs about this many steps.
const PATTERN_STEPS: usize = 1_000;

static OBJECT: LazyLock<Value> = LazyLock::new(|| json!({"type": "object"}));

/// Two containers, by the addresses of the parts that limit them.
type Pair = (Kind, [Vec<*const Object>; 2]);

pub(super) fn gaps<'s>(wide: &Document<'s>, narrow: &Document<'s>, flow: Flow) -> Vec<Gap> {
    let mut search = Search {
        wide,
        narrow,
        gaps: Vec::new(),
        path: Vec::new(),
        seen: HashSet::new(),
        seen_in_order: Vec::new(),
    };
    // Arguments are an object, whether or not the schema says so.
    let implied = (flow == Flow::Input).then(|| &*OBJECT);
    let [wide, narrow] =
        [wide.root, narrow.root].map(|root| [root].into_iter().chain(implied).collect::<Vec<_>>());
    search.schemas(&wide, &narrow);
    search.gaps
}

struct Search<'d, 's> {
    wide: &'d Document<'s>,
    narrow: &'d Document<'s>,
    gaps: Vec<Gap>,
    path: Vec<String>,
    /// Each pair is compared once, which ends cycles, and reports a shared definition once.
    seen: HashSet<Pair>,
    seen_in_order: Vec<Pair>,
}

impl<'s> Search<'_, 's> {
    fn add(&mut self, gaps: impl IntoIterator<Item = Gap>) {
        for gap in gaps {
            self.gaps.push(Gap {
                path: self.path.concat(),
                ..gap
            });
        }
    }

    /// Marks the gaps from number `first` on as unsure.
    fn doubt(&mut self, first: usize) {
        self.gaps[first..]
            .iter_mut()
            .for_each(|gap| gap.is_sure = false);
    }

    fn within(&mut self, step: String, work: impl FnOnce(&mut Self)) {
        self.path.push(step);
        work(self);
        self.path.pop();
    }

    fn schemas(&mut self, wide: &[&'s Value], narrow: &[&'s Value]) {
        let shapes = (self.path.len() < MAX_DEPTH)
            .then(|| self.wide.shapes(wide).zip(self.narrow.shapes(narrow)));
        let shapes = shapes
            .flatten()
            .filter(|(own, other)| self.wide.spend(own.len() * other.len() / 8 + 1).is_some());
        if let Some((own, other)) = shapes {
            self.annotations(&own, &other);
            return self.unions(&own, &other);
        }
        let is_same =
            |(own, other): (&&'s Value, &&'s Value)| self.wide.is_same(own, self.narrow, other);
        if wide.len() != narrow.len() || !wide.iter().zip(narrow).all(is_same) {
            self.add([Gap::unsure(Difference::TooComplex)]);
        }
    }

    /// Both shapes are of one kind, and neither lists its values.
    fn shapes(&mut self, wide: &Shape<'s>, narrow: &Shape<'s>) {
        let has_pattern = |shape: &Shape<'_>| shape.all("pattern").next().is_some();
        match wide.kind {
            Kind::String
                if (has_pattern(wide) || has_pattern(narrow))
                    && !wide.all("pattern").eq(narrow.all("pattern"))
                    && self.wide.spend(PATTERN_STEPS).is_none() =>
            {
                self.add([Gap::unsure(Difference::TooComplex)]);
            }
            Kind::String => self.add(scalars::string_gaps(wide, narrow)),
            Kind::Number => self.add(scalars::number_gaps(wide, narrow)),
            Kind::Array if self.is_first_visit(wide, narrow) => self.arrays(wide, narrow),
            Kind::Object if self.is_first_visit(wide, narrow) => self.objects(wide, narrow),
            _ => {}
        }
    }

    fn is_first_visit(&mut self, wide: &Shape<'s>, narrow: &Shape<'s>) -> bool {
        let addresses = |shape: &Shape<'s>| {
            let limits = |part: &&&Object| {
                part.iter()
                    .any(|(keyword, value)| super::keywords::role(keyword, value) == Role::Limits)
            };
            let parts = shape
                .parts
                .iter()
                .filter(limits)
                .map(|part| ptr::from_ref(*part));
            let mut addresses: Vec<_> = parts
                .filter(|part| {
                    OBJECT
                        .as_object()
                        .is_none_or(|implied| !ptr::eq(*part, implied))
                })
                .collect();
            addresses.sort();
            addresses.dedup();
            addresses
        };
        let pair = (wide.kind, [addresses(wide), addresses(narrow)]);
        let is_first = self.seen.insert(pair.clone());
        if is_first {
            self.seen_in_order.push(pair);
        }
        is_first
    }

    /// Returns the gaps that `work` finds, and leaves no trace of it.
    fn trial(&mut self, work: impl FnOnce(&mut Self)) -> Vec<Gap> {
        let (gaps, seen) = (self.gaps.len(), self.seen_in_order.len());
        work(self);
        for pair in self.seen_in_order.split_off(seen) {
            self.seen.remove(&pair);
        }
        self.gaps.split_off(gaps)
    }
}
