//! The report of `run` for a terminal: a line per family, then each problem in full.

use std::fmt::{self, Formatter};

use super::detail::{self, BOLD, DIM, Label, style};
use super::problems;
use crate::model::{Report, Revision, Summary, Verdict, grouped};

pub(super) fn write(f: &mut Formatter<'_>, report: &Report, verbose: bool) -> fmt::Result {
    writeln!(f, "{BOLD}{}{BOLD:#}  {}", report.program, report.target)?;
    if let Some(error) = &report.error {
        return detail::could_not_run(f, error);
    }
    if !report.revisions.is_empty() {
        writeln!(
            f,
            "{DIM}revisions {}{DIM:#}",
            Revision::join(&report.revisions)
        )?;
    }
    writeln!(f)?;
    if verbose {
        detail::every_case(f, report)?
    } else {
        families(f, report)?
    }

    let with = |verdict| {
        let results = report.cases.iter();
        results.filter(move |result| result.outcome == verdict && result.accepted.is_none())
    };
    detail::skips(f, with(Verdict::Skip))?;
    detail::unobserved(f, with(Verdict::Inconclusive))?;
    for verdict in [Verdict::Warn, Verdict::Fail] {
        // The worst come last, where the terminal leaves them in view.
        for results in problems(with(verdict)).iter().rev() {
            detail::write(f, results)?;
        }
    }
    super::baseline::write_text(f, report)?;
    if let Some(cause) = &report.interruption {
        let style = style(Verdict::Inconclusive);
        writeln!(f, "\n{style}The run was cut short:{style:#} {cause}.")?;
    }
    detail::notes(f, report)?;
    let style = style(if report.stale.is_empty() {
        worst_verdict(&report.summary)
    } else {
        Verdict::Fail
    });
    writeln!(
        f,
        "\n{style}{}{style:#} in {:.1} s",
        report.tally(),
        report.duration_ms as f64 / 1000.0
    )
}

fn families(f: &mut Formatter<'_>, report: &Report) -> fmt::Result {
    let width = report
        .cases
        .iter()
        .map(|result| result.family().len())
        .max()
        .unwrap_or(0);
    for (family, results) in grouped(&report.cases, |result| result.family()) {
        let summary = Summary::of(results);
        writeln!(
            f,
            "  {} {family:width$}  {summary}",
            Label(worst_verdict(&summary))
        )?;
    }
    Ok(())
}

fn worst_verdict(summary: &Summary) -> Verdict {
    let ranked = [
        (summary.fail, Verdict::Fail),
        (summary.inconclusive, Verdict::Inconclusive),
        (summary.warn, Verdict::Warn),
        (summary.pass, Verdict::Pass),
    ];
    ranked
        .into_iter()
        .find(|(count, _)| *count > 0)
        .map_or(Verdict::Skip, |(_, verdict)| verdict)
}
