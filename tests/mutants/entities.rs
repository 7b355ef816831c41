//! Entities on a store of bookmarks: what must pass, and what a run leaves behind. The mutants of
//! `mutants::contract` prove the cases.

use std::fs;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use conformance::report::{CaseResult, Verdict};
use conformance::{Config, Contract, Policy, Report};
use mutants::contract::bookmarks::{BOOKMARKS, rows, tool};
use mutants::contract::{MUTANTS, entity_contract, example_contract};
use mutants::{Answer, Call, Layer, Next, OTHER_TOKEN, Server, WRITE_TOKEN};
use serde_json::{Value, json};

use crate::proof::{assert_clean, judge};

const FIELDS: &str = r#", fields = { label = "link.label", remark = "link.remark" }"#;

async fn start(layers: &[Layer]) -> Server {
    Server::start([layers, &[BOOKMARKS]].concat())
        .await
        .unwrap()
}

async fn start_mutant(name: &str) -> Server {
    let mutant = MUTANTS.concat().into_iter().find(|it| it.name == name);
    Server::start(mutant.unwrap().layers()).await.unwrap()
}

async fn explore(server: &Server, adjust: impl FnOnce(&mut Config)) -> Report {
    let mut config = server.read_only();
    entity_contract(&mut config);
    (config.allow_writes, config.expect) = (true, None);
    config.policy = Policy::Check {
        strict: false,
        clients: Vec::new(),
    };
    adjust(&mut config);
    judge(&config).await
}

fn contract(text: &str) -> Option<Contract> {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, text).unwrap();
    Some(Contract::load(file.path()).unwrap())
}

/// The usual contract, with each text replaced and the lines that start with `without` left out.
fn edited(changes: &[(&str, &str)], without: &[&str]) -> Option<Contract> {
    let text = fs::read_to_string(xtask::root().join("fixtures/contracts/bookmarks.toml")).unwrap();
    let lines = text
        .lines()
        .filter(|line| !without.iter().any(|it| line.starts_with(it)));
    let text = lines.collect::<Vec<_>>().join("\n");
    contract(
        &changes
            .iter()
            .fold(text, |text, (old, new)| text.replace(old, new)),
    )
}

fn case<'r>(report: &'r Report, name: &str) -> &'r CaseResult {
    report
        .cases
        .iter()
        .find(|it| it.id.ends_with(&format!("entity/{name}")))
        .unwrap()
}

async fn assert_is_as_it_was(server: &Server) {
    let first = "[{ id = 1, label = 'welcome', remark = 'private-canary' }]";
    for (token, links) in [(WRITE_TOKEN, first), (OTHER_TOKEN, "[]")] {
        let mut config = server.read_only();
        config.token = Some(conformance::Secret::new(token));
        config.cases = vec!["contract/calls/reads".into()];
        config.contract = contract(&format!(
            "[[call]]\ntool = 'my_links'\nexpect.links = {links}"
        ));
        let report = conformance::run(&config, &[conformance::suites::CONTRACT])
            .await
            .unwrap();
        assert_eq!(report.summary.pass, 1, "{}", report.to_text());
    }
}

fn is_a_write(call: &Call) -> bool {
    ["save_link", "change_link", "remove_link"].contains(&tool(call).as_str())
}

#[tokio::test]
async fn a_correct_store_passes_within_any_budget_and_is_left_as_it_was() {
    static WRITES: AtomicUsize = AtomicUsize::new(0);
    const COUNTED: Layer = Layer::Before(|call| {
        WRITES.fetch_add(is_a_write(call).into(), Ordering::Relaxed);
    });
    let server = start(&[COUNTED]).await;
    for (seed, budget) in (0..).zip([3, 4, 8, 13, 21, 40, 150]) {
        let report = explore(&server, |it| (it.seed, it.max_writes) = (seed, budget)).await;
        let (writes, text) = (WRITES.swap(0, Ordering::Relaxed), report.to_text());
        assert!(
            report.gate() == 0 && (budget / 2..=budget).contains(&writes),
            "{writes} writes\n{text}"
        );
        assert_eq!(
            text.contains("Left untried by --max-writes"),
            budget <= 40,
            "{text}"
        );
        let mut cases = report
            .cases
            .iter()
            .filter(|it| it.id.contains("/entity/") && !it.id.ends_with("/hash"));
        assert!(
            budget < 40 || cases.all(|it| it.outcome == Verdict::Pass),
            "{text}"
        );
        assert_is_as_it_was(&server).await;
    }
}

