//! The documented names that scripts, workflows and deployments were written against.

use std::fs;
use std::path::Path;

use serde_json::Value;
use xtask::root;
use yaml_rust2::{Yaml, YamlLoader};

use crate::release::{LATEST, assert_nothing_lost_since};
use crate::replay::parse;

#[test]
fn every_case_id_is_still_listed() {
    assert_nothing_lost_since(LATEST, |release| {
        let lost = |program: &str| -> Vec<String> {
            let listed = parse(&release.run(&format!("{program} list --format=json")).stdout);
            let cases = listed["cases"].as_array().unwrap();
            let released = release.text(&format!("interface/{program}-cases.txt"));
            let is_gone = |id: &&str| cases.iter().all(|case| case["id"] != *id);
            released.lines().filter(is_gone).map(String::from).collect()
        };
        [lost("mcp-conform"), lost("council-conform")].concat()
    });
}

/// A program parses its arguments in order, so it shows its help only if it took all before it.
#[test]
fn every_subcommand_flag_and_value_is_still_taken() {
    assert_nothing_lost_since(LATEST, |release| {
        release.refused("interface/command-lines.txt", |it| format!("{it} --help"))
    });
}

#[test]
fn every_recipe_still_takes_its_arguments() {
    assert_nothing_lost_since(LATEST, |release| {
        release.refused("interface/recipes.txt", |it| format!("just --dry-run {it}"))
    });
}

/// Most would take a server each to test, so this checks only that the code still names them.
#[test]
fn every_variable_is_still_named_by_the_code() {
    let folders = ["conformance", "builder", "worker", "council", "xtask"];
    let code = folders
        .map(|it| code_in(&root().join(it).join("src")))
        .concat();
    // A whole string, or a binding's getter: a mention in a message does not count.
    let is_gone = |name: &&str| {
        !code.contains(&format!("\"{name}\"")) && !code.contains(&format!("getter = {name})"))
    };
    assert_nothing_lost_since(LATEST, |release| {
        let names = release.text("interface/variables.txt");
        names.lines().filter(is_gone).map(String::from).collect()
    });
}

/// The Rust below `path`, less its unit tests.
fn code_in(path: &Path) -> String {
    if path.file_stem().is_some_and(|name| name == "tests") {
        return String::new();
    }
    if path.extension().is_some_and(|it| it == "rs") {
        let text = fs::read_to_string(path).unwrap();
        return text.split("mod tests {").next().unwrap().to_owned();
    }
    let entries = fs::read_dir(path).into_iter().flatten();
    entries.map(|it| code_in(&it.unwrap().path())).collect()
}

#[test]
fn a_workflow_that_used_the_action_still_can() {
    let load = |text: &str| YamlLoader::load_from_str(text).unwrap().remove(0);
    let names = |map: &Yaml| -> Vec<String> {
        let keys = map.as_hash().unwrap().keys();
        keys.map(|key| key.as_str().unwrap().to_owned()).collect()
    };
    let text = fs::read_to_string(root().join("conformance/action.yml")).unwrap();
    let new = load(&text);
    let changelog = fs::read_to_string(root().join("CHANGELOG.md")).unwrap();
    assert_nothing_lost_since(LATEST, |release| {
        let old = load(&release.text("interface/action.yml"));
        let mut lost = Vec::new();
        for name in names(&old["inputs"]) {
            let [was, is] = [&old, &new].map(|action| &action["inputs"][&*name]);
            let upgrade_step = format!("`{name}: {}`", was["default"].as_str().unwrap_or(""));
            if is.is_badvalue() || !text.contains(&format!("inputs.{name} ")) {
                lost.push(format!("the input {name} is gone, or is not used"));
            } else if was["default"] != is["default"] && !changelog.contains(&upgrade_step) {
                lost.push(format!("the input {name} has another default"));
            }
        }
        for name in names(&new["inputs"]) {
            let requires = |action: &Yaml| action["inputs"][&*name]["required"].as_bool();
            if requires(&new) == Some(true) && requires(&old) != Some(true) {
                lost.push(format!("the input {name} is now required"));
            }
        }
        for name in names(&old["outputs"]) {
            if new["outputs"][&*name].is_badvalue() {
                lost.push(format!("the output {name} is gone"));
            }
        }
        lost
    });
}

/// Cloudflare finds a deployment's storage by these names, so under another it would start empty.
/// The bindings' own names are tested by loading the released data into them.
#[test]
fn the_workers_and_the_database_keep_their_names() {
    const NAMES: [&str; 5] = [
        "/name",
        "/env/oauth/name",
        "/env/staging/name",
        "/env/staging/kv_namespaces/0/binding",
        "/d1_databases/0/database_name",
    ];
    assert_nothing_lost_since(LATEST, |release| {
        let lost = |worker: &str, path: &str| -> Vec<String> {
            let old = release.text(&format!("interface/{worker}-wrangler.toml"));
            let new = fs::read_to_string(root().join(path)).unwrap();
            let [old, new] = [old, new].map(|text| toml::from_str::<Value>(&text).unwrap());
            let changed = NAMES.iter().filter(|it| old.pointer(it) != new.pointer(it));
            changed.map(|name| format!("{path}: {name}")).collect()
        };
        let kernel = lost("kernel", "wrangler.toml");
        [kernel, lost("council", "council/wrangler.toml")].concat()
    });
}
