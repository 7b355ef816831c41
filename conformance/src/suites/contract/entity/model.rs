//! What the server should hold, given the writes of one sequence and their answers.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use serde_json::Value;

use super::breach::Rule;
use super::fields::{Field, Fields};
use super::step::{Action, Op, Slot, User};
use super::view::View;
use crate::config::contract::{Entity, ID};
use crate::suites::contract::answers::plain;

/// Ids by user, since each user may have a series of their own. 7 and "7" are one id.
pub(super) type Ids = HashSet<(User, String)>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Presence {
    /// It has its keys, and no call has tried to create it.
    Planned,
    Live,
    /// With the rule that says so.
    Gone(Rule),
    Unsure,
}

/// What came of a write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum WriteOutcome {
    Accepted,
    Refused,
    /// It timed out or met other trouble, so it may have happened, or may yet.
    Unknown,
}

#[derive(Clone, Debug)]
pub(super) struct Thing {
    pub(super) user: User,
    pub(super) presence: Presence,
    /// The id, once it is known, and any other field that says which thing is meant.
    pub(super) keys: Fields,
    /// The values that each field may have. One that is not here may have any.
    pub(super) fields: BTreeMap<String, Vec<Field>>,
    /// By field, the markers of values that were replaced or refused.
    pub(super) ruled_out: BTreeMap<String, Vec<String>>,
    /// The markers of all that its user has sent for it, less its keys.
    pub(super) marks: Vec<String>,
    /// The last value that each key and field was given, whatever came of it.
    pub(super) sent: BTreeMap<String, Value>,
    /// A write to it may yet happen, so it gets no other.
    pub(super) is_in_doubt: bool,
}

impl Thing {
    /// `keys` has the fields of `create` that say which thing is meant.
    pub(super) fn planned(entity: &Entity, user: User, mut keys: Fields) -> Self {
        let chosen = entity.key().and_then(|key| keys.get(&key).cloned());
        keys.extend(chosen.map(|id| (ID.to_owned(), id)));
        Self::new(user, keys)
    }

    fn new(user: User, keys: Fields) -> Self {
        let (fields, ruled_out, marks) = Default::default();
        Self {
            user,
            presence: Presence::Planned,
            sent: keys
                .iter()
                .map(|(name, key)| (name.clone(), key.value.clone()))
                .collect(),
            keys,
            fields,
            ruled_out,
            marks,
            is_in_doubt: false,
        }
    }

    pub(super) fn id(&self) -> Option<String> {
        self.keys.get(ID).map(|id| plain(&id.value))
    }

    pub(super) fn set_id(&mut self, value: Value) {
        let mark = self.keys.get(ID).and_then(|id| id.mark.clone());
        self.keys.insert(
            ID.to_owned(),
            Field {
                value,
                mark,
                is_whole: true,
            },
        );
    }

    /// Whether its key is a marker, which nobody else's thing can have.
    pub(super) fn has_a_marked_key(&self) -> bool {
        self.keys.values().any(|key| key.mark.is_some())
    }

    pub(super) fn may_exist(&self) -> bool {
        matches!(self.presence, Presence::Live | Presence::Unsure)
    }

    pub(super) fn was_made(&self) -> bool {
        !matches!(
            self.presence,
            Presence::Planned | Presence::Gone(Rule::Refused)
        )
    }

    /// Its markers. Those of its keys count only if it has no others, since errors repeat keys.
    pub(super) fn own_marks(&self) -> Vec<&str> {
        match self.marks.is_empty() {
            true => self
                .keys
                .values()
                .filter_map(|key| key.mark.as_deref())
                .collect(),
            false => self.marks.iter().map(String::as_str).collect(),
        }
    }

    pub(super) fn is_shown_in(&self, view: &View) -> bool {
        self.own_marks().into_iter().any(|mark| view.has(mark))
    }

    /// Whether an item of its user's list stands for it.
    pub(super) fn is_item(&self, item: &View) -> bool {
        match (self.id(), &item.id) {
            (Some(own), Some(id)) => own == plain(id),
            _ => {
                self.is_shown_in(item)
                    || self
                        .keys
                        .values()
                        .any(|key| key.mark.as_ref().is_some_and(|it| item.has(it)))
            }
        }
    }

    fn replace(&mut self, values: &Fields) {
        for (name, value) in values {
            let old = self.fields.insert(name.clone(), vec![value.clone()]);
            self.ruled_out
                .entry(name.clone())
                .or_default()
                .extend(old.into_iter().flatten().filter_map(|it| it.mark));
        }
    }

    fn allow_too(&mut self, values: &Fields) {
        for (name, value) in values {
            self.fields
                .entry(name.clone())
                .and_modify(|options| options.push(value.clone()));
        }
    }

    fn rule_out(&mut self, values: &Fields) {
        for (name, value) in values {
            self.ruled_out
                .entry(name.clone())
                .or_default()
                .extend(value.mark.clone());
        }
    }

    pub(super) fn lose_track(&mut self) {
        self.presence = Presence::Unsure;
        self.fields.clear();
        self.ruled_out.clear();
    }
}

/// A write, as the model takes it in.
pub(super) struct Write<'w> {
    pub(super) op: Op,
    pub(super) slot: Slot,
    pub(super) values: &'w Fields,
    pub(super) fate: WriteOutcome,
    /// An accepted write of the same step came first here, and may have come last on the server.
    pub(super) has_a_rival: bool,
}

