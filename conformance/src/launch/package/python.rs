//! Building and installing for PyPI, with uv.

use std::path::{Path, PathBuf};
use std::{env, fs};

use super::files::{entries, read};
use super::obstacle::Obstacle;
use super::release::Program;
use super::source::{Source, name_in};
use super::tool::Ran;
use super::{Dependency, Package, Project, Registry, Release, Workshop};

/// Words that say nothing of the package, and their cures.
const OURS: [(&[&str], &str); 3] = [
    (
        &[
            "Failed to fetch",
            "Request failed",
            "error sending request",
            "network was disabled",
            "Network connectivity is disabled",
            "HTTP status",
            "authentication credentials",
            "operation timed out",
            "network timeout",
        ],
        "could not reach the registry. Check the network and uv's settings",
    ),
    (
        &[
            "No space left",
            "Permission denied",
            "Read-only file system",
        ],
        "could not write on this machine",
    ),
    (
        &[
            "No interpreter found",
            "does not satisfy Python",
            "matching platform tag",
            "matching Python",
            "incompatible with the current platform",
            "a C compiler",
            "Rust compiler",
            // Whether native code compiles depends on the machine's tools and headers.
            "cc' failed",
            "++' failed",
            "clang' failed",
            "maturin failed",
            "CMake",
            "meson",
            "pkg-config",
            "_config executable not found",
        ],
        "needs another system, another Python or build tools. UV_PYTHON chooses the Python",
    ),
];
const NOT_THERE: [&str; 2] = ["was not found in the", "there is no version of"];

/// Returns the wheel. uv makes it from the source distribution, so it lacks what that lacks.
pub(super) async fn build(workshop: &Workshop<'_>, project: &Project) -> Result<PathBuf, String> {
    let folder = workshop.subfolder("packed")?;
    workshop.step(&format!("Building {} with uv.", project.folder.display()));
    let _leftovers = Leftovers::since_now(&project.folder);
    let words = [
        "uv",
        "build",
        "--quiet",
        "--out-dir",
        &folder.to_string_lossy(),
        ".",
    ];
    let variables = [("PYTHONDONTWRITEBYTECODE", "1")];
    let ran = workshop.run(&project.folder, &words, &variables).await?;
    let is_wheel = |path: &PathBuf| path.extension().is_some_and(|it| it == "whl");
    let wheel = entries(&folder).into_iter().find(is_wheel);
    wheel.filter(|_| ran.is_success).ok_or_else(|| {
        let cure = "Run `uv build` by hand to see more";
        ours(&ran).unwrap_or(format!(
            "uv could not build the project: {}. {cure}",
            complaint(&ran)
        ))
    })
}

/// Removes the folders of metadata that setuptools makes in a project while it builds.
struct Leftovers<'p> {
    project: &'p Path,
    before: Vec<PathBuf>,
}

impl<'p> Leftovers<'p> {
    fn since_now(project: &'p Path) -> Self {
        let before = Self::find(project);
        Self { project, before }
    }

    fn find(project: &Path) -> Vec<PathBuf> {
        let top = entries(project);
        let below = Vec::from_iter(top.iter().flat_map(|folder| entries(folder)));
        let is_metadata = |path: &PathBuf| path.extension().is_some_and(|it| it == "egg-info");
        top.into_iter().chain(below).filter(is_metadata).collect()
    }
}

impl Drop for Leftovers<'_> {
    fn drop(&mut self) {
        let now = Self::find(self.project);
        for folder in now.iter().filter(|it| !self.before.contains(it)) {
            let _ = fs::remove_dir_all(folder);
        }
    }
}

/// `what` is a file's path, or a requirement.
pub(super) async fn install(
    workshop: &Workshop<'_>,
    package: &Package,
    what: &str,
) -> Result<Release, Obstacle> {
    let (tools, commands) = (workshop.subfolder("install")?, workshop.subfolder("bin")?);
    let mut words = vec!["uv", "tool", "install", what];
    // The cache may not know of a release that is a minute old. Offline, uv refuses the flag.
    if let (Source::Published { name, .. }, None) = (&package.source, env::var_os("UV_OFFLINE")) {
        words.extend(["--refresh-package", without_extras(name)]);
    }
    let variables = [
        ("UV_TOOL_DIR", &*tools.to_string_lossy()),
        ("UV_TOOL_BIN_DIR", &*commands.to_string_lossy()),
    ];
    workshop.step(&format!("Installing {} with uv.", package.named));
    let ran = workshop.run(workshop.folder, &words, &variables).await?;
    if !ran.is_success {
        return Err(failure(&ran, package));
    }
    let environment = entries(&tools)
        .into_iter()
        .find(|path| path.join("pyvenv.cfg").exists());
    let release = environment.and_then(|environment| describe(&environment, &commands));
    Ok(release.ok_or_else(|| format!("uv installed nothing: {}", complaint(&ran)))?)
}

fn without_extras(name: &str) -> &str {
    name.split('[').next().unwrap_or(name)
}

fn ours(ran: &Ran) -> Option<String> {
    let (_, why) = OURS
        .iter()
        .find(|(phrases, _)| complaint_has(ran, phrases))?;
    Some(format!("uv {why}. It says: {}", complaint(ran)))
}

/// uv wraps its sentences.
fn complaint_has(ran: &Ran, phrases: &[&str]) -> bool {
    let words = ran.output.0.iter().flat_map(|line| line.split_whitespace());
    let text = Vec::from_iter(words).join(" ");
    phrases.iter().any(|phrase| text.contains(phrase))
}

