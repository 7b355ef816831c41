//! One observation is not a verdict, where an outage could explain it. This decides when a case
//! that only reads has been run often enough.

use crate::engine::{Case, Target};
use crate::model::{Finding, Impact, Outcome, Severity, Stop, severity};

/// Room to see a finding twice, though one run met trouble and another missed it.
const MAX_ROUNDS: usize = 4;

/// One run of a case.
pub(super) struct Round {
    pub(super) target: Target,
    pub(super) outcome: Outcome,
    /// No request of any case met passing trouble meanwhile.
    pub(super) was_calm: bool,
}

impl Round {
    pub(super) fn finding(&self) -> Option<&Finding> {
        self.outcome.as_ref().err()?.finding()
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

    pub(super) fn needs_another(&self) -> bool {
        self.decisive().is_none() && self.rounds.len() < MAX_ROUNDS
    }

    /// Whether an earlier round has given the server's store its time to settle.
    pub(super) fn has_settled(&self) -> bool {
        self.rounds
            .last()
            .is_some_and(|last| !last.target.is_in_doubt())
    }

    pub(super) fn awaits_confirming_a_blocker(&self) -> bool {
        let mut findings = self.rounds.iter().filter_map(Round::finding);
        self.needs_another()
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

    fn decisive(&self) -> Option<usize> {
        let (last, latest) = (self.rounds.len().checked_sub(1)?, self.rounds.last()?);
        if !self.case.effect.can_be_repeated() {
            return Some(last);
        }
        let findings = || self.rounds.iter().filter_map(Round::finding);
        if findings().next().is_none() {
            let is_in_doubt = latest.is_inconclusive() || latest.target.is_in_doubt();
            return (last > 0 || !is_in_doubt).then_some(last);
        }
        let requirement = &self.case.requirement;
        let is_confirmed = |round: &Round| {
            let Some(finding) = round.finding() else {
                return false;
            };
            let exception = requirement.exception_for(finding);
            let alike = findings().filter(|other| requirement.exception_for(other) == exception);
            let consequence = requirement.consequence_of(finding);
            // What blocks a release is seen twice, however calm the server was.
            let is_plain = consequence.impact < Impact::Breaks
                && round.was_calm
                && !round.target.is_in_doubt();
            alike.count() > 1 || consequence.needs_no_repeat || is_plain
        };
        let confirmed = self.rounds.iter().rposition(is_confirmed);
        let is_refuted = self.rounds.iter().filter(|round| round.is_clean()).count() > 1;
        confirmed.or_else(|| {
            self.rounds
                .iter()
                .rposition(Round::is_clean)
                .filter(|_| is_refuted)
        })
    }
}
