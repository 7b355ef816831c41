//! The checkout that a package was made from. What it has and the package lacks is a likely cause.

use std::env;
use std::path::{Component, Path, PathBuf};

use serde_json::Value;

use super::files::{entries, read, read_json, read_toml, version_in};
use super::source::{Registry, name_in};

/// Where a build puts what it makes.
const OUTPUT_FOLDERS: [&str; 4] = ["dist", "build", "lib", "out"];

pub(crate) struct Project {
    pub(crate) folder: PathBuf,
    registry: Registry,
    /// `package.json`, or `pyproject.toml`.
    manifest: Value,
}

impl Project {
    pub(crate) fn at(folder: &Path, registry: Registry) -> Self {
        let manifest = match registry {
            Registry::Npm => read_json(&folder.join("package.json")),
            Registry::Pypi => read_toml(&folder.join("pyproject.toml")),
        };
        Self {
            folder: folder.to_owned(),
            registry,
            manifest,
        }
    }

    /// The current folder, if it is the project of the package with this name.
    pub(super) fn here(registry: Registry, name: &str) -> Option<Self> {
        let project = Self::at(&env::current_dir().ok()?, registry);
        let places = ["/name", "/project/name", "/tool/poetry/name"];
        let own = places
            .iter()
            .find_map(|it| project.manifest.pointer(it)?.as_str())?;
        (registry.normal(own) == name).then_some(project)
    }

    /// Its folder and those above it, as far as the top of the repository.
    pub(crate) fn folders(&self) -> impl Iterator<Item = &Path> {
        let top = self
            .folder
            .ancestors()
            .position(|it| it.join(".git").exists());
        self.folder
            .ancestors()
            .take(top.map_or(usize::MAX, |top| top + 1))
    }

    /// The package manager that it is published with. Yarn 1 packs as npm does.
    pub(super) fn packer(&self) -> &'static str {
        let packer = |folder: &Path| {
            let manifest = read_json(&folder.join("package.json"));
            let declared = manifest["packageManager"].as_str().unwrap_or_default();
            let has = |name: &str| folder.join(name).exists();
            Some(match declared.split_once('@') {
                Some(("pnpm", _)) => "pnpm",
                Some(("bun", _)) => "bun",
                Some(("yarn", version)) if !version.starts_with("1.") => "yarn",
                Some(_) => "npm",
                None if has("package-lock.json") => "npm",
                None if has("pnpm-lock.yaml") || has("pnpm-workspace.yaml") => "pnpm",
                None if has("bun.lock") || has("bun.lockb") => "bun",
                None if read(&folder.join("yarn.lock")).contains("\n__metadata:") => "yarn",
                None => return None,
            })
        };
        self.folders().find_map(packer).unwrap_or("npm")
    }

    /// Where it has the file that a package would have at `path`.
    pub(crate) fn has(&self, path: &Path) -> Option<PathBuf> {
        let places = [path.to_owned(), Path::new("src").join(path)];
        places
            .into_iter()
            .find(|place| self.folder.join(place).exists())
    }

    /// The same, for the longest end of `path` that it has.
    pub(crate) fn find(&self, path: &Path) -> Option<PathBuf> {
        let parts = Vec::from_iter(
            path.components()
                .filter(|it| matches!(it, Component::Normal(_))),
        );
        (0..parts.len()).find_map(|start| self.has(&PathBuf::from_iter(&parts[start..])))
    }

    /// Says so, with the cure, if `file` is missing only because the build has not been run.
    pub(crate) fn is_not_built(&self, file: &Path) -> Option<String> {
        let scripts = self.manifest["scripts"].as_object()?;
        let mut names = ["build", "compile", "bundle", "prepublishOnly"].into_iter();
        let script = names.find(|name| scripts.contains_key(*name))?;
        let top = Path::new(file.iter().next()?);
        let is_output =
            OUTPUT_FOLDERS.map(Path::new).contains(&top) || (top != file && self.is_ignored(top));
        let is_unbuilt = match is_output {
            true => entries(&self.folder.join(top)).is_empty() && self.built_as(file).is_none(),
            false => self.folder.join(file).with_extension("ts").exists(),
        };
        (is_unbuilt && !self.folder.join(file).exists()).then(|| {
            format!(
                "the checkout was never built, so it has no `{}`. Run `{} run {script}` first",
                file.display(),
                self.packer()
            )
        })
    }

    fn is_ignored(&self, folder: &Path) -> bool {
        let ignored = read(&self.folder.join(".gitignore"));
        ignored
            .lines()
            .any(|line| Path::new(line.trim().trim_start_matches('/')) == folder)
    }

    /// A file with the same name where a build may have put it.
    pub(super) fn built_as(&self, file: &Path) -> Option<PathBuf> {
        let name = file.file_name()?;
        let places = OUTPUT_FOLDERS.map(Path::new).into_iter();
        let mut places = places.flat_map(|it| [it.join(name), it.join("src").join(name)]);
        places.find(|place| self.folder.join(place).is_file())
    }

    /// The versions that the checkout uses for these packages, and what says so.
    pub(crate) fn locked<'n>(&self, names: &[&'n str]) -> Vec<(&'n str, String, &'static str)> {
        let from = |version: &dyn Fn(&str) -> Option<String>, what: &'static str| {
            let found = names
                .iter()
                .filter_map(|name| Some((*name, version(name)?, what)));
            Some(Vec::from_iter(found)).filter(|found| !found.is_empty())
        };
        let text = |value: &Value| value["version"].as_str().map(str::to_owned);
        let in_folder = |folder: &Path| match self.registry {
            Registry::Npm => {
                let lock = read_json(&folder.join("package-lock.json"));
                let locked = |name: &str| text(&lock["packages"][format!("node_modules/{name}")]);
                let installed = |name: &str| version_in(&folder.join("node_modules"), name);
                from(&locked, "lock file").or_else(|| from(&installed, "checkout"))
            }
            Registry::Pypi => ["uv.lock", "poetry.lock", "pdm.lock"]
                .iter()
                .find_map(|file| {
                    let lock = read_toml(&folder.join(file));
                    let packages = lock["package"].as_array()?;
                    let is_named = |package: &Value, name: &str| {
                        name_in(package["name"].as_str().unwrap_or_default()) == name
                    };
                    from(
                        &|name| text(packages.iter().rfind(|it| is_named(it, name))?),
                        "lock file",
                    )
                }),
        };
        self.folders().find_map(in_folder).unwrap_or_default()
    }

    /// The Python packages that it installs only for development, which no wheel records.
    pub(crate) fn development_dependencies(&self) -> Vec<String> {
        let values = |place: &str| {
            let table = self.manifest.pointer(place).and_then(Value::as_object);
            table.into_iter().flat_map(|table| table.values())
        };
        let lists =
            values("/dependency-groups").chain(self.manifest.pointer("/tool/uv/dev-dependencies"));
        let listed = lists
            .filter_map(Value::as_array)
            .flatten()
            .filter_map(Value::as_str);
        let tables = values("/tool/poetry/group").filter_map(|it| it["dependencies"].as_object());
        let keys = tables.flat_map(|table| table.keys().map(String::as_str));
        listed.chain(keys).map(name_in).collect()
    }
}
