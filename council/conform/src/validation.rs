//! Bad questions. Each counts as a write, since a broken server would run a council for it.

use conformance::{Case, Effect, Outcome, Requirement, Target, expect};
use serde_json::json;

use crate::session::post;

pub(crate) const CASES: &[Case] = &[
    Case {
        id: "council/validation/bad-json",
        requirement: Requirement::must("Validation", "A body that is not JSON gets 400."),
        effect: Effect::Appends,
        run: |target| Box::pin(refused(target, r#"{"question": "#)),
    },
    Case {
        id: "council/validation/not-a-string",
        requirement: Requirement::must("Validation", "A question that is no string gets 400."),
        effect: Effect::Appends,
        run: |target| Box::pin(refused(target, json!({"question": 42}))),
    },
    Case {
        id: "council/validation/blank",
        requirement: Requirement::must("Validation", "A blank question gets 400."),
        effect: Effect::Appends,
        run: |target| Box::pin(refused(target, json!({"question": " \n "}))),
    },
    Case {
        id: "council/validation/too-long",
        requirement: Requirement::must("Validation", "A question over 600 characters gets 400."),
        effect: Effect::Appends,
        run: |target| Box::pin(refused(target, json!({"question": "?".repeat(601)}))),
    },
    Case {
        id: "council/validation/unknown-wizard",
        requirement: Requirement::must("Validation", "An unknown wizard id gets 400."),
        effect: Effect::Appends,
        run: |target| {
            let body = json!({"question": "Who?", "wizardIds": [target.marker()]});
            Box::pin(refused(target, body))
        },
    },
];

async fn refused(target: &Target, body: impl ToString) -> Outcome {
    let reply = target.send(post(target, "/api/council", body)?).await?;
    reply.expect_status(400)?;
    let explains = reply.json()["error"].is_string();
    expect(
        explains,
        "the body",
        "JSON with an `error`",
        reply.summary(),
    )
}
