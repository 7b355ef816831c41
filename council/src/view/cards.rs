//! The cards. The stream and the share page both call these, so both show the same bytes.

use maud::{Markup, html};

use super::remarks::explanation;
use super::{link, markdown};
use crate::model::{Answer, Evidence, Ruling, Source, Speech, Stance, Take, Turn};
use crate::persona;

pub(crate) fn turn_card(turn: &Turn) -> String {
    // A stored council may outlive one of its wizards.
    let wizard = persona::find(&turn.wizard_id);
    let speaker = speaker(
        wizard.map(|wizard| wizard.id),
        &turn.wizard_name,
        wizard.map(|wizard| wizard.technique_name),
    );
    let card = html! {
        @match &turn.speech {
            Speech::Take(take) => article.card data-wizard=(turn.wizard_id) {
                header { (speaker) (badge(stance(take.stance), Some(take.confidence))) }
                (take_body(take, &turn.linkable().collect::<Vec<_>>()))
            },
            Speech::Excuse(excuse) => article.card.absent data-wizard=(turn.wizard_id) {
                header { (speaker) (badge(("No answer", "neither"), None)) }
                p.excuse { (excuse) }
                @if let Some(cause) = turn.cause { p.cause { (explanation(cause)) } }
            },
        }
    };
    card.into_string()
}

/// Stands in the place of a turn that could not be stored.
pub(super) fn lost_card(id: &str) -> Markup {
    let wizard = persona::find(id);
    let name = wizard.map_or(id, |wizard| wizard.name);
    let technique = wizard.map(|wizard| wizard.technique_name);
    html! {
        article.card.absent data-wizard=(id) {
            header {
                (speaker(wizard.map(|wizard| wizard.id), name, technique))
                (badge(("Not stored", "neither"), None))
            }
            p.cause { "This turn could not be stored. Only the visitor who asked has seen it." }
        }
    }
}

pub(crate) fn verdict_card(ruling: &Ruling, turns: &[Turn]) -> String {
    let sources: Vec<&str> = turns.iter().flat_map(Turn::linkable).collect();
    let verdict = &ruling.verdict;
    let name_of = |id| persona::find(id).map_or(id, |wizard| wizard.name);
    let card = html! {
        article.card.verdict.fallback[ruling.fallback] {
            header {
                (speaker(Some("clerk"), "The verdict", Some("Entered by the Clerk")))
                @if ruling.fallback {
                    (badge(("Fallback: no verdict", "neither"), None))
                } @else {
                    (badge(answer(verdict.stance), Some(verdict.confidence)))
                }
            }
            div.prose dir="auto" { (markdown::render(&verdict.take_markdown, &sources)) }
            @if !ruling.fallback {
                footer {
                    (list("Agreed", verdict.agreements.iter().map(|point| html! { (point) })))
                    (list("In dissent", verdict.dissents.iter().map(|dissent| html! {
                        strong { (name_of(&dissent.wizard_id)) ": " } (dissent.reason)
                    })))
                    p.evidence { "Evidence: " strong { (evidence(verdict.evidence_quality)) } }
                }
            }
        }
    };
    card.into_string()
}

fn take_body(take: &Take, sources: &[&str]) -> Markup {
    html! {
        p.summary dir="auto" { (take.one_line_summary) }
        div.prose dir="auto" { (markdown::render(&take.take_markdown, sources)) }
        @if !take.key_claims.is_empty() || !take.citations.is_empty() {
            footer {
                @if !take.key_claims.is_empty() {
                    details {
                        summary { "Key claims" }
                        ul { @for claim in &take.key_claims { li dir="auto" { (claim) } } }
                    }
                }
                (list("Sources", take.citations.iter().map(citation)))
            }
        }
    }
}

fn citation(source: &Source) -> Markup {
    html! { (link(&source.url, html! { (source.title) })) " " span.snippet { (source.snippet) } }
}

fn list(title: &str, items: impl ExactSizeIterator<Item = Markup>) -> Markup {
    html! {
        @if items.len() > 0 {
            div.points {
                h3 { (title) }
                ul { @for item in items { li dir="auto" { (item) } } }
            }
        }
    }
}

fn speaker(portrait: Option<&str>, name: &str, role: Option<&str>) -> Markup {
    html! {
        @if let Some(id) = portrait {
            img.portrait src={ "/portraits/" (id) ".svg" } alt="" width="64" height="64";
        }
        div.speaker {
            h2 { (name) }
            @if let Some(role) = role { p.technique { (role) } }
        }
    }
}

/// `tone` picks the colour, and never carries a meaning that the label lacks.
fn badge((label, tone): (&str, &str), confidence: Option<f64>) -> Markup {
    html! {
        p.standing {
            span.stance data-tone=(tone) { (label) }
            @if let Some(confidence) = confidence {
                " " span.confidence { ((confidence * 100.0).round() as u8) "% sure" }
            }
        }
    }
}

fn stance(stance: Stance) -> (&'static str, &'static str) {
    match stance {
        Stance::Supports => ("Supports", "for"),
        Stance::Opposes => ("Opposes", "against"),
        Stance::Complicates => ("Complicates", "mixed"),
        Stance::Reframes => ("Reframes", "aside"),
        Stance::Abstains => ("Abstains", "neither"),
    }
}

fn answer(answer: Answer) -> (&'static str, &'static str) {
    match answer {
        Answer::Yes => ("Yes", "for"),
        Answer::No => ("No", "against"),
        Answer::ItDepends => ("It depends", "mixed"),
        Answer::Unanswerable => ("Unanswerable", "neither"),
    }
}

fn evidence(evidence: Evidence) -> &'static str {
    match evidence {
        Evidence::Strong => "strong",
        Evidence::Mixed => "mixed",
        Evidence::Thin => "thin",
        Evidence::None => "none",
    }
}
