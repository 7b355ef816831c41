//! What `--run-client` adds to a check and to the client's own turn.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::Result;
use sdk_servers::{as_shell, pinned};
use xtask::{root, setup};

use crate::programs::{Programs, Timed};
use crate::table::{Table, Target};

/// Stands on the `PATH` in the client's place, and records how long its turn takes.
const STOPWATCH: &str = r#"#!/bin/sh
[ "$1" = --version ] && exec 'PROGRAM' "$@"
exec env time --quiet --format=%e --output='READING' 'PROGRAM' "$@"
"#;

pub async fn against_their_own_time(programs: &Programs, table: &mut Table) -> Result<()> {
    setup("ai-clients")?;
    let (harness, folder) = (programs.binary("mcp-conform")?, programs.folder()?);
    let server = as_shell(&pinned::npm_program("mcp-server-memory")?);
    let reading = folder.join("reading");
    for (client, name) in [
        ("claude-code", "claude"),
        ("codex", "codex"),
        ("gemini", "gemini"),
    ] {
        let program = root()
            .join(".tools/ai-clients/node_modules/.bin")
            .join(name);
        let stopwatch = STOPWATCH
            .replace("PROGRAM", &program.to_string_lossy())
            .replace("READING", &reading.to_string_lossy());
        fs::write(folder.join(name), stopwatch)?;
        fs::set_permissions(folder.join(name), Permissions::from_mode(0o755))?;

        let flag = format!("--run-client={client}");
        let sample = async |subject: usize| {
            let flag = [&flag, ""][subject];
            let script =
                format!(r#"PATH="$PWD:$PATH" "$0" check --call-tools --stdio "$1" {flag}"#);
            let args = ["-c", &script, &harness.to_string_lossy(), &server];
            let millis = Timed::run(&folder, Path::new("sh"), &args, &[0])?.millis;
            let turn: f64 = fs::read_to_string(&reading)?.trim().parse()?;
            Ok([millis, turn * 1e3])
        };
        let [[with, turn], [without, _]] = table.interleave(sample).await?;
        let measure =
            format!("`check --run-client {client}`, against the check and the client's turn");
        table.ratio(&measure, [with, without + turn], "ms", Target::AtMost(1.2));
    }
    Ok(())
}
