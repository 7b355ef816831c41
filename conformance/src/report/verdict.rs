//! The verdict in words, and what it rests on. Every format has them.

use std::cmp::Reverse;

use crate::model::{Callable, CaseResult, Coverage, Impact, Reach, Report, grouped};

const MAX_NAMES: usize = 6;

pub(super) type Problems<'r> = Vec<Vec<&'r CaseResult>>;

/// Those that block, and the others that the baseline does not accept.
pub(super) fn findings(report: &Report) -> (Problems<'_>, Problems<'_>) {
    let results = report.cases.iter();
    let results = results.filter(|result| result.finding.is_some() && result.accepted.is_none());
    let (blocking, harmless): (Vec<_>, Vec<_>) = results.partition(|result| result.blocks);
    (problems(blocking), problems(harmless))
}

pub(super) fn sentence(report: &Report) -> String {
    let blocking = findings(report).0.len();
    let found = counted(blocking, "finding");
    match (report.gate(), &report.interruption) {
        (0, _) => "Nothing blocks.".into(),
        (1, _) if blocking == 0 => "Do not release yet: the baseline is out of date.".into(),
        (1, _) if report.policy.is_check() => {
            format!("Do not release: {found} would hurt someone.")
        }
        (1, _) => format!("The server does not conform: {found}."),
        (_, Some(cause)) => format!("No verdict: {cause}."),
        _ if report.coverage.as_ref().is_some_and(Coverage::is_in_vain) => {
            "No verdict: tool calls were asked for, and none succeeded.".into()
        }
        _ if report.policy.is_check() && !report.unmet.is_empty() => {
            "No verdict: not all that was asked for ran.".into()
        }
        _ => "No verdict: something that could block was not observed.".into(),
    }
}

/// How many tools the verdict rests on. A run that does not speak MCP has nothing to say of that.
pub(super) fn reach(report: &Report) -> Option<String> {
    const CURE: &str = "--call-tools calls those that only read.";
    let Some(coverage) = &report.coverage else {
        return (!report.revisions.is_empty()).then(|| format!("No tool was called. {CURE}"));
    };
    let share = |kind: Callable| {
        let items = coverage.items.iter().filter(|item| item.kind == kind);
        let (answered, all) = (
            items.clone().filter(|it| it.answered).count(),
            items.count(),
        );
        (all > 0).then(|| format!("{answered} of {}", counted(all, &kind.to_string())))
    };
    let others = [Callable::Prompt, Callable::Template].map(share);
    let others = Vec::from_iter(others.into_iter().flatten()).join(" and ");
    Some(match (share(Callable::Tool), others.as_str()) {
        (None, "") => "No tool was listed.".into(),
        (None, others) => format!("{others} answered a valid call."),
        (Some(tools), _) if !was_tried(coverage) => {
            format!("{tools} answered a valid call, since none was called. {CURE}")
        }
        (Some(tools), "") => format!("{tools} answered a valid call."),
        (Some(tools), others) => format!("{tools} answered a valid call, and {others}."),
    })
}

fn was_tried(coverage: &Coverage) -> bool {
    coverage.asked || coverage.items.iter().any(|item| item.calls > 0)
}

/// A line for each reason that something was not reached: which, why, and the flag that would.
pub(super) fn gaps(report: &Report, names_all: bool) -> Vec<String> {
    let coverage = report.coverage.iter().filter(|it| was_tried(it));
    let items = coverage.flat_map(|coverage| &coverage.items);
    let mut groups = grouped(items.filter(|it| it.reason.is_some()), |it| {
        (&it.reason, &it.flag)
    });
    // A reason that many share says most.
    groups.sort_by_key(|(_, items)| Reverse(items.len()));
    let name = |item: &&Reach| match item.kind {
        Callable::Tool => item.name.clone(),
        kind => format!("{kind} {}", item.name),
    };
    let lines = groups.into_iter().map(|((reason, flag), items)| {
        let shown = if names_all { items.len() } else { MAX_NAMES };
        let mut line = Vec::from_iter(items.iter().take(shown).map(name)).join(", ");
        if items.len() > shown {
            line += &format!(" and {} more", items.len() - shown);
        }
        line += &format!(": {}.", reason.as_deref().unwrap_or_default());
        line.extend(flag.as_ref().map(|flag| format!(" Try {flag}")));
        line
    });
    lines.collect()
}

/// `run` counts results. `check` counts each finding once, whatever its revisions.
pub(super) fn tally(report: &Report) -> String {
    let (blocking, harmless) = findings(report);
    let with = |impact| {
        harmless
            .iter()
            .filter(|results| results[0].impact == Some(impact))
            .count()
    };
    let summary = &report.summary;
    let found = match report.policy.is_check() {
        true => vec![
            (blocking.len(), "blocking"),
            (with(Impact::Risk), "at risk"),
            (with(Impact::Letter), "against the letter only"),
        ],
        false => vec![(summary.fail, "failed"), (summary.warn, "warned")],
    };
    let counts = found.into_iter().chain([
        (summary.inconclusive, "inconclusive"),
        (summary.accepted, "accepted"),
        (report.stale.len(), "stale in the baseline"),
        (summary.skip.saturating_sub(summary.excluded), "skipped"),
        (summary.excluded, "left out by --exclude"),
    ]);
    let counts: String = counts
        .filter(|(count, _)| *count > 0)
        .map(|(count, words)| format!(", {count} {words}"))
        .collect();
    format!("{} passed{counts}", summary.pass)
}

/// One finding on several revisions is one problem. The worst come first.
fn problems<'r>(results: impl IntoIterator<Item = &'r CaseResult>) -> Vec<Vec<&'r CaseResult>> {
    let mut groups = grouped(results, |result| {
        let of_a_tool = result.subject.as_ref().map(|tool| (tool, &result.finding));
        (result.impact, result.id, result.outcome, of_a_tool)
    });
    groups.sort_by_key(|((impact, ..), _)| Reverse(*impact));
    groups.into_iter().map(|(_, results)| results).collect()
}

pub(super) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
