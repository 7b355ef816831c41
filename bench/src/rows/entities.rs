//! How surely generated sequences find the faults of `fixtures/servers/bookmarks.py`, and only those.

use std::path::Path;
use std::{fs, thread};

use anyhow::{Context, Result, anyhow};
use sdk_servers::BOOKMARK_TOKENS;
use serde_json::Value;
use xtask::{root, tool};

use crate::programs::Programs;
use crate::table::{Table, Target};

const HEALTHY_SEEDS: u32 = 100;
const FAULTY_SEEDS: u32 = 20;
/// With the default budget.
const USUAL_SEEDS: u32 = 10;
const RULES: usize = 10;

/// Each fault, and the case that has to report it.
const FAULTS: [(&str, &str); 18] = [
    ("narrow-column", "read-back"),
    ("no-emoji", "read-back"),
    ("update-wipes-label", "update"),
    ("update-all-rows", "update"),
    ("stale-cache", "update"),
    ("deleted-still-listed", "delete"),
    ("update-revives", "delete"),
    ("id-from-count", "unique-ids"),
    ("page-overlap", "paging"),
    ("page-gap", "paging"),
    ("write-then-check", "refused"),
    ("anyone-reads", "private"),
    ("anyone-lists", "private"),
    ("anyone-updates", "private"),
    ("anyone-deletes", "private"),
    ("lost-write", "concurrent"),
    ("shared-answer", "own-answers"),
    ("list-chokes", "still-readable"),
];

pub fn detection(programs: &Programs, table: &mut Table) -> Result<()> {
    // A copy, since this takes long enough for someone to build another.
    let harness = programs.folder()?.join("mcp-conform");
    fs::copy(programs.binary("mcp-conform")?, &harness)?;
    let measure = "Seeds on which the correct server passes and is left empty";
    let (passes, all) = (
        passes(&harness)?.into(),
        Target::AtLeast(HEALTHY_SEEDS.into()),
    );
    table.add(measure, "with 100 writes", (passes, ""), all);

    for (fault, case) in FAULTS {
        let (ample, usual) = thread::scope(|scope| {
            let usual = scope.spawn(|| catches(&harness, fault, case, 40, USUAL_SEEDS));
            (
                catches(&harness, fault, case, 400, FAULTY_SEEDS),
                usual.join(),
            )
        });
        let (ample, usual) = (ample?, usual.map_err(|_| anyhow!("a run panicked"))??);
        let calls = ample.iter().max().unwrap_or(&0);
        let detail = format!(
            "in at most {calls} calls; on {} of {USUAL_SEEDS} with 40 writes",
            usual.len()
        );
        eprintln!("bench: {fault}: {} seeds, {detail}", ample.len());
        let measure =
            format!("Seeds of {FAULTY_SEEDS} on which `{case}` catches `{fault}`, with 400 writes");
        table.add(
            &measure,
            &detail,
            (ample.len() as f64, ""),
            Target::AtLeast(19.0),
        );
    }
    Ok(())
}

/// The seeds on which every entity case passes on one correct server, and nothing stays in it.
fn passes(harness: &Path) -> Result<u32> {
    let server = sdk_servers::bookmarks(&[])?;
    let (url, mut passes) = (server.url("/mcp"), 0);
    for seed in 1..=HEALTHY_SEEDS {
        let report = explore(harness, &url, seed, 100)?;
        let is_clean =
            report["summary"]["fail"] == 0 && passed(&report, "contract/entity/") == RULES;
        match is_clean && is_empty(harness, &url)? {
            true => passes += 1,
            false => eprintln!("bench: the correct server did not pass with seed {seed}"),
        }
    }
    Ok(passes)
}

/// The length of the story, for each seed on which the case fails.
fn catches(harness: &Path, fault: &str, case: &str, writes: u32, seeds: u32) -> Result<Vec<usize>> {
    let (mut server, mut stories) = (sdk_servers::bookmarks(&[fault])?, Vec::new());
    for seed in 1..=seeds {
        let report = explore(harness, &server.url("/mcp"), seed, writes)?;
        let mut cases = report["cases"].as_array().into_iter().flatten();
        let found = cases
            .find(|it| it["id"] == format!("contract/entity/{case}") && it["outcome"] == "fail");
        stories.extend(
            found
                .and_then(|it| it["exchanges"].as_array())
                .map(Vec::len),
        );
        // A fault may keep things from being deleted, which must not help the next seed.
        if !is_empty(harness, &server.url("/mcp"))? {
            server = sdk_servers::bookmarks(&[fault])?;
        }
    }
    Ok(stories)
}

fn explore(harness: &Path, url: &str, seed: u32, writes: u32) -> Result<Value> {
    let flags = format!(
        "--contract=bookmarks.toml --allow-writes --settle=0 --seed={seed} --max-writes={writes}"
    );
    check(harness, url, &flags, &BOOKMARK_TOKENS)
}

fn is_empty(harness: &Path, url: &str) -> Result<bool> {
    let mut is_empty = true;
    for (_, token) in BOOKMARK_TOKENS {
        let report = check(
            harness,
            url,
            "--contract=no-bookmarks.toml",
            &[("MCP_TOKEN", token)],
        )?;
        is_empty &= passed(&report, "contract/calls/reads") == 1;
    }
    Ok(is_empty)
}

fn passed(report: &Value, prefix: &str) -> usize {
    let cases = report["cases"].as_array().into_iter().flatten();
    let is_meant = |case: &&Value| case["id"].as_str().is_some_and(|id| id.starts_with(prefix));
    cases
        .filter(is_meant)
        .filter(|case| case["outcome"] == "pass")
        .count()
}

fn check(harness: &Path, url: &str, flags: &str, tokens: &[(&str, &str)]) -> Result<Value> {
    let mut command = tool(harness);
    command
        .current_dir(root().join("fixtures/contracts"))
        .envs(tokens.iter().copied());
    command.args([
        "check",
        url,
        "--suite=contract",
        "--format=json",
        "--timeout=60s",
    ]);
    let output = command.args(flags.split(' ')).output()?;
    serde_json::from_slice(&output.stdout)
        .with_context(|| String::from_utf8_lossy(&output.stderr).into_owned())
}
