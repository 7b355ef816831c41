//! Holds the pages of `list` to the model.

use std::collections::HashMap;

use serde_json::Value;

use super::{Judge, is_foreign};
use crate::model::Stop;
use crate::suites::contract::answers::plain;
use crate::suites::contract::entity::breach::{Breach, Halt, Judgement, Rule, wrong_for_now};
use crate::suites::contract::entity::listing::Listing;
use crate::suites::contract::entity::model::Presence;
use crate::suites::contract::entity::step::{Slot, User};
use crate::suites::contract::entity::story::name_of;
use crate::suites::contract::entity::view::View;

impl Judge<'_> {
    pub(in crate::suites::contract::entity) fn list(
        &self,
        user: User,
        listing: &Listing,
    ) -> Judgement {
        for item in listing.items() {
            self.secrecy(user, &Value::Null, item)?;
        }
        if let Some(answer) = &listing.failure {
            let stop = Stop::violation(
                format!("page {} of {}", listing.pages.len() + 1, self.tool),
                "a success",
                answer.reply.summary(),
            );
            return match (user, listing.pages.len()) {
                (User::Other, _) => Ok(()),
                (_, 0) => wrong_for_now(
                    Rule::StillReadable,
                    None,
                    stop.hint("It worked before these writes."),
                ),
                _ => wrong_for_now(Rule::Paging, None, stop),
            };
        }
        self.pages(listing)?;
        for (&slot, thing) in &self.model.things {
            let is_its_own = thing.presence == Presence::Live && thing.user == user;
            let is_its_item = |item: &&View| {
                thing.is_item(item) && (is_its_own || !self.may_be_unnamed(thing, item))
            };
            let items: Vec<_> = listing.items().filter(is_its_item).collect();
            let subject = format!("{} in {}", name_of(slot), self.tool);
            let is_shared = self.model.is_id_taken(user, slot);
            match (thing.presence, &items[..]) {
                (Presence::Planned, _) => {}
                (Presence::Live, [_, ..]) if user != thing.user => {
                    let is_theirs = is_shared
                        || items[0].is_the_readers
                        || self.existing.has_id(user, thing.id());
                    if !is_theirs && !is_foreign(self.target, thing, items[0]) {
                        self.leak(slot)?;
                    }
                }
                _ if user != thing.user => {}
                (Presence::Live, []) => self.absent(slot, subject, listing)?,
                (Presence::Live, [item]) => {
                    self.fields(slot, item)?;
                    self.stored_once(slot, subject, listing)?
                }
                (Presence::Live, _) => wrong_for_now(
                    Rule::UniqueIds,
                    Some(slot),
                    Stop::violation(subject, "one item with its id", items.len()),
                )?,
                (Presence::Gone(rule), [item, ..])
                    if !is_shared && !is_foreign(self.target, thing, item) =>
                {
                    self.should_be_gone(rule, slot, subject)?
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn pages(&self, listing: &Listing) -> Judgement {
        if listing.is_endless {
            let actual = format!("page {} repeats an earlier cursor", listing.pages.len());
            return wrong_for_now(
                Rule::Paging,
                None,
                Stop::violation(format!("the pages of {}", self.tool), "an end", actual),
            );
        }
        let mut first_seen = HashMap::new();
        for (number, page) in (1..).zip(&listing.pages) {
            for id in page.iter().filter_map(|item| item.id.as_ref()).map(plain) {
                let first: usize = *first_seen.entry(id).or_insert(number);
                if first != number {
                    let stop = Stop::violation(
                        format!("an item of {}", self.tool),
                        "on one page",
                        format!("on pages {first} and {number}"),
                    );
                    return wrong_for_now(Rule::Paging, None, stop);
                }
            }
        }
        Ok(())
    }

    /// A list may show the versions of a thing, so only one that was never changed is held to this.
    fn stored_once(&self, slot: Slot, subject: String, listing: &Listing) -> Judgement {
        let thing = &self.model.things[&slot];
        let is_unchanged = thing.marks.len() <= thing.fields.len() && !thing.is_in_doubt;
        let is_a_copy = |item: &&View| thing.marks.iter().all(|mark| item.has(mark));
        let copies = listing.items().filter(is_a_copy).count();
        if !is_unchanged || thing.marks.is_empty() || copies <= 1 {
            return Ok(());
        }
        let stop = Stop::violation(subject, "one item", format!("{copies}, with different ids"));
        wrong_for_now(
            Rule::Paging,
            Some(slot),
            stop.hint("One create seems to store it twice."),
        )
    }

    fn absent(&self, slot: Slot, subject: String, listing: &Listing) -> Judgement {
        let (thing, suspect) = (&self.model.things[&slot], self.model.suspect);
        let is_under_another_id = |item: &View| thing.is_shown_in(item);
        if suspect == Rule::ReadBack
            && self.model.count_made() == 1
            && listing.items().any(is_under_another_id)
        {
            let reason = format!(
                "{} shows a new thing under another id than `create` gave. Check both `id` paths in the contract",
                self.tool
            );
            return Err(Stop::inconclusive(reason).into());
        }
        let count = listing.items().count();
        let stop = Stop::violation(subject, "present", format!("not among its {count} items"));
        let has_pages = self.entity.list().is_some_and(|list| list.next.is_some());
        // Only filling the pages makes so many things, so a first page that claims to be the last counts too.
        let is_past_a_page = listing.pages.len() > 1
            || (has_pages && suspect == Rule::ReadBack && self.model.count_made() > 3);
        let rule = if is_past_a_page && suspect != Rule::Concurrent {
            Rule::Paging
        } else {
            suspect
        };
        let excuse = listing.doubt.clone();
        Err(Halt::Breach(Breach {
            rule,
            slot: Some(slot),
            stop,
            may_pass: true,
            excuse,
        }))
    }
}
