//! One way to break a rule that is judged apart from the rest.

use serde::Serialize;

use super::Consequence;

/// One way to break a rule that is judged apart from the rest. A case declares it with
/// [`crate::Requirement::except`], and marks such a finding with [`crate::Stop::under`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Exception {
    /// What the server did, as in "an optional member is null".
    pub when: &'static str,
    /// Why that is only a warning, even for a MUST.
    pub only_warns_because: Option<&'static str>,
    #[serde(flatten)]
    pub consequence: Consequence,
    /// The case that reports this flaw, whenever it sees it too.
    pub reported_by: Option<&'static str>,
}

impl Exception {
    pub const fn new(when: &'static str, consequence: Consequence) -> Self {
        Self {
            when,
            only_warns_because: None,
            consequence,
            reported_by: None,
        }
    }

    /// Makes it a warning. `because` is a sentence.
    pub const fn only_warns(mut self, because: &'static str) -> Self {
        self.only_warns_because = Some(because);
        self
    }

    /// Keeps one flaw from being several findings.
    pub const fn reported_by(mut self, case: &'static str) -> Self {
        self.reported_by = Some(case);
        self
    }
}
