//! What `--package` names.

use std::fmt;
use std::path::{self, Path, PathBuf};
use std::sync::LazyLock;

use regex::Regex;

use super::files::{read_json, read_toml};
use crate::launch::real;
use crate::model::UsageError;

const FORMS: &str =
    "Give a project's folder, a .tgz or .whl file, npm:NAME@VERSION or pypi:NAME==VERSION";

/// Neither a path, a URL nor a flag gets through to the installer.
static PUBLISHED: LazyLock<Regex> = LazyLock::new(|| {
    let npm = r"npm:((?:@[A-Za-z0-9._~-]+/)?[A-Za-z0-9][A-Za-z0-9._~-]*)";
    let pypi = r"pypi:([A-Za-z0-9][A-Za-z0-9._-]*(?:\[[A-Za-z0-9._,-]+\])?)";
    let version = r"(?:(?:@|==)([A-Za-z0-9^~][A-Za-z0-9.+!_*-]*))?";
    Regex::new(&format!("^(?:{npm}|{pypi}){version}$")).expect("the pattern is fixed")
});

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Registry {
    Npm,
    Pypi,
}

impl Registry {
    /// What the installer is asked for. With no version, it is the newest.
    pub(super) fn requirement(self, name: &str, version: &Option<String>) -> String {
        match (self, version.as_deref().unwrap_or("latest")) {
            (Self::Npm, version) => format!("{name}@{version}"),
            (Self::Pypi, "latest") => name.to_owned(),
            (Self::Pypi, version) => format!("{name}=={version}"),
        }
    }

    /// The one spelling of a package's name.
    pub(crate) fn normal(self, name: &str) -> String {
        match self {
            Self::Npm => name.to_owned(),
            Self::Pypi => name.to_ascii_lowercase().replace(['_', '.'], "-"),
        }
    }
}

impl fmt::Display for Registry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Npm => "npm",
            Self::Pypi => "pypi",
        })
    }
}

#[derive(Clone)]
pub(super) enum Source {
    Project(PathBuf),
    File(PathBuf),
    Published {
        name: String,
        version: Option<String>,
    },
}

/// A release, and how to start it once it is installed.
#[derive(Clone)]
pub(crate) struct Package {
    /// As the user wrote it.
    pub(crate) named: String,
    pub(super) registry: Registry,
    pub(super) source: Source,
    pub(crate) bin: Option<String>,
    pub(crate) arguments: Vec<String>,
}

impl Package {
    /// Whether `text` is meant as the name of a published release.
    pub(crate) fn is_published(text: &str) -> bool {
        text.starts_with("npm:") || text.starts_with("pypi:")
    }

    pub(crate) fn new(
        named: &str,
        bin: Option<String>,
        arguments: Vec<String>,
    ) -> Result<Self, UsageError> {
        let found = match Self::is_published(named) {
            true => published(named),
            false => local(Path::new(named)),
        };
        let (registry, source) = found.map_err(|why| UsageError(format!("{named:?} {why}")))?;
        Ok(Self {
            named: named.to_owned(),
            registry,
            source,
            bin,
            arguments,
        })
    }

    /// The flags that say how to start it.
    pub(crate) fn flags(&self) -> impl Iterator<Item = String> {
        let bin = self
            .bin
            .iter()
            .flat_map(|name| ["--bin".to_owned(), name.clone()]);
        bin.chain(
            self.arguments
                .iter()
                .flat_map(|word| ["--arg".to_owned(), word.clone()]),
        )
    }
}

fn published(text: &str) -> Result<(Registry, Source), String> {
    let parts = PUBLISHED.captures(text);
    let parts = parts.ok_or_else(|| format!("is not the name of a release. {FORMS}"))?;
    let part = |place| parts.get(place).map(|it| it.as_str().to_owned());
    let (registry, name) = match part(1) {
        Some(name) => (Registry::Npm, name),
        None => (Registry::Pypi, parts[2].to_owned()),
    };
    let version = part(3);
    Ok((registry, Source::Published { name, version }))
}

fn local(path: &Path) -> Result<(Registry, Source), String> {
    let path = path::absolute(path).ok().filter(|path| path.exists());
    let path = path.ok_or_else(|| format!("is no file or folder. {FORMS}"))?;
    if path.is_dir() {
        return Ok((registry_of(&path)?, Source::Project(real(&path))));
    }
    let name = path.to_string_lossy();
    let registry = match () {
        () if name.ends_with(".tgz") => Registry::Npm,
        () if name.ends_with(".whl") || name.ends_with(".tar.gz") => Registry::Pypi,
        () => return Err(format!("is not a package. {FORMS}")),
    };
    Ok((registry, Source::File(path)))
}

/// A project may have the other language's manifest only for its tools.
fn registry_of(folder: &Path) -> Result<Registry, String> {
    let [npm, python, setup] =
        ["package.json", "pyproject.toml", "setup.py"].map(|name| folder.join(name));
    let (manifest, pyproject) = (read_json(&npm), read_toml(&python));
    let has_bin = manifest.get("bin").is_some();
    let tables = [&pyproject["project"], &pyproject["tool"]["poetry"]];
    let has_scripts = tables.iter().any(|it| it.get("scripts").is_some()) || setup.exists();
    match (npm.exists(), python.exists() || setup.exists()) {
        (true, true) if has_bin == has_scripts => Err(
            "is both an npm and a Python project. Pack it, and give the .tgz or the .whl".into(),
        ),
        (true, false) if !has_bin && manifest["private"] == true => Err(
            "is a private project with no `bin`. Give the folder of the package that you publish"
                .into(),
        ),
        (true, is_python) if has_bin || !is_python => Ok(Registry::Npm),
        (_, true) => Ok(Registry::Pypi),
        (_, false) => Err(format!("has no package.json or pyproject.toml. {FORMS}")),
    }
}

/// The Python package that a requirement such as `mcp[cli]>=1.2` starts with.
pub(super) fn name_in(requirement: &str) -> String {
    let mut parts = requirement.split(|c: char| !c.is_ascii_alphanumeric() && !"._-".contains(c));
    Registry::Pypi.normal(parts.next().unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_name_and_a_version_reach_the_installer() {
        for (text, wanted) in [
            ("npm:@scope/a@1.2.3-rc.1", Some("@scope/a@1.2.3-rc.1")),
            ("npm:a", Some("a@latest")),
            ("pypi:a_b[cli]==2026.7.10", Some("a_b[cli]==2026.7.10")),
            ("pypi:a@1.0", Some("a==1.0")),
            ("pypi:a@latest", Some("a")),
            ("npm:", None),
            ("npm:--global", None),
            ("npm:owner/repository", None),
            ("npm:a@../b", None),
            ("pypi:a @ file:///b", None),
        ] {
            let asked = published(text).ok().map(|found| match found {
                (registry, Source::Published { name, version }) => {
                    registry.requirement(&name, &version)
                }
                _ => String::new(),
            });
            assert_eq!(asked.as_deref(), wanted);
        }
    }
}
