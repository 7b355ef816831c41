//! How `diff` grows with the branches of a union.

use std::fs;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use crate::programs::{Programs, Timed};
use crate::table::{Table, Target};

/// Takes the number of the branch, and whether it is the one that the new release narrows.
type Branch = fn(usize, bool) -> Value;

const UNIONS: [(&str, Branch); 2] = [
    ("tagged branches", |number, is_narrowed| {
        let properties = json!({
            "kind": {"const": format!("kind-{number}")},
            "text": {"type": "string", "maxLength": if is_narrowed { 50 } else { 100 }},
        });
        json!({"type": "object", "properties": properties, "required": ["kind"]})
    }),
    ("titled constants", |number, is_narrowed| {
        let value = format!("{}-{number}", if is_narrowed { "other" } else { "value" });
        json!({"const": value, "title": format!("Value {number}")})
    }),
];

pub async fn scaling(programs: &Programs, table: &mut Table) -> Result<()> {
    let harness = programs.binary("mcp-conform")?;
    for (name, branch) in UNIONS {
        let folders = [
            snapshots(programs, branch, 5000)?,
            snapshots(programs, branch, 500)?,
        ];
        let sample = async |subject: usize| {
            let args = ["diff", "old.json", "new.json", "--format=json"];
            let run = Timed::run(&folders[subject], &harness, &args, &[1])?;
            // Giving up on a large schema would be quick too.
            let summary = &serde_json::from_slice::<Value>(&run.output.stdout)?["summary"];
            ensure!(
                summary["breaking"] == 1 && summary["unclassified"] == 0,
                "diff did not find the one breaking change: {summary}"
            );
            Ok([run.millis, run.peak_mib])
        };
        let [large, small] = table.interleave(sample).await?;
        for (figure, (what, unit)) in [("time", "ms"), ("memory", "MiB")].into_iter().enumerate() {
            let measure = format!("`diff` {what}, 5,000 {name} against 500");
            let figures = [large[figure], small[figure]];
            table.ratio(&measure, figures, unit, Target::AtMost(12.0));
        }
    }
    Ok(())
}

/// A folder with two snapshots of one tool, which differ in the last branch of its argument.
fn snapshots(programs: &Programs, branch: Branch, count: usize) -> Result<PathBuf> {
    let folder = programs.folder()?;
    for (file, is_new) in [("old.json", false), ("new.json", true)] {
        let branches = (1..=count).map(|number| branch(number, is_new && number == count));
        let argument = json!({"oneOf": branches.collect::<Value>()});
        let tool = json!({"inputSchema": {"type": "object", "properties": {"choice": argument}}});
        let view = json!({
            "capabilities": {"tools": {}}, "tools": {"choose": tool},
            "resources": {}, "resource_templates": {}, "prompts": {},
        });
        let revision = "2025-11-25";
        let snapshot =
            json!({"schema": 1, "revisions": [revision], "listed_on": revision, "read": view});
        fs::write(folder.join(file), format!("{snapshot:#}"))?;
    }
    Ok(folder)
}
