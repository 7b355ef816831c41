//! Entries that name one tool or entity, and so accept nothing of any other.

use crate::model::{CaseResult, Verdict};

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
