//! Where a Markdown text is code, in which no marker means anything.

use std::ops::Range;

use pulldown_cmark::{Event, Options, Parser, Tag};

pub(crate) fn parser(text: &str) -> Parser<'_> {
    Parser::new_ext(text, Options::ENABLE_YAML_STYLE_METADATA_BLOCKS)
}

/// Stretches of a text, in order and apart.
pub(crate) struct Spans(Vec<Range<usize>>);

impl Spans {
    pub(crate) fn of(text: &str, is_wanted: impl Fn(&Event) -> bool) -> Self {
        let events = parser(text).into_offset_iter();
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

/// The number of the line that holds the byte `at`.
pub(crate) fn line_of(text: &str, at: usize) -> usize {
    text[..at].matches('\n').count() + 1
}
