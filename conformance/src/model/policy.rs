//! Which results keep a release from going out, and the exit code that follows.

use schemars::JsonSchema;
use serde::Serialize;

use super::{CaseResult, Client, Consequence, Impact, Report, Verdict};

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

impl Report {
    /// The exit code under the run's own [`Policy`]. It is 1 if a finding blocks or a baseline
    /// entry is stale, 3 if something that could block was not observed, and otherwise 0.
    pub fn gate(&self) -> u8 {
        self.exit_code_under(&self.policy)
    }

    /// The exit code by the letter of the specification: 0 conforms; 1 a failure, a stale baseline
    /// entry or, if `strict`, a warning; 3 could not run or inconclusive.
    pub fn exit_code(&self, strict: bool) -> u8 {
        self.exit_code_under(&Policy::Run { strict })
    }

    fn exit_code_under(&self, policy: &Policy) -> u8 {
        let is_incomplete = self.error.is_some()
            || self.interruption.is_some()
            || (policy.is_check() && !self.unmet.is_empty())
            || self.cases.iter().any(|result| policy.is_in_doubt(result));
        if !self.stale.is_empty() || self.cases.iter().any(|result| policy.blocks(result)) {
            1
        } else if is_incomplete {
            3
        } else {
            0
        }
    }
}
