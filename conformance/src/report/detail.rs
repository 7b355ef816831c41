//! The parts that the text reports of `run` and `check` share.

use std::fmt::{self, Display, Formatter};

use anstyle::{AnsiColor, Style};

use crate::model::{
    CaseResult, Consequence, Exchange, Finding, Report, Revision, Verdict, grouped,
};

pub(super) const BOLD: Style = Style::new().bold();
pub(super) const DIM: Style = Style::new().dimmed();
const MAX_EXCHANGES: usize = 12;
const MAX_REQUEST_CHARS: usize = 100;
const MAX_IDS_PER_REASON: usize = 3;

pub(super) fn could_not_run(f: &mut Formatter<'_>, why: &str) -> fmt::Result {
    let style = style(Verdict::Inconclusive);
    writeln!(f, "\n{style}Could not run:{style:#} {why}.")
}

/// One finding under its rule. `results` are its revisions.
pub(super) fn write(f: &mut Formatter<'_>, results: &[&CaseResult]) -> fmt::Result {
    let Some(result) = results.last() else {
        return Ok(());
    };
    let (label, requirement) = (Label(result.outcome), &result.requirement);
    writeln!(
        f,
        "\n{label} {BOLD}{:48}{BOLD:#}  {} ({})",
        result.id, requirement.id, requirement.level
    )?;
    writeln!(f, "  {}", requirement.text)?;
    writeln!(
        f,
        "  {DIM}{}{}{DIM:#}",
        result.source,
        seen_on("; seen on ", results)
    )?;
    if let Some(Consequence { impact, hurts, .. }) = result.consequence {
        writeln!(f, "  Impact: {impact}. {hurts}")?;
    }
    if let Some(finding) = &result.finding {
        writeln!(f)?;
        difference(f, finding)?;
    }
    exchanges(f, &result.exchanges)?;
    writeln!(f, "\n  rerun: {}", result.rerun)
}

pub(super) fn difference(f: &mut Formatter<'_>, finding: &Finding) -> fmt::Result {
    let Finding {
        subject,
        expected,
        actual,
        hints,
        ..
    } = finding;
    writeln!(
        f,
        "  {subject}\n    expected  {expected}\n    actual    {actual}"
    )?;
    if !hints.is_empty() {
        writeln!(f)?;
    }
    hints.iter().try_for_each(|hint| writeln!(f, "  {hint}"))
}

/// `prefix` and the revisions of the results, or nothing if they have none.
pub(super) fn seen_on(prefix: &str, results: &[&CaseResult]) -> String {
    let revisions: Vec<_> = results
        .iter()
        .filter_map(|result| result.revision)
        .collect();
    if revisions.is_empty() {
        return String::new();
    }
    format!("{prefix}{}", Revision::join(&revisions))
}

pub(super) fn skips<'r>(
    f: &mut Formatter<'_>,
    results: impl Iterator<Item = &'r CaseResult>,
) -> fmt::Result {
    let groups = grouped(results, CaseResult::headline);
    if !groups.is_empty() {
        writeln!(f, "\n{BOLD}Skipped{BOLD:#}")?;
    }
    groups
        .iter()
        .try_for_each(|(reason, results)| writeln!(f, "  {:>3}  {reason}", results.len()))
}

/// Each reason once, with the exchange and the rerun command of one case that it stopped.
pub(super) fn unobserved<'r>(
    f: &mut Formatter<'_>,
    results: impl Iterator<Item = &'r CaseResult>,
) -> fmt::Result {
    for (reason, results) in grouped(results, CaseResult::headline) {
        let mut ids: Vec<_> = results.iter().map(|result| result.id).collect();
        ids.dedup();
        let more = match ids.len().saturating_sub(MAX_IDS_PER_REASON) {
            0 => String::new(),
            more => format!(" and {more} more"),
        };
        ids.truncate(MAX_IDS_PER_REASON);
        let style = style(Verdict::Inconclusive);
        writeln!(
            f,
            "\n{style}Inconclusive:{style:#} {reason}\n  {DIM}{}{more}{DIM:#}",
            ids.join(", ")
        )?;
        let telling = results.iter().find(|result| !result.exchanges.is_empty());
        if let Some(result) = telling.or(results.first()) {
            exchanges(f, &result.exchanges)?;
            writeln!(f, "\n  rerun: {}", result.rerun)?;
        }
    }
    Ok(())
}

pub(super) fn notes(f: &mut Formatter<'_>, report: &Report) -> fmt::Result {
    if !report.notes.is_empty() {
        writeln!(f)?;
    }
    report
        .notes
        .iter()
        .try_for_each(|note| writeln!(f, "{DIM}{note}{DIM:#}"))
}

pub(super) fn every_case(f: &mut Formatter<'_>, report: &Report) -> fmt::Result {
    let width = report
        .cases
        .iter()
        .map(|result| result.id.len())
        .max()
        .unwrap_or(0);
    for result in &report.cases {
        let revision = result.revision.map_or("", Revision::as_str);
        writeln!(
            f,
            "  {} {:width$}  {DIM}{revision}{DIM:#}",
            Label(result.outcome),
            result.id
        )?;
    }
    Ok(())
}

pub(super) fn exchanges(f: &mut Formatter<'_>, exchanges: &[Exchange]) -> fmt::Result {
    if exchanges.is_empty() {
        return Ok(());
    }
    writeln!(f)?;
    let hidden = exchanges.len().saturating_sub(MAX_EXCHANGES);
    if hidden > 0 {
        writeln!(
            f,
            "  {DIM}({hidden} earlier requests are in the JSON report){DIM:#}"
        )?;
    }
    let shown = || exchanges.iter().enumerate().skip(hidden);
    let width = shown()
        .map(|(_, exchange)| exchange.request.chars().count())
        .max()
        .unwrap_or(0);
    let width = width.min(MAX_REQUEST_CHARS);
    for (index, Exchange { request, response }) in shown() {
        let cut = if request.chars().count() > width {
            "…"
        } else {
            " "
        };
        writeln!(
            f,
            " {:>2}  {request:width$.width$}{cut} {response}",
            index + 1
        )?;
    }
    Ok(())
}

pub(super) fn style(verdict: Verdict) -> Style {
    match verdict {
        Verdict::Pass => AnsiColor::Green.on_default(),
        Verdict::Fail => AnsiColor::Red.on_default().bold(),
        Verdict::Warn | Verdict::Inconclusive => AnsiColor::Yellow.on_default().bold(),
        Verdict::Skip => DIM,
    }
}

pub(super) struct Label(pub(super) Verdict);

impl Display for Label {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let word = match self.0 {
            Verdict::Pass => "ok  ",
            Verdict::Fail => "FAIL",
            Verdict::Warn => "WARN",
            Verdict::Inconclusive => "??? ",
            Verdict::Skip => "skip",
        };
        write!(f, "{0}{word}{0:#}", style(self.0))
    }
}
