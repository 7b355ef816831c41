//! Servers whose verdict rests on what is merged, dropped or left unread.

use conformance::report::Verdict;
use conformance::{Config, Feature, Impact, Policy, Report, Revision};
use mutants::Layer::{self, Around, OnResult};

use mutants::{Answer, Call, Next, Server};
use serde_json::json;

use crate::proof;

async fn check(layers: &[Layer], change: impl FnOnce(&mut Config)) -> Report {
    let server = Server::start(layers.to_vec()).await.unwrap();
    let mut config = server.read_only();
    config.policy = Policy::Check {
        strict: false,
        clients: Vec::new(),
    };
    config.revisions = vec![Revision::V2025_11_25];
    config.expect = None;
    change(&mut config);
    proof::judge(&config).await
}

fn only(glob: &str) -> impl FnOnce(&mut Config) {
    move |config| config.cases = vec![glob.into()]
}

fn blockers(report: &Report) -> Vec<&str> {
    let blocking = report
        .cases
        .iter()
        .filter(|it| it.impact >= Some(Impact::Breaks));
    blocking.map(|it| it.id).collect()
}

#[tokio::test]
async fn a_malformed_answer_that_comes_once_blocks() {
    let once: Layer = Around(|call, next| {
        Box::pin(async move {
            let mut answer = next.run(call.clone()).await;
            if call.is("tools/list") && next.count("listings") == 0 {
                answer.edit_result(|result| result["tools"][0]["icons"] = json!("icon.png"));
            }
            answer
        })
    });
    let report = check(&[once], only("mcp/tools")).await;
    assert_eq!(blockers(&report), ["mcp/decoding/result"]);
}

#[tokio::test]
async fn a_narrower_finding_hides_only_its_own_flaw() {
    let bad_schema = OnResult("tools/list", |it| {
        it["tools"][0]["inputSchema"]["type"] = json!("array")
    });
    let bad_icons = OnResult("tools/list", |it| {
        it["tools"][1]["icons"] = json!("icon.png")
    });
    let report = check(&[bad_schema], only("mcp/tools")).await;
    assert_eq!(blockers(&report), ["mcp/tools/input-schema-object"]);
    let report = check(&[bad_schema, bad_icons], only("mcp/tools")).await;
    assert_eq!(
        blockers(&report),
        ["mcp/decoding/result", "mcp/tools/input-schema-object"]
    );
    assert!(report.to_text().contains("tools[1].icons"));
}

#[tokio::test]
async fn a_bad_tool_past_the_last_page_that_is_read_is_no_pass() {
    let pages: Layer = Around(|mut call, next| {
        Box::pin(async move {
            let mut message = call.json();
            let cursor = message["params"]
                .as_object_mut()
                .and_then(|it| it.remove("cursor"));
            let page: u32 = cursor.and_then(|it| it.as_str()?.parse().ok()).unwrap_or(1);
            if !call.is(Feature::Tools.method()) {
                return next.run(call).await;
            }
            call.body = message.to_string().into_bytes();
            let mut answer = next.run(call).await;
            answer.edit_result(|result| {
                let schema = json!({"type": if page == 301 { "array" } else { "object" }});
                result["tools"] = json!([{"name": format!("tool_{page}"), "inputSchema": schema}]);
                if page < 301 {
                    result["nextCursor"] = json!((page + 1).to_string());
                }
            });
            answer
        })
    });
    let report = check(&[pages], only("mcp/tools/input-schema-object")).await;
    assert_eq!(
        (report.gate(), report.cases[0].outcome),
        (3, Verdict::Inconclusive)
    );
}

/// Ends the stream of each listing with no response, and again at its first four resumptions.
async fn answer_late(call: Call, next: Next) -> Answer {
    let events = |text: String| Answer::new(200).with_body("text/event-stream", text);
    if let Some((id, count)) = call.header("last-event-id").split_once('-') {
        let count: u32 = count.parse().unwrap();
        return events(match count {
            5 => next.remember(id, |held| format!("data: {held}\n\n")),
            _ => format!("id: {id}-{}\ndata:\n\n", count + 1),
        });
    }
    let answer = next.run(call.clone()).await;
    if !call.is("tools/list") {
        return answer;
    }
    let id = call.json()["id"].to_string();
    next.remember(&id, |held| *held = answer.json());
    events(format!("id: {id}-1\ndata:\n\n"))
}

#[tokio::test]
async fn an_answer_may_come_on_the_fifth_resumption() {
    let late: Layer = Around(|call, next| Box::pin(answer_late(call, next)));
    let report = check(&[late], only("mcp/tools/list")).await;
    assert_eq!((report.gate(), report.cases[0].outcome), (0, Verdict::Pass));
}

#[tokio::test]
async fn sessions_that_give_out_are_the_finding_also_with_a_write_token() {
    let mutants = mutants::mcp::MUTANTS.concat();
    for name in ["second_client_is_refused", "replicas_take_turns"] {
        let mutant = mutants.iter().find(|it| it.name == name).unwrap();
        let report = check(&mutant.layers(), |config| config.revisions.clear()).await;
        assert!(
            report.gate() == 1 && blockers(&report).contains(&mutant.caught_by[0]),
            "{}",
            report.to_text()
        );
    }
}
