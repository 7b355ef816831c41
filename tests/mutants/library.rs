//! Lookups, invalid writes and hashes on correct servers. `mutants::contract::library` has the faults.

use conformance::report::Verdict;
use mutants::Layer;
use mutants::contract::library::{LIBRARY, library_contract};
use mutants::contract::tools::tool;
use serde_json::{Value, json};

use crate::proof::{assert_clean, judge_layers};
use crate::toy::{self, Rows, findings, object};

#[tokio::test]
async fn the_correct_library_passes_with_every_input_tried() {
    let report = judge_layers(&[LIBRARY], library_contract).await;
    assert_clean(&report);
    assert_eq!(report.notes, [""; 0]);
    for id in [
        "lookup/unknown-key",
        "validation/no-trace",
        "staleness/hash",
        "staleness/hash-after-writes",
    ] {
        let case = report.cases.iter().find(|it| it.id.ends_with(id)).unwrap();
        assert_eq!(case.outcome, Verdict::Pass, "{id}");
    }
}

#[tokio::test]
async fn a_lookup_whose_keys_all_exist_is_said_not_to_be_tried() {
    for (key, known) in [
        (json!({"enum": ["a", "b"]}), "'a'"),
        (json!({"type": "integer", "minimum": 1, "maximum": 1}), "1"),
        (json!({"type": "integer", "minimum": 1, "maximum": 12}), "1"),
    ] {
        let page = |_: &str, it: &Value, _: &mut Vec<Value>| {
            Some(json!({"id": it["key"], "title": format!("Page {}", it["key"])}))
        };
        let url = toy::serve(
            json!({"get": object(json!({"key": key}))}),
            Rows::default(),
            page,
        )
        .await;
        let report = toy::check(
            &url,
            &format!("[read.get]\narguments.key = {known}\nlookup = 'key'"),
            |it| it.allow_writes = false,
        )
        .await;
        let text = report.to_text();
        assert!(
            report.gate() == 0 && text.contains("An unknown key was not tried on get"),
            "{text}"
        );
    }
}

#[tokio::test]
async fn another_writer_is_not_taken_for_a_refused_write() {
    let tools =
        json!({"add": object(json!({"title": {"type": "string"}})), "list": {"type": "object"}});
    let url = toy::serve(tools, Rows::default(), |tool, arguments, rows| {
        rows.push(json!("theirs"));
        match tool {
            "add" => arguments["title"]
                .as_str()
                .map(|it| rows.push(it.into()))
                .map(|()| json!({})),
            _ => Some(json!({"notes": rows})),
        }
    });
    let contract = "[read.list]\n[write.add]\narguments.title = '{marker}'\nseen_in = 'list'";
    let report = toy::check(&url.await, contract, |_| {}).await;
    assert_eq!(
        (report.gate(), findings(&report)),
        (0, vec!["contract/validation/no-trace"])
    );
}

#[tokio::test]
async fn a_hash_that_was_always_wrong_is_one_finding() {
    const WRONG: Layer = Layer::After(|call, answer| {
        if tool(call) == "digest" {
            answer.edit_text_json(|it| it["sha"] = "0".repeat(64).into());
        }
    });
    let report = judge_layers(&[WRONG, LIBRARY], |config| {
        library_contract(config);
        config.cases = vec!["contract/staleness/*".into()];
    });
    assert_eq!(findings(&report.await), ["contract/staleness/hash"]);
}
