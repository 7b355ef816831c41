//! Whole pages, which need no script. They borrow the live page's stylesheet.

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::{turn_card, verdict_card};
use crate::model::{Council, Turn};

pub(crate) fn share_page(council: &Council, turns: &[Turn], notice: Option<&str>) -> String {
    let content = html! {
        div.petition {
            p.eyebrow { "Put to the council on " time datetime=(council.created_at) { (council.day()) } }
            h1.question dir="auto" { (council.question) }
        }
        div.cards {
            @for turn in turns { (PreEscaped(turn_card(turn))) }
            @if let Some(ruling) = &council.ruling { (PreEscaped(verdict_card(ruling))) }
        }
        @if council.ruling.is_none() {
            p.aside {
                "This council is unfinished: " (turns.len()) " of " (council.wizard_ids.len())
                " had their turn, and there is no verdict. If it is still sitting, reload to see more."
            }
        }
    };
    page(&council.question, notice, &content)
}

pub(crate) fn error_page(message: &str) -> String {
    let title = "Nothing to show";
    let content = html! {
        div.petition { h1.question { (title) } }
        p.aside { (message) }
    };
    page(title, None, &content)
}

fn page(title: &str, notice: Option<&str>, content: &Markup) -> String {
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
