//! Showing text that somebody else wrote: file names, notes, a server's replies.

use std::fmt::{Display, Write};
use std::io::{self, IsTerminal};
use std::sync::LazyLock;

use anstyle::{AnsiColor, Style};
use regex::{Captures, Regex};

pub(crate) const BOLD: Style = Style::new().bold();
pub(crate) const DIM: Style = Style::new().dimmed();
const WARNING: Style = AnsiColor::Yellow.on_default().bold();
const ERROR: Style = AnsiColor::Red.on_default().bold();

/// What a terminal obeys or a reader cannot see. Line feeds are left to the caller. The joiners
/// and the emoji selector stay, since ordinary Persian, Indic and emoji text needs them.
static UNSEEN: LazyLock<Regex> = LazyLock::new(|| {
    let class = r"[[\p{Cc}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}\u{FFF9}-\u{FFFB}]--[\n\u{200C}\u{200D}\u{FE0F}]]";
    Regex::new(class).expect("the pattern is valid")
});

/// `text` with every control or invisible character spelled out, except line feeds.
pub(crate) fn visible(text: &str) -> String {
    let spell = |found: &Captures| found[0].escape_default().to_string();
    UNSEEN.replace_all(text, spell).into_owned()
}

/// [`visible`], on one line.
pub(crate) fn one_line(text: impl Display) -> String {
    visible(&text.to_string()).replace('\n', "\\n")
}

/// Serialized JSON with the same value, but safe to print.
pub(crate) fn visible_json(json: &str) -> String {
    let spell = |found: &Captures| {
        let mut escaped = String::new();
        for unit in found[0].encode_utf16() {
            let _ = write!(escaped, "\\u{unit:04x}");
        }
        escaped
    };
    UNSEEN.replace_all(json, spell).into_owned()
}

/// `text`, followed by spaces up to `width` columns.
pub(crate) fn pad(text: &str, width: usize) -> String {
    console::pad_str(text, width, console::Alignment::Left, None).into_owned()
}

/// `1 section`, `2 sections`.
pub(crate) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// The first few of `items`, and how many more there are.
pub(crate) fn some_of(items: &[impl Display]) -> String {
    const SHOWN: usize = 10;
    let mut shown: Vec<_> = items.iter().take(SHOWN).map(one_line).collect();
    if items.len() > SHOWN {
        shown.push(format!("and {} more", items.len() - SHOWN));
    }
    shown.join(", ")
}

/// Whether someone is there to see a question and answer it.
pub(crate) fn can_ask() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

/// Anything but a yes is a no.
pub(crate) fn confirm(question: &str) -> io::Result<bool> {
    crate::output::print_aside(format_args!("{BOLD}{question} [y/N]{BOLD:#} "));
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    Ok(matches!(&*answer.trim().to_lowercase(), "y" | "yes"))
}

pub(crate) fn warn(message: impl Display) {
    tell!("{WARNING}warning:{WARNING:#} {}", one_line(message));
}

pub(crate) fn report(error: &anyhow::Error) {
    tell!("{ERROR}error:{ERROR:#} {}", visible(&format!("{error:#}")));
}
