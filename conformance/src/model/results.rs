//! The result of a run, as data.

use std::fmt;

use schemars::JsonSchema;
use serde::Serialize;

use super::{Client, Consequence, Finding, Impact, Policy, Requirement, Revision, Stop};

/// The result of a run. Serialized, it is the JSON report. Every string in it is safe to print.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Report {
    /// The version of the JSON format.
    pub schema: u32,
    pub program: String,
    /// The URL, less its query.
    pub target: String,
    pub started_at: String,
    pub duration_ms: u64,
    /// The revisions that were tested.
    pub revisions: Vec<Revision>,
    /// Why no case could run, if none could.
    pub error: Option<String>,
    /// The one cause that stopped cases part way: the server, its sessions or a token gave out.
    pub interruption: Option<String>,
    /// What was asked for and did not run, each with its cure. Only `check` minds these.
    pub unmet: Vec<String>,
    /// Trouble that passed, and findings that were not seen again.
    pub notes: Vec<String>,
    pub policy: Policy,
    pub summary: Summary,
    /// `None` unless the tools were held to the limits of clients.
    pub tool_list: Option<ToolListCost>,
    pub cases: Vec<CaseResult>,
    /// The entries of the baseline that no longer hold.
    pub stale: Vec<StaleEntry>,
}

impl Report {
    pub(crate) fn set_cases(&mut self, mut cases: Vec<CaseResult>) {
        for result in &mut cases {
            result.blocks = self.policy.blocks(result);
        }
        self.summary = Summary::of(&cases);
        self.cases = cases;
    }
}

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

/// How many results have each verdict.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Summary {
    pub pass: usize,
    pub fail: usize,
    pub warn: usize,
    pub inconclusive: usize,
    pub skip: usize,
    /// Those that the baseline accepts, which count under no verdict.
    pub accepted: usize,
    /// Those of the skips that `--exclude` asked for.
    pub excluded: usize,
}

impl Summary {
    pub(crate) fn of<'r>(results: impl IntoIterator<Item = &'r CaseResult>) -> Self {
        let mut summary = Self::default();
        for result in results {
            *match result.outcome {
                _ if result.accepted.is_some() => &mut summary.accepted,
                Verdict::Pass => &mut summary.pass,
                Verdict::Fail => &mut summary.fail,
                Verdict::Warn => &mut summary.warn,
                Verdict::Inconclusive => &mut summary.inconclusive,
                Verdict::Skip => &mut summary.skip,
            } += 1;
            summary.excluded += usize::from(result.is_excluded);
        }
        summary
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} passed", self.pass)?;
        let others = [
            (self.fail, "failed"),
            (self.warn, "warned"),
            (self.inconclusive, "inconclusive"),
            (self.accepted, "accepted"),
            (self.skip, "skipped"),
        ];
        others
            .iter()
            .filter(|(count, _)| *count > 0)
            .try_for_each(|(count, word)| write!(f, ", {count} {word}"))
    }
}

/// What the list of tools adds to each request that a client makes of its model.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct ToolListCost {
    pub tools: usize,
    /// A rough figure: a quarter of the bytes of the names, descriptions and input schemas.
    pub tokens: usize,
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

/// An entry of the baseline that a run has shown to be out of date.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct StaleEntry {
    pub id: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subject: Option<String>,
    /// Those on which it no longer holds.
    pub revisions: Vec<Revision>,
    pub expected: Verdict,
    pub actual: Verdict,
    pub reason: String,
    pub file: String,
    pub line: usize,
}

/// Groups in order of first appearance.
pub(crate) fn grouped<'r, K: PartialEq>(
    results: impl IntoIterator<Item = &'r CaseResult>,
    key: impl Fn(&'r CaseResult) -> K,
) -> Vec<(K, Vec<&'r CaseResult>)> {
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
