//! What a stored council shows.

use serde_json::json;
use xtask::council::{Answer, CLERK, canned};

use crate::deployed::{Deployed, UNSTORABLE};

fn script_markdown(worker: &Deployed, question: &str, part: &str, markdown: &str) {
    let mut reply = canned(part);
    reply["takeMarkdown"] = json!(markdown);
    let answer = Answer::message(reply, "end_turn");
    worker.upstream.script(question, part, [answer]);
}

pub async fn a_turn_that_failed_to_store_keeps_its_place(worker: &Deployed) {
    let (question, visitor) = ("What if a turn is lost?", worker.visitor());
    script_markdown(worker, question, "Widdershins", UNSTORABLE);
    let frames = visitor.council(question).await;
    assert!(frames.cards().contains(UNSTORABLE));
    assert_eq!(frames.one("done")["ok"], false);

    let stored = visitor.stored(frames.slug()).await;
    assert_eq!(stored["council"]["lostTurns"], json!(["widdershins"]));
    let page = visitor.share_page(&format!("{}/", frames.slug())).await;
    let places = [
        "<h2>Widow Morrow",
        "<h2>Widdershins",
        "could not be stored",
        "<h2>The Lorekeeper",
    ];
    assert!(places.map(|text| page.find(text).unwrap()).is_sorted());
}

pub async fn a_reply_keeps_its_text_and_links_only_to_sources(worker: &Deployed) {
    let (question, visitor) = ("Is my text safe?", worker.visitor());
    let markdown = "3*4*5 = 60, _in italics_. 詳しくはhttps://example.org/regularsを参照してください。 \
        [Buy](https://shop.example/) or https://example.org/sixth\n\
        **High confidence**: one\nOpen question：two";
    for part in ["Widow Morrow", CLERK] {
        script_markdown(worker, question, part, markdown);
    }
    let frames = visitor.council(question).await;
    for frame in [frames.all("wizard")[0], frames.one("verdict")] {
        let html = frame["html"].as_str().unwrap();
        for expected in [
            "3*4*5 = 60, <em>in italics</em>.",
            r#"詳しくは<a href="https://example.org/regulars""#,
            "</a>を参照してください。 Buy (https://shop.example/) or https://example.org/sixth</p>",
            r#"<p class="closing"><strong>High confidence:</strong> one</p>"#,
            r#"<p class="closing"><strong>Open question：</strong> two</p>"#,
        ] {
            assert!(html.contains(expected), "{expected} in {html}");
        }
        assert_eq!(html.matches("<a ").count(), 1);
    }
    let page = visitor.share_page(frames.slug()).await;
    assert!(page.contains(&frames.cards()));
}
