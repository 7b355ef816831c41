//! Unfolds schemas into shapes.

use serde_json::Value;

use super::document::Document;
use super::keywords::Kind;
use super::scalars;
use super::shape::{Shape, get, names_type};
use crate::diff::snapshot::Object;

/// What `schemas` allow together, as a union. None if that is too much to spell out.
pub(super) fn shapes<'s>(document: &Document<'s>, schemas: &[&'s Value]) -> Option<Vec<Shape<'s>>> {
    let alternatives = document.alternatives(schemas)?;
    let shapes = alternatives
        .iter()
        .flat_map(|parts| Kind::ALL.map(|kind| shape(document, kind, parts)));
    Some(shapes.flatten().collect())
}

/// None if `parts` allow no value of this kind.
fn shape<'s>(document: &Document<'s>, kind: Kind, parts: &[&'s Object]) -> Option<Shape<'s>> {
    let is_allowed = |part: &&Object| {
        let is_number = kind == Kind::Number && names_type(part, "integer") == Some(true);
        let is_nullable =
            kind == Kind::Null && get(part, "nullable").is_some_and(|flag| *flag == true);
        names_type(part, kind.name()).unwrap_or(true) || is_number || is_nullable
    };
    if !parts.iter().all(is_allowed) {
        return None;
    }
    let mut shape = Shape {
        kind,
        parts: parts.to_vec(),
        values: None,
    };
    let mut values = match kind {
        Kind::Null => Some(vec![&Value::Null]),
        Kind::Boolean => Some(vec![&Value::Bool(true), &Value::Bool(false)]),
        _ => None,
    };
    let enums = shape
        .all("enum")
        .filter_map(Value::as_array)
        .map(Vec::as_slice);
    let constants = shape.all("const").map(std::slice::from_ref);
    let mut lists: Vec<_> = enums.chain(constants).collect();
    lists.sort_by_key(|list| list.len());
    for list in lists {
        match &mut values {
            Some(values) => values.retain(|value| document.lists(list, value)),
            None => {
                values = Some(
                    list.iter()
                        .filter(|value| Kind::of(value) == kind)
                        .collect(),
                )
            }
        }
    }
    if let Some(values) = &mut values {
        values.retain(|value| scalars::allows(&shape, value) != Some(false));
    }
    shape.values = values;
    (!shape.values.as_ref().is_some_and(Vec::is_empty) && !scalars::is_empty(&shape))
        .then_some(shape)
}