pub(super) struct Model {
    pub(super) things: BTreeMap<Slot, Thing>,
    /// The rule of the last write, which is blamed for whatever is wrong after it.
    pub(super) suspect: Rule,
    /// An update of a thing that does not exist may create it.
    pub(super) may_upsert: bool,
    /// Pairs of things that were given one value in a field. If that is a key, they are one thing.
    pub(super) twins: Vec<([Slot; 2], String)>,
}

impl Model {
    pub(super) fn new(entity: &Entity) -> Self {
        let may_upsert = entity.key().is_some()
            || entity
                .update()
                .is_some_and(|it| it.tool == entity.create().tool);
        Self {
            things: BTreeMap::new(),
            suspect: Rule::ReadBack,
            may_upsert,
            twins: Vec::new(),
        }
    }

    /// Whether another thing of `user`'s may have the id of the thing in `slot`.
    pub(super) fn is_id_taken(&self, user: User, slot: Slot) -> bool {
        self.holders(user, slot).any(|(_, other)| other.may_exist())
    }

    /// The other things of `user`'s that have or had the id of the thing in `slot`.
    pub(super) fn holders(&self, user: User, slot: Slot) -> impl Iterator<Item = (&Slot, &Thing)> {
        let id = self.things.get(&slot).and_then(Thing::id);
        let things = self.things.iter();
        things.filter(move |(at, other)| {
            **at != slot && other.user == user && id.is_some() && other.id() == id
        })
    }

    /// How many things a create has stored, or may have.
    pub(super) fn count_made(&self) -> usize {
        self.things.values().filter(|it| it.was_made()).count()
    }

    /// Gives up on the things that now have a value of `slot`'s in a field that may be a key.
    pub(super) fn find_twins(
        &mut self,
        slot: Slot,
        values: &Fields,
        repeatable: &BTreeSet<String>,
    ) {
        let (known, own) = (self.twins.len(), &self.things[&slot]);
        let may_be_a_key =
            |(name, it): &(&String, &Field)| !it.value.is_boolean() && !repeatable.contains(*name);
        for (name, field) in values.iter().filter(may_be_a_key) {
            let has_it = |it: &Thing| {
                it.fields
                    .get(name)
                    .into_iter()
                    .flatten()
                    .any(|it| it.value == field.value)
                    || (it.presence == Presence::Unsure && it.sent.get(name) == Some(&field.value))
            };
            let others = self.things.iter().filter(|(at, it)| {
                **at != slot && it.user == own.user && it.may_exist() && has_it(it)
            });
            self.twins
                .extend(others.map(|(at, _)| ([slot, *at], name.clone())));
        }
        for twin in self.twins[known..].iter().flat_map(|(pair, _)| pair) {
            self.things.entry(*twin).and_modify(Thing::lose_track);
        }
    }

    /// Judges by effect, so a write that should change nothing may be accepted or refused.
    pub(super) fn apply(&mut self, write: &Write<'_>) {
        let &Write {
            op,
            slot,
            values,
            fate,
            has_a_rival,
        } = write;
        let Some(thing) = self.things.get_mut(&slot) else {
            return;
        };
        if op.user != thing.user {
            thing.rule_out(values);
            let copy = Thing {
                presence: Presence::Unsure,
                ..Thing::new(op.user, thing.keys.clone())
            };
            if self.may_upsert && !op.is_delete() && fate != WriteOutcome::Refused {
                // The intruder may now have a thing of their own by that name, to be cleaned up.
                self.things.entry(Slot::MAX - slot).or_insert(copy);
            }
            self.suspect = Rule::Private;
            return;
        }
        thing
            .marks
            .extend(values.values().filter_map(|it| it.mark.clone()));
        thing.is_in_doubt |= fate == WriteOutcome::Unknown;
        let is_valid = !op.is_invalid();
        match (fate, op.action, thing.presence) {
            (WriteOutcome::Refused, _, Presence::Planned) => {
                thing.presence = Presence::Gone(Rule::Refused)
            }
            (WriteOutcome::Refused, ..) => thing.rule_out(values),
            (WriteOutcome::Accepted, Action::Delete(_), Presence::Live)
                if has_a_rival && self.may_upsert =>
            {
                thing.lose_track()
            }
            (WriteOutcome::Accepted, Action::Delete(_), _) => {
                thing.presence = Presence::Gone(Rule::Delete)
            }
            (_, Action::Delete(_), Presence::Live) => thing.presence = Presence::Unsure,
            (_, Action::Delete(_), _) => {}
            (_, Action::Update(..), Presence::Gone(_)) if !self.may_upsert => {}
            (_, Action::Update(..), Presence::Gone(_)) | (_, _, Presence::Unsure) => {
                thing.lose_track()
            }
            _ if !is_valid => thing.lose_track(),
            (WriteOutcome::Accepted, Action::Update(..), _) if !has_a_rival => {
                thing.replace(values)
            }
            // A second create with the same id may replace the thing, or leave it.
            (_, _, Presence::Live) => thing.allow_too(values),
            (WriteOutcome::Accepted, ..) => {
                thing.replace(values);
                thing.fields.retain(|name, _| values.contains_key(name));
                thing.presence = Presence::Live;
            }
            (WriteOutcome::Unknown, ..) => thing.lose_track(),
        }
        self.suspect = match (fate, op.action) {
            (WriteOutcome::Refused, _) => Rule::Refused,
            (_, Action::Update(..)) => Rule::Update,
            (_, Action::Delete(_)) => Rule::Delete,
            _ => Rule::ReadBack,
        };
    }
}
