//! The comments that editors hide: HTML's, Obsidian's, and link definitions that lead nowhere.
//!
//! Where editors differ, the text counts as hidden. The build names what it leaves out, so the
//! owner can mend that, and nobody can take back what was published.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use crate::markdown::{Spans, is_code};

/// What every comment has, and most files lack.
const HINTS: [&str; 3] = ["<!--", "%%", "]:"];

static OPENER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"<!--|%%|\[[^\[\]]+\]:[ \t\u{A0}]*(?:#|<>)").expect("the pattern is valid")
});
/// What a link definition may have after its destination.
static TITLE: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"(?sx) \A [\ \t\u{A0}]* \n? [\ \t]*
        (?: \( (?: \\. | [^)\\] )* \) | " (?: \\. | [^"\\] )* " | ' (?: \\. | [^'\\] )* ' )"#;
    Regex::new(pattern).expect("the pattern is valid")
});

/// Where the comments of a text are. Each method takes that same text.
#[derive(Default)]
pub(crate) struct Comments {
    /// Each with its marks.
    pub(crate) spans: Spans,
    /// Whether the last is never closed, and so runs to the end.
    pub(crate) is_last_open: bool,
}

impl Comments {
    pub(crate) fn of(text: &str) -> Self {
        let mut comments = Self::default();
        if !HINTS.iter().any(|hint| text.contains(hint)) {
            return comments;
        }
        let mut scan = Scan::new(text, text);
        let mut from = 0;
        while let Some(opener) = OPENER.find_at(text, from) {
            let end = match scan.end_of(opener.range()) {
                End::At(end) => end,
                End::Never => {
                    comments.is_last_open = true;
                    text.len()
                }
                End::NoComment => {
                    // A link's label may hold another opener.
                    from = opener.start() + if opener.as_str() == "%%" { 2 } else { 1 };
                    continue;
                }
            };
            comments.spans.0.push(opener.start()..end);
            from = end;
            // A backtick in a comment opens no code, and one after it on the line does.
            let is_html_line = opener.as_str() == "<!--"
                && line_before(text, opener.start()).trim().is_empty()
                && line_after(text, end).contains('`');
            if scan.code.contains(end - 1) || is_html_line {
                scan = Scan::new(text, &comments.mask(text, "x"));
            }
        }
        comments
    }

    /// The text without them, and without the lines that held nothing else.
    pub(crate) fn remove(&self, text: &str) -> String {
        let mut kept = String::with_capacity(text.len());
        let mut from = 0;
        for comment in &self.spans.0 {
            kept.push_str(&text[from..comment.start]);
            from = comment.end;
            let rest = text[from..].trim_start_matches([' ', '\t']);
            if rest.is_empty() || rest.starts_with('\n') {
                kept.truncate(kept.trim_end_matches([' ', '\t']).len());
                let is_alone = kept.is_empty() || kept.ends_with('\n');
                from = text.len() - rest.len() + usize::from(is_alone && !rest.is_empty());
            }
        }
        kept + &text[from..]
    }

    /// The text with `filler` for each of their bytes, so that all else stays where it is.
    pub(crate) fn mask(&self, text: &str, filler: &str) -> String {
        self.replace(text, |comment| filler.repeat(comment.len()))
    }

    pub(crate) fn replace(&self, text: &str, with: impl Fn(&str) -> String) -> String {
        let mut replaced = String::with_capacity(text.len());
        let mut from = 0;
        for comment in &self.spans.0 {
            replaced.push_str(&text[from..comment.start]);
            replaced.push_str(&with(&text[comment.clone()]));
            from = comment.end;
        }
        replaced + &text[from..]
    }
}

enum End {
    At(usize),
    Never,
    NoComment,
}

struct Scan<'a> {
    text: &'a str,
    code: Spans,
    /// Where each `%%` outside code is.
    percents: Vec<usize>,
}

impl<'a> Scan<'a> {
    /// `masked` is `text` with the comments that are known so far filled in.
    fn new(text: &'a str, masked: &str) -> Self {
        let code = Spans::of(masked, is_code);
        let percents = masked.match_indices("%%").map(|(at, _)| at);
        let is_mark = |at: &usize| !code.contains(*at) && !is_escaped(text, *at);
        Self {
            text,
            percents: percents.filter(is_mark).collect(),
            code,
        }
    }

    fn end_of(&self, opener: Range<usize>) -> End {
        let is_text = is_escaped(self.text, opener.start) || self.code.contains(opener.start);
        let closer = match &self.text[opener.clone()] {
            _ if is_text => return End::NoComment,
            "<!--" => "-->",
            "%%" if self.is_percent_sign(opener.start) => return End::NoComment,
            "%%" => "%%",
            _ => return self.end_of_definition(opener),
        };
        // `<!-->` is a whole comment.
        let from = opener.start + 2;
        let length = self.text[from..].find(closer);
        length.map_or(End::Never, |length| End::At(from + length + closer.len()))
    }

    /// As in "100%%" or "%d%%". Taken for an opener, it would turn each later comment inside out.
    fn is_percent_sign(&self, at: usize) -> bool {
        let (before, after) = (&self.text[..at], line_after(self.text, at + 2));
        let later = &self.percents[self.percents.partition_point(|it| *it <= at)..];
        let on_the_line = later.partition_point(|it| *it < at + 2 + after.len());
        match before.chars().next_back() {
            Some('0'..='9') if !after.starts_with(char::is_alphanumeric) => on_the_line % 2 == 0,
            Some(last) if !last.is_whitespace() => {
                on_the_line == 0 && later.len().is_multiple_of(2)
            }
            _ => false,
        }
    }

    /// `[//]: # (text)`, or the same under any label that no link uses.
    fn end_of_definition(&self, opener: Range<usize>) -> End {
        let text = self.text;
        let label = text[opener.clone()].split(']').next().unwrap_or_default();
        let title = TITLE.find(&text[opener.end..]);
        let end = opener.end + title.map_or(0, |it| it.end());
        let rest = line_after(text, end);

        let is_list_mark = |c: char| c.is_ascii_digit() || " \t>-*+.)".contains(c);
        let starts_line = line_before(text, opener.start).chars().all(is_list_mark);
        let is_usual = label == "[//" || label.eq_ignore_ascii_case("[comment");
        let is_linked = || {
            let reference = format!("{label}]");
            let mut uses = text.match_indices(&reference);
            uses.any(|(at, _)| !text[at + reference.len()..].starts_with(':'))
        };
        if starts_line && (is_usual || (rest.trim().is_empty() && !is_linked())) {
            End::At(end + rest.len())
        } else if is_usual && title.is_some() {
            End::At(end)
        } else {
            End::NoComment
        }
    }
}

fn is_escaped(text: &str, at: usize) -> bool {
    (at - text[..at].trim_end_matches('\\').len()) % 2 == 1
}

fn line_before(text: &str, at: usize) -> &str {
    text[..at].rsplit('\n').next().unwrap_or_default()
}

fn line_after(text: &str, at: usize) -> &str {
    text[at..].split('\n').next().unwrap_or_default()
}
