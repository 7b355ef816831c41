//! Holds answers to the model. Nothing here sends a request.

use std::collections::HashMap;

use serde_json::Value;

use super::Rule;
use super::arguments::Field;
use super::client::{Listing, View, is_blank};
use super::model::{Ids, Model, Presence, Thing};
use super::step::{Slot, User};
use super::story::{difference, name_of};
use crate::config::contract::{Entity, Missing};
use crate::engine::Target;
use crate::mcp::ToolAnswer;
use crate::model::Stop;
use crate::suites::contract::answers::{matches, plain};

/// A broken rule.
#[derive(Clone, Debug)]
pub(super) struct Breach {
    pub(super) rule: Rule,
    /// The thing that shows it, if one does.
    pub(super) slot: Option<Slot>,
    pub(super) stop: Stop,
    /// A store that lags could look the same.
    pub(super) may_pass: bool,
    /// Why it may be the contract's mistake, which makes it inconclusive if it lasts.
    pub(super) excuse: Option<String>,
}

/// Why a sequence ends early.
#[derive(Clone, Debug)]
pub(super) enum Halt {
    Breach(Breach),
    /// The contract is mistaken, or the server cannot be asked.
    Stop(Stop),
}

impl From<Stop> for Halt {
    fn from(stop: Stop) -> Self {
        Self::Stop(stop)
    }
}

pub(super) type Judgement = Result<(), Halt>;

/// A breach that has to outlast `--settle`.
fn for_now(rule: Rule, slot: Option<Slot>, stop: Stop) -> Judgement {
    Err(Halt::Breach(Breach {
        rule,
        slot,
        stop,
        may_pass: true,
        excuse: None,
    }))
}

pub(super) fn for_good(rule: Rule, slot: Slot, stop: Stop) -> Judgement {
    Err(Halt::Breach(Breach {
        rule,
        slot: Some(slot),
        stop,
        may_pass: false,
        excuse: None,
    }))
}

pub(super) struct Judge<'j> {
    pub(super) target: &'j Target,
    pub(super) entity: &'j Entity,
    pub(super) model: &'j Model,
    /// The ids that were there before the sequence.
    pub(super) bystanders: &'j Ids,
    /// Some create may have stored a thing without telling us its id.
    pub(super) has_unnamed_things: bool,
    /// See [`super::client::Client::is_blind`].
    pub(super) is_blind: bool,
    /// The tool that answered.
    pub(super) tool: &'j str,
}

