//! One observation is not a verdict: decides when a case that only reads has been run often enough.

use crate::engine::{Attempt, Case, Effect, Target};
use crate::model::{Finding, Impact, Outcome, Severity, Stop, severity};

/// Room to see a finding twice, though one run met trouble and another missed it.
const MAX_ROUNDS: usize = 4;

/// One run of a case.
pub(super) struct Round {
    pub(super) target: Target,
    pub(super) outcome: Outcome,
}

impl Round {
    fn finding(&self) -> Option<&Finding> {
        match &self.outcome {
            Err(Stop::Violation(finding)) => Some(finding),
            _ => None,
        }
    }

    fn is_inconclusive(&self) -> bool {
        severity(&self.outcome) == Severity::Inconclusive
    }

    fn is_clean(&self) -> bool {
        severity(&self.outcome) <= Severity::Passed
    }
}

/// All the runs of one case on one revision.
pub(super) struct Rounds {
    case: &'static Case,
    rounds: Vec<Round>,
}

impl Rounds {
    pub(super) fn new(case: &'static Case) -> Self {
        Self {
            case,
            rounds: Vec::new(),
        }
    }

    pub(super) fn push(&mut self, round: Round) {
        self.rounds.push(round);
    }

    /// The run that is still needed, if any.
    pub(super) fn next(&self) -> Option<Attempt> {
        match self.rounds.last() {
            None if self.can_repeat() => Some(Attempt::First),
            None => Some(Attempt::Only),
            Some(_) if self.decisive().is_some() || self.rounds.len() == MAX_ROUNDS => None,
            Some(last) if last.target.marks.get().met_trouble => Some(Attempt::AfterTrouble),
            Some(_) => Some(Attempt::Confirming),
        }
    }

    pub(super) fn awaits_confirming_a_blocker(&self) -> bool {
        let mut findings = self.rounds.iter().filter_map(Round::finding);
        self.next().is_some()
            && findings.any(|it| self.case.requirement.consequence_of(it).impact >= Impact::Breaks)
    }

    /// The round that stands for them all, and whether a finding was dropped for it.
    pub(super) fn conclude(mut self) -> Option<(Round, bool)> {
        let has_finding = self.rounds.iter().any(|round| round.finding().is_some());
        let place = self
            .decisive()
            .or_else(|| self.rounds.iter().rposition(Round::is_inconclusive));
        let round = match place {
            Some(place) => self.rounds.swap_remove(place),
            None => Round {
                outcome: Err(Stop::inconclusive(
                    "the server answered differently each time",
                )),
                ..self.rounds.pop()?
            },
        };
        let was_dropped = has_finding && round.is_clean();
        Some((round, was_dropped))
    }

    fn can_repeat(&self) -> bool {
        matches!(
            self.case.effect,
            Effect::Reads | Effect::Disturbs | Effect::Observes
        )
    }

    fn decisive(&self) -> Option<usize> {
        let (last, latest) = (self.rounds.len().checked_sub(1)?, self.rounds.last()?);
        if !self.can_repeat() {
            return Some(last);
        }
        let findings = || self.rounds.iter().filter_map(Round::finding);
        if findings().next().is_none() {
            let is_in_doubt = latest.is_inconclusive() || latest.target.marks.get().met_trouble;
            return (last > 0 || !is_in_doubt).then_some(last);
        }
        let requirement = &self.case.requirement;
        let is_confirmed = |finding: &Finding| {
            let exception = requirement.exception_for(finding);
            let alike = findings().filter(|other| requirement.exception_for(other) == exception);
            alike.count() > 1 || requirement.consequence_of(finding).needs_no_repeat
        };
        let confirmed = self
            .rounds
            .iter()
            .rposition(|round| round.finding().is_some_and(is_confirmed));
        let is_refuted = self.rounds.iter().filter(|round| round.is_clean()).count() > 1;
        confirmed.or_else(|| {
            self.rounds
                .iter()
                .rposition(Round::is_clean)
                .filter(|_| is_refuted)
        })
    }
}
