//! Where a Markdown text is code, in which no marker means anything.

use std::ops::Range;

use pulldown_cmark::{Event, Options, Parser, Tag};

/// Stretches of a text, in order and apart.
#[derive(Default)]
pub(crate) struct Spans(pub(crate) Vec<Range<usize>>);

impl Spans {
    pub(crate) fn of(text: &str, is_wanted: impl Fn(&Event) -> bool) -> Self {
        // Without this option, the indented paragraphs of a footnote would count as code.
        let events = Parser::new_ext(text, Options::ENABLE_FOOTNOTES).into_offset_iter();
        let wanted = events.filter(|(event, _)| is_wanted(event));
        Self(wanted.map(|(_, range)| range).collect())
    }

    pub(crate) fn contains(&self, at: usize) -> bool {
        let next = self.0.partition_point(|span| span.end <= at);
        self.0.get(next).is_some_and(|span| span.contains(&at))
    }
}

pub(crate) fn is_code(event: &Event) -> bool {
    matches!(event, Event::Code(_) | Event::Start(Tag::CodeBlock(_)))
}

/// Finds the line that holds a byte.
pub(crate) struct Lines(Vec<usize>);

impl Lines {
    pub(crate) fn of(text: &str) -> Self {
        Self(text.match_indices('\n').map(|(at, _)| at).collect())
    }

    /// The first line is 1.
    pub(crate) fn number(&self, at: usize) -> usize {
        self.0.partition_point(|end| *end < at) + 1
    }
}
