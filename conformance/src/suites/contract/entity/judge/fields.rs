//! Holds the fields of one thing to the model.

use serde_json::Value;

use super::Judge;
use crate::model::Stop;
use crate::suites::contract::answers::{matches, plain};
use crate::suites::contract::entity::Rule;
use crate::suites::contract::entity::arguments::Field;
use crate::suites::contract::entity::breach::{Judgement, for_good, for_now};
use crate::suites::contract::entity::model::Thing;
use crate::suites::contract::entity::step::Slot;
use crate::suites::contract::entity::story::{difference, name_of};
use crate::suites::contract::entity::view::View;

impl Judge<'_> {
    pub(super) fn fields(&self, slot: Slot, view: &View) -> Judgement {
        let (thing, at) = (&self.model.things[&slot], Some(slot));
        for (name, options) in &thing.fields {
            let subject = format!("`{name}` of {}, as {} shows it", name_of(slot), self.tool);
            let mark = options
                .iter()
                .filter_map(|it| it.mark.as_deref())
                .find(|mark| view.has(mark));
            let Some(expected) = options.last() else {
                continue;
            };
            match view.fields.get(name) {
                Some((_, Some(actual))) if options.iter().any(|option| agrees(option, actual)) => {}
                Some((_, Some(actual))) => {
                    let (wanted, shown) = difference(self.target, &expected.value, actual);
                    let stop = Stop::violation(subject, wanted, shown);
                    // With its own marker it is the right value, spoilt. No wait mends that.
                    return match mark
                        .is_some_and(|mark| plain(actual).to_lowercase().contains(mark))
                    {
                        true => for_good(Rule::ReadBack, slot, stop),
                        false => for_now(self.model.suspect, at, stop),
                    };
                }
                Some((path, None))
                    if mark.is_some()
                        || (expected.mark.is_none() && self.model.suspect == Rule::ReadBack) =>
                {
                    let has_the_mark = |_: &str, value: &Value| {
                        value
                            .as_str()
                            .zip(mark)
                            .is_some_and(|(text, mark)| text.contains(mark))
                    };
                    let advice = view.data.search(has_the_mark).map_or_else(
                        || view.data.advice_on(path),
                        |(found, _)| format!("The value is at {found}"),
                    );
                    return Err(Stop::inconclusive(format!(
                        "the contract's path {path} leads nowhere in the answer of {}. {advice}",
                        self.tool
                    ))
                    .into());
                }
                Some((path, None)) => {
                    return for_now(
                        self.model.suspect,
                        at,
                        Stop::violation(subject, "its value", format!("nothing at {path}")),
                    );
                }
                None if mark.is_none()
                    && thing
                        .ruled_out
                        .get(name)
                        .into_iter()
                        .flatten()
                        .any(|old| view.has(old)) =>
                {
                    let stop = Stop::violation(
                        subject,
                        "the last value that was accepted",
                        "one that was replaced or refused",
                    );
                    return for_now(self.model.suspect, at, stop);
                }
                None => {}
            }
        }
        Ok(())
    }

    /// Whether a view that may be of the reader's own thing is plainly of this one.
    pub(super) fn is_the_same(&self, thing: &Thing, view: &View) -> bool {
        let has_a_value = |(name, (_, actual)): (&String, &(_, Option<Value>))| {
            let mut options = thing
                .fields
                .get(name)
                .into_iter()
                .flatten()
                .chain(thing.keys.get(name));
            actual
                .as_ref()
                .is_some_and(|actual| options.any(|option| agrees(option, actual)))
        };
        !view.fields.is_empty() && view.fields.iter().all(has_a_value)
    }
}

fn agrees(expected: &Field, actual: &Value) -> bool {
    match expected.is_whole {
        true => matches(&expected.value, actual),
        false => plain(actual).contains(&plain(&expected.value)),
    }
}
