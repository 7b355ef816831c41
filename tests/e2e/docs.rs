//! Every link between our pages leads somewhere, and the index leads to every page.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use xtask::root;

fn pages(patterns: &[&str]) -> Vec<PathBuf> {
    let mut git = Command::new("git");
    let listed = git.arg("ls-files").args(patterns).current_dir(root());
    let names = String::from_utf8(listed.output().unwrap().stdout).unwrap();
    assert!(!names.is_empty(), "git lists nothing for {patterns:?}");
    names.lines().map(|name| root().join(name)).collect()
}

/// The anchor of each heading, as GitHub makes it.
fn anchors(page: &Path) -> Vec<String> {
    let text = fs::read_to_string(page).unwrap();
    let (mut anchors, mut heading) = (Vec::new(), String::new());
    for event in Parser::new(&text) {
        match event {
            Event::Start(Tag::Heading { .. }) => heading.clear(),
            Event::Text(words) | Event::Code(words) => heading.push_str(&words),
            Event::End(TagEnd::Heading(_)) => {
                heading.retain(|it| it.is_alphanumeric() || " -_".contains(it));
                anchors.push(heading.to_lowercase().replace(' ', "-"));
            }
            _ => {}
        }
    }
    anchors
}

/// The file and the anchor of each link or picture that stays in the repository.
fn links(page: &Path) -> Vec<(PathBuf, String)> {
    let text = fs::read_to_string(page).unwrap();
    let addresses =
        Parser::new_ext(&text, Options::ENABLE_TABLES).filter_map(|event| match event {
            Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                Some(dest_url)
            }
            _ => None,
        });
    addresses
        .filter(|address| !address.contains("://"))
        .map(
            |address| match address.split_once('#').unwrap_or((&address, "")) {
                ("", anchor) => (page.to_owned(), anchor.to_owned()),
                (file, anchor) => (page.with_file_name(file), anchor.to_owned()),
            },
        )
        .collect()
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let mut broken = Vec::new();
    for page in pages(&["*README.md", "docs/*.md"]) {
        for (file, anchor) in links(&page) {
            if !file.exists() || !(anchor.is_empty() || anchors(&file).contains(&anchor)) {
                broken.push(format!("{}: {}#{anchor}", page.display(), file.display()));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn the_index_has_every_page() {
    let index = root().join("docs/README.md");
    let linked = links(&index);
    for page in pages(&["docs/*.md"]) {
        let is_linked = linked.iter().any(|(file, _)| *file == page);
        assert!(is_linked || page == index, "{}", page.display());
    }
}
