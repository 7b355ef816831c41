//! `--run-client` with the pinned Claude Code, Codex and Gemini CLI, and the table of limits
//! against what they do.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;
use std::{env, fs};

use anyhow::Result;
use conformance::suites::MCP;
use sdk_servers::{as_shell, node, pinned};
use serde_json::{Map, Value, json};
use tempfile::tempdir;
use xtask::{Kernel, binary, root, setup};

const ALL: &str = "--run-client=claude-code,codex,gemini";

/// Each limit that can be seen, and how a run shows a tool that is past it.
const SIGNS: [(&str, &str); 8] = [
    ("mcp/limits/name-with-prefix", "left-out"),
    ("mcp/limits/argument-names", "left-out"),
    ("mcp/limits/description-length", "description-cut"),
    ("mcp/limits/schema-size", "argument-descriptions-dropped"),
    ("mcp/limits/result-inline", "result-lost"),
    ("mcp/limits/result-uncut", "result-lost"),
    ("mcp/limits/result-shown", "result-lost"),
    ("mcp/limits/text-behind-structure", "result-lost"),
];
const INSTRUCTIONS: &str = "mcp/limits/instructions-length";

/// Runs `check` as the last words of `before`, and sees that it leaves no file and no process.
fn check_under(before: &[&str], arguments: &[&str], token: &str) -> Result<(i32, Value)> {
    setup("ai-clients")?;
    let home = tempdir()?;
    let programs = [".tools/ai-clients/node_modules/.bin", ".tools/bin"].map(|it| root().join(it));
    let path = env::var_os("PATH").unwrap_or_default();
    let path = env::join_paths(programs.into_iter().chain(env::split_paths(&path)))?;
    let output = Command::new("env")
        .args(before)
        .arg(binary("mcp-conform")?)
        .args(["check", "--format=json", "--timeout=60s", "--case=clients"])
        .args(arguments)
        .env("PATH", path)
        .envs([("HOME", home.path()), ("TMPDIR", home.path())])
        .envs(Some(("MCP_TOKEN", token)).filter(|_| !token.is_empty()))
        .current_dir(home.path())
        .output()?;
    eprintln!("{}", String::from_utf8_lossy(&output.stderr));
    assert_eq!(fs::read_dir(home.path())?.count(), 0, "a file was left");
    let processes = fs::read_dir("/proc").into_iter().flatten().flatten();
    let mut folders = processes.filter_map(|it| fs::read_link(it.path().join("cwd")).ok());
    assert_eq!(
        folders.find(|it| it.starts_with(home.path())),
        None,
        "a process was left"
    );
    Ok((
        output.status.code().unwrap_or(-1),
        serde_json::from_slice(&output.stdout)?,
    ))
}

fn check(arguments: &[&str]) -> Result<(i32, Value)> {
    check_under(&[], arguments, "")
}

fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

fn changed<'r>(run: &'r Value, change: &str) -> BTreeSet<&'r str> {
    let alike = items(&run["changes"]).filter(|it| it["change"] == change);
    alike.filter_map(|it| it["tool"].as_str()).collect()
}

fn filler(length: usize) -> String {
    let words = (0..length / 4).map(|number| format!("{number} is made up. "));
    format!("{}.", &String::from_iter(words)[..length - 1])
}

fn tool(name: &str, properties: Value) -> Value {
    json!({"name": name, "description": format!("Is {name}."), "inputSchema": {"type": "object", "properties": properties}})
}

fn with(mut tool: Value, member: &str, value: Value) -> Value {
    tool[member] = value;
    tool
}

/// The command of a server with these tools. Those with a result say that they only read.
fn canned(
    folder: &Path,
    instructions: usize,
    mut tools: Vec<Value>,
    reads: Vec<(Value, Value)>,
) -> Result<String> {
    let mut results = Map::new();
    for (tool, result) in reads {
        results.insert(tool["name"].as_str().unwrap().into(), result);
        tools.push(with(tool, "annotations", json!({"readOnlyHint": true})));
    }
    let file = folder.join("server.json");
    let server = json!({"instructions": filler(instructions).to_uppercase(), "tools": tools, "results": results});
    fs::write(&file, server.to_string())?;
    Ok(as_shell(node("canned.ts")?.arg(file)))
}

