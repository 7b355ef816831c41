//! `list` and `explain`.

use clap::ValueEnum;
use serde_json::json;

use super::Program;
use crate::engine::{Effect, Runs, Suite};
use crate::model::{Requirement, Revision, UsageError};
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
            ListFormat::Text => {
                let rows = cases.iter().map(|(_, case)| {
                    let rule = &case.requirement;
                    let row = format!(
                        "{:width$}  {:8} {:6} {:9} {}",
                        case.id, rule.id, rule.level, case.effect, rule.text
                    );
                    let warnings = warnings(rule).map(|(warns, _)| format!(" [{warns}]"));
                    format!("{row}{}\n", warnings.collect::<String>())
                });
                rows.collect()
            }
            ListFormat::Json => {
                let rows = cases.iter().map(|(suite, case)| {
                    let revisions = if suite.runs == Runs::OverPlainHttp {
                        &[]
                    } else {
                        case.requirement.revisions
                    };
                    json!({
                        "id": case.id,
                        "requirement": case.requirement,
                        "source": suite.source_of(case),
                        "revisions": revisions,
                        "effect": case.effect,
                        "only_warns_because": case.requirement.only_warns_because,
                        "exceptions": case.requirement.exceptions,
                    })
                });
                format!(
                    "{:#}\n",
                    json!({"schema": 1, "cases": rows.collect::<Vec<_>>()})
                )
            }
        })
    }
}

pub(super) fn explain(id: &str, program: &Program<'_>) -> Result<String, UsageError> {
    let cases = select(program.suites, &[], &[])?;
    let found = cases.iter().find(|(_, case)| case.id == id);
    let (suite, case) =
        found.ok_or_else(|| no_such_case(id, cases.iter().map(|(_, case)| case.id)))?;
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
            "sends nothing, and judges the replies that the other cases got",
            "",
        ),
    };
    let warnings: String = warnings(rule)
        .map(|(warns, because)| format!("             It {warns}. {because}\n"))
        .collect();
    Ok(format!(
        "{id}\n  {}\n\n  rule       {} ({}); breaking it is {broken}\n{warnings}  source     {}\n  revisions  {revisions}\n  effect     {effect}\n\n  run: {} run URL{flags} --case {id}\n",
        rule.text,
        rule.id,
        rule.level,
        suite.source_of(case),
        program.name,
    ))
}

/// When a MUST is no failure, and why.
fn warnings(rule: &Requirement) -> impl Iterator<Item = (String, &str)> {
    let always = rule
        .only_warns_because
        .map(|because| ("only warns".into(), because));
    let exceptions = rule.exceptions.iter();
    let exceptions = exceptions.map(|it| (format!("only warns when {}", it.when), it.because));
    always.into_iter().chain(exceptions)
}
