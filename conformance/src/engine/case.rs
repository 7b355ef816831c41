//! What a case and a suite declare about themselves.

use futures::future::LocalBoxFuture;

use super::Target;
use crate::model::{Effect, Input, Outcome, Requirement, Revision};

/// One requirement, and the stimulus that tests it.
#[derive(Clone, Copy, Debug)]
pub struct Case {
    /// `suite/family/name`. Baselines and scripts refer to it, so it never changes.
    pub id: &'static str,
    pub requirement: Requirement,
    pub effect: Effect,
    pub run: fn(&Target) -> LocalBoxFuture<'_, Outcome>,
}

/// How often each case of a suite runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Runs {
    OnEachRevision,
    OnNewestRevision,
    /// Once, against a server that need not speak MCP.
    OverPlainHttp,
}

/// A named set of cases.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Suite {
    pub name: &'static str,
    pub runs: Runs,
    families: &'static [&'static [Case]],
    pub(crate) source: fn(&Requirement) -> String,
    pub(crate) applies: fn(&Target) -> LocalBoxFuture<'_, Outcome>,
    pub(crate) input: Option<Input>,
}

impl Suite {
    /// `source` says where a requirement is written down.
    pub const fn new(
        name: &'static str,
        runs: Runs,
        families: &'static [&'static [Case]],
        source: fn(&Requirement) -> String,
    ) -> Self {
        Self {
            name,
            runs,
            families,
            source,
            applies: |_| Box::pin(async { Ok(()) }),
            input: None,
        }
    }

    /// Looks at the server before any case runs. A skip leaves the suite out, unless the user
    /// named it. Any other stop ends the run with that one message.
    pub const fn only_if(mut self, applies: fn(&Target) -> LocalBoxFuture<'_, Outcome>) -> Self {
        self.applies = applies;
        self
    }

    /// Declares what all its cases need. Without that, the suite is left out.
    pub(crate) const fn needs(mut self, input: Input) -> Self {
        self.input = Some(input);
        self
    }

    pub(crate) fn input_of(&self, case: &Case) -> Option<Input> {
        case.requirement.input.or(self.input)
    }

    pub fn cases(&self) -> impl Iterator<Item = &'static Case> + use<> {
        self.families.iter().copied().flatten()
    }

    /// Where the rule is written down in one revision.
    pub(crate) fn source_on(&self, case: &Case, revision: Option<Revision>) -> String {
        let revisions = revision.map_or(case.requirement.revisions, Revision::alone);
        (self.source)(&case.requirement.on(revisions))
    }

    pub fn source_of(&self, case: &Case) -> String {
        (self.source)(&case.requirement)
    }
}
