//! Packing and installing for npm.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::files::{entries, read_json, version_in};
use super::obstacle::Obstacle;
use super::release::Program;
use super::source::Source;
use super::tool::Ran;
use super::{Dependency, Package, Project, Registry, Release, Workshop};
use crate::launch::real;

/// Codes that say nothing of the package, and their cures.
const OURS: [(&[&str], &str); 4] = [
    (
        &[
            "ENOTFOUND",
            "EAI_AGAIN",
            "ECONN",
            "ETIMEDOUT",
            "ETIMEOUT",
            "ESOCKETTIMEDOUT",
            "ERR_SOCKET_TIMEOUT",
            "ENETUNREACH",
            "EHOSTUNREACH",
            "ENOTCACHED",
            "EPROTO",
            "CERT",
            "UNABLE_TO_VERIFY",
            "code E5",
            "code E408",
            "code E429",
            "FETCH_ERROR",
        ],
        "could not reach the registry, or another host. Check the network and npm's settings",
    ),
    (
        &["code E401", "code E403", "code E407", "ENEEDAUTH"],
        "was refused by the registry. Check npm's settings and your sign-in",
    ),
    (
        &[
            "code ENOSPC",
            "code EACCES",
            "code EPERM",
            "code EROFS",
            "code EMFILE",
        ],
        "could not write on this machine",
    ),
    (
        &["code EBADPLATFORM", "code EBADENGINE", "gyp ERR!"],
        "needs another system, another Node.js or build tools. Try it on a machine that has them",
    ),
];
const HINTS: [(&str, &str); 3] = [
    (
        "EUNSUPPORTEDPROTOCOL",
        "A dependency still says `workspace:` or `catalog:`. Pack and publish with the package manager that rewrites those.",
    ),
    ("code E404", NOT_PUBLISHED),
    ("code ETARGET", NOT_PUBLISHED),
];
const NOT_PUBLISHED: &str =
    "A dependency is not on the registry at that version. If it is one of yours, publish it first.";

/// Returns the tarball.
pub(super) async fn pack(workshop: &Workshop<'_>, project: &Project) -> Result<PathBuf, String> {
    let folder = workshop.subfolder("packed")?;
    let (to, file) = (folder.to_string_lossy(), folder.join("package.tgz"));
    let words: &[&str] = match project.packer() {
        "pnpm" => &["pnpm", "pack", "--pack-destination", &to],
        "yarn" => &["yarn", "pack", "--out", &file.to_string_lossy()],
        "bun" => &["bun", "pm", "pack", "--destination", &to],
        _ => &["npm", "pack", "--pack-destination", &to],
    };
    workshop.step(&format!(
        "Packing {} with {}.",
        project.folder.display(),
        words[0]
    ));
    let ran = run(workshop, &project.folder, words, "error").await?;
    let is_tarball = |path: &PathBuf| path.extension().is_some_and(|it| it == "tgz");
    match &Vec::from_iter(entries(&folder).into_iter().filter(is_tarball))[..] {
        [tarball] if ran.is_success => Ok(tarball.clone()),
        _ => Err(format!(
            "{} could not pack the project: {}. Install its dependencies, and pack it by hand to see more",
            words[0],
            complaint(&ran)
        )),
    }
}

/// `what` is a tarball's path, or a name and a version.
pub(super) async fn install(
    workshop: &Workshop<'_>,
    package: &Package,
    what: &str,
) -> Result<Release, Obstacle> {
    let folder = workshop.subfolder("install")?;
    fs::write(folder.join("package.json"), "{}").map_err(|error| error.to_string())?;
    let prefix = folder.to_string_lossy();
    let mut words = vec!["npm", "install", "--prefix", &prefix, "--global=false"];
    words.extend(["--save", "--save-prod", "--no-audit", "--no-fund", what]);
    // The cache may not know of a release that is a minute old.
    let is_published = matches!(package.source, Source::Published { .. });
    words.extend(is_published.then_some("--prefer-online"));
    workshop.step(&format!("Installing {} with npm.", package.named));
    let (ran, node) = futures::join!(run(workshop, &folder, &words, "warn"), real_node(workshop));
    let ran = ran?;
    if !ran.is_success {
        return Err(failure(&ran, package));
    }

    let saved = read_json(&folder.join("package.json"));
    let name = members(&saved["dependencies"]).into_keys().next();
    let name = name.ok_or_else(|| format!("npm installed nothing: {}", complaint(&ran)))?;
    let modules = folder.join("node_modules");
    let mut release = describe(&name, &modules);
    release.path = [modules.join(".bin")].into_iter().chain(node).collect();
    release.wants_another_runtime = ran.says(&["EBADENGINE"]);
    Ok(release)
}

/// npm keeps its log in the temporary folder.
async fn run(
    workshop: &Workshop<'_>,
    folder: &Path,
    words: &[&str],
    level: &str,
) -> Result<Ran, String> {
    let logs = workshop.folder.join("logs");
    let variables = [
        ("npm_config_logs_dir", &*logs.to_string_lossy()),
        ("npm_config_loglevel", level),
        ("npm_config_update_notifier", "false"),
    ];
    workshop.run(folder, words, &variables).await
}

