//! Holds the impact of each finding to what real clients do with the same server.

use std::fmt::Write;

use conformance::suites::MCP;
use conformance::{Consequence, Evidence, Impact, Transport};

use crate::evidence;
use crate::proof::Run;

fn consequences(run: &Run) -> impl Iterator<Item = (&'static str, Consequence)> {
    let results = run.report.cases.iter();
    results.filter_map(|result| Some((result.id, result.consequence?)))
}

pub fn assert_impacts_follow_the_evidence(runs: &[Run]) {
    let mut wrong = String::new();
    let mut shown = Vec::new();
    for run in runs {
        let (name, breaks_a_client) = (
            run.mutant.name,
            !evidence::broken_by(&run.mutant).is_empty(),
        );
        let worst = consequences(run).map(|(_, it)| it.impact).max();
        if breaks_a_client && worst <= Some(Impact::Letter) {
            writeln!(wrong, "{name} breaks a client, but its impact is {worst:?}").unwrap();
        }
        for (id, consequence) in
            consequences(run).filter(|(_, it)| it.evidence == Evidence::RealClients)
        {
            match breaks_a_client {
                true => shown.push(consequence),
                false => writeln!(
                    wrong,
                    "{id} says that clients fail on {name}, and none does"
                )
                .unwrap(),
            }
        }
    }
    for case in MCP
        .cases()
        .filter(|case| case.requirement.only_over != Some(Transport::Stdio))
    {
        for consequence in case.requirement.consequences() {
            if consequence.evidence == Evidence::RealClients && !shown.contains(&consequence) {
                writeln!(
                    wrong,
                    "no mutant shows, for {}, that {}",
                    case.id, consequence.hurts
                )
                .unwrap();
            }
        }
    }
    assert!(wrong.is_empty(), "{wrong}");
}

#[test]
fn whatever_hurts_has_a_fix_and_whatever_breaks_has_a_test_or_a_report() {
    for case in MCP.cases() {
        for Consequence {
            impact,
            fix,
            evidence,
            clients,
            ..
        } in case.requirement.consequences()
        {
            let is_shown_by_others = matches!(
                evidence,
                Evidence::RealClients | Evidence::Report(_) | Evidence::Limit { .. }
            );
            assert!(
                impact == Impact::Letter || !fix.is_empty(),
                "{} has no fix",
                case.id
            );
            assert!(
                impact != Impact::Breaks || is_shown_by_others,
                "{} has no evidence",
                case.id
            );
            assert!(
                clients.is_empty() || is_shown_by_others,
                "{} names clients on no evidence",
                case.id
            );
        }
    }
}
