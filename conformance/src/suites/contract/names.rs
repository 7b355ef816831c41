//! What the name of a tool or an argument suggests.

/// In lower case, as `getNoteById`, `get-note` and `get_note` are split. Each is in the singular.
pub(super) fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut after_lower_case = false;
    for character in name.chars() {
        if character.is_uppercase() && after_lower_case {
            spaced.push(' ');
        }
        after_lower_case = character.is_lowercase();
        spaced.extend(character.to_lowercase());
    }
    let words = spaced.split(|it: char| !it.is_alphanumeric());
    words
        .filter(|word| !word.is_empty())
        .map(singular)
        .collect()
}

fn singular(word: &str) -> String {
    let is_singular = ["ss", "us", "is"].iter().any(|end| word.ends_with(end)) || word.len() < 3;
    let hissing = ["sses", "xes", "ches", "shes"]
        .iter()
        .any(|end| word.ends_with(end));
    match word.strip_suffix("ies") {
        _ if is_singular => word.to_owned(),
        Some(stem) => format!("{stem}y"),
        None if hissing => word[..word.len() - 2].to_owned(),
        None => word.strip_suffix('s').unwrap_or(word).to_owned(),
    }
}

pub(super) fn has_any(name: &str, wanted: &[&str]) -> bool {
    words(name)
        .iter()
        .any(|word| wanted.contains(&word.as_str()))
}

pub(super) fn ends_in_any(name: &str, wanted: &[&str]) -> bool {
    words(name)
        .last()
        .is_some_and(|word| wanted.contains(&word.as_str()))
}

/// Says where a page starts.
pub(super) fn is_a_cursor(name: &str) -> bool {
    let is_alone = words(name).len() == 1;
    has_any(name, &["cursor", "offset", "continuation"])
        || (has_any(name, &["page", "next", "starting"]) && !is_a_limit(name))
        || (is_alone && has_any(name, &["after", "from", "start", "skip"]))
}

/// The member of an answer that says where the next page starts.
pub(super) fn is_a_next_cursor(name: &str) -> bool {
    has_any(name, &["next", "cursor", "continuation"])
}

/// Says how long a page is.
pub(super) fn is_a_limit(name: &str) -> bool {
    has_any(
        name,
        &["limit", "size", "per", "max", "count", "top", "first"],
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_usual_spelling_gives_the_same_words() {
        for name in ["listEntryBoxes", "list-entries-box", "List_Entry.BOXES"] {
            assert_eq!(words(name), ["list", "entry", "box"], "{name}");
        }
        assert_eq!(words("status_ids"), ["status", "id"]);
        assert!(
            is_a_cursor("pageToken") && !is_a_cursor("page_size") && !is_a_cursor("start_date")
        );
    }
}
