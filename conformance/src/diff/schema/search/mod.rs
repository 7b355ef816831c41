//! Walks two schemas together, and finds what the first allows and the second does not.
//!
//! It goes breadth first, from a queue, so that definitions may refer to each other to any depth,
//! and a change in one is reported at its nearest use.

mod containers;
mod site;
mod statements;
mod unions;
mod unread;
mod variants;

use std::collections::{HashSet, VecDeque};
use std::sync::LazyLock;
use std::{mem, ptr};

use serde_json::{Value, json};

use self::site::{Doubt, Places, Site};
use super::document::{AllOf, Document};
use super::gap::{Difference, Flow, Gap};
use super::keywords::{Kind, Role};
use super::outline::{Mark, Outline, misfits};
use super::scalars;
use super::shape::Shape;
use super::shapes::shapes;
use crate::diff::snapshot::Object;

/// How many places a trial looks at, with the trials within it.
const MAX_TRIAL_TASKS: usize = 256;
const MAX_NESTED_TRIALS: usize = 16;
/// Reasoning on a pattern costs about this many steps.
const PATTERN_STEPS: usize = 1_000;

static OBJECT: LazyLock<Value> = LazyLock::new(|| json!({"type": "object"}));

/// What is compared only once.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Pair<'s> {
    /// By the addresses of the parts that limit them.
    Containers(Kind, [Vec<*const Object>; 2]),
    LargeUnions([Vec<Mark<'s>>; 2]),
}

/// The schemas of both sides at one place, yet to be compared.
struct Task<'s> {
    site: Site,
    wide: AllOf<'s>,
    narrow: AllOf<'s>,
}

/// How many gaps and tasks had been found at some point.
#[derive(Clone, Copy, PartialEq)]
struct Since {
    gaps: usize,
    tasks: usize,
}

/// `is_lost` says that the wide side is the old one.
pub(super) fn gaps<'s>(
    wide: &Document<'s>,
    narrow: &Document<'s>,
    flow: Flow,
    is_lost: bool,
) -> Vec<Gap> {
    let mut search = Search {
        wide,
        narrow,
        is_lost,
        gaps: Vec::new(),
        found_tasks: Vec::new(),
        places: Places::default(),
        site: Site::default(),
        is_guessing: false,
        seen: HashSet::new(),
        seen_in_order: Vec::new(),
        doubted_pairs: Vec::new(),
        trials: 0,
        trial_tasks_left: 0,
    };
    // Arguments are an object, whether or not the schema says so.
    let implied = (flow == Flow::Input).then(|| &*OBJECT);
    let [wide, narrow] =
        [wide.root, narrow.root].map(|root| [root].into_iter().chain(implied).collect::<Vec<_>>());
    search.schemas(&wide, &narrow);
    search.run();
    // What was also found without doubt is reported only there.
    let is_settled = |pair: usize| search.seen.contains(&search.doubted_pairs[pair]);
    let found = search.gaps.into_iter();
    let found = found.filter(|(site, _)| !site.doubted_pair.is_some_and(is_settled));
    found
        .map(|(site, gap)| search.places.locate(site, gap))
        .collect()
}

