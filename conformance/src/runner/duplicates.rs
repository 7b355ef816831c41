//! One flaw is one finding.

use super::schedule::Judged;
use crate::model::{CaseResult, Exchange, Verdict};

/// Turns a finding into a skip where another case has reported the same flaw.
pub(super) fn report_each_flaw_once(judged: &mut [Judged<'_>]) {
    let findings = judged
        .iter()
        .map(|it| &it.result)
        .filter(|result| result.finding.is_some());
    let findings: Vec<_> = findings.cloned().collect();
    for Judged { result, .. } in judged.iter_mut().filter(|it| it.result.finding.is_some()) {
        let speaks_for_it = |other: &&CaseResult| {
            other.id != result.id && (is_named_by(other, result) || is_narrower(other, result))
        };
        if let Some(other) = findings.iter().find(speaks_for_it) {
            *result = CaseResult {
                outcome: Verdict::Skip,
                reason: Some(format!("the flaw is the one that {} reports", other.id)),
                finding: None,
                impact: None,
                clients: &[],
                consequence: None,
                exchanges: Vec::new(),
                ..result.clone()
            };
        }
    }
}

fn is_named_by(other: &CaseResult, result: &CaseResult) -> bool {
    let exception = |it: &CaseResult| it.requirement.exception_for(it.finding.as_ref()?);
    exception(result)
        .zip(exception(other))
        .is_some_and(|(own, theirs)| own.reported_by == Some(other.id) && own.when == theirs.when)
}

fn is_narrower(other: &CaseResult, result: &CaseResult) -> bool {
    let shares = |exchange: &Exchange| {
        other
            .exchanges
            .iter()
            .any(|theirs| theirs.request == exchange.request)
    };
    result.requirement.is_catch_all
        && other.revision == result.revision
        && other.impact >= result.impact
        && result.exchanges.iter().any(shares)
}
