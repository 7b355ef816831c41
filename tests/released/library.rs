//! The library, as the released `writing-a-suite.md` showed it. Never fit this to a new API.

use std::rc::Rc;

use conformance::report::Verdict;
use conformance::{
    Case, Config, Effect, Exception, NOBODY, Outcome, Prerequisite, Request, Requirement, Runs,
    Stop, Suite, Target, breaks, expect, risk,
};
use mutants::{Answer, Layer, READ_TOKEN, Server};
use tokio::process::Command;

use crate::release::printed;

#[tokio::test]
async fn the_guides_program_passes_a_correct_server_and_fails_a_faulty_one() {
    fn greet(call: &mutants::Call, answer: &mut Answer, spell: fn(&str) -> String) {
        if let Some(name) = call.argument("name").as_str() {
            let content = serde_json::json!([{"type": "text", "text": spell(name)}]);
            let result = serde_json::json!({"resultType": "complete", "content": content});
            let message =
                serde_json::json!({"jsonrpc": "2.0", "id": call.json()["id"], "result": result});
            *answer = Answer::new(200).with_json(&message);
        }
    }
    let correct = Layer::After(|call, answer| greet(call, answer, str::to_owned));
    let faulty = Layer::After(|call, answer| greet(call, answer, |name| name.replace('ë', "?")));
    for (layer, code) in [(correct, 0), (faulty, 1)] {
        let server = Server::start(vec![layer]).await.unwrap();
        let mut program = Command::from(xtask::tool(env!("CARGO_BIN_EXE_released-suite")));
        program
            .args(["check", &server.url, "--timeout=2m"])
            .env("MCP_TOKEN", READ_TOKEN);
        let output = program.output().await.unwrap();
        assert_eq!(output.status.code(), Some(code), "{}", printed(&output));
    }
}

const RULE: Requirement = Requirement::must("P1", "The page is there.");
const MOVED: Exception = Exception::new("it has moved", risk(&[], "Links break.", "Move it back."));

const CASES: &[Case] = &[
    Case {
        id: "pages/home/there",
        requirement: RULE.hurts(NOBODY),
        effect: Effect::Reads,
        run: |target| {
            Box::pin(async { target.settle(async |_| is_there(target, "/").await).await })
        },
    },
    Case {
        id: "pages/old/there",
        requirement: RULE
            .hurts(breaks("Nobody gets in.", "Serve it."))
            .except(&[MOVED]),
        effect: Effect::Reads,
        run: |target| {
            Box::pin(async {
                is_there(target, "/old")
                    .await
                    .map_err(|stop| Stop::under(stop, MOVED))
            })
        },
    },
    Case {
        id: "pages/old/linked",
        requirement: RULE,
        effect: Effect::Reads,
        run: |target| Box::pin(async { is_there(target, "/old").await.prerequisite() }),
    },
    Case {
        id: "pages/visit/counted",
        requirement: RULE,
        effect: Effect::Appends,
        run: |target| Box::pin(visit_is_counted(target)),
    },
];

async fn is_there(target: &Target, path: &str) -> Outcome {
    let reply = target.send(Request::get(target.url(path)?)).await?;
    expect(
        reply.status == 200,
        "the page",
        "200",
        target.conceal(&reply.text()),
    )
}

async fn visit_is_counted(target: &Target) -> Outcome {
    let visit = async |target: &Target| target.send(Request::get(target.url("/")?).writes()).await;
    let reply: Rc<_> = target.shared("visit", visit).await?;
    match reply.status {
        200 => Err(Stop::skip("the page has no counter")),
        _ => Err(Stop::inconclusive("there is no page")),
    }
}

#[tokio::test]
async fn a_suite_with_each_other_name_of_the_guide_gets_the_outcomes_that_it_did() {
    const PAGES: Suite = Suite::new("pages", Runs::OverPlainHttp, &[CASES], |_| {
        "our README".into()
    });
    let url =
        mutants::listen(async |call| Answer::new(if call.uri.path() == "/" { 200 } else { 404 }));
    let mut config = Config::new(&url.await.unwrap()).unwrap();
    config.allow_writes = true;
    let report = conformance::run(&config, &[PAGES]).await.unwrap();
    let outcome = |case: &Case| {
        report
            .cases
            .iter()
            .find(|it| it.id == case.id)
            .unwrap()
            .outcome
    };
    assert_eq!(
        Vec::from_iter(CASES.iter().map(outcome)),
        [
            Verdict::Pass,
            Verdict::Fail,
            Verdict::Inconclusive,
            Verdict::Skip
        ],
        "{}",
        report.to_text()
    );
}
