//! The lines that say which clients a server will have trouble in.

use std::collections::BTreeSet;
use std::fmt::{self, Formatter};

use clap::ValueEnum;

use super::detail::{BOLD, capped};
use super::verdict::counted;
use crate::model::{Client, Report};

/// It never says that a client works: only limits that somebody has reported are known.
pub(super) fn write(f: &mut Formatter<'_>, report: &Report, limit: usize) -> fmt::Result {
    let Some(cost) = report.tool_list else {
        return Ok(());
    };
    let tools = counted(cost.tools, "tool");
    writeln!(
        f,
        "\n{BOLD}Clients{BOLD:#}  The list of {tools} costs a model about {} tokens.",
        cost.tokens
    )?;
    let clients = Client::value_variants().iter();
    let lines: Vec<_> = clients.filter_map(|client| line(report, *client)).collect();
    if lines.is_empty() {
        return writeln!(f, "  No known limit of a client is hit.");
    }
    match lines.len() > limit {
        true => capped(f, vec![lines.join("; ")], limit),
        false => capped(f, lines, limit),
    }
}

fn line(report: &Report, client: Client) -> Option<String> {
    let (mut tools, mut others) = (BTreeSet::new(), BTreeSet::new());
    for result in report
        .cases
        .iter()
        .filter(|result| result.clients.contains(&client))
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
