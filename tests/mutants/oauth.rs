//! Every case of the `oauth` suite catches a mutant, and passes on a correct server.

use std::collections::BTreeSet;
use std::time::Duration;

use conformance::report::Verdict;
use conformance::suites::OAUTH as SUITE;
use conformance::{Config, Policy, Report, Revision};
use mutants::mcp::correct::{OAUTH, SESSIONS};
use mutants::oauth::variants::{DELETABLE_CLIENTS, LIKE_AUTH0, USABLE};
use mutants::oauth::{ALL, FIVE_SECOND_LIVES, GRANTS, SHORT_LIVES, as_a_machine, signing_in};
use mutants::{Layer, Server};
use serde_json::json;

use crate::proof;

async fn passes(layers: &[Layer], adjust: fn(&mut Config)) -> BTreeSet<&'static str> {
    let report = proof::judge_layers(layers, |config| {
        config.suites = vec!["mcp".into(), "oauth".into()];
        adjust(config);
    })
    .await;
    proof::assert_clean(&report);
    let passes = report
        .cases
        .iter()
        .filter(|case| case.outcome == Verdict::Pass);
    passes.map(|case| case.id).collect()
}

#[tokio::test]
async fn a_correct_server_passes_every_case_though_its_tokens_run_out() {
    let mut passed = passes(&[FIVE_SECOND_LIVES, GRANTS, OAUTH, SESSIONS], |config| {
        signing_in(config);
        config.settle = Duration::from_secs(5);
    })
    .await;
    assert!(passed.contains("mcp/auth/wrong-token"));
    passed.extend(passes(&[GRANTS, OAUTH], as_a_machine).await);
    let others = SUITE
        .cases()
        .map(|case| case.id)
        .filter(|id| !passed.contains(id));
    assert_eq!(Vec::from_iter(others), [""; 0]);
}

#[tokio::test]
async fn a_token_that_runs_out_under_the_real_client_is_no_finding() {
    let slow_to_start = Layer::Around(|call, next| {
        Box::pin(async move {
            let is_slow = call.is("notifications/initialized");
            let answer = next.run(call).await;
            if is_slow {
                tokio::time::sleep(Duration::from_millis(1200)).await;
            }
            answer
        })
    });
    let layers = [slow_to_start, SHORT_LIVES, GRANTS, OAUTH];
    let report = proof::judge_layers(&layers, |config| {
        signing_in(config);
        config.revisions = vec![Revision::V2025_11_25];
        config.cases = vec!["mcp/interop/list-tools".into()];
    })
    .await;
    let outcomes = Vec::from_iter(report.cases.iter().map(|case| case.outcome));
    assert_eq!(outcomes, [Verdict::Inconclusive], "{}", report.to_text());
}

#[tokio::test]
async fn a_server_for_machines_alone_is_not_faulted_for_that() {
    let no_code_flow = Layer::OnStatus(200, |answer| {
        if answer.json()["issuer"].is_string() {
            let [issuer, endpoint] =
                ["issuer", "token_endpoint"].map(|name| answer.json()[name].take());
            answer.edit(|metadata| *metadata = json!({"issuer": issuer, "token_endpoint": endpoint, "grant_types_supported": ["client_credentials"]}));
        }
    });
    let layers = [no_code_flow, GRANTS, OAUTH];
    assert!(
        passes(&layers, as_a_machine)
            .await
            .contains("oauth/sign-in/token")
    );
    let error = proof::judge_layers(&layers, signing_in)
        .await
        .error
        .unwrap();
    assert!(error.contains("Pass --grant client-credentials"), "{error}");
}

#[tokio::test]
async fn one_outage_at_any_step_of_a_sign_in_is_no_finding() {
    let fails_once = Layer::Around(|call, next| {
        let is_first = call.uri.path() != "/authorize" && next.count(call.uri.path()) == 0;
        match is_first {
            true => Box::pin(async { mutants::Answer::new(500) }),
            false => next.run(call),
        }
    });
    let layers = [fails_once, GRANTS, OAUTH];
    let report = proof::judge_layers(&layers, |config| {
        signing_in(config);
        config.cases = vec!["oauth/sign-in".into()];
    });
    proof::assert_clean(&report.await);
}

