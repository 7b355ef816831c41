//! The recipes' slow proofs, each of which starts wrangler four times or more.

use std::fs;
use std::net::TcpStream;
use std::process::Command;

use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;
use wiremock::MockServer;
use xtask::council::{Answer, CLERK, CONFIG, LOOKUP, StandIn};
use xtask::{Process, free_port, root};

use super::{KEY, MODEL, deploy_command, outcome, recipe};
use crate::client::{Visitor, eventually, get};
use crate::cloudflare_api;
use crate::native::{Native, serve};

fn start(state: &TempDir, settings: &[(&str, &str)]) -> (Process, u16, Visitor) {
    // Built here, since a cold build could outlast the wait for the server.
    xtask::build_worker("council").unwrap();
    let port = free_port().unwrap();
    let mut command = recipe("council");
    command
        .env("PORT", port.to_string())
        .env("STATE_DIR", state.path());
    let mut process = Process::spawn(command.envs(settings.iter().copied())).unwrap();
    process.wait_for_text("The council sits at").unwrap();
    (
        process,
        port,
        Visitor::of(&format!("http://127.0.0.1:{port}")),
    )
}

#[tokio::test]
async fn council_is_canned_without_a_key_and_calls_the_api_with_one() {
    let state = TempDir::new().unwrap();
    let notice = async |visitor: &Visitor| {
        get(format!("{}/api/notice", visitor.origin))
            .await
            .text()
            .await
            .unwrap()
    };

    let (process, port, visitor) = start(&state, &[]);
    let frames = visitor.council("Is this canned?").await;
    assert_eq!(frames.all("wizard").len(), 5);
    for text in [
        process.log(),
        notice(&visitor).await,
        visitor.share_page(frames.slug()).await,
    ] {
        assert!(text.contains("The answers are canned"), "{text}");
    }
    kill_process(
        Pid::from_raw(process.id().cast_signed()).unwrap(),
        Signal::TERM,
    )
    .unwrap();
    let is_closed = async || TcpStream::connect(("127.0.0.1", port)).is_err();
    eventually("SIGTERM stops wrangler too", is_closed).await;
    drop(process);

    let api = StandIn::default();
    let api_server = api.serve().await;
    let settings = [
        ("ANTHROPIC_API_KEY", "made-up"),
        ("ANTHROPIC_BASE_URL", &api_server.uri()),
        ("GLOBAL_MAX_PER_DAY", "2"),
    ];
    let (process, _, visitor) = start(&state, &settings);
    visitor.council("And this?").await;
    assert_eq!(api.parts("And this?").last().unwrap(), CLERK);
    assert!(!(process.log() + &notice(&visitor).await).contains("canned"));
    // The first council is still in STATE_DIR, and counts towards the cap.
    assert_eq!(visitor.ask("A third?").await.status(), 429);
}

/// Runs the recipe on a terminal, the only place where wrangler writes the ids of what it has made
/// into its configuration.
fn deploy_on_terminal(api: &MockServer, variables: &[(&str, &str)]) -> (i32, String) {
    const TERMINAL: &str = r#"
import os, pty, sys
def read(terminal):
    text = os.read(terminal, 65536)
    if b"(Y/n)" in text:
        os.write(terminal, b"y")
    return text
sys.exit(os.waitstatus_to_exitcode(pty.spawn(sys.argv[1:], read)))"#;
    let scratch = TempDir::new().unwrap();
    let recipe = deploy_command(api, &scratch);
    let mut terminal = Command::new("python3");
    terminal.args(["-c", TERMINAL]).arg(recipe.get_program());
    // wrangler takes any CI service's variables for a sign that nobody is there.
    let kept = recipe
        .get_envs()
        .filter(|(name, _)| *name != "CI" && *name != "GITHUB_ACTIONS");
    terminal.args(recipe.get_args()).env_clear();
    terminal.envs(kept.filter_map(|(name, value)| Some((name, value?))));
    outcome(terminal.envs(variables.iter().copied()))
}

#[tokio::test(flavor = "multi_thread", worker_threads = 1)]
async fn a_first_deploy_on_a_terminal_rewrites_no_tracked_file_and_checks_the_deployed_key() {
    let (api, live) = (cloudflare_api::start(false).await, Native::new(&[]));
    let url = serve(live.router()).await;
    let config = || fs::read_to_string(root().join(CONFIG)).unwrap();
    let before = config();
    live.upstream
        .script(MODEL, LOOKUP, vec![Answer::error(401); 6]);
    let (code, text) = deploy_on_terminal(&api, &[KEY, ("COUNCIL_URL", &url)]);
    assert!(text.contains("written the IDs"), "{text}");
    assert_eq!(config(), before);
    assert!(
        code == 1 && text.contains("is live, but") && text.contains("Set a working key"),
        "{text}"
    );
    assert_eq!(live.upstream.parts(MODEL), [LOOKUP; 6]);
}
