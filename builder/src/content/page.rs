//! One file of the owner's, and what it holds that must not be published.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::comments::Comments;
use super::decode::read_text;
use super::{private, secrets};
use crate::markdown::Lines;
use crate::terminal::{count, some_of};

/// Its messages say where something is, and never what it holds, since they may end up in a log.
pub(crate) struct Page {
    pub(crate) path: PathBuf,
    /// As the owner wrote it.
    pub(crate) text: String,
    pub(crate) comments: Comments,
}

impl Page {
    pub(crate) fn read(path: &Path) -> Result<Self> {
        let text = read_text(path)?;
        Ok(Self {
            path: path.to_owned(),
            comments: Comments::of(&text),
            text,
        })
    }

    pub(crate) fn published(&self) -> String {
        self.comments.remove(&self.text)
    }

    /// Why none of it may be published, if its front matter says so.
    pub(crate) fn private_mark(&self) -> Option<String> {
        // A comment may stand above the front matter.
        let line = private::marked_line(&self.text).or_else(|| private::marked_line(&self.shown()));
        line.map(|line| format!("line {line} marks it as private"))
    }

    /// A message for each line that would publish a secret.
    pub(crate) fn secrets(&self) -> Vec<String> {
        let path = self.path.display();
        let found = secrets::find(&self.shown(), &self.text).into_iter();
        let describe = |(line, what)| format!("{path}, line {line}: this looks like {what}");
        found.map(describe).collect()
    }

    /// Names the comments.
    pub(crate) fn warnings(&self) -> Vec<String> {
        if self.comments.spans.0.is_empty() {
            return Vec::new();
        }
        let (path, lines) = (self.path.display(), Lines::of(&self.text));
        let starts = self
            .comments
            .spans
            .0
            .iter()
            .map(|it| lines.number(it.start));
        let mut numbers = Vec::from_iter(starts);
        let amount = count(numbers.len(), "comment");
        numbers.dedup();
        let place = some_of(&numbers);
        let mut warnings = vec![format!("{path}, line {place}: left out {amount}")];
        if let (true, Some(line)) = (self.comments.is_last_open, numbers.last()) {
            warnings.push(format!(
                "{path}, line {line}: this comment is never closed, so the rest of the file is \
                 left out; close it, or put its mark in `backticks` if it is text"
            ));
        }
        warnings
    }

    /// What is published, with each line where it is in the file.
    fn shown(&self) -> String {
        let line_ends = |comment: &str| comment.matches('\n').collect();
        self.comments.replace(&self.text, line_ends)
    }
}
