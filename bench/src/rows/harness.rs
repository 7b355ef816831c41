//! The harness, on a server that the official suite can test too: one that asks for no token.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use mutants::mcp::correct::NO_AUTH;
use mutants::{Layer, Server};
use serde_json::{Value, json};
use tokio::task::block_in_place;
use xtask::{Running, root};

use crate::link::{Link, ROUND_TRIP};
use crate::programs::{Programs, Timed};
use crate::table::{Table, Target};

const SERVER: &str = "typescript-v1-sessions-sse";
const REVISION: &str = "2025-11-25";
/// Both testers exit 1 on a finding, which is still a whole run.
const FINISHED: &[i32] = &[0, 1];

pub async fn against_official(programs: &Programs, table: &mut Table) -> Result<()> {
    let (harness, folder) = (programs.binary("mcp-conform")?, programs.folder()?);
    let official = root().join("node_modules/.bin/conformance");
    let server = start_server()?;
    let url = server.url("/mcp");
    let sample = async |subject: usize| {
        let run = match subject {
            0 => run_harness(&folder, &harness, &url)?,
            _ => run_official(&folder, &official, &url)?,
        };
        Ok([run.millis, run.peak_mib])
    };
    // The server is slow until V8 has optimised it.
    Table::new(2).interleave::<2, 2>(&sample).await?;
    let [ours, theirs] = table.interleave(&sample).await?;

    let measure = "Read-only harness run on one revision, against the official suite";
    table.ratio(measure, [ours[0], theirs[0]], "ms", Target::AtMost(0.2));
    let detail = format!("the official suite takes {:.0} MiB", theirs[1]);
    table.add(
        "Its peak memory",
        &detail,
        (ours[1], " MiB"),
        Target::Under(50.0),
    );
    Ok(())
}

pub async fn slow_link(programs: &Programs, table: &mut Table) -> Result<()> {
    let (harness, folder) = (programs.binary("mcp-conform")?, programs.folder()?);
    let server = start_server()?;
    let mut peak = 0;
    let sample = async |_| {
        let link = Link::to(server.port).await?;
        let url = format!("http://127.0.0.1:{}/mcp", link.port);
        let run = run_harness(&folder, &harness, &url)?;
        peak = peak.max(link.peak_in_flight());
        Ok([run.millis, link.requests().into()])
    };
    let [[millis, requests]] = table.interleave(sample).await?;

    let trips = millis / 1e3 / ROUND_TRIP.as_secs_f64();
    let measure = "Harness run over a 100 ms link, in round trips";
    let detail = format!("{requests:.0} requests in {millis:.0} ms");
    table.add(measure, &detail, (trips, ""), Target::AtMost(24.0));
    let figure = (peak.into(), "");
    table.add(
        "Its requests in flight",
        "the most in any run",
        figure,
        Target::AtMost(8.0),
    );
    Ok(())
}

pub async fn many_tools(programs: &Programs, table: &mut Table) -> Result<()> {
    let (harness, folder) = (programs.binary("mcp-conform")?, programs.folder()?);
    let mut urls = Vec::new();
    for layer in [tools::<5000>(), tools::<500>()] {
        urls.push(Server::start(vec![layer, NO_AUTH]).await?.url);
    }
    let sample = async |subject: usize| {
        let run = block_in_place(|| run_harness(&folder, &harness, &urls[subject]))?;
        Ok([run.millis, run.peak_mib])
    };
    let [large, small] = table.interleave(sample).await?;
    for (figure, (what, unit)) in [("time", "ms"), ("memory", "MiB")].into_iter().enumerate() {
        let measure = format!("Harness {what}, 5,000 tools against 500");
        table.ratio(
            &measure,
            [large[figure], small[figure]],
            unit,
            Target::AtMost(12.0),
        );
    }
    Ok(())
}

/// Lists this many tools, each with a schema of its own.
fn tools<const COUNT: usize>() -> Layer {
    Layer::OnResult("tools/list", |result| {
        let tool = |number| {
            let properties = json!({format!("text_{number}"): {"type": "string"}, "limit": {"type": "integer", "minimum": 1}});
            json!({"name": format!("tool_{number}"), "description": "A fake tool.", "inputSchema": {"type": "object", "properties": properties}})
        };
        result["tools"] = (0..COUNT).map(tool).collect();
    })
}

fn start_server() -> Result<Running> {
    let sdk = sdk_servers::SERVERS.iter().find(|sdk| sdk.name == SERVER);
    sdk.context("the benchmark's server is not in sdk_servers::SERVERS")?
        .start()
}

fn run_harness(folder: &Path, program: &Path, url: &str) -> Result<Timed> {
    let args = ["run", url, "--revision", REVISION, "--format", "json"];
    let run = Timed::run(folder, program, &args, FINISHED)?;
    let report: Value = serde_json::from_slice(&run.output.stdout)?;
    let mut cases = report["cases"].as_array().into_iter().flatten();
    ensure!(
        cases.any(|case| case["outcome"] == "pass"),
        "no case passed: {report}"
    );
    Ok(run)
}

fn run_official(folder: &Path, program: &Path, url: &str) -> Result<Timed> {
    let args = ["server", "--url", url, "--spec-version", REVISION];
    let run = Timed::run(folder, program, &args, FINISHED)?;
    let printed = String::from_utf8_lossy(&run.output.stdout);
    let passed = printed.contains("✓ server-initialize");
    ensure!(
        passed,
        "the official suite did not reach the server:\n{printed}"
    );
    Ok(run)
}
