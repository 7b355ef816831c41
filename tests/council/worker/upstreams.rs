//! What the real Worker asks of the model's API.

use serde_json::{Value, json};
use xtask::council::{Answer, CLERK, LOOKUP, SEARCH};

use crate::client::{NEEDS_WORKSPACE, eventually, get};
use crate::deployed::{API_KEY, Deployed};

pub async fn the_model_reasons_before_it_takes_a_stance_and_has_room_to_think(worker: &Deployed) {
    let question = "Which comes first?";
    worker.visitor().council(question).await;
    let calls = worker.upstream.calls(question);
    for (call, fields) in [
        (
            &calls[1],
            ["takeMarkdown", "keyClaims", "stance", "confidence"],
        ),
        (
            &calls[6],
            ["dissents", "takeMarkdown", "stance", "confidence"],
        ),
    ] {
        let place = |field| call.text.find(&format!("\"{field}\":{{")).unwrap();
        assert!(fields.map(place).is_sorted(), "{}", call.text);
        assert_eq!(call.body["max_tokens"], 16_000);
    }
}

pub async fn the_key_and_the_model_are_checked_by_a_lookup_and_a_pass_is_remembered(
    worker: &Deployed,
) {
    let model = "made-up-model";
    let too_old =
        json!({"id": model, "capabilities": {"structured_outputs": {"supported": false}}});
    let check = async || -> Value {
        let response = get(worker.server.url("/api/model")).await;
        response.json().await.unwrap()
    };
    for (answer, expected) in [
        (Answer::error(401), "bad_key"),
        (Answer::error(404), "bad_model"),
        (Answer::new(200, too_old), "bad_model"),
        (Answer::new(404, "A gateway's page"), "unknown"),
        (Answer::error(529), "unknown"),
        (Answer::error(400), "unknown"),
        (Answer::complaint(400, NEEDS_WORKSPACE), "bad_workspace"),
        (
            Answer::complaint(404, "Workspace `w` not found."),
            "bad_workspace",
        ),
        (Answer::canned(LOOKUP), "ok"),
    ] {
        worker.upstream.script(model, LOOKUP, [answer]);
        assert_eq!(check().await, json!({"model": model, "check": expected}));
    }
    assert_eq!(check().await["check"], "ok");
    let calls = worker.upstream.calls(model);
    assert_eq!(calls.len(), 9);
    assert_eq!(calls[0].method, "GET");
    assert_eq!(calls[0].headers["x-api-key"], API_KEY);

    // The pass does not cover another workspace.
    let other = worker.visitor().under("ANTHROPIC_WORKSPACE_ID", "wrkspc_1");
    other.get("/api/model").await;
    let calls = worker.upstream.calls(model);
    assert_eq!(calls[9].headers["anthropic-workspace-id"], "wrkspc_1");
}

pub async fn a_workspace_is_named_to_the_model_alone_and_its_lack_is_logged(worker: &Deployed) {
    for (question, setting, sent) in [
        ("Whose workspace?", " wrkspc_1\n", Some("wrkspc_1")),
        ("A blank workspace?", " ", None),
    ] {
        let visitor = worker.visitor().under("ANTHROPIC_WORKSPACE_ID", setting);
        let refusal = Answer::complaint(400, NEEDS_WORKSPACE);
        worker.upstream.script(question, CLERK, [refusal]);
        let frames = visitor.council(question).await;
        for call in worker.upstream.calls(question) {
            let header = call.headers.get("anthropic-workspace-id");
            let expected = sent.filter(|_| call.part() != SEARCH);
            assert_eq!(header.map(|it| it.to_str().unwrap()), expected);
        }
        let line = format!(
            "{}: the verdict failed: ANTHROPIC_WORKSPACE_ID",
            frames.slug()
        );
        let is_logged = async || worker.server.process.log().contains(&line);
        eventually("the cure is logged", is_logged).await;
    }
}
