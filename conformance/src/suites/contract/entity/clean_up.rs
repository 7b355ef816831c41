//! Deletes what a sequence made, and nothing else. What it cannot delete goes in the ledger.

use std::collections::HashSet;
use std::mem;

use super::existing::Row;
use super::judge::{is_foreign, is_there};
use super::ledger::Ledger;
use super::listing::Listing;
use super::model::{Presence, Thing};
use super::step::User;
use super::store::Store;
use super::view::View;
use crate::model::{Outcome, expect};

/// A delete is made again only once reads have shown that the last did nothing.
const TRIES_AT_THE_END: usize = 2;
const UNRECOGNISED: &str = "it cannot be told from a thing that this run did not make";
const UNANSWERED: &str = "its delete was not answered";

/// What the reads show of one thing.
#[derive(Clone, Copy, PartialEq)]
enum Sighting {
    /// Some read does not show it. Another may, from a cache.
    Absent,
    /// With one of its markers.
    Ours,
    /// Something has its id, and nothing says whose that is.
    Unmarked,
    Foreign,
    Unreadable,
}

pub(super) async fn sweep(store: &Store<'_>, ledger: &mut Ledger, mut things: Vec<Thing>) {
    things.retain(|thing| thing.presence != Presence::Planned);
    for user in [User::Owner, User::Other] {
        if things.iter().any(|thing| thing.user == user) {
            sweep_as(user, store, ledger, &things).await;
        }
    }
}

/// Gives the writes that were never answered some time to show, and then cleans up after them.
pub(super) async fn finish(store: &Store<'_>, ledger: &mut Ledger) {
    let (things, config) = (mem::take(&mut ledger.in_doubt), store.target.config());
    let is_a_create =
        |thing: &&Thing| thing.presence == Presence::Unsure && thing.fields.is_empty();
    let has_shown = async |thing: &Thing| {
        let listing = readable(
            store
                .survey(thing.user, &[thing], &ledger.existing.ids)
                .await,
        );
        matches!(
            sighting(store, thing, listing.as_ref()).await,
            Sighting::Ours | Sighting::Unmarked
        )
    };
    let all_show = async |_| {
        for thing in things.iter().filter(is_a_create) {
            expect(
                config.clean_up.is_asked_for() || has_shown(thing).await,
                "a create with no answer",
                "its thing",
                "nothing",
            )?;
        }
        Ok(())
    };
    let _ = store
        .target
        .settle_within(config.wait_for_data().min(config.timeout), all_show)
        .await;
    let mut unseen = Vec::new();
    for thing in things.iter().filter(is_a_create) {
        if !has_shown(thing).await {
            unseen.push((
                label(thing),
                "its create had no clear answer, and may have been stored",
            ));
        }
    }
    ledger.left_behind.extend(unseen);
    ledger.in_doubt = things;
    for _ in 0..TRIES_AT_THE_END {
        let things = mem::take(&mut ledger.in_doubt);
        sweep(store, ledger, things).await;
    }
    let unanswered = mem::take(&mut ledger.in_doubt).into_iter();
    ledger
        .left_behind
        .extend(unanswered.map(|thing| (label(&thing), UNANSWERED)));
}

async fn sweep_as(user: User, store: &Store<'_>, ledger: &mut Ledger, things: &[Thing]) {
    let listing = readable(
        store
            .survey(user, &Vec::from_iter(things), &ledger.existing.ids)
            .await,
    );
    let own = things.iter().filter(|thing| thing.user == user).cloned();
    let mut own: Vec<_> = own.chain(strays(user, things, listing.as_ref())).collect();
    own.sort_by_key(|thing| (thing.presence != Presence::Live, !thing.may_exist()));
    let mut handled = HashSet::new();
    for thing in own {
        let id = thing.id();
        let is_unnamed = id.is_none() && store.entity.needs_an_id();
        let (is_live, label) = (thing.presence == Presence::Live, label(&thing));
        // Two live things with one id may need a delete each.
        let is_a_repeat = !handled.insert(label.clone());
        if (is_unnamed && listing.is_some()) || (is_a_repeat && !is_live) {
            continue;
        }
        if is_a_repeat {
            ledger.left_behind.retain(|(known, _)| *known != label);
        }
        let was_there = ledger.existing.has_id(user, id);
        let sighting = sighting(store, &thing, listing.as_ref()).await;
        // A store that lags may not show it yet, and deleting by a marker can hit nothing else.
        let is_safe_to_try = thing.has_a_marked_key() && store.entity.delete.is_some();
        let obstacle = match sighting {
            Sighting::Absent | Sighting::Foreign | Sighting::Unreadable if !thing.may_exist() => {
                None
            }
            Sighting::Absent if !is_live && !is_safe_to_try => None,
            _ if store.is_blind() && !thing.marks.is_empty() => Some(UNRECOGNISED),
            _ if was_there => Some("its id is also that of a thing which was there before"),
            Sighting::Foreign => Some("its id names a thing that this run did not make"),
            Sighting::Unmarked if !is_live && !thing.own_marks().is_empty() => Some(UNRECOGNISED),
            _ if store.entity.delete.is_none() => Some("the contract has no `delete`"),
            _ => delete(store, ledger, &thing).await.err(),
        };
        if obstacle.is_some_and(|it| it != UNANSWERED)
            && !was_there
            && matches!(sighting, Sighting::Ours | Sighting::Unmarked)
        {
            let mut row = Row::of(&thing, true);
            // An id that was meant to be deleted may yet be given out again.
            row.id.take_if(|_| store.entity.delete.is_some());
            ledger.existing.add(row);
        }
        match obstacle {
            Some(UNANSWERED) => ledger.in_doubt.push(thing),
            Some(why) => ledger.left_behind.push((label, why)),
            None => {}
        }
    }
}

