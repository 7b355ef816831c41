//! The report of `check` for a terminal: the verdict, then what blocks, worst first, on one screen.

use std::fmt::{self, Formatter};

use super::detail::{self, BOLD, DIM, style};
use super::problems;
use crate::model::{
    CaseResult, Client, Consequence, Finding, Impact, Report, Requirement, Revision, Verdict,
};

/// Beyond these, a finding that blocks gets one line.
const MAX_IN_FULL: usize = 4;

pub(super) fn write(f: &mut Formatter<'_>, report: &Report, verbose: bool) -> fmt::Result {
    writeln!(f, "{BOLD}{}{BOLD:#}  {}", report.program, report.target)?;
    if let Some(error) = &report.error {
        return detail::could_not_run(f, error);
    }
    let colour = style(match report.gate() {
        0 => Verdict::Pass,
        1 => Verdict::Fail,
        _ => Verdict::Inconclusive,
    });
    writeln!(f, "\n{colour}{}{colour:#}", sentence(report))?;
    if !report.unmet.is_empty() {
        writeln!(f)?;
    }
    report
        .unmet
        .iter()
        .try_for_each(|unmet| writeln!(f, "  {unmet}"))?;

    let (blocking, harmless) = findings(report);
    let shown = if verbose {
        blocking.len()
    } else {
        blocking.len().min(MAX_IN_FULL)
    };
    let (in_full, in_short) = blocking.split_at(shown);
    in_full.iter().try_for_each(|results| finding(f, results))?;
    lines(f, "These block too", in_short.iter())?;

    // Once something blocks, what it kept from being observed can wait.
    let is_shown = |result: &&CaseResult| match verbose {
        true => result.outcome == Verdict::Inconclusive && result.accepted.is_none(),
        false => blocking.is_empty() && report.policy.is_in_doubt(result),
    };
    detail::unobserved(f, report.cases.iter().filter(is_shown))?;
    if verbose {
        harmless
            .iter()
            .try_for_each(|results| finding(f, results))?;
        detail::skips(
            f,
            report
                .cases
                .iter()
                .filter(|result| result.outcome == Verdict::Skip),
        )?;
        writeln!(f)?;
        detail::every_case(f, report)?;
    } else {
        let risks = harmless
            .iter()
            .filter(|results| results[0].impact == Some(Impact::Risk));
        lines(
            f,
            "Risks, which block only with --client NAME or --strict",
            risks,
        )?;
    }
    super::baseline::write_text(f, report)?;
    detail::notes(f, report)?;
    super::clients::write(f, report)?;
    writeln!(f, "\n{}", tally(report))?;
    let revisions = match report.revisions.is_empty() {
        true => String::new(),
        false => format!(" on {}", Revision::join(&report.revisions)),
    };
    let more = if verbose { "" } else { " -v shows everything." };
    writeln!(
        f,
        "{DIM}It took {:.1} s{revisions}.{more}{DIM:#}",
        report.duration_ms as f64 / 1000.0
    )
}

type Problems<'r> = Vec<Vec<&'r CaseResult>>;

/// Those that block, and the others that the baseline does not accept.
pub(super) fn findings(report: &Report) -> (Problems<'_>, Problems<'_>) {
    let results = report.cases.iter();
    let results = results.filter(|result| result.finding.is_some() && result.accepted.is_none());
    let (blocking, harmless): (Vec<_>, Vec<_>) = results.partition(|result| result.blocks);
    (problems(blocking), problems(harmless))
}

pub(super) fn sentence(report: &Report) -> String {
    match (
        report.gate(),
        findings(report).0.len(),
        &report.interruption,
    ) {
        (0, ..) => "Safe to release: nothing was found that blocks.".into(),
        (1, 0, _) => "Do not release yet: the baseline is out of date.".into(),
        (1, 1, _) => "Do not release: 1 finding would hurt someone.".into(),
        (1, count, _) => format!("Do not release: {count} findings would hurt someone."),
        (.., Some(cause)) => format!("No verdict: {cause}."),
        _ if !report.unmet.is_empty() => "No verdict: not all that was asked for ran.".into(),
        _ => "No verdict: something that could block was not observed.".into(),
    }
}

/// Findings are counted once, whatever their revisions. Other results are counted on each.
pub(super) fn tally(report: &Report) -> String {
    let (blocking, harmless) = findings(report);
    let with = |impact| {
        harmless
            .iter()
            .filter(|results| results[0].impact == Some(impact))
            .count()
    };
    let summary = &report.summary;
    let counts = [
        (blocking.len(), "blocking"),
        (with(Impact::Risk), "at risk"),
        (with(Impact::Letter), "against the letter only"),
        (summary.inconclusive, "inconclusive"),
        (summary.accepted, "accepted"),
        (report.stale.len(), "stale in the baseline"),
        (summary.skip.saturating_sub(summary.excluded), "skipped"),
        (summary.excluded, "left out by --exclude"),
    ];
    let counts = counts.into_iter().filter(|(count, _)| *count > 0);
    let counts: String = counts
        .map(|(count, words)| format!(", {count} {words}"))
        .collect();
    format!("{} passed{counts}", summary.pass)
}

/// One finding in full, from who it hurts down to its rule. `results` are its revisions.
pub(super) fn finding(f: &mut Formatter<'_>, results: &[&CaseResult]) -> fmt::Result {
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
    let colour = style(if result.blocks {
        Verdict::Fail
    } else {
        Verdict::Warn
    });
    let impact = consequence.impact.to_string().to_uppercase();
    let revisions = detail::seen_on("  on ", results);
    writeln!(
        f,
        "\n{colour}{impact}{colour:#} {BOLD}{}{BOLD:#}{DIM}{revisions}{DIM:#}",
        result.id
    )?;
    writeln!(f, "  {}\n", who_is_hurt(consequence))?;
    detail::difference(f, finding)?;
    detail::exchanges(f, &result.exchanges)?;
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

fn lines<'r>(
    f: &mut Formatter<'_>,
    title: &str,
    problems: impl Iterator<Item = &'r Vec<&'r CaseResult>>,
) -> fmt::Result {
    let mut results = problems.filter_map(|results| results.last()).peekable();
    if results.peek().is_some() {
        writeln!(f, "\n{BOLD}{title}{BOLD:#}")?;
    }
    for result in results {
        if let Some(consequence) = &result.consequence {
            writeln!(
                f,
                "  {} {}: {}",
                consequence.impact,
                result.id,
                who_is_hurt(consequence)
            )?;
        }
        if let Some(Finding {
            subject, actual, ..
        }) = &result.finding
        {
            writeln!(f, "       {DIM}{subject}: {actual:.100}{DIM:#}")?;
        }
    }
    Ok(())
}
