//! Changes one thing at a time in a call that has worked, of a tool that only reads.

use std::time::Duration;

use rand::SeedableRng;
use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use serde_json::{Value, json};

use super::caller::Caller;
use super::candidates::{NO_SUCH_KEY, candidates, unknown_key, waits};
use super::form::{Form, Part, Place, get, with, without};
use super::learnt::Base;
use super::offer::{Gap, Offer};
use super::pool::{Candidate, Pool, Trust};
use super::probe::{Footing, Probe};
use super::roles::{IDENTIFIERS, Role, WORD, description};
use crate::model::Callable;
use crate::suites::checks::names::has_any;

/// Text as people write it, each with what it is.
pub(super) const TEXTS: [(&str, &str); 4] = [
    ("well-known", "a hyphen"),
    ("O'Brien", "an apostrophe"),
    ("two words", "a space"),
    ("café 日本語 🙂", "other scripts"),
];
pub(super) const LONG_TEXT: usize = 5000;
/// A tool asked for more of something than this may take the machine with it.
const GREATEST_NUMBER: f64 = 100_000.0;
const MAX_KEYS: usize = 30;
const MAX_OPTIONAL_KEYS: usize = 5;
/// A slow tool gets this many times `--timeout` for all its variations.
const TIME_FOR_ONE: u32 = 2;
const LEAST_TIME_FOR_ONE: Duration = Duration::from_secs(20);

impl Caller<'_> {
    /// The tools take turns, so that `--max-calls` cuts each short alike.
    pub(super) async fn vary(&mut self) {
        let mut queues = Vec::new();
        for (index, offer) in self.offers.iter().enumerate() {
            if let Some(base) = self.learnt.progress[index]
                .base
                .as_ref()
                .filter(|_| offer.reads())
            {
                let varier = Varier {
                    offer,
                    form: &self.forms[index],
                    base,
                    pool: &self.learnt.pool,
                    probes: Vec::new(),
                };
                let mut probes = varier.all();
                probes.shuffle(&mut StdRng::seed_from_u64(self.target.config().seed));
                probes.sort_by_key(|(rank, _)| *rank);
                let probes = self
                    .valid_among(index, probes.into_iter().map(|(_, it)| it).collect())
                    .await;
                queues.push((index, probes.into_iter()));
            }
        }
        while !queues.is_empty() {
            for (index, queue) in &mut queues {
                let Some(probe) = queue.next() else { continue };
                let limit = (self.target.config().timeout * TIME_FOR_ONE).max(LEAST_TIME_FOR_ONE);
                if self.learnt.progress[*index].time > limit {
                    let gap = Gap::new("too slow to be tried in full", "a higher --timeout");
                    self.progress(*index).gap.get_or_insert(gap);
                } else if self.probe(*index, &probe).await.is_some() {
                    continue;
                }
                *queue = Vec::new().into_iter();
            }
            queues.retain(|(_, queue)| queue.len() > 0);
        }
    }

    async fn valid_among(&self, index: usize, mut probes: Vec<Probe>) -> Vec<Probe> {
        let valid = self
            .target
            .run
            .schemas
            .with(&self.offers[index].schema, move |schema| {
                probes.retain(|it| it.arguments.as_ref().is_none_or(|it| schema.allows(it)));
                probes
            });
        valid.await.unwrap_or_default()
    }
}

struct Varier<'a> {
    offer: &'a Offer,
    form: &'a Form<'a>,
    base: &'a Base,
    pool: &'a Pool,
    /// Each with its rank. Lower ones find more, and go first.
    probes: Vec<(u8, Probe)>,
}

