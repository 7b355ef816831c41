//! A suite of your own, for a server with a tool named `greet`.

use std::process::ExitCode;

use conformance::{Case, Effect, Outcome, Requirement, Runs, Suite, Target, expect, harm};
use serde_json::json;

const CASES: &[Case] = &[Case {
    id: "greetings/name/kept",
    requirement: Requirement::must("G1", "A greeting has the caller's name, as it was given.")
        .hurts(harm(
            "People are greeted by a garbled name.",
            "Keep the name in UTF-8.",
        )),
    effect: Effect::Reads,
    run: |target| Box::pin(name_is_kept(target)),
}];

async fn name_is_kept(target: &Target) -> Outcome {
    let name = "Fake Zoë";
    let session = target.session().await?;
    let answer = session.call_tool("greet", json!({"name": name})).await?;
    let text = answer.text()?;
    expect(
        text.contains(name),
        "the greeting",
        name,
        target.conceal(text),
    )
}

const GREETINGS: Suite = Suite::new("greetings", Runs::OnNewestRevision, &[CASES], |_| {
    "our README".into()
});

fn main() -> ExitCode {
    conformance::cli::main("greetings", "Judges our greetings", &[GREETINGS])
}
