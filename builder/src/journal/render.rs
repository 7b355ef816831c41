//! A note on the screen.

use console::Term;
use kernel_worker::keys::ListedEntry;
use textwrap::Options;

use super::marks::Marks;
use crate::terminal::{BOLD, DIM, one_line, visible};

const MAX_WIDTH: usize = 100;

/// Only the header starts in the first column. Whatever an agent wrote is indented, and wrapped
/// here and not by the terminal, so no note can pass for another entry or for the prompt.
pub(crate) fn render(note: &ListedEntry, (number, total): (usize, usize), marks: &Marks) -> String {
    let columns = Term::stdout()
        .size_checked()
        .map_or(80, |(_, columns)| usize::from(columns));
    let wrap = |text: &str, indent| {
        let options = Options::new(columns.saturating_sub(2).clamp(8, MAX_WIDTH));
        textwrap::fill(
            text,
            options.initial_indent(indent).subsequent_indent(indent),
        )
    };

    let (id, time) = (one_line(&note.id), one_line(&note.timestamp));
    let mark = if marks.has(&note.id) {
        "  reviewed"
    } else {
        ""
    };
    let quoted = |text: &String| format!("\"{}\"", one_line(text).replace('"', "\\\""));
    let mut origin = format!("from {}", quoted(&note.server));
    if !note.tags.is_empty() {
        let tags: Vec<_> = note.tags.iter().map(quoted).collect();
        origin = format!("{origin}, tagged {}", tags.join(" "));
    }
    let text = visible(&note.note.replace("\r\n", "\n").replace('\t', "    "));
    format!(
        "\n{BOLD}{number}/{total}  {time}  {id}{mark}{BOLD:#}\n{DIM}{}{DIM:#}\n{}",
        wrap(&origin, "  "),
        wrap(text.trim_end(), "  │ ")
    )
}