#[tokio::test]
async fn show_content_shows_no_code_and_no_token() {
    let server = Server::start(vec![
        ALL[0]
            .iter()
            .find(|it| it.name == "code_is_never_spent")
            .unwrap()
            .fault,
        GRANTS,
        OAUTH,
    ]);
    let mut config = server.await.unwrap().read_only();
    signing_in(&mut config);
    (config.cases, config.show_content) = (vec!["oauth/code".into()], true);
    // This also looks for leaks.
    assert_eq!(proof::judge(&config).await.gate(), 1);
}

async fn read_only_check(server: &Server, adjust: impl FnOnce(&mut Config)) -> Report {
    let mut config = server.read_only();
    signing_in(&mut config);
    config.cases = [
        "mcp/auth",
        "mcp/oauth",
        "mcp/interop/connect",
        "oauth/sign-in",
    ]
    .map(Into::into)
    .into();
    config.revisions = vec![Revision::V2025_11_25];
    config.policy = Policy::Check {
        strict: false,
        clients: Vec::new(),
    };
    adjust(&mut config);
    config.allow_writes = false;
    proof::judge(&config).await
}

#[tokio::test]
async fn what_the_official_clients_can_use_does_not_block() {
    for (name, over, under) in USABLE {
        let server = Server::start([&[*over, GRANTS], *under].concat())
            .await
            .unwrap();
        let report = read_only_check(&server, |_| {}).await;
        assert_eq!(report.gate(), 0, "{name}: {}", report.to_text());
    }
}

#[tokio::test]
async fn a_providers_defaults_are_not_blamed_on_the_server() {
    let server = Server::start(vec![LIKE_AUTH0, GRANTS, OAUTH])
        .await
        .unwrap();
    for (adjust, cure) in [
        (signing_in as fn(&mut Config), "MCP_CLIENT_ID"),
        (as_a_machine, "--audience"),
    ] {
        let report = read_only_check(&server, adjust).await;
        assert!(
            report.gate() == 3 && report.to_text().contains(cure),
            "{}",
            report.to_text()
        );
    }
    let report = read_only_check(&server, |config| {
        as_a_machine(config);
        config.oauth.as_mut().unwrap().audience = Some("fake-api".into());
    });
    assert_eq!(report.await.gate(), 0);
}

#[tokio::test]
async fn three_runs_leave_one_client_behind_or_none() {
    let folder = tempfile::tempdir().unwrap();
    for (layers, expected) in [
        (vec![GRANTS, OAUTH], [1, 0]),
        (vec![DELETABLE_CLIENTS, GRANTS, OAUTH], [3, 3]),
    ] {
        let server = Server::start(layers).await.unwrap();
        for _ in 0..3 {
            let keep = |config: &mut Config| {
                config.oauth.as_mut().unwrap().saved_grants = Some(folder.path().into())
            };
            assert_eq!(read_only_check(&server, keep).await.gate(), 0);
        }
        let count = |start| {
            server
                .kv
                .contents()
                .keys()
                .filter(|it| it.starts_with(start))
                .count()
        };
        assert_eq!(["registered ", "deleted "].map(count), expected);
    }
}

#[tokio::test]
async fn a_kept_client_that_the_server_has_forgotten_is_no_finding() {
    let forgets = Layer::Around(|call, next| {
        if call.is("initialize") && call.token().is_none() {
            next.remember("client-0", |client| client["redirect_uris"].take());
        }
        next.run(call)
    });
    let (folder, server) = (
        tempfile::tempdir().unwrap(),
        Server::start(vec![forgets, GRANTS, OAUTH]).await.unwrap(),
    );
    for _ in 0..2 {
        let keep = |config: &mut Config| {
            config.oauth.as_mut().unwrap().saved_grants = Some(folder.path().into())
        };
        assert_eq!(read_only_check(&server, keep).await.gate(), 0);
    }
    assert!(server.kv.value("registered client-1").is_some());
}
