//! The file of known failures, and what it does to a report.

mod subjects;
mod update;

use std::path::Path;

use serde::Deserialize;
use toml::Spanned;

use crate::config::{Config, UserFile};
use crate::engine::{Case, Effect, Suite};
use crate::model::{
    CaseResult, Impact, Report, Revision, StaleEntry, UsageError, Verdict, nearest,
};
use crate::runner::no_such_case;

const VERSION: i64 = 1;
const HEADER: &str = "\
# Results that the run accepts for now, each with its reason.
# An entry that no longer holds fails the run, so that this list only shrinks.
version = 1
";

#[derive(Deserialize)]
struct Versioned {
    version: Option<Spanned<toml::Value>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written {
    version: Option<i64>,
    #[serde(default)]
    accept: Vec<WrittenEntry>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an [[accept]] table")]
struct WrittenEntry {
    case: Spanned<String>,
    subject: Option<String>,
    /// Strings, or the TOML dates that they become without quotes.
    revisions: Option<Spanned<Vec<toml::Value>>>,
    #[serde(default)]
    outcome: Accepted,
    impact: Option<Impact>,
    reason: Spanned<String>,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Accepted {
    #[default]
    Fail,
    Warn,
    Inconclusive,
}

struct Entry {
    case: &'static Case,
    /// The one tool or entity that it is about.
    subject: Option<String>,
    /// Empty stands for all.
    revisions: Vec<Revision>,
    outcome: Verdict,
    /// A finding that hurts more than this is a new one.
    impact: Option<Impact>,
    reason: String,
    line: usize,
}

pub(crate) struct Baseline<'s> {
    file: UserFile,
    suites: &'s [Suite],
    /// In the order of the file.
    entries: Vec<Entry>,
}

impl<'s> Baseline<'s> {
    pub(crate) fn load(path: &Path, suites: &'s [Suite]) -> Result<Self, UsageError> {
        if !path.exists() {
            return Err(UsageError(format!(
                "there is no baseline {}. --write-baseline makes it",
                path.display()
            )));
        }
        Self::parse(UserFile::read(path)?, suites)
    }

    pub(crate) fn empty(path: &Path, suites: &'s [Suite]) -> Result<Self, UsageError> {
        Self::parse(UserFile::decode(path.display(), HEADER.as_bytes())?, suites)
    }

    fn parse(mut file: UserFile, suites: &'s [Suite]) -> Result<Self, UsageError> {
        if file.text.trim().is_empty() {
            file.text = HEADER.into();
        }
        // A later version may have keys that would look like typos.
        if let Some(version) = file.toml::<Versioned>()?.version
            && version.get_ref().as_integer() != Some(VERSION)
        {
            let message = format!(
                "this program reads `version = {VERSION}`, not {}. Correct it, or upgrade",
                version.get_ref()
            );
            return Err(file.error_at(version.span(), message));
        }
        let written: Written = file.toml()?;
        if written.version.is_none() {
            return Err(file.error_at(
                0..0,
                format!("the file must begin with `version = {VERSION}`"),
            ));
        }
        let mut entries: Vec<Entry> = Vec::new();
        for written in &written.accept {
            let entry = Entry::check(written, &file, suites)?;
            if let Some(earlier) = entries.iter().find(|earlier| earlier.overlaps(&entry)) {
                let message = format!(
                    "line {} already accepts {}. Merge the two entries",
                    earlier.line, entry.case.id
                );
                return Err(file.error_at(written.case.span(), message));
            }
            entries.push(entry);
        }
        Ok(Self {
            file,
            suites,
            entries,
        })
    }

    pub(crate) fn text(&self) -> &str {
        &self.file.text
    }

    /// Marks the results that are accepted, and lists the entries that are stale.
    pub(crate) fn apply(&self, report: &mut Report, config: &Config) {
        let scrubber = config.scrubber();
        let results = std::mem::take(&mut report.cases);
        let mut results = subjects::itemize(results, |result| self.names_a_subject_of(result));
        for entry in &self.entries {
            let reason = scrubber.line(&entry.reason);
            for result in results.iter_mut().filter(|result| entry.accepts(result)) {
                result.accepted = Some(reason.clone());
            }
            let disproofs = entry.disproofs(&results, config);
            report.stale.extend(disproofs.first().map(|first| {
                StaleEntry {
                    id: entry.case.id,
                    subject: entry.subject.as_ref().and(first.subject.clone()),
                    revisions: disproofs
                        .iter()
                        .filter_map(|result| result.revision)
                        .collect(),
                    expected: entry.outcome,
                    actual: first.outcome,
                    reason,
                    file: scrubber.line(self.file.name()),
                    line: entry.line,
                }
            }));
        }
        let notes = self.unknown_subjects(&results);
        report
            .notes
            .extend(notes.iter().map(|note| scrubber.line(note)));
        report.set_cases(results);
    }
}

impl Baseline<'_> {
    fn names_a_subject_of(&self, result: &CaseResult) -> bool {
        let mut entries = self.entries.iter();
        entries.any(|entry| entry.case.id == result.id && entry.subject.is_some())
    }

    /// A sentence on each entry whose case found something, and judged no such subject.
    fn unknown_subjects(&self, results: &[CaseResult]) -> Vec<String> {
        let sentences = self.entries.iter().filter_map(|entry| {
            let subject = entry.subject.as_deref()?;
            let of_case = || results.iter().filter(|result| result.id == entry.case.id);
            of_case().find(|result| result.finding.is_some() && result.accepted.is_none())?;
            let advice = match nearest(subject, of_case().filter_map(|it| it.subject.as_deref())) {
                Some(known) if known == subject => return None,
                Some(known) => format!("judged no `{subject}`. The nearest is `{known}`"),
                None => "does not judge tools one by one. Leave `subject` out".into(),
            };
            let (file, line, id) = (self.file.name(), entry.line, entry.case.id);
            Some(format!(
                "{file}, line {line}, accepts nothing, since {id} {advice}."
            ))
        });
        sentences.collect()
    }
}

impl Entry {
    fn check(
        written: &WrittenEntry,
        file: &UserFile,
        suites: &[Suite],
    ) -> Result<Self, UsageError> {
        let (id, cases) = (written.case.get_ref().trim(), || {
            suites.iter().flat_map(Suite::cases)
        });
        let case = cases().find(|case| case.id == id);
        let case = case.ok_or_else(|| {
            file.error_at(
                written.case.span(),
                no_such_case(id, cases().map(|case| case.id)),
            )
        })?;

        let reason: Vec<_> = written.reason.get_ref().split_whitespace().collect();
        if reason.is_empty() {
            return Err(file.error_at(
                written.reason.span(),
                "the reason is blank. Say why this result is accepted",
            ));
        }
        let revisions = written.revisions.as_ref().map(|list| {
            revisions_of(case, list.get_ref())
                .map_err(|message| file.error_at(list.span(), message))
        });
        Ok(Self {
            case,
            subject: written.subject.as_deref().map(|it| it.trim().to_owned()),
            revisions: revisions.transpose()?.unwrap_or_default(),
            outcome: match written.outcome {
                Accepted::Fail => Verdict::Fail,
                Accepted::Warn => Verdict::Warn,
                Accepted::Inconclusive => Verdict::Inconclusive,
            },
            impact: written.impact,
            reason: reason.join(" "),
            line: file.line_of(written.case.span().start),
        })
    }

