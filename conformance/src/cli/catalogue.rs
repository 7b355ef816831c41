//! `list` and `explain`.

use std::fmt::{self, Formatter};

use clap::ValueEnum;
use serde_json::{Value, json};

use super::program::Program;
use crate::engine::{Case, Effect, Runs, Suite};
use crate::model::{Client, Consequence, Impact, Revision, TransportKind, UsageError};
use crate::runner::{no_such_case, select};

#[derive(Clone, Copy, ValueEnum)]
enum ListFormat {
    Text,
    Json,
}

#[derive(clap::Args)]
pub(super) struct ListArguments {
    /// List only this suite (repeatable)
    #[arg(long, value_name = "NAME")]
    suite: Vec<String>,
    /// List only the cases whose ids match (repeatable)
    #[arg(long, value_name = "GLOB")]
    case: Vec<String>,
    #[arg(long, value_enum, default_value = "text")]
    format: ListFormat,
}

impl ListArguments {
    pub(super) fn list(&self, suites: &[Suite]) -> Result<String, UsageError> {
        let cases = select(suites, &self.suite, &self.case)?;
        let width = cases
            .iter()
            .map(|(_, case)| case.id.len())
            .max()
            .unwrap_or(0);
        Ok(match self.format {
            ListFormat::Text => cases.iter().map(|(_, case)| row(case, width)).collect(),
            ListFormat::Json => {
                let rows: Vec<_> = cases
                    .iter()
                    .map(|(suite, case)| record(suite, case))
                    .collect();
                format!("{:#}\n", json!({"schema": 1, "cases": rows}))
            }
        })
    }
}

fn row(case: &Case, width: usize) -> String {
    let rule = &case.requirement;
    let Consequence {
        impact, evidence, ..
    } = rule.consequence();
    let mut remarks = Vec::from_iter(rule.only_warns_because.map(|_| "only warns".to_owned()));
    remarks.extend(rule.exceptions.iter().map(|exception| {
        let warns = exception
            .only_warns_because
            .map_or("", |_| ", and only warns,");
        format!(
            "{}{warns} when {}",
            exception.consequence.impact, exception.when
        )
    }));
    remarks.extend((impact != Impact::Letter).then(|| format!("evidence: {evidence}")));
    let remarks: String = remarks
        .iter()
        .map(|remark| format!(" [{remark}]"))
        .collect();
    format!(
        "{:width$}  {:8} {:6} {:9} {impact:6} {}{remarks}\n",
        case.id, rule.id, rule.level, case.effect, rule.text
    )
}

fn record(suite: &Suite, case: &Case) -> Value {
    let (rule, consequence) = (&case.requirement, case.requirement.consequence());
    let revisions = if suite.runs == Runs::OverPlainHttp {
        &[]
    } else {
        rule.revisions
    };
    json!({
        "id": case.id,
        "requirement": rule,
        "source": suite.source_of(case),
        "revisions": revisions,
        "effect": case.effect,
        "only_over": rule.only_over,
        "impact": consequence.impact,
        "clients": consequence.clients,
        "hurts": consequence.hurts,
        "fix": consequence.fix,
        "evidence": consequence.evidence,
        "only_warns_because": rule.only_warns_because,
        "exceptions": rule.exceptions,
    })
}

pub(super) fn explain(id: &str, program: &Program<'_>) -> Result<String, UsageError> {
    let cases = select(program.suites, &[], &[])?;
    let found = cases.iter().find(|(_, case)| case.id == id);
    let (suite, case) =
        found.ok_or_else(|| no_such_case(id, cases.iter().map(|(_, case)| case.id)))?;
    Ok(fmt::from_fn(|f| write_explanation(f, suite, case, program.name)).to_string())
}

fn write_explanation(
    f: &mut Formatter<'_>,
    suite: &Suite,
    case: &Case,
    program: &str,
) -> fmt::Result {
    let rule = &case.requirement;
    let broken = if rule.can_fail() {
        "a failure"
    } else {
        "a warning"
    };
    let revisions = match suite.runs {
        Runs::OnEachRevision => Revision::join(rule.revisions),
        Runs::OnNewestRevision => "the newest that the server speaks".into(),
        Runs::OverPlainHttp => "none; it is plain HTTP".into(),
    };
    let (effect, flags) = match case.effect {
        Effect::Reads => ("sends nothing that a server could store", ""),
        Effect::Appends => ("sends writes, which a server may store", " --allow-writes"),
        Effect::Publishes => (
            "runs your command, which changes one section",
            " --republish COMMAND",
        ),
        Effect::Disturbs => (
            "stores nothing, but may upset a fragile server, so it runs alone",
            "",
        ),
        Effect::Observes => (
            "sends nothing of its own, and judges the replies that the other cases got",
            "",
        ),
        Effect::Concludes => ("judges how the server held up, at the end of every run", ""),
    };
    writeln!(f, "{}\n  {}\n", case.id, rule.text)?;
    writeln!(
        f,
        "  rule       {} ({}); breaking it is {broken}",
        rule.id, rule.level
    )?;
    if let Some(because) = rule.only_warns_because {
        writeln!(f, "             It only warns. {because}")?;
    }
    writeln!(
        f,
        "  source     {}\n  revisions  {revisions}\n  effect     {effect}",
        suite.source_of(case)
    )?;
    if let Some(transport) = rule.only_over {
        writeln!(
            f,
            "  transport  only {}",
            if transport == TransportKind::Http {
                "HTTP"
            } else {
                "stdio"
            }
        )?;
    }
    write_consequence(f, &rule.consequence())?;
    for exception in rule.exceptions {
        writeln!(f, "\n  Except when {}:", exception.when)?;
        if let Some(because) = exception.only_warns_because {
            writeln!(f, "  outcome    It only warns. {because}")?;
        }
        write_consequence(f, &exception.consequence)?;
    }
    let target = match (rule.only_over, suite.name) {
        (Some(TransportKind::Stdio), _) => "--stdio COMMAND",
        (_, "oauth") => "URL --oauth",
        (_, "snapshot") => "URL --snapshot FILE",
        _ => "URL",
    };
    writeln!(
        f,
        "\n  run: {program} check {target}{flags} --case {}",
        case.id
    )
}

fn write_consequence(f: &mut Formatter<'_>, consequence: &Consequence) -> fmt::Result {
    let Consequence {
        impact,
        clients,
        hurts,
        fix,
        evidence,
        ..
    } = consequence;
    writeln!(f, "  impact     {impact}. {hurts}")?;
    if !clients.is_empty() {
        writeln!(f, "  clients    {}", Client::join(clients))?;
    }
    writeln!(f, "  evidence   {evidence}")?;
    if !fix.is_empty() {
        writeln!(f, "  fix        {fix}")?;
    }
    Ok(())
}
