//! Calls the tools that may write, reads again, and deletes what it made.

use serde_json::Value;

use super::caller::Caller;
use super::form::{get, with};
use super::gather::Found;
use super::marked::{Planner, Write, choices};
use super::offer::Gap;
use super::probe::{Footing, Probe};
use super::roles::Role;
use super::things::{Thing, id_beside_the_marker, leftovers, only_id};
use super::variations::{LONG_TEXT, TEXTS};
use crate::schema::has_marker;
use crate::suites::checks::errors::Said;
use crate::suites::checks::names::{Verb, words};

pub(super) struct Writer<'w, 'c> {
    caller: &'w mut Caller<'c>,
    things: Vec<Thing>,
    /// For each tool that has worked, whether that took a lean call.
    working: Vec<(usize, bool)>,
}

/// One change to a call that has worked.
type Change = (usize, Option<Value>, &'static str, Footing);

impl<'w, 'c> Writer<'w, 'c> {
    pub(super) async fn run(caller: &'w mut Caller<'c>) {
        let target = caller.target;
        let _duty = target.config().clean_up.hold().await;
        let mut writer = Self {
            caller,
            things: Vec::new(),
            working: Vec::new(),
        };
        let (deleters, others): (Vec<_>, Vec<_>) = writer
            .tools()
            .partition(|it| writer.verb(*it) == Verb::Delete);
        writer.caller.has_written = true;

        // In rounds, since a comment needs the id of a note.
        let mut open = others;
        open.sort_by_key(|it| writer.verb(*it) != Verb::Create);
        while !open.is_empty() {
            let (before, mut waiting) = (open.len(), Vec::new());
            for index in open {
                waiting.extend((!writer.first_call(index, false).await).then_some(index));
            }
            open = waiting;
            writer.look_for_ids().await;
            if open.len() == before {
                break;
            }
        }
        writer.vary().await;
        writer.look_for_ids().await;
        writer.read_again().await;
        writer.delete(&deleters).await;
        // What may change anything goes last.
        for index in open.into_iter().chain(deleters) {
            if writer.caller.progress(index).calls == 0 {
                writer.first_call(index, true).await;
            }
        }
        if let Some(sentence) = leftovers(
            &writer.things,
            writer.caller.offers,
            &target.marker_prefix(),
        ) {
            target
                .config()
                .clean_up
                .add_note(target.run.scrubber.line(&sentence));
            target.run.note(sentence);
        }
    }

    fn tools(&self) -> impl Iterator<Item = usize> + use<'c> {
        let offers = self.caller.offers;
        (0..offers.len()).filter(|it| offers[*it].writes())
    }

    fn verb(&self, index: usize) -> Verb {
        self.caller.offers[index].meaning.verb
    }

    /// `first` is the thing to name, where there is a choice.
    fn plan(
        &self,
        index: usize,
        marker: &str,
        is_lean: bool,
        first: Option<usize>,
    ) -> Result<Write, Gap> {
        let things = match first {
            Some(first) => vec![&self.things[first]],
            None => self.things.iter().collect(),
        };
        let (offer, form) = (&self.caller.offers[index], &self.caller.forms[index]);
        Planner {
            offer,
            form,
            things,
            marker,
        }
        .plan(is_lean)
    }

    /// The writes that are left, less one for each thing that a tool may delete.
    fn room(&self) -> usize {
        let can_delete = self.tools().any(|it| self.verb(it) == Verb::Delete);
        let reserved = if can_delete { self.things.len() + 1 } else { 0 };
        let is_stopping = self.caller.target.config().clean_up.is_asked_for();
        let left = self
            .caller
            .target
            .run
            .writes_left()
            .min(self.caller.calls_left());
        if is_stopping {
            0
        } else {
            left.saturating_sub(reserved)
        }
    }

    fn out_of_room(&mut self, index: usize) {
        let is_the_writes = self.caller.target.run.writes_left() <= self.caller.calls_left();
        let flag = if is_the_writes {
            "a higher --max-writes"
        } else {
            "a higher --max-calls"
        };
        self.caller
            .progress(index)
            .gap
            .get_or_insert(Gap::new("not tried in full", flag));
    }

    /// Whether it has had its turn. Until `is_last`, a tool waits for a thing of ours to name.
    async fn first_call(&mut self, index: usize, is_last: bool) -> bool {
        let marker = self.caller.target.marker();
        let mut sent = None;
        for is_lean in [false, true] {
            let write = match self.plan(index, &marker, is_lean, None) {
                Ok(write)
                    if !is_last
                        && (write.is_bare
                            || (write.has_a_new_key
                                && self.verb(index) == Verb::Update
                                && !self.is_a_setter(index))) =>
                {
                    return false;
                }
                Ok(write) if sent.as_ref() != Some(&write.arguments) => write,
                Ok(_) => break,
                Err(gap) => {
                    self.caller.progress(index).gap = Some(gap);
                    return false;
                }
            };
            self.caller.progress(index).gap = None;
            if self.room() == 0 {
                self.out_of_room(index);
                break;
            }
            let footing = if write.has_a_new_key || self.has_a_guess(index, &write) {
                Footing::Guess
            } else {
                Footing::Ordinary
            };
            match self
                .write(
                    index,
                    &Probe::new(write.arguments.clone(), footing),
                    &marker,
                    &write,
                )
                .await
            {
                Some(Said::Success) => {
                    self.working.push((index, is_lean));
                    break;
                }
                // Only after a refusal is it sure that nothing was stored.
                Some(said) if !said.is_a_crash() => sent = Some(write.arguments),
                _ => break,
            }
        }
        true
    }

    /// As `set_value` is, which stores a thing under any key.
    fn is_a_setter(&self, index: usize) -> bool {
        words(&self.caller.offers[index].name).contains(&"set".into())
    }

    /// Whether it has a marker where the tool may want something that exists, or has a form.
    fn has_a_guess(&self, index: usize, write: &Write) -> bool {
        let prefix = self.caller.target.marker_prefix();
        let is_known = |value: &Value| {
            self.things
                .iter()
                .any(|it| it.names.iter().any(|(_, name)| name == value))
        };
        let mut places = self.caller.forms[index]
            .places()
            .filter(|it| words(&it.name) != ["name"] && words(&it.name) != ["tag"]);
        places.any(|place| {
            let value = get(&write.arguments, &place.path)
                .filter(|it| !is_known(it) && place.given.is_none());
            value.is_some_and(|it| {
                (place.role.refers() && has_marker(&it.to_string(), &prefix))
                    || matches!(place.role, Role::Form(_))
            })
        })
    }

    async fn write(
        &mut self,
        index: usize,
        probe: &Probe,
        marker: &str,
        write: &Write,
    ) -> Option<Said> {
        let arguments = probe.arguments.as_ref()?;
        if !self.caller.is_valid(index, arguments).await {
            let gap = Gap::new("no marked arguments were found that fit the schema", "");
            self.caller.progress(index).gap.get_or_insert(gap);
            return None;
        }
        let calls = self.caller.learnt.calls;
        let answer = self.caller.call(index, probe).await;
        let said = answer.as_ref().map(|it| it.ending.said.clone());
        let may_have_stored = calls < self.caller.learnt.calls
            && said
                .as_ref()
                .is_none_or(|it| *it == Said::Success || it.is_a_crash());
        let makes_a_thing = match self.verb(index) {
            Verb::Delete => false,
            Verb::Create => true,
            _ => !write.names_the_thing,
        };
        if may_have_stored && makes_a_thing && has_marker(&arguments.to_string(), marker) {
            let result = answer
                .as_ref()
                .map(|it| &it.body)
                .filter(|_| said == Some(Said::Success));
            self.add_thing(index, arguments, marker, result);
        }
        let answer = answer?;
        self.caller.judge(index, probe, &answer.ending).await;
        if !self.caller.progress(index).is_answered {
            self.caller.progress(index).gap = Some(self.caller.refusal(&answer.ending.said, None));
        } else if self.caller.progress(index).base.is_none() && said == Some(Said::Success) {
            self.caller.progress(index).gap = None;
        }
        said
    }

    fn add_thing(&mut self, index: usize, arguments: &Value, marker: &str, result: Option<&Value>) {
        let places = self.caller.forms[index]
            .places()
            .filter(|it| it.role.refers() || it.name == "title");
        let names = places.filter_map(|place| {
            let value =
                get(arguments, &place.path).filter(|it| has_marker(&it.to_string(), marker))?;
            Some((words(&place.name).pop()?, value.clone()))
        });
        let mut thing = Thing {
            by: index,
            noun: self.caller.offers[index].meaning.thing().cloned(),
            marker: marker.to_owned(),
            names: names.collect(),
            id: None,
            is_deleted: false,
        };
        // Any other tool may answer with the id of what it was applied to.
        let result = result.filter(|_| self.verb(index) == Verb::Create);
        thing.id =
            result.and_then(|it| id_beside_the_marker(&thing, it).or_else(|| only_id(&thing, it)));
        thing.id = thing.id.take().filter(|id| self.is_new(&thing, id));
        self.things.push(thing);
    }

    fn is_new(&self, thing: &Thing, id: &Value) -> bool {
        let was_there = self
            .caller
            .learnt
            .pool
            .had_before_writing(thing.noun.as_ref(), id);
        !was_there
            && !self
                .things
                .iter()
                .any(|it| it.noun == thing.noun && it.id.as_ref() == Some(id))
    }

    /// A tool that does not say the id of what it made leaves that to a listing.
    async fn look_for_ids(&mut self) {
        let offers = self.caller.offers;
        for (index, offer) in offers.iter().enumerate().filter(|(_, it)| it.reads()) {
            let lacks_one = |thing: &Thing| {
                thing.id.is_none()
                    && offers[thing.by].meaning.verb == Verb::Create
                    && thing.noun.is_some()
                    && thing.noun.as_ref() == offer.meaning.thing()
            };
            let base = self
                .caller
                .progress(index)
                .base
                .clone()
                .filter(|_| self.things.iter().any(lacks_one));
            let Some(base) = base else { continue };
            let probe = Probe::new(base.arguments, Footing::Ordinary);
            let Some(answer) = self.caller.call(index, &probe).await else {
                continue;
            };
            self.caller.judge(index, &probe, &answer.ending).await;
            for at in 0..self.things.len() {
                let thing = &self.things[at];
                if lacks_one(thing) {
                    self.things[at].id = id_beside_the_marker(thing, &answer.body)
                        .filter(|id| self.is_new(thing, id));
                }
            }
        }
    }

    /// Only texts and choices change, and a marked text keeps its marker.
    async fn vary(&mut self) {
        let mut queues = Vec::from_iter(
            self.working
                .iter()
                .map(|(index, is_lean)| (*index, *is_lean, self.changes(*index).into_iter())),
        );
        while !queues.is_empty() {
            for (index, is_lean, queue) in &mut queues {
                let Some((place, choice, text, footing)) = queue.next() else {
                    continue;
                };
                let marker = self.caller.target.marker();
                let (Ok(write), Some(place)) = (
                    self.plan(*index, &marker, *is_lean, None),
                    self.caller.forms[*index].places().nth(place),
                ) else {
                    continue;
                };
                let marked = get(&write.arguments, &place.path)
                    .and_then(Value::as_str)
                    .filter(|it| has_marker(it, &marker));
                let longest = place
                    .node
                    .count("maxLength")
                    .unwrap_or(LONG_TEXT)
                    .min(LONG_TEXT);
                let Some(value) = choice.or(marked.map(|it| match text {
                    "" => format!("{it:x<longest$}").into(),
                    text => format!("{it} {text}").into(),
                })) else {
                    continue;
                };
                let arguments = with(&write.arguments, &place.path, value);
                if arguments == write.arguments || !self.caller.is_valid(*index, &arguments).await {
                    continue;
                }
                if self.room() == 0 {
                    self.out_of_room(*index);
                    continue;
                }
                let probe = Probe::new(arguments, footing)
                    .remark(format!("differs in `{}` from one that worked", place.name));
                self.write(*index, &probe, &marker, &write).await;
            }
            queues.retain(|(.., queue)| queue.len() > 0);
        }
    }

    fn changes(&self, index: usize) -> Vec<Change> {
        let places = || {
            self.caller.forms[index]
                .places()
                .enumerate()
                .filter(|(_, it)| it.given.is_none())
        };
        let can_choose = matches!(self.verb(index), Verb::Create | Verb::Update);
        let listed = places().filter(|(_, it)| it.role == Role::Choice && can_choose);
        let listed = listed.flat_map(|(at, it)| {
            choices(it)
                .into_iter()
                .map(move |it| (at, Some(it), "", Footing::Offered))
        });
        let texts = |text, footing| {
            places()
                .filter(|(_, it)| it.role == Role::Text)
                .map(move |(at, _)| (at, None, text, footing))
        };
        // Its marker has a hyphen already. No text stands for a long one.
        let [_, (apostrophe, _), _, (scripts, _)] = TEXTS;
        let changes = texts(apostrophe, Footing::Ordinary)
            .chain(listed)
            .chain(texts(scripts, Footing::Ordinary));
        changes.chain(texts("", Footing::Edge)).collect()
    }

    /// Some faults show only once there is data.
    async fn read_again(&mut self) {
        if self.things.is_empty() && self.working.is_empty()
            || self.caller.target.config().clean_up.is_asked_for()
        {
            return;
        }
        let caller = &mut *self.caller;
        for thing in &self.things {
            let id = thing.id.iter().map(|id| ("id".to_owned(), id.clone()));
            let found = id.chain(thing.names.iter().cloned());
            let found = found.map(|(key, value)| Found {
                within: Vec::new(),
                key,
                value,
                is_loose: false,
            });
            caller
                .learnt
                .pool
                .learn(&caller.offers[thing.by], found.collect(), None);
        }
        caller.learnt.pool.prefer_word("conform");
        let for_deleting = self.things.len().min(caller.calls_left());
        caller.max_calls -= for_deleting;
        for index in (0..caller.offers.len()).filter(|it| caller.offers[*it].reads()) {
            let progress = caller.progress(index);
            progress.tried.clear();
            progress.refused.clear();
            if let Some(base) = progress.base.clone() {
                caller
                    .probe(index, &Probe::new(base.arguments, Footing::Ordinary))
                    .await;
            }
        }
        caller.search().await;
        caller.vary().await;
        caller.max_calls += for_deleting;
    }

    /// The newest go first, since they may refer to older ones.
    async fn delete(&mut self, deleters: &[usize]) {
        for at in (0..self.things.len()).rev() {
            let noun = self.things[at].noun.clone();
            let mut deleters = deleters.to_vec();
            deleters.retain(|it| {
                self.caller.offers[*it]
                    .meaning
                    .thing()
                    .is_none_or(|thing| Some(thing) == noun.as_ref())
            });
            for index in deleters {
                let marker = self.caller.target.marker();
                let write = self.plan(index, &marker, true, Some(at)).ok();
                let Some(write) =
                    write.filter(|it| it.names_the_thing && !self.things[at].is_deleted)
                else {
                    continue;
                };
                let probe = Probe::new(write.arguments.clone(), Footing::Ordinary);
                let said = self.write(index, &probe, &marker, &write).await;
                self.things[at].is_deleted = said == Some(Said::Success) && !write.has_a_fresh_key;
            }
        }
    }
}
