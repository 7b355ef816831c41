//! Where in a schema the search stands, and how far what it finds there can be trusted.

use std::iter;
use std::rc::Rc;

use crate::diff::schema::gap::{Difference, Gap};

/// A longer path is shown by its two ends.
const MAX_SHOWN_STEPS: usize = 100;
const STEPS_AT_EACH_END: usize = 8;

/// An index into [`Places`]. None is the root.
pub(super) type PathId = Option<usize>;

#[derive(Clone, Default)]
pub(super) struct Site {
    pub(super) place: PathId,
    pub(super) doubt: Doubt,
    /// Another branch may allow a value that this one rejects.
    pub(super) has_no_examples: bool,
    /// A union and a variant of it, if a gap here holds only for that variant and its match.
    pub(super) variant: Option<(PathId, Rc<str>)>,
    /// The nearest pair of containers that was compared in doubt, by its number in the search.
    pub(super) doubted_pair: Option<usize>,
}

/// Which gaps something that the search cannot follow may close.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Doubt {
    #[default]
    None,
    /// A property may be missing only because this is another variant.
    Undeclared,
    All,
}

impl Site {
    pub(super) fn is_plain(&self) -> bool {
        self.doubt == Doubt::None && self.variant.is_none()
    }
}

/// Every path that the search has taken, as a tree.
#[derive(Default)]
pub(super) struct Places<'s>(Vec<PathStep<'s>>);

struct PathStep<'s> {
    from: PathId,
    text: String,
    property: Option<&'s str>,
}

impl<'s> Places<'s> {
    pub(super) fn step(&mut self, from: PathId, text: String, property: Option<&'s str>) -> PathId {
        self.0.push(PathStep {
            from,
            text,
            property,
        });
        Some(self.0.len() - 1)
    }

    /// The name of the property, if `place` is one of the object at `object`.
    pub(super) fn property(&self, place: PathId, object: PathId) -> Option<&'s str> {
        let step = &self.0[place?];
        step.property.filter(|_| step.from == object)
    }

    /// The gap as it is reported.
    pub(super) fn locate(&self, site: Site, mut gap: Gap) -> Gap {
        gap.is_sure &= match site.doubt {
            Doubt::None => true,
            Doubt::Undeclared => !matches!(gap.difference, Difference::Undeclared { .. }),
            Doubt::All => false,
        };
        if let Difference::Limit { example, .. } = &mut gap.difference {
            example.take_if(|_| site.has_no_examples);
        }
        let (place, variant) = site.variant.unzip();
        Gap {
            path: self.path(place.unwrap_or(site.place)),
            variant,
            ..gap
        }
    }

    fn path(&self, place: PathId) -> String {
        let places = iter::successors(place, |place| self.0[*place].from);
        let mut steps: Vec<_> = places.map(|place| self.0[place].text.as_str()).collect();
        steps.reverse();
        if steps.len() <= MAX_SHOWN_STEPS {
            return steps.concat();
        }
        let (start, rest) = steps.split_at(STEPS_AT_EACH_END);
        let (middle, end) = rest.split_at(rest.len() - STEPS_AT_EACH_END);
        let (start, end) = (start.concat(), end.concat());
        format!("{start} ({} more steps) {end}", middle.len())
    }
}
