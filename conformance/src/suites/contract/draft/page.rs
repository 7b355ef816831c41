//! The text of a draft, in which `#` hides what should work and `##` what needs a person.

use serde_json::Value;

use crate::secret::Scrubber;

const PREAMBLE: &str = "\
## A contract for `mcp-conform check URL --contract FILE`, guessed from the tools' names and schemas.
##
## No tool is called until you remove the one # before its lines. Check each guess first: a [read]
## tool or a [[call]] is called in every run, so it must change nothing. An [entity] or a [write]
## tool is called only with --allow-writes. Lines after two # are remarks, or need you to finish them.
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

/// A value as TOML on one line. TOML has no null, so those are left out.
pub(super) fn inline(value: &Value) -> String {
    match value {
        Value::Array(items) => {
            let items: Vec<_> = items
                .iter()
                .filter(|it| !it.is_null())
                .map(inline)
                .collect();
            format!("[{}]", items.join(", "))
        }
        Value::Object(members) => table(
            members
                .iter()
                .map(|(name, member)| (name.as_str(), member.clone())),
        ),
        // TOML has no integer above these.
        Value::Number(number) if !number.is_i64() && number.is_u64() => format!("{number}.0"),
        // JSON's strings, numbers and booleans are TOML's too.
        scalar => scalar.to_string(),
    }
}

/// An inline table with its members in the order given.
pub(super) fn table<'n>(members: impl IntoIterator<Item = (&'n str, Value)>) -> String {
    let members = members.into_iter().filter(|(_, member)| !member.is_null());
    let members: Vec<_> = members
        .map(|(name, member)| format!("{} = {}", key(name), inline(&member)))
        .collect();
    if members.is_empty() {
        "{}".into()
    } else {
        format!("{{ {} }}", members.join(", "))
    }
}

pub(super) fn key(name: &str) -> String {
    let is_bare = |it: char| it.is_ascii_alphanumeric() || matches!(it, '_' | '-');
    if !name.is_empty() && name.chars().all(is_bare) {
        name.to_owned()
    } else {
        Value::from(name).to_string()
    }
}