fn failure(ran: &Ran, package: &Package) -> Obstacle {
    let what = complaint(ran);
    if ran.says(&["No executables are provided"]) {
        let hint = "Name its entry point under [project.scripts] in pyproject.toml.";
        return Obstacle::no_command("the package has no command".into(), hint.into());
    }
    if let Some(why) = ours(ran) {
        return Obstacle::Ours(why);
    }
    let is_not_there = match &package.source {
        Source::Published { name, .. } => {
            let name = Registry::Pypi.normal(without_extras(name));
            let [none, no_version] = NOT_THERE;
            let phrases = [
                format!("Because {name} {none}"),
                format!("{no_version} {name}=="),
                format!("{no_version} {name}["),
            ];
            complaint_has(ran, &phrases.each_ref().map(String::as_str))
        }
        Source::File(_) => complaint_has(ran, &["wheel filename", "Failed to read `"]),
        Source::Project(_) => false,
    };
    if is_not_there {
        return Obstacle::Ours(format!(
            "uv finds no package at {}. It says: {what}",
            package.named
        ));
    }
    let hint = "A dependency is not on the registry at that version. [tool.uv.sources] is not published, so if it is one of yours, publish it first.";
    let hint = complaint_has(ran, &NOT_THERE).then_some(hint);
    Obstacle::not_installed(format!("uv cannot install it: {what}"), hint)
}

/// What a build's traceback says, or else uv's error and its first cause.
fn complaint(ran: &Ran) -> String {
    if let Some(error) = ran.output.error() {
        return error.to_owned();
    }
    let lines = ran.output.0.iter().map(|line| line.trim());
    let lines = lines.skip_while(|line| !line.starts_with("error: ") && !line.starts_with('×'));
    let lines = Vec::from_iter(lines.take(3).filter(|line| !line.starts_with("hint")));
    match lines.is_empty() {
        true => ran.output.telling().join("; "),
        false => lines
            .join(" ")
            .replacen("error: ", "", 1)
            .replace(" cause:", ":"),
    }
}

fn describe(environment: &Path, commands: &Path) -> Option<Release> {
    let name = environment.file_name()?.to_str()?;
    let (libraries, scripts) = match cfg!(windows) {
        true => (vec![environment.join("Lib")], "Scripts"),
        false => (entries(&environment.join("lib")), "bin"),
    };
    let mut roots = libraries.iter().map(|it| it.join("site-packages"));
    let root = roots.find(|it| it.is_dir())?;
    let distributions = distributions(&root);
    let find = |name: &str| distributions.iter().find(|(it, ..)| it == name);
    let (_, version, metadata) = find(name)?;
    let metadata = read(&metadata.join("METADATA")).replace("\r\n", "\n");
    let (headers, readme) = metadata.split_once("\n\n").unwrap_or((&metadata, ""));

    let required = headers
        .lines()
        .filter_map(|it| it.strip_prefix("Requires-Dist: "));
    let dependency = |text: &str| {
        let (requirement, marker) = text.split_once(';').unwrap_or((text, ""));
        let name = name_in(requirement);
        let range = requirement[name.len()..]
            .rsplit(']')
            .next()
            .unwrap_or_default();
        let extra = marker
            .split_once("extra ==")
            .map(|(_, it)| it.trim_matches([' ', '\'', '"']));
        Dependency {
            installed: find(&name).map(|(_, version, _)| version.clone()),
            range: range.trim().to_owned(),
            only_in: extra.map(|extra| format!("the extra `{extra}`")),
            name,
        }
    };
    let program = |command: PathBuf| {
        let name = command
            .file_name()?
            .to_str()?
            .trim_end_matches(".exe")
            .to_owned();
        let file = environment.join(scripts).join(command.file_name()?);
        Some(Program {
            name,
            command: file.clone(),
            file,
        })
    };
    let server_name = |rest: &str| {
        let name = rest
            .split(|c: char| c.is_whitespace() || "<`".contains(c))
            .next();
        name.unwrap_or_default().trim_end_matches("-->").to_owned()
    };
    Some(Release {
        registry: Registry::Pypi,
        name: name.to_owned(),
        version: version.clone(),
        programs: entries(commands).into_iter().filter_map(program).collect(),
        dependencies: required.map(dependency).collect(),
        server_names: readme
            .split("mcp-name: ")
            .skip(1)
            .map(server_name)
            .collect(),
        path: vec![environment.join(scripts)],
        wants_another_runtime: false,
        root,
    })
}

/// The name, the version and the folder of metadata of all that is installed in `site-packages`.
fn distributions(root: &Path) -> Vec<(String, String, PathBuf)> {
    let distribution = |path: PathBuf| {
        let stem = path.file_name()?.to_str()?.strip_suffix(".dist-info")?;
        let (name, version) = stem.rsplit_once('-')?;
        Some((
            Registry::Pypi.normal(name),
            version.to_owned(),
            path.clone(),
        ))
    };
    entries(root).into_iter().filter_map(distribution).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::launch::LastOutput;

    #[test]
    fn native_code_that_does_not_compile_here_is_no_fault_of_the_package() {
        for (line, is_ours) in [
            ("💥 maturin failed", true),
            (
                "error: command '/usr/bin/gcc' failed with exit code 1",
                true,
            ),
            ("Error: pg_config executable not found.", true),
            ("FileNotFoundError: No such file: 'requirements.txt'", false),
        ] {
            let ran = Ran {
                is_success: false,
                output: LastOutput(vec![line.to_owned()]),
            };
            assert_eq!(ours(&ran).is_some(), is_ours, "{line}");
        }
    }
}
