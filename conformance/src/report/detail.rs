//! The parts of the text report.

use std::fmt::{self, Formatter};

use anstyle::{AnsiColor, Style};

use crate::model::{
    CaseResult, Client, Consequence, Exchange, Finding, Report, Requirement, Revision, Verdict,
    grouped,
};

pub(super) const BOLD: Style = Style::new().bold();
pub(super) const DIM: Style = Style::new().dimmed();
const MAX_EXCHANGES: usize = 12;
const MAX_REQUEST_CHARS: usize = 100;
const MAX_IDS_PER_REASON: usize = 3;

/// Indented entries. Those past `limit` are only counted, at the end of the last line.
pub(super) fn capped(f: &mut Formatter<'_>, mut entries: Vec<String>, limit: usize) -> fmt::Result {
    let hidden = entries.len().saturating_sub(limit);
    entries.truncate(limit);
    if let Some(last) = entries.last_mut().filter(|_| hidden > 0) {
        *last += &format!("  {DIM}[-v shows {hidden} more]{DIM:#}");
    }
    entries.iter().try_for_each(|it| writeln!(f, "  {it}"))
}

/// What decides whether a finding blocks: its impact for `check`, and its outcome for `run`.
pub(super) fn label(report: &Report, result: &CaseResult) -> String {
    let word = match result.impact.filter(|_| report.policy.is_check()) {
        Some(impact) => impact.to_string(),
        None => result.outcome.to_string(),
    };
    word.to_uppercase()
}

/// One finding in full, from who it hurts down to its rule. `results` are its revisions.
pub(super) fn finding(
    f: &mut Formatter<'_>,
    report: &Report,
    results: &[&CaseResult],
) -> fmt::Result {
    let Some(
        result @ CaseResult {
            finding: Some(finding),
            consequence: Some(consequence),
            ..
        },
    ) = results.last()
    else {
        return Ok(());
    };
    let colour = style(match result.blocks {
        true => Verdict::Fail,
        false => Verdict::Warn,
    });
    let (label, id, revisions) = (label(report, result), result.id, seen_on(results));
    writeln!(
        f,
        "\n{colour}{label}{colour:#} {BOLD}{id}{BOLD:#}{DIM}{revisions}{DIM:#}"
    )?;
    writeln!(f, "  {}\n", who_is_hurt(consequence))?;
    difference(f, finding)?;
    exchanges(f, &result.exchanges)?;
    writeln!(f)?;
    if !consequence.fix.is_empty() {
        writeln!(f, "  fix:   {}", consequence.fix)?;
    }
    let Requirement {
        id, level, text, ..
    } = result.requirement;
    writeln!(f, "  rerun: {}", result.rerun)?;
    writeln!(
        f,
        "  rule:  {text}\n         {DIM}{id} ({level}), {}{DIM:#}",
        result.source
    )
}

pub(super) fn who_is_hurt(consequence: &Consequence) -> String {
    match consequence.clients {
        [] => consequence.hurts.into(),
        clients => format!("{} [{}]", consequence.hurts, Client::join(clients)),
    }
}

fn difference(f: &mut Formatter<'_>, finding: &Finding) -> fmt::Result {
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

/// The revisions of the results, or nothing if they have none.
fn seen_on(results: &[&CaseResult]) -> String {
    let revisions: Vec<_> = results
        .iter()
        .filter_map(|result| result.revision)
        .collect();
    if revisions.is_empty() {
        return String::new();
    }
    format!("  on {}", Revision::join(&revisions))
}

pub(super) fn skips(f: &mut Formatter<'_>, report: &Report) -> fmt::Result {
    let results = report.cases.iter().filter(|it| it.outcome == Verdict::Skip);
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

pub(super) fn every_case(f: &mut Formatter<'_>, report: &Report) -> fmt::Result {
    let width = report
        .cases
        .iter()
        .map(|result| result.id.len())
        .max()
        .unwrap_or(0);
    writeln!(f)?;
    for result in &report.cases {
        let revision = result.revision.map_or("", Revision::as_str);
        let word = match result.outcome {
            Verdict::Pass => "ok  ",
            Verdict::Fail => "FAIL",
            Verdict::Warn => "WARN",
            Verdict::Inconclusive => "??? ",
            Verdict::Skip => "skip",
        };
        let (colour, id) = (style(result.outcome), result.id);
        writeln!(
            f,
            "  {colour}{word}{colour:#} {id:width$}  {DIM}{revision}{DIM:#}"
        )?;
    }
    Ok(())
}

fn exchanges(f: &mut Formatter<'_>, exchanges: &[Exchange]) -> fmt::Result {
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

/// One finding as the text report shows it, without colour. `results` are its revisions.
pub(super) fn in_full(report: &Report, results: &[&CaseResult]) -> String {
    let styled = fmt::from_fn(|f| finding(f, report, results)).to_string();
    anstream::adapter::strip_str(styled.trim()).to_string()
}
