//! Reads the folders and manifests of projects and installations.

use std::fs;
use std::path::{Path, PathBuf};

/// The entries of a folder, in order. One that cannot be read has none.
pub(super) fn entries(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut paths: Vec<_> = entries.map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

/// A manifest or a lock file. One that cannot be read is empty, and its own tool will say why.
pub(super) fn read(path: &Path) -> String {
    let bytes = fs::read(path).unwrap_or_default();
    encoding_rs::UTF_8.decode(&bytes).0.into_owned()
}

pub(super) fn read_json(path: &Path) -> serde_json::Value {
    serde_json::from_str(&read(path)).unwrap_or_default()
}

pub(super) fn read_toml(path: &Path) -> serde_json::Value {
    toml::from_str(&read(path)).unwrap_or_default()
}

/// The version of a package in a `node_modules`.
pub(super) fn version_in(modules: &Path, name: &str) -> Option<String> {
    let manifest = read_json(&modules.join(name).join("package.json"));
    manifest["version"].as_str().map(str::to_owned)
}
