//! Gets one call of each reader to succeed. It goes in rounds, so that a listing feeds a getter.

use serde_json::{Value, json};

use super::caller::{Caller, key_of};
use super::candidates::{candidates, waits};
use super::form::{Place, get};
use super::learnt::Base;
use super::offer::Gap;
use super::pool::{Candidate, Trust};
use super::probe::{Footing, Probe};
use super::roles::Role;
use crate::model::Callable;
use crate::suites::checks::errors::{Said, lacks_a_service, values_offered};
use crate::suites::checks::names::words;

/// For each reader, at each level of trust.
const MAX_ATTEMPTS: usize = 8;
const MAX_REFUSAL_CHARS: usize = 90;

/// A value for each place of some parts.
struct Attempt<'f> {
    arguments: Value,
    chosen: Vec<(&'f Place<'f>, Candidate)>,
}

impl<'c> Caller<'c> {
    /// Guesses wait until the server has no more to tell.
    pub(super) async fn search(&mut self) {
        const LEVELS: [Trust; 3] = [Trust::Sure, Trust::Likely, Trust::Guess];
        let readers = (0..self.offers.len()).filter(|it| self.offers[*it].reads());
        let mut open = Vec::from_iter(readers.map(|index| (index, [0; 3])));
        let share = (self.calls_left() / open.len().max(1)).max(1);
        let mut level = 0;
        while level < LEVELS.len() {
            open.retain(|(index, _)| self.learnt.progress[*index].base.is_none());
            let (mut has_tried, mut has_news) = (false, false);
            for (index, attempts) in &mut open {
                let is_spent =
                    attempts[level] >= MAX_ATTEMPTS || attempts.iter().sum::<usize>() >= share;
                if is_spent || self.progress(*index).is_closed {
                    continue;
                }
                if let Some(attempt) = self.next_attempt(*index, LEVELS[level]) {
                    (attempts[level], has_tried) = (attempts[level] + 1, true);
                    has_news |= self.attempt(*index, attempt).await;
                }
            }
            level = match () {
                _ if has_news => 0,
                _ => level + usize::from(!has_tried),
            };
        }
    }

    /// Whether it succeeded.
    async fn attempt(&mut self, index: usize, attempt: Attempt<'c>) -> bool {
        let Attempt { arguments, chosen } = attempt;
        if !self.is_valid(index, &arguments).await {
            let progress = self.progress(index);
            progress.invalid.push(key_of(Some(&arguments)));
            progress
                .gap
                .get_or_insert(Gap::new("no arguments were found that fit the schema", ""));
            return false;
        }
        self.progress(index)
            .first_try
            .get_or_insert_with(|| arguments.clone());
        let probe = probe_for(&arguments, &chosen);
        let Some(said) = self.probe(index, &probe).await else {
            return false;
        };
        // With no value of ours in it, a call that finds nothing has been answered all the same.
        let is_empty = matches!(said, Said::NotFound(_))
            && !chosen.iter().any(|(place, _)| place.role.refers());
        if said != Said::Success && !is_empty {
            self.heed(index, &arguments, &chosen, &said);
            return false;
        }
        for (place, candidate) in &chosen {
            if place.role.refers() && candidate.trust > Trust::Guess {
                self.learnt.pool.accept(&place.name, &candidate.value);
            }
        }
        let origins = chosen
            .iter()
            .map(|(place, it)| (place.path.clone(), it.trust, it.source));
        let progress = self.progress(index);
        (progress.gap, progress.is_answered) = (None, true);
        progress.base = Some(Base {
            arguments,
            origins: origins.collect(),
        });
        true
    }

    pub(super) async fn is_valid(&self, index: usize, arguments: &Value) -> bool {
        let (schemas, arguments) = (&self.target.run.schemas, arguments.clone());
        let is_valid = schemas.with(&self.offers[index].schema, move |it| it.allows(&arguments));
        // Another case reports a schema that cannot be compiled.
        is_valid.await.unwrap_or(true)
    }

