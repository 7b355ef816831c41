//! HTML. `maud` escapes every value, so visitors', models' and sources' text stays text.

mod cards;
mod markdown;
mod pages;
mod remarks;

use maud::{Markup, html};

pub(crate) use self::cards::{turn_card, verdict_card};
pub(crate) use self::pages::{error_page, share_page};
pub(crate) use self::remarks::remarks;

pub(crate) fn is_web_link(url: &str) -> bool {
    let Some((scheme, rest)) = url.split_once("://") else {
        return false;
    };
    (scheme.eq_ignore_ascii_case("https") || scheme.eq_ignore_ascii_case("http"))
        && !rest.is_empty()
        && !rest.contains(|c: char| c.is_whitespace() || c.is_control())
}

/// How a page should set a question: as `code`, as a `paragraph`, or as a `title`.
pub(crate) fn layout(question: &str) -> &'static str {
    let is_aligned = |line: &str| {
        let line = line.trim_end();
        line.starts_with(char::is_whitespace) || line.contains('\t') || line.contains("   ")
    };
    // From here on, Unicode's characters are mostly as wide as two letters.
    let width = |c| if c < '\u{2e80}' { 1 } else { 2 };
    if question.lines().any(is_aligned) {
        "code"
    } else if question.contains('\n') || question.chars().map(width).sum::<usize>() > 160 {
        "paragraph"
    } else {
        "title"
    }
}

/// The only place that makes a link out of other people's text.
fn link(url: &str, label: Markup) -> Markup {
    html! {
        @if is_web_link(url) {
            a href=(url) target="_blank" rel="nofollow ugc noopener noreferrer" { (label) }
        } @else {
            (label)
        }
    }
}
