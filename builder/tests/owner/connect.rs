use serde_json::Value;
use xtask::output_of;

use crate::workdir::Workdir;

const URL: &str = "https://kernel.example/mcp?a='$b'&c";

fn deployed() -> Workdir {
    let workdir = Workdir::with(&[("a.md", b"a")]);
    workdir.write(
        ".context-kernel/production/url",
        "https://kernel.example/mcp\n",
    );
    workdir.write(".context-kernel/production/read-token", "saved-read\n");
    workdir.write(".context-kernel/production/write-token", "saved-write\n");
    workdir
}

/// Runs the printed set-up, with a `claude` that prints its arguments.
fn run_set_up(workdir: &Workdir, script: &str, token: &str) -> anyhow::Result<String> {
    let script = format!("claude() {{ printf '%s|' \"$@\"; }}\n{script}");
    output_of(
        workdir
            .command("sh")
            .args(["-c", &script])
            .env("CONTEXT_KERNEL_TOKEN", token),
    )
}

#[test]
fn each_client_gets_its_format_and_never_the_token() {
    let workdir = deployed();
    let mut all = String::new();
    for client in [
        "claude-code",
        "claude-desktop",
        "cursor",
        "vscode",
        "codex",
        "gemini",
    ] {
        let ran = workdir
            .run(&["connect", client])
            .exits(0)
            .never_says("saved-read");
        if matches!(client, "cursor" | "vscode") {
            serde_json::from_str::<Value>(&ran.stdout).unwrap();
        }
        all += &format!(
            "== {client}\n{}-- on standard error\n{}\n",
            ran.stdout, ran.stderr
        );
    }
    let folder = workdir.path(".").canonicalize().unwrap();
    insta::assert_snapshot!(all.replace(folder.to_str().unwrap(), "[checkout]"));
}

#[test]
fn the_claude_code_set_up_runs_as_printed() {
    let workdir = deployed();
    let add = "mcp|add|--transport|http|--scope|user|context-kernel";
    let script = workdir
        .run(&["connect", "claude-code", "--journal"])
        .exits(0)
        .stdout;
    assert_eq!(
        run_set_up(&workdir, &script, "").unwrap(),
        format!(
            "{add}-journal|https://kernel.example/mcp|--header|Authorization: Bearer saved-write|"
        )
    );

    // Another address gets no saved token, and stays one word.
    let script = workdir
        .run(&["connect", "claude-code", URL])
        .exits(0)
        .stdout;
    assert!(run_set_up(&workdir, &script, "").is_err());
    assert_eq!(
        run_set_up(&workdir, &script, "given").unwrap(),
        format!(
            "{add}|{}|--header|Authorization: Bearer given|",
            URL.replace('\'', "%27")
        )
    );
}

#[test]
fn a_name_has_its_own_variable_and_needs_no_quoting() {
    let workdir = deployed();
    let ran = workdir
        .run(&["connect", "codex", "--name", "my-work"])
        .exits(0);
    ran.says(&["[mcp_servers.my-work]", "\"CONTEXT_KERNEL_TOKEN_MY_WORK\""]);
    for name in [
        "--name=",
        "--name=a b",
        "--name=a;b",
        "--name=a.b",
        "--name=-a",
    ] {
        workdir
            .run(&["connect", "claude-code", name])
            .exits(2)
            .says(&["letters"]);
    }
}

#[test]
fn claude_desktop_is_told_what_it_cannot_do() {
    let desktop = |last| {
        deployed()
            .run(&["connect", "claude-desktop", last])
            .exits(1)
    };
    desktop("--journal").says(&["OAuth"]);
    desktop("http://127.0.0.1:8787/mcp").says(&["cannot reach", "--env oauth"]);
}

#[test]
fn with_nothing_deployed_it_says_what_to_do() {
    let workdir = Workdir::new();
    workdir
        .run(&["connect", "cursor"])
        .exits(1)
        .says(&["./just deploy", "URL"]);
    workdir
        .run(&["connect", "cursor", "stagin"])
        .exits(1)
        .says(&["stagin is neither"]);
    workdir
        .run(&["connect", "emacs"])
        .exits(2)
        .says(&["claude-code", "codex"]);
}
