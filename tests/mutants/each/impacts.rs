//! Holds the impact of each finding to what real clients do with the same server.

use conformance::suites::MCP;
use conformance::{Consequence, Evidence, Impact, Report, TransportKind};
use mutants::mcp::correct::OAUTH;
use mutants::oauth::GRANTS;
use mutants::{Mutant, Scope, Server};

use crate::real_clients::breaks_a_client;
use crate::{findings, run};

fn consequences(report: &Report) -> impl Iterator<Item = (&'static str, Consequence)> {
    let results = report.cases.iter();
    results.filter_map(|result| Some((result.id, result.consequence?)))
}

pub fn assert_follow_the_clients(mutant: &Mutant, report: &Report) {
    match breaks_a_client(mutant) {
        Some(true) => {
            let worst = consequences(report).map(|(_, it)| it.impact).max();
            assert!(
                worst > Some(Impact::Letter),
                "it breaks a client, but its impact is {worst:?}"
            );
        }
        Some(false) => {
            let claim = consequences(report).find(|(_, it)| it.evidence == Evidence::RealClients);
            assert_eq!(
                claim.map(|(id, _)| id),
                None,
                "that case says that clients fail, and none does"
            );
        }
        // It is of another suite, or else its family's test with the real clients asks for its row.
        None => {}
    }
}

pub fn each_claim_about_clients_is_shown() {
    let mut shown = Vec::new();
    for mutant in mutants::mcp::MUTANTS.concat() {
        if breaks_a_client(&mutant) == Some(true) {
            let report = run::report_on(&mutant, mutant.only_in.unwrap_or(Scope::WholeSuite));
            shown.extend(consequences(&report).map(|(_, it)| it));
        }
    }
    let mut unshown = Vec::new();
    for case in MCP
        .cases()
        .filter(|case| case.requirement.only_over != Some(TransportKind::Stdio))
    {
        for claim in case.requirement.consequences() {
            if claim.evidence == Evidence::RealClients && !shown.contains(&claim) {
                unshown.push((case.id, claim.hurts));
            }
        }
    }
    assert!(unshown.is_empty(), "no mutant shows {unshown:#?}");
}

#[tokio::main]
pub async fn oauth_impacts_follow_the_typescript_client() {
    let mutants = mutants::oauth::ALL.concat();
    let mut client = sdk_servers::node("clients/sign-in.ts").unwrap();
    for layers in mutants
        .iter()
        .map(Mutant::layers)
        .chain([vec![GRANTS, OAUTH]])
    {
        client.arg(Server::start(layers).await.unwrap().url);
    }
    let failures: Vec<[Option<String>; 2]> =
        serde_json::from_str(&xtask::output_of(&mut client).unwrap()).unwrap();
    let broken = Vec::from_iter(failures.iter().map(|it| it.iter().any(Option::is_some)));
    assert_eq!(
        broken.last(),
        Some(&false),
        "the client fails on the correct server"
    );

    let findings = findings::read();
    for (mutant, is_broken) in mutants.iter().zip(broken) {
        let ours = findings.iter().filter(|it| it.mutant == mutant.name);
        let impacts = Vec::from_iter(ours.map(|it| it.impact.as_str()));
        let is_fair = match is_broken {
            true => impacts.iter().any(|impact| *impact != "letter"),
            false => !impacts.contains(&"breaks"),
        };
        assert!(is_fair, "{} has {impacts:?}", mutant.name);
    }
}
