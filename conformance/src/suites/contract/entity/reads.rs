//! One `get` or `list` of a sequence, repeated while the store may be catching up.

use std::cell::RefCell;

use tokio::time::Instant;

use super::Rule;
use super::breach::{Breach, Halt, Judgement};
use super::judge::is_there;
use super::listing::Listing;
use super::play::{Player, Purpose};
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
}

impl Player<'_, '_> {
    pub(super) async fn read(&mut self, op: Op) -> Judgement {
        if let Some(slot) = op.slot() {
            self.thing(slot, op.user);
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
        self.has_pages_enough |=
            look.pages >= 3 || (look.pages == 2 && self.model.things.len() >= MANY_THINGS);

        let is_unpaged = self
            .client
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
        let target = self.client.target;
        let limit = match self.purpose == Purpose::Replay || self.ledger.broken.contains(&rule) {
            true => self.ledger.short_wait(target.config().settle),
            false => target.config().settle,
        };
        let (started, last) = (Instant::now(), RefCell::new(first));
        let attempt = async |_| {
            self.carry_on()?;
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
        let (client, thing) = (self.client, &self.model.things[&slot]);
        let Some(call) = client.get_call(op.user, &thing.keys) else {
            return Ok(None);
        };
        let answer = client.send(op.user, &call, None).await?;
        let view = answer.success().is_ok().then(|| client.view(&answer));
        let judge = self.judge(&call.tool);
        let is_found = view
            .as_ref()
            .is_some_and(|view| is_there(client.entity, thing, view));
        let words = story::outcome(
            client.target,
            &answer,
            if is_found { "found" } else { "not found" },
        );
        let secrecy = judge.secrecy(op.user, &call.arguments, &View::bare(Data::of(&answer)));
        Ok(Some(Look {
            line: story::line(client.target, op, &call, false, &words),
            judgement: secrecy.and_then(|()| judge.get(op.user, slot, &answer, view.as_ref())),
            pages: 0,
        }))
    }

    async fn list(&self, op: Op) -> Outcome<Option<Look>> {
        let Some(call) = self.client.list_call(op.user) else {
            return Ok(None);
        };
        let things: Vec<_> = self.model.things.values().collect();
        let listing = self
            .client
            .survey(op.user, &things, &self.ledger.bystanders)
            .await?;
        let (items, pages) = (listing.items().count(), listing.pages.len());
        let words = match (&listing.failure, pages) {
            (Some(answer), _) => story::outcome(self.client.target, answer, ""),
            (None, 1) => format!("list of {items}"),
            (None, _) => format!("list of {items}, in {pages} pages"),
        };
        Ok(Some(Look {
            line: story::line(self.client.target, op, &call, false, &words),
            judgement: self.judge(&call.tool).list(op.user, &listing),
            pages: self.pages_with_our_things(op.user, &listing),
        }))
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
