//! `--write-baseline`: the smallest edit that makes the file match a run.

use toml_edit::{Array, ArrayOfTables, DocumentMut, Item, Table, Value, value};

use super::{Baseline, leaves_out_revisions, subjects};
use crate::config::{Config, UserFile};
use crate::engine::Suite;
use crate::model::{CaseResult, Policy, Report, Revision, UsageError, Verdict, grouped};

const KEY: &str = "accept";

/// How many entries an update touched.
#[derive(Debug, PartialEq)]
pub(crate) struct Edit {
    pub(crate) added: usize,
    /// Those that only lost a revision too.
    pub(crate) removed: usize,
}

impl Baseline<'_> {
    /// Drops what is stale, and adds whatever would fail the run. All else stays as it was typed.
    pub(crate) fn update(
        &mut self,
        report: &Report,
        config: &Config,
        reason: Option<&str>,
    ) -> Result<Edit, UsageError> {
        let mut document: DocumentMut = self
            .file
            .text
            .parse()
            .map_err(|error| self.file.error(error))?;
        let tables = document
            .remove(KEY)
            .and_then(|item| item.into_array_of_tables().ok());
        let mut tables = tables.unwrap_or_default();

        let cases = subjects::itemize(report.cases.clone(), |result| {
            !result.parts.is_empty() || self.names_a_subject_of(result)
        });
        let removed = self.remove_stale(&mut tables, &cases, config);
        let kept = tables.len();
        let is_new = |result: &&CaseResult| {
            // An outage is no property of the server, and accepting one would hide what it stopped.
            let fails_the_run = report.policy.blocks(result)
                || (report.policy.is_in_doubt(result) && !result.is_outage);
            fails_the_run && !self.entries.iter().any(|entry| entry.accepts(result))
        };
        for ((id, subject, ..), results) in grouped(cases.iter().filter(is_new), |result| {
            (result.id, &result.subject, result.outcome, result.impact)
        }) {
            let mut known = self.suites.iter().flat_map(Suite::cases);
            let is_alike = |result: &&CaseResult| (result.id, &result.subject) == (id, subject);
            let is_everywhere = cases.iter().filter(is_alike).count() == results.len()
                && !known.any(|case| case.id == id && leaves_out_revisions(config, case));
            let is_listed = self
                .entries
                .iter()
                .any(|entry| (entry.case.id, &entry.subject) == (id, subject));
            tables.push(new_entry(
                &results,
                is_everywhere && !is_listed,
                reason,
                &report.policy,
            ));
        }
        let added = tables.len() - kept;

        document.insert(KEY, Item::ArrayOfTables(tables));
        *self = Self::parse(
            UserFile::decode(self.file.name(), document.to_string().as_bytes())?,
            self.suites,
        )?;
        Ok(Edit { added, removed })
    }

    fn remove_stale(
        &self,
        tables: &mut ArrayOfTables,
        results: &[CaseResult],
        config: &Config,
    ) -> usize {
        let mut removed = 0;
        for (index, entry) in self.entries.iter().enumerate().rev() {
            let disproofs = entry.disproofs(results, config);
            if disproofs.is_empty() {
                continue;
            }
            removed += 1;
            let mut left = entry.revisions.clone();
            left.retain(|revision| {
                disproofs
                    .iter()
                    .all(|result| result.revision != Some(*revision))
            });
            if left.is_empty() {
                tables.remove(index);
            } else if let Some(old) = tables
                .get_mut(index)
                .and_then(|table| table["revisions"].as_value_mut())
            {
                let comments = old.decor().clone();
                *old = list(left);
                *old.decor_mut() = comments;
            }
        }
        removed
    }
}

/// `results` is not empty, and has one case and one outcome.
fn new_entry(
    results: &[&CaseResult],
    on_all_revisions: bool,
    reason: Option<&str>,
    policy: &Policy,
) -> Table {
    let result = results[0];
    let mut table = Table::new();
    table["case"] = value(result.id);
    if let Some(subject) = &result.subject {
        table["subject"] = value(subject);
    }
    let revisions: Vec<_> = results
        .iter()
        .filter_map(|result| result.revision)
        .collect();
    if !on_all_revisions && !revisions.is_empty() {
        table["revisions"] = value(list(revisions));
    }
    if result.outcome != Verdict::Fail {
        table["outcome"] = value(result.outcome.to_string());
    }
    if let Some(impact) = result.impact.filter(|_| policy.is_check()) {
        table["impact"] = value(impact.to_string());
    }
    let reason = reason.filter(|reason| !reason.trim().is_empty());
    table["reason"] = value(reason.map_or_else(
        || format!("Not explained yet. Seen: {}", result.headline()),
        str::to_owned,
    ));
    table
}

fn list(revisions: Vec<Revision>) -> Value {
    revisions
        .into_iter()
        .map(Revision::as_str)
        .collect::<Array>()
        .into()
}
