//! One `get` or `list` of a sequence, repeated while the store may be catching up.

use std::cell::RefCell;

use tokio::time::Instant;

use super::breach::{Breach, Halt, Judgement, Rule};
use super::judge::is_there;
use super::listing::Listing;
use super::player::{Player, Purpose};
use super::step::{Op, Slot, User};
use super::story;
use super::view::View;
use crate::model::{Exchange, Outcome, Stop};
use crate::suites::contract::answers::Data;

/// With so many things, one boundary between pages has to do.
const MANY_THINGS: usize = 20;

/// What one attempt at a read showed.
struct Look {
    line: Exchange,
    judgement: Judgement,
    /// How many pages had one of the sequence's things.
    pages: usize,
    /// The fields in which two listed things have one value.
    repeatable: Vec<String>,
}

impl Player<'_, '_> {
    pub(super) async fn read(&mut self, op: Op) -> Judgement {
        if let Some(slot) = op.slot()
            && !self.plan(slot, op.user).await?
        {
            return Ok(());
        }
        let Some(mut look) = self.look(op).await? else {
            return Ok(());
        };
        if let Err(Halt::Breach(Breach {
            may_pass: true,
            rule,
            ..
        })) = look.judgement
        {
            look = self.look_again(op, look, rule).await?;
        }
        self.story.push(look.line);
        self.ledger.existing.repeatable.extend(look.repeatable);
        self.has_pages_enough |=
            look.pages >= 3 || (look.pages == 2 && self.model.things.len() >= MANY_THINGS);

        let is_unpaged = self
            .store
            .entity
            .list()
            .is_some_and(|list| list.next.is_none());
        if look.pages >= 2 || (look.pages == 1 && is_unpaged) {
            self.ledger.tried.insert(Rule::Paging);
        }
        if self
            .model
            .things
            .values()
            .any(|thing| thing.may_exist() && thing.user != op.user)
        {
            self.ledger.tried.insert(Rule::Private);
        }
        look.judgement
    }

    async fn look_again(&mut self, op: Op, first: Look, rule: Rule) -> Outcome<Look> {
        let target = self.store.target;
        let limit = match self.purpose == Purpose::Replay || self.ledger.broken.contains(&rule) {
            true => self.ledger.short_wait(target.config().wait_for_data()),
            false => target.config().wait_for_data(),
        };
        let (started, last) = (Instant::now(), RefCell::new(first));
        let attempt = async |_| {
            self.stop_if_interrupted()?;
            if let Some(look) = self.look(op).await? {
                last.replace(look);
            }
            match &last.borrow().judgement {
                Err(Halt::Breach(Breach {
                    may_pass: true,
                    stop,
                    ..
                })) => Err(stop.clone()),
                _ => Ok(()),
            }
        };
        match target.settle_within(limit, attempt).await {
            Ok(()) => self.ledger.lag = self.ledger.lag.max(started.elapsed()),
            Err(Stop::Violation(_)) => {}
            Err(stop) => return Err(stop),
        }
        Ok(last.into_inner())
    }

    /// There is nothing to look at for a thing whose id is not known.
    async fn look(&self, op: Op) -> Outcome<Option<Look>> {
        match op.slot() {
            Some(slot) => self.get(op, slot).await,
            None => self.list(op).await,
        }
    }

    async fn get(&self, op: Op, slot: Slot) -> Outcome<Option<Look>> {
        let (store, thing) = (self.store, &self.model.things[&slot]);
        let Some(call) = store.get_call(op.user, &thing.keys) else {
            return Ok(None);
        };
        let answer = store.send(op.user, &call, None).await?;
        let view = answer.success().is_ok().then(|| store.view(&answer));
        let judge = self.judge(&call.tool);
        let is_found = view
            .as_ref()
            .is_some_and(|view| is_there(store.entity, thing, view));
        let words = story::outcome(
            store.target,
            &answer,
            if is_found { "found" } else { "not found" },
        );
        let secrecy = judge.secrecy(op.user, &call.arguments, &View::bare(Data::of(&answer)));
        Ok(Some(Look {
            line: story::line(store.target, op, &call, false, &words),
            judgement: secrecy.and_then(|()| judge.get(op.user, slot, &answer, view.as_ref())),
            pages: 0,
            repeatable: Vec::new(),
        }))
    }

    async fn list(&self, op: Op) -> Outcome<Option<Look>> {
        let Some(call) = self.store.list_call(op.user) else {
            return Ok(None);
        };
        let things: Vec<_> = self.model.things.values().collect();
        let listing = self
            .store
            .survey(op.user, &things, &self.ledger.existing.ids)
            .await?;
        let (items, pages) = (listing.items().count(), listing.pages.len());
        let words = match (&listing.failure, pages) {
            (Some(answer), _) => story::outcome(self.store.target, answer, ""),
            (None, 1) => format!("list of {items}"),
            (None, _) => format!("list of {items}, in {pages} pages"),
        };
        Ok(Some(Look {
            line: story::line(self.store.target, op, &call, false, &words),
            judgement: self.judge(&call.tool).list(op.user, &listing),
            repeatable: self.repeatable_in(op.user, &listing),
            pages: self.pages_with_our_things(op.user, &listing),
        }))
    }

    fn repeatable_in(&self, user: User, listing: &Listing) -> Vec<String> {
        let place = |slot: &Slot| {
            let thing = &self.model.things[slot];
            listing
                .items()
                .position(|item| thing.user == user && thing.is_item(item))
        };
        let are_apart = |[one, other]: &[Slot; 2]| {
            place(one)
                .zip(place(other))
                .is_some_and(|(one, other)| one != other)
        };
        let twins = self.model.twins.iter().filter(|(pair, _)| are_apart(pair));
        twins.map(|(_, name)| name.clone()).collect()
    }

    fn pages_with_our_things(&self, user: User, listing: &Listing) -> usize {
        let things = || {
            self.model
                .things
                .values()
                .filter(|thing| thing.user == user && thing.may_exist())
        };
        let has_one = |page: &&Vec<View>| {
            page.iter()
                .any(|item| things().any(|thing| thing.is_item(item)))
        };
        listing.pages.iter().filter(has_one).count()
    }
}
