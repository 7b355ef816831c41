//! Dependencies of which users get another version than the author has tried.

use std::cmp::Reverse;

use super::scene::Scene;
use crate::launch::{Dependency, Registry};

const MAX_SHOWN: usize = 3;

/// A sentence for each, the likeliest cause first.
pub(super) fn hints(scene: &Scene<'_>) -> Vec<String> {
    let Some(release) = scene.installation.and_then(|it| it.release.as_ref()) else {
        return Vec::new();
    };
    let dependencies = release
        .dependencies
        .iter()
        .filter(|it| it.only_in.is_none());
    let names = Vec::from_iter(dependencies.clone().map(|it| &*it.name));
    let locked = scene
        .project()
        .map(|it| it.locked(&names))
        .unwrap_or_default();
    let is_named = |name: &str| {
        let module = name.replace('-', "_");
        let forms = [name, &module].map(|it| {
            [
                format!("/{it}/"),
                format!("'{it}'"),
                format!("'{it}."),
                format!("'{it}/"),
            ]
        });
        scene
            .output
            .0
            .iter()
            .any(|line| forms.as_flattened().iter().any(|it| line.contains(it)))
    };

    let mut found = Vec::new();
    for Dependency {
        name,
        range,
        installed,
        ..
    } in dependencies
    {
        let Some(installed) = installed else { continue };
        let (tried, sentence) = match locked.iter().find(|(it, ..)| it == name) {
            Some((_, version, _)) if version == installed => continue,
            Some((_, version, place)) => (
                version.as_str(),
                format!("Your {place} has {name} {version}, and users get {installed}."),
            ),
            None if is_bounded(range, release.registry) => continue,
            None => (
                range.trim_start_matches(|c: char| !c.is_ascii_digit()),
                format!(
                    "It asks for `{name}{}`, with no upper bound, and users get {installed}.",
                    match release.registry {
                        Registry::Npm => format!("@{range}"),
                        Registry::Pypi => range.clone(),
                    }
                ),
            ),
        };
        let is_major = !tried.is_empty() && major(tried) != major(installed);
        if is_major || is_named(name) || !locked.is_empty() || tried.is_empty() {
            found.push((
                Reverse((is_major, is_named(name), name.contains("mcp"))),
                sentence,
            ));
        }
    }
    found.sort();
    let best = found.first().map(|(rank, _)| *rank);
    let likeliest = found.into_iter().filter(|(rank, _)| Some(*rank) == best);
    likeliest
        .take(MAX_SHOWN)
        .map(|(_, sentence)| sentence)
        .collect()
}

fn is_bounded(range: &str, registry: Registry) -> bool {
    let is_open = range.contains('>') || ["", "*", "latest"].contains(&range);
    range.contains('<') || !is_open || (registry == Registry::Pypi && range.contains("~="))
}

fn major(version: &str) -> &str {
    version
        .split(|c: char| !c.is_ascii_digit())
        .next()
        .unwrap_or(version)
}
