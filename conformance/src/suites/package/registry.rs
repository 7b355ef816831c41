//! A project's `server.json`, which the official registry reads only once the package is live.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::config::UserFile;
use crate::engine::Target;
use crate::launch::{Registry, Release};
use crate::model::{Client, Consequence, Outcome, StatedBy, Stop, all, expect, risk};

const MAX_DESCRIPTION: usize = 100;
const MAX_NAME: usize = 200;

static NAME: LazyLock<Regex> =
    LazyLock::new(|| Regex::new("^[A-Za-z0-9.-]+/[A-Za-z0-9._-]+$").expect("the pattern is fixed"));

const fn for_the_registry(hurts: &'static str, fix: &'static str) -> Consequence {
    let page = "https://modelcontextprotocol.io/registry/package-types";
    risk(&[Client::McpRegistry], hurts, fix).stated(StatedBy::Vendor, "2026", page)
}

cases! { Concludes:
    "package/registry/fields" => fields,
        must "REG-01": "`server.json` has a name with one slash, a description of at most 100 characters, and exact versions.", stdio(),
        hurts(for_the_registry(
            "The official MCP registry refuses the release, so clients that browse it do not offer it.",
            "Correct `server.json`."));
    "package/registry/ownership" => ownership,
        must "REG-02": "The package's `mcpName`, or its README's `mcp-name:`, is the name in `server.json`.", stdio(),
        hurts(for_the_registry(
            "The official MCP registry refuses the release, and only a new version of the package can cure that.",
            "Put `mcpName` in package.json, or `<!-- mcp-name: NAME -->` in the README that pyproject.toml names."));
    "package/registry/release" => same_release,
        must "REG-03": "`server.json` lists this package, at this version.", stdio(),
        hurts(for_the_registry(
            "Clients that browse the official MCP registry install another release, or none.",
            "Set `identifier` and `version` in `server.json` before this check, in the step that sets the package's version."));
}

/// The project's `server.json`. One further up the repository counts if it lists this package.
fn listing(target: &Target) -> Outcome<(Value, &Release)> {
    let installation = target.config().installation.as_deref();
    let installation = installation.ok_or_else(|| Stop::skip("it needs --package"))?;
    let project = installation
        .project
        .as_ref()
        .filter(|_| !installation.is_published);
    let project = project.ok_or_else(|| Stop::skip("it needs the project of a release to come"))?;
    let release = installation.release.as_ref();
    let release = release.ok_or_else(|| Stop::skip("the package was not installed"))?;
    let paths = project.folders().map(|folder| folder.join("server.json"));
    for (height, path) in paths.enumerate().filter(|(_, path)| path.exists()) {
        match UserFile::read(&path).and_then(|file| file.json::<Value>()) {
            Ok(server) if entries(&server, release).next().is_some() => {
                return Ok((server, release));
            }
            // A server may keep settings of its own under this name.
            Ok(server) if height == 0 && is_for_the_registry(&server) => {
                return Ok((server, release));
            }
            Err(error) if height == 0 => return Err(Stop::violation("server.json", "JSON", error)),
            _ => {}
        }
    }
    Err(Stop::skip("the project has no server.json"))
}

fn is_for_the_registry(server: &Value) -> bool {
    let has = |member| server.get(member).is_some();
    has("packages") || has("remotes") || (has("name") && (has("description") || has("$schema")))
}

fn packages(server: &Value) -> impl Iterator<Item = &Value> {
    server["packages"].as_array().into_iter().flatten()
}

/// Those of the server's packages that are this one.
fn entries<'v>(server: &'v Value, release: &'v Release) -> impl Iterator<Item = &'v Value> {
    packages(server).filter(|entry| {
        let identifier = entry["identifier"].as_str().unwrap_or_default();
        entry["registryType"] == release.registry.to_string()
            && release.registry.normal(identifier) == release.name
    })
}

/// An unreadable file is one finding, of the first case.
fn readable(target: &Target) -> Outcome<(Value, &Release)> {
    listing(target).map_err(|stop| match stop {
        Stop::Violation(_) => Stop::skip("server.json cannot be read"),
        other => other,
    })
}

