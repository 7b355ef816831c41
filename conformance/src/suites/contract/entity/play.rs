//! Plays one sequence against the server and the model, and cleans up after it.

use std::collections::HashSet;

use super::breach::{Breach, Halt, Judgement};
use super::clean_up;
use super::ledger::Ledger;
use super::model::Model;
use super::player::{Player, Purpose, room};
use super::step::{Action, Calls, Op, User, writes};
use super::store::Store;
use crate::model::{Exchange, Stop};
use crate::suites::contract::hashes;

#[derive(Clone)]
pub(super) struct Failure {
    pub(super) breach: Breach,
    /// Those that were played, up to the one that showed it.
    pub(super) steps: Vec<Calls>,
    pub(super) story: Vec<Exchange>,
}

pub(super) enum Ending {
    Whole,
    /// The budget had no room for some step.
    Cut,
    Failed(Failure),
    Stopped(Stop, Vec<Exchange>),
}

pub(super) async fn play(
    store: &Store<'_>,
    ledger: &mut Ledger,
    steps: &[Calls],
    purpose: Purpose,
) -> Ending {
    let mut player = Player {
        store,
        ledger,
        model: Model::new(store.entity),
        purpose,
        story: Vec::new(),
        has_pages_enough: false,
        played: Vec::new(),
        unmade: HashSet::new(),
        is_cut: false,
    };
    let judgement = player.steps(steps).await;
    let Player {
        model,
        story,
        played,
        is_cut,
        ..
    } = player;
    let (in_doubt, known): (Vec<_>, Vec<_>) =
        model.things.into_values().partition(|it| it.is_in_doubt);
    ledger.in_doubt.extend(in_doubt);
    clean_up::sweep(store, ledger, known).await;
    match judgement {
        Ok(()) if is_cut => Ending::Cut,
        Ok(()) => Ending::Whole,
        Err(Halt::Breach(breach)) => Ending::Failed(Failure {
            breach,
            steps: played,
            story,
        }),
        Err(Halt::Stop(stop)) => Ending::Stopped(stop, story),
    }
}

impl Player<'_, '_> {
    async fn steps(&mut self, steps: &[Calls]) -> Judgement {
        for step in steps {
            self.stop_if_interrupted()?;
            let mut ops: Calls = step
                .iter()
                .copied()
                .filter(|op| self.is_playable(*op))
                .collect();
            if writes(&ops) && self.cost(&ops) > room(self.store, self.ledger) {
                self.is_cut = true;
                ops.clear();
            }
            let left_out = step.iter().filter(|op| op.is_create() && !ops.contains(op));
            self.unmade.extend(left_out.filter_map(|op| op.slot()));
            let mut since_a_write = self.played.iter().rev().take_while(|it| !writes(it));
            let is_a_repeat = since_a_write.any(|it| *it == ops);
            if ops.is_empty() || is_a_repeat {
                continue;
            }
            self.played.push(ops.clone());
            match ops[..] {
                [op] if !op.is_write() => self.read(op).await?,
                _ => self.call_at_once(&ops).await?,
            }
            if self.purpose == Purpose::First && writes(&ops) {
                self.read_all().await;
            }
        }
        Ok(())
    }

    /// The contract's read tools may go wrong only while a thing of ours is there.
    async fn read_all(&mut self) {
        if self
            .ledger
            .hashes
            .as_ref()
            .is_none_or(|(outcome, _)| !matches!(outcome, Err(Stop::Violation(_))))
        {
            let outcome = hashes::read_all(self.store.target).await;
            self.ledger.hashes = Some((outcome, self.story.clone()));
        }
    }

    fn is_playable(&self, op: Op) -> bool {
        let Some(slot) = op.slot() else {
            return true;
        };
        match (op.action, self.model.things.get(&slot)) {
            (Action::Get(_), Some(_)) => true,
            (Action::Get(_), None) => {
                self.store.entity.key().is_some() && !self.unmade.contains(&slot)
            }
            (Action::Create(..), None) => {
                op.user == User::Other
                    || !(self.purpose == Purpose::FillPages && self.has_pages_enough)
            }
            (_, None) => false,
            (_, Some(thing)) if thing.is_in_doubt => false,
            (Action::Create(..), Some(_)) => true,
            (_, Some(thing)) => {
                thing.was_made() && (thing.id().is_some() || !self.store.entity.needs_an_id())
            }
        }
    }

    /// The writes of a step, and of deleting all that may be there after it.
    fn cost(&self, ops: &[Op]) -> usize {
        let written = ops.iter().filter(|op| op.is_write());
        if self.store.entity.delete.is_none() {
            return written.count();
        }
        let cost_of = |op: &Op| {
            let thing = op.slot().and_then(|slot| self.model.things.get(&slot));
            let is_there = thing.is_some_and(|thing| thing.may_exist() && thing.user == op.user);
            match op.action {
                Action::Delete(_) => usize::from(!is_there),
                Action::Update(..) if is_there || !self.model.may_upsert => 1,
                _ => 2,
            }
        };
        let deletes = self.model.things.values().filter(|thing| thing.may_exist());
        written.map(cost_of).sum::<usize>() + deletes.count()
    }
}
