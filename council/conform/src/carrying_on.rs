//! A council belongs to whoever has its key.
//!
//! These use a council that has finished, which a sound server only tells again.

use conformance::{Case, Effect, Outcome, Prerequisite, Requirement, Stop, Target};
use conformance::{expect, expect_eq};
use serde_json::json;

use crate::routes::get;
use crate::session::{Session, council_request, first, second, second_question, visitor_id};

pub(crate) const CASES: &[Case] = &[
    Case {
        id: "council/carry-on/only-the-asker",
        requirement: Requirement::must("Carrying-on", "Without its key, carrying on gets 403."),
        effect: Effect::Appends,
        run: |target| Box::pin(only_the_asker(target)),
    },
    Case {
        id: "council/carry-on/key-is-not-shared",
        requirement: Requirement::must("Carrying-on", "The key is in no page or JSON."),
        effect: Effect::Appends,
        run: |target| Box::pin(key_is_not_shared(target)),
    },
    Case {
        id: "council/carry-on/repeat",
        requirement: Requirement::must("Carrying-on", "A repeat with a key is the same council."),
        effect: Effect::Appends,
        run: |target| Box::pin(repeat(target)),
    },
];

fn key(session: &Session) -> Outcome<&str> {
    let key = session.data(&["council"]).prerequisite()?[0]["key"].as_str();
    key.ok_or_else(|| Stop::violation("the council frame", "a key", "none"))
}

async fn only_the_asker(target: &Target) -> Outcome {
    let session = first(target).await.prerequisite()?;
    let path = format!("/api/council/{}", session.slug().prerequisite()?);
    // Not even the asker's cookie will do, or the server would know who asked what.
    let visitor = visitor_id(&session.reply).prerequisite()?;
    let carry_on = async |body| {
        let request = council_request(target, &path, &body, visitor)?;
        target.send(request).await
    };
    // The control: a route that refuses everybody would pass what follows.
    let own = carry_on(json!({"key": key(&session)?})).await?;
    own.expect_status(200)?;
    let (other, _) = second(target).await.prerequisite()?;
    for stranger in [json!({}), json!({"key": key(&other)?})] {
        carry_on(stranger).await?.expect_status(403)?;
    }
    Ok(())
}

async fn key_is_not_shared(target: &Target) -> Outcome {
    let session = first(target).await.prerequisite()?;
    let (slug, key) = (
        session.slug().prerequisite()?,
        key(&session).prerequisite()?,
    );
    for (view, suffix) in [("the share page", ""), ("the JSON", ".json")] {
        let reply = get(target, &format!("/c/{slug}{suffix}")).await?;
        reply.expect_status(200).prerequisite()?;
        expect(!reply.text().contains(key), view, "no key", "the key")?;
    }
    Ok(())
}

async fn repeat(target: &Target) -> Outcome {
    let (once, chosen) = second(target).await.prerequisite()?;
    let body = second_question(&first(target).await.prerequisite()?, &chosen)?;
    let visitor = visitor_id(&once.reply).prerequisite()?;
    let request = council_request(target, "/api/council", &body, visitor)?;
    let twice = Session::read(target.send(request).await?.into())?;
    expect_eq("the slug of the repeat", twice.slug()?, once.slug()?)
}