async fn fields(target: &Target) -> Outcome {
    let (server, _) = listing(target)?;
    let name = server["name"].as_str().unwrap_or_default();
    let length = server["description"]
        .as_str()
        .map_or(0, |it| it.chars().count());
    let exact = |subject: &str, version: &Value| {
        let holds = version.as_str().is_some_and(is_exact);
        expect(holds, subject, "one exact version", version)
    };
    let mut checks = vec![
        expect(
            NAME.is_match(name) && name.len() <= MAX_NAME,
            "`name` in server.json",
            "a namespace and a name, as in io.github.you/notes",
            &server["name"],
        ),
        expect(
            (1..=MAX_DESCRIPTION).contains(&length),
            "`description` in server.json",
            format_args!("1 to {MAX_DESCRIPTION} characters"),
            length,
        ),
        exact("`version` in server.json", &server["version"]),
    ];
    let versions = packages(&server).filter_map(|entry| entry.get("version"));
    checks.extend(versions.map(|version| exact("a package's `version` in server.json", version)));
    // Each would cost its author one more try at publishing, so all are named.
    let mut faults = checks.into_iter().filter_map(Result::err);
    match faults.next() {
        Some(first) => Err(faults.fold(first, |stop, next| {
            stop.hint(format!("Also {}.", next.reason()))
        })),
        None => Ok(()),
    }
}

fn is_exact(version: &str) -> bool {
    let numbers = version.split(['-', '+']).next().unwrap_or(version);
    let has_a_wildcard = numbers
        .split('.')
        .any(|part| ["x", "X", "*"].contains(&part));
    !["", "latest"].contains(&version)
        && !version.contains(['^', '~', '<', '>', '=', '|', ' ', ','])
        && !has_a_wildcard
}

async fn ownership(target: &Target) -> Outcome {
    let (server, release) = readable(target)?;
    let name = server["name"]
        .as_str()
        .ok_or_else(|| Stop::skip("server.json has no name"))?;
    is_packaged(&server)?;
    let subject = match release.registry {
        Registry::Npm => "`mcpName` in the package's package.json",
        Registry::Pypi => "`mcp-name:` in the package's README",
    };
    let names = &release.server_names;
    let actual = if names.is_empty() {
        "none".into()
    } else {
        names.join(", ")
    };
    expect(names.iter().any(|it| it == name), subject, name, actual)
}

async fn same_release(target: &Target) -> Outcome {
    let (server, release) = readable(target)?;
    is_packaged(&server)?;
    let Release {
        registry,
        name,
        version,
        ..
    } = release;
    let listed = packages(&server).map(|it| format!("{} {}", it["registryType"], it["identifier"]));
    expect(
        entries(&server, release).next().is_some(),
        "`registryType` and `identifier` in server.json",
        format_args!("\"{registry}\" \"{name}\""),
        Vec::from_iter(listed).join(", "),
    )?;
    let same = |entry: &Value| {
        // A range is the first case's finding.
        let listed = entry["version"].as_str();
        let holds = listed.is_some_and(|it| !is_exact(it) || is_spelt_alike(it, version));
        expect(
            holds,
            "the package's `version` in server.json",
            version,
            &entry["version"],
        )
    };
    all(entries(&server, release).map(same)).map(drop)
}

/// Python writes `1.0.0-rc.1` as `1.0.0rc1`, and `2026.01.05` as `2026.1.5`.
fn is_spelt_alike(one: &str, other: &str) -> bool {
    let parts = |version: &str| {
        let numbers = version
            .split(|c: char| !c.is_ascii_digit())
            .filter(|it| !it.is_empty());
        let letters = version
            .replace("alpha", "a")
            .replace("beta", "b")
            .replace(|c: char| !c.is_alphabetic(), "");
        (
            Vec::from_iter(numbers.map(|it| it.trim_start_matches('0').to_owned())),
            letters,
        )
    };
    parts(one) == parts(other)
}

fn is_packaged(server: &Value) -> Outcome {
    let first = packages(server).next();
    first
        .map(drop)
        .ok_or_else(|| Stop::skip("server.json lists no package"))
}
