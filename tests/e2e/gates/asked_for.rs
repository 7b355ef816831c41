//! With `check`, what was asked for ran, or the exit code is not 0.

use mutants::Answer;
use mutants::Layer::After;
use mutants::mcp::correct::PUBLIC_DISCOVERY;

use super::{CASE, Job, Ran};

fn contract() -> String {
    format!(
        "--contract={}",
        xtask::root()
            .join("fixtures/contracts/kernel.toml")
            .display()
    )
}

#[test]
fn an_option_with_no_effect_is_no_pass() {
    let job = Job::new();
    let (server, contract) = (job.serve(&[]), contract());
    let expect = format!("--expect={}", server.artifacts().display());
    for (flag, phrase) in [
        ("--allow-writes", "--allow-writes had no effect"),
        (&contract, "--contract had no effect"),
        (&expect, "--expect had no effect"),
        ("--republish=true", "--republish had no effect"),
        ("--case=mcp/prompts/get", "does not declare prompts"),
        ("--case=contract/*", "--case contract/* had no effect"),
    ] {
        let flags = ["--case", CASE, flag];
        job.check(&server.url, &flags)
            .expect(3, &["No verdict", phrase]);
        job.conform(&[&["run", &server.url], &flags[..]].concat())
            .expect(0, &[]);
    }
    let flags = ["--suite=mcp", "--suite=kernel", "--case", CASE];
    job.check(&server.url, &flags)
        .expect(3, &["--suite kernel had no effect"]);
}

#[test]
fn a_missing_write_token_is_named_when_it_leaves_something_out() {
    let job = Job::new();
    let (server, contract) = (job.serve(&[]), contract());
    let check = |flags: &[&str]| {
        Ran::of(
            job.check_command(&server.url, flags)
                .env("MCP_WRITE_TOKEN", ""),
        )
    };
    check(&["--suite=kernel"]).expect(0, &[]);
    check(&["--suite=kernel", "--allow-writes"]).expect(3, &["MCP_WRITE_TOKEN is empty"]);
    check(&["--suite=contract", &contract])
        .expect(3, &["[read.context_kernel_list_journal] was left out"]);
    job.check(&server.url, &["--suite=contract", &contract])
        .expect(0, &[]);
}

#[test]
fn a_closed_server_needs_a_token() {
    let job = Job::new();
    let anonymously = |url: &str, flags: &[&str]| {
        let mut command = job.check_command(url, &[&["--case=mcp/tools"], flags].concat());
        Ran::of(
            command
                .env_remove("MCP_TOKEN")
                .env_remove("MCP_WRITE_TOKEN"),
        )
    };
    anonymously(&job.serve(&[]).url, &[]).expect(3, &["needs a token"]);

    let only_calls_are_closed = job.serve(&[PUBLIC_DISCOVERY]);
    anonymously(&only_calls_are_closed.url, &[]).expect(3, &["Put a token in MCP_TOKEN"]);
    anonymously(&only_calls_are_closed.url, &["--allow-anonymous"]).expect(0, &[]);

    let forbid_lists = After(|call, answer| {
        if call.is("tools/list") {
            *answer = Answer::new(403);
        }
    });
    let server = job.serve(&[forbid_lists]);
    job.check(&server.url, &["--case=mcp/tools"])
        .expect(3, &["a token that may list the tools"]);
}

#[test]
fn exclude_leaves_cases_out_and_says_so() {
    let job = Job::new();
    let server = job.serve_mutant("tool_has_no_name");
    let check = |flags: &[&str]| {
        job.check(
            &server.url,
            &[&["--case=mcp/tools", "--revision=2025-11-25"], flags].concat(),
        )
    };
    check(&[]).expect(1, &[]);
    check(&["--exclude=mcp/tools/definition"]).expect(1, &["mcp/decoding/result"]);
    check(&[
        "--exclude=mcp/tools/definition",
        "--exclude=mcp/decoding/result",
    ])
    .expect(0, &["2 left out by --exclude"]);
    check(&["--exclude=mcp/tools/definiton"]).expect(2, &["The nearest is mcp/tools/definition"]);
    check(&["--exclude=mcp"]).expect(2, &["leaves no case"]);
}