#[tokio::test]
async fn create_and_one_read_are_enough_with_no_paths_and_leftovers_fail_no_later_run() {
    let no_paths = [
        (r#", id = "link.id""#, ""),
        (FIELDS, ""),
        (r#"items = "links", id = "id", "#, ""),
    ];
    let server = start(&[]).await;
    for unread in ["get", "list", "get"] {
        let report = explore(&server, |it| {
            (it.contract, it.max_writes) = (edited(&no_paths, &[unread, "update", "delete"]), 12)
        })
        .await;
        assert_clean(&report);
        assert_eq!(case(&report, "read-back").outcome, Verdict::Pass);
        assert!(
            report.notes[0]
                .starts_with("Not deleted, since the contract has no `delete`: bookmark with id"),
            "{:?}",
            report.notes
        );
    }
    let server = start_mutant("remarks_lose_their_emoji").await;
    for unread in ["get", "list"] {
        let report = explore(&server, |it| {
            (it.contract, it.max_writes) = (edited(&no_paths, &[unread]), 12)
        })
        .await;
        assert_eq!(
            case(&report, "read-back").outcome,
            Verdict::Fail,
            "{}",
            report.to_text()
        );
    }
}

#[tokio::test]
async fn a_failure_is_a_short_story_that_its_seed_repeats() {
    let mut stories = String::new();
    for (mutant, name) in [
        ("update_leaves_the_cache", "update"),
        ("remarks_lose_their_emoji", "read-back"),
        ("anyone_may_remove", "private"),
    ] {
        let server = start_mutant(mutant).await;
        let mut told = Vec::new();
        for cases in [vec![], vec![format!("contract/entity/{name}")]] {
            let report = explore(&server, |it| it.cases = cases).await;
            let result = case(&report, name);
            assert!(
                result.rerun.contains("--max-writes 100 --seed 1"),
                "{}",
                result.rerun
            );
            let lines = result
                .exchanges
                .iter()
                .map(|it| format!("  {}  {}\n", it.request, it.response));
            // Markers and ids have numbers of their own in each run.
            told.push(
                lines
                    .collect::<String>()
                    .replace(|it: char| it.is_ascii_digit(), "0"),
            );
            assert_is_as_it_was(&server).await;
        }
        assert_eq!(told[0], told[1]);
        stories += &format!("{mutant}\n{}", told[0]);
    }
    insta::assert_snapshot!(stories);
}

#[tokio::test]
async fn a_store_that_lags_passes_within_settle() {
    /// The first read after each write is served from a copy that lacks it.
    async fn lag(call: Call, next: Next) -> Answer {
        if is_a_write(&call) {
            let before = rows(&next, |rows| rows.clone());
            next.remember("copy", |copy| *copy = before.into());
        }
        let is_a_read = !tool(&call).is_empty() && !is_a_write(&call);
        let Some(Value::Array(copy)) = is_a_read.then(|| next.remember("copy", Value::take)) else {
            return next.run(call).await;
        };
        let current = rows(&next, |rows| std::mem::replace(rows, copy));
        let answer = next.run(call).await;
        rows(&next, |rows| *rows = current);
        answer
    }
    let server = start(&[Layer::Around(|call, next| Box::pin(lag(call, next)))]).await;
    let report = explore(&server, |it| {
        (it.settle, it.max_writes) = (Duration::from_secs(30), 40)
    })
    .await;
    assert_clean(&report);
    assert_is_as_it_was(&server).await;
}

#[tokio::test]
async fn a_write_that_met_trouble_may_have_happened_or_not() {
    /// A gateway gives up on every fourth write, which it has passed on every other time.
    async fn give_up(call: Call, next: Next) -> Answer {
        match is_a_write(&call).then(|| next.count("writes")) {
            Some(count @ ..60) if count % 4 == 3 => {
                if count % 8 == 3 {
                    next.run(call).await;
                }
                Answer::new(504)
            }
            _ => next.run(call).await,
        }
    }
    let server = start(&[Layer::Around(|call, next| Box::pin(give_up(call, next)))]).await;
    let report = explore(&server, |it| it.max_writes = 150).await;
    assert_clean(&report);
    assert!(
        report.notes.concat().contains("not answered"),
        "{:?}",
        report.notes
    );
    assert_is_as_it_was(&server).await;
}

#[tokio::test]
async fn what_cannot_be_deleted_is_listed() {
    const NO_DELETE: Layer = Layer::Before(|call| {
        if tool(call) == "remove_link" {
            call.set_argument("id", 0);
        }
    });
    let report = explore(&start(&[NO_DELETE]).await, |it| it.max_writes = 8).await;
    assert_eq!(case(&report, "delete").outcome, Verdict::Fail);
    assert!(
        report.notes[0]
            .starts_with("Not deleted, since its delete was refused: bookmark with id 2, id 3"),
        "{:?}",
        report.notes
    );
}

#[tokio::test]
async fn the_other_users_own_thing_with_the_same_id_is_left_alone() {
    static TOUCHED: AtomicUsize = AtomicUsize::new(0);
    /// Ids count for each user apart, and the other user is as busy as the owner.
    async fn keep_pace(call: Call, next: Next) -> Answer {
        rows(&next, |rows| {
            let is_theirs = |id: &Value, rows: &[Value]| {
                rows.iter()
                    .any(|row| row["id"] == *id && row["label"] == "theirs")
            };
            let newest = rows.iter().rfind(|row| row["user"] == "owner").unwrap()["id"].clone();
            if !is_theirs(&newest, rows) {
                rows.push(
                    json!({"id": newest, "user": "other", "label": "theirs", "remark": "theirs"}),
                );
            }
            let is_touched = call.token() == Some(OTHER_TOKEN)
                && is_a_write(&call)
                && is_theirs(&call.argument("id"), rows);
            TOUCHED.fetch_add(is_touched.into(), Ordering::Relaxed);
        });
        next.run(call).await
    }
    let server = start(&[Layer::Around(|call, next| Box::pin(keep_pace(call, next)))]).await;
    let vague = [
        (FIELDS, ""),
        ("private = true", "private = true\nmissing = 'empty'"),
    ];
    for contract in [edited(&[], &[]), edited(&vague, &["list"])] {
        let report = explore(&server, |it| (it.contract, it.max_writes) = (contract, 30)).await;
        assert_clean(&report);
        assert_eq!(
            (
                case(&report, "private").outcome,
                TOUCHED.load(Ordering::Relaxed)
            ),
            (Verdict::Pass, 0)
        );
    }
}

#[tokio::test]
async fn a_path_to_the_wrong_number_gets_no_other_thing_changed_or_deleted() {
    const WITH_A_VERSION: Layer = Layer::After(|call, answer| {
        if tool(call) == "save_link" {
            answer.edit_text_json(|it| it["version"] = 1.into());
        }
    });
    let (server, wrong) = (
        start(&[WITH_A_VERSION]).await,
        (r#""link.id""#, r#""version""#),
    );
    for contract in [
        edited(&[wrong], &[]),
        edited(&[wrong], &["list"]),
        edited(&[wrong, (FIELDS, "")], &["list"]),
    ] {
        let report = explore(&server, |it| (it.contract, it.max_writes) = (contract, 6)).await;
        let text = report.to_text();
        assert!(report.gate() != 0 && text.contains("Not deleted"), "{text}");
        let first =
            "[[call]]\ntool = 'open_link'\narguments.id = 1\nexpect.link.remark = 'private-canary'";
        let mut config = server.read_only();
        (config.contract, config.cases) =
            (self::contract(first), vec!["contract/calls/reads".into()]);
        assert_clean(&judge(&config).await);
    }
}

#[tokio::test]
async fn a_mistake_in_the_contract_is_not_blamed_on_the_server_and_leaves_nothing() {
    let server = start(&[]).await;
    for (old, new, advice) in [
        (r#""link.id""#, r#""id""#, "There is a `link.id`"),
        (
            r#""link.remark""#,
            r#""remark""#,
            "The value is at `link.remark`",
        ),
        (r#""links""#, r#""items""#, "There is one at `links`"),
        (
            r#"label = "{label}""#,
            r#"lable = "{label}""#,
            "do not fit its schema",
        ),
        (
            r#", next = { path = "next", argument = "after" }"#,
            "",
            "Give `list` a `next`",
        ),
        (r#"path = "next""#, r#"path = "cursor""#, "`cursor`"),
    ] {
        let report = explore(&server, |it| it.contract = edited(&[(old, new)], &[])).await;
        assert!(
            report.gate() == 3 && report.to_text().contains(advice),
            "{}",
            report.to_text()
        );
        assert_is_as_it_was(&server).await;
    }
}

#[tokio::test]
async fn a_list_that_may_be_cut_short_does_not_excuse_a_lost_race() {
    let server = start_mutant("all_rows_are_written_back").await;
    let unpaged = [(
        r#"next = { path = "next", argument = "after" }"#,
        r#"arguments.order = "newest""#,
    )];
    let report = explore(&server, |it| it.contract = edited(&unpaged, &["get"])).await;
    assert_eq!(
        case(&report, "concurrent").outcome,
        Verdict::Fail,
        "{}",
        report.to_text()
    );
}

#[tokio::test]
async fn privacy_is_not_passed_without_a_second_user_who_can_call() {
    let server = start(&[]).await;
    for (token, advice) in [
        (None, "MCP_OTHER_TOKEN is empty"),
        (Some(WRITE_TOKEN), "the owner's token"),
        (Some("expired"), "does not work"),
    ] {
        let report = explore(&server, |it| {
            (it.other_token, it.max_writes) = (token.map(conformance::Secret::new), 8)
        })
        .await;
        assert!(
            report.gate() == 3 && report.to_text().contains(advice),
            "{}",
            report.to_text()
        );
    }
}

#[tokio::test]
async fn examples_pass_and_only_the_named_arguments_vary() {
    const ONLY_NAMED: Layer = Layer::After(|call, answer| {
        if !call.argument("after").is_null() {
            *answer = Answer::new(500);
        }
    });
    let report = explore(&start(&[ONLY_NAMED]).await, example_contract).await;
    assert_clean(&report);
    for id in [
        "calls/reads",
        "calls/writes",
        "calls/in-time",
        "reads/varied",
        "writes/still-readable",
    ] {
        assert!(
            report
                .cases
                .iter()
                .any(|it| it.id.ends_with(id) && it.outcome == Verdict::Pass),
            "{id}"
        );
    }
}

#[tokio::test]
async fn a_varied_value_that_breaks_the_output_schema_blocks() {
    const TYPED: Layer = Layer::After(|call, answer| {
        answer.edit_result(|result| match tool(call).as_str() {
            "my_links" => result["structuredContent"] = json!({"size": if call.argument("limit") == 50 { json!("all") } else { json!(1) }}),
            _ if call.is("tools/list") => result["tools"][2]["outputSchema"] = json!({"type": "object", "properties": {"size": {"type": "integer"}}}),
            _ => {}
        });
    });
    let server = start(&[TYPED]).await;
    for (vary, gate) in [("order", 0), ("limit", 1)] {
        let text = format!("[read.my_links]\nvary = ['{vary}']");
        let report = explore(&server, |it| {
            (it.contract, it.allow_writes) = (contract(&text), false)
        })
        .await;
        assert_eq!(report.gate(), gate, "{}", report.to_text());
    }
}

#[tokio::test]
async fn a_log_may_fail_as_long_as_it_is_empty() {
    const EMPTY_IS_AN_ERROR: Layer = Layer::After(|call, answer| {
        if tool(call) == "my_links" && !answer.json().to_string().contains("mcp-conform") {
            answer.set_tool_result("nothing was found", true);
        }
    });
    let server = start(&[EMPTY_IS_AN_ERROR]).await;
    let report = explore(&server, |config| {
        example_contract(config);
        config.cases = vec!["contract/writes/seen".into()];
    });
    assert_clean(&report.await);
}

#[tokio::test]
async fn a_log_that_is_full_of_leftovers_is_not_taken_for_one_that_loses_writes() {
    let text = "[read.my_links]\narguments.limit = 10\n[write.save_link]\narguments = { label = '{marker}', remark = 'a' }\nseen_in = 'my_links'";
    let (server, mut gates) = (start(&[]).await, Vec::new());
    for _ in 0..3 {
        let only = vec!["contract/writes/concurrent".into()];
        gates.push(
            explore(&server, |it| {
                (it.contract, it.cases) = (contract(text), only)
            })
            .await
            .gate(),
        );
    }
    assert_eq!(gates, [0, 3, 3]);
}
