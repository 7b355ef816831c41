//! What the real Worker asks of the model's API.

use serde_json::{Value, json};
use xtask::council::{Answer, LOOKUP};

use crate::client::get;
use crate::deployed::{API_KEY, SHARED};

#[tokio::test]
async fn the_model_reasons_before_it_takes_a_stance_and_has_room_to_think() {
    let question = "Which comes first?";
    SHARED.visitor().council(question).await;
    let calls = SHARED.upstream.calls(question);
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

#[tokio::test]
async fn the_key_and_the_model_are_checked_by_a_lookup_and_a_pass_is_remembered() {
    let model = "made-up-model";
    let too_old =
        json!({"id": model, "capabilities": {"structured_outputs": {"supported": false}}});
    let check = async || -> Value {
        let response = get(SHARED.server.url("/api/model")).await;
        response.json().await.unwrap()
    };
    for (answer, expected) in [
        (Answer::error(401), "bad_key"),
        (Answer::error(404), "bad_model"),
        (Answer::new(200, too_old), "bad_model"),
        (Answer::new(404, "A gateway's page"), "unknown"),
        (Answer::error(529), "unknown"),
        (Answer::canned(LOOKUP), "ok"),
    ] {
        SHARED.upstream.script(model, LOOKUP, [answer]);
        assert_eq!(check().await, json!({"model": model, "check": expected}));
    }
    assert_eq!(check().await["check"], "ok");
    let calls = SHARED.upstream.calls(model);
    assert_eq!(calls.len(), 6);
    assert_eq!(calls[0].method, "GET");
    assert_eq!(calls[0].headers["x-api-key"], API_KEY);
}
