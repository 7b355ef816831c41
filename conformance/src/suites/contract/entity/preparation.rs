//! What is found out about an entity's fields before its first write.

use super::form::{Filled, Form, reaches_the_tool};
use super::ledger::Ledger;
use super::model::Thing;
use super::step::{Input, User};
use super::store::Store;
use crate::model::{Outcome, Stop};
use crate::schema::Style;

/// So many invalid creates come before the pages, and half as many invalid updates.
const EARLY_INVALID: usize = 8;

/// Nothing is created if it could replace a thing that there is no way to see.
pub(super) async fn look_without_a_list(store: &Store<'_>, ledger: &mut Ledger) -> Outcome {
    let (tool, template) = (
        &store.entity.create().tool,
        &store.entity.create().arguments,
    );
    let (existing, others) = (&ledger.existing, Vec::new());
    let form = Form {
        store,
        tool,
        template,
        existing,
        others,
    };
    let Some(name) = form.risky_field().filter(|_| store.entity.list.is_none()) else {
        return Ok(());
    };
    match ledger.existing.read_by_counting(store).await {
        true => Ok(()),
        false => Err(Stop::inconclusive(format!(
            "{{{name}}} has few values, so {tool} could overwrite a thing that has one. Give the entity a `list`, or put a value in its place"
        ))),
    }
}

/// See [`super::planner::Abilities::invalid`]. It sends nothing.
pub(super) async fn count_invalid(
    store: &Store<'_>,
    ledger: &Ledger,
) -> Outcome<[(usize, usize); 2]> {
    let (create, update) = (store.entity.create(), store.entity.update());
    let tools = [
        Some((&create.tool, &create.arguments)),
        update.map(|it| (&it.tool, &it.arguments)),
    ];
    let mut counts = [(0, 0); 2];
    for (at, (tool, template)) in tools.into_iter().flatten().enumerate() {
        let (existing, others) = (&ledger.existing, Vec::new());
        let form = Form {
            store,
            tool,
            template,
            existing,
            others,
        };
        let thing = Thing::planned(store.entity, User::Owner, form.keys().unwrap_or_default());
        let input = Input {
            style: Style::Plain,
            invalid: None,
            seed: 0,
        };
        if let Ok(Ok(Filled { arguments, .. })) = form.fields(input, &thing).await {
            let inputs = form.invalid(&arguments, &store.target.marker()).await?;
            let early = inputs.iter().filter(|it| reaches_the_tool(it)).count();
            counts[at] = (
                early.clamp(1, EARLY_INVALID >> at).min(inputs.len()),
                inputs.len(),
            );
        }
    }
    Ok(counts)
}
