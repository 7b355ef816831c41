//! Holds answers to the model. Nothing here sends a request.

mod fields;
mod list;

use serde_json::Value;

use super::Rule;
use super::breach::{Breach, Halt, Judgement, for_good, for_now};
use super::model::{Ids, Model, Presence, Thing};
use super::step::{Slot, User};
use super::story::name_of;
use super::view::{View, is_blank};
use crate::config::contract::{Entity, Missing};
use crate::engine::Target;
use crate::mcp::ToolAnswer;
use crate::model::Stop;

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

    /// Whether the thing's id may have gone to one whose create had no clear answer.
    fn may_be_unnamed(&self, thing: &Thing, view: &View) -> bool {
        self.has_unnamed_things && !thing.is_shown_in(view)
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
