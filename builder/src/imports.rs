//! The `@file` imports of a CLAUDE.md or GEMINI.md, written out in place.

use std::collections::HashSet;
use std::env;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::{Result, ensure};
use pulldown_cmark::Event;
use regex::Regex;

use crate::content::{MAX_TOTAL_BYTES, read_text};
use crate::markdown::{Spans, is_code};
use crate::terminal::{self, one_line};

/// Claude Code follows no longer a chain.
const MAX_DEPTH: usize = 5;

static IMPORT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?:^|[\s(])(@(?:\\ |\S)+)").expect("the pattern is valid"));

/// The text of `file` with that of its imports, each of which is taken once.
pub(crate) fn expand(file: &Path) -> Result<String> {
    let mut expansion = Expansion {
        seen: HashSet::from_iter(file.canonicalize()),
        text: String::new(),
    };
    expansion.add_markdown(file, &read_text(file)?, 0)?;
    Ok(expansion.text)
}

struct Expansion {
    seen: HashSet<PathBuf>,
    text: String,
}

impl Expansion {
    /// An import that has a line to itself replaces it. One in a sentence follows the paragraph.
    fn add_markdown(&mut self, file: &Path, text: &str, depth: usize) -> Result<()> {
        let is_html = |event: &Event| matches!(event, Event::Html(_) | Event::InlineHtml(_));
        let literal = Spans::of(text, |event| is_code(event) || is_html(event));
        let mut waiting = Vec::new();
        let mut start = 0;
        for (line, number) in text.split_inclusive('\n').zip(1..) {
            let ends_paragraph = line.trim().is_empty() || line.starts_with('#');
            if ends_paragraph && !literal.contains(start) {
                self.add_imports(&mut waiting, depth)?;
            }
            let mut is_replaced = false;
            let words = IMPORT.captures_iter(line).filter_map(|it| it.get(1));
            for word in words.filter(|it| !literal.contains(start + it.start())) {
                match self.take(file, word.as_str(), depth) {
                    Ok(None) => {}
                    Ok(Some(import)) => {
                        let bare = line.trim().trim_start_matches(['-', '*', '+', ' ']);
                        is_replaced = bare == word.as_str();
                        waiting.push(import);
                    }
                    Err(why) => terminal::warn(format!(
                        "{}, line {number}: {} is kept as text: {why:#}",
                        file.display(),
                        word.as_str()
                    )),
                }
            }
            match is_replaced {
                true => self.add_imports(&mut waiting, depth)?,
                false => self.text.push_str(line),
            }
            start += line.len();
        }
        self.add_imports(&mut waiting, depth)
    }

    /// The file that `word` names and its text, unless it is a mere mention or was taken before.
    fn take(&mut self, from: &Path, word: &str, depth: usize) -> Result<Option<(PathBuf, String)>> {
        let written = word[1..].replace("\\ ", " ");
        let name = written.split('#').next().unwrap_or_default();
        let name = name.trim_end_matches(['.', ',', ';', ':', '!', '?', ')']);
        let Some(path) = locate(from, name) else {
            let is_path = name.ends_with(".md") || name.starts_with(['.', '~', '/']);
            ensure!(!is_path, "there is no such file");
            return Ok(None);
        };
        if self.seen.contains(&path) {
            return Ok(None);
        }
        ensure!(depth < MAX_DEPTH, "it is over {MAX_DEPTH} imports deep");
        let text = read_text(&path)?;
        tell!("Importing {}", one_line(path.display()));
        self.seen.insert(path.clone());
        Ok(Some((path, text)))
    }

    fn add_imports(&mut self, imports: &mut Vec<(PathBuf, String)>, depth: usize) -> Result<()> {
        for (path, text) in imports.drain(..) {
            self.end_paragraph();
            let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
            match extension.to_str() {
                Some("" | "md" | "markdown" | "mdc" | "txt") => {
                    self.add_markdown(&path, &text, depth + 1)?;
                }
                _ => self.text += &fenced(&text),
            }
            self.end_paragraph();
            ensure!(
                self.text.len() <= MAX_TOTAL_BYTES,
                "{} takes the text over 10 MiB in all; remove its import",
                path.display()
            );
        }
        Ok(())
    }

    fn end_paragraph(&mut self) {
        while !self.text.is_empty() && !self.text.ends_with("\n\n") {
            self.text.push('\n');
        }
    }
}

/// A name is relative to the file that has it, or else to the file that that one links to.
fn locate(from: &Path, name: &str) -> Option<PathBuf> {
    let path = match name.strip_prefix("~/") {
        Some(rest) => env::home_dir()?.join(rest),
        None => name.into(),
    };
    let bases = [from.to_owned(), from.canonicalize().ok()?];
    let candidates = bases.iter().filter_map(|it| Some(it.parent()?.join(&path)));
    let mut files = candidates.filter(|it| it.is_file());
    files.next()?.canonicalize().ok()
}

/// As code, so that a script's comments do not become headings.
fn fenced(text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max();
    let fence = "`".repeat(longest.unwrap_or(0).max(2) + 1);
    format!("{fence}\n{}\n{fence}\n", text.trim_end_matches('\n'))
}
