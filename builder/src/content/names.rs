//! What a file's name says about it.

use std::collections::HashSet;

use unicode_normalization::UnicodeNormalization;

/// Leaves room for a number at each end.
pub(crate) const MAX_MADE_NAME_BYTES: usize = 180;

const MARKDOWN: [&str; 2] = ["md", "markdown"];
const PLAIN_TEXT: [&str; 4] = ["mdc", "mdx", "text", "txt"];
/// Any other file with no extension may as well be `credentials` or `id_rsa`.
const PLAIN_TEXT_NAMES: [&str; 7] = [
    "authors",
    "changelog",
    "contributing",
    "license",
    "notes",
    "readme",
    "todo",
];
const BACKUPS: [&str; 7] = ["bak", "backup", "old", "orig", "swo", "swp", "tmp"];
const SYSTEM_FILES: [&str; 3] = ["desktop.ini", "thumbs.db", "icon\r"];

pub(super) enum Kind<'a> {
    /// A section, with its name less the extension.
    Markdown(&'a str),
    /// `goals.md.txt`, as Notepad and TextEdit save it, with the name that was meant.
    SavedAsText(&'a str),
    /// Hidden, or left by an editor or a file manager.
    Clutter,
    Other,
}

pub(super) fn classify(name: &str) -> Kind<'_> {
    let is_clutter = name.starts_with('.')
        || name.starts_with("~$")
        || name.ends_with('~')
        || (name.starts_with('#') && name.ends_with('#'))
        || is_one_of(name, &SYSTEM_FILES)
        || stem(name, &BACKUPS).is_some();
    if is_clutter {
        return Kind::Clutter;
    }
    if let Some(stem) = stem(name, &MARKDOWN) {
        return Kind::Markdown(stem);
    }
    match stem(name, &["txt"]) {
        Some(meant) if stem(meant, &MARKDOWN).is_some() => Kind::SavedAsText(meant),
        _ => Kind::Other,
    }
}

/// Whether the name is that of a Markdown or plain text file.
pub(crate) fn is_prose(name: &str) -> bool {
    let extension = stem(name, &MARKDOWN).or(stem(name, &PLAIN_TEXT));
    extension.is_some() || is_one_of(name, &PLAIN_TEXT_NAMES)
}

/// Equal for names that a case-insensitive file system takes for one.
pub(crate) fn fold_case(name: &str) -> String {
    // Letter by letter, since a whole text gives a sigma another form at the end of a word.
    let upper = name.to_uppercase();
    upper.chars().flat_map(char::to_lowercase).nfc().collect()
}

/// `name`, or `name-2` and so on if it is among `taken`, which it joins.
pub(crate) fn unique(name: &str, taken: &mut HashSet<String>) -> String {
    let mut unique = name.to_owned();
    let mut copy = 1;
    while !taken.insert(fold_case(&unique)) {
        copy += 1;
        unique = format!("{name}-{copy}");
    }
    unique
}

fn stem<'a>(name: &'a str, extensions: &[&str]) -> Option<&'a str> {
    let (stem, extension) = name.rsplit_once('.')?;
    is_one_of(extension, extensions).then_some(stem)
}

fn is_one_of(text: &str, choices: &[&str]) -> bool {
    choices.iter().any(|it| text.eq_ignore_ascii_case(it))
}
