//! Makes sequences from a seed. A few short ones come first, so that a small budget tries every rule.

use std::iter;

use rand::rngs::StdRng;
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{Rng, SeedableRng};

use super::planner::{Abilities, Planner, Script, Sequence};
use super::step::{Action, Slot, User};
use crate::schema::Style;

/// Enough for a second page at the usual sizes of up to 100.
const MAX_THINGS_FOR_PAGES: usize = 120;
const MAX_LIVE: usize = 5;

pub(super) fn openings(can: Abilities, seed: u64) -> Vec<Sequence> {
    let scripts: [(_, _, Script); 7] = [
        (
            true,
            "a create, an update and a delete",
            Planner::create_update_delete,
        ),
        (true, "calls at once", Planner::three_at_once),
        (
            can.has_other_user,
            "the other user's calls",
            Planner::other_user,
        ),
        (true, "refused calls", Planner::refusals),
        (can.pages, "more pages", Planner::pages),
        (true, "more calls at once", Planner::five_at_once),
        (
            can.invalid.iter().any(|(early, all)| early < all),
            "more invalid values",
            Planner::more_refusals,
        ),
    ];
    let mut rng = StdRng::seed_from_u64(seed);
    let scripts = scripts.into_iter().filter(|(applies, ..)| *applies);
    scripts
        .map(|(_, purpose, script)| Planner::plan(can, rng.random(), purpose, script))
        .collect()
}

pub(super) fn random(can: Abilities, seed: u64) -> impl Iterator<Item = Sequence> {
    let mut rng = StdRng::seed_from_u64(!seed);
    iter::repeat_with(move || {
        Planner::plan(can, rng.random(), "random sequences", Planner::at_random)
    })
}

impl Planner {
    /// A create after the oldest thing is deleted shows ids that come from a count.
    fn create_update_delete(&mut self) {
        let first = self.create(User::Owner, Style::Plain);
        self.create(User::Owner, Style::Everything);
        self.update(first, Style::Everything);
        self.delete(first);
        self.create(User::Owner, Style::Long);
    }

    fn three_at_once(&mut self) {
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
    fn five_at_once(&mut self) {
        let slots = [(); MAX_LIVE].map(|()| self.new_slot(User::Owner));
        let creates = slots.map(|slot| Action::Create(slot, self.input(Style::Plain)));
        self.at_once(&creates);
        self.at_once(&slots.map(Action::Delete));
    }

    fn other_user(&mut self) {
        let slot = self.create(User::Owner, Style::Plain);
        self.read_as_both(slot);
        let input = self.input(Style::Plain);
        self.write(User::Other, Action::Update(slot, input));
        self.write(User::Other, Action::Delete(slot));
    }

    fn refusals(&mut self) {
        let slot = self.invalid_writes(self.can.invalid.map(|(early, _)| 0..early));
        self.update(slot, Style::Plain);
        self.create_again(slot);
        self.delete(slot);
        self.update(slot, Style::Plain);
    }

    fn more_refusals(&mut self) {
        self.invalid_writes(self.can.invalid.map(|(early, all)| early..all));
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

    fn at_random(&mut self) {
        for _ in 0..self.rng.random_range(5..12) {
            let style = *[Style::HARD.as_slice(), &[Style::Plain, Style::Everything]]
                .concat()
                .choose(&mut self.rng)
                .unwrap_or(&Style::Plain);
            let Some(&slot) = self.live.choose(&mut self.rng) else {
                self.create(User::Owner, style);
                continue;
            };
            let number = self.rng.random::<u16>().into();
            let gone = self.deleted.choose(&mut self.rng).copied();
            match (self.rng.random_range(0..20), gone) {
                (0..4, _) if self.live.len() < MAX_LIVE => {
                    let is_other = self.can.has_other_user && self.rng.random_ratio(1, 3);
                    self.create(if is_other { User::Other } else { User::Owner }, style);
                }
                (0..8, _) => self.update(slot, style),
                (8..10, _) => self.delete(slot),
                (10, _) => self.invalid_create(number),
                (11..13, _) => self.invalid_update(slot, number),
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
                    self.read_as_both(slot);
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
