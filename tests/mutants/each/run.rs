//! One run of the harness against one mutant.

use conformance::Report;
use conformance::report::Verdict;
use faithful_kv::Operation;
use mutants::{Mutant, Scope, Server, judge};

use crate::{findings, impacts};

#[tokio::main(flavor = "current_thread")]
pub async fn report_on(mutant: &Mutant, scope: Scope) -> Report {
    let server = Server::start(mutant.layers()).await.unwrap();
    let mut config = server.full_access();
    mutant.configure(scope, &mut config);
    let before = writes(&server);
    let report = judge(&config).await;
    assert!(
        config.allow_writes || writes(&server) == before,
        "a read-only run stored something"
    );
    report
}

/// Some mutants store past the core, so the journal's keys are counted as well as the puts.
fn writes(server: &Server) -> usize {
    let puts = server.kv.operations().into_iter();
    let keys = server.kv.contents().into_keys();
    puts.filter(|operation| matches!(operation, Operation::Put(_)))
        .count()
        + keys.filter(|key| key.starts_with("journal:")).count()
}

/// A failure or a warning comes only from a case's own assertion, so it also shows that the run happened.
pub fn assert_is_caught(mutant: &Mutant, scope: Scope) {
    let report = report_on(mutant, scope);
    for id in mutant.caught_by {
        let results = report.cases.iter().filter(|case| case.id == *id);
        let seen = Vec::from_iter(results.map(|case| (case.outcome, &case.reason)));
        assert!(
            seen.iter()
                .any(|it| matches!(it.0, Verdict::Fail | Verdict::Warn)),
            "{id} missed it: {seen:?}\n{}",
            report.to_text()
        );
    }
    findings::assert_are_recorded(mutant, scope, &report);
    if scope == Scope::WholeSuite || mutant.only_in.is_some() {
        impacts::assert_follow_the_clients(mutant, &report);
    }
}
