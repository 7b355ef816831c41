//! Which addresses in a reply become links: the sources', and no others.

use std::ops::Range;

use linkify::{LinkFinder, LinkKind};
use maud::{Markup, html};

use crate::view::link;

/// Where the URLs are, as far as they are ASCII: in some scripts the sentence goes straight on.
pub(super) fn urls(text: &str) -> Vec<Range<usize>> {
    let blank = |byte: u8| if byte.is_ascii() { byte.into() } else { ' ' };
    let ascii: String = text.bytes().map(blank).collect();
    let mut finder = LinkFinder::new();
    let urls = finder.kinds(&[LinkKind::Url]).links(&ascii);
    urls.map(|url| url.start()..url.end()).collect()
}

pub(super) fn source_at<'a>(url: &str, sources: &[&'a str]) -> Option<&'a str> {
    let is_same = |source: &&str| source.trim_end_matches('/') == url.trim_end_matches('/');
    sources.iter().copied().find(is_same)
}

/// Plain text, in which each source's address is a link.
pub(super) fn linked(text: &str, sources: &[&str]) -> Markup {
    let mut parts = Vec::new();
    let mut shown = 0;
    for url in urls(text) {
        // A source's own address may go on past ASCII.
        let rest = &text[url.start..];
        let longer = (sources.iter().copied())
            .filter(|source| source.len() > url.len() && rest.starts_with(source))
            .max_by_key(|source| source.len());
        let end = longer.map_or(url.end, |source| url.start + source.len());
        let label = &text[url.start..end];
        if let Some(source) = source_at(label, sources).filter(|_| url.start >= shown) {
            parts.push(html! { (text[shown..url.start]) (link(source, html! { (label) })) });
            shown = end;
        }
    }
    html! { @for part in parts { (part) } (text[shown..]) }
}
