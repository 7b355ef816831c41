//! A call that is to be made, with what a failure of it would show.

use serde_json::Value;

use super::form::Path;

/// One call, and how like ordinary use it is.
#[derive(Clone)]
pub(super) struct Probe {
    /// `None` leaves `arguments` out.
    pub(super) arguments: Option<Value>,
    pub(super) footing: Footing,
    /// The one place that its footing depends on, if there is one.
    pub(super) place: Option<Path>,
    /// What is special about it, as the end of "The call ...".
    pub(super) remark: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Footing {
    /// It has a value that we made up, for something that may not exist.
    Guess,
    /// It is valid, and few would send it.
    Edge,
    /// It is ordinary if a made-up word in its place does not fail too.
    Likely,
    Ordinary,
    /// It differs from a call that worked only in a value that the server itself offers.
    Offered,
}

impl Probe {
    pub(super) fn new(arguments: Value, footing: Footing) -> Self {
        Self {
            arguments: Some(arguments),
            footing,
            place: None,
            remark: String::new(),
        }
    }

    pub(super) fn at(self, place: &Path) -> Self {
        Self {
            place: Some(place.clone()),
            ..self
        }
    }

    pub(super) fn remark(self, remark: impl Into<String>) -> Self {
        Self {
            remark: remark.into(),
            ..self
        }
    }

    pub(super) fn arguments(&self) -> &Value {
        self.arguments.as_ref().unwrap_or(&Value::Null)
    }
}
