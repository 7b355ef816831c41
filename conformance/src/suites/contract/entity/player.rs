//! The state of one sequence, and the choice of keys for its things.

use std::collections::HashSet;

use super::breach::Rule;
use super::existing::Row;
use super::form::{Form, NoValues};
use super::judge::Judge;
use super::ledger::Ledger;
use super::model::{Model, Presence, Thing};
use super::step::{Calls, Slot, User};
use super::store::Store;
use crate::config::contract::Template;
use crate::model::{Exchange, Outcome, Stop};

/// Kept back for a thing that outlives its delete.
const SPARE_WRITES: usize = 1;

/// How many keys that `get` finds taken are passed over for one thing.
const MAX_KEYS_TO_TRY: usize = 128;

/// Whether a breach is news. A replay's is not, so it need not outlast all of `--settle`.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    /// The first sequence, in which the contract's read tools are called after each write.
    First,
    Explore,
    FillPages,
    Replay,
}

/// One sequence under way. `reads` and `writes` make its calls.
pub(super) struct Player<'p, 't> {
    pub(super) store: &'p Store<'t>,
    pub(super) ledger: &'p mut Ledger,
    pub(super) model: Model,
    pub(super) purpose: Purpose,
    pub(super) story: Vec<Exchange>,
    pub(super) has_pages_enough: bool,
    pub(super) played: Vec<Calls>,
    /// The slots whose create was left out.
    pub(super) unmade: HashSet<Slot>,
    pub(super) is_cut: bool,
}

/// The writes that are left for sequences, once all that is there has been deleted.
pub(super) fn room(store: &Store<'_>, ledger: &Ledger) -> usize {
    let deletes =
        usize::from(store.entity.delete.is_some()) * (ledger.in_doubt.len() + SPARE_WRITES);
    store
        .target
        .run
        .writes_left()
        .saturating_sub(ledger.writes_of_others + deletes)
}

impl<'t> Player<'_, 't> {
    pub(super) fn judge<'j>(&'j self, tool: &'j str) -> Judge<'j> {
        let Store { target, entity, .. } = *self.store;
        let mut things = self.model.things.values().chain(&self.ledger.in_doubt);
        Judge {
            is_blind: self.store.is_blind(),
            has_unnamed_things: things.any(|thing| thing.may_exist() && thing.id().is_none()),
            target,
            entity,
            model: &self.model,
            existing: &self.ledger.existing,
            tool,
        }
    }

    pub(super) fn stop_if_interrupted(&self) -> Outcome {
        match self.store.target.config().clean_up.is_asked_for() {
            true => Err(Stop::inconclusive("the run was interrupted")),
            false => Ok(()),
        }
    }

    /// `slot` is the thing that the values are for. A key is never sent twice, even after a delete.
    pub(super) fn form<'f>(
        &'f self,
        tool: &'f str,
        template: &'f Template,
        slot: Slot,
        is_for_keys: bool,
    ) -> Form<'f, 't> {
        let others = self
            .model
            .things
            .iter()
            .filter(|(at, _)| **at != slot)
            .map(|(_, it)| it);
        let others = others.filter(|it| is_for_keys || !matches!(it.presence, Presence::Gone(_)));
        Form {
            store: self.store,
            tool,
            template,
            existing: &self.ledger.existing,
            others: others
                .chain(&self.ledger.in_doubt)
                .map(|it| Row::of(it, true))
                .collect(),
        }
    }

    /// Gives the thing in `slot` its keys, at its first mention. False if none is free.
    pub(super) async fn plan(&mut self, slot: Slot, user: User) -> Outcome<bool> {
        let (entity, create) = (self.store.entity, self.store.entity.create());
        if self.model.things.contains_key(&slot) {
            return Ok(true);
        }
        for _ in 0..MAX_KEYS_TO_TRY {
            let thing = match self
                .form(&create.tool, &create.arguments, slot, true)
                .keys()
            {
                Ok(keys) => Thing::planned(entity, user, keys),
                Err(lack) => return self.leave_out(slot, lack).map(|()| false),
            };
            if self.is_free_or_ours(user, &thing).await? {
                self.model.things.insert(slot, thing);
                return Ok(true);
            }
            self.ledger.existing.add(Row::of(&thing, false));
        }
        let lack = NoValues::AllTaken(entity.key().unwrap_or_else(|| "the key".into()));
        self.leave_out(slot, lack).map(|()| false)
    }

    /// Leaves a write out, unless that means that nothing at all can be tried.
    pub(super) fn leave_out(&mut self, slot: Slot, lack: NoValues) -> Outcome {
        self.unmade.insert(slot);
        match lack {
            NoValues::AllTaken(name) if !self.ledger.tried.contains(&Rule::ReadBack) => {
                Err(Stop::inconclusive(format!(
                    "every value that was tried for {{{name}}} is in use, so {} could overwrite what is there. Run against a store with a free one. If it is no key, put a value in its place in the contract",
                    self.store.entity.create().tool
                )))
            }
            _ => Ok(()),
        }
    }

    /// Whether `get` finds nothing under the thing's keys, or finds the thing itself.
    pub(super) async fn is_free_or_ours(&self, user: User, thing: &Thing) -> Outcome<bool> {
        let Some(call) = self
            .store
            .get_call(user, &thing.keys)
            .filter(|_| !thing.has_a_marked_key())
        else {
            return Ok(true);
        };
        let answer = self.store.send(user, &call, None).await?;
        let view = self.store.view(&answer);
        Ok(answer.is_refusal()
            || answer.reply.status == 403
            || (answer.success().is_ok() && view.is_empty())
            || thing.is_shown_in(&view))
    }
}
