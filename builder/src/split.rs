//! Splitting one instructions file into sections, with every byte kept.

use std::collections::HashSet;

use pulldown_cmark::{Event, HeadingLevel, Options, Parser, Tag, TagEnd};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use crate::content::{Comments, MAX_MADE_NAME_BYTES, unique};
use crate::section::Section;

/// A name takes no further word past this.
const MAX_NAME_CHARACTERS: usize = 40;
const UNTITLED: &str = "introduction";

struct Heading {
    level: HeadingLevel,
    title: String,
    /// Where its first line starts.
    start: usize,
    end: usize,
}

/// Cuts `text` at its main headings. Joined in the order of their names, which are numbered for
/// that, the sections are `text` again.
///
/// The main level is the shallowest that gives two sections, so a lone `# Title` above several
/// `##` headings is part of the introduction.
pub(crate) fn split(text: &str) -> Vec<Section> {
    // A cut within a comment would publish its second half, and a name would publish its words.
    let mut headings = headings(&Comments::of(text).mask(text, " "));
    let mut levels: Vec<_> = headings.iter().map(|it| it.level).collect();
    levels.sort();
    if let Some(&main) = levels.get(1) {
        headings.retain(|it| it.level <= main);
        if headings[0].level < main {
            headings[0].title = UNTITLED.to_owned();
        }
    }

    let mut sections = Vec::new();
    let mut names = HashSet::new();
    let mut push = |title: &str, text: &str| {
        let name = unique(&slug(title), &mut names);
        let text = text.to_owned();
        sections.push(Section { name, text });
    };
    let (mut title, mut start, mut body) = (UNTITLED, 0, 0);
    for heading in &headings {
        // A piece with nothing but a heading joins the next one, as does the text above a title.
        let is_empty = text[body.min(heading.start)..heading.start]
            .trim()
            .is_empty();
        let is_above_title = body == 0 && heading.title == UNTITLED;
        if !is_empty && !is_above_title {
            push(title, &text[start..heading.start]);
            start = heading.start;
        }
        title = &heading.title;
        if is_empty || !is_above_title {
            body = heading.end;
        }
    }
    push(title, &text[start..]);
    if sections.len() > 1 {
        let digits = sections.len().to_string().len().max(2);
        for (section, number) in sections.iter_mut().zip(1..) {
            section.name = format!("{number:0digits$}-{}", section.name);
        }
    }
    sections
}

/// Leaves out those within a quotation or a list. Code and front matter have none.
fn headings(text: &str) -> Vec<Heading> {
    let parser = Parser::new_ext(text, Options::ENABLE_YAML_STYLE_METADATA_BLOCKS);
    let mut headings = Vec::new();
    let mut open = None;
    let mut depth = 0;
    for (event, range) in parser.into_offset_iter() {
        match &event {
            Event::Start(Tag::Heading { level, .. }) if depth == 0 => {
                open = Some(Heading {
                    level: *level,
                    title: String::new(),
                    start: text[..range.start].rfind('\n').map_or(0, |at| at + 1),
                    end: range.end,
                });
            }
            Event::End(TagEnd::Heading(_)) => headings.extend(open.take()),
            Event::Text(words) | Event::Code(words) => {
                open.iter_mut().for_each(|it| it.title.push_str(words));
            }
            Event::SoftBreak => open.iter_mut().for_each(|it| it.title.push(' ')),
            _ => {}
        }
        match event {
            Event::Start(_) => depth += 1,
            Event::End(_) => depth -= 1,
            _ => {}
        }
    }
    headings
}

fn slug(title: &str) -> String {
    let title: String = title
        .to_lowercase()
        .replace(['\'', '’'], "")
        .nfc()
        .collect();
    let words = title.split(|c: char| !c.is_alphanumeric() && !is_combining_mark(c));
    // An emoji leaves its variation selector behind, which counts as a mark.
    let words = words.map(|word| word.trim_start_matches(is_combining_mark));
    let mut words = words.filter(|word| !word.is_empty());
    let first = words.next().filter(|it| it.len() <= MAX_MADE_NAME_BYTES);
    let mut slug = first.unwrap_or("section").to_owned();
    for word in words {
        if slug.chars().count() + 1 + word.chars().count() > MAX_NAME_CHARACTERS {
            break;
        }
        slug = format!("{slug}-{word}");
    }
    slug.nfc().collect()
}

#[cfg(test)]
mod tests {
    use kernel_worker::keys;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn names(text: &str) -> Vec<String> {
        let unnumbered = |name: &str| {
            name.trim_start_matches(|c: char| c.is_ascii_digit() || c == '-')
                .to_owned()
        };
        split(text).iter().map(|it| unnumbered(&it.name)).collect()
    }

    #[test]
    fn cuts_at_the_main_headings() {
        let cases: [(&str, &[&str]); 13] = [
            (
                "# A %% hush %%\na\n\n%%\n# Hush\nhush\n%%\n# B\nb\n",
                &["a", "b"],
            ),
            (
                "# How I like my pull requests and commit descriptions\na",
                &["how-i-like-my-pull-requests-and-commit"],
            ),
            (
                "# Donaudampfschifffahrtsgesellschaftskapitänspatent B\na",
                &["donaudampfschifffahrtsgesellschaftskapitänspatent"],
            ),
            ("no heading\n", &["introduction"]),
            ("# Only\ntext\n", &["only"]),
            ("# A\na\n## Deep\nd\n# B\nb\n", &["a", "b"]),
            (
                "# CLAUDE.md\nhi\n## A\na\n### Deep\nd\n## B\nb\n",
                &["introduction", "a", "b"],
            ),
            ("# CLAUDE.md\n\n## A\na\n## B\nb\n", &["a", "b"]),
            (
                "---\nk: v\n---\n# Title\n## A\na\n## B\nb\n",
                &["introduction", "a", "b"],
            ),
            ("A\n===\na\n\nB\n===\nb\n", &["a", "b"]),
            (
                "# A\n```sh\n# comment\n```\n> # quoted\n\n<!--\n# hidden\n-->\n# B\nb\n",
                &["a", "b"],
            ),
            (
                "# Notes\na\n# NOTES\nb\n# ../Don't `rm` ⚠️\nc\n# 🎉\nd\n",
                &["notes", "notes-2", "dont-rm", "section"],
            ),
            ("# Cafe\u{301}\na\n# हिन्दी\nb\n", &["caf\u{e9}", "हिन्दी"]),
        ];
        for (text, expected) in cases {
            assert_eq!(names(text), expected, "{text:?}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn no_byte_is_lost_and_every_name_is_usable(
            text in r"(( {0,4}#{1,4} (\PC{0,60}|a|introduction)|```|---|===|> # q|- a|\PC{0,9}|)\n){0,20}"
        ) {
            let mut sections = split(&text);
            sections.sort_by(|a, b| keys::file_order(&a.name, &b.name));
            prop_assert_eq!(sections.iter().map(|it| it.text.as_str()).collect::<String>(), text);
            let names: HashSet<_> = sections.iter().map(|it| it.name.clone()).collect();
            prop_assert_eq!(names.len(), sections.len());
            for name in names {
                prop_assert_eq!(keys::section_name(&name), Ok(name.clone()));
                prop_assert!(!name.contains('.'));
            }
        }
    }
}
