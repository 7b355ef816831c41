//! The steps that sequences are written in. Each leaves out what the contract does not allow.

use std::ops::Range;

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};

use super::step::{Action, Calls, Input, Op, Slot, User};
use crate::schema::Style;

/// How many other things are read after a write, to see that it left them alone.
const OTHERS_TO_READ: usize = 2;

/// What the contract and the tokens allow.
#[derive(Clone, Copy)]
pub(super) struct Abilities {
    pub(super) gets: bool,
    pub(super) lists: bool,
    pub(super) pages: bool,
    pub(super) updates: bool,
    pub(super) deletes: bool,
    pub(super) chooses_ids: bool,
    pub(super) has_other_user: bool,
    /// For create and for update, how many invalid inputs are tried early, and how many there are.
    pub(super) invalid: [(usize, usize); 2],
}

pub(super) struct Sequence {
    /// As the report names it, if the budget leaves it untried.
    pub(super) purpose: &'static str,
    pub(super) steps: Vec<Calls>,
    /// Its creates are left out once the list has pages enough.
    pub(super) fills_pages: bool,
}

pub(super) type Script = fn(&mut Planner);

pub(super) struct Planner {
    pub(super) can: Abilities,
    pub(super) rng: StdRng,
    steps: Vec<Calls>,
    /// The user who made each slot's thing.
    pub(super) makers: Vec<User>,
    pub(super) live: Vec<Slot>,
    pub(super) deleted: Vec<Slot>,
    pub(super) fills_pages: bool,
}

impl Planner {
    pub(super) fn plan(
        can: Abilities,
        seed: u64,
        purpose: &'static str,
        script: Script,
    ) -> Sequence {
        let mut planner = Self {
            can,
            rng: StdRng::seed_from_u64(seed),
            steps: Vec::new(),
            makers: Vec::new(),
            live: Vec::new(),
            deleted: Vec::new(),
            fills_pages: false,
        };
        script(&mut planner);
        for slot in planner.live.clone() {
            planner.delete(slot);
        }
        Sequence {
            purpose,
            steps: planner.steps,
            fills_pages: planner.fills_pages,
        }
    }

    pub(super) fn create(&mut self, user: User, style: Style) -> Slot {
        let (slot, input) = (self.new_slot(user), self.input(style));
        if self.can.chooses_ids {
            // A cache may remember that there is no such thing.
            self.push(user, Action::Get(slot));
        }
        self.write(user, Action::Create(slot, input));
        slot
    }

    pub(super) fn create_for_the_other_user(&mut self) {
        if self.can.has_other_user {
            self.create(User::Other, Style::Plain);
        }
    }

    pub(super) fn create_again(&mut self, slot: Slot) {
        if self.can.chooses_ids {
            let input = self.input(Style::Plain);
            self.write(self.makers[slot], Action::Create(slot, input));
        }
    }

    /// Once the valid create shows, the invalid ones before it would have too.
    pub(super) fn invalid_writes(&mut self, [creates, updates]: [Range<usize>; 2]) -> Slot {
        creates.for_each(|number| self.invalid_create(number));
        let slot = self.create(User::Owner, Style::Plain);
        updates.for_each(|number| self.invalid_update(slot, number));
        slot
    }

    pub(super) fn invalid_create(&mut self, number: usize) {
        let slot = self.new_slot(User::Owner);
        let input = Input {
            invalid: Some(number),
            ..self.input(Style::Plain)
        };
        self.write(User::Owner, Action::Create(slot, input));
    }

    pub(super) fn update(&mut self, slot: Slot, style: Style) {
        let input = self.input(style);
        self.write(self.makers[slot], Action::Update(slot, input));
    }

    pub(super) fn invalid_update(&mut self, slot: Slot, number: usize) {
        let input = Input {
            invalid: Some(number),
            ..self.input(Style::Plain)
        };
        self.write(self.makers[slot], Action::Update(slot, input));
    }

    pub(super) fn delete(&mut self, slot: Slot) {
        self.write(self.makers[slot], Action::Delete(slot));
    }

    /// The other user reads just after the maker has, which may have filled a cache that they share.
    pub(super) fn read_as_both(&mut self, slot: Slot) {
        let (maker, stranger) = (self.makers[slot], self.stranger_to(slot));
        for action in [Action::Get(slot), Action::List] {
            self.push(maker, action);
            self.push(stranger, action);
            if self.allows(action) {
                self.steps
                    .push([maker, stranger].map(|user| Op { user, action }).into());
            }
        }
    }

    pub(super) fn write(&mut self, user: User, action: Action) {
        if self.allows(action) {
            self.push(user, action);
            self.read_after(&[Op { user, action }]);
        }
    }

    pub(super) fn at_once(&mut self, actions: &[Action]) {
        let by_its_maker = |&action| {
            let op = Op {
                user: User::Owner,
                action,
            };
            Op {
                user: op.slot().map_or(op.user, |slot| self.makers[slot]),
                action,
            }
        };
        let step: Calls = actions
            .iter()
            .filter(|it| self.allows(**it))
            .map(by_its_maker)
            .collect();
        if !step.is_empty() {
            step.iter().for_each(|op| self.track(*op));
            self.steps.push(step.clone());
            self.read_after(&step);
        }
    }

    /// These are also the reads before the next write, which fill any cache that it has to clear.
    fn read_after(&mut self, step: &[Op]) {
        let written = step.iter().filter(|op| op.is_write());
        let mut slots: Vec<_> = written.filter_map(|op| op.slot()).collect();
        if slots.is_empty() {
            return;
        }
        let others: Vec<_> = self
            .live
            .iter()
            .filter(|it| !slots.contains(it))
            .copied()
            .collect();
        let count = if self.fills_pages { 0 } else { OTHERS_TO_READ };
        slots.extend(others.choose_multiple(&mut self.rng, count));
        slots
            .iter()
            .for_each(|&slot| self.push(self.makers[slot], Action::Get(slot)));
        for user in [User::Owner, User::Other] {
            if slots.iter().any(|slot| self.makers[*slot] == user) {
                self.push(user, Action::List);
            }
        }
    }

    pub(super) fn push(&mut self, user: User, action: Action) {
        if self.allows(action) {
            self.track(Op { user, action });
            self.steps.push(vec![Op { user, action }]);
        }
    }

    fn track(&mut self, op: Op) {
        match op.action {
            Action::Create(slot, input)
                if input.invalid.is_none() && !self.live.contains(&slot) =>
            {
                self.live.push(slot);
                self.deleted.retain(|it| *it != slot);
            }
            Action::Delete(slot) if self.makers[slot] == op.user => {
                self.live.retain(|it| *it != slot);
                self.deleted.push(slot);
            }
            _ => {}
        }
    }

    fn allows(&self, action: Action) -> bool {
        match action {
            Action::Create(..) => true,
            Action::Update(..) => self.can.updates,
            Action::Delete(_) => self.can.deletes,
            Action::Get(_) => self.can.gets,
            Action::List => self.can.lists,
        }
    }

    pub(super) fn new_slot(&mut self, user: User) -> Slot {
        self.makers.push(user);
        self.makers.len() - 1
    }

    pub(super) fn stranger_to(&self, slot: Slot) -> User {
        match self.makers[slot] {
            User::Owner => User::Other,
            User::Other => User::Owner,
        }
    }

    pub(super) fn input(&mut self, style: Style) -> Input {
        Input {
            style,
            invalid: None,
            seed: self.rng.random(),
        }
    }
}
