//! Plays one sequence against the server and the model, and cleans up after it.

use std::collections::HashSet;

use super::breach::{Breach, Halt, Judgement};
use super::clean_up;
use super::client::Client;
use super::judge::Judge;
use super::ledger::Ledger;
use super::model::{Model, Presence, Thing};
use super::step::{Action, Op, Slot, Step, User, writes};
use crate::model::{Exchange, Outcome, Stop};

/// Kept back for a thing that outlives its delete.
const SPARE_WRITES: usize = 1;

#[derive(Clone)]
pub(super) struct Failure {
    pub(super) breach: Breach,
    /// Those that were played, up to the one that showed it.
    pub(super) steps: Vec<Step>,
    pub(super) story: Vec<Exchange>,
}

pub(super) enum Ending {
    Whole,
    /// The budget had no room for some step.
    Cut,
    Failed(Failure),
    Stopped(Stop, Vec<Exchange>),
}

/// Whether a breach is news. A replay's is not, so it need not outlast all of `--settle`.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    Explore,
    FillPages,
    Replay,
}

/// `reads` and `writes` have the rest of its methods.
pub(super) struct Player<'p, 't> {
    pub(super) client: &'p Client<'t>,
    pub(super) ledger: &'p mut Ledger,
    pub(super) model: Model,
    pub(super) purpose: Purpose,
    pub(super) story: Vec<Exchange>,
    pub(super) has_pages_enough: bool,
    played: Vec<Step>,
    /// The slots whose create was left out.
    unmade: HashSet<Slot>,
    is_cut: bool,
}

pub(super) async fn play(
    client: &Client<'_>,
    ledger: &mut Ledger,
    steps: &[Step],
    purpose: Purpose,
) -> Ending {
    let mut player = Player {
        client,
        ledger,
        model: Model::new(client.entity),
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
    clean_up::sweep(client, ledger, known).await;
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

/// The writes that are left for sequences, once all that is there has been deleted.
pub(super) fn room(client: &Client<'_>, ledger: &Ledger) -> usize {
    let owed = usize::from(client.entity.delete.is_some()) * (ledger.in_doubt.len() + SPARE_WRITES);
    client
        .target
        .run
        .writes_left()
        .saturating_sub(ledger.writes_of_others + owed)
}

impl Player<'_, '_> {
    pub(super) fn judge<'j>(&'j self, tool: &'j str) -> Judge<'j> {
        let Client { target, entity, .. } = *self.client;
        let mut things = self.model.things.values().chain(&self.ledger.in_doubt);
        Judge {
            is_blind: self.client.is_blind(),
            has_unnamed_things: things.any(|thing| thing.may_exist() && thing.id().is_none()),
            target,
            entity,
            model: &self.model,
            bystanders: &self.ledger.bystanders,
            tool,
        }
    }

    pub(super) fn carry_on(&self) -> Outcome {
        match self.client.target.config().clean_up.is_asked_for() {
            true => Err(Stop::inconclusive("the run was interrupted")),
            false => Ok(()),
        }
    }

    /// The thing in `slot`, with its keys chosen if this is its first mention.
    pub(super) fn thing(&mut self, slot: Slot, user: User) -> &mut Thing {
        let client = self.client;
        self.model.things.entry(slot).or_insert_with(|| {
            let (create, selectors) = (client.entity.create(), client.entity.selectors());
            let keys = client
                .form(&create.tool, &create.arguments)
                .keys(|name| selectors.contains(name));
            Thing::planned(client.entity, user, keys)
        })
    }

    async fn steps(&mut self, steps: &[Step]) -> Judgement {
        for step in steps {
            self.carry_on()?;
            let mut ops: Step = step
                .iter()
                .copied()
                .filter(|op| self.is_playable(*op))
                .collect();
            if writes(&ops) && self.cost(&ops) > room(self.client, self.ledger) {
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
        }
        Ok(())
    }

    fn is_playable(&self, op: Op) -> bool {
        let Some(slot) = op.slot() else {
            return true;
        };
        match (op.action, self.model.things.get(&slot)) {
            (Action::Get(_), Some(_)) => true,
            (Action::Get(_), None) => {
                self.client.entity.key().is_some() && !self.unmade.contains(&slot)
            }
            (Action::Create(..), None) => {
                op.user == User::Other
                    || !(self.purpose == Purpose::FillPages && self.has_pages_enough)
            }
            (_, None) => false,
            (_, Some(thing)) if thing.is_in_doubt => false,
            (Action::Create(..), Some(_)) => true,
            (_, Some(thing)) => {
                let was_made = !matches!(
                    thing.presence,
                    Presence::Planned | Presence::Gone(super::Rule::Refused)
                );
                was_made && (thing.id().is_some() || !self.client.entity.needs_an_id())
            }
        }
    }

    /// The writes of a step, and of deleting all that may be there after it.
    fn cost(&self, ops: &[Op]) -> usize {
        let written = ops.iter().filter(|op| op.is_write());
        if self.client.entity.delete.is_none() {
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
        let owed = self.model.things.values().filter(|thing| thing.may_exist());
        written.map(cost_of).sum::<usize>() + owed.count()
    }
}
