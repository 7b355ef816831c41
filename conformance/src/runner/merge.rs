//! One flaw is one finding, and merging never hides a second flaw.

use super::confirm::Round;
use super::plan::Job;
use crate::history::{History, Observation};
use crate::model::{Finding, Stop};

/// Turns a finding into a skip where another case has reported the same flaw.
pub(super) fn report_each_flaw_once(history: &History, ended: &mut [(Job<'_>, Round)]) {
    let findings = ended
        .iter()
        .filter_map(|(job, round)| Some((*job, round.finding()?.clone())));
    let mut findings: Vec<_> = findings.collect();
    for (job, round) in ended
        .iter()
        .filter(|(job, _)| job.case.requirement.is_for_each_tool)
    {
        let parts = round.target.parts.borrow();
        findings.extend(
            parts
                .iter()
                .filter_map(|it| Some((*job, it.outcome.as_ref().err()?.finding()?.clone()))),
        );
    }
    for (job, round) in ended {
        let speaker = |own: &Finding| {
            let mut others = findings
                .iter()
                .filter(|(other, _)| other.case.id != job.case.id);
            let found = others.find(|(other, theirs)| speaks_for((other, theirs), (job, own)));
            found.map(|(other, _)| other.case.id)
        };
        let Some(id) = round.finding().and_then(speaker) else {
            continue;
        };
        let is_another = |seen: &Observation| {
            let finding = seen.outcome.as_ref().err().and_then(Stop::finding);
            finding.is_some_and(|finding| speaker(finding).is_none())
        };
        let seen = history.observations.of((job.case.id, job.revision));
        round.outcome = match seen.into_iter().find(is_another) {
            Some(another) => {
                round.target.shown.replace(another.exchanges);
                another.outcome
            }
            None => Err(Stop::skip(format!("the flaw is the one that {id} reports"))),
        };
    }
}

fn speaks_for((other, theirs): (&Job<'_>, &Finding), (job, own): (&Job<'_>, &Finding)) -> bool {
    let (their_rule, own_rule) = (&other.case.requirement, &job.case.requirement);
    let exceptions = own_rule
        .exception_for(own)
        .zip(their_rule.exception_for(theirs));
    let is_named = exceptions.is_some_and(|(own, theirs)| {
        own.reported_by == Some(other.case.id) && own.when == theirs.when
    });
    let is_narrower = own_rule.is_catch_all
        && other.revision == job.revision
        && own.flaw == theirs.flaw
        && their_rule.consequence_of(theirs).impact >= own_rule.consequence_of(own).impact;
    is_named || is_narrower
}
