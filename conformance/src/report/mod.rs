//! The result of a run, and the formats that it is written in.

mod baseline;
mod clients;
mod detail;
mod junit;
pub(crate) mod markdown;
mod text;
mod verdict;

use std::cmp::Reverse;
use std::fmt;

use crate::model::grouped;
pub use crate::model::{
    Callable, CaseResult, Coverage, Exchange, Reach, Report, StaleEntry, Summary, ToolListCost,
    Verdict,
};

impl Report {
    /// The report for people, without colour.
    pub fn to_text(&self) -> String {
        anstream::adapter::strip_str(&self.to_styled_text(false)).to_string()
    }

    /// The same with ANSI colours, and with a line for every case if `verbose`.
    pub(crate) fn to_styled_text(&self, verbose: bool) -> String {
        text::render(self, verbose)
    }

    pub fn to_json(&self) -> String {
        // Nothing in a report can fail to serialize: its maps have no keys but field names.
        serde_json::to_string_pretty(self).unwrap_or_default() + "\n"
    }
}

/// One finding on several revisions is one problem. The worst come first.
fn problems<'r>(results: impl IntoIterator<Item = &'r CaseResult>) -> Vec<Vec<&'r CaseResult>> {
    let mut groups = grouped(results, |result| {
        let of_a_tool = result.subject.as_ref().map(|tool| (tool, &result.finding));
        (result.impact, result.id, result.outcome, of_a_tool)
    });
    groups.sort_by_key(|((impact, ..), _)| Reverse(*impact));
    groups.into_iter().map(|(_, results)| results).collect()
}

/// One finding as the text report shows it, without colour. `results` are its revisions.
fn in_full(report: &Report, results: &[&CaseResult]) -> String {
    let styled = fmt::from_fn(|f| detail::finding(f, report, results)).to_string();
    anstream::adapter::strip_str(styled.trim()).to_string()
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
