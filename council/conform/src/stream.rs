//! The frames of a council.

use conformance::{Case, Effect, Outcome, Prerequisite, Requirement, Target, expect, expect_eq};
use serde_json::Value;

use crate::session::{first, second};

pub(crate) const CASES: &[Case] = &[
    Case {
        id: "council/stream/headers",
        requirement: Requirement::must("Frames", "A question gets an uncached event stream."),
        effect: Effect::Appends,
        run: |target| Box::pin(headers(target)),
    },
    Case {
        id: "council/stream/order",
        requirement: Requirement::must("Frames", "The order is council, the turns, verdict, done."),
        effect: Effect::Appends,
        run: |target| Box::pin(order(target)),
    },
    Case {
        id: "council/stream/slug",
        requirement: Requirement::must(
            "Frames",
            "Each council has a new slug of 8 or more characters.",
        ),
        effect: Effect::Appends,
        run: |target| Box::pin(slug(target)),
    },
    Case {
        id: "council/stream/default-five",
        requirement: Requirement::must("Frames", "With no list, five wizards take a turn."),
        effect: Effect::Appends,
        run: |target| Box::pin(default_five(target)),
    },
    Case {
        id: "council/stream/chosen-wizards",
        requirement: Requirement::must("Frames", "The chosen wizards speak, in the order given."),
        effect: Effect::Appends,
        run: |target| Box::pin(chosen_wizards(target)),
    },
    Case {
        id: "council/stream/take",
        requirement: Requirement::must("Frames", "A wizard frame holds a whole take."),
        effect: Effect::Appends,
        run: |target| Box::pin(fields(target, "wizard", WIZARD)),
    },
    Case {
        id: "council/stream/verdict",
        requirement: Requirement::must("Frames", "The verdict frame holds a whole verdict."),
        effect: Effect::Appends,
        run: |target| Box::pin(fields(target, "verdict", VERDICT)),
    },
];

#[derive(Debug)]
enum Kind {
    Text,
    List,
    Flag,
    Probability,
    OneOf(&'static [&'static str]),
}

const STANCES: &[&str] = &["supports", "opposes", "complicates", "reframes", "abstains"];
const WIZARD: &[(&str, Kind)] = &[
    ("/wizardId", Kind::Text),
    ("/wizardName", Kind::Text),
    ("/html", Kind::Text),
    ("/take/stance", Kind::OneOf(STANCES)),
    ("/take/takeMarkdown", Kind::Text),
    ("/take/oneLineSummary", Kind::Text),
    ("/take/confidence", Kind::Probability),
    ("/take/keyClaims", Kind::List),
    ("/take/citations", Kind::List),
];

const ANSWERS: &[&str] = &["yes", "no", "it_depends", "unanswerable"];
const QUALITIES: &[&str] = &["strong", "mixed", "thin", "none"];
const VERDICT: &[(&str, Kind)] = &[
    ("/fallback", Kind::Flag),
    ("/html", Kind::Text),
    ("/verdict/stance", Kind::OneOf(ANSWERS)),
    ("/verdict/takeMarkdown", Kind::Text),
    ("/verdict/confidence", Kind::Probability),
    ("/verdict/agreements", Kind::List),
    ("/verdict/dissents", Kind::List),
    ("/verdict/evidenceQuality", Kind::OneOf(QUALITIES)),
];

async fn headers(target: &Target) -> Outcome {
    let reply = first(target).await?.reply;
    expect_eq("the content type", reply.media_type(), "text/event-stream")?;
    let policy = reply.header("cache-control").unwrap_or("none");
    let is_uncached = policy.contains("no-store") || policy.contains("no-cache");
    expect(is_uncached, "Cache-Control", "no-store or no-cache", policy)
}

async fn order(target: &Target) -> Outcome {
    let session = first(target).await.prerequisite()?;
    let events: Vec<&str> = session.frames.iter().map(|frame| &*frame.event).collect();
    let holds = match &events[..] {
        ["council", turns @ .., "verdict", "done"] => {
            turns.iter().all(|turn| matches!(*turn, "wizard" | "error"))
        }
        _ => false,
    };
    let expected = "council, a wizard or error for each turn, verdict, done";
    expect(holds, "the events", expected, events.join(", "))
}

async fn slug(target: &Target) -> Outcome {
    let one = first(target).await.prerequisite()?;
    let length = one.slug()?.chars().count();
    expect(length >= 8, "the slug's length", "8 or more", length)?;
    let (other, _) = second(target).await.prerequisite()?;
    expect(
        one.slug()? != other.slug()?,
        "the slugs of two councils",
        "two",
        "one",
    )
}

async fn default_five(target: &Target) -> Outcome {
    let mut speakers = first(target).await.prerequisite()?.speakers();
    speakers.sort();
    speakers.dedup();
    expect_eq("wizards who took a turn", speakers.len(), 5)
}

async fn chosen_wizards(target: &Target) -> Outcome {
    let (session, chosen) = second(target).await.prerequisite()?;
    expect_eq("the speakers", session.speakers(), chosen)
}

async fn fields(target: &Target, event: &str, fields: &[(&str, Kind)]) -> Outcome {
    for data in first(target).await.prerequisite()?.data(&[event])? {
        for (path, kind) in fields {
            let value = data.pointer(path).unwrap_or(&Value::Null);
            let fits = match kind {
                Kind::Text => value.is_string(),
                Kind::List => value.is_array(),
                Kind::Flag => value.is_boolean(),
                Kind::Probability => value.as_f64().is_some_and(|p| (0.0..=1.0).contains(&p)),
                Kind::OneOf(words) => words.iter().any(|word| value == word),
            };
            let actual = match value {
                Value::Null | Value::Bool(_) | Value::Number(_) => value.to_string(),
                content => target.conceal(&content.to_string()),
            };
            expect(fits, path, format!("{kind:?}"), actual)?;
        }
    }
    Ok(())
}