/// The folder of Node itself, if `node` is a version manager's shim, which needs the user's home.
async fn real_node(workshop: &Workshop<'_>) -> Option<PathBuf> {
    let found = real(&which::which("node").ok()?);
    let words = ["node", "--print", "process.execPath"];
    let ran = workshop.run(Path::new("."), &words, &[]).await.ok()?;
    let node = PathBuf::from(ran.output.0.last()?);
    let folder = node
        .parent()
        .filter(|_| node.is_file() && real(&node) != found);
    folder.map(Path::to_owned)
}

fn failure(ran: &Ran, package: &Package) -> Obstacle {
    let what = complaint(ran);
    if let Some((_, why)) = OURS.iter().find(|(codes, _)| ran.says(codes)) {
        return Obstacle::Ours(format!("npm {why}. It says: {what}"));
    }
    let is_not_there = match &package.source {
        Source::Published { name, .. } => {
            ran.says(&["code E404", "code ETARGET", "code ENOVERSIONS"])
                && ran.says(&[&format!("'{name}@"), &format!(" for {name}@")])
        }
        Source::File(_) => ran.says(&["TAR_BAD_ARCHIVE", "code Z_", "code ENOENT"]),
        Source::Project(_) => false,
    };
    if is_not_there {
        return Obstacle::Ours(format!(
            "npm finds no package at {}. It says: {what}",
            package.named
        ));
    }
    let hint = HINTS.iter().find(|(code, _)| ran.says(&[code]));
    Obstacle::not_installed(
        format!("npm cannot install it: {what}"),
        hint.map(|it| it.1),
    )
}

/// The few lines of a failure that name its cause.
fn complaint(ran: &Ran) -> String {
    const NOISE: [&str; 9] = [
        "code ",
        "errno ",
        "syscall ",
        "path ",
        "command failed",
        "A complete log",
        "Log files",
        "You can rerun",
        "> ",
    ];
    let mut output = ran.output.clone();
    output
        .0
        .retain(|line| !line.starts_with("npm warn") && !line.starts_with("npm WARN"));
    for line in &mut output.0 {
        let mut prefixes = ["npm error ", "npm ERR! ", "npm error"].into_iter();
        let rest = prefixes.find_map(|prefix| line.strip_prefix(prefix));
        *line = rest.unwrap_or(line).to_owned();
    }
    output.0.retain(|line| {
        line.contains(char::is_alphabetic) && !NOISE.iter().any(|it| line.starts_with(it))
    });
    match output.error() {
        Some(error) => error.to_owned(),
        None => Vec::from_iter(output.0.iter().take(2).map(|line| line.trim())).join("; "),
    }
}

fn describe(name: &str, modules: &Path) -> Release {
    let root = modules.join(name);
    let manifest = read_json(&root.join("package.json"));
    let short_name = name.rsplit('/').next().unwrap_or(name);
    let files = match manifest["bin"].as_str() {
        Some(file) => [(short_name.to_owned(), file.to_owned())].into(),
        None => members(&manifest["bin"]),
    };
    let program = |(name, file): (String, String)| {
        // npm drops any folder from the name of a command.
        let name = name.rsplit('/').next().unwrap_or_default().to_owned();
        let extension = if cfg!(windows) { ".cmd" } else { "" };
        Program {
            command: modules.join(".bin").join(format!("{name}{extension}")),
            file: root.join(file.trim_start_matches("./")),
            name,
        }
    };
    let sections = [
        "dependencies",
        "devDependencies",
        "peerDependencies",
        "optionalDependencies",
    ];
    let dependencies = sections.into_iter().flat_map(|section| {
        let dependency = |(name, range): (String, String)| {
            let places = [root.join("node_modules"), modules.to_owned()];
            let installed = places.iter().find_map(|it| version_in(it, &name));
            let only_in = (section != "dependencies").then(|| section.to_owned());
            Dependency {
                name,
                range,
                only_in,
                installed,
            }
        };
        Vec::from_iter(members(&manifest[section]).into_iter().map(dependency))
    });
    Release {
        registry: Registry::Npm,
        name: name.to_owned(),
        version: manifest["version"].as_str().unwrap_or_default().to_owned(),
        programs: files.into_iter().map(program).collect(),
        dependencies: dependencies.collect(),
        server_names: Vec::from_iter(manifest["mcpName"].as_str().map(str::to_owned)),
        path: Vec::new(),
        wants_another_runtime: false,
        root,
    }
}

/// The members of an object that are text.
fn members(object: &Value) -> BTreeMap<String, String> {
    let members = object.as_object().into_iter().flatten();
    let texts =
        members.filter_map(|(name, value)| Some((name.clone(), value.as_str()?.to_owned())));
    texts.collect()
}
