//! Entities on stores that hold rows already, or whose keys have few values.

use std::sync::{Arc, Mutex};

use conformance::{Report, Secret};
use mutants::contract::bookmarks::{BOOKMARKS, tool};
use mutants::contract::library::validator;
use mutants::{Layer, Server, WRITE_TOKEN};
use serde_json::{Value, json};

use crate::toy::{self, Rows, findings, object};

/// The server chooses the id, and `slot` is one of the fields.
const BY_ID: &str = r#"[entity.row]
create = { tool = "put", arguments = { slot = "{slot}", text = "{text}" } }
get = { tool = "get", arguments = { id = "{id}" }, fields = { slot = "slot", text = "text" } }
list = { tool = "list" }
delete = { tool = "delete", arguments = { id = "{id}" } }"#;
/// `slot` is the id.
const BY_SLOT: &str = r#"[entity.row]
create = { tool = "put", arguments = { slot = "{id}", text = "{text}" } }
get = { tool = "get", arguments = { slot = "{id}" }, fields = { text = "text" } }
list = { tool = "list", id = "slot" }
delete = { tool = "delete", arguments = { slot = "{id}" } }"#;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Store {
    Upserts,
    /// As SQLite's `REPLACE` does, it gives the row a new id.
    Replaces,
    /// `slot` is no key.
    Appends,
    DeletesAll,
    /// Every new row gets id 1.
    Overwrites,
    /// An invalid `link` is refused once the row is stored.
    ChecksLast,
}

struct Run {
    report: Report,
    is_as_it_was: bool,
}

async fn run(store: Store, slot: Value, taken: Value, contract: &str) -> Run {
    let row =
        |(id, slot): (u64, &Value)| json!({"id": id, "slot": slot, "text": format!("theirs {id}")});
    let before = Vec::from_iter((1..).zip(taken.as_array().unwrap()).map(row));
    let rows: Rows = Arc::new(Mutex::new(before.clone()));
    let mut put = object(json!({"slot": slot, "text": {"type": "string"}}));
    let stores = validator(&put);
    put["properties"]["link"] =
        json!({"type": "object", "properties": {"url": {"type": "string", "format": "uri"}}});
    let (accepts, ids) = (validator(&put), Mutex::new(1000..));
    let any = json!({"type": "object"});
    let tools = json!({"put": put, "get": {"type": "object", "properties": {"id": {"type": "integer"}}}, "list": any, "delete": any});
    let url = toy::serve(tools, Arc::clone(&rows), move |tool, given, rows| {
        let key = if given["id"].is_null() { "slot" } else { "id" };
        let place = rows.iter().position(|row| row[key] == given[key]);
        match tool {
            "list" => Some(json!({"rows": rows})),
            "get" => Some(rows[place?].clone()),
            "delete" if store == Store::DeletesAll => place.map(|_| json!(rows.drain(..).count())),
            "delete" => Some(rows.remove(place?)["id"].take()),
            _ if accepts.is_valid(given)
                || (store == Store::ChecksLast
                    && stores.is_valid(given)
                    && given["link"]["url"].is_string()) =>
            {
                let old = match store {
                    Store::Upserts | Store::Replaces => place.map(|at| rows.remove(at)),
                    Store::Overwrites => Some(rows.remove(0)),
                    _ => None,
                };
                let id = old
                    .filter(|_| store != Store::Replaces)
                    .map(|it| it["id"].clone());
                let id = id.unwrap_or_else(|| ids.lock().unwrap().next().into());
                rows.push(json!({"id": id, "slot": given["slot"], "text": given["text"]}));
                accepts.is_valid(given).then(|| json!({"id": id}))
            }
            _ => None,
        }
    });
    let report = toy::check(&url.await, contract, |_| {}).await;
    let is_as_it_was = *rows.lock().unwrap() == before;
    Run {
        report,
        is_as_it_was,
    }
}

fn range(most: u64) -> Value {
    json!({"type": "integer", "minimum": 1, "maximum": most})
}

fn without_list(contract: &str) -> String {
    contract.replace("\nlist", "\n# list")
}

/// Each kind of key, on every `step`th pairing with a kind of store.
async fn correct_stores_pass_and_keep_their_rows(step: usize) {
    let mut pairings = 0..;
    let colours = json!({"enum": ["red", "green", "blue"]});
    for (slot, taken) in [
        (range(12), json!([1])),
        (range(12), json!([1, 2, 3, 4, 5, 6, 8, 9, 10, 11, 12])),
        (colours.clone(), json!([])),
        (colours, json!(["red"])),
        (
            json!({"type": "string", "format": "date"}),
            json!(["2099-10-10"]),
        ),
    ] {
        for (store, contract) in [
            (Store::Upserts, BY_ID),
            (Store::Replaces, BY_ID),
            (Store::Appends, BY_ID),
            (Store::Upserts, BY_SLOT),
            (Store::Upserts, &without_list(BY_SLOT)),
        ] {
            if pairings.next().unwrap() % step != 0 {
                continue;
            }
            let Run {
                report,
                is_as_it_was,
            } = run(store, slot.clone(), taken.clone(), contract).await;
            let seen = (report.gate(), findings(&report), is_as_it_was);
            assert_eq!(
                seen,
                (0, vec![], true),
                "{store:?} {slot} {taken}\n{contract}\n{}",
                report.to_text()
            );
        }
    }
}

