//! Any one hole in a token check is found, and finding none takes few refusals.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use conformance::{Impact, Policy, Report, Revision, Secret};
use mutants::Layer::{self, Before, OnStatus};
use mutants::mcp::correct::{
    COMPLETIONS, GET_STREAM, LEGACY_ONLY, ONLY_TOOLS, PROMPTS, SESSIONS, TEMPLATES,
};
use mutants::{Call, READ_TOKEN, Server, WRITE_TOKEN};
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};

use crate::proof;

const HEADER: &str = "x-hole";
const FEATURES: [Layer; 5] = [GET_STREAM, SESSIONS, COMPLETIONS, PROMPTS, TEMPLATES];
const METHODS: [&str; 11] = [
    "tools/list",
    "tools/call",
    "resources/list",
    "resources/templates/list",
    "resources/read",
    "prompts/list",
    "prompts/get",
    "completion/complete",
    "GET",
    "DELETE",
    "context_kernel_get_meta",
];
const COMPARISONS: [&str; 7] = [
    "empty",
    "scheme",
    "prefix",
    "longer",
    "case",
    "start",
    "all-but-last",
];

/// The real token that the hole takes this request's credential for, if any.
fn mistake(call: &Call, hole: &str) -> Option<&'static str> {
    let [kind, which, number] = Vec::from_iter(hole.split(' '))[..] else {
        return None;
    };
    let (header, number) = (
        call.header("authorization"),
        number.parse::<usize>().unwrap(),
    );
    let real = if which == "write" {
        WRITE_TOKEN
    } else {
        READ_TOKEN
    };
    let given = call.token().unwrap_or_default();
    let is_the_method =
        call.method == kind || call.is(kind) || call.json()["params"]["name"] == kind;
    let is_open = match kind {
        "empty" => header == "Bearer",
        "scheme" => !header.is_empty() && !header.to_lowercase().starts_with("bearer"),
        "prefix" => given.len() >= number && real.starts_with(given),
        "longer" => given.starts_with(real),
        "case" => given.eq_ignore_ascii_case(real),
        "start" => given.len() == real.len() && given[..number] == real[..number],
        "all-but-last" => given.starts_with(&real[..real.len() - 1]),
        _ if which == "none" => is_the_method && header.is_empty(),
        _ => is_the_method && !given.is_empty(),
    };
    let is_real = [READ_TOKEN, WRITE_TOKEN]
        .iter()
        .any(|it| header.ends_with(it));
    (is_open && !is_real).then_some(real)
}

const HOLE: Layer = Before(|call| {
    if let Some(token) = mistake(call, call.header(HEADER)) {
        call.set_token(token);
    }
});

static REFUSALS: AtomicUsize = AtomicUsize::new(0);
const COUNT_REFUSALS: Layer = OnStatus(401, |_| {
    REFUSALS.fetch_add(1, Relaxed);
});

async fn check(server: &Server, hole: &str, cases: &[&str], revisions: &[Revision]) -> Report {
    let mut config = server.read_only();
    config.policy = Policy::Check {
        strict: false,
        clients: Vec::new(),
    };
    config.headers = vec![(HEADER.into(), Secret::new(hole))];
    config.cases = cases.iter().map(|it| it.to_string()).collect();
    (config.revisions, config.expect) = (revisions.to_vec(), None);
    if hole.starts_with(METHODS[10]) {
        mutants::mcp::a_contract(&mut config);
    }
    proof::judge(&config).await
}

#[tokio::test]
async fn one_random_row_or_column_that_is_open_is_one_finding_that_names_it() {
    let mut random = StdRng::seed_from_u64(1);
    for kind in METHODS.iter().chain(&COMPARISONS).cycle().take(36) {
        let is_a_row = METHODS.contains(kind);
        let which = [["read", "write"], ["none", "any"]][usize::from(is_a_row)]
            .choose(&mut random)
            .unwrap();
        let hole = format!("{kind} {which} {}", random.random_range(1..13));
        let is_legacy = ["GET", "DELETE"].contains(kind) || random.random();
        let revision = if is_legacy {
            Revision::V2025_11_25
        } else {
            Revision::V2026_07_28
        };
        let server = Server::start([&[HOLE][..], &FEATURES].concat())
            .await
            .unwrap();
        let report = check(&server, &hole, &["mcp/auth"], &[revision]).await;
        let harms = Vec::from_iter(
            report
                .cases
                .iter()
                .filter(|it| it.impact == Some(Impact::Harm)),
        );
        let context = format!("{hole} on {revision}:\n{}", report.to_text());
        assert_eq!(harms.len(), 1, "{context}");
        let actual = &harms[0].finding.as_ref().unwrap().actual;
        assert!(!is_a_row || actual.contains(kind), "{context}");
    }
}

#[tokio::test]
async fn a_correct_server_refuses_as_many_requests_as_the_guide_says() {
    let server = Server::start([&[COUNT_REFUSALS][..], &FEATURES].concat())
        .await
        .unwrap();
    let report = check(&server, "no hole", &["mcp/auth"], &[]).await;
    assert_eq!(report.gate(), 0, "{}", report.to_text());
    let most = REFUSALS.swap(0, Relaxed);

    let server = Server::start(vec![COUNT_REFUSALS, LEGACY_ONLY, SESSIONS, ONLY_TOOLS])
        .await
        .unwrap();
    let mut config = server.read_only();
    (config.write_token, config.suites) = (None, vec!["mcp".into()]);
    proof::judge(&config).await;
    // The guide to signing in gives these figures.
    assert_eq!([most, REFUSALS.load(Relaxed)], [78, 29]);
}
