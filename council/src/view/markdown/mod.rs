//! A reply's Markdown, as HTML of our own making.
//!
//! `pulldown-cmark` parses it. HTML is shown as it was typed, and only sources become links.

mod links;
mod literals;
#[cfg(test)]
mod tests;

use maud::{Markup, PreEscaped, html};
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use super::link;

const CLOSING_LABELS: [&str; 2] = ["High confidence", "Open question"];
const EMPHASIS: [char; 2] = ['*', '_'];

/// `sources` are the addresses that may be linked to.
pub(super) fn render(markdown: &str, sources: &[&str]) -> Markup {
    let mut blocks = Vec::new();
    let mut prose = String::new();
    for line in markdown.lines() {
        if let Some(closing) = closing_line(line) {
            blocks.push(parse(&std::mem::take(&mut prose), None, sources));
            blocks.push(parse(&closing, Some("closing"), sources));
        } else {
            prose.extend([line, "\n"]);
        }
    }
    blocks.push(parse(&prose, None, sources));
    html! { @for block in blocks { (block) } }
}

/// One of the Clerk's closing lines in its usual form, however the model dressed the label.
fn closing_line(line: &str) -> Option<String> {
    let dressed = line.trim_start_matches(['#', '-', '*', '_', ' ', '\t']);
    let label = CLOSING_LABELS.iter().find_map(|label| {
        (dressed.get(..label.len())).filter(|start| start.eq_ignore_ascii_case(label))
    })?;
    let rest = &dressed[label.len()..];
    let from_colon = rest.trim_start_matches(['*', '_', ' ']);
    let text = from_colon.strip_prefix([':', '：'])?;
    let colon = &from_colon[..from_colon.len() - text.len()];

    let before = &line[..line.len() - dressed.len()];
    let opener = &before[before.trim_end_matches(EMPHASIS).len()..];
    let text = match text.strip_prefix(opener) {
        _ if rest.starts_with(EMPHASIS) => text,
        Some(text) => text,
        None => text.trim_end().strip_suffix(opener).unwrap_or(text),
    };
    Some(format!("**{label}{colon}** {}", text.trim()))
}

/// An element that has yet to end.
#[derive(Default)]
struct Open<'a> {
    tag: Option<Tag<'a>>,
    /// The digits with which it starts in the Markdown.
    number: &'a str,
    html: String,
}

fn parse(markdown: &str, class: Option<&str>, sources: &[&str]) -> Markup {
    let markdown = literals::hide(markdown);
    let mut outer: Vec<Open> = Vec::new();
    let mut open = Open::default();
    // The parser splits text at every mark that it passes over, even within an address.
    let mut text = String::new();
    let mut cell_end = 0;
    for (event, range) in Parser::new_ext(&markdown, Options::ENABLE_TABLES).into_offset_iter() {
        if let Event::Text(part) = &event {
            text.push_str(&literals::restore(part));
            continue;
        }
        let is_link = |it: &Open| matches!(it.tag, Some(Tag::Link { .. }));
        let in_link = is_link(&open) || outer.iter().any(is_link);
        let linkable = if in_link { &[] } else { sources };
        open.html += &links::linked(&std::mem::take(&mut text), linkable).0;

        let markup = match event {
            Event::Start(tag) => {
                let source = markdown[range].trim_start();
                let digits = source.bytes().take_while(u8::is_ascii_digit).count();
                let inner = Open {
                    tag: Some(tag),
                    number: &source[..digits],
                    html: String::new(),
                };
                outer.push(std::mem::replace(&mut open, inner));
                continue;
            }
            Event::End(end) => {
                match end {
                    TagEnd::TableCell => cell_end = range.end,
                    TagEnd::TableRow => open.html += &surplus(markdown.get(cell_end..range.end)).0,
                    _ => {}
                }
                let ended = std::mem::replace(&mut open, outer.pop().unwrap_or_default());
                element(ended, open.tag.as_ref(), class, sources)
            }
            Event::Code(code) => html! { code { (literals::restore(&code)) } },
            Event::SoftBreak | Event::HardBreak => html! { br; },
            Event::Rule => html! { hr; },
            _ => html! { (literals::restore(&markdown[range])) },
        };
        open.html += &markup.0;
    }
    PreEscaped(open.html)
}

/// The parser drops what a row has beyond the columns of its head.
fn surplus(rest_of_row: Option<&str>) -> Markup {
    let is_border = |c: char| c == '|' || c.is_whitespace();
    let text = rest_of_row.unwrap_or_default().trim_matches(is_border);
    html! { @if !text.is_empty() { td { (literals::restore(text)) } } }
}

fn element(ended: Open, parent: Option<&Tag>, class: Option<&str>, sources: &[&str]) -> Markup {
    let inner = PreEscaped(ended.html);
    // Each item keeps its own number, where a browser would count on from the first.
    let number = Some(ended.number).filter(|number| !number.is_empty());
    html! {
        @match ended.tag {
            Some(Tag::Paragraph) => p class=[class] { (inner) },
            Some(Tag::Heading { .. }) => p { strong { (inner) } },
            Some(Tag::CodeBlock(_)) => pre { code { (inner) } },
            Some(Tag::List(None)) => ul { (inner) },
            Some(Tag::List(Some(_))) => ol { (inner) },
            Some(Tag::Item) => li value=[number] { (inner) },
            Some(Tag::Table(_)) => div.table { table { (inner) } },
            Some(Tag::TableHead | Tag::TableRow) => tr { (inner) },
            Some(Tag::TableCell) if parent == Some(&Tag::TableHead) => th { (inner) },
            Some(Tag::TableCell) => td { (inner) },
            Some(Tag::Emphasis) => em { (inner) },
            Some(Tag::Strong) => strong { (inner) },
            Some(Tag::Link { dest_url, title, .. }) => {
                (written_link(&literals::restore(&dest_url), inner, sources))
                @if !title.is_empty() { " (" (literals::restore(&title)) ")" }
            },
            _ => (inner),
        }
    }
}

/// A link to anywhere but a source shows its address, for the reader to judge.
fn written_link(url: &str, label: Markup, sources: &[&str]) -> Markup {
    let address = html! { (url) };
    let label = if label.0.is_empty() { &address } else { &label };
    html! {
        @match links::source_at(url, sources) {
            Some(source) => (link(source, label.clone())),
            None if label.0 == address.0 => (address),
            None => { (label) " (" (address) ")" },
        }
    }
}
