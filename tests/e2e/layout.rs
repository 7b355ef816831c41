//! Which parts of the checkout may depend on which.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use xtask::{output_of, root};

/// The folders that only tests and benchmarks may draw on.
const TEST_ONLY: [&str; 3] = ["bench", "fixtures", "tests"];

struct Crate {
    name: String,
    folder: PathBuf,
    binaries: Vec<String>,
    /// The folders of our crates that it is built from, and of those that only its tests use.
    dependencies: Vec<PathBuf>,
    dev_dependencies: Vec<PathBuf>,
}

fn is_test_only(path: &Path) -> bool {
    let mut folders = TEST_ONLY.iter();
    folders.any(|folder| path.starts_with(root().join(folder)))
}

fn crates() -> Vec<Crate> {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["metadata", "--no-deps", "--format-version", "1"]);
    let metadata: Value = serde_json::from_str(&output_of(&mut cargo).unwrap()).unwrap();
    let packages = metadata["packages"].as_array().unwrap();
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let folder = |package: &Value| Path::new(&text(&package["manifest_path"])).with_file_name("");
    // By name, so that a copy from a registry counts too.
    let dependencies = |package: &Value, is_dev: bool| {
        let all = package["dependencies"].as_array().unwrap().iter();
        all.filter(|it| (it["kind"] == "dev") == is_dev)
            .filter_map(|it| packages.iter().find(|ours| ours["name"] == it["name"]))
            .map(folder)
            .collect()
    };
    let read = |package: &Value| {
        let targets = package["targets"].as_array().unwrap().iter();
        let binaries = targets.filter(|target| target["kind"][0] == "bin");
        Crate {
            name: text(&package["name"]),
            folder: folder(package),
            binaries: binaries.map(|target| text(&target["name"])).collect(),
            dependencies: dependencies(package, false),
            dev_dependencies: dependencies(package, true),
        }
    };
    packages.iter().map(read).collect()
}

#[test]
fn the_harness_depends_on_no_crate_of_ours() {
    let crates = crates();
    let ours_in = |name: &str| {
        let found = crates.iter().find(|it| it.name == name).unwrap();
        [&found.dependencies[..], &found.dev_dependencies].concat()
    };
    assert_eq!(ours_in("mcp-conform"), Vec::<PathBuf>::new());
    // The control: this crate has `mutants` for its tests alone.
    assert!(ours_in("e2e").contains(&root().join("fixtures/mutants")));
}

#[test]
fn nothing_that_users_run_is_built_from_a_test_only_crate() {
    let crates = crates().into_iter();
    let drawing_on_tests = crates.filter(|it| it.dependencies.iter().any(|it| is_test_only(it)));
    let (allowed, forbidden): (Vec<_>, Vec<_>) =
        drawing_on_tests.partition(|it| is_test_only(&it.folder));
    let forbidden: Vec<_> = forbidden.iter().map(|it| &*it.name).collect();
    assert_eq!(forbidden, [""; 0]);
    // The control: the mutants are built from the faithful KV.
    assert!(allowed.iter().any(|it| it.name == "mutants"));
}

/// Cargo does not see a path in a string, or a binary that is run by its name.
#[test]
fn nothing_that_users_run_names_a_test_only_file_or_program() {
    let (for_tests, for_users): (Vec<_>, Vec<_>) =
        (crates().into_iter()).partition(|it| is_test_only(&it.folder));
    let binaries = for_tests.iter().flat_map(|it| &it.binaries);
    let mut forbidden: Vec<_> = binaries.map(|name| format!("\"{name}\"")).collect();
    for folder in TEST_ONLY {
        forbidden.extend([format!("\"{folder}/"), format!("../{folder}/")]);
    }

    let mut git = Command::new("git");
    git.args(["ls-files", "*wrangler.toml", ":(glob)oauth/*.ts"]);
    for product in &for_users {
        git.args(["src", "build.rs"].map(|name| product.folder.join(name)));
    }
    let files = output_of(git.current_dir(root())).unwrap();
    assert!(files.lines().any(|file| file == "xtask/src/kernel.rs"));
    for file in files.lines() {
        // A file that is deleted but not yet staged is still listed.
        let text = fs::read_to_string(root().join(file)).unwrap_or_default();
        let without_unit_tests = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
        for words in &forbidden {
            assert!(!without_unit_tests.contains(words), "{file} has {words}");
        }
    }

    let justfile = fs::read_to_string(root().join("justfile")).unwrap();
    let run_by_recipes = for_tests.iter().flat_map(|it| &it.binaries);
    let run_by_recipes: Vec<_> = run_by_recipes
        .filter(|name| justfile.contains(&format!("{{{{ run }}}} {name}")))
        .collect();
    assert_eq!(run_by_recipes, ["bench"]);
}
