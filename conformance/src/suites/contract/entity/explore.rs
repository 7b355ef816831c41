//! Spends an entity's share of the writes on sequences, and keeps the shortest failure of each rule.

use std::collections::BTreeMap;
use std::future;

use serde_json::Value;

use super::breach::{Breach, Rule};
use super::clean_up;
use super::ledger::Ledger;
use super::plan;
use super::planner::{Abilities, Sequence};
use super::play::{Ending, Failure, play};
use super::player::{Purpose, room};
use super::preparation::{count_invalid, look_without_a_list};
use super::shrink::{Replay, one_at_a_time, shrink};
use super::step::{Calls, User};
use super::store::Store;
use crate::config::contract::Entity;
use crate::engine::Target;
use crate::model::{Exchange, Outcome, Stop};
use crate::secret::Token;
use crate::suites::contract::hashes;
use crate::suites::contract::tools::owner;

/// Random sequences leave one write in so many for shrinking what they find.
const SHARE_FOR_SHRINKING: usize = 5;
/// A failure may spend half of what is left on shrinking, or this many if that is more.
const WRITES_TO_SHRINK: usize = 16;

#[derive(Default)]
pub(super) struct Exploration {
    failures: BTreeMap<Rule, Failure>,
    ledger: Ledger,
    /// What ended it early, and the calls that led there.
    stop: Option<(Stop, Vec<Exchange>)>,
    /// Why the other user could not take part.
    no_other_user: Option<Stop>,
    is_cut: bool,
    sequences: usize,
}

/// `entities` is how many have yet to share the writes that are left, with this one.
pub(super) async fn explore(
    target: &Target,
    name: &str,
    entity: &Entity,
    entities: usize,
) -> Outcome<Exploration> {
    let _turn = target.run.turns.contract.write().await;
    // The stories take the place of its record.
    let target = &target.unrecorded();
    let store = Store::new(target, entity).await?;
    let mut exploration = Exploration::default();
    let before = target.run.writes_left();
    exploration.ledger.writes_of_others = before - before / entities;
    exploration
        .ledger
        .existing
        .read(&store, User::Owner)
        .await?;
    look_without_a_list(&store, &mut exploration.ledger).await?;
    if entity.private {
        exploration.no_other_user = exploration.meet_other_user(&store).await.err();
    }

    // A hash that is wrong already is another case's finding.
    let hashes = hashes::read_all(target).await;
    if let Err(Stop::Violation(_)) = hashes {
        exploration.ledger.hashes = Some((hashes, Vec::new()));
    }
    let invalid = count_invalid(&store, &exploration.ledger).await?;

    let clean_up = &target.config().clean_up;
    let guard = clean_up.hold().await;
    exploration.run(&store, name, invalid).await;
    clean_up::finish(&store, &mut exploration.ledger).await;
    let mut damage = exploration.ledger.existing.damage(&store, name).await;
    damage.extend(exploration.ledger.overwritten.clone());
    for sentence in exploration
        .ledger
        .leftovers(target, name)
        .into_iter()
        .chain(damage)
    {
        clean_up.add_note(target.run.scrubber.line(&sentence));
        target.run.note(sentence);
    }
    drop(guard);
    if clean_up.is_asked_for() {
        // Whoever asked now ends the run.
        future::pending::<()>().await;
    }
    target
        .run
        .note(exploration.summary(target, name, before - target.run.writes_left()));
    Ok(exploration)
}

