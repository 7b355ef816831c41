//! The values that a thing was given.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::config::contract::Template;

#[derive(Clone, Debug)]
pub(super) struct Field {
    pub(super) value: Value,
    /// The marker in it, in lower case.
    pub(super) mark: Option<String>,
    /// It was sent alone, and not inside a longer string.
    pub(super) is_whole: bool,
}

impl Field {
    pub(super) fn unmarked(value: Value) -> Self {
        Self {
            value,
            mark: None,
            is_whole: true,
        }
    }
}

pub(super) type Fields = BTreeMap<String, Field>;

pub(super) fn fill(template: &Template, fields: &Fields) -> Value {
    template.fill(|name| fields.get(name).map(|field| &field.value))
}
