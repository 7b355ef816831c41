//! Which texts are paths, and which path suits an argument.

use super::form::Place;
use super::hosts::names_a_host;
use super::offer::Offer;
use super::roles::description;
use crate::suites::checks::names::{has_any, words};

const FOLDERS: [&str; 14] = [
    "dir",
    "directory",
    "folder",
    "tree",
    "root",
    "repo",
    "repository",
    "project",
    "workspace",
    "cwd",
    "vault",
    "list",
    "search",
    "find",
];

/// A word for a kind of file, and its extension.
const KINDS: [(&str, &str); 8] = [
    ("excel", "xlsx"),
    ("workbook", "xlsx"),
    ("sheet", "xlsx"),
    ("word", "docx"),
    ("image", "png"),
    ("image", "jpg"),
    ("markdown", "md"),
    ("python", "py"),
];

/// The best of `paths` for a place, each with its score.
pub(super) fn rated<'p>(
    paths: &'p [String],
    offer: &Offer,
    place: &Place<'_>,
) -> impl Iterator<Item = (i32, &'p str)> + use<'p> {
    let wants_a_folder = match has_any(&place.name, &["file", "filename", "filepath"]) {
        true => false,
        false => has_any(&place.name, &FOLDERS) || has_any(&offer.name, &FOLDERS),
    };
    let about = format!(
        "{} {} {}",
        offer.name,
        description(&place.node),
        offer.description
    );
    let about = words(&about[..about.floor_char_boundary(600)]);
    let mut rated = Vec::from_iter(paths.iter().map(|path| {
        let extension = path
            .rsplit_once('.')
            .filter(|_| has_an_extension(path))
            .map(|(_, it)| it);
        let is_mentioned = extension.is_some_and(|it| {
            about
                .iter()
                .any(|word| word == it || KINDS.contains(&(word, it)))
        });
        let fits = extension.is_none() == wants_a_folder;
        (
            40 + 40 * i32::from(fits)
                + 8 * i32::from(is_mentioned)
                + 4 * i32::from(path.starts_with('/')),
            path.as_str(),
        )
    }));
    rated.sort_by_key(|(score, _)| std::cmp::Reverse(*score));
    // Three of each rank, so that a folder is tried too where a file seemed to be wanted.
    let ranks = rated.chunk_by(|one, next| one.0 == next.0);
    Vec::from_iter(ranks.flat_map(|rank| rank.iter().take(3).copied())).into_iter()
}

pub(super) fn has_an_extension(path: &str) -> bool {
    path.rsplit_once('.').is_some_and(|(stem, extension)| {
        let is_short =
            (1..=5).contains(&extension.len()) && extension.chars().all(char::is_alphanumeric);
        is_short
            && extension.starts_with(char::is_alphabetic)
            && !stem.is_empty()
            && !stem.ends_with('/')
    })
}

pub(super) fn is_a_path(text: &str) -> bool {
    !text.contains("://")
        && (text.starts_with('/') || (has_an_extension(text) && text.split(' ').count() <= 4))
}

/// Hidden files and keys are left alone, since they hold secrets.
pub(super) fn is_safe(text: &str) -> bool {
    let file = text.rsplit('/').next().unwrap_or(text);
    let is_private = (file.starts_with('.') && file != ".")
        || file.starts_with("id_")
        || [".pem", ".key", ".env"].iter().any(|it| file.ends_with(it));
    let is_a_device = ["/dev/", "/proc/", "/sys/"]
        .iter()
        .any(|it| text.starts_with(it));
    !names_a_host(text) && !is_private && !is_a_device && !text.contains("../")
}
