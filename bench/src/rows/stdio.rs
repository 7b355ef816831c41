//! A whole check over stdio, against the least that any client does with the same server.

use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use sdk_servers::{as_shell, pinned};
use serde_json::json;
use xtask::tool;

use crate::programs::{Programs, Timed};
use crate::table::{Table, Target};

pub async fn against_one_start(programs: &Programs, table: &mut Table) -> Result<()> {
    let (harness, folder) = (programs.binary("mcp-conform")?, programs.folder()?);
    let servers = [
        ("mcp-server-time", pinned::time()?),
        ("server-memory", pinned::npm_program("mcp-server-memory")?),
    ];
    for (name, command) in servers {
        let line = as_shell(&command);
        let sample = async |subject: usize| match subject {
            0 => Ok([Timed::run(&folder, &harness, &["check", "--stdio", &line], &[0])?.millis]),
            _ => Ok([start_and_handshake(&line)?]),
        };
        let [[check], [start]] = table.interleave(sample).await?;
        let measure = format!("`check --stdio` on `{name}`, against one start and handshake");
        table.ratio(&measure, [check, start], "ms", Target::AtMost(4.0));
    }
    Ok(())
}

/// The milliseconds until the answer to `initialize`.
fn start_and_handshake(line: &str) -> Result<f64> {
    let params = json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "bench", "version": "1"}});
    let request = json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": params});
    let mut command = tool("sh");
    command.args(["-c", line]).stderr(Stdio::null());
    let started = Instant::now();
    let mut server = command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()?;
    writeln!(server.stdin.as_ref().context("no input")?, "{request}")?;
    let mut answer = String::new();
    BufReader::new(server.stdout.as_mut().context("no output")?).read_line(&mut answer)?;
    let millis = started.elapsed().as_secs_f64() * 1e3;
    server.wait()?;
    ensure!(answer.contains("serverInfo"), "no handshake: {answer}");
    Ok(millis)
}