impl Varier<'_> {
    fn all(mut self) -> Vec<(u8, Probe)> {
        let base = &self.base.arguments;
        if self.offer.kind == Callable::Tool && *base == json!({}) {
            let bare = Probe {
                arguments: None,
                ..Probe::new(Value::Null, Footing::Ordinary)
            };
            self.probes.push((1, bare.remark("has no `arguments`")));
        }
        for (index, part) in self.form.parts.iter().enumerate() {
            let is_in_the_base = get(base, &part.path).is_some();
            let slows_it = part
                .places
                .iter()
                .any(|it| it.role == Role::Wait && waits(self.offer));
            if index > 0 && is_in_the_base && !slows_it {
                let probe = Probe::new(without(base, &part.path), Footing::Ordinary);
                self.probes.push((
                    0,
                    probe.remark(format!("leaves out the optional `{}`", part.name())),
                ));
            }
            let Some((arguments, trust)) = self.with_part(index) else {
                continue;
            };
            if !is_in_the_base {
                let mut probe = Probe::new(arguments.clone(), footing_of(trust));
                if let [place] = &part.places[..] {
                    probe = probe.at(&place.path);
                }
                self.probes.push((
                    0,
                    probe.remark(format!("adds the optional `{}`", part.name())),
                ));
            }
            for place in &part.places {
                // Beside a guess in another place, nothing is ordinary.
                let is_sound = is_in_the_base
                    || trust == Trust::Sure
                    || (part.places.len() == 1 && part.parent == 0);
                self.vary_place(
                    &arguments,
                    place,
                    if is_sound {
                        Footing::Offered
                    } else {
                        Footing::Edge
                    },
                );
            }
            if index > 0 {
                self.vary_part(&arguments, part);
            }
        }
        for (name, _) in base
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(_, it)| it.is_array())
        {
            let probe = Probe::new(
                with(base, std::slice::from_ref(name), json!([])),
                Footing::Edge,
            );
            self.probes
                .push((3, probe.remark(format!("has an empty `{name}`"))));
        }
        self.probes
    }

    /// The base with this part and those round it, and the least trust in what that added.
    fn with_part(&self, index: usize) -> Option<(Value, Trust)> {
        let (mut arguments, mut trust) = (self.base.arguments.clone(), Trust::Sure);
        for part in self
            .form
            .lineage(index)
            .into_iter()
            .map(|it| &self.form.parts[it])
        {
            if get(&arguments, &part.path).is_none() {
                let best = part
                    .places
                    .iter()
                    .map(|it| self.candidates(it).into_iter().next());
                let best: Vec<_> = best.collect::<Option<_>>()?;
                trust = best.iter().map(|it| it.trust).fold(trust, Trust::min);
                part.add_to(&mut arguments, best.into_iter().map(|it| it.value));
            }
        }
        Some((arguments, trust))
    }

    fn candidates(&self, place: &Place<'_>) -> Vec<Candidate> {
        candidates(self.offer, place, self.pool, &[])
    }

    fn vary_part(&mut self, arguments: &Value, part: &Part<'_>) {
        let empty = part.node.is("array").then(|| (json!([]), "an empty"));
        let null = part.node.is_nullable().then_some((Value::Null, "null for"));
        for (value, what) in empty.into_iter().chain(null) {
            let probe = Probe::new(with(arguments, &part.path, value), Footing::Edge);
            self.probes
                .push((4, probe.remark(format!("has {what} `{}`", part.name()))));
        }
    }

    /// No variation has a better footing than `best`.
    fn vary_place(&mut self, arguments: &Value, place: &Place<'_>, best: Footing) {
        let (name, role) = (&place.name, place.role);
        let mut changes: Vec<(u8, Value, Footing, String)> = Vec::new();
        let mut add = |rank, value: Value, footing, remark: String| {
            changes.push((rank, value, footing, remark))
        };
        match role {
            Role::Unsafe | Role::Wait => {}
            // The user may have pinned it to the one value that is safe.
            Role::Choice if place.given.is_some() => {}
            Role::Choice => {
                for (at, it) in self.candidates(place).into_iter().enumerate() {
                    let remark = format!("has a value of `{name}` that the schema offers");
                    add(
                        if at < 12 { 0 } else { 5 },
                        it.value,
                        Footing::Offered,
                        remark,
                    );
                }
            }
            _ if place.made.is_number() && role != Role::Key => {
                let [least, greatest] = place.node.bounds();
                let edges = [least, greatest, Some(0.0), Some(-1.0)]
                    .into_iter()
                    .flatten();
                for edge in edges.filter(|it| it.abs() <= GREATEST_NUMBER) {
                    add(
                        2,
                        place.node.nearest(edge),
                        Footing::Edge,
                        format!("has `{name}` at an edge"),
                    );
                }
            }
            Role::Language(_) => add(
                3,
                "".into(),
                Footing::Edge,
                format!("has an empty `{name}`"),
            ),
            _ if place.is_text() => self.texts(place, &mut add),
            _ => {}
        }
        if role.refers() || matches!(role, Role::Form(_)) {
            if let Some(key) = unknown_key(place) {
                add(
                    1,
                    key,
                    Footing::Guess,
                    format!("has a `{name}` that does not exist"),
                );
            }
            let is_needed = get(&self.base.arguments, &place.path).is_some();
            let most = if is_needed && self.offer.kind != Callable::Prompt {
                MAX_KEYS
            } else {
                MAX_OPTIONAL_KEYS
            };
            for (at, (value, footing)) in self
                .keys(arguments, place)
                .into_iter()
                .take(most)
                .enumerate()
            {
                add(
                    if at < 4 { 1 } else { 5 },
                    value,
                    footing,
                    format!("has a `{name}` that the server gave"),
                );
            }
        }
        for (rank, value, footing, remark) in changes {
            let probe = Probe::new(with(arguments, &place.path, value), footing.min(best));
            // A file that cannot be read may be of another kind, however a made-up name fares.
            let probe = if role == Role::Path {
                probe
            } else {
                probe.at(&place.path)
            };
            self.probes.push((rank, probe.remark(remark)));
        }
    }

    fn texts(&self, place: &Place<'_>, add: &mut impl FnMut(u8, Value, Footing, String)) {
        let name = &place.name;
        let has_a_syntax = [description(&place.node), &self.offer.description]
            .iter()
            .any(|it| has_any(it, &["syntax"]));
        let is_prose = matches!(place.role, Role::Text | Role::Other) || has_any(name, &["name"]);
        let is_ordinary = is_prose && !has_a_syntax && !has_any(name, &IDENTIFIERS);
        for (text, what) in TEXTS {
            let footing = if is_ordinary {
                Footing::Likely
            } else {
                Footing::Edge
            };
            add(
                if is_ordinary { 1 } else { 4 },
                text.into(),
                footing,
                format!("has {what} in `{name}`"),
            );
        }
        if place.role == Role::Text {
            // Some faults show only in a search that finds something, and others in one that does not.
            for word in self.pool.a_word().into_iter().chain(["e", NO_SUCH_KEY]) {
                add(1, word.into(), Footing::Ordinary, String::new());
            }
        }
        let length = place
            .node
            .count("maxLength")
            .unwrap_or(LONG_TEXT)
            .min(LONG_TEXT);
        let long = String::from_iter(WORD.chars().cycle().take(length));
        add(
            3,
            "".into(),
            Footing::Edge,
            format!("has an empty `{name}`"),
        );
        add(
            4,
            long.into(),
            Footing::Edge,
            format!("has {length} characters in `{name}`"),
        );
    }

    /// The other values that the server has given for such a place.
    fn keys(&self, arguments: &Value, place: &Place<'_>) -> Vec<(Value, Footing)> {
        let origins = &self.base.origins;
        let own = origins.iter().find(|(path, ..)| *path == place.path);
        // With a second key beside it, another value need not belong to that.
        let is_alone = !origins.iter().any(|(path, trust, source)| {
            *path != place.path && (source.is_some() || *trust == Trust::Likely)
        });
        let extension = |value: &Value| Some(value.as_str()?.rsplit_once('.')?.1.to_owned());
        let current = get(arguments, &place.path).unwrap_or(&Value::Null);
        let mut others = 0;
        let footing = |it: Candidate| {
            let is_a_sibling = it.source.is_some()
                && own.is_some_and(|(_, trust, source)| {
                    *source == it.source && *trust == Trust::Sure
                });
            let is_alike = place.role != Role::Path || extension(&it.value) == extension(current);
            let footing = match it.trust {
                Trust::Sure if is_alone && is_alike && is_a_sibling => Footing::Offered,
                Trust::Sure if is_alone && is_alike => Footing::Ordinary,
                Trust::Sure | Trust::Likely => Footing::Likely,
                Trust::Guess => return None,
            };
            let is_from_its_list =
                it.source.is_some() && own.is_some_and(|(.., source)| *source == it.source);
            others += usize::from(footing == Footing::Likely && !is_from_its_list);
            (footing != Footing::Likely || is_from_its_list || others <= 3)
                .then_some((it.value, footing))
        };
        self.candidates(place)
            .into_iter()
            .filter_map(footing)
            .collect()
    }
}

fn footing_of(trust: Trust) -> Footing {
    match trust {
        Trust::Sure => Footing::Ordinary,
        Trust::Likely => Footing::Likely,
        Trust::Guess => Footing::Guess,
    }
}