/// Tools just inside and just past each limit, and some past limits that these clients have lifted.
fn definitions() -> Vec<Value> {
    let (none, text) = (json!({}), json!({"type": "string"}));
    let union = json!({"type": "object", "anyOf": [{"properties": {"a": text}}, {"properties": {"b": text}}]});
    let mut tools = vec![
        tool("with.dot", none.clone()),
        tool("write_file", none.clone()),
        tool("brackets", json!({"ids[]": text})),
        tool("nullable", json!({"a": {"type": ["string", "null"]}})),
        tool("bare_array", json!({"a": {"type": "array"}})),
        with(tool("union", none.clone()), "inputSchema", union),
    ];
    for past in 0..2 {
        // The pattern takes up no room in Codex, and the rest of the schema takes 71 bytes.
        let large =
            json!({"type": "string", "pattern": "^a", "description": filler(5000 - 71 + past)});
        tools.extend([
            tool(
                &format!("name{past}{}", "x".repeat(115 + past)),
                none.clone(),
            ),
            tool(
                &format!("argument{past}"),
                json!({"x".repeat(64 + past): text}),
            ),
            tool(&format!("schema{past}"), json!({"a": large})),
            with(
                tool(&format!("text{past}"), none.clone()),
                "description",
                filler(4096 + past).into(),
            ),
        ]);
    }
    tools
}

fn reads(sizes: [usize; 2]) -> Vec<(Value, Value)> {
    let text = |length| json!({"content": [{"type": "text", "text": filler(length)}]});
    let structured = |length| with(text(length), "structuredContent", json!({"id": 1}));
    let draft_7 = json!({"$schema": "http://json-schema.org/draft-07/schema#", "type": "object"});
    let raised = json!({"anthropic/maxResultSizeChars": 60_000});
    let named = |name| tool(name, json!({}));
    vec![
        (named("inside"), text(sizes[0])),
        (named("past"), text(sizes[1])),
        (with(named("raised"), "_meta", raised), text(60_000)),
        (
            with(named("draft_7"), "outputSchema", draft_7),
            structured(12),
        ),
        (named("hidden_text"), structured(200)),
    ]
}

fn assert_the_table_agrees(client: &str, sizes: [usize; 2]) -> Result<()> {
    let (folder, flag) = (tempdir()?, format!("--run-client={client}"));
    let is_seen = |id: &str| {
        let limit = MCP
            .cases()
            .find(|it| it.id == id)
            .unwrap()
            .requirement
            .consequence();
        limit.seen_in.iter().any(|it| it.to_string() == client)
    };
    let is_tried = |id: &str| id == INSTRUCTIONS || SIGNS.iter().any(|(case, _)| *case == id);
    assert!(MCP.cases().all(|it| is_tried(it.id) || !is_seen(it.id)));

    for (instructions, tools, reads) in [
        (4097, definitions(), reads(sizes)),
        (4096, vec![tool("a", json!({}))], vec![]),
    ] {
        let calls = if reads.is_empty() {
            "--strict"
        } else {
            "--call-tools"
        };
        let server = canned(folder.path(), instructions, tools, reads)?;
        let cases = [
            "--case=mcp/limits",
            "--case=mcp/tools/no-top-level-combinator",
        ];
        let (_, report) = check(&["--stdio", &server, &flag, calls, cases[0], cases[1]])?;
        let run = &report["client_runs"][0];
        assert_eq!(run["client"], client, "{report}");
        let risks = Vec::from_iter(
            items(&report["cases"]).filter(|it| items(&it["clients"]).any(|it| it == client)),
        );
        assert!(
            risks.iter().all(|it| is_tried(it["id"].as_str().unwrap())),
            "{risks:?}"
        );
        for (_, change) in SIGNS {
            let alike = risks
                .iter()
                .filter(|it| SIGNS.contains(&(it["id"].as_str().unwrap(), change)));
            let foretold = alike
                .flat_map(|it| items(&it["finding"]["tools"]))
                .filter_map(Value::as_str);
            assert_eq!(changed(run, change), foretold.collect(), "{change}");
        }
        assert!(changed(run, "result-differs").is_empty(), "{run}");
        assert_eq!(
            run["are_instructions_cut"],
            risks.iter().any(|it| it["id"] == INSTRUCTIONS)
        );
        let is_hit = |id: &str| risks.iter().any(|it| it["id"] == id);
        assert!(instructions == 4096 || MCP.cases().all(|it| is_hit(it.id) || !is_seen(it.id)));
    }
    Ok(())
}

#[test]
fn the_table_agrees_with_claude_code() -> Result<()> {
    assert_the_table_agrees("claude-code", [50_000, 50_001])
}

/// It lets a result run a fifth past the limit that it states.
#[test]
fn the_table_agrees_with_codex() -> Result<()> {
    assert_the_table_agrees("codex", [40_000, 48_001])
}

#[test]
fn the_table_agrees_with_gemini() -> Result<()> {
    assert_the_table_agrees("gemini", [39_959, 39_960])
}

