//! Which results keep a release from going out.

use schemars::JsonSchema;
use serde::Serialize;

use super::{CaseResult, Client, Consequence, Impact, Verdict};

/// The question that a run answers. The cases and their outcomes are the same for both.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(tag = "command", rename_all = "lowercase")]
#[non_exhaustive]
pub enum Policy {
    /// Does the server keep the letter of the specification? If `strict`, warnings block too.
    Run { strict: bool },
    /// Does this release hurt anyone? Risks block for `clients`, or all of them if `strict`.
    Check { strict: bool, clients: Vec<Client> },
}

impl Policy {
    pub(crate) fn is_check(&self) -> bool {
        matches!(self, Self::Check { .. })
    }

    /// Whether the result is a finding that gives exit code 1.
    pub(crate) fn blocks(&self, result: &CaseResult) -> bool {
        let Some(consequence) = result.consequence.filter(|_| result.accepted.is_none()) else {
            return false;
        };
        match self {
            Self::Run { strict } => result.outcome == Verdict::Fail || *strict,
            Self::Check { .. } => self.forbids(&consequence),
        }
    }

    /// Whether the result was not observed and could have blocked, which gives exit code 3.
    pub(crate) fn is_in_doubt(&self, result: &CaseResult) -> bool {
        let mut possible = result.requirement.consequences();
        result.outcome == Verdict::Inconclusive
            && result.accepted.is_none()
            && possible.any(|consequence| self.forbids(&consequence))
    }

    fn forbids(&self, consequence: &Consequence) -> bool {
        let Self::Check { strict, clients } = self else {
            return true;
        };
        match consequence.impact {
            Impact::Harm | Impact::Breaks => true,
            Impact::Risk => *strict || consequence.clients.iter().any(|it| clients.contains(it)),
            Impact::Letter => false,
        }
    }
}
