//! The report for a terminal: the verdict and its reach, then what blocks, worst first.

use std::fmt::{self, Formatter};

use super::detail::{self, BOLD, DIM, capped, style};
use super::verdict;
use crate::model::{CaseResult, Finding, Impact, Report, Revision, Verdict, grouped};

/// Beyond these, a finding that blocks is shown in short.
const MAX_IN_FULL: usize = 4;
const MAX_PER_LIST: usize = 12;
const MAX_LINES_IF_PASSING: usize = 25;

/// A report that passes has its lists shortened until it fits on a screen.
pub(super) fn render(report: &Report, verbose: bool) -> String {
    let with = |limit| fmt::from_fn(|f| write(f, report, verbose, limit)).to_string();
    if verbose || report.gate() != 0 {
        return with(usize::MAX);
    }
    let mut shorter = (2..=MAX_PER_LIST).rev().map(with);
    let fitting = shorter.find(|text| text.lines().count() <= MAX_LINES_IF_PASSING);
    fitting.unwrap_or_else(|| with(1))
}

/// No list has more than `limit` entries.
fn write(f: &mut Formatter<'_>, report: &Report, verbose: bool, limit: usize) -> fmt::Result {
    writeln!(f, "{BOLD}{}{BOLD:#}  {}", report.program, report.target)?;
    if let Some(error) = &report.error {
        let style = style(Verdict::Inconclusive);
        return writeln!(f, "\n{style}Could not run:{style:#} {error}.");
    }
    let colour = style(match report.gate() {
        0 => Verdict::Pass,
        1 => Verdict::Fail,
        _ => Verdict::Inconclusive,
    });
    let reach = verdict::reach(report).map(|reach| format!(" {reach}"));
    let (sentence, reach) = (verdict::sentence(report), reach.unwrap_or_default());
    writeln!(f, "\n{colour}{sentence}{colour:#}{reach}")?;
    let most = if verbose {
        limit
    } else {
        limit.min(MAX_PER_LIST)
    };
    capped(f, verdict::gaps(report, verbose), most)?;
    if let Some(cause) = report.interruption.as_ref().filter(|_| report.gate() == 1) {
        writeln!(f, "  The run was cut short: {cause}.")?;
    }
    if report.policy.is_check() && !report.unmet.is_empty() {
        writeln!(f)?;
        capped(f, report.unmet.clone(), usize::MAX)?;
    }

    let (blocking, mut harmless) = verdict::findings(report);
    let shown = if verbose { usize::MAX } else { MAX_IN_FULL };
    let (in_full, in_short) = blocking.split_at(shown.min(blocking.len()));
    for results in in_full {
        detail::finding(f, report, results)?;
    }
    if !in_short.is_empty() {
        writeln!(f, "\n{BOLD}These block too{BOLD:#}")?;
        let entries = in_short.iter().map(|results| brief(report, &[results]));
        capped(f, entries.collect(), limit)?;
    }

    // Once something blocks, what it kept from being observed can wait.
    let is_shown = |result: &&CaseResult| match verbose {
        true => result.outcome == Verdict::Inconclusive && result.accepted.is_none(),
        false => blocking.is_empty() && report.policy.is_in_doubt(result),
    };
    detail::unobserved(f, report.cases.iter().filter(is_shown))?;
    if verbose {
        for results in &harmless {
            detail::finding(f, report, results)?;
        }
        detail::skips(f, report)?;
        detail::every_case(f, report)?;
    } else {
        let title = match report.policy.is_check() {
            true => "Risks, which block only with --client NAME or --strict",
            false => "Warnings, which block only with --strict",
        };
        harmless.retain(|it| !report.policy.is_check() || it[0].impact == Some(Impact::Risk));
        if !harmless.is_empty() {
            writeln!(f, "\n{BOLD}{title}{BOLD:#}")?;
        }
        let alike = grouped(&harmless, |results| (results[0].id, results[0].consequence));
        let entries = alike.iter().map(|(_, problems)| brief(report, problems));
        capped(f, entries.collect(), limit)?;
    }
    super::baseline::write_text(f, report, limit)?;
    if !report.notes.is_empty() {
        writeln!(f)?;
    }
    for note in &report.notes {
        writeln!(f, "{DIM}{note}{DIM:#}")?;
    }
    super::clients::write(f, report, limit)?;

    writeln!(f, "\n{}", verdict::tally(report))?;
    let revisions = match report.revisions.is_empty() {
        true => String::new(),
        false => format!(" on {}", Revision::join(&report.revisions)),
    };
    let more = if verbose { "" } else { " -v shows everything." };
    let seconds = report.duration_ms as f64 / 1000.0;
    writeln!(f, "{DIM}It took {seconds:.1} s{revisions}.{more}{DIM:#}")
}

/// Two lines on findings that hurt in the same way: how, and one example.
fn brief(report: &Report, problems: &[&Vec<&CaseResult>]) -> String {
    let first = problems.first().and_then(|results| results.last());
    let Some(
        result @ CaseResult {
            finding: Some(Finding {
                subject, actual, ..
            }),
            consequence: Some(consequence),
            ..
        },
    ) = first
    else {
        return String::new();
    };
    let more = match problems.len() - 1 {
        0 => String::new(),
        more => format!(" (and {more} more)"),
    };
    format!(
        "{} {}: {}\n       {DIM}{subject:.100}: {actual:.100}{more}{DIM:#}",
        detail::label(report, result),
        result.id,
        detail::who_is_hurt(consequence)
    )
}
