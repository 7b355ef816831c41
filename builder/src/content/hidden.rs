//! Text that an editor or a site hides, and that a kernel serves all the same.

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use crate::markdown::{Spans, is_code, line_of};

const MOST_SHOWN: usize = 20;

/// HTML's comment, Obsidian's, and the link definition that stands in for one.
static COMMENT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?m)<!--|%%|^\[(?://|comment)\]: *(?:#|<>)").expect("the pattern is valid")
});
static FRONT_MATTER: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?ms)\A\s*(?:---|\+\+\+)[ \t]*$.*?^(?:---|\+\+\+|\.\.\.)[ \t]*$";
    Regex::new(pattern).expect("the pattern is valid")
});
static PRIVATE: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"(?imx) ^[\ \t]*["']?
        (?: private ["']?[\ \t]*[:=][\ \t]*["']? (?:true|yes|on)
          | publish ["']?[\ \t]*[:=][\ \t]*["']? (?:false|no|off) )
        ["']?[\ \t]*(?:\#.*)?$"#;
    Regex::new(pattern).expect("the pattern is valid")
});

/// Says where each is, and never what it holds.
pub(super) fn warnings(path: &Path, text: &str) -> Vec<String> {
    let mark = FRONT_MATTER
        .find(text)
        .and_then(|it| PRIVATE.find(it.as_str()));
    let mark = mark.map(|it| {
        let advice = "the front matter marks this file as private, but it is published; \
                      to leave it out, name it in .contextignore";
        (it.start(), advice)
    });
    let comment = "editors hide this comment, but every connected client will read it";
    let comments = comments(text).into_iter().map(|at| (at, comment));
    let found: Vec<_> = mark.into_iter().chain(comments).collect();

    let path = path.display();
    let warn = |(at, what): &(usize, &str)| format!("{path}, line {}: {what}", line_of(text, *at));
    let mut warnings: Vec<_> = found.iter().take(MOST_SHOWN).map(warn).collect();
    warnings.dedup();
    if found.len() > MOST_SHOWN {
        let more = found.len() - MOST_SHOWN;
        warnings.push(format!("{path} has {more} more such comments"));
    }
    warnings
}

/// Where each comment starts.
fn comments(text: &str) -> Vec<usize> {
    if !COMMENT.is_match(text) {
        return Vec::new();
    }
    let code = Spans::of(text, is_code);
    let mut starts = Vec::new();
    let mut from = 0;
    while let Some(opener) = COMMENT.find_at(text, from) {
        from = opener.end();
        let before = &text[..opener.start()];
        if code.contains(opener.start()) || before.ends_with('\\') {
            continue;
        }
        let closer = match opener.as_str() {
            "<!--" => "-->",
            "%%" => "%%",
            _ => "\n",
        };
        match text[from..].find(closer) {
            Some(length) => from += length + closer.len(),
            // As in "100%%". Any other comment that is left open hides the rest of the file.
            None if closer == "%%" && before.ends_with(|c: char| !c.is_whitespace()) => continue,
            None => from = text.len(),
        }
        starts.push(opener.start());
    }
    starts
}
