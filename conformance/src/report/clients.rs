//! The lines that say which clients a server will have trouble in.

use std::collections::BTreeSet;
use std::fmt::{self, Formatter};

use clap::ValueEnum;

use super::detail::{BOLD, capped};
use super::verdict::counted;
use crate::model::{Change, Client, ClientRun, Consequence, Report};

const MAX_NAMES_SHOWN: usize = 4;

/// Of a client that was not run, it says only which known limits are hit.
pub(super) fn write(f: &mut Formatter<'_>, report: &Report, limit: usize) -> fmt::Result {
    let cost = report.tool_list.map(|cost| {
        let tools = counted(cost.tools, "tool");
        format!(
            "  The list of {tools} costs a model about {} tokens.",
            cost.tokens
        )
    });
    if cost.is_none() && report.client_runs.is_empty() {
        return Ok(());
    }
    writeln!(f, "\n{BOLD}Clients{BOLD:#}{}", cost.unwrap_or_default())?;
    report
        .client_runs
        .iter()
        .try_for_each(|run| write_run(f, run))?;
    let clients = Client::value_variants().iter();
    let lines: Vec<_> = clients.filter_map(|client| line(report, *client)).collect();
    if lines.is_empty() && report.client_runs.is_empty() {
        return writeln!(f, "  No known limit of a client is hit.");
    }
    match lines.len() > limit {
        true => capped(f, vec![lines.join("; ")], limit),
        false => capped(f, lines, limit),
    }
}

fn write_run(f: &mut Formatter<'_>, run: &ClientRun) -> fmt::Result {
    let count = |change| run.tools_with(change).len();
    let (arrived, tools) = (
        run.tools - count(Change::LeftOut),
        counted(run.tools, "tool"),
    );
    write!(
        f,
        "  {} {} was run: its model got {arrived} of {tools}",
        run.client, run.version
    )?;
    let compared = run.calls - count(Change::ResultDiffers);
    if compared > 0 {
        let whole = compared - count(Change::ResultLost);
        write!(f, ", and {whole} of {} whole", counted(compared, "result"))?;
    }
    writeln!(f)?;
    if arrived == 0 {
        return Ok(());
    }
    if run.are_instructions_cut {
        writeln!(f, "    instructions cut")?;
    }
    for change in BTreeSet::from_iter(run.changes.iter().map(|it| it.change)) {
        let tools = run.tools_with(change);
        let (shown, others) = tools.split_at(tools.len().min(MAX_NAMES_SHOWN));
        let others = (!others.is_empty()).then(|| format!(" and {} more", others.len()));
        writeln!(
            f,
            "    {change}: {}{}",
            shown.join(", "),
            others.unwrap_or_default()
        )?;
    }
    Ok(())
}

fn line(report: &Report, client: Client) -> Option<String> {
    let (mut tools, mut others) = (BTreeSet::new(), BTreeSet::new());
    let was_run = report.client_runs.iter().any(|run| run.client == client);
    let is_seen = |it: Consequence| was_run && it.seen_in.contains(&client);
    for result in report
        .cases
        .iter()
        .filter(|result| result.clients.contains(&client))
        .filter(|result| !result.consequence.is_some_and(is_seen))
    {
        match &result.finding {
            Some(finding) if !finding.tools.is_empty() => tools.extend(&finding.tools),
            _ => drop(others.insert(result.id)),
        }
    }
    let fate = match client {
        Client::ClaudeDirectory | Client::OpenaiDirectory => "against its rules",
        _ => "refused or cut",
    };
    let parts: Vec<_> = [
        (!tools.is_empty()).then(|| format!("{} {fate}", counted(tools.len(), "tool"))),
        (!others.is_empty())
            .then(|| format!("{} to the whole server", counted(others.len(), "risk"))),
    ]
    .into_iter()
    .flatten()
    .collect();
    (!parts.is_empty()).then(|| format!("{client}: {}", parts.join(", ")))
}
