//! `./just deploy`.

use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::thread;
use std::time::Duration;

use kernel_worker::keys;
use xtask::Kernel;

use crate::checkout::Checkout;
use crate::cloudflare::{Cloudflare, Map, Worker};
use crate::push::{deployed, map};

/// The whole suites are run by the test of `conform`.
const FEW_CASES: &str =
    "-- --settle 2s --case kernel/staleness/expected-* --case kernel/auth/no-token";

struct Owner {
    checkout: Checkout,
    cloudflare: Cloudflare,
    url: String,
}

impl Owner {
    fn new() -> Self {
        let cloudflare = Cloudflare::start();
        let checkout = Checkout::new(&cloudflare);
        checkout.write_section("profile", "First words.\n");
        // Without --url the smoke test would go to workers.dev.
        let url = cloudflare.open_production();
        Self {
            checkout,
            cloudflare,
            url,
        }
    }

    fn words(&self, flags: &str) -> String {
        format!("deploy --url {}{flags} {FEW_CASES}", self.url)
    }

    #[track_caller]
    fn deploy(&self, flags: &str, code: i32, phrases: &[&str]) -> String {
        self.checkout.run(&self.words(flags), code, phrases)
    }

    fn worker(&self) -> Worker {
        self.cloudflare.account().workers["context-kernel"].clone()
    }

    fn published_profile(&self) -> String {
        let id = &self.worker().kv[keys::BINDING];
        self.cloudflare.account().namespaces[id][&keys::section_key("profile")].clone()
    }

    fn saved(&self, name: &str) -> String {
        let path = self.checkout.path(".context-kernel").join(name);
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o077, 0);
        fs::read_to_string(path).unwrap().trim().to_owned()
    }
}

#[test]
fn a_deployment_through_its_life() {
    let owner = Owner::new();
    the_first_deploy_makes_a_namespace_and_tokens(&owner);
    a_stale_deploy_fails_and_the_advice_works(&owner);
    ci_ships_only_the_worker(&owner);
    oauth_and_a_rotation_keep_the_namespace(&owner);
}

fn the_first_deploy_makes_a_namespace_and_tokens(owner: &Owner) {
    let printed = owner.deploy("", 0, &["Deployed http", "connect claude-code | sh"]);
    let tokens = ["production/read-token", "production/write-token"].map(|it| owner.saved(it));
    assert_eq!(
        owner.worker().secrets.into_values().collect::<Vec<_>>(),
        tokens
    );
    assert_ne!(tokens[0][4..], tokens[1][4..]);
    assert!(
        tokens
            .iter()
            .all(|it| it.len() > 64 && !printed.contains(it))
    );
    assert_eq!(owner.cloudflare.account().namespaces.len(), 1);
    owner.checkout.run(
        "kernel connect claude-code",
        0,
        &[&owner.url, "production/read-token"],
    );
    owner
        .checkout
        .run("kernel promote --include-harness", 0, &["0 notes to show"]);
}

fn a_stale_deploy_fails_and_the_advice_works(owner: &Owner) {
    let before = owner.worker();
    owner
        .cloudflare
        .account()
        .production
        .as_mut()
        .unwrap()
        .is_stuck = true;
    owner.checkout.write_section("profile", "Second words.\n");
    let printed = owner.deploy(
        " --wait 2s",
        1,
        &[
            "another deploy of the Worker is answering",
            "./just wrangler rollback",
            "Saved the published text of profile",
        ],
    );
    assert_eq!(
        (owner.worker(), &*owner.published_profile()),
        (before, "Second words.\n")
    );

    let advice = printed
        .lines()
        .find(|line| line.contains("roll back the content"));
    let (_, command) = advice.unwrap().split_once("./just ").unwrap();
    owner.checkout.run(command, 0, &[]);
    assert_eq!(owner.published_profile(), "First words.\n");
    owner
        .cloudflare
        .account()
        .production
        .as_mut()
        .unwrap()
        .is_stuck = false;
}

fn ci_ships_only_the_worker(owner: &Owner) {
    let before = owner.worker();
    let ci = Checkout::new(&owner.cloudflare);
    owner.cloudflare.account().log.clear();
    ci.run(
        &owner.words(""),
        1,
        &["set MCP_TOKEN", "Nothing was deployed"],
    );
    assert!(
        owner
            .cloudflare
            .account()
            .log
            .iter()
            .all(|it| it.starts_with("GET"))
    );

    let mut deploy = ci.just(&owner.words(""));
    deploy.env("MCP_TOKEN", &before.secrets["READ_TOKEN"]);
    ci.check(&mut deploy, 0, &["only the Worker is deployed"]);
    let log = owner.cloudflare.account().log.clone();
    assert!(
        log.iter()
            .any(|it| it == "POST workers/scripts/context-kernel/deployments")
    );
    assert!(!log.iter().any(|it| it.contains("storage/kv")), "{log:?}");
    assert_eq!(owner.worker(), before);
}

