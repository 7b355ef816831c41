//! The released environment variables and settings.
//!
//! The other tests use the tokens, `CONTEXT_KERNEL_HOME` and `SOURCE_DATE_EPOCH`. Most of the rest
//! would take a server each, so this checks only that the code which read one still names it.

use std::fs;
use std::path::Path;

use xtask::root;

const ACCESS: &str = "CF_ACCESS_CLIENT_ID CF_ACCESS_CLIENT_SECRET";
const COUNCIL: &str = "ANTHROPIC_API_KEY ANTHROPIC_BASE_URL GLOBAL_MAX_PER_DAY IP_MAX_PER_DAY \
    KILL_SWITCH MAX_QUESTIONS_PER_DAY MODEL NOTICE SEARCH_URL";
const VARIABLES: &[(&str, &[&str])] = &[
    ("conformance/src", &["MCP_TOKEN MCP_WRITE_TOKEN", ACCESS]),
    (
        "builder/src",
        &["MCP_TOKEN MCP_WRITE_TOKEN READ_TOKEN WRITE_TOKEN", ACCESS],
    ),
    (
        "builder/src",
        &["CONTEXT_KERNEL_HOME SOURCE_DATE_EPOCH EDITOR VISUAL"],
    ),
    (
        "builder/src",
        &["CONTEXT_KERNEL_TOKEN CONTEXT_KERNEL_WRITE_TOKEN"],
    ),
    ("worker/src", &["ALLOWED_ORIGINS READ_TOKEN WRITE_TOKEN"]),
    ("council/src", &[COUNCIL, ACCESS]),
    ("xtask/src", &[COUNCIL, ACCESS]),
    (
        "xtask/src",
        &["ALLOWED_ORIGINS CHROMIUM CONTENT_DIR COUNCIL_URL PORT STATE_DIR"],
    ),
];

#[test]
fn every_variable_is_still_named_by_the_code_that_read_it() {
    let mut lost = Vec::new();
    for (folder, names) in VARIABLES {
        let code = code_in(&root().join(folder));
        for name in names.iter().flat_map(|names| names.split_whitespace()) {
            // A whole string, or a binding's getter: a mention in a message does not count.
            let uses = [format!("\"{name}\""), format!("getter = {name})")];
            if !uses.iter().any(|it| code.contains(it)) {
                lost.push(format!("{name} in {folder}"));
            }
        }
    }
    assert!(lost.is_empty(), "no longer read: {lost:#?}");
}

/// The Rust below `path`, less its unit tests.
fn code_in(path: &Path) -> String {
    if path.file_stem().is_some_and(|name| name == "tests") {
        return String::new();
    }
    if path.extension().is_some_and(|it| it == "rs") {
        let text = fs::read_to_string(path).unwrap();
        return text.split("mod tests {").next().unwrap().to_owned();
    }
    let entries = fs::read_dir(path).into_iter().flatten();
    entries.map(|it| code_in(&it.unwrap().path())).collect()
}
