//! Makes sequences from a seed. A few short ones come first, so that a small budget tries every rule.

use std::iter;

use rand::rngs::StdRng;
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{Rng, SeedableRng};

use super::step::{Action, Input, Op, Slot, Step, User};
use crate::schema::Style;

/// Enough for a second page at the usual sizes of up to 100.
const MAX_THINGS_FOR_PAGES: usize = 120;
const MAX_LIVE: usize = 5;
/// How many other things are read after a write, to see that it left them alone.
const BYSTANDERS: usize = 2;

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
}

pub(super) struct Sequence {
    /// As the report names it, if the budget leaves it untried.
    pub(super) purpose: &'static str,
    pub(super) steps: Vec<Step>,
    /// Its creates are left out once the list has pages enough.
    pub(super) fills_pages: bool,
}

type Script = fn(&mut Planner);

pub(super) fn openings(can: Abilities, seed: u64) -> Vec<Sequence> {
    let scripts: [(_, _, Script); 6] = [
        (true, "a thing's life", Planner::life),
        (true, "calls at once", Planner::crowd),
        (
            can.has_other_user,
            "the other user's calls",
            Planner::intrusion,
        ),
        (true, "refused calls", Planner::refusals),
        (can.pages, "more pages", Planner::pages),
        (true, "more calls at once", Planner::throng),
    ];
    let mut rng = StdRng::seed_from_u64(seed);
    let scripts = scripts.into_iter().filter(|(applies, ..)| *applies);
    scripts
        .map(|(_, purpose, script)| Planner::plan(can, rng.random(), purpose, script))
        .collect()
}

pub(super) fn random(can: Abilities, seed: u64) -> impl Iterator<Item = Sequence> {
    let mut rng = StdRng::seed_from_u64(!seed);
    iter::repeat_with(move || Planner::plan(can, rng.random(), "random sequences", Planner::wander))
}

struct Planner {
    can: Abilities,
    rng: StdRng,
    steps: Vec<Step>,
    /// The user who made each slot's thing.
    makers: Vec<User>,
    live: Vec<Slot>,
    deleted: Vec<Slot>,
    fills_pages: bool,
}

/// The scripts.
impl Planner {
    /// A create after the oldest thing is deleted shows ids that come from a count.
    fn life(&mut self) {
        let first = self.create(User::Owner, Style::Plain);
        self.create(User::Owner, Style::Everything);
        self.update(first, Style::Everything);
        self.delete(first);
        self.create(User::Owner, Style::Long);
    }

    fn crowd(&mut self) {
        let slots = [(); 3].map(|()| self.new_slot(User::Owner));
        let creates = slots.map(|slot| Action::Create(slot, self.input(Style::Plain)));
        self.at_once(&creates);
        self.at_once(&slots.map(Action::Get));
        let [one, other] =
            [slots[0], slots[1]].map(|slot| Action::Update(slot, self.input(Style::Plain)));
        match self.can.updates {
            true => self.at_once(&[one, other, Action::Delete(slots[2])]),
            false => self.at_once(&[Action::Delete(slots[1]), Action::Delete(slots[2])]),
        }
    }

    /// A server may be quick enough for three calls not to overlap.
    fn throng(&mut self) {
        let slots = [(); MAX_LIVE].map(|()| self.new_slot(User::Owner));
        let creates = slots.map(|slot| Action::Create(slot, self.input(Style::Plain)));
        self.at_once(&creates);
        self.at_once(&slots.map(Action::Delete));
    }

    fn intrusion(&mut self) {
        let slot = self.create(User::Owner, Style::Plain);
        self.peek(slot);
        let input = self.input(Style::Plain);
        self.write(User::Other, Action::Update(slot, input));
        self.write(User::Other, Action::Delete(slot));
    }

    fn refusals(&mut self) {
        self.invalid_create();
        let slot = self.create(User::Owner, Style::Plain);
        self.invalid_update(slot);
        self.update(slot, Style::Plain);
        self.create_again(slot);
        self.delete(slot);
        self.update(slot, Style::Plain);
    }

    /// The list is read at every length, since a page that is just full is a case of its own.
    /// The other user's things, at both ends, show a later page that forgets whose list it is.
    fn pages(&mut self) {
        self.fills_pages = true;
        self.create_for_the_other_user();
        for _ in 0..MAX_THINGS_FOR_PAGES {
            let slot = self.new_slot(User::Owner);
            let input = self.input(Style::Plain);
            self.push(User::Owner, Action::Create(slot, input));
            self.push(User::Owner, Action::List);
        }
        self.create_for_the_other_user();
        self.push(User::Owner, Action::List);
        self.delete(2);
    }

