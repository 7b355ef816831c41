//! Markdown, for a job summary or a pull request.
//!
//! Text that is not ours goes only into code spans and blocks. Escaping would not do: GitHub still
//! makes links and mentions of escaped text.

use std::fmt::{self, Formatter};

use super::baseline::{Acceptance, acceptances};
use super::detail::{self, in_full};
use super::verdict;
use crate::model::{CaseResult, Impact, Report, Revision, Summary, Verdict, grouped};

impl Report {
    pub(crate) fn to_markdown(&self) -> String {
        fmt::from_fn(|f| write(f, self)).to_string()
    }
}

fn write(f: &mut Formatter<'_>, report: &Report) -> fmt::Result {
    let headline = match report.gate() {
        0 => "passed",
        1 => "failed",
        _ if report.error.is_some() => "could not run",
        _ => "inconclusive",
    };
    writeln!(
        f,
        "## {}: {headline}\n\n{}\n",
        report.program,
        code(&report.target)
    )?;
    if let Some(error) = &report.error {
        return writeln!(f, "{}", block(error));
    }
    if let Some(cause) = &report.interruption {
        writeln!(f, "The run was cut short: {}\n", code(cause))?;
    }
    // The cause of an interruption is not our text, and is above.
    let sentence = report
        .interruption
        .is_none()
        .then(|| verdict::sentence(report));
    let words = Vec::from_iter(sentence.into_iter().chain(verdict::reach(report)));
    writeln!(f, "{}\n", words.join(" "))?;
    let tally = verdict::tally(report);
    writeln!(
        f,
        "**{tally}** in {:.1} s",
        report.duration_ms as f64 / 1000.0
    )?;
    if !report.revisions.is_empty() {
        writeln!(f, "on {}", Revision::join(&report.revisions))?;
    }

    let with = |verdict| {
        let results = report.cases.iter();
        results.filter(move |result| result.outcome == verdict && result.accepted.is_none())
    };
    write_findings(f, report)?;
    let gaps = verdict::gaps(report, true).into_iter();
    section(
        f,
        "Not reached",
        gaps.map(|gap| format!("- {}", code(&gap))),
    )?;
    let notes = report.notes.iter().map(|note| format!("- {}", code(note)));
    section(f, "Notes", notes)?;
    let stale = report
        .stale
        .iter()
        .map(|entry| format!("- {}: {}", code(entry.id), code(&entry.to_string())));
    section(f, "Stale baseline entries", stale)?;
    let unobserved = grouped(with(Verdict::Inconclusive), |result| {
        (result.id, result.headline())
    });
    let unobserved = unobserved
        .into_iter()
        .map(|((id, reason), _)| format!("- {}: {}", code(id), code(&reason)));
    section(f, "Inconclusive", unobserved)?;
    let accepted = acceptances(report).into_iter();
    let accepted = accepted.map(
        |Acceptance {
             id,
             outcome,
             reason,
         }| format!("- {} ({outcome}): {}", code(id), code(reason)),
    );
    section(f, "Accepted by the baseline", accepted)?;
    let skipped = grouped(with(Verdict::Skip), CaseResult::headline).into_iter();
    section(
        f,
        "Skipped",
        skipped.map(|(reason, results)| format!("- {} × {}", results.len(), code(&reason))),
    )?;

    writeln!(f, "\n### By family\n\n| Family | Results |\n|---|---|")?;
    for (family, results) in grouped(&report.cases, |result| result.family()) {
        writeln!(f, "| {} | {} |", code(family), Summary::of(results))?;
    }
    Ok(())
}

fn write_findings(f: &mut Formatter<'_>, report: &Report) -> fmt::Result {
    let (blocking, harmless) = verdict::findings(report);
    let unmet = report.unmet.iter().filter(|_| report.policy.is_check());
    let unmet = unmet.map(|unmet| format!("- {}", code(unmet)));
    section(f, "Asked for, but not run", unmet)?;
    let blocking = blocking
        .iter()
        .map(|results| block(&in_full(report, results)));
    section(f, "What blocks", blocking)?;
    let harmless = harmless
        .iter()
        .filter_map(|results| results.last().copied());
    let title = |result: &CaseResult| match result.impact {
        _ if !report.policy.is_check() => "Warnings",
        Some(Impact::Letter) => "Against the letter only",
        _ => "Risks",
    };
    for (title, results) in grouped(harmless, title) {
        let lines = results.into_iter().filter_map(|result| {
            let hurts = detail::who_is_hurt(result.consequence.as_ref()?);
            let (id, headline) = (code(result.id), code(&result.headline()));
            Some(format!("- {id}: {hurts} {headline}"))
        });
        section(f, title, lines)?;
    }
    Ok(())
}

/// Writes nothing if there are no lines.
pub(crate) fn section(
    f: &mut Formatter<'_>,
    title: &str,
    lines: impl Iterator<Item = String>,
) -> fmt::Result {
    let mut lines = lines.peekable();
    if lines.peek().is_some() {
        writeln!(f, "\n### {title}\n")?;
    }
    lines.try_for_each(|line| writeln!(f, "{line}"))
}

/// A code span. `line` has no line break, and the span is not for a table, where `|` would end it.
pub(crate) fn code(line: &str) -> String {
    let fence = fence(line, 1);
    let pad = if line.is_empty() || line.contains('`') {
        " "
    } else {
        ""
    };
    format!("{fence}{pad}{line}{pad}{fence}")
}

fn block(text: &str) -> String {
    let fence = fence(text, 3);
    format!("{fence}text\n{text}\n{fence}")
}

/// More backticks than `text` has in a row.
fn fence(text: &str, at_least: usize) -> String {
    let longest = text.split(|character| character != '`').map(str::len).max();
    "`".repeat(at_least.max(longest.unwrap_or(0) + 1))
}
