//! Entries that name one tool or entity, and so accept nothing of any other.

use super::Baseline;
use crate::model::{CaseResult, Verdict, nearest};

/// Puts one result for each tool or entity in the place of each result that `is_wanted`.
pub(super) fn itemize(
    results: Vec<CaseResult>,
    is_wanted: impl Fn(&CaseResult) -> bool,
) -> Vec<CaseResult> {
    let split = |mut result: CaseResult| {
        if result.parts.is_empty() && is_wanted(&result) {
            return for_each_tool(result);
        }
        result.parts.retain(|part| part.outcome != Verdict::Skip);
        match result.outcome == Verdict::Skip || result.parts.is_empty() || !is_wanted(&result) {
            true => vec![result],
            false => result.parts,
        }
    };
    results.into_iter().flat_map(split).collect()
}

/// A finding about a client's limit names all the tools that are past it.
fn for_each_tool(result: CaseResult) -> Vec<CaseResult> {
    let tools = result.finding.iter().flat_map(|finding| &finding.tools);
    let for_one = |tool: &String| {
        let mut one = CaseResult {
            subject: Some(tool.clone()),
            ..result.clone()
        };
        if let Some(finding) = &mut one.finding {
            finding.tools = vec![tool.clone()];
            finding
                .hints
                .push(format!("That is one example. This result is for {tool}."));
        }
        one
    };
    let results: Vec<_> = tools.map(for_one).collect();
    if results.is_empty() {
        vec![result]
    } else {
        results
    }
}

impl Baseline<'_> {
    pub(super) fn names_a_subject_of(&self, result: &CaseResult) -> bool {
        let mut entries = self.entries.iter();
        entries.any(|entry| entry.case.id == result.id && entry.subject.is_some())
    }

    /// A sentence on each entry whose case found something, and judged no such subject.
    pub(super) fn unknown_subjects(&self, results: &[CaseResult]) -> Vec<String> {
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
