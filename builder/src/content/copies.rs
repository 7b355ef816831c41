//! The names that sync tools and file managers give to a copy of a file.

use std::sync::LazyLock;

use regex::Regex;

static CONFLICT: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?ix)
          [(\[] .* (?: conflicted | conflicting\ copy | sfconflict         # Dropbox, Nextcloud, Obsidian
                     | (?:case|edit|encoding|sync|space)\ conflict
                     | konflikt.*kopie | (?:en|em|in)\ confli[ct] ) .* [)\]]
        | [(\[] conflict [\ 0-9_.:-]* [)\]]                                # Google Drive
        | (?: \.sync- | _ ) conflict-[0-9]{8}                              # Syncthing, ownCloud
        | (?: [0-9]{4}_[a-z]* | \. ) conflict [0-9_]* \.[a-z]+$            # Synology, Resilio
        | (?-i: -(?:DESKTOP|LAPTOP)-[A-Z0-9]{7,8} (?:-[0-9]+)? \. )        # OneDrive";
    Regex::new(pattern).expect("the pattern is valid")
});

/// iCloud's `diary 2.md`, Google Drive's `diary (1).md`, OneDrive's `diary-Mac-mini.md`, and
/// a file manager's `diary copy.md`.
static COPY: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?ix) ^ (?:copy\ of\ )? (?<stem>.+?)
        (?: \ [0-9]{1,2} | \ ?\([0-9]+\) | \ (?:-\ )?copy | \ \((?:another\ )?copy\)
          | -(?:[^.]*[\ -])? (?:macbook|imac|mac[\ -]mini|pc) (?:[\ -][^.]*)? )*
        (?<extension>\.[a-z]+) $";
    Regex::new(pattern).expect("the pattern is valid")
});

/// Whether only a sync tool would give a file this name.
pub(super) fn is_conflict_copy(name: &str) -> bool {
    let lower = name.to_lowercase();
    let hints = ["confli", "konflikt", "top-"];
    hints.iter().any(|it| lower.contains(it)) && CONFLICT.is_match(name)
}

/// The name of the file that this may be a copy of. It may as well be a `chapter 2.md`.
pub(super) fn original(name: &str) -> Option<String> {
    let parts = COPY.captures(name)?;
    Some(format!("{}{}", &parts["stem"], &parts["extension"])).filter(|it| it != name)
}