    /// Takes from a refusal which value it was about, what it would take, and what else it wants.
    fn heed(
        &mut self,
        index: usize,
        arguments: &Value,
        chosen: &[(&Place<'_>, Candidate)],
        said: &Said,
    ) {
        let (offer, form, text) = (&self.offers[index], &self.forms[index], said.text());
        let spoken = words(&text.replace(&offer.name, ""));
        let is_named = |name: &str| {
            let name = words(name);
            !name.is_empty() && spoken.windows(name.len()).any(|it| it == name)
        };
        let is_quoted = |value: &Value| {
            value
                .as_str()
                .is_some_and(|it| it.len() > 2 && text.contains(it))
        };
        let ours = || chosen.iter().filter(|(place, _)| place.given.is_none());
        let mut blamed = Vec::from_iter(ours().filter(|(_, it)| is_quoted(&it.value)));
        // Of a folder and a file in it, the error quotes both for the sake of the file.
        blamed.sort_by_key(|(_, it)| it.trust);
        if blamed.is_empty() {
            blamed.extend(ours().filter(|(place, _)| is_named(&place.name)));
        }
        let absent =
            (1..form.parts.len()).filter(|it| get(arguments, &form.parts[*it].path).is_none());
        let wanted = absent
            .into_iter()
            .find(|it| is_named(form.parts[*it].name()));

        let progress = &mut self.learnt.progress[index];
        match (wanted, &blamed[..]) {
            (Some(part), _) if !progress.wanted.contains(&part) => progress.wanted.push(part),
            (_, [(place, candidate)]) => progress
                .refused
                .push((place.path.clone(), candidate.value.clone())),
            _ => {}
        }
        let offered = values_offered(text);
        if !offered.is_empty() {
            progress.offered = offered;
        }
        let doubted = blamed
            .first()
            .copied()
            .or(ours().min_by_key(|(_, it)| it.trust));
        let doubted = doubted.filter(|(place, _)| place.role != Role::Choice && !said.is_a_crash());
        let flag = doubted.map(|(place, _)| offer.value_flag(&place.name));
        // The first refusal is of the best guess, until the server has said something better.
        let trust = chosen.iter().map(|(_, it)| it.trust).min();
        let is_better =
            trust > progress.refused_trust || (said.is_a_crash() && !progress.is_closed);
        if progress.gap.is_none() || is_better {
            progress.refused_trust = trust;
            self.learnt.progress[index].gap = Some(self.refusal(said, flag));
        }
    }

    pub(super) fn refusal(&self, said: &Said, flag: Option<String>) -> Gap {
        // Those few words are the same for every tool, so the report has one line for them all.
        let outage = lacks_a_service(said.text()).filter(|_| !said.is_a_crash());
        let words = outage.unwrap_or(said.own_words()).split_whitespace();
        let words = Vec::from_iter(words).join(" ");
        let mut line = self.target.run.scrubber.line(&words);
        if let Some((end, _)) = line.char_indices().nth(MAX_REFUSAL_CHARS) {
            line.replace_range(end.., "…");
        }
        let (verb, flag) = match () {
            _ if said.is_a_crash() => ("failed", flag),
            _ if outage.is_some() => ("could not use its service", None),
            _ => ("refused", flag),
        };
        Gap {
            reason: format!("{verb} (\"{line}\")"),
            flag,
        }
    }

    /// The best call that has not been made, and has no value less sure than `floor`.
    fn next_attempt(&mut self, index: usize, floor: Trust) -> Option<Attempt<'c>> {
        let (offer, form) = (&self.offers[index], &self.forms[index]);
        let (progress, pool) = (&self.learnt.progress[index], &self.learnt.pool);
        let lists_of = |part: usize| -> Vec<Vec<Candidate>> {
            let of_a_place = |place: &Place<'_>| {
                let mut list = candidates(offer, place, pool, &progress.offered);
                list.retain(|it| {
                    !progress
                        .refused
                        .iter()
                        .any(|(path, value)| *path == place.path && *value == it.value)
                });
                list
            };
            form.parts[part].places.iter().map(of_a_place).collect()
        };
        let is_needed = |part: &usize| {
            let places = &form.parts[*part].places;
            let shortens = |it: &Place<'_>| {
                it.role == Role::Wait
                    && waits(offer)
                    && !words(&it.name).contains(&"timeout".into())
            };
            *part == 0
                || progress.wanted.contains(part)
                || places.iter().any(|it| it.given.is_some() || shortens(it))
        };
        let with_lists = |parts: &mut dyn Iterator<Item = usize>| {
            let mut parts = Vec::from_iter(parts.flat_map(|it| form.lineage(it)));
            parts.sort_unstable();
            parts.dedup();
            let parts = parts.into_iter().map(|part| (part, lists_of(part)));
            Vec::from_iter(
                parts.filter(|(part, lists)| *part == 0 || lists.iter().all(|it| !it.is_empty())),
            )
        };
        let needed = || (0..form.parts.len()).filter(is_needed);
        let parts = with_lists(&mut needed());
        if let Some(at) = parts[0].1.iter().position(Vec::is_empty) {
            let place = &form.parts[0].places[at];
            let reason = format!(
                "not called, since only you can give a safe `{}`",
                place.name
            );
            let gap = Gap::new(reason, &offer.value_flag(&place.name));
            self.progress(index).gap.get_or_insert(gap);
            return None;
        }

