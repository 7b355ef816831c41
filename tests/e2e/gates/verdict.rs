//! What blocks `check`, and how its reports say so.

use mutants::Layer::{After, Before};
use mutants::mcp::correct::NO_AUTH;
use mutants::{Answer, READ_TOKEN};
use serde_json::{Value, json};

use super::{BREAKS_THE_CASE, CASE, Job, Ran};

const FILES: [&str; 3] = [
    "--report=json=r.json",
    "--report=junit=r.xml",
    "--report=md=r.md",
];

/// Also checks that JUnit is red exactly when the exit code is.
fn check(job: &Job, url: &str, flags: &[&str], code: i32) -> (Ran, Vec<Value>) {
    let ran = job.check(url, &[flags, &FILES].concat()).expect(code, &[]);
    let junit = job.read("r.xml");
    assert_eq!(
        junit.contains("<failure") || junit.contains("<error"),
        code != 0,
        "{junit}"
    );
    let report: Value = serde_json::from_str(&job.read("r.json")).unwrap();
    let cases = report["cases"].as_array().unwrap().iter();
    (
        ran,
        cases
            .filter(|case| case["finding"].is_object())
            .cloned()
            .collect(),
    )
}

#[test]
fn the_letter_never_blocks_and_a_risk_only_for_its_clients() {
    let job = Job::new();
    let letter = job.serve_mutant("batch_gets_one_response");
    let flags = ["--case=mcp/transport", "--revision=2025-03-26"];
    let (_, findings) = check(&job, &letter.url, &[&flags[..], &["--strict"]].concat(), 0);
    assert_eq!(
        (&findings[0]["outcome"], &findings[0]["impact"]),
        (&json!("fail"), &json!("letter"))
    );
    job.conform(&[&["run", &letter.url], &flags[..]].concat())
        .expect(1, &[]);

    let risk = job.serve(&[BREAKS_THE_CASE]);
    for (flag, code) in [
        ("--client=cursor", 0),
        ("--client=codex", 1),
        ("--strict", 1),
    ] {
        let (ran, findings) = check(&job, &risk.url, &["--case", CASE, flag], code);
        assert_eq!(findings[0]["clients"], json!(["codex"]));
        assert_eq!(findings[0]["blocks"], code == 1);
        assert_eq!(ran.stdout.matches(" [codex]").count(), 1, "{}", ran.stdout);
    }
    job.check(&risk.url, &["--client=codx"])
        .expect(2, &["codex"]);
}

#[test]
fn a_finding_that_blocks_fits_on_one_screen_and_its_rerun_repeats_it() {
    let job = Job::new();
    let server = job.serve(&[After(|call, answer| {
        if call.is("resources/list") && answer.error_code().is_none() && answer.status == 200 {
            let message = format!(
                "No \u{1b}[31mdatabase for {}.",
                call.header("authorization")
            );
            let error = json!({"code": -32603, "message": message});
            *answer = Answer::new(200)
                .with_json(&json!({"jsonrpc": "2.0", "id": call.json()["id"], "error": error}));
        }
    })]);
    let flags = [
        "--suite=mcp",
        "--header-env=X-Key=KEY",
        "--revision=2025-06-18",
        "--revision=2025-11-25",
    ];
    let ran = Ran::of(job.check_command(&server.url, &flags).env("KEY", "a-key")).expect(1, &[]);
    let text = ran.stdout.replace(&server.url, "URL");
    let (_, body) = text.split_once('\n').unwrap();
    insta::assert_snapshot!("one_screen", body.split_once("It took").unwrap().0);

    let rerun = ran
        .stdout
        .lines()
        .find_map(|line| line.strip_prefix("  rerun: mcp-conform "));
    let rerun: Vec<_> = rerun.unwrap().split(' ').collect();
    Ran::of(job.command(&rerun).env("KEY", "a-key")).expect(1, &["BREAKS mcp/resources/list"]);
}

#[test]
fn a_server_that_lost_its_auth_is_harm_unless_that_is_meant() {
    let job = Job::new();
    let server = job.serve(&[NO_AUTH]);
    let (ran, findings) = check(&job, &server.url, &["--case=mcp/auth"], 1);
    assert!(
        findings
            .iter()
            .all(|it| it["id"] == "mcp/auth/no-token" && it["impact"] == "harm")
    );
    assert!(
        job.read("r.md").contains("### What blocks") && ran.stdout.contains("--allow-anonymous")
    );
    check(
        &job,
        &server.url,
        &["--case=mcp/{auth,tools}", "--allow-anonymous"],
        0,
    );
    job.conform(&["run", &server.url, "--case=mcp/auth"])
        .expect(0, &["WARN"]);
}

#[test]
fn a_baseline_accepts_what_blocks_but_not_a_worse_form_of_it() {
    let job = Job::new();
    let flags = ["--case=mcp/auth/wrong-token", "--strict"];
    let refuses_oddly = job.serve(&[After(|call, answer| {
        if call.token().is_some() && answer.status == 401 {
            answer.status = 403;
        }
    })]);
    check(
        &job,
        &refuses_oddly.url,
        &[&flags[..], &["--write-baseline=b.toml"]].concat(),
        0,
    );
    assert!(job.read("b.toml").contains(r#"impact = "risk""#));
    let lets_in = job.serve_mutant("any_token_will_do");
    check(
        &job,
        &lets_in.url,
        &[&flags[..], &["--baseline=b.toml"]].concat(),
        1,
    );
}

#[test]
fn a_token_that_is_a_short_word_leaves_the_rerun_whole() {
    let job = Job::new();
    let takes_auth = Before(|call| call.set_token(READ_TOKEN));
    let server = job.serve(&[takes_auth]);
    let mut command = job.check_command(&server.url, &["--case=mcp/auth/no-token"]);
    Ran::of(command.env("MCP_TOKEN", "auth")).expect(1, &["--case mcp/auth/no-token"]);
}

#[test]
fn a_413_is_a_refusal() {
    let job = Job::new();
    let server = job.serve(&[mutants::Layer::Around(|call, next| {
        match call.body.len() > 2000 {
            true => {
                next.kv().insert("too large", "");
                Box::pin(async { Answer::new(413) })
            }
            false => next.run(call),
        }
    })]);
    let contract = xtask::root().join("fixtures/contracts/kernel.toml");
    let flags = [
        "--allow-writes",
        "--case=contract/validation",
        "--contract",
        contract.to_str().unwrap(),
    ];
    check(&job, &server.url, &flags, 0)
        .0
        .expect(0, &["2 passed"]);
    assert!(server.kv.value("too large").is_some());
}