struct Search<'d, 's> {
    wide: &'d Document<'s>,
    narrow: &'d Document<'s>,
    is_lost: bool,
    gaps: Vec<(Site, Gap)>,
    /// What the current task has left for later.
    found_tasks: Vec<Task<'s>>,
    places: Places<'s>,
    site: Site,
    /// The two variants in hand may be a poor match.
    is_guessing: bool,
    /// Each pair is compared once, which ends cycles, and reports a shared definition once. The
    /// flag says that it was seen without doubt, and a pair that was not may be compared again.
    seen: HashSet<(Pair<'s>, bool)>,
    seen_in_order: Vec<(Pair<'s>, bool)>,
    doubted_pairs: Vec<(Pair<'s>, bool)>,
    /// How many trials are under way.
    trials: usize,
    trial_tasks_left: usize,
}

impl<'s> Search<'_, 's> {
    fn add(&mut self, gaps: impl IntoIterator<Item = Gap>) {
        let found = gaps.into_iter().map(|gap| (self.site.clone(), gap));
        self.gaps.extend(found);
    }

    fn since(&self) -> Since {
        Since {
            gaps: self.gaps.len(),
            tasks: self.found_tasks.len(),
        }
    }

    /// Changes the site of each gap and task that was found `since`.
    fn amend(&mut self, since: Since, change: impl FnMut(&mut Site)) {
        let gaps = self.gaps[since.gaps..].iter_mut().map(|(site, _)| site);
        let tasks = self.found_tasks[since.tasks..].iter_mut();
        gaps.chain(tasks.map(|task| &mut task.site))
            .for_each(change);
    }

    fn step(&mut self, text: String, property: Option<&'s str>) {
        self.site.place = self.places.step(self.site.place, text, property);
    }

    fn within(&mut self, text: String, property: Option<&'s str>, work: impl FnOnce(&mut Self)) {
        let outer = self.site.place;
        self.step(text, property);
        work(self);
        self.site.place = outer;
    }

    /// Has the two compared later.
    fn schemas(&mut self, wide: &[&'s Value], narrow: &[&'s Value]) {
        if !wide.is_empty() || !narrow.is_empty() {
            self.found_tasks.push(Task {
                site: self.site.clone(),
                wide: wide.to_vec(),
                narrow: narrow.to_vec(),
            });
        }
    }

    /// Does the tasks that were found, and all that they lead to. Those in doubt come last.
    fn run(&mut self) {
        let (mut plain, mut doubted) = (VecDeque::new(), VecDeque::new());
        loop {
            for task in self.found_tasks.drain(..) {
                if task.site.is_plain() {
                    plain.push_back(task);
                } else {
                    doubted.push_back(task);
                }
            }
            let Some(task) = plain.pop_front().or_else(|| doubted.pop_front()) else {
                return;
            };
            self.site = task.site;
            if self.trials > 0 {
                if self.trial_tasks_left == 0 || self.trials > MAX_NESTED_TRIALS {
                    return self.add([Gap::unsure(Difference::TooComplex)]);
                }
                self.trial_tasks_left -= 1;
            }
            self.visit(&task.wide, &task.narrow);
        }
    }

    fn visit(&mut self, wide: &[&'s Value], narrow: &[&'s Value]) {
        if self.is_repeated_union(wide, narrow) || self.has_new_misfit(wide, narrow) {
            return;
        }
        let since = self.since();
        let shapes = shapes(self.wide, wide).zip(shapes(self.narrow, narrow));
        if let Some((own, other)) = shapes {
            if !own.is_empty() && !other.is_empty() {
                self.annotations([&own, &other].map(|it| distinct_parts(it)));
            }
            if self.unions(&own, &other).is_some() {
                return;
            }
            // With no steps left, what tells the variants apart may have been missed.
            self.amend(since, |site| site.doubt = Doubt::All);
        }
        let is_same =
            |(own, other): (&&'s Value, &&'s Value)| self.wide.is_same(own, self.narrow, other);
        if wide.len() != narrow.len() || !wide.iter().zip(narrow).all(is_same) {
            self.add([Gap::unsure(Difference::TooComplex)]);
        }
    }

    /// If the same large unions were compared before, this compares only the words round them.
    fn is_repeated_union(&mut self, wide: &[&'s Value], narrow: &[&'s Value]) -> bool {
        let outlines = Outline::of(self.wide, wide).zip(Outline::of(self.narrow, narrow));
        let Some((own, other)) =
            outlines.filter(|(own, other)| own.has_large_union() && other.has_large_union())
        else {
            return false;
        };
        let is_repeated = !self.is_first(Pair::LargeUnions([own.marks, other.marks]));
        if is_repeated {
            self.annotations([own.parts, other.parts]);
        }
        is_repeated
    }

    /// A validator refuses such a schema, so nothing can be said of the values that it allows.
    fn has_new_misfit(&mut self, wide: &[&'s Value], narrow: &[&'s Value]) -> bool {
        let mut sides = [(self.wide, wide), (self.narrow, narrow)];
        if !self.is_lost {
            sides.reverse();
        }
        let [old, new] = sides;
        let mut found = misfits(new.0, new.1);
        if !found.is_empty() {
            let known = misfits(old.0, old.1);
            found.retain(|keyword, _| !known.contains_key(keyword));
        }
        let has_any = !found.is_empty();
        self.add(found.into_values().map(Difference::Misfit).map(Gap::sure));
        has_any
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
            Kind::Array | Kind::Object => self.containers(wide, narrow),
            _ => {}
        }
    }

    fn containers(&mut self, wide: &Shape<'s>, narrow: &Shape<'s>) {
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
        let pair = Pair::Containers(wide.kind, [addresses(wide), addresses(narrow)]);
        if !self.is_first(pair.clone()) {
            return;
        }
        let outer = self.site.doubted_pair;
        if self.is_in_doubt() && self.trials == 0 {
            self.site.doubted_pair = Some(self.doubted_pairs.len());
            self.doubted_pairs.push((pair, true));
        }
        match wide.kind {
            Kind::Array => self.arrays(wide, narrow),
            _ => self.objects(wide, narrow),
        }
        self.site.doubted_pair = outer;
    }

    fn is_in_doubt(&self) -> bool {
        self.is_guessing || !self.site.is_plain()
    }

    fn is_first(&mut self, pair: Pair<'s>) -> bool {
        let mut visit = (pair, true);
        if self.seen.contains(&visit) {
            return false;
        }
        visit.1 = !self.is_in_doubt();
        let is_first = self.seen.insert(visit.clone());
        if is_first && self.trials > 0 {
            self.seen_in_order.push(visit);
        }
        is_first
    }

    /// Returns the gaps that `work` finds, and leaves no trace of it.
    fn trial(&mut self, work: impl FnOnce(&mut Self)) -> Vec<(Site, Gap)> {
        let (gaps, seen) = (self.gaps.len(), self.seen_in_order.len());
        let tasks = mem::take(&mut self.found_tasks);
        let outer = (tasks, self.site.clone(), mem::take(&mut self.is_guessing));
        if self.trials == 0 {
            self.trial_tasks_left = MAX_TRIAL_TASKS;
        }
        self.trials += 1;
        work(self);
        self.run();
        self.trials -= 1;
        (self.found_tasks, self.site, self.is_guessing) = outer;
        for visit in self.seen_in_order.split_off(seen) {
            self.seen.remove(&visit);
        }
        self.gaps.split_off(gaps)
    }
}

fn distinct_parts<'s>(shapes: &[Shape<'s>]) -> Vec<&'s Object> {
    let mut seen = HashSet::new();
    let parts = shapes.iter().flat_map(|shape| &shape.parts).copied();
    parts
        .filter(|part| seen.insert(ptr::from_ref(*part)))
        .collect()
}