impl Exploration {
    pub(super) fn verdict(&self, target: &Target, entity: &Entity, rule: Rule) -> Outcome {
        if let Some(failure) = self.failures.get(&rule) {
            target.record(failure.story.clone());
            return Err(failure.breach.stop.clone());
        }
        match &self.ledger.hashes {
            Some((Err(Stop::Violation(_)), story)) if rule == Rule::Hash && story.is_empty() => {
                return Err(Stop::skip("a hash was wrong before these writes"));
            }
            Some((outcome, story)) if rule == Rule::Hash => {
                target.record(story.iter().filter(|_| outcome.is_err()).cloned());
                return outcome.clone();
            }
            _ => {}
        }
        let lacking = match rule {
            Rule::Update if entity.update.is_none() => Some("`update`"),
            Rule::Delete if entity.delete.is_none() => Some("`delete`"),
            Rule::Paging if entity.list.is_none() => Some("`list`"),
            Rule::Private if !entity.private => Some("`private = true`"),
            _ => None,
        };
        if let Some(what) = lacking {
            return Err(Stop::skip(format!(
                "the contract has no entity with {what}"
            )));
        }
        if let Some(stop) = self.no_other_user.clone().filter(|_| rule == Rule::Private) {
            return Err(stop);
        }
        if let Some((stop, story)) = &self.stop {
            target.record(story.clone());
            return Err(stop.clone());
        }
        if self.failures.is_empty() && !self.ledger.tried.contains(&Rule::ReadBack) {
            return Err(Stop::inconclusive(match self.is_cut {
                true => "--max-writes left no room to create a thing and delete it. Raise it",
                false => "no create was accepted, so nothing could be tried",
            }));
        }
        Err(Stop::skip(match rule {
            _ if self.ledger.tried.contains(&rule) => return Ok(()),
            _ if !self.failures.is_empty() => "the sequences that try it ended at another finding",
            _ if self.is_cut => "--max-writes left no room for it",
            Rule::Paging => "the list never had a second page",
            Rule::Refused => "the server refused none of these writes",
            _ => "no sequence got as far as trying it",
        }))
    }

    /// A token that works for nothing would be kept out of everything, and pass.
    async fn meet_other_user(&mut self, store: &Store<'_>) -> Outcome {
        let (target, variable) = (store.target, Token::Other.variable());
        let Some(secret) = &target.config().other_token else {
            return Err(Stop::needs_token(variable));
        };
        if target.config().secret(owner(target).token(target)) == Some(secret) {
            return Err(Stop::inconclusive(format!(
                "{variable} holds the owner's token. Put a second user's there"
            )));
        }
        let session = store
            .call(User::Other, "", Value::Null)
            .session(target)
            .await;
        let listed = async { session?.call("tools/list", serde_json::json!({})).await };
        listed.await.map_err(|stop| {
            Stop::inconclusive(format!(
                "the token in {variable} does not work: {}",
                stop.reason()
            ))
        })?;
        self.ledger.existing.read(store, User::Other).await
    }

    async fn run(&mut self, store: &Store<'_>, name: &str, invalid: [(usize, usize); 2]) {
        let (entity, target) = (store.entity, store.target);
        let can = Abilities {
            gets: entity.get.is_some(),
            lists: entity.list.is_some(),
            pages: entity.list().is_some_and(|list| list.next.is_some()),
            updates: entity.update.is_some(),
            deletes: entity.delete.is_some(),
            chooses_ids: entity.key().is_some(),
            invalid,
            has_other_user: entity.private && self.no_other_user.is_none(),
        };
        let (seed, kept) = (
            target.config().seed,
            room(store, &self.ledger) / SHARE_FOR_SHRINKING,
        );
        let mut untried = Vec::new();
        for sequence in plan::openings(can, seed) {
            if !self.must_stop() && !self.play(store, &sequence).await {
                untried.push(sequence.purpose);
            }
        }
        let openings = self.sequences;
        for sequence in plan::random(can, seed) {
            // After a finding, more of them would only find it again.
            if self.must_stop() || !self.failures.is_empty() {
                break;
            }
            let before = room(store, &self.ledger);
            if before <= kept {
                untried.extend((self.sequences == openings).then_some(sequence.purpose));
                break;
            }
            if !self.play(store, &sequence).await || room(store, &self.ledger) == before {
                break;
            }
        }
        if !untried.is_empty() {
            self.is_cut = true;
            target
                .run
                .leave_untried(format!("for {name}, {}", untried.join(", ")));
        }
    }

    fn must_stop(&self) -> bool {
        self.stop.is_some() || self.ledger.overwritten.is_some()
    }

