//! Whole pages, which can be read without script. They borrow the live page's stylesheet.

use jiff::Timestamp;
use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::cards::lost_card;
use super::{remarks, turn_card, verdict_card};
use crate::record::{Record, Status};

pub(crate) fn share_page(record: &Record, now: Timestamp, notice: Option<&str>) -> String {
    let (council, seats, status) = (&record.council, record.seats(), record.status(now));
    let time = council.created_at.get(11..16).unwrap_or_default();
    let so_far = format!(
        "unfinished: {} of {}",
        seats.len(),
        council.wizard_ids.len()
    );
    let content = html! {
        div.petition.long[is_long(&council.question)] {
            p.eyebrow {
                "Put to the council on "
                time datetime=(council.created_at) { (council.day()) " at " (time) " UTC" }
            }
            h1.question dir="auto" { (council.question) }
            details.whole { summary { "The whole question" } }
        }
        div #status role="status" {
            @match status {
                Status::Finished => {},
                Status::Sitting => p.aside.sitting {
                    "This council is still sitting, so its record is " (so_far)
                    " have had their turn. This page follows it."
                },
                Status::Stopped => p.aside {
                    "This council has stopped, and will stay " (so_far)
                    " had their turn, and no verdict is on record."
                },
            }
        }
        div #remarks .remarks role="status" {
            @for remark in remarks(record.search, &record.turns) { p { (remark) } }
        }
        div #cards .cards {
            @for (id, turn) in seats {
                @match turn {
                    Some(turn) => (PreEscaped(turn_card(turn))),
                    None => (lost_card(id)),
                }
            }
            @if let Some(ruling) = &council.ruling {
                (PreEscaped(verdict_card(ruling, &record.turns)))
            }
        }
    };
    page(
        &council.question,
        notice,
        status == Status::Sitting,
        &content,
    )
}

/// Long enough to crowd a phone's screen. `web/src/live-view.ts` has the same rule.
fn is_long(question: &str) -> bool {
    question.len() > 160 || question.lines().count() > 4
}

pub(crate) fn error_page(message: &str) -> String {
    let title = "Nothing to show";
    let content = html! {
        div.petition { h1.question { (title) } }
        p.aside { (message) }
    };
    page(title, None, false, &content)
}

fn page(title: &str, notice: Option<&str>, refreshes: bool, content: &Markup) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                // A link is for those who were given it.
                meta name="robots" content="noindex";
                meta property="og:title" content=(title);
                meta property="og:site_name" content="Wizards of Odd";
                title { (title) " · Wizards of Odd" }
                link rel="icon" href="/portraits/clerk.svg";
                link rel="stylesheet" href="/council.css";
                script type="module" src="/share.js" {}
                @if refreshes { noscript { meta http-equiv="refresh" content="5"; } }
            }
            body {
                header.masthead {
                    @if let Some(notice) = notice { p.notice { (notice) } }
                    a.wordmark href="/" { "Wizards " i { "of" } " Odd" }
                }
                main.session {
                    (content)
                    p.actions { a.button href="/" { "Ask your own question" } }
                }
                footer.colophon {
                    "The wizards are played by a language model, and can be wrong in ten different ways."
                }
            }
        }
    };
    page.into_string()
}