/// The items that have one of our markers and none of our ids: what a call stored without saying so.
fn strays(user: User, things: &[Thing], listing: Option<&Listing>) -> Vec<Thing> {
    let stray = |item: &View| {
        let is_known =
            |thing: &Thing| thing.user == user && thing.id().is_some() && thing.is_item(item);
        let source = things
            .iter()
            .find(|thing| thing.is_shown_in(item))
            .filter(|_| !things.iter().any(is_known))?;
        let mut thing = Thing {
            user,
            presence: Presence::Unsure,
            ..source.clone()
        };
        thing.set_id(item.id.clone()?);
        Some(thing)
    };
    listing
        .into_iter()
        .flat_map(Listing::items)
        .filter_map(stray)
        .collect()
}

async fn delete(store: &Store<'_>, ledger: &Ledger, thing: &Thing) -> Result<(), &'static str> {
    let target = store.target;
    let call = store
        .delete_call(thing.user, &thing.keys)
        .ok_or("its id is not known")?;
    if target.run.writes_left() == 0 {
        return Err("--max-writes left no room to delete it");
    }
    let answer = store.send(thing.user, &call, None).await;
    let was_accepted = answer.as_ref().is_ok_and(|answer| answer.success().is_ok());
    let is_gone = async |_| {
        let listing = readable(store.list(thing.user).await);
        let is_gone = match sighting(store, thing, listing.as_ref()).await {
            Sighting::Absent | Sighting::Foreign => true,
            Sighting::Unreadable => was_accepted,
            Sighting::Ours | Sighting::Unmarked => false,
        };
        expect(
            is_gone,
            "a thing that was cleaned up",
            "nothing",
            "the thing",
        )
    };
    let outcome = target
        .settle_within(ledger.short_wait(target.config().wait_for_data()), is_gone)
        .await;
    outcome.map_err(|_| match (was_accepted, answer) {
        (true, _) => "it is still there after its delete",
        (_, Ok(_)) => "its delete was refused",
        (_, Err(_)) => UNANSWERED,
    })
}

async fn sighting(store: &Store<'_>, thing: &Thing, listing: Option<&Listing>) -> Sighting {
    let mut views = Vec::new();
    views.extend(listing.map(|listing| listing.items().find(|item| thing.is_item(item)).cloned()));
    if let Some(call) = store.get_call(thing.user, &thing.keys)
        && let Ok(answer) = store.send(thing.user, &call, None).await
        && (answer.success().is_ok() || answer.is_refusal())
    {
        let view = answer.success().is_ok().then(|| store.view(&answer));
        views.push(view.filter(|view| is_there(store.entity, thing, view)));
    }
    let shown = || views.iter().flatten();
    match () {
        _ if views.is_empty() => Sighting::Unreadable,
        _ if shown().any(|view| is_foreign(store.target, thing, view)) => Sighting::Foreign,
        _ if shown().count() < views.len() => Sighting::Absent,
        _ if shown().any(|view| view.has(&store.target.run.name)) => Sighting::Ours,
        _ => Sighting::Unmarked,
    }
}

/// A list that failed does not show that a thing is absent.
fn readable(listing: Outcome<Listing>) -> Option<Listing> {
    listing
        .ok()
        .filter(|it| !it.pages.is_empty() && it.failure.is_none())
}

/// What a user can find it by.
fn label(thing: &Thing) -> String {
    match (thing.id(), thing.own_marks().first()) {
        (Some(id), _) => format!("id {id}"),
        (None, Some(mark)) => format!("the one marked {mark}"),
        (None, None) => "one with no marker".into(),
    }
}