impl Judge<'_> {
    /// No answer may hold another user's text, unless its caller has just sent that.
    pub(super) fn secrecy(&self, user: User, sent: &Value, view: &View) -> Judgement {
        let sent = sent.to_string().to_lowercase();
        for (&slot, thing) in self.model.things.iter().filter(|(_, it)| it.user != user) {
            if thing
                .marks
                .iter()
                .any(|mark| view.has(mark) && !sent.contains(mark))
            {
                return self.leak(slot);
            }
        }
        Ok(())
    }

    /// `view` is what the answer of `get` shows, if that worked.
    pub(super) fn get(
        &self,
        user: User,
        slot: Slot,
        answer: &ToolAnswer,
        view: Option<&View>,
    ) -> Judgement {
        let (thing, at) = (&self.model.things[&slot], Some(slot));
        let subject = format!("{} of {}", self.tool, name_of(slot));
        let found = view.filter(|view| is_there(self.entity, thing, view));
        if user != thing.user {
            let is_theirs = self.model.is_id_taken(user, slot)
                || thing
                    .id()
                    .is_some_and(|id| self.bystanders.contains(&(user, id)));
            return match found.filter(|view| !is_theirs && self.is_the_same(thing, view)) {
                Some(_) => self.leak(slot),
                None => Ok(()),
            };
        }
        if self.is_blind
            && view.is_some()
            && thing.presence == Presence::Live
            && !thing.marks.is_empty()
        {
            let excuse = format!(
                "{} shows nothing of what was just created. Check the path to the id, and give `get` its `fields`",
                self.tool
            );
            let stop = Stop::violation(subject, "the thing", "an answer without it");
            return Err(Halt::Breach(Breach {
                rule: Rule::ReadBack,
                slot: at,
                stop,
                may_pass: true,
                excuse: Some(excuse),
            }));
        }
        match (thing.presence, found) {
            (Presence::Gone(_) | Presence::Unsure, _) if self.model.is_id_taken(user, slot) => {
                Ok(())
            }
            (Presence::Gone(_) | Presence::Unsure, Some(view))
                if self.may_be_unnamed(thing, view) =>
            {
                Ok(())
            }
            (Presence::Live | Presence::Unsure, Some(view)) => self.fields(slot, view),
            (Presence::Live, None)
                if !answer.reply.is_success() && !(400..500).contains(&answer.reply.status) =>
            {
                for_now(
                    Rule::StillReadable,
                    at,
                    Stop::violation(subject, "the thing", answer.reply.summary()),
                )
            }
            (Presence::Live, None) => {
                let actual = if view.is_some() {
                    "an answer without it".into()
                } else {
                    answer.reply.summary()
                };
                for_now(
                    self.model.suspect,
                    at,
                    Stop::violation(subject, "the thing", actual),
                )
            }
            (Presence::Gone(rule), Some(view)) if thing.is_shown_in(view) => {
                self.revenant(rule, slot, subject)
            }
            (Presence::Gone(Rule::Delete), _)
                if self.entity.missing == Missing::Error
                    && view.is_some_and(|it| !is_foreign(self.target, thing, it)) =>
            {
                let stop = Stop::violation(subject, "an error, since it is deleted", "a success");
                for_now(Rule::Delete, at, stop.hint("If the tool is meant to answer so for what does not exist, give the entity `missing = \"empty\"`."))
            }
            (Presence::Gone(rule), Some(view)) if !is_foreign(self.target, thing, view) => {
                self.revenant(rule, slot, subject)
            }
            _ => Ok(()),
        }
    }

    pub(super) fn list(&self, user: User, listing: &Listing) -> Judgement {
        for item in listing.items() {
            self.secrecy(user, &Value::Null, item)?;
        }
        if let Some(answer) = &listing.failure {
            let stop = Stop::violation(
                format!("page {} of {}", listing.pages.len() + 1, self.tool),
                "a success",
                answer.reply.summary(),
            );
            return match (user, listing.pages.len()) {
                (User::Other, _) => Ok(()),
                (_, 0) => for_now(
                    Rule::StillReadable,
                    None,
                    stop.hint("It worked before these writes."),
                ),
                _ => for_now(Rule::Paging, None, stop),
            };
        }
        self.pages(listing)?;
        for (&slot, thing) in &self.model.things {
            let is_its_own = thing.presence == Presence::Live && thing.user == user;
            let is_its_item = |item: &&View| {
                thing.is_item(item) && (is_its_own || !self.may_be_unnamed(thing, item))
            };
            let items: Vec<_> = listing.items().filter(is_its_item).collect();
            let subject = format!("{} in {}", name_of(slot), self.tool);
            let is_shared = self.model.is_id_taken(user, slot);
            match (thing.presence, &items[..]) {
                (Presence::Planned, _) => {}
                (Presence::Live, [_, ..]) if user != thing.user => {
                    let is_theirs = is_shared
                        || items[0].is_the_readers
                        || thing
                            .id()
                            .is_some_and(|id| self.bystanders.contains(&(user, id)));
                    if !is_theirs && !is_foreign(self.target, thing, items[0]) {
                        self.leak(slot)?;
                    }
                }
                _ if user != thing.user => {}
                (Presence::Live, []) => self.absent(slot, subject, listing)?,
                (Presence::Live, [item]) => self.fields(slot, item)?,
                (Presence::Live, _) => for_now(
                    Rule::UniqueIds,
                    Some(slot),
                    Stop::violation(subject, "one item with its id", items.len()),
                )?,
                (Presence::Gone(rule), [item, ..])
                    if !is_shared && !is_foreign(self.target, thing, item) =>
                {
                    self.revenant(rule, slot, subject)?
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Whether the thing's id may have gone to one whose create had no clear answer.
    fn may_be_unnamed(&self, thing: &Thing, view: &View) -> bool {
        self.has_unnamed_things && !thing.is_shown_in(view)
    }

    /// Whether a view that may be of the reader's own thing is plainly of this one.
    fn is_the_same(&self, thing: &Thing, view: &View) -> bool {
        let has_a_value = |(name, (_, actual)): (&String, &(_, Option<Value>))| {
            let mut options = thing
                .fields
                .get(name)
                .into_iter()
                .flatten()
                .chain(thing.keys.get(name));
            actual
                .as_ref()
                .is_some_and(|actual| options.any(|option| agrees(option, actual)))
        };
        !view.fields.is_empty() && view.fields.iter().all(has_a_value)
    }

    fn fields(&self, slot: Slot, view: &View) -> Judgement {
        let (thing, at) = (&self.model.things[&slot], Some(slot));
        for (name, options) in &thing.fields {
            let subject = format!("`{name}` of {}, as {} shows it", name_of(slot), self.tool);
            let mark = options
                .iter()
                .filter_map(|it| it.mark.as_deref())
                .find(|mark| view.has(mark));
            let Some(expected) = options.last() else {
                continue;
            };
            match view.fields.get(name) {
                Some((_, Some(actual))) if options.iter().any(|option| agrees(option, actual)) => {}
                Some((_, Some(actual))) => {
                    let (wanted, shown) = difference(self.target, &expected.value, actual);
                    let stop = Stop::violation(subject, wanted, shown);
                    // With its own marker it is the right value, spoilt. No wait mends that.
                    return match mark
                        .is_some_and(|mark| plain(actual).to_lowercase().contains(mark))
                    {
                        true => for_good(Rule::ReadBack, slot, stop),
                        false => for_now(self.model.suspect, at, stop),
                    };
                }
                Some((path, None))
                    if mark.is_some()
                        || (expected.mark.is_none() && self.model.suspect == Rule::ReadBack) =>
                {
                    let has_the_mark = |_: &str, value: &Value| {
                        value
                            .as_str()
                            .zip(mark)
                            .is_some_and(|(text, mark)| text.contains(mark))
                    };
                    let advice = view.data.search(has_the_mark).map_or_else(
                        || view.data.advice_on(path),
                        |(found, _)| format!("The value is at {found}"),
                    );
                    return Err(Stop::inconclusive(format!(
                        "the contract's path {path} leads nowhere in the answer of {}. {advice}",
                        self.tool
                    ))
                    .into());
                }
                Some((path, None)) => {
                    return for_now(
                        self.model.suspect,
                        at,
                        Stop::violation(subject, "its value", format!("nothing at {path}")),
                    );
                }
                None if mark.is_none()
                    && thing
                        .ruled_out
                        .get(name)
                        .into_iter()
                        .flatten()
                        .any(|old| view.has(old)) =>
                {
                    let stop = Stop::violation(
                        subject,
                        "the last value that was accepted",
                        "one that was replaced or refused",
                    );
                    return for_now(self.model.suspect, at, stop);
                }
                None => {}
            }
        }
        Ok(())
    }

    fn pages(&self, listing: &Listing) -> Judgement {
        if listing.is_endless {
            let actual = format!("page {} repeats an earlier cursor", listing.pages.len());
            return for_now(
                Rule::Paging,
                None,
                Stop::violation(format!("the pages of {}", self.tool), "an end", actual),
            );
        }
        let mut first_seen = HashMap::new();
        for (number, page) in (1..).zip(&listing.pages) {
            for id in page.iter().filter_map(|item| item.id.as_ref()).map(plain) {
                let first: usize = *first_seen.entry(id).or_insert(number);
                if first != number {
                    let stop = Stop::violation(
                        format!("an item of {}", self.tool),
                        "on one page",
                        format!("on pages {first} and {number}"),
                    );
                    return for_now(Rule::Paging, None, stop);
                }
            }
        }
        Ok(())
    }

    fn absent(&self, slot: Slot, subject: String, listing: &Listing) -> Judgement {
        let (thing, suspect) = (&self.model.things[&slot], self.model.suspect);
        let is_under_another_id = |item: &View| thing.is_shown_in(item);
        if suspect == Rule::ReadBack
            && self.model.things.len() == 1
            && listing.items().any(is_under_another_id)
        {
            let reason = format!(
                "{} shows a new thing under another id than `create` gave. Check both `id` paths in the contract",
                self.tool
            );
            return Err(Stop::inconclusive(reason).into());
        }
        let count = listing.items().count();
        let stop = Stop::violation(subject, "present", format!("not among its {count} items"));
        let has_pages = self.entity.list().is_some_and(|list| list.next.is_some());
        // Only filling the pages makes so many things, so a first page that claims to be the last counts too.
        let is_past_a_page = listing.pages.len() > 1
            || (has_pages && suspect == Rule::ReadBack && self.model.things.len() > 3);
        let rule = if is_past_a_page && suspect != Rule::Concurrent {
            Rule::Paging
        } else {
            suspect
        };
        let excuse = listing.doubt.clone();
        Err(Halt::Breach(Breach {
            rule,
            slot: Some(slot),
            stop,
            may_pass: true,
            excuse,
        }))
    }

    fn revenant(&self, rule: Rule, slot: Slot, subject: String) -> Judgement {
        let why = if rule == Rule::Refused {
            "its create was refused"
        } else {
            "it is deleted"
        };
        let rule = if self.model.suspect == Rule::Concurrent {
            Rule::Concurrent
        } else {
            rule
        };
        for_now(
            rule,
            Some(slot),
            Stop::violation(subject, format!("nothing, since {why}"), "the thing"),
        )
    }

    fn leak(&self, slot: Slot) -> Judgement {
        let subject = format!(
            "what {} shows a user of {}, which is not theirs",
            self.tool,
            name_of(slot)
        );
        for_good(
            Rule::Private,
            slot,
            Stop::violation(subject, "nothing", "the thing"),
        )
    }
}

/// Whether an answer that worked has a thing in it, whichever that is.
pub(super) fn is_there(entity: &Entity, thing: &Thing, view: &View) -> bool {
    // An answer for what does not exist may repeat the keys.
    let has_more_than_keys = view
        .fields
        .keys()
        .any(|name| !thing.keys.contains_key(name));
    let telling = view
        .fields
        .iter()
        .filter(|(name, _)| !has_more_than_keys || !thing.keys.contains_key(*name));
    match entity.get().is_some_and(|get| !get.fields.is_empty()) {
        _ if !thing.marks.is_empty() && thing.is_shown_in(view) => true,
        true => telling
            .filter_map(|(_, (_, value))| value.as_ref())
            .any(|value| !is_blank(value)),
        false => entity.missing == Missing::Error || thing.is_shown_in(view),
    }
}

/// Whether it has text where ours would be marked, and no marker of this run: the id has been reused.
pub(super) fn is_foreign(target: &Target, thing: &Thing, view: &View) -> bool {
    let is_marked = |name: &str| {
        thing
            .fields
            .get(name)
            .into_iter()
            .flatten()
            .any(|it| it.mark.is_some())
    };
    let mut fields = view.fields.iter();
    !view.has(&target.run.name)
        && fields.any(|(name, (_, value))| {
            is_marked(name) && value.as_ref().is_some_and(|it| !is_blank(it))
        })
}

fn agrees(expected: &Field, actual: &Value) -> bool {
    match expected.is_whole {
        true => matches(&expected.value, actual),
        false => plain(actual).contains(&plain(&expected.value)),
    }
}
