//! One cause is one finding, and an outage is never taken for a property of the server.

use mutants::Layer::{self, Around};
use mutants::mcp::correct::SESSIONS;
use mutants::trouble::{HEADER, Kind, TROUBLE};
use mutants::{Answer, Call, Next};
use serde_json::{Value, json};

use super::{CASE, Job, Ran};

fn findings(ran: &Ran) -> Vec<String> {
    let report: Value = serde_json::from_str(&ran.stdout).unwrap();
    let cases = report["cases"].as_array().unwrap().iter();
    let found = cases.filter(|case| case["finding"].is_object());
    found
        .map(|case| case["id"].as_str().unwrap().to_owned())
        .collect()
}

async fn die_on_delete(call: Call, next: Next) -> Answer {
    if next.remember("is dead", |is_dead| *is_dead == true) {
        return Answer::new(500);
    }
    next.remember("is dead", |is_dead| {
        *is_dead = json!(call.method == "DELETE")
    });
    next.run(call).await
}

#[test]
fn a_server_that_the_last_request_kills_is_harm_even_in_a_run_of_one_case() {
    let job = Job::new();
    let layers = [
        Around(|call, next| Box::pin(die_on_delete(call, next))),
        SESSIONS,
    ];
    let ran = job.check(
        &job.serve(&layers).url,
        &["--case", CASE, "--write-baseline=b.toml"],
    );
    let ran = ran.expect(
        1,
        &["HARM mcp/lifecycle/still-answers", "b.toml was not written"],
    );
    assert!(
        ran.stdout
            .lines()
            .any(|line| line.contains("last requests") && line.ends_with("DELETE"))
    );
    assert!(!job.path("b.toml").exists());
    job.run(&job.serve(&layers).url, &["--settle=0s"])
        .expect(1, &["FAIL mcp/lifecycle/still-answers"]);
}

/// Two replicas take turns, and each knows only the sessions that it opened.
async fn take_turns(call: Call, next: Next, status: u16) -> Answer {
    let (replica, id) = (
        json!(next.count("requests") % 2),
        call.header("mcp-session-id"),
    );
    if !id.is_empty() && next.remember(&format!("home of {id}"), |home| *home != replica) {
        return Answer::new(status);
    }
    let answer = next.run(call).await;
    if let Some(id) = answer.headers.get("mcp-session-id") {
        next.remember(&format!("home of {}", id.to_str().unwrap()), |home| {
            *home = replica
        });
    }
    answer
}

#[test]
fn sessions_that_are_not_shared_are_one_finding() {
    let job = Job::new();
    let replicas: [Layer; 2] = [
        Around(|call, next| Box::pin(take_turns(call, next, 404))),
        Around(|call, next| Box::pin(take_turns(call, next, 400))),
    ];
    for layer in replicas {
        let ran = job.check(
            &job.serve(&[layer, SESSIONS]).url,
            &["--suite=mcp", "--format=json"],
        );
        assert_eq!(findings(&ran.expect(1, &[])), ["mcp/sessions/kept"]);
    }
}

#[test]
fn a_token_that_expires_is_exit_3_and_is_not_written_to_a_baseline() {
    let job = Job::new();
    let header = format!("--header-env={HEADER}=TROUBLE");
    for command in ["check", "run"] {
        let server = job.serve(&[TROUBLE, SESSIONS]);
        let mut command = job.command(&[command, &server.url, &header, "--write-baseline=b.toml"]);
        let ran = Ran::of(command.env("TROUBLE", Kind::TokensExpire.at(40)));
        let ran = ran.expect(
            3,
            &["stopped working during the run", "b.toml was not written"],
        );
        assert!(
            !ran.stdout.contains("FAIL") && !ran.stdout.contains("WARN"),
            "{}",
            ran.stdout
        );
    }
}

#[test]
fn one_502_drops_no_revision_from_a_snapshot() {
    let job = Job::new();
    job.conform(&["snapshot", &job.serve(&[]).url, "-o", "calm.json"])
        .expect(0, &[]);
    let header = format!("--header-env={HEADER}=TROUBLE");
    for request in 0..8 {
        let server = job.serve(&[TROUBLE]);
        let mut command = job.command(&["diff", "calm.json", &server.url, &header]);
        Ran::of(command.env("TROUBLE", Kind::BadGateway.at(request))).expect(0, &["no changes"]);
    }
}
