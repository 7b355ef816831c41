//! The `@file` imports of a CLAUDE.md or GEMINI.md, written out in place.

use std::collections::HashSet;
use std::env;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::{Result, bail, ensure};
use pulldown_cmark::Event;
use regex::Regex;

use crate::content::{Ignored, MAX_TOTAL_BYTES, Page, ensure_no_secrets, is_prose};
use crate::markdown::{Spans, is_code};
use crate::terminal::{self, one_line};

/// Claude Code follows no longer a chain.
const MAX_DEPTH: usize = 5;

static IMPORT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?:^|[\s(])(@(?:\\ |\S)+)").expect("the pattern is valid"));

/// The text of `file` with that of its imports, each of which is taken once.
///
/// Each file passes the checks that a section does. Comments are kept, for a build to leave out.
pub(crate) fn expand(file: &Path) -> Result<String> {
    let page = Page::read(file)?;
    // Once it is split, only the first section would have the mark.
    if let Some(mark) = page.private_mark() {
        bail!("nothing is taken from {}: {mark}", file.display());
    }
    let mut expansion = Expansion {
        seen: HashSet::from_iter(file.canonicalize()),
        ..Expansion::default()
    };
    expansion.add_page(&page, 0)?;
    ensure_no_secrets(&expansion.secrets)?;
    Ok(expansion.text)
}

#[derive(Default)]
struct Expansion {
    seen: HashSet<PathBuf>,
    ignored: Ignored,
    secrets: Vec<String>,
    text: String,
}

impl Expansion {
    /// An import that has a line to itself replaces it. One in a sentence follows the paragraph.
    fn add_page(&mut self, page: &Page, depth: usize) -> Result<()> {
        self.secrets.extend(page.secrets());
        let (file, text) = (&page.path, &page.text);
        let is_html = |event: &Event| matches!(event, Event::Html(_) | Event::InlineHtml(_));
        let spans = Spans::of(text, |event| is_code(event) || is_html(event));
        let is_literal = |at| spans.contains(at) || page.comments.spans.contains(at);
        let mut waiting = Vec::new();
        let mut start = 0;
        for (line, number) in text.split_inclusive('\n').zip(1..) {
            let ends_paragraph = line.trim().is_empty() || line.starts_with('#');
            if ends_paragraph && !is_literal(start) {
                self.add_imports(&mut waiting, depth)?;
            }
            let mut is_replaced = false;
            let words = IMPORT.captures_iter(line).filter_map(|it| it.get(1));
            for word in words.filter(|it| !is_literal(start + it.start())) {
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
    fn take(&mut self, from: &Path, word: &str, depth: usize) -> Result<Option<Page>> {
        let written = word[1..].replace("\\ ", " ");
        let name = written.split('#').next().unwrap_or_default();
        let name = name.trim_end_matches(['.', ',', ';', ':', '!', '?', ')']);
        let Some(path) = locate(from, name) else {
            let is_path = name.ends_with(".md") || name.starts_with(['.', '~', '/']);
            ensure!(!is_path, "there is no such file");
            return Ok(None);
        };
        let real = path.canonicalize()?;
        if self.seen.contains(&real) {
            return Ok(None);
        }
        ensure!(depth < MAX_DEPTH, "it is over {MAX_DEPTH} imports deep");
        let page = self.read_if_public(&path, &real)?;
        tell!("Importing {}", one_line(real.display()));
        self.seen.insert(real);
        Ok(Some(page))
    }

    /// An instruction such as "never read @.env" looks like an import too.
    fn read_if_public(&mut self, path: &Path, real: &Path) -> Result<Page> {
        if let Some(why) = self.ignored.reason(path)? {
            bail!(why);
        }
        ensure!(
            is_prose(&real.file_name().unwrap_or_default().to_string_lossy()),
            "only Markdown and plain text are imported"
        );
        let page = Page::read(real)?;
        if let Some(mark) = page.private_mark() {
            bail!(mark);
        }
        // Either would run on into the text after it, and change which of that is a comment.
        let followed = format!("{}\n\nmore", page.comments.mask(&page.text, "x"));
        let is_in_code = Spans::of(&followed, is_code).contains(followed.len() - 1);
        ensure!(
            !is_in_code && !page.comments.is_last_open,
            "it has a code block or a comment that is never closed"
        );
        Ok(page)
    }

    fn add_imports(&mut self, imports: &mut Vec<Page>, depth: usize) -> Result<()> {
        for page in imports.drain(..) {
            self.end_paragraph();
            self.add_page(&page, depth + 1)?;
            self.end_paragraph();
            ensure!(
                self.text.len() <= MAX_TOTAL_BYTES,
                "{} takes the text over 10 MiB in all; remove its import",
                page.path.display()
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
    files.next()
}
