//! Joins the outcomes of several checks: the most severe stands for them all.

use super::{Impact, Outcome, Stop};

/// From nothing to say up to the failure that hurts most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Severity {
    Skipped,
    Passed,
    Inconclusive,
    Violated { impact: Impact, fails: bool },
}

pub(crate) fn severity<T>(outcome: &Outcome<T>) -> Severity {
    match outcome {
        Err(Stop::Skip(_)) => Severity::Skipped,
        Ok(_) => Severity::Passed,
        Err(Stop::Inconclusive(_)) => Severity::Inconclusive,
        Err(Stop::Violation(finding)) => Severity::Violated {
            // Only the case knows the impact of the rule itself, which its exceptions soften.
            impact: finding
                .exception
                .map_or(Impact::Harm, |it| it.consequence.impact),
            fails: !finding.is_a_warning(),
        },
    }
}

/// The first of the most severe, or a pass if there is no check. It holds one at a time, since the
/// server decides how many there are.
pub(crate) fn worst(checks: impl IntoIterator<Item = Outcome>) -> Outcome {
    checks.into_iter().reduce(worse).unwrap_or(Ok(()))
}

fn worse(first: Outcome, second: Outcome) -> Outcome {
    let (mut greater, lesser) = if severity(&second) > severity(&first) {
        (second, first)
    } else {
        (first, second)
    };
    if let (Err(Stop::Violation(greater)), Err(Stop::Violation(lesser))) = (&mut greater, &lesser) {
        greater.always_fails |= greater.is_a_warning() && !lesser.is_a_warning();
    }
    greater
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
    use crate::model::{Exception, NOBODY, breaks};

    #[test]
    fn a_warning_never_hides_a_failure_nor_a_pass_what_was_not_observed() {
        let failure = Stop::violation("status", 202, 200);
        let rising = [
            Err(Stop::skip("no token")),
            Ok(()),
            Err(Stop::inconclusive("silence")),
            Err(failure
                .clone()
                .under(Exception::new("it is late", NOBODY).only_warns("It may be slow."))),
            Err(failure),
        ];
        for [lesser, greater] in rising.array_windows() {
            assert_eq!(worst([lesser.clone(), greater.clone()]), *greater);
            assert_eq!(worst([greater.clone(), lesser.clone()]), *greater);
        }
    }

    #[test]
    fn a_harmless_failure_hides_no_warning_that_hurts_and_still_fails() {
        let finding =
            |exception| Err(Stop::violation("`name`", "a string", "null").under(exception));
        let hurts =
            Exception::new("it is null", breaks("Clients fail.", "")).only_warns("It is common.");
        let joined = worst([finding(Exception::new("it is odd", NOBODY)), finding(hurts)]);
        assert_eq!(
            severity(&joined),
            Severity::Violated {
                impact: Impact::Breaks,
                fails: true
            }
        );
    }

    #[test]
    fn values_come_only_if_every_probe_gave_one() {
        assert_eq!(all([Ok(1), Ok(2)]), Ok(vec![1, 2]));
        assert_eq!(all([Ok(1), Err(Stop::skip("why"))]), Err(Stop::skip("why")));
    }
}
