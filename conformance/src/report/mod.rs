//! The result of a run, and the formats that it is written in.

mod baseline;
mod junit;
pub(crate) mod markdown;
mod text;

use std::fmt;

pub use crate::model::{CaseResult, Exchange, Report, StaleEntry, Summary, Verdict};

impl Report {
    /// The summary in words, with what else decides the exit code.
    fn tally(&self) -> String {
        match self.stale.len() {
            0 => self.summary.to_string(),
            stale => format!("{}, {stale} stale in the baseline", self.summary),
        }
    }

    /// The report for people, without colour.
    pub fn to_text(&self) -> String {
        anstream::adapter::strip_str(&self.to_styled_text(false)).to_string()
    }

    /// The same with ANSI colours, and with a line for every case if `verbose`.
    pub(crate) fn to_styled_text(&self, verbose: bool) -> String {
        text::Text {
            report: self,
            verbose,
        }
        .to_string()
    }

    pub fn to_json(&self) -> String {
        // Nothing in a report can fail to serialize: its maps have no keys but field names.
        serde_json::to_string_pretty(self).unwrap_or_default() + "\n"
    }
}

/// One finding as the text report shows it, without colour. `results` are its revisions.
fn in_full(results: &[&CaseResult]) -> String {
    let styled = fmt::from_fn(|f| text::problem(f, results)).to_string();
    anstream::adapter::strip_str(styled.trim()).to_string()
}
