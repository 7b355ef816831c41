//! Large stores, and the inputs that take the most memory. Filling KV takes most of the time.

use faithful_kv::calls::list_all;
use faithful_kv::{SystemHost, curated_pairs};
use kernel_worker::limits::NOTE_BYTES;
use kernel_worker::{Host, keys};
use serde_json::{Value, json};

use super::MIB;
use super::server::{Reply, Worker};
use crate::support::*;

/// Half of an isolate's 128 MB. The rest is for JavaScript's side of each copy.
const WASM_BUDGET: usize = 64_000_000;

#[tokio::test]
async fn the_real_build_at_its_limits() {
    let state = tempfile::tempdir().unwrap();
    let worker = Worker::start(state.path());
    worker.seed(curated_pairs(&SECTIONS)).await;

    large_stores_take_few_operations(&worker).await;
    memory_stays_in_budget(&worker).await;
}

async fn large_stores_take_few_operations(worker: &Worker) {
    let names: Vec<String> = (SECTIONS.len()..100).map(|n| format!("s{n}")).collect();
    worker
        .seed(
            names
                .iter()
                .map(|name| (keys::section_key(name), name.clone()))
                .collect(),
        )
        .await;
    let sections = worker.call("list_sections", json!({})).await;
    assert_eq!(sections.answer().json().as_array().unwrap().len(), 100);
    assert!(sections.number("x-kv-operations") <= 3);

    // Another implementation's journal: a note an hour, of which its index lost every third.
    let now = SystemHost.now_ms();
    let entry = |n: usize| stored_entry(now - (10_000 - n as u64) * 3_600_000, n, "old");
    let (old, values): (Vec<_>, Vec<_>) = (0..10_000).map(entry).unzip();
    let index: Vec<_> = old.chunks(3).flat_map(|three| &three[1..]).collect();
    worker
        .seed(
            old.iter()
                .map(|id| keys::journal_key(id))
                .zip(values)
                .collect(),
        )
        .await;

    let newest = worker.call("list_journal", json!({ "limit": 100 })).await;
    let newest = ids(&newest.answer().entries());
    assert_eq!(newest, old[9900..]);
    for index in [json!(index), json!("damaged")] {
        worker
            .seed(vec![(keys::JOURNAL_INDEX.into(), index.to_string())])
            .await;
        let ten = worker.call("list_journal", json!({ "limit": 10 })).await;
        assert_eq!(ids(&ten.answer().entries()), newest[90..]);
        println!(
            "list_journal(limit: 10): {} operations",
            ten.number("x-kv-operations")
        );
        assert!(ten.number("x-kv-operations") <= 15);
        if index.is_array() {
            let page = async |it| worker.call("list_journal", it).await.answer();
            assert_eq!(ids(&list_all(json!({ "limit": 10_000 }), page).await), old);
        }
    }
}

async fn memory_stays_in_budget(worker: &Worker) {
    let check = |what: &str, reply: &Reply| {
        let bytes = reply.number("x-wasm-bytes");
        println!("Wasm memory after {what}: {:.1} MB", bytes as f64 / 1e6);
        assert!(
            bytes <= WASM_BUDGET && reply.number("x-wasm-instances") == 1,
            "{what}"
        );
    };
    check("ordinary use", &worker.call("get_meta", json!({})).await);

    let members: serde_json::Map<_, _> =
        (0..100_000).map(|n| (format!("{n:x}"), json!(0))).collect();
    let tags = |tags: Value| json!({ "server": "s", "note": "n", "tags": tags });
    for arguments in [
        members.into(),
        tags(json!(vec![""; 340_000])),
        tags(json!(vec![json!({"":0}); 140_000])),
    ] {
        let reply = worker.call("append_journal", arguments).await;
        assert!(reply.answer().is_refusal());
        check("1 MiB of tiny JSON values", &reply);
    }

    // A control character takes six bytes in JSON, so these are the largest entries there can be.
    let note = format!("x{}", "\u{1}".repeat(NOTE_BYTES - 1));
    let now = SystemHost.now_ms();
    let entry = |n, note: &str| {
        let (id, value) = stored_entry(now, n, note);
        (keys::journal_key(&id), value)
    };
    worker
        .seed((0..120).map(|n| entry(n, &note)).collect())
        .await;
    let reply = worker.call("list_journal", json!({ "limit": 500 })).await;
    assert!(reply.answer().next_before().is_some());
    check("listing the largest notes", &reply);

    // Small notes first make the next read a large one.
    worker
        .seed((120..140).map(|n| entry(n, "small")).collect())
        .await;
    let reply = worker.call("list_journal", json!({ "limit": 500 })).await;
    assert_eq!(reply.answer().entries()[0].note, note);
    check("listing them behind small ones", &reply);

    // KV refused that read as too large. A hundred of these are just under its limit.
    worker
        .seed((20..120).map(|n| entry(n, &note[..41_000])).collect())
        .await;
    let reply = worker.call("list_journal", json!({ "limit": 500 })).await;
    assert_eq!(reply.answer().entries()[0].note.len(), 41_000);
    check("the largest bulk read", &reply);

    let text =
        "A \"fake\" line of context, which is 64 bytes long with its end.\n".repeat(10 * MIB / 64);
    worker.seed(curated_pairs(&[("large", &text)])).await;
    let reply = worker.call("get_context", json!({})).await;
    assert!(reply.answer().text() == text);
    check("a context of 10 MiB", &reply);
    check("hashing it", &worker.call("list_sections", json!({})).await);
    let batch = post(
        READ_TOKEN,
        json!(vec![message("get_context", json!({})); 50]),
    );
    check(
        "a batch that asks for it 50 times",
        &worker.send(batch).await,
    );
    worker.assert_works().await;
}
