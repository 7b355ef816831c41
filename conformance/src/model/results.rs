//! The result of a run, as data.

use std::fmt;

use schemars::JsonSchema;
use serde::Serialize;

use super::{CaseResult, ClientRun, Coverage, Policy, Revision, Verdict};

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
    /// `None` if the run never listed the tools.
    pub coverage: Option<Coverage>,
    /// `None` unless the tools were held to the limits of clients.
    pub tool_list: Option<ToolListCost>,
    /// What each program of `--run-client` gave its model.
    pub client_runs: Vec<ClientRun>,
    pub cases: Vec<CaseResult>,
    /// The entries of the baseline that no longer hold.
    pub stale: Vec<StaleEntry>,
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
            || self.coverage.as_ref().is_some_and(|it| it.is_in_vain())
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

    pub(crate) fn set_cases(&mut self, mut cases: Vec<CaseResult>) {
        for result in &mut cases {
            result.blocks = self.policy.blocks(result);
        }
        self.summary = Summary::of(&cases);
        self.cases = cases;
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
