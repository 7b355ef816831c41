//! The files that a release saved and that open with no server. The others are in `kernel.rs`.

use std::fs;

use context_kernel::Artifacts;
use serde_json::{Value, json};
use xtask::{output_of, root, tool};

use crate::compare::lost_values;
use crate::release::{Release, assert_nothing_lost, printed};
use crate::replay::parse;

#[test]
fn a_build_is_read_back_with_every_key() {
    assert_nothing_lost(|release| {
        let lost = |folder: &str| match Artifacts::read(&release.path(folder)) {
            Ok(build) => {
                let saved = |file| release.json::<Value>(&format!("{folder}/{file}"));
                let old = json!({"keys": saved("kv-bulk.json"), "meta": saved("meta.json")});
                let new = json!({"keys": build.pairs(), "meta": build.meta()});
                lost_values(folder, &old, &new)
            }
            Err(error) => vec![format!("{error:#}")],
        };
        [lost("artifacts"), lost("home/production/last-good")].concat()
    });
}

#[test]
fn the_same_content_builds_the_same_keys_at_source_date_epoch() {
    assert_nothing_lost(|release| {
        let meta: Value = release.json("artifacts/meta.json");
        let time: jiff::Timestamp = meta["generated_at"].as_str().unwrap().parse().unwrap();
        let mut build = release.command("context-kernel build --out today");
        build.env("SOURCE_DATE_EPOCH", time.as_second().to_string());
        output_of(&mut build).unwrap();
        let [old, new] =
            ["artifacts", "today"].map(|it| release.json::<Value>(&format!("{it}/kv-bulk.json")));
        lost_values("kv-bulk.json", &old, &new)
    });
}

#[test]
fn a_saved_deployment_gives_a_client_its_address_and_token() {
    assert_nothing_lost(|release| {
        let mut lost = Vec::new();
        for name in ["production", "dev"] {
            for (flag, scope) in [("", "read"), (" --journal", "write")] {
                let told = told_to_claude_code(release, &format!("{name}{flag}"));
                for file in [format!("{name}/url"), format!("{name}/{scope}-token")] {
                    if !told.contains(release.text(&format!("home/{file}")).trim()) {
                        lost.push(format!("{file} is not in: {told}"));
                    }
                }
            }
        }
        lost
    });
}

/// Runs what `connect` prints, with a `claude` that repeats its arguments.
fn told_to_claude_code(release: &Release, words: &str) -> String {
    let mut connect = release.command(&format!("context-kernel connect claude-code {words}"));
    let script = output_of(connect.env("CONTEXT_KERNEL_HOME", "home"));
    let told = script.and_then(|script| {
        output_of(tool("sh").args(["-c", &format!("claude() {{ echo \"$@\"; }}\n{script}")]))
    });
    told.unwrap_or_else(|error| error.to_string())
}

#[test]
fn a_deploy_still_knows_that_the_last_one_had_oauth() {
    assert_nothing_lost(|release| {
        let mut deploy = release.command("just deploy --dry-run");
        deploy.env("CONTEXT_KERNEL_HOME", release.path("home"));
        // Should it go on, it stops here and not after a whole test run.
        deploy.env("CONTENT_DIR", release.path("missing"));
        let output = deploy.current_dir(root()).output().unwrap();
        let is_known = String::from_utf8_lossy(&output.stderr).contains("--env oauth");
        Vec::from_iter((!is_known).then(|| format!("production/env: {}", printed(&output))))
    });
}

/// `diff` is a snapshot's only reader, so a value was read if `diff` notices it being taken away.
#[test]
fn diff_sees_every_item_and_member_of_a_snapshot() {
    assert_nothing_lost(|release| {
        let mut lost = Vec::new();
        for name in ["harness/snapshot.json", "harness/sdk-snapshot.json"] {
            let snapshot: Value = release.json(name);
            for (place, edited) in with_one_part_removed(&snapshot) {
                fs::write(release.path("edited.json"), edited.to_string()).unwrap();
                let output = release.run(&format!(
                    "mcp-conform diff {name} edited.json --format=json"
                ));
                if parse(&output.stdout)["changes"].get(0).is_none() {
                    lost.push(format!("{name} {place}: {}", printed(&output)));
                }
            }
        }
        lost
    });
}

fn with_one_part_removed(snapshot: &Value) -> Vec<(String, Value)> {
    let keys = |value: &Value| -> Vec<String> {
        let members = value.as_object().into_iter().flatten();
        members.map(|(key, _)| key.clone()).collect()
    };
    let mut edited = snapshot.clone();
    edited["revisions"].as_array_mut().unwrap().remove(0);
    let mut all = vec![("revisions".to_owned(), edited)];
    for token in ["read", "write"] {
        for kind in keys(&snapshot[token]) {
            for item in keys(&snapshot[token][&kind]) {
                let mut edited = snapshot.clone();
                edited[token][&kind].as_object_mut().unwrap().remove(&item);
                all.push((format!("{token}.{kind}.{item}"), edited));
                for member in keys(&snapshot[token][&kind][&item]) {
                    let mut edited = snapshot.clone();
                    let members = edited[token][&kind][&item].as_object_mut().unwrap();
                    members.remove(&member);
                    all.push((format!("{token}.{kind}.{item}.{member}"), edited));
                }
            }
        }
    }
    all
}
