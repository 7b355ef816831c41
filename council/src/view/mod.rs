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
