//! Holds answers to the model. Nothing here sends a request.

mod list;

use serde_json::Value;

use super::breach::{Breach, Halt, Judgement, Rule, wrong_for_good, wrong_for_now};
use super::existing::Existing;
use super::fields::Field;
use super::model::{Model, Presence, Thing};
use super::step::{Slot, User};
use super::story::{difference, name_of};
use super::view::{View, is_blank};
use crate::config::contract::{Entity, Missing};
use crate::engine::Target;
use crate::mcp::ToolAnswer;
use crate::model::Stop;
use crate::suites::contract::answers::{matches, plain};

pub(super) struct Judge<'j> {
    pub(super) target: &'j Target,
    pub(super) entity: &'j Entity,
    pub(super) model: &'j Model,
    pub(super) existing: &'j Existing,
    /// Some create may have stored a thing without telling us its id.
    pub(super) has_unnamed_things: bool,
    /// See [`super::store::Store::is_blind`].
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
            let is_theirs =
                self.model.is_id_taken(user, slot) || self.existing.has_id(user, thing.id());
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
                wrong_for_now(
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
                wrong_for_now(
                    self.model.suspect,
                    at,
                    Stop::violation(subject, "the thing", actual),
                )
            }
            (Presence::Gone(rule), Some(view)) if thing.is_shown_in(view) => {
                self.should_be_gone(rule, slot, subject)
            }
            (Presence::Gone(Rule::Delete), _)
                if self.entity.missing == Missing::Error
                    && view.is_some_and(|it| !is_foreign(self.target, thing, it)) =>
            {
                let stop = Stop::violation(subject, "an error, since it is deleted", "a success");
                wrong_for_now(Rule::Delete, at, stop.hint("If the tool is meant to answer so for what does not exist, give the entity `missing = \"empty\"`."))
            }
            (Presence::Gone(rule), Some(view)) if !is_foreign(self.target, thing, view) => {
                self.should_be_gone(rule, slot, subject)
            }
            _ => Ok(()),
        }
    }

    /// Whether the thing's id may have gone to one whose create had no clear answer.
    fn may_be_unnamed(&self, thing: &Thing, view: &View) -> bool {
        self.has_unnamed_things && !thing.is_shown_in(view)
    }

    fn should_be_gone(&self, rule: Rule, slot: Slot, subject: String) -> Judgement {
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
        wrong_for_now(
            rule,
            Some(slot),
            Stop::violation(subject, format!("nothing, since {why}"), "the thing"),
        )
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
                        true => wrong_for_good(Rule::ReadBack, slot, stop),
                        false => wrong_for_now(self.model.suspect, at, stop),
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
                    return wrong_for_now(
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
                    return wrong_for_now(self.model.suspect, at, stop);
                }
                None => {}
            }
        }
        Ok(())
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

    fn leak(&self, slot: Slot) -> Judgement {
        let subject = format!(
            "what {} shows a user of {}, which is not theirs",
            self.tool,
            name_of(slot)
        );
        wrong_for_good(
            Rule::Private,
            slot,
            Stop::violation(subject, "nothing", "the thing"),
        )
    }
}

fn agrees(expected: &Field, actual: &Value) -> bool {
    match expected.is_whole {
        true => matches(&expected.value, actual),
        false => plain(actual).contains(&plain(&expected.value)),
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