    /// Says whether the budget had room for all of it.
    async fn play(&mut self, store: &Store<'_>, sequence: &Sequence) -> bool {
        let purpose = match (sequence.fills_pages, self.sequences) {
            (true, _) => Purpose::FillPages,
            (false, 0) => Purpose::First,
            (false, _) => Purpose::Explore,
        };
        let before = store.target.run.writes_left();
        let ending = play(store, &mut self.ledger, &sequence.steps, purpose).await;
        self.sequences += usize::from(store.target.run.writes_left() < before);
        match self.unless_explained(store, ending).await {
            Ending::Whole => {}
            Ending::Cut => return false,
            Ending::Stopped(stop, story) => self.stop = Some((stop, story)),
            Ending::Failed(failure) if !self.ledger.broken.insert(failure.breach.rule) => {}
            Ending::Failed(failure) => {
                let failure = self.shrunk(store, failure).await;
                self.ledger.broken.insert(failure.breach.rule);
                self.failures.entry(failure.breach.rule).or_insert(failure);
            }
        }
        true
    }

    /// An earlier finding, or a list that ends at its first page, can look like a lost race. The same
    /// calls made one at a time tell which it is.
    async fn unless_explained(&mut self, store: &Store<'_>, mut ending: Ending) -> Ending {
        if let Ending::Failed(Failure { breach, steps, .. }) = &ending
            && breach.rule == Rule::Concurrent
            && !self.must_stop()
            && !self.ledger.broken.contains(&Rule::Concurrent)
            && (breach.excuse.is_some() || !self.failures.is_empty())
        {
            match play(
                store,
                &mut self.ledger,
                &one_at_a_time(steps),
                Purpose::Replay,
            )
            .await
            {
                Ending::Whole => return ending,
                Ending::Failed(apart)
                    if self.ledger.broken.contains(&apart.breach.rule)
                        || apart.breach.excuse.is_some() =>
                {
                    ending = Ending::Failed(apart)
                }
                _ => {}
            }
        }
        match ending {
            Ending::Failed(Failure {
                breach:
                    Breach {
                        excuse: Some(excuse),
                        rule,
                        ..
                    },
                story,
                ..
            }) if !self.ledger.broken.contains(&rule) => {
                Ending::Stopped(Stop::inconclusive(excuse), story)
            }
            ending => ending,
        }
    }

    async fn shrunk(&mut self, store: &Store<'_>, failure: Failure) -> Failure {
        let (ledger, calls) = (&mut self.ledger, failure.story.len());
        let at_first = room(store, ledger);
        let floor = at_first.saturating_sub(WRITES_TO_SHRINK.max(at_first / 2));
        let replay = async |steps: &[Calls]| {
            let ops = || steps.iter().flatten();
            let deletes = ops()
                .filter(|op| op.is_create() && store.entity.delete.is_some())
                .count();
            let cost = ops().filter(|op| op.is_write() && !op.is_delete()).count()
                + deletes.max(ops().filter(|op| op.is_delete()).count());
            if floor + cost > room(store, ledger) || ledger.overwritten.is_some() {
                return Replay::TooCostly;
            }
            match play(store, ledger, steps, Purpose::Replay).await {
                Ending::Failed(failure) => Replay::Fails(failure),
                Ending::Whole | Ending::Stopped(..) => Replay::Passes,
                Ending::Cut => Replay::TooCostly,
            }
        };
        let (mut failure, is_shortest) = shrink(failure, replay).await;
        let (target, breach) = (store.target, &mut failure.breach);
        if breach.may_pass {
            breach.stop = target.after_settling(breach.stop.clone());
        }
        let cut = match failure.story.len() {
            shorter if shorter < calls => format!(", cut down from {calls}"),
            _ => String::new(),
        };
        let more = if is_shortest || self.ledger.overwritten.is_some() {
            ""
        } else {
            " With a higher --max-writes there may be fewer."
        };
        let sentence = format!(
            "These {} calls show it{cut}. ~ stands for {}.{more}",
            failure.story.len(),
            target.marker_prefix()
        );
        breach.stop = breach.stop.clone().hint(sentence);
        failure
    }

    fn summary(&self, target: &Target, name: &str, writes: usize) -> String {
        let refused_valid = match self.ledger.refused_valid {
            0 => String::new(),
            count => format!(" Valid writes that were refused or not answered: {count}."),
        };
        let count = |number: usize, noun: &str| {
            format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
        };
        let (writes, sequences) = (count(writes, "write"), count(self.sequences, "sequence"));
        format!(
            "Entity {name}: {writes} in {sequences}, with --seed {}.{refused_valid}",
            target.config().seed
        )
    }
}
