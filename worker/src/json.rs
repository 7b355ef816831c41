//! JSON that is parsed one level at a time.
//!
//! As a tree of `Value`s, 1 MiB of tiny objects would take half of a Worker's memory. Here a
//! member stays a slice of the request until someone asks for it.

use std::collections::BTreeMap;

use serde::ser::SerializeMap;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::Value;
use serde_json::value::RawValue;

/// The members of a JSON object.
#[derive(Default, Deserialize)]
pub(crate) struct Object<'a>(#[serde(borrow)] BTreeMap<String, &'a RawValue>);

impl<'a> Object<'a> {
    /// A member, even if it is `null`.
    pub(crate) fn raw(&self, name: &str) -> Option<&'a RawValue> {
        self.0.get(name).copied()
    }

    /// A member. Clients send `null` for what they leave out, so that counts as absent.
    pub(crate) fn get(&self, name: &str) -> Option<&'a RawValue> {
        self.raw(name).filter(|value| value.get() != "null")
    }

    pub(crate) fn string(&self, name: &str) -> Option<String> {
        parse(self.get(name)?)
    }

    /// A member that is an object or absent. `None` if it is anything else.
    pub(crate) fn object_or_empty(&self, name: &str) -> Option<Object<'a>> {
        self.get(name).map_or(Some(Object::default()), parse)
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }
}

pub(crate) fn parse<'a, T: Deserialize<'a>>(value: &'a RawValue) -> Option<T> {
    serde_json::from_str(value.get()).ok()
}

/// A JSON-RPC result.
pub(crate) struct Answer {
    pub(crate) fields: Value,
    /// Its `structuredContent`. A tree of a journal page would cost more than all else together.
    pub(crate) structured: Option<Box<RawValue>>,
}

impl From<Value> for Answer {
    fn from(fields: Value) -> Self {
        let structured = None;
        Self { fields, structured }
    }
}

impl Serialize for Answer {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut object = serializer.serialize_map(None)?;
        for (name, value) in self.fields.as_object().into_iter().flatten() {
            object.serialize_entry(name, value)?;
        }
        if let Some(structured) = &self.structured {
            object.serialize_entry("structuredContent", structured)?;
        }
        object.end()
    }
}

// Serialising fails only on a map whose keys are not strings, and we have none.

pub(crate) fn to_text(value: &impl Serialize) -> String {
    serde_json::to_string(value).unwrap_or_default()
}

pub(crate) fn to_raw(value: &impl Serialize) -> Box<RawValue> {
    serde_json::value::to_raw_value(value).unwrap_or_default()
}

pub(crate) fn to_value(value: impl Serialize) -> Value {
    serde_json::to_value(value).unwrap_or_default()
}