fn oauth_and_a_rotation_keep_the_namespace(owner: &Owner) {
    let before = owner.worker();
    // The upload works, but wrangler fails after it.
    owner.cloudflare.account().refuse = Some("POST workers/scripts/context-kernel/subdomain");
    owner.deploy(" --env oauth --rotate read", 1, &["may or may not be live"]);
    owner.cloudflare.account().refuse = None;
    owner.deploy(" --env oauth", 0, &["new READ_TOKEN"]);

    let after = owner.worker();
    assert_eq!(after.kv[keys::BINDING], before.kv[keys::BINDING]);
    assert_ne!(after.kv[keys::BINDING], after.kv["OAUTH_KV"]);
    assert_eq!(after.secrets["WRITE_TOKEN"], before.secrets["WRITE_TOKEN"]);
    assert_ne!(after.secrets["READ_TOKEN"], before.secrets["READ_TOKEN"]);
    assert_eq!(
        after.secrets["READ_TOKEN"],
        owner.saved("production/read-token")
    );
    owner.deploy("", 3, &["last deployed with --env oauth"]);
}

#[test]
fn a_checkout_that_has_the_address_asks_the_worker_about_oauth() {
    let cloudflare = deployed(Map::new());
    for worker in cloudflare.account().workers.values_mut() {
        worker.secrets = map([("READ_TOKEN", "made-up")]);
    }
    // With no OAuth in its way, it goes on to find that it lacks the token.
    for (env, refusal) in [("oauth", "is live with OAuth"), ("", "set MCP_TOKEN")] {
        let live = Kernel::builder().env(env).var("DEPLOY_ID", "earlier");
        let live = live.unseeded().start().unwrap();
        let words = format!("deploy --url {} {FEW_CASES}", live.url);
        Checkout::new(&cloudflare).run(&words, 1, &[refusal, "Nothing was deployed"]);
    }
    let log = cloudflare.account().log.clone();
    assert_eq!(log, ["GET workers/scripts/context-kernel/secrets"; 2]);
}

#[test]
fn a_failed_first_deploy_blocks_no_later_one() {
    let owner = Owner::new();
    // wrangler writes ids only into a configuration with no comments, and only in a terminal.
    let config = owner.checkout.path("wrangler.toml");
    let text = fs::read_to_string(&config).unwrap();
    let text = String::from_iter(text.split_inclusive('\n').filter(|it| !it.contains('#')));
    fs::write(&config, &text).unwrap();
    owner.cloudflare.account().refuse = Some("PUT workers/scripts");
    let mut first = owner.checkout.just_in_a_terminal(&owner.words(""));
    owner
        .checkout
        .check(&mut first, 1, &["written the IDs", "told to refuse"]);
    assert_eq!(fs::read_to_string(&config).unwrap(), text);
    owner.cloudflare.account().refuse = None;

    // The address answers only once the deploy has begun to wait for it.
    let set_stuck = |is_stuck| {
        let mut account = owner.cloudflare.account();
        account.production.as_mut().unwrap().is_stuck = is_stuck;
    };
    set_stuck(true);
    let log = owner.checkout.path("log");
    let printed = || fs::read_to_string(&log).unwrap();
    let mut second = owner.checkout.just(&owner.words(""));
    let mut second = second.stderr(File::create(&log).unwrap()).spawn().unwrap();
    while !printed().contains("it cannot be reached") {
        assert_eq!(second.try_wait().unwrap(), None, "{}", printed());
        thread::sleep(Duration::from_millis(100));
    }
    set_stuck(false);
    owner.cloudflare.account().serve();
    assert!(second.wait().unwrap().success(), "{}", printed());

    assert_eq!(
        owner.worker().kv[keys::BINDING],
        "id-context-kernel-context-kv"
    );
    assert_eq!(owner.cloudflare.account().namespaces.len(), 1);
    assert_eq!(fs::read_to_string(&config).unwrap(), text);
    let mut files = owner.checkout.path(".").read_dir().unwrap().flatten();
    assert!(!files.any(|it| it.file_name().to_string_lossy().starts_with(".deploy")));
}

#[test]
fn staging_has_its_own_namespace_and_takes_writes() {
    let owner = Owner::new();
    let words = owner.words(" --env staging") + " --case kernel/journal/listed-as-sent";
    owner
        .checkout
        .run(&words, 0, &["connect claude-code staging"]);
    let namespaces: Vec<_> = owner
        .cloudflare
        .account()
        .namespaces
        .keys()
        .cloned()
        .collect();
    assert_eq!(namespaces, ["id-context-kernel-staging-context-kv"]);
    assert!(!owner.checkout.path(".context-kernel/production").exists());
    owner.checkout.run(
        "kernel promote staging --include-harness --json",
        0,
        &["\"mcp-conform\""],
    );
}

#[test]
fn nothing_reaches_cloudflare_in_a_dry_run_or_after_a_failed_gate() {
    let owner = Owner::new();
    owner.deploy(" --dry-run", 0, &["env.CONTEXT_KV", "The dry run passed"]);
    let failing_gate = format!("deploy --url {} -- --case no/such/case", owner.url);
    owner.checkout.run(
        &failing_gate,
        1,
        &["the local tests did not pass", "Nothing was deployed"],
    );
    owner.deploy(" --env stagign", 3, &["oauth, staging"]);
    assert_eq!(owner.cloudflare.account().log, [""; 0]);
    assert!(!owner.checkout.path(".context-kernel").exists());
}