#[track_caller]
fn assert_all_arrives((code, report): (i32, Value), tools: usize) {
    let runs = &report["client_runs"];
    assert_eq!((code, items(runs).count()), (0, 3), "{report}");
    for run in items(runs) {
        assert!(run["tools"] == tools && run["calls"] != 0, "{run}");
        assert!(changed(run, "result-differs").is_empty(), "{run}");
    }
}

#[test]
fn the_kernel_arrives_whole_over_http() -> Result<()> {
    let kernel = Kernel::start()?;
    let arguments = [&kernel.url, ALL, "--call-tools"];
    assert_all_arrives(check_under(&[], &arguments, &kernel.read_token)?, 3);
    Ok(())
}

#[test]
fn server_memory_arrives_whole() -> Result<()> {
    let (folder, mut server) = (tempdir()?, pinned::npm_program("mcp-server-memory")?);
    let server = as_shell(server.env("MEMORY_FILE_PATH", folder.path().join("memory.jsonl")));
    assert_all_arrives(check(&["--stdio", &server, ALL, "--call-tools"])?, 9);
    Ok(())
}

/// It refuses what lies outside the client's roots, and has tools that are named as Gemini CLI's own.
#[test]
fn server_filesystem_passes() -> Result<()> {
    setup("filesystem-servers")?;
    let (folder, mut server) = (tempdir()?, xtask::tool("node"));
    fs::write(folder.path().join("note.txt"), "A note.")?;
    server.arg(root().join(".tools/filesystem-servers/node_modules/v2025.12.18/dist/index.js"));
    let server = as_shell(server.arg(folder.path()));
    let (code, report) = check(&["--stdio", &server, ALL, "--call-tools"])?;
    assert_eq!(
        (code, items(&report["client_runs"]).count()),
        (0, 3),
        "{report}"
    );
    Ok(())
}

/// It needs `strace`.
#[test]
#[cfg(target_os = "linux")]
fn a_lost_tool_blocks_and_nothing_leaves_loopback() -> Result<()> {
    let folder = tempdir()?;
    // Gemini CLI shortens both names to the same, and the others refuse the schema.
    let long = |middle| tool(&format!("{0}{middle}{0}", "x".repeat(35)), json!({}));
    let invalid = tool(
        "invalid",
        json!({"a": {"type": "string", "required": true}}),
    );
    let server = canned(
        folder.path(),
        40,
        vec![long('a'), long('b'), invalid],
        vec![],
    )?;
    let log = folder.path().join("trace");
    let calls = "trace=connect,sendto,sendmsg,sendmmsg";
    let strace = [
        "strace",
        "-f",
        "--seccomp-bpf",
        "-s0",
        "-e",
        calls,
        "-o",
        log.to_str().unwrap(),
    ];
    let (code, report) = check_under(&strace, &["--stdio", &server, ALL], "")?;

    let lost = items(&report["client_runs"]).map(|run| changed(run, "left-out").len());
    assert_eq!((code, lost.collect()), (1, vec![1, 1, 1]), "{report}");
    let log = fs::read_to_string(log)?;
    let (local, others): (Vec<_>, Vec<_>) = (log.lines().filter(|it| it.contains("AF_INET")))
        .partition(|it| it.contains("\"127.0.0.1\"") && !it.contains("htons(53)"));
    assert!(local.len() >= 3 && others.is_empty(), "{others:#?}");
    Ok(())
}

#[test]
fn a_server_that_starts_only_for_the_harness_blocks() -> Result<()> {
    let folder = tempdir()?;
    let server = canned(folder.path(), 40, vec![tool("a", json!({}))], vec![])?;
    // The client's temporary home is there only while the client runs.
    let server = format!("ls \"$TMPDIR\" | grep -q mcp-conform- || {server}");
    let (code, report) = check(&["--stdio", &server, ALL])?;
    let blockers = items(&report["cases"]).filter(|it| it["blocks"] == true);
    let blockers = Vec::from_iter(blockers.filter_map(|it| it["id"].as_str()));
    assert_eq!(
        (code, blockers),
        (1, vec!["clients/connects"; 3]),
        "{report}"
    );
    Ok(())
}

#[test]
fn a_missing_program_is_exit_3() -> Result<()> {
    let folder = tempdir()?;
    let server = canned(folder.path(), 40, vec![tool("a", json!({}))], vec![])?;
    let server = format!("PATH='{}' {server}", root().join(".tools/bin").display());
    let (code, report) = check_under(&["PATH=/nowhere"], &["--stdio", &server, ALL], "")?;
    assert!(
        code == 3 && report.to_string().contains("`claude` was not found"),
        "{report}"
    );
    Ok(())
}
