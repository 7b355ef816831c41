//! The baseline's part in a report.

use std::fmt::{self, Display, Formatter};

use super::detail::{BOLD, capped, style};
use crate::model::{CaseResult, Report, Revision, StaleEntry, Verdict, grouped};

impl StaleEntry {
    pub(super) fn concerns(&self, result: &CaseResult) -> bool {
        self.id == result.id
            && (self.subject.is_none() || self.subject == result.subject)
            && result
                .revision
                .is_none_or(|revision| self.revisions.contains(&revision))
    }
}

impl Display for StaleEntry {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}, line {}, accepts `{}`, but the result is `{}`",
            self.file, self.line, self.expected, self.actual
        )?;
        if !self.revisions.is_empty() {
            write!(f, " on {}", Revision::join(&self.revisions))?;
        }
        f.write_str(". Edit the entry, or pass --write-baseline.")
    }
}

/// An entry that was used, as a report lists it.
pub(super) struct Acceptance<'r> {
    pub(super) id: &'static str,
    /// As in "fail on 2025-03-26".
    pub(super) outcome: String,
    pub(super) reason: &'r str,
}

pub(super) fn acceptances(report: &Report) -> Vec<Acceptance<'_>> {
    let accepted = report
        .cases
        .iter()
        .filter(|result| result.accepted.is_some());
    let groups = grouped(accepted, |result| {
        (result.id, result.outcome, result.accepted.as_deref())
    });
    let describe =
        |((id, outcome, reason), results): ((_, Verdict, Option<_>), Vec<&CaseResult>)| {
            let revisions: Vec<_> = results
                .iter()
                .filter_map(|result| result.revision)
                .collect();
            let on = if revisions.is_empty() { "" } else { " on " };
            Acceptance {
                id,
                outcome: format!("{outcome}{on}{}", Revision::join(&revisions)),
                reason: reason.unwrap_or_default(),
            }
        };
    groups.into_iter().map(describe).collect()
}

pub(super) fn write_text(f: &mut Formatter<'_>, report: &Report, limit: usize) -> fmt::Result {
    if report.summary.accepted > 0 {
        writeln!(f, "\n{BOLD}Accepted by the baseline{BOLD:#}")?;
    }
    let entries = acceptances(report).into_iter();
    let entries = entries.map(|it| format!("{}  ({})\n    {}", it.id, it.outcome, it.reason));
    capped(f, entries.collect(), limit)?;
    let red = style(Verdict::Fail);
    for entry in &report.stale {
        let id = entry.id;
        writeln!(f, "\n{red}STALE{red:#} {BOLD}{id}{BOLD:#}\n  {entry}")?;
    }
    Ok(())
}
