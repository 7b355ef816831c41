//! The result of a run, and the formats that it is written in.

mod baseline;
mod clients;
mod detail;
mod junit;
pub(crate) mod markdown;
mod text;
mod verdict;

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