    fn overlaps(&self, other: &Self) -> bool {
        let share_a_revision = other.revisions.is_empty()
            || other
                .revisions
                .iter()
                .any(|revision| self.holds_on(Some(*revision)));
        (self.case.id, &self.subject) == (other.case.id, &other.subject)
            && (self.outcome, self.impact) == (other.outcome, other.impact)
            && share_a_revision
    }

    fn holds_on(&self, revision: Option<Revision>) -> bool {
        self.revisions.is_empty()
            || revision.is_some_and(|revision| self.revisions.contains(&revision))
    }

    fn covers(&self, result: &CaseResult) -> bool {
        let passes_whole = result.subject.is_none() && result.outcome == Verdict::Pass;
        let is_its_subject =
            self.subject.is_none() || self.subject == result.subject || passes_whole;
        result.id == self.case.id && is_its_subject && self.holds_on(result.revision)
    }

    fn accepts(&self, result: &CaseResult) -> bool {
        let is_no_worse = self
            .impact
            .is_none_or(|accepted| result.impact <= Some(accepted));
        self.covers(result) && result.outcome == self.outcome && is_no_worse
    }

    /// The results that show the entry to be stale. What was not observed shows nothing.
    fn disproofs<'r>(&self, results: &'r [CaseResult], config: &Config) -> Vec<&'r CaseResult> {
        // Such a case judges the replies to the others, and the bad reply may not have been asked for.
        let is_whole_run =
            config.cases.is_empty() && config.suites.is_empty() && config.exclude.is_empty();
        if matches!(self.case.effect, Effect::Observes | Effect::Concludes) && !is_whole_run {
            return Vec::new();
        }
        let ran = results
            .iter()
            .filter(|result| self.covers(result) && result.outcome != Verdict::Skip);
        let (mut disproofs, others): (Vec<_>, Vec<_>) = ran
            .partition(|result| ![self.outcome, Verdict::Inconclusive].contains(&result.outcome));
        disproofs.retain(|result| others.iter().all(|other| other.revision != result.revision));
        // An entry that names no revision is needed while it may hold on any.
        if self.revisions.is_empty()
            && (!others.is_empty() || leaves_out_revisions(config, self.case))
        {
            return Vec::new();
        }
        disproofs
    }
}

fn leaves_out_revisions(config: &Config, case: &Case) -> bool {
    let is_left_out = |revision| !config.revisions.contains(revision);
    !config.revisions.is_empty() && case.requirement.revisions.iter().any(is_left_out)
}

fn revisions_of(case: &Case, values: &[toml::Value]) -> Result<Vec<Revision>, String> {
    if values.is_empty() {
        return Err("`revisions` is empty. Leave it out to mean all".into());
    }
    let possible = case.requirement.revisions;
    let check = |value: &toml::Value| {
        let text = value
            .as_str()
            .map(str::to_owned)
            .or_else(|| value.as_datetime().map(ToString::to_string));
        let text = text.unwrap_or_else(|| value.to_string());
        let revision = text
            .trim()
            .parse()
            .ok()
            .filter(|revision| possible.contains(revision));
        revision.ok_or_else(|| {
            format!(
                "{} runs on {}, not on {text:?}",
                case.id,
                Revision::join(possible)
            )
        })
    };
    values.iter().map(check).collect()
}

#[cfg(test)]
mod tests;
