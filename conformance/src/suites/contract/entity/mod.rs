//! Generated sequences of calls on a contract's entities, held to a model.
//!
//! All the cases share one exploration of each entity, and each reports on one [`Rule`].
//! `explore` has `plan` make sequences, `play` run them and `shrink` cut a failure down.

mod breach;
mod clean_up;
mod existing;
mod explore;
mod fields;
mod form;
mod judge;
mod ledger;
mod listing;
mod model;
mod plan;
mod planner;
mod play;
mod player;
mod preparation;
mod reads;
mod shrink;
mod step;
mod store;
mod story;
mod view;
mod writes;

use self::breach::Rule;
use super::tools::{contract, lacks};
use crate::engine::Target;
use crate::model::{Outcome, harm, worst};
use crate::suites::checks::consequences::{BAD_WRITE, BROKEN_BY_A_WRITE, LOST_WRITE, STALE};

cases! {
    Appends:
    "contract/entity/read-back" => each_entity(Rule::ReadBack),
        must "E1": "What was stored is read back exactly.",
        hurts(LOST_WRITE);
    "contract/entity/update" => each_entity(Rule::Update),
        must "E2": "An update changes its fields, and no other field or thing.",
        hurts(harm(
            "Users see old values after a change, or lose values that they did not change.",
            "Set only the fields that were given, on that id alone, and clear every cache of it."));
    "contract/entity/delete" => each_entity(Rule::Delete),
        must "E3": "A deleted thing is gone from `get` and `list`, and no other is.",
        hurts(harm(
            "What users delete is still served, or what they kept is lost.",
            "Delete that id alone, and leave deleted things out of every read, cache and update."));
    "contract/entity/unique-ids" => each_entity(Rule::UniqueIds),
        must "E4": "No id is given to two live things.",
        hurts(harm(
            "One thing hides or overwrites another.",
            "Let the store choose ids, and never derive one from a count or the time."));
    "contract/entity/paging" => each_entity(Rule::Paging),
        must "E5": "Paging through the list shows each thing once.",
        hurts(harm(
            "A client that reads every page misses things, or gets them twice.",
            "Sort by a unique key, and start each page just after the last item of the one before."));
    "contract/entity/refused" => each_entity(Rule::Refused),
        must "E6": "A refused call changes nothing.",
        hurts(BAD_WRITE);
    "contract/entity/private" => each_entity(Rule::Private),
        must "E7": "Another user cannot read, list, change or delete a private thing.",
        hurts(harm(
            "One user gets at another's data.",
            "Put the caller's identity in every query and in the key of every cache."));
    "contract/entity/concurrent" => each_entity(Rule::Concurrent),
        must "E8": "No acknowledged write is lost when several clients write at once.",
        hurts(harm(
            "What an agent was told is saved is lost when another writes at the same time.",
            "Write each thing on its own, or hold a lock from the read to the write."));
    "contract/entity/own-answers" => each_entity(Rule::OwnAnswers),
        must "E9": "Clients that call at once, with the same JSON-RPC id, each get their own answer.",
        hurts(harm(
            "A client gets the answer to another's call.",
            "Give each session its own transport, and keep nothing of a request in shared state."));
    "contract/entity/still-readable" => each_entity(Rule::StillReadable),
        must "E10": "The tools that read things still work after every write.",
        hurts(BROKEN_BY_A_WRITE);
    "contract/entity/hash" => each_entity(Rule::Hash),
        must "S1": "A reported hash is still the SHA-256 of its content after a create, an update and a delete.",
        hurts(STALE);
}

async fn each_entity(target: &Target, rule: Rule) -> Outcome {
    let entities = &contract(target)?.entities;
    let mut outcomes = Vec::new();
    for (place, (name, entity)) in entities.iter().enumerate() {
        let judge = async |target: &Target| {
            let explore = async |target: &Target| {
                explore::explore(target, name, entity, entities.len() - place).await
            };
            target
                .once_for(name, explore)
                .await?
                .verdict(target, entity, rule)
        };
        outcomes.push(target.about(name, judge).await);
    }
    worst(outcomes.into_iter().chain([lacks("entity")]))
}
