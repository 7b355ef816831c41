//! What a council leaves behind.

use conformance::{Case, Effect, Outcome, Prerequisite, Reply, Requirement, Stop, Target};
use conformance::{expect, expect_eq};

use crate::routes::get;
use crate::session::{MARKUP, first, visitor_id};

pub(crate) const CASES: &[Case] = &[
    Case {
        id: "council/share/same-cards",
        requirement: Requirement::must("Sharing", "The share page has each card, byte for byte."),
        effect: Effect::Appends,
        run: |target| Box::pin(same_cards(target)),
    },
    Case {
        id: "council/share/same-data",
        requirement: Requirement::must("Sharing", "The JSON has the council and each turn."),
        effect: Effect::Appends,
        run: |target| Box::pin(same_data(target)),
    },
    Case {
        id: "council/share/markup-stays-text",
        requirement: Requirement::must("Sharing", "Markup in a question is shown as text."),
        effect: Effect::Appends,
        run: |target| Box::pin(markup_stays_text(target)),
    },
    Case {
        id: "council/share/no-visitor-id",
        requirement: Requirement::must("Sharing", "The visitor's id is in no page or JSON."),
        effect: Effect::Appends,
        run: |target| Box::pin(no_visitor_id(target)),
    },
];

/// `suffix` is empty for the page, or `.json`.
async fn shared_view(target: &Target, suffix: &str) -> Outcome<Reply> {
    let session = first(target).await.prerequisite()?;
    let slug = session.slug().prerequisite()?;
    let reply = get(target, &format!("/c/{slug}{suffix}")).await?;
    reply.expect_status(200)?;
    Ok(reply)
}

async fn same_cards(target: &Target) -> Outcome {
    let session = first(target).await.prerequisite()?;
    let page = shared_view(target, "").await?.text();
    let mut rest = page.as_str();
    for (index, data) in session
        .data(&["wizard", "error", "verdict"])?
        .iter()
        .enumerate()
    {
        let card = data["html"]
            .as_str()
            .ok_or_else(|| Stop::inconclusive("a frame has no html"))?;
        let Some((_, after)) = rest.split_once(card) else {
            let subject = format!("card {} on the share page", index + 1);
            return Err(Stop::violation(
                subject,
                target.conceal(card),
                "missing or different",
            ));
        };
        rest = after;
    }
    Ok(())
}

async fn same_data(target: &Target) -> Outcome {
    let session = first(target).await.prerequisite()?;
    let reply = shared_view(target, ".json").await?;
    let stored = reply.json();
    expect(
        stored["council"].is_object(),
        "the body",
        "a `council`",
        reply.summary(),
    )?;
    let streamed = session.data(&["wizard", "error"])?;
    let turns = stored["turns"].as_array().map_or(&[][..], Vec::as_slice);
    expect_eq("the number of turns", turns.len(), streamed.len())?;
    for (turn, frame) in turns.iter().zip(streamed) {
        for field in ["wizardId", "take"] {
            let show = |data: &serde_json::Value| target.conceal(&data[field].to_string());
            let subject = format!("a stored turn's {field}");
            expect(
                turn[field] == frame[field],
                subject,
                show(frame),
                show(turn),
            )?;
        }
    }
    Ok(())
}

async fn markup_stays_text(target: &Target) -> Outcome {
    let page = shared_view(target, "").await.prerequisite()?.text();
    let is_text = !page.contains(MARKUP);
    expect(
        is_text,
        format!("{MARKUP} from the question"),
        "escaped",
        "an element",
    )?;
    // The control: a page without the question would pass the check above.
    let is_shown = page.contains(MARKUP.trim_matches(['<', '>']));
    expect(is_shown, "the question", "on the page", "missing")
}

async fn no_visitor_id(target: &Target) -> Outcome {
    let session = first(target).await.prerequisite()?;
    let id = visitor_id(&session.reply).prerequisite()?;
    for (view, suffix) in [("the share page", ""), ("the JSON", ".json")] {
        let text = shared_view(target, suffix).await.prerequisite()?.text();
        expect(
            !text.contains(id),
            view,
            "no visitor id",
            "the value of woo_vid",
        )?;
    }
    Ok(())
}
