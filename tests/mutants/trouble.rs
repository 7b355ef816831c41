//! One piece of trouble, at any request, neither reddens a correct server nor clears a faulty one.
//!
//! The runs are seeded. To explore, set `TROUBLE_SEED`, and `TROUBLE_RUNS` for each kind of trouble.

use std::collections::BTreeSet;
use std::env;
use std::time::Duration;

use conformance::report::Verdict;
use conformance::{Impact, Policy, Report, Revision, Secret};
use futures::{StreamExt, stream};
use mutants::mcp::correct::{SESSIONS, SSE};
use mutants::trouble::{HEADER, Kind, REQUESTS, TROUBLE};
use mutants::{Layer, Server};
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};

use crate::proof;

/// Each fault is caught by one of these cases, and most of them by a single request.
const FAULTS: [&str; 6] = [
    "mcp/auth/wrong-token",
    "mcp/caching/ttl",
    "mcp/jsonrpc/response-id",
    "mcp/resources/templates-list",
    "kernel/auth/reader-lists-journal",
    "kernel/auth/reader-appends",
];
const RUNS_AT_ONCE: usize = 4;

fn setting(name: &str, default: u64) -> u64 {
    env::var(name).map_or(default, |value| value.parse().unwrap())
}

/// The report, and how many requests the run made.
async fn check(layers: &[Layer], kind: Kind, at: u64, allow_writes: bool) -> (Report, u64) {
    let server = Server::start([&[TROUBLE], layers].concat()).await.unwrap();
    let mut config = server.read_only();
    config.policy = Policy::Check {
        strict: false,
        clients: Vec::new(),
    };
    config.allow_writes = allow_writes;
    config.headers = vec![(HEADER.into(), Secret::new(kind.at(at)))];
    config.revisions = vec![Revision::V2025_11_25, Revision::V2026_07_28];
    config.settle = Duration::from_secs(if kind == Kind::RateLimit { 1 } else { 0 });
    if kind == Kind::Silence {
        config.timeout = Duration::from_secs(5);
    }
    let report = proof::judge(&config).await;
    (report, server.kv.value(REQUESTS).unwrap().parse().unwrap())
}

/// For each kind, some requests of a run. Discovery is a few in hundreds, so it gets a share.
fn places(random: &mut StdRng, requests: u64, runs: u64) -> Vec<(Kind, u64)> {
    let runs = setting("TROUBLE_RUNS", runs);
    let kinds = Kind::ALL.into_iter().filter(|kind| *kind != Kind::Nothing);
    let runs = kinds.flat_map(|kind| (0..runs).map(move |_| kind));
    runs.map(|kind| {
        let end = if random.random_ratio(1, 4) {
            10
        } else {
            requests
        };
        (kind, random.random_range(0..end))
    })
    .collect()
}

/// The passes of the cases that could block.
fn cleared(report: &Report) -> BTreeSet<(&str, Option<Revision>)> {
    let could_block = |impact| impact >= Impact::Breaks;
    let results = report.cases.iter().filter(|result| {
        result.outcome == Verdict::Pass
            && result
                .requirement
                .consequences()
                .any(|it| could_block(it.impact))
    });
    results.map(|result| (result.id, result.revision)).collect()
}

#[tokio::test]
async fn a_correct_server_is_never_red_and_is_green_only_if_all_was_tested() {
    trouble_a_correct_server(1).await;
}

async fn trouble_a_correct_server(runs: u64) {
    let layers = [SESSIONS, SSE];
    let (calm, requests) = check(&layers, Kind::Nothing, 0, false).await;
    assert_eq!(calm.gate(), 0, "{}", calm.to_text());

    let mut random = StdRng::seed_from_u64(setting("TROUBLE_SEED", 1));
    let runs = stream::iter(places(&mut random, requests, runs)).map(async |(kind, at)| {
        let (report, _) = check(&layers, kind, at, false).await;
        let context = format!("{kind:?} at request {at}:\n{}", report.to_text());
        assert!(
            report.cases.iter().all(|result| result.finding.is_none()),
            "{context}"
        );
        if kind == Kind::TokensExpire && report.gate() != 0 {
            let cause = report.interruption.as_ref().or(report.error.as_ref());
            assert!(
                report.gate() == 3 && cause.is_some_and(|it| it.contains("token")),
                "{context}"
            );
            return;
        }
        // No write is sent here, so all other trouble can be ridden out.
        assert_eq!(report.gate(), 0, "{context}");
        assert_eq!(report.revisions, calm.revisions, "{context}");
        let (wanted, got) = (cleared(&calm), cleared(&report));
        assert_eq!(
            Vec::from_iter(wanted.difference(&got)),
            [&("", None); 0],
            "{context}"
        );
    });
    runs.buffer_unordered(RUNS_AT_ONCE).collect::<()>().await;
}

mod evidence {
    use super::*;

    #[tokio::test]
    async fn trouble_at_a_write_is_no_finding() {
        let (_, reads) = check(&[], Kind::Nothing, 0, false).await;
        let (calm, requests) = check(&[], Kind::Nothing, 0, true).await;
        assert_eq!(calm.gate(), 0, "{}", calm.to_text());

        let mut random = StdRng::seed_from_u64(setting("TROUBLE_SEED", 1));
        let places = places(&mut random, requests - reads, 2)
            .into_iter()
            .step_by(2);
        let runs = stream::iter(places).map(async |(kind, at)| {
            // The writes follow all the reads but the few that disturb.
            let at = reads + at - 40;
            let (report, _) = check(&[], kind, at, true).await;
            let context = format!("{kind:?} at request {at}:\n{}", report.to_text());
            let is_whole = cleared(&report) == cleared(&calm);
            assert!(
                report.gate() == 3 || (report.gate() == 0 && is_whole),
                "{context}"
            );
        });
        runs.buffer_unordered(RUNS_AT_ONCE).collect::<()>().await;
    }

    #[tokio::test]
    async fn a_faulty_server_is_never_green() {
        let mutants = [
            mutants::mcp::MUTANTS.concat(),
            mutants::kernel::MUTANTS.concat(),
        ]
        .concat();
        let faults = FAULTS.map(|id| {
            *mutants
                .iter()
                .find(|it| it.caught_by.contains(&id))
                .unwrap()
        });
        let (_, requests) = check(&[SESSIONS], Kind::Nothing, 0, false).await;

        let mut random = StdRng::seed_from_u64(setting("TROUBLE_SEED", 1));
        let places = places(&mut random, requests, 2).into_iter();
        let runs = stream::iter(places.map(|place| (place, faults.choose(&mut random).unwrap())));
        let runs = runs.map(async |((kind, at), mutant)| {
            let layers = [vec![SESSIONS], mutant.layers()].concat();
            let writes = mutant.caught_by.contains(&"kernel/auth/reader-appends");
            let (report, _) = check(&layers, kind, at, writes).await;
            let may_be_unobserved = writes || kind == Kind::TokensExpire;
            assert!(
                report.gate() == 1 || (report.gate() == 3 && may_be_unobserved),
                "{} with {kind:?} at request {at}:\n{}",
                mutant.name,
                report.to_text()
            );
        });
        runs.buffer_unordered(RUNS_AT_ONCE).collect::<()>().await;
    }

    #[tokio::test]
    async fn a_correct_server_is_never_red_in_more_runs() {
        trouble_a_correct_server(2).await;
    }
}
