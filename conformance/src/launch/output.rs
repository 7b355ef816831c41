//! The last lines that a process wrote, and which of them say what went wrong.

use std::fmt;
use std::sync::LazyLock;

use regex::Regex;

use crate::secret::{Scrubber, guess};

const MAX_LINES_SHOWN: usize = 3;

/// The line on which Node, Python, Java or Go names what was thrown.
static THROWN: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"(^|[:"] )[A-Za-z0-9_.$]*(Error|Exception)( \[[A-Z0-9_]+\])?(:|$)|^(panic|fatal error): "#;
    Regex::new(pattern).expect("the pattern is fixed")
});
/// How the lines start that a runtime puts round an error.
const FRAMING: [&str; 12] = [
    "Traceback (",
    "During handling of the above",
    "The above exception was",
    "ExceptionGroup: ",
    "Require stack:",
    "- /",
    "Node.js v",
    "npm notice",
    "note: run with `RUST_BACKTRACE",
    "╭",
    "│",
    "╰",
];

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct LastOutput(pub(crate) Vec<String>);

impl LastOutput {
    /// `scrubber` first learns what looks like a secret in them.
    pub(crate) fn scrubbed(lines: &[String], scrubber: &Scrubber) -> Self {
        let secrets = lines.iter().flat_map(|line| guess::in_output(line));
        secrets.for_each(|secret| scrubber.hide(&secret));
        Self(lines.iter().map(|line| scrubber.text(line)).collect())
    }

    /// Of a traceback, the line that says what went wrong and what was said after it. Otherwise
    /// the last lines. None comes twice.
    pub(crate) fn telling(&self) -> Vec<&str> {
        let Some(place) = self.place_of_the_error() else {
            let mut lines = distinct(self.0.iter().rev().filter(|line| is_prose(line)));
            lines.reverse();
            return lines;
        };
        let error = unframed(&self.0[place]);
        let message = error.split_once(": ").map_or(error, |(_, message)| message);
        let after = self.0[place + 1..].iter();
        let after = after.take_while(|line| !line.starts_with("goroutine "));
        let after = distinct(after.filter(|line| is_prose(line) && !line.contains(message)));
        let lines = [error].into_iter().chain(after);
        lines.take(MAX_LINES_SHOWN).collect()
    }

    /// The line of a traceback that says what went wrong.
    pub(crate) fn error(&self) -> Option<&str> {
        Some(unframed(&self.0[self.place_of_the_error()?]))
    }

    /// Of chained errors, it is the last one printed.
    fn place_of_the_error(&self) -> Option<usize> {
        let lines = &self.0;
        let depth = |line: &str| line.len() - unframed(line).len();
        let is_frame = |line: &String| unframed(line).starts_with("File \"");
        // A Python exception may have any name. It is the first line to the left of the frames.
        let after_the_frames = lines.iter().rposition(is_frame).and_then(|frame| {
            let is_outside = |line: &str| depth(line) < depth(&lines[frame]) && has_words(line);
            (frame + 1..lines.len()).find(|place| is_outside(&lines[*place]))
        });
        let is_thrown = |line: &String| !line.starts_with('│') && THROWN.is_match(unframed(line));
        lines.iter().rposition(is_thrown).max(after_the_frames)
    }
}

/// Without its indent, or the bars that Python draws beside a group of exceptions.
fn unframed(line: &str) -> &str {
    line.trim_start_matches([' ', '|'])
}

fn has_words(line: &str) -> bool {
    line.contains(char::is_alphabetic)
}

/// An indented line is a frame of a stack, or a property of an error.
fn is_prose(line: &str) -> bool {
    has_words(line) && !line.starts_with(' ') && !FRAMING.iter().any(|it| line.starts_with(it))
}

fn distinct<'l>(lines: impl Iterator<Item = &'l String>) -> Vec<&'l str> {
    let mut kept = Vec::new();
    for line in lines {
        if kept.len() < MAX_LINES_SHOWN && !kept.contains(&line.as_str()) {
            kept.push(line.as_str());
        }
    }
    kept
}

/// The end of a sentence.
impl fmt::Display for LastOutput {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lines = self.telling();
        match lines.is_empty() {
            true => Ok(()),
            false => write!(f, ". Its last output: \"{}\"", lines.join("\", \"")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::LastOutput;

    #[test]
    fn of_a_traceback_only_what_went_wrong_is_shown_and_once() {
        for (text, wanted) in [
            (
                "node:internal/modules/cjs/loader:1386\n  throw err;\n  ^\n\nError: Cannot find module 'dayjs'\nRequire stack:\n- /app/index.js\n    at Module._load (node:internal/modules/cjs/loader:1:2) {\n  code: 'MODULE_NOT_FOUND'\n}\n\nNode.js v22.1.0",
                &["Error: Cannot find module 'dayjs'"][..],
            ),
            (
                "file:///app/index.js:3\nthrow new Error(\"no notes\");\n^\n\nError: no notes\n    at file:///app/index.js:3:7",
                &["Error: no notes"],
            ),
            (
                "Traceback (most recent call last):\n  File \"a.py\", line 1, in f\n    g()\nKeyError: 'a'\n\nDuring handling of the above exception, another exception occurred:\n\nTraceback (most recent call last):\n  File \"a.py\", line 3, in f\n    raise Broken(\"no notes\")\napp.Broken: no notes\nFatal: no notes\nSee the manual",
                &["app.Broken: no notes", "See the manual"],
            ),
            (
                "  + Exception Group Traceback (most recent call last):\n  |   File \"a.py\", line 1, in f\n  | ExceptionGroup: unhandled errors in a TaskGroup (1 sub-exception)\n  +-+---------------- 1 ----------------\n    | Traceback (most recent call last):\n    |   File \"b.py\", line 2, in g\n    |     h()\n    | ValueError: no notes\n    +------------------------------------",
                &["ValueError: no notes"],
            ),
            (
                "panic: no notes\n\ngoroutine 1 [running]:\nmain.main()\n    /app/main.go:5",
                &["panic: no notes"],
            ),
            (
                "a one\nb two\nc three\nc three\nd four",
                &["b two", "c three", "d four"],
            ),
        ] {
            let output = LastOutput(text.lines().map(str::to_owned).collect());
            assert_eq!(output.telling(), wanted);
        }
    }
}
