//! How one case went.

use std::fmt;

use schemars::JsonSchema;
use serde::Serialize;

use super::{Client, Consequence, Finding, Impact, Requirement, Revision, Stop};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Pass,
    Fail,
    Warn,
    Inconclusive,
    Skip,
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Pass => "pass",
            Self::Fail => "fail",
            Self::Warn => "warn",
            Self::Inconclusive => "inconclusive",
            Self::Skip => "skip",
        })
    }
}

/// One request and its reply, a line each.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Exchange {
    pub request: String,
    pub response: String,
}

/// One case on one revision.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct CaseResult {
    pub id: &'static str,
    pub revision: Option<Revision>,
    /// The tool or entity of a contract that the outcome is about.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subject: Option<String>,
    pub outcome: Verdict,
    pub requirement: Requirement,
    pub source: String,
    /// Why it was skipped or inconclusive.
    pub reason: Option<String>,
    /// What made it a failure or a warning.
    pub finding: Option<Finding>,
    /// The impact of the finding.
    pub impact: Option<Impact>,
    /// The clients that a risk is known to hurt.
    pub clients: &'static [Client],
    /// Whether the finding blocks, under the run's policy.
    pub blocks: bool,
    /// Who the finding hurts, its likely fix, and the evidence.
    pub consequence: Option<Consequence>,
    /// The baseline's reason for accepting this outcome, if it does.
    pub accepted: Option<String>,
    /// Empty for a pass or a skip.
    pub exchanges: Vec<Exchange>,
    pub rerun: String,
    pub duration_ms: u64,
    /// It is inconclusive because of trouble that may pass.
    #[serde(skip)]
    pub(crate) is_outage: bool,
    #[serde(skip)]
    pub(crate) is_excluded: bool,
    /// The result for each tool or entity, if the case judges them one by one.
    #[serde(skip)]
    pub(crate) parts: Vec<CaseResult>,
}

impl CaseResult {
    /// What went wrong or why it was skipped, in a line. Empty for a pass.
    pub(crate) fn headline(&self) -> String {
        match &self.finding {
            Some(finding) => Stop::Violation(Box::new(finding.clone())).reason(),
            None => self.reason.clone().unwrap_or_default(),
        }
    }

    /// The id less its last part, as in `kernel/auth`.
    pub fn family(&self) -> &'static str {
        self.id
            .rsplit_once('/')
            .map_or(self.id, |(family, _)| family)
    }
}

/// Groups in order of first appearance.
pub(crate) fn grouped<'r, T, K: PartialEq>(
    results: impl IntoIterator<Item = &'r T>,
    key: impl Fn(&'r T) -> K,
) -> Vec<(K, Vec<&'r T>)> {
    let mut groups: Vec<(K, Vec<_>)> = Vec::new();
    for result in results {
        let key = key(result);
        match groups.iter_mut().find(|(known, _)| *known == key) {
            Some((_, members)) => members.push(result),
            None => groups.push((key, vec![result])),
        }
    }
    groups
}
