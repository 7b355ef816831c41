//! Finds paths into a tool's answer in its output schema.

use std::collections::VecDeque;

use crate::schema::Node;

const MAX_DEPTH: usize = 3;
const MAX_SEARCHED: usize = 500;

/// The dotted path to the shallowest part that `is_wanted`, given the name of the member that it is in.
pub(super) fn shallowest(
    root: &Node<'_>,
    enters_arrays: bool,
    is_wanted: impl Fn(&str, &Node<'_>) -> bool,
) -> Option<String> {
    let mut pending = VecDeque::from([(Vec::new(), "", root.clone())]);
    for _ in 0..MAX_SEARCHED {
        let (steps, name, schema) = pending.pop_front()?;
        if is_wanted(name, &schema) {
            return Some(steps.join("."));
        }
        let below = |step, name, inner| ([&steps[..], &[step]].concat(), name, inner);
        if steps.len() <= MAX_DEPTH {
            pending.extend(
                schema
                    .properties()
                    .take(MAX_SEARCHED)
                    .map(|(name, member)| below(name, name, member)),
            );
            pending.extend(
                (enters_arrays && schema.is("array")).then(|| below("0", name, schema.item(0))),
            );
        }
    }
    None
}

/// Whether every answer that fits the schema has a value at `path`.
pub(super) fn is_always_there(root: &Node<'_>, path: &str) -> bool {
    let step = |schema: &Node<'_>, name: &str| {
        schema
            .required()
            .any(|(it, member)| it == name && !member.is_nullable())
    };
    path.split('.')
        .try_fold(root.clone(), |schema, name| {
            step(&schema, name).then(|| schema.property(name))
        })
        .is_some()
}
