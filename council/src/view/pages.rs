//! Whole pages, which can be read without script. They borrow the live page's stylesheet.

use jiff::Timestamp;
use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::cards::lost_card;
use super::{layout, remarks, turn_card, verdict_card};
use crate::record::{Record, Status};

pub(crate) fn share_page(record: &Record, now: Timestamp, notice: Option<&str>) -> String {
    let (council, status) = (&record.council, record.status(now));
    let time = council.created_at.get(11..16).unwrap_or_default();
    let content = html! {
        div #petition .petition {
            p.eyebrow {
                "Put to the council on "
                time datetime=(council.created_at) { (council.day()) " at " (time) " UTC" }
            }
            h1 #asked .question dir="auto" data-layout=(layout(&council.question)) {
                (council.question)
            }
            details #whole .whole hidden { summary { "The whole question" } }
            p.share {
                a #link href={ "/c/" (council.id) } hidden {}
                button #copy .button.quiet type="button" aria-live="polite" hidden { "Copy link" }
            }
        }
        div.dock {
            div #status role="status" { (status_line(record, status)) }
            p #trouble .trouble role="alert" {}
            button #carry-on .button type="button" hidden { "Carry on" }
            button #cue .button type="button" hidden {}
        }
        div #remarks .remarks role="status" {
            @for remark in remarks(record.search, &record.turns) { p { (remark) } }
        }
        div #cards .cards {
            @for (id, turn) in record.seats() {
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

/// `web/src/share.ts` reads the classes.
fn status_line(record: &Record, status: Status) -> Markup {
    let (had, all) = (record.seats().len(), record.council.wizard_ids.len());
    let so_far = format!("unfinished: {had} of {all}");
    html! {
        @match status {
            Status::Finished => {},
            Status::Sitting => p.sitting {
                "This council is still sitting, and " (so_far) " have had their turn."
            },
            Status::Stopped if record.is_resumable() => p.resumable {
                "This council has stopped, " (so_far) " had their turn. Its asker can carry it on."
            },
            Status::Stopped => p {
                "This council has stopped, and will stay " (so_far) " had their turn."
            },
        }
    }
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
