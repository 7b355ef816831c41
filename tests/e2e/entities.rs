//! Entities through the real binary, on real servers. `./just bench entities` tries many more seeds.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::{env, fs};

use anyhow::Result;
use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};
use rustix::process::{Pid, Signal, kill_process};
use sdk_servers::{BOOKMARK_TOKENS, bookmarks, pinned};
use serde_json::Value;
use xtask::{binary, free_port, root, setup, tool};

fn check(url: &str, contract: &str) -> Result<Command> {
    let mut command = tool(binary("mcp-conform")?);
    command
        .current_dir(root().join("fixtures/contracts"))
        .envs(BOOKMARK_TOKENS);
    command.args([
        "check",
        url,
        "--suite=contract",
        "--timeout=60s",
        "--contract",
        contract,
    ]);
    Ok(command)
}

fn is_empty(url: &str) -> Result<bool> {
    let mut is_empty = true;
    for (_, token) in BOOKMARK_TOKENS {
        is_empty &= check(url, "no-bookmarks.toml")?
            .env("MCP_TOKEN", token)
            .output()?
            .status
            .success();
    }
    Ok(is_empty)
}

#[test]
fn ctrl_c_deletes_what_the_run_has_made() -> Result<()> {
    // The run waits for a stale read to pass, with its things on the server.
    let server = bookmarks(&["stale-cache"])?;
    let url = server.url("/mcp");
    let mut command = check(&url, "bookmarks.toml")?;
    command
        .args(["--allow-writes", "--settle=10m"])
        .stdout(Stdio::null())
        .stderr(Stdio::piped());
    let mut harness = command.spawn()?;
    let mut lines = BufReader::new(harness.stderr.take().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap().starts_with("waiting")));
    assert!(!is_empty(&url)?);

    kill_process(Pid::from_child(&harness), Signal::INT)?;
    assert!(lines.any(|line| line.unwrap().starts_with("Deleting what this run has made")));
    assert_eq!(harness.wait()?.code(), Some(130));
    assert!(is_empty(&url)?);
    Ok(())
}

mod evidence {
    use super::*;

    /// The text of each fenced block in `language`.
    fn blocks(markdown: &str, language: &str) -> String {
        let (mut text, mut is_inside) = (String::new(), false);
        for event in Parser::new(markdown) {
            match event {
                Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(name))) => {
                    is_inside = &*name == language
                }
                Event::Text(part) if is_inside => text += &part,
                _ => is_inside = false,
            }
        }
        text
    }

    #[test]
    fn a_short_contract_shrinks_the_lost_writes_of_a_public_server_to_a_few_calls() -> Result<()> {
        assert!(
            fs::read_to_string(root().join("fixtures/contracts/memory.toml"))?
                .lines()
                .count()
                < 15
        );
        let folder = tempfile::tempdir()?;
        let server = pinned::proxied_memory_in(&folder.path().join("memory.jsonl"))?;
        let flags = [
            "--allow-writes",
            "--max-writes=200",
            "--settle=0",
            "--format=json",
        ];
        let output = check(&server.url("/mcp"), "memory.toml")?
            .args(flags)
            .output()?;
        let report: Value = serde_json::from_slice(&output.stdout)?;
        let mut failed = report["cases"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|it| it["outcome"] == "fail");
        let (first, second) = (failed.next().unwrap_or(&Value::Null), failed.next());
        assert!(
            first["id"] == "contract/entity/concurrent" && second.is_none(),
            "{report:#}"
        );
        assert!(
            first["exchanges"].as_array().unwrap().len() <= 6,
            "{first:#}"
        );
        Ok(())
    }

    #[test]
    fn the_guide_goes_from_init_to_the_lost_writes_of_a_public_server() -> Result<()> {
        setup("pinned")?;
        let (guide, folder) = (
            fs::read_to_string(root().join("docs/harness/guides/contracts.md"))?,
            tempfile::tempdir()?,
        );
        // `npx` finds the pinned packages here, and so downloads nothing.
        let pinned = root().join(".tools/pinned");
        std::os::unix::fs::symlink(
            pinned.join("node_modules"),
            folder.path().join("node_modules"),
        )?;
        let (harness, path) = (
            binary("mcp-conform")?,
            env::var_os("PATH").unwrap_or_default(),
        );
        let folders = [
            harness.parent().unwrap().to_owned(),
            root().join(".tools/bin"),
        ];
        let script = blocks(&guide, "sh").replace("8123", &free_port()?.to_string());
        let mut shell = tool("sh");
        shell.env(
            "PATH",
            env::join_paths(folders.into_iter().chain(env::split_paths(&path)))?,
        );
        shell.env("npm_config_offline", "true");
        let output = shell.args(["-ec", &script]).current_dir(&folder).output()?;

        let printed = String::from_utf8_lossy(&output.stdout);
        let is_found = printed.contains("HARM contract/entity/concurrent")
            && printed.contains("create_entities (at once)");
        assert!(
            output.status.code() == Some(1) && is_found,
            "{printed}{}",
            String::from_utf8_lossy(&output.stderr)
        );
        assert!(
            fs::read_to_string(folder.path().join("draft.toml"))?.contains(&blocks(&guide, "toml"))
        );
        assert_eq!(
            fs::read_to_string(folder.path().join("memory.jsonl"))?.trim(),
            ""
        );
        Ok(())
    }

    #[test]
    fn a_server_on_the_python_sdk_fails_only_for_its_faults_and_is_left_empty() -> Result<()> {
        for (faults, expected) in [
            (&[][..], &[][..]),
            (
                &["stale-cache", "anyone-deletes"],
                &["contract/entity/update", "contract/entity/private"],
            ),
        ] {
            let server = bookmarks(faults)?;
            let flags = [
                "--allow-writes",
                "--max-writes=80",
                "--seed=1",
                "--settle=0",
                "--format=json",
            ];
            let output = check(&server.url("/mcp"), "bookmarks.toml")?
                .args(flags)
                .output()?;
            let report: Value = serde_json::from_slice(&output.stdout)?;
            let cases = report["cases"].as_array().unwrap().iter();
            let failed: Vec<_> = cases
                .filter(|it| it["outcome"] == "fail")
                .map(|it| it["id"].as_str().unwrap())
                .collect();
            assert_eq!(
                (&failed[..], output.status.code()),
                (expected, Some(i32::from(!faults.is_empty()))),
                "{report:#}"
            );
            assert!(is_empty(&server.url("/mcp"))?);
        }
        Ok(())
    }
}
