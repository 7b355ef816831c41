//! The text of a draft, in which `#` hides what should work and `##` what needs a person.

use crate::secret::Scrubber;
pub(super) use crate::suites::checks::regression::{inline, key, table};

const PREAMBLE: &str = "\
## A contract for `mcp-conform check URL --contract FILE`, guessed from the tools' names and schemas.
## It has only what `check --call-tools` cannot find out: entities, tokens, lookups and hashes.
##
## No tool is called until you remove the one # before its lines. Check each guess first: a [read]
## tool is called in every run, so it must change nothing. An [entity] or a [write] tool is called
## only with --allow-writes. Lines after two # are remarks, or need you to finish them.
version = 1
";

pub(super) struct Page<'s> {
    text: String,
    scrubber: &'s Scrubber,
}

/// One table of the draft.
#[derive(Default)]
pub(super) struct Block {
    /// Why the whole table cannot be used as it stands. Each is a sentence.
    pub(super) obstacles: Vec<String>,
    /// What may be wrong in a table that can be used.
    pub(super) doubts: Vec<String>,
    /// Each line, and whether it can be used as it stands.
    lines: Vec<(String, bool)>,
}

impl Block {
    pub(super) fn headed(header: String) -> Self {
        Self {
            lines: vec![(header, true)],
            ..Self::default()
        }
    }

    pub(super) fn set(&mut self, key: &str, value: &str) {
        self.lines.push((format!("{key} = {value}"), true));
    }

    pub(super) fn suggest(&mut self, key: &str, value: &str, remark: &str) {
        self.lines
            .push((format!("{key} = {value}  # {remark}"), false));
    }
}

impl<'s> Page<'s> {
    pub(super) fn new(scrubber: &'s Scrubber) -> Self {
        Self {
            text: PREAMBLE.to_owned(),
            scrubber,
        }
    }

    pub(super) fn add(&mut self, block: &Block) {
        self.text.push('\n');
        for remark in block.obstacles.iter().chain(&block.doubts) {
            self.line("##", &format!("Unsure: {remark}"));
        }
        // A line that is cut short or escaped to be printed may no longer be TOML.
        let is_whole = |line: &str| self.scrubber.line(line) == line;
        let is_usable =
            block.obstacles.is_empty() && block.lines.iter().all(|(line, _)| is_whole(line));
        for (line, is_ready) in &block.lines {
            self.line(if is_usable && *is_ready { "#" } else { "##" }, line);
        }
    }

    pub(super) fn list(&mut self, title: &str, names: &[&str]) {
        if !names.is_empty() {
            self.text.push('\n');
            self.line("##", title);
            names
                .chunks(4)
                .for_each(|some| self.line("##  ", &some.join(", ")));
        }
    }

    pub(super) fn into_text(self) -> String {
        self.text
    }

    fn line(&mut self, mark: &str, line: &str) {
        self.text += &format!("{mark} {}\n", self.scrubber.line(line));
    }
}