        // `rank` says which candidate each place takes, by its position among all the places.
        let build = |parts: &[(usize, Vec<Vec<Candidate>>)], rank: &dyn Fn(usize) -> usize| {
            let mut attempt = Attempt {
                arguments: json!({}),
                chosen: Vec::new(),
            };
            for (part, lists) in parts {
                let (part, first) = (&form.parts[*part], attempt.chosen.len());
                for (place, list) in part.places.iter().zip(lists) {
                    let candidate = list.get(rank(attempt.chosen.len())).or(list.first())?;
                    attempt.chosen.push((place, candidate.clone()));
                }
                part.add_to(
                    &mut attempt.arguments,
                    attempt.chosen[first..]
                        .iter()
                        .map(|(_, it)| it.value.clone()),
                );
            }
            let key = key_of(Some(&attempt.arguments));
            let is_new = !progress.tried.contains_key(&key) && !progress.invalid.contains(&key);
            (is_new && attempt.chosen.iter().all(|(_, it)| it.trust >= floor)).then_some(attempt)
        };
        let places = parts.iter().map(|(_, lists)| lists.len()).sum::<usize>();
        let at_rank = |rank: usize| {
            let one = (0..places)
                .find_map(|place| build(&parts, &|it| if it == place { rank } else { 0 }));
            one.or_else(|| build(&parts, &|_| rank))
        };
        let optional =
            || (1..form.parts.len()).filter(|it| form.parts[*it].parent == 0 && !is_needed(it));
        let with_more = || {
            let mut each = optional().map(|it| vec![it]).chain([optional().collect()]);
            each.find_map(|more| build(&with_lists(&mut needed().chain(more)), &|_| 0))
        };
        // Optional arguments are added only once the best call without them has been made.
        let with_more = || {
            (progress.calls > 0 || !progress.invalid.is_empty())
                .then(with_more)
                .flatten()
        };
        let is_a_tool = offer.kind == Callable::Tool;
        at_rank(0)
            .or_else(|| (1..3).find_map(at_rank))
            .or_else(|| is_a_tool.then(with_more).flatten())
            .or_else(|| (3..12).find_map(at_rank))
    }
}

fn probe_for(arguments: &Value, chosen: &[(&Place<'_>, Candidate)]) -> Probe {
    let keys = Vec::from_iter(chosen.iter().filter(|(place, it)| {
        place.role.refers()
            && place.given.is_none()
            && (it.source.is_some() || it.trust < Trust::Sure)
    }));
    let probe = |footing| Probe::new(arguments.clone(), footing);
    match (chosen.iter().map(|(_, it)| it.trust).min(), &keys[..]) {
        (Some(Trust::Guess), _) => {
            probe(Footing::Guess).remark("has a value that the harness made up")
        }
        (None | Some(Trust::Sure), []) => probe(Footing::Ordinary),
        (Some(Trust::Sure), [(place, _)]) => {
            probe(Footing::Ordinary).remark(format!("has a `{}` that the server gave", place.name))
        }
        // A file may be of another kind than the tool is for.
        (_, [(place, _)]) if place.role != Role::Path => probe(Footing::Likely)
            .at(&place.path)
            .remark(format!("has a `{}` that the server gave", place.name)),
        // Two keys need not belong together.
        _ => probe(Footing::Likely),
    }
}