#[tokio::test]
async fn a_correct_store_with_few_keys_passes_and_keeps_its_rows() {
    correct_stores_pass_and_keep_their_rows(6).await;
}

mod evidence {
    #[tokio::test]
    async fn every_correct_store_with_few_keys_passes_and_keeps_its_rows() {
        super::correct_stores_pass_and_keep_their_rows(1).await;
    }
}

#[tokio::test]
async fn an_entity_whose_keys_are_all_in_use_is_not_passed() {
    for contract in [BY_ID, BY_SLOT, &without_list(BY_SLOT)] {
        let Run {
            report,
            is_as_it_was,
        } = run(Store::Upserts, range(100), (1..=100).collect(), contract).await;
        let text = report.to_text();
        assert!(
            report.gate() == 3 && text.contains("is in use") && is_as_it_was,
            "{text}"
        );
    }
}

#[tokio::test]
async fn with_no_list_the_ids_are_counted_through_or_nothing_is_created() {
    for (taken, most, gate) in [(11, 12, 0), (60, 99, 3)] {
        let Run {
            report,
            is_as_it_was,
        } = run(
            Store::Upserts,
            range(most),
            (1..=taken).collect(),
            &without_list(BY_ID),
        )
        .await;
        assert!(
            report.gate() == gate && is_as_it_was,
            "{}",
            report.to_text()
        );
    }
}

#[tokio::test]
async fn a_value_that_two_rows_share_is_no_key() {
    let Run {
        report,
        is_as_it_was,
    } = run(Store::Appends, range(2), json!([1, 2, 2]), BY_ID).await;
    assert!(report.gate() == 0 && is_as_it_was, "{}", report.to_text());
}

#[tokio::test]
async fn the_report_says_which_earlier_rows_are_gone() {
    let Run { report, .. } = run(Store::DeletesAll, range(12), json!([1, 2, 3, 4, 5]), BY_ID).await;
    assert_eq!(report.gate(), 1);
    let text = report.to_text();
    assert!(
        text.contains("5 are gone: id 1, id 2, id 3, id 4, id 5."),
        "{text}"
    );
}

#[tokio::test]
async fn a_create_that_answers_with_an_earlier_id_is_the_last() {
    let Run { report, .. } = run(Store::Overwrites, range(12), json!([1, 2]), BY_ID).await;
    let notes = report.notes.concat();
    assert_eq!(findings(&report), ["contract/entity/unique-ids"]);
    for words in [
        "may have overwritten it: id 1",
        "1 have changed: id 1.",
        "1 write in 1 sequence",
    ] {
        assert!(notes.contains(words), "{notes}");
    }
}

#[tokio::test]
async fn a_member_that_the_contract_leaves_out_is_broken_too() {
    let Run {
        report,
        is_as_it_was,
    } = run(Store::ChecksLast, range(12), json!([1]), BY_ID).await;
    assert_eq!(
        (findings(&report), is_as_it_was),
        (vec!["contract/entity/refused"], true)
    );
}

/// As `@modelcontextprotocol/server-memory` 2025.11.25 does, it lists a member that it does not declare.
#[tokio::test]
async fn a_list_that_breaks_its_output_schema_only_with_our_row_blocks() {
    const TYPED: Layer = Layer::After(|call, answer| {
        let has_a_new_row = answer.json().to_string().contains("mcp-conform");
        answer.edit_result(|result| match tool(call).as_str() {
            "my_links" if has_a_new_row => result["structuredContent"] = json!({"type": "link"}),
            "my_links" => result["structuredContent"] = json!({}),
            _ if call.is("tools/list") => {
                result["tools"][2]["outputSchema"] =
                    json!({"type": "object", "additionalProperties": false})
            }
            _ => {}
        });
    });
    let server = Server::start(vec![TYPED, BOOKMARKS]).await.unwrap();
    let entity = r#"[entity.link]
create = { tool = "save_link", arguments = { label = "{label}", remark = "a" }, id = "link.id" }
get = { tool = "open_link", arguments = { id = "{id}" } }
delete = { tool = "remove_link", arguments = { id = "{id}" } }"#;
    for list in [
        "list = { tool = 'my_links', items = 'links' }",
        "[read.my_links]",
    ] {
        let contract = format!("{entity}\n{list}");
        let report = toy::check(&server.url, &contract, |config| {
            (config.token, config.max_writes) = (Some(Secret::new(WRITE_TOKEN)), 3);
        });
        let report = report.await;
        assert_eq!(
            (report.gate(), findings(&report)),
            (1, vec!["mcp/tools/output-matches-schema"]),
            "{}",
            report.to_text()
        );
    }
}
