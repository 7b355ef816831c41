//! The report for a terminal: a line per family, then each problem in full.

use std::fmt::{self, Display, Formatter};

use anstyle::{AnsiColor, Style};

use crate::model::{CaseResult, Exchange, Report, Revision, Summary, Verdict, grouped};

const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();
const MAX_EXCHANGES: usize = 12;
const MAX_REQUEST_CHARS: usize = 100;
const MAX_IDS_PER_REASON: usize = 3;

pub(super) struct Text<'r> {
    pub(super) report: &'r Report,
    pub(super) verbose: bool,
}

impl Display for Text<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let report = self.report;
        writeln!(f, "{BOLD}{}{BOLD:#}  {}", report.program, report.target)?;
        if let Some(error) = &report.error {
            let style = style(Verdict::Inconclusive);
            return writeln!(f, "\n{style}Could not run:{style:#} {error}.");
        }
        if !report.revisions.is_empty() {
            writeln!(
                f,
                "{DIM}revisions {}{DIM:#}",
                Revision::join(&report.revisions)
            )?;
        }
        writeln!(f)?;
        if self.verbose {
            every_case(f, report)?
        } else {
            families(f, report)?
        }

        let with = |verdict| {
            report
                .cases
                .iter()
                .filter(move |result| result.outcome == verdict && result.accepted.is_none())
        };
        reasons(f, "Skipped", with(Verdict::Skip))?;
        reasons(f, "Inconclusive", with(Verdict::Inconclusive))?;
        for verdict in [Verdict::Warn, Verdict::Fail] {
            // The same fault on four revisions is one problem.
            for (_, results) in grouped(with(verdict), |result| {
                (
                    result.id,
                    result.finding.as_ref().map(|finding| &finding.subject),
                )
            }) {
                problem(f, &results)?;
            }
        }
        super::baseline::write_text(f, report)?;
        let style = style(if report.stale.is_empty() {
            worst(&report.summary)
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
        writeln!(f, "  {} {family:width$}  {summary}", Label(worst(&summary)))?;
    }
    Ok(())
}

fn every_case(f: &mut Formatter<'_>, report: &Report) -> fmt::Result {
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

fn reasons<'r>(
    f: &mut Formatter<'_>,
    title: &str,
    results: impl Iterator<Item = &'r CaseResult>,
) -> fmt::Result {
    let groups = grouped(results, |result| {
        result.reason.as_deref().unwrap_or_default()
    });
    if !groups.is_empty() {
        writeln!(f, "\n{BOLD}{title}{BOLD:#}")?;
    }
    for (reason, results) in groups {
        writeln!(f, "  {:>3}  {reason}", results.len())?;
        if results
            .iter()
            .any(|result| result.outcome == Verdict::Inconclusive)
        {
            let mut ids: Vec<_> = results.iter().map(|result| result.id).collect();
            ids.dedup();
            let more = if ids.len() > MAX_IDS_PER_REASON {
                ", …"
            } else {
                ""
            };
            ids.truncate(MAX_IDS_PER_REASON);
            writeln!(f, "       {DIM}{}{more}{DIM:#}", ids.join(", "))?;
        }
    }
    Ok(())
}

pub(super) fn problem(f: &mut Formatter<'_>, results: &[&CaseResult]) -> fmt::Result {
    let Some((result, finding)) = results
        .last()
        .and_then(|result| Some((result, result.finding.as_ref()?)))
    else {
        return Ok(());
    };
    let requirement = &result.requirement;
    writeln!(
        f,
        "\n{} {BOLD}{:48}{BOLD:#}  {} ({})",
        Label(result.outcome),
        result.id,
        requirement.id,
        requirement.level
    )?;
    writeln!(f, "  {}", requirement.text)?;
    let revisions: Vec<_> = results
        .iter()
        .filter_map(|result| result.revision)
        .collect();
    let seen_on = if revisions.is_empty() {
        String::new()
    } else {
        format!("; seen on {}", Revision::join(&revisions))
    };
    writeln!(f, "  {DIM}{}{seen_on}{DIM:#}", result.source)?;

    writeln!(
        f,
        "\n  {}\n    expected  {}\n    actual    {}",
        finding.subject, finding.expected, finding.actual
    )?;
    if !finding.hints.is_empty() {
        writeln!(f)?;
    }
    finding
        .hints
        .iter()
        .try_for_each(|hint| writeln!(f, "  {hint}"))?;
    exchanges(f, &result.exchanges)?;
    writeln!(f, "\n  rerun: {}", result.rerun)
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

fn worst(summary: &Summary) -> Verdict {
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

fn style(verdict: Verdict) -> Style {
    match verdict {
        Verdict::Pass => AnsiColor::Green.on_default(),
        Verdict::Fail => AnsiColor::Red.on_default().bold(),
        Verdict::Warn | Verdict::Inconclusive => AnsiColor::Yellow.on_default().bold(),
        Verdict::Skip => DIM,
    }
}

struct Label(Verdict);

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
