//! Joins the outcomes of several checks: the most severe stands for them all.

use std::cmp::Reverse;

use super::{Outcome, Stop};

/// From nothing to say up to a failure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Severity {
    Skipped,
    Passed,
    Inconclusive,
    Warned,
    Failed,
}

pub(crate) fn severity<T>(outcome: &Outcome<T>) -> Severity {
    match outcome {
        Err(Stop::Skip(_)) => Severity::Skipped,
        Ok(_) => Severity::Passed,
        Err(Stop::Inconclusive(_)) => Severity::Inconclusive,
        Err(Stop::Violation(finding)) if finding.only_warns || finding.exception.is_some() => {
            Severity::Warned
        }
        Err(Stop::Violation(_)) => Severity::Failed,
    }
}

/// The first of the most severe, or a pass if there is no check. It holds one at a time, since the
/// server decides how many there are.
pub(crate) fn worst(checks: impl IntoIterator<Item = Outcome>) -> Outcome {
    let checks = checks.into_iter();
    checks
        .min_by_key(|check| Reverse(severity(check)))
        .unwrap_or(Ok(()))
}

/// The worst, but a skip for `reason` unless some check applies.
pub(crate) fn worst_or_skip(checks: impl IntoIterator<Item = Outcome>, reason: &str) -> Outcome {
    worst([Err(Stop::skip(reason))].into_iter().chain(checks))
}

/// The values of several probes, or else the worst of those that gave none.
pub fn all<T>(outcomes: impl IntoIterator<Item = Outcome<T>>) -> Outcome<Vec<T>> {
    let mut values = Vec::new();
    let outcomes = outcomes.into_iter();
    let stops = outcomes.map(|outcome| outcome.map(|value| values.push(value)));
    worst(stops.filter(Result::is_err))?;
    Ok(values)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Exception;

    #[test]
    fn a_warning_never_hides_a_failure_nor_a_pass_what_was_not_observed() {
        let failure = Stop::violation("status", 202, 200);
        let rising = [
            Err(Stop::skip("no token")),
            Ok(()),
            Err(Stop::inconclusive("silence")),
            Err(failure
                .clone()
                .under(Exception::warns("it is late", "It may be slow."))),
            Err(failure),
        ];
        for [lesser, greater] in rising.array_windows() {
            assert_eq!(worst([lesser.clone(), greater.clone()]), *greater);
            assert_eq!(worst([greater.clone(), lesser.clone()]), *greater);
        }
    }

    #[test]
    fn values_come_only_if_every_probe_gave_one() {
        assert_eq!(all([Ok(1), Ok(2)]), Ok(vec![1, 2]));
        assert_eq!(all([Ok(1), Err(Stop::skip("why"))]), Err(Stop::skip("why")));
    }
}
