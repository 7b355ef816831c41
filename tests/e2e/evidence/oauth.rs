//! A grant of the OAuth environment, under both suites and over a restart.

use std::fs;

use anyhow::Result;
use serde_json::Value;
use xtask::{Kernel, WranglerDev, binary, output_of, tool};

use crate::oauth::{ENTRY, node_test};

#[test]
fn a_grant_conforms_outlives_a_restart_and_ends_with_the_read_token() -> Result<()> {
    let kernel = Kernel::builder().env("oauth").start()?;
    let (read, write) = (&*kernel.read_token, &*kernel.write_token);
    node_test("grant.ts", &kernel.url, &kernel.state, [read, write])?;

    let grant: Value = serde_json::from_slice(&fs::read(kernel.state.join("grant.json"))?)?;
    assert_conforms(&kernel, read)?;
    assert_conforms(&kernel, grant["access_token"].as_str().unwrap())?;

    // A grant is bound to the URL, so the restart takes the same port.
    let port = kernel.server.port;
    drop(kernel.server);
    let dev = WranglerDev::new("wrangler.toml", &kernel.state)?.arg("--env=oauth");
    let dev = dev.var("READ_TOKEN", read).var("WRITE_TOKEN", read);
    let _running = dev.entry(ENTRY).port(port).start()?;
    node_test("restart.test.ts", &kernel.url, &kernel.state, [read, read])
}

/// Both suites pass with no warning, and the discovery cases are not merely skipped.
fn assert_conforms(kernel: &Kernel, token: &str) -> Result<()> {
    let report_file = kernel.state.join("report.json");
    let mut harness = tool(binary("mcp-conform")?);
    harness.args([
        "run",
        &kernel.url,
        "--strict",
        "--allow-writes",
        "--timeout=120s",
    ]);
    harness.arg("--expect").arg(&kernel.artifacts);
    harness.arg(format!("--report=json={}", report_file.display()));
    harness.envs([
        ("MCP_TOKEN", token),
        ("MCP_WRITE_TOKEN", &kernel.write_token),
    ]);
    output_of(&mut harness)?;

    let report: Value = serde_json::from_slice(&fs::read(report_file)?)?;
    let cases = report["cases"].as_array().unwrap();
    let has_passed = |id: &Value| {
        cases
            .iter()
            .any(|it| it["id"] == *id && it["outcome"] == "pass")
    };
    let ids = cases.iter().map(|case| &case["id"]);
    let mut never_passed: Vec<_> = ids
        .filter(|id| id.as_str().unwrap().starts_with("mcp/oauth/") && !has_passed(id))
        .collect();
    never_passed.dedup();
    // The Worker is no OpenID provider, and plain HTTP on loopback is not judged.
    assert_eq!(
        never_passed,
        ["mcp/oauth/openid-metadata", "mcp/oauth/https"]
    );
    Ok(())
}