    fn wander(&mut self) {
        for _ in 0..self.rng.random_range(5..12) {
            let style = *[Style::HARD.as_slice(), &[Style::Plain, Style::Everything]]
                .concat()
                .choose(&mut self.rng)
                .unwrap_or(&Style::Plain);
            let Some(&slot) = self.live.choose(&mut self.rng) else {
                self.create(User::Owner, style);
                continue;
            };
            let gone = self.deleted.choose(&mut self.rng).copied();
            match (self.rng.random_range(0..20), gone) {
                (0..4, _) if self.live.len() < MAX_LIVE => {
                    let is_other = self.can.has_other_user && self.rng.random_ratio(1, 3);
                    self.create(if is_other { User::Other } else { User::Owner }, style);
                }
                (0..8, _) => self.update(slot, style),
                (8..10, _) => self.delete(slot),
                (10, _) => self.invalid_create(),
                (11..13, _) => self.invalid_update(slot),
                (13, Some(gone)) => self.update(gone, style),
                (14, Some(gone)) => self.delete(gone),
                (15, _) => self.create_again(gone.unwrap_or(slot)),
                (16, _) if self.can.has_other_user => {
                    let (input, intruder) = (self.input(style), self.stranger_to(slot));
                    let action = if self.rng.random() {
                        Action::Update(slot, input)
                    } else {
                        Action::Delete(slot)
                    };
                    self.peek(slot);
                    self.write(intruder, action);
                }
                _ => self.race(slot),
            }
        }
    }

    /// A thing that is being deleted is not read or changed beside a create, which may take its id.
    fn race(&mut self, slot: Slot) {
        let [one, other] = [(); 2].map(|()| Action::Update(slot, self.input(Style::Plain)));
        match self.rng.random_range(0..4) {
            0 if self.can.updates => self.at_once(&[one, other]),
            1 if self.can.updates => {
                let mut pair = [one, Action::Delete(slot)];
                pair.shuffle(&mut self.rng);
                self.at_once(&pair);
            }
            _ => {
                let mut actions = Vec::new();
                for slot in self.live.clone().into_iter().take(3) {
                    let input = self.input(Style::Plain);
                    let choices = [
                        Action::Update(slot, input),
                        Action::Delete(slot),
                        Action::Get(slot),
                    ];
                    actions.extend(choices.choose(&mut self.rng).copied());
                }
                for user in [User::Owner, User::Other] {
                    let slot = self.new_slot(if self.can.has_other_user {
                        user
                    } else {
                        User::Owner
                    });
                    actions.push(Action::Create(slot, self.input(Style::Plain)));
                }
                actions.shuffle(&mut self.rng);
                self.at_once(&actions);
            }
        }
    }
}

/// The words that scripts are written in. Each leaves out what the contract does not allow.
impl Planner {
    fn plan(can: Abilities, seed: u64, purpose: &'static str, script: Script) -> Sequence {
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

    fn create(&mut self, user: User, style: Style) -> Slot {
        let (slot, input) = (self.new_slot(user), self.input(style));
        if self.can.chooses_ids {
            // A cache may remember that there is no such thing.
            self.push(user, Action::Get(slot));
        }
        self.write(user, Action::Create(slot, input));
        slot
    }

    fn create_for_the_other_user(&mut self) {
        if self.can.has_other_user {
            self.create(User::Other, Style::Plain);
        }
    }

    fn create_again(&mut self, slot: Slot) {
        if self.can.chooses_ids {
            let input = self.input(Style::Plain);
            self.write(self.makers[slot], Action::Create(slot, input));
        }
    }

    fn invalid_create(&mut self) {
        let slot = self.new_slot(User::Owner);
        let input = Input {
            is_invalid: true,
            ..self.input(Style::Plain)
        };
        self.write(User::Owner, Action::Create(slot, input));
    }

    fn update(&mut self, slot: Slot, style: Style) {
        let input = self.input(style);
        self.write(self.makers[slot], Action::Update(slot, input));
    }

    fn invalid_update(&mut self, slot: Slot) {
        let input = Input {
            is_invalid: true,
            ..self.input(Style::Plain)
        };
        self.write(self.makers[slot], Action::Update(slot, input));
    }

    fn delete(&mut self, slot: Slot) {
        self.write(self.makers[slot], Action::Delete(slot));
    }

    /// The other user reads just after the maker has, which may have filled a cache that they share.
    fn peek(&mut self, slot: Slot) {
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

    fn write(&mut self, user: User, action: Action) {
        if self.allows(action) {
            self.push(user, action);
            self.read_after(&[Op { user, action }]);
        }
    }

    fn at_once(&mut self, actions: &[Action]) {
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
        let step: Step = actions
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
        let count = if self.fills_pages { 0 } else { BYSTANDERS };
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

    fn push(&mut self, user: User, action: Action) {
        if self.allows(action) {
            self.track(Op { user, action });
            self.steps.push(vec![Op { user, action }]);
        }
    }

    fn track(&mut self, op: Op) {
        match op.action {
            Action::Create(slot, input) if !input.is_invalid && !self.live.contains(&slot) => {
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

    fn new_slot(&mut self, user: User) -> Slot {
        self.makers.push(user);
        self.makers.len() - 1
    }

    fn stranger_to(&self, slot: Slot) -> User {
        match self.makers[slot] {
            User::Owner => User::Other,
            User::Other => User::Owner,
        }
    }

    fn input(&mut self, style: Style) -> Input {
        Input {
            style,
            is_invalid: false,
            seed: self.rng.random(),
        }
    }
}
