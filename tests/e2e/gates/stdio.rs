//! `--stdio`, when the server does not start or the run is cut short.

use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process, test_kill_process};

use serde_json::{Value, json};

use super::{Job, eventually};

pub(super) fn server() -> String {
    format!(
        "'{}' --stdio",
        xtask::binary("rmcp-server").unwrap().display()
    )
}

fn wait_until_all_are_gone(job: &Job) {
    for id in job.read("ids").lines() {
        eventually(|| test_kill_process(Pid::from_raw(id.parse().unwrap()).unwrap()).is_err());
    }
}

#[test]
fn every_command_takes_it_and_leaves_no_process_behind() {
    let job = Job::new();
    let command = format!(
        "sleep 600 >/dev/null 2>&1 & echo $! >>ids; exec {}",
        server()
    );
    let stdio =
        |words: &[&str]| job.conform(&[words, &["--stdio", &command, "--timeout=60s"]].concat());
    stdio(&["check", "--revision=2025-11-25"]).expect(0, &["Nothing blocks"]);
    stdio(&["run", "--case=mcp/tools/list"]).expect(0, &["4 passed"]);
    stdio(&["init"]).expect(0, &["greet"]);
    stdio(&["snapshot", "--output=old.json"]).expect(0, &["tools 2"]);
    stdio(&["diff", "old.json"]).expect(0, &["no changes"]);
    stdio(&["check", "--case=mcp/origin"]).expect(2, &["no selected case applies"]);
    stdio(&["check", "--oauth"]).expect(2, &["are for HTTP"]);
    wait_until_all_are_gone(&job);
}

#[test]
fn a_server_that_does_not_start_or_never_speaks_is_explained() {
    let job = Job::new();
    let check = |command| job.conform(&["check", "--stdio", command, "--spawn-timeout=2s"]);
    check("no-such-program").expect(3, &["exit status: 127", "not found"]);
    check("echo Bad key >&2; exit 2").expect(3, &["\"Bad key\""]);
    check("echo $$ >>ids; echo 'Listening on 3000'; exec sleep 600")
        .expect(3, &["within --spawn-timeout (2s)", "\"Listening on 3000\""]);
    assert_eq!(job.read("ids").lines().count(), 1);
    wait_until_all_are_gone(&job);
}

#[test]
fn a_server_that_allows_one_copy_is_judged_one_process_at_a_time() {
    let job = Job::new();
    let command = format!("mkdir lock || exit 1; {}; rmdir lock", server());
    for flag in ["--timeout=20s", "--revision=2025-11-25"] {
        let report = |command: &str| {
            let ran = job.conform(&["check", "--stdio", command, flag, "--format=json"]);
            let report: Value = serde_json::from_str(&ran.expect(0, &[]).stdout).unwrap();
            let cases = report["cases"].as_array().unwrap().iter();
            let outcomes = cases.map(|it| json!([it["id"], it["revision"], it["outcome"]]));
            (Vec::from_iter(outcomes), report["notes"].to_string())
        };
        let (locked, free) = (report(&command), report(&server()));
        assert_eq!(locked.0, free.0);
        assert!(locked.1.contains("one ran at a time") && !free.1.contains("at a time"));
    }
}

#[test]
fn killing_the_harness_ends_the_server() {
    let job = Job::new();
    let mut harness = job.command(&["check", "--stdio", "echo $$ >>ids; exec sleep 600"]);
    let mut harness = harness.stdout(Stdio::null()).spawn().unwrap();
    eventually(|| job.path("ids").exists() && !job.read("ids").is_empty());
    kill_process(Pid::from_child(&harness), Signal::KILL).unwrap();
    harness.wait().unwrap();
    wait_until_all_are_gone(&job);
}
