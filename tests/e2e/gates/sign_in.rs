//! `--oauth`, `login` and `logout`.

use std::fs;
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;

use mutants::mcp::correct::OAUTH;
use mutants::oauth::{CURL, GRANTS, SHORT_LIVES, edit_redirect};
use mutants::{CANARY, Layer};

use super::{Job, Ran};

const ONE_CASE: &str = "--case=mcp/tools/list";

/// A job at a desk, whose browser approves at once and counts its visits.
fn at_a_desk(job: &Job, arguments: &[&str]) -> Ran {
    job.write(
        "browser",
        "#!/bin/sh\necho >>visits\nexec curl --silent --location --noproxy '*' \"$1\"\n",
    );
    fs::set_permissions(job.path("browser"), fs::Permissions::from_mode(0o755)).unwrap();
    let ran = Ran::of(
        job.command(arguments)
            .env("BROWSER", job.path("browser"))
            .env_remove("MCP_WRITE_TOKEN"),
    );
    assert!(
        !ran.stdout.contains(CANARY) && !ran.stderr.contains(CANARY),
        "{}{}",
        ran.stdout,
        ran.stderr
    );
    ran
}

#[test]
fn a_login_is_private_serves_later_runs_and_ends_with_logout() {
    let job = Job::new();
    let url = &job.serve(&[SHORT_LIVES, GRANTS, OAUTH]).url;
    let said = at_a_desk(&job, &["login", url])
        .expect(0, &["Signed in"])
        .stderr;
    let path = said
        .split_once("the grant in ")
        .unwrap()
        .1
        .split_once(", until")
        .unwrap()
        .0;
    assert_eq!(
        fs::metadata(path).unwrap().permissions().mode() & 0o777,
        0o600
    );

    // Each run has to refresh, and so depends on the last having saved the new token.
    for _ in 0..2 {
        std::thread::sleep(std::time::Duration::from_secs(1));
        at_a_desk(&job, &["check", url, "--oauth", ONE_CASE]).expect(0, &[]);
    }
    at_a_desk(&job, &["snapshot", url, "--oauth"]).expect(0, &["get_context"]);
    assert_eq!(job.read("visits").len(), 1);

    let grant = fs::read(path).unwrap();
    at_a_desk(&job, &["logout", url]).expect(0, &["revoked and removed"]);
    at_a_desk(&job, &["logout", url]).expect(0, &["No grant is saved"]);
    fs::write(path, grant).unwrap();
    at_a_desk(&job, &["check", url, "--oauth", ONE_CASE])
        .expect(0, &["The grant from `login` has ended"]);
}

#[test]
fn a_person_is_told_how_many_approvals_the_suite_needs() {
    let job = Job::new();
    // It shows a page first, as a server with real users does.
    let page = Layer::After(|call, answer| {
        if call.uri.path() == "/authorize"
            && call.header("user-agent").starts_with("mcp-conform")
            && answer.status == 302
        {
            *answer = mutants::Answer::new(200).with_body("text/html", "Sign in");
        }
    });
    let url = &job.serve(&[page, GRANTS, OAUTH]).url;
    let flags = [
        "check",
        url,
        "--oauth",
        "--allow-writes",
        "--suite=oauth",
        "--settle=0s",
    ];
    let said = at_a_desk(&job, &flags)
        .expect(0, &["will ask you for at most"])
        .stderr;
    // This server is the strictest that there is. One more visit is the sign-in.
    let most = job.read("visits").len() - 1;
    assert!(
        said.contains(&format!("Approval {most} of at most {most}:")),
        "{said}"
    );
}

#[test]
fn what_is_not_the_servers_fault_gives_no_verdict_and_names_the_cause() {
    let job = Job::new();
    let url = &job.serve(&[GRANTS, OAUTH]).url;
    let check =
        |flags: &[&str]| job.conform(&[&["check", url, ONE_CASE, "--timeout=2s"], flags].concat());
    check(&["--consent=sleep 600"]).expect(3, &["did not reach the redirect within 6s"]);
    check(&["--consent=echo 'no such button'; exit 4"])
        .expect(3, &["exit status: 4", "no such button"]);
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let uri = format!(
        "--redirect-uri=http://{}/callback",
        taken.local_addr().unwrap()
    );
    check(&["--consent", CURL, &uri]).expect(3, &["is not free"]);
    check(&["--grant=client-credentials"]).expect(2, &["MCP_CLIENT_ID"]);
    check(&["--suite=oauth", "--suite=mcp", "--oauth"]).expect(2, &["--allow-writes"]);
    let mut wrong_secret = job.command(&["check", url, "--grant=client-credentials"]);
    Ran::of(wrong_secret.envs([
        ("MCP_CLIENT_ID", "fake-machine"),
        ("MCP_CLIENT_SECRET", "wrong"),
    ]))
    .expect(3, &["invalid_client", "Check MCP_CLIENT_ID"]);

    let refuses = Layer::After(|_, answer| {
        edit_redirect(answer, "code", |_| None);
        if let Some(location) = answer.headers.get("location") {
            answer.set_header(
                "location",
                &format!("{}&error=access_denied", location.to_str().unwrap()),
            );
        }
    });
    job.check(
        &job.serve(&[refuses, GRANTS, OAUTH]).url,
        &["--consent", CURL],
    )
    .expect(3, &["consent was refused"]);
}

#[test]
fn a_step_that_the_server_fails_is_a_finding() {
    let job = Job::new();
    let drops_the_state = Layer::After(|_, answer| edit_redirect(answer, "state", |_| None));
    let url = &job.serve(&[drops_the_state, GRANTS, OAUTH]).url;
    let phrases = [
        "BREAKS oauth/sign-in/authorization",
        "Claude or ChatGPT",
        "`state` in the redirect",
        "--oauth",
    ];
    job.check(url, &["--consent", CURL, "--report=junit=junit.xml"])
        .expect(1, &phrases);
    assert!(job.read("junit.xml").contains("<failure"));
}
