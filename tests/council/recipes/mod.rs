//! `./just council` and `./just deploy-council`.

mod evidence;

use std::env;
use std::process::Command;

use tempfile::TempDir;
use wiremock::MockServer;
use xtask::council::{Answer, LOOKUP, SETTINGS, StandIn};
use xtask::{binary, root, tool};

use crate::client::NEEDS_WORKSPACE;
use crate::cloudflare_api;
use crate::native::{Native, serve};

const MODEL: &str = "claude-sonnet-5";
const SET_WORKSPACE: &str = "Set ANTHROPIC_WORKSPACE_ID";
const WORKSPACE: (&str, &str) = ("ANTHROPIC_WORKSPACE_ID", "wrkspc_made_up");
const KEY: (&str, &str) = ("ANTHROPIC_API_KEY", "made-up-deploy-key");

/// A command that can build, but has none of the caller's settings or Cloudflare credentials.
fn recipe(name: &str) -> Command {
    let is_for_building = |name: &str| {
        let ours = [
            "CARGO_PKG_",
            "CARGO_MANIFEST_",
            "CLOUDFLARE_",
            "CF_",
            "COUNCIL_",
        ];
        !SETTINGS.contains(&name) && !ours.iter().any(|prefix| name.starts_with(prefix))
    };
    let mut command = Command::new(binary("xtask").unwrap());
    command.arg(name);
    let variables = env::vars_os().filter(|(name, _)| is_for_building(&name.to_string_lossy()));
    command.env_clear().envs(variables).current_dir(root());
    command
}

/// The recipe, with real wrangler against `api`.
fn deploy_command(api: &MockServer, scratch: &TempDir) -> Command {
    let mut command = recipe("deploy-council");
    command.arg("--wait=0");
    let quiet = tool("wrangler");
    let quiet = quiet.get_envs().filter(|(name, _)| *name != "HOME");
    command.envs(quiet.filter_map(|(name, value)| Some((name, value?))));
    command.env("XDG_CONFIG_HOME", scratch.path());
    command.env("WRANGLER_CACHE_DIR", scratch.path());
    command.env("CLOUDFLARE_API_BASE_URL", api.uri());
    command.env("CLOUDFLARE_API_TOKEN", "made-up");
    command.env("CLOUDFLARE_ACCOUNT_ID", cloudflare_api::ACCOUNT);
    // Unless a test names another, the key is checked with an API that gives no clear answer.
    command.env("ANTHROPIC_BASE_URL", api.uri());
    command
}

fn deploy(api: &MockServer, flags: &[&str], variables: &[(&str, &str)]) -> (i32, String) {
    let scratch = TempDir::new().unwrap();
    let mut command = deploy_command(api, &scratch);
    outcome(command.args(flags).envs(variables.iter().copied()))
}

/// Returns the exit code and the output.
fn outcome(deploy: &mut Command) -> (i32, String) {
    let output = deploy.output().unwrap();
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(!text.contains(KEY.1), "{text}");
    (output.status.code().unwrap(), text)
}

#[tokio::test]
async fn a_dry_run_checks_every_binding_and_sends_nothing() {
    let api = cloudflare_api::start(false).await;
    let (code, text) = deploy(&api, &["--dry-run"], &[KEY]);
    assert_eq!(code, 0, "{text}");
    for expected in [
        "0001_councils.sql",
        "env.DB",
        "env.RATE_LIMIT",
        "env.ASSETS",
        "0002_exact_caps_and_progress.sql",
        "0003_carrying_on.sql",
        KEY.0,
    ] {
        assert!(text.contains(expected), "{expected}: {text}");
    }
    // A misspelt flag must not become a real deploy.
    assert_eq!(deploy(&api, &["--dryrun"], &[KEY]).0, 2);
    assert!(api.received_requests().await.unwrap().is_empty());
}

#[tokio::test]
async fn a_missing_or_wrong_key_model_or_workspace_changes_nothing() {
    let api = cloudflare_api::start(false).await;
    let (code, text) = deploy(&api, &[], &[]);
    assert!(
        code == 1 && text.contains("no ANTHROPIC_API_KEY yet"),
        "{text}"
    );
    let anthropic = StandIn::default();
    let server = anthropic.serve().await;
    for (answer, cure) in [
        (Answer::error(401), "Set a working key"),
        (Answer::error(404), "Correct MODEL"),
        (Answer::complaint(400, NEEDS_WORKSPACE), SET_WORKSPACE),
        (
            Answer::complaint(404, "Workspace `w` not found."),
            SET_WORKSPACE,
        ),
    ] {
        anthropic.script(MODEL, LOOKUP, [answer]);
        let (code, text) = deploy(&api, &[], &[KEY, ("ANTHROPIC_BASE_URL", &server.uri())]);
        assert!(code == 1 && text.contains(cure), "{text}");
    }
    assert_eq!(anthropic.all_calls()[0].headers["x-api-key"], KEY.1);
    assert_eq!(anthropic.all_calls().len(), 4);
    let requests = api.received_requests().await.unwrap();
    assert!(requests.iter().all(|request| request.method == "GET"));
}

// The council that is smoke-tested answers on another thread while the recipe runs.
#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn a_deploy_takes_up_what_a_failed_one_left_and_keeps_no_log_of_requests() {
    let (api, live) = (cloudflare_api::start(true).await, Native::new(&[]));
    let (url, anthropic) = (serve(live.router()).await, StandIn::default());
    let server = anthropic.serve().await;
    let base_url = ("ANTHROPIC_BASE_URL", &*server.uri());
    let variables = [KEY, WORKSPACE, base_url, ("COUNCIL_URL", &url)];
    let (code, text) = deploy(&api, &[], &variables);
    assert!(code == 1 && text.contains("10021"), "{text}");
    let checked = &anthropic.all_calls()[0];
    assert_eq!(checked.headers["anthropic-workspace-id"], WORKSPACE.1);

    // The old version, whose key is being replaced, answers once more.
    live.upstream.script(MODEL, LOOKUP, [Answer::error(401)]);
    let (code, text) = deploy(&api, &[], &variables);
    assert_eq!(live.upstream.parts(MODEL), [LOOKUP; 2]);
    assert_eq!(live.upstream.all_calls().len(), 2);
    let requests = api.received_requests().await.unwrap();
    let seen: Vec<_> = requests
        .iter()
        .map(|r| format!("{} {}", r.method, r.url.path()))
        .collect();
    assert!(
        code == 0 && text.contains("Nothing blocks"),
        "{text}\n{seen:#?}"
    );
    let creates = |it: &&String| it.starts_with("POST") && it.ends_with("/d1/database");
    assert_eq!(seen.iter().filter(creates).count(), 1, "{seen:#?}");
    let bodies: Vec<_> = requests
        .iter()
        .map(|r| String::from_utf8_lossy(&r.body))
        .collect();
    let first = |text| bodies.iter().position(|body| body.contains(text)).unwrap();
    assert!(first("CREATE TABLE councils") < first(KEY.1));
    let upload = bodies.iter().rfind(|body| body.contains(KEY.1)).unwrap();
    for expected in [
        cloudflare_api::DATABASE,
        cloudflare_api::NAMESPACE,
        WORKSPACE.1,
        r#""invocation_logs":false"#,
        r#""traces":{"enabled":false}"#,
    ] {
        assert!(upload.contains(expected), "{expected}");
    }
    assert!(first(KEY.1) < first(r#""previews_enabled":false"#));
}
