//! Holds every tool to one check, and names all those that fail it.

use super::lists::{items, listing};
use crate::engine::Target;
use crate::mcp::Feature::Tools;
use crate::mcp::shape::Field;
use crate::model::{Outcome, Stop};

const MAX_NAMES_SHOWN: usize = 8;

pub(super) async fn each_tool(target: &Target, check: impl Fn(&Field<'_>) -> Outcome) -> Outcome {
    let listing = listing(target, Tools).await?;
    let tools = items(&listing, Tools)?;
    of_all_tools(tools.iter().map(|tool| {
        let name = tool.value()["name"].as_str().unwrap_or_default();
        (
            name,
            check(&Field::new(format!("{name:.70}"), tool.value())),
        )
    }))
}

/// The first tool's violation, with the names of all the tools that have one.
pub(super) fn of_all_tools<'n>(checks: impl IntoIterator<Item = (&'n str, Outcome)>) -> Outcome {
    let (mut first, mut names) = (None, Vec::new());
    for (name, outcome) in checks {
        if let Err(stop @ Stop::Violation(_)) = outcome {
            first.get_or_insert(stop);
            names.push(format!("{name:.130}"));
        }
    }
    let Some(mut stop) = first else {
        return Ok(());
    };
    if names.len() > 1 {
        let shown = &names[..names.len().min(MAX_NAMES_SHOWN)];
        stop = stop.hint(format!(
            "{} tools have this, among them {}.",
            names.len(),
            shown.join(", ")
        ));
    }
    Err(stop.in_tools(names))
}
