//! `mcp-conform.toml`, `--from` and `--snapshot`.

use std::fs;

use mutants::READ_TOKEN;
use mutants::mcp::correct::API_KEY;
use serde_json::json;

use super::{BREAKS_THE_CASE, CASE, FreeAddress, Job, Ran, stdio};

const FILE: &str = "mcp-conform.toml";

#[test]
fn a_bare_check_starts_the_server_once_and_also_gates_on_the_snapshot() {
    let (job, address) = (Job::new(), FreeAddress::new());
    let spawn = format!("echo >>starts; exec {}", address.server());
    job.conform(&[
        "init",
        "--write-config",
        &address.url,
        "--spawn",
        &spawn,
        "--timeout=60s",
    ])
    .expect(0, &["Wrote mcp-conform.toml"]);
    job.conform(&["init", "--write-config", &address.url])
        .expect(2, &["exists already"]);
    job.conform(&["snapshot", "--output=mcp-snapshot.json"])
        .expect(0, &[]);
    job.write(
        FILE,
        job.read(FILE).replace(
            "# snapshot",
            "allow-anonymous = true\nreport.junit = 'junit.xml'\nsnapshot",
        ),
    );
    job.write("starts", "");
    job.conform(&["check"]).expect(0, &["Nothing blocks"]);
    assert_eq!(job.read("starts").len(), 1);

    job.write(
        "mcp-snapshot.json",
        job.read("mcp-snapshot.json")
            .replace("\"greet\"", "\"salute\""),
    );
    job.conform(&["check", "--case", CASE])
        .expect(1, &["snapshot/changes/compatible", "Breaking: tool salute"]);
    assert!(job.read("junit.xml").contains("tool salute"));
    job.conform(&["check", "--case", CASE, "--ignore=tool sal*"])
        .expect(0, &[]);
}

#[test]
fn a_profile_wins_over_the_top_and_a_flag_over_both() {
    let job = Job::new();
    let (good, bad) = (job.serve(&[]).url, job.serve(&[BREAKS_THE_CASE]).url);
    fs::create_dir(job.path("ci")).unwrap();
    let text = format!(
        "url = '{good}'\ncase = ['{CASE}']\nstrict = true\nspawn_timeout = 60\nreport = ['json=report.json']\n\
         [profile.bad]\nurl = '{bad}'\n[profile.lenient]\nurl = '{bad}'\nstrict = false\n[profile.local]\nstdio = 'exec ./server'\ncase = 'mcp/tools/list'\n"
    );
    job.write(
        "ci/settings.toml",
        format!("\u{feff}{}", text.replace('\n', "\r\n")),
    );
    let check =
        |flags: &[&str]| job.conform(&[&["check", "--config=ci/settings.toml"], flags].concat());
    check(&[]).expect(0, &[&good]);
    assert!(job.path("ci/report.json").exists());
    check(&["--profile=bad"]).expect(1, &[&bad]);
    check(&["--profile=lenient"]).expect(0, &[&bad]);
    check(&["--profile=bad", &good]).expect(0, &[&good]);
    check(&["--profile=bad", "--case=mcp/tools/list"]).expect(0, &[]);
    check(&["--profile=local"]).expect(3, &["cd ci/ && exec ./server"]);
    check(&["--profile=bda"]).expect(2, &["The nearest is `bad`"]);

    job.write(FILE, "not even TOML");
    job.conform(&["check", &good, "--case", CASE])
        .expect(0, &[]);
}

#[test]
fn a_mistake_gets_its_line_and_its_cure() {
    let job = Job::new();
    job.conform(&["check"])
        .expect(2, &["there is no target", "init --write-config"]);
    for (line, words) in [
        (
            "basline = 'b.toml'",
            "line 2: unknown key `basline`. The nearest is `baseline`",
        ),
        (
            "[profile.ci]\nalow-writes = true",
            "line 3: unknown key `alow-writes`. The nearest is `allow-writes`",
        ),
        (
            "timeout = 'soon'",
            "line 2: `timeout`: invalid value 'soon'",
        ),
        ("client = ['claude']", "claude-code"),
        ("strict = 'yes'", "true or false"),
        ("stdio = 'node server.js'", "line 2: give just one of"),
        ("version = 2", "Upgrade it"),
        (
            &format!("token = '{READ_TOKEN}'"),
            "line 2: `token` would put a secret in this file",
        ),
        (
            &format!("token-env = '{READ_TOKEN}'"),
            "is empty or not set",
        ),
    ] {
        job.write(FILE, format!("url = 'http://127.0.0.1:1/mcp'\n{line}\n"));
        job.conform(&["check"]).expect(2, &[words]);
    }
}

#[test]
fn a_target_comes_from_a_clients_settings_and_its_secrets_stay_there() {
    let job = Job::new();
    let servers = json!({
        "local": {"command": "sh", "args": ["-c", format!("test \"$FAKE_KEY\" && exec {}", stdio::server())], "env": {"FAKE_KEY": READ_TOKEN}},
        "remote": {"type": "http", "url": job.serve(&[API_KEY]).url, "headers": {"X-API-Key": "${MCP_TOKEN}"}},
    });
    let settings = format!("// VS Code allows this.\n{{\"mcpServers\": {servers},}}");
    job.write(".mcp.json", settings);
    let from =
        |words: &[&str]| job.conform(&[words, &["--from=.mcp.json", "--timeout=60s"]].concat());
    from(&["check"]).expect(2, &["It has local, remote"]);
    from(&["check", "--server=locl"]).expect(2, &["The nearest is `local`"]);
    from(&["check", "--server=local", "--case=mcp/tools/list"]).expect(0, &[]);
    from(&[
        "check",
        "--server=remote",
        "--token-header=X-API-Key",
        "--case=mcp/auth/no-token",
    ])
    .expect(0, &["4 passed"]);

    from(&["init", "--server=local", "--write-config"])
        .expect(0, &["whose values were not copied: FAKE_KEY"]);
    assert!(!job.read(FILE).contains(READ_TOKEN));
    Ran::of(
        job.command(&["check", "--case=mcp/tools/list"])
            .env("FAKE_KEY", "set"),
    )
    .expect(0, &[]);
}
