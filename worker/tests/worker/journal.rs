//! The write token's tools.

use std::time::Duration;

use faithful_kv::calls::{call, kernel, list_all};
use faithful_kv::{MemoryKv, Operation, SeededHost};
use kernel_worker::limits::{DEFAULT_PAGE_ENTRIES, NOTE_BYTES, PAGE_BYTES, PAGE_ENTRIES};
use kernel_worker::{JournalWrite, KeyPage, Store, StoreError, keys};
use serde_json::{Value, json};
use ulid::Ulid;

use crate::support::*;

const NOW: u64 = SeededHost::START_MS;
const HOUR: u64 = 3_600_000;

/// A journal of `count` indexed notes, `apart_ms` apart, the last of them `age_ms` old.
fn journal_of(count: usize, apart_ms: u64, age_ms: u64) -> (TestKernel, Vec<String>) {
    let core = TestKernel::new();
    let plant = |n| core.plant(NOW - age_ms - (count - 1 - n) as u64 * apart_ms, n, "note");
    let planted: Vec<String> = (0..count).map(plant).collect();
    core.set_index(&planted);
    (core, planted)
}

#[test]
fn an_append_stores_the_entry_and_then_the_index() {
    let core = TestKernel::new();
    let sent = json!({ "server": " a ", "note": "two\r\nlines, é 😀\0", "tags": ["x", "", "x"] });
    let id = core.call("append_journal", sent.clone()).id();
    let (key, index) = (keys::journal_key(&id), keys::JOURNAL_INDEX.to_owned());
    let expected = [
        Operation::Put(key.clone()),
        Operation::Get(index.clone()),
        Operation::Put(index.clone()),
    ];
    assert_eq!(core.kv.operations(), expected);

    let mut entry = sent;
    entry["timestamp"] = "2026-01-05T10:00:00.000Z".into();
    assert_eq!(
        core.kv.value(&key).unwrap().parse::<Value>().unwrap(),
        entry
    );
    assert_eq!(core.kv.value(&index).unwrap(), json!([id]).to_string());
    entry["id"] = id.into();
    assert_eq!(core.call("list_journal", json!({})).json(), json!([entry]));
}

#[test]
fn a_note_at_every_limit_is_taken_and_one_past_any_is_not() {
    let core = TestKernel::new();
    let full = json!({
        "server": "😀".repeat(200),
        "note": "é".repeat(NOTE_BYTES / 2),
        "tags": vec!["😀".repeat(100); 32],
    });
    for (name, value, advice) in [
        ("server", json!("x".repeat(201)), "200 characters"),
        (
            "note",
            json!("é".repeat(NOTE_BYTES / 2) + "x"),
            "65537 bytes",
        ),
        ("tags", json!(vec!["x"; 33]), "at most 32"),
        ("tags", json!(["x".repeat(101)]), "100 characters"),
        ("note", json!("\u{200b}\u{feff} \u{2060}\n"), "blank"),
    ] {
        let mut arguments = full.clone();
        arguments[name] = value;
        assert!(
            core.call("append_journal", arguments)
                .refusal()
                .contains(advice),
            "{advice}"
        );
    }
    assert_eq!(core.kv.operations(), []);
    core.call("append_journal", full).id();
}

#[test]
fn numbers_and_lists_may_come_as_text() {
    let core = TestKernel::new();
    for tags in [json!(null), json!(r#"["a"]"#)] {
        core.call(
            "append_journal",
            json!({ "server": "s", "note": "n", "tags": tags }),
        )
        .id();
        core.host.advance(Duration::from_millis(1));
    }
    let list = |limit| core.call("list_journal", json!({ "limit": limit, "since": null }));
    for limit in [json!(1), json!("1"), json!(1.0)] {
        assert!(matches!(&list(limit).entries()[..], [only] if only.tags == ["a"]));
    }
    for (limit, count) in [(json!(0), 0), (json!(null), 2), (json!(1e30), 2)] {
        assert_eq!(list(limit).entries().len(), count);
    }
    for limit in [
        json!(-1),
        json!("-1"),
        json!(1.5),
        json!("five"),
        json!(true),
        json!(""),
    ] {
        assert!(list(limit).refusal().contains("whole number"));
    }
}

#[test]
fn since_is_an_inclusive_instant() {
    let core = TestKernel::new();
    for (time, note) in [
        (NOW - 11 * HOUR, "a"),
        (NOW - 1, "b"),
        (NOW, "c"),
        (NOW + 1, "d"),
    ] {
        core.plant(time, 0, note);
    }
    for (since, expected) in [
        ("0001-01-01", "abcd"),
        ("2026-01-05", "bcd"),
        ("2026-01-05T09:59:59.999Z", "bcd"),
        ("2026-01-05T09:59:59.9991Z", "cd"),
        ("2026-01-05T10:00:00Z", "cd"),
        ("2026-01-05T12:00:00+02:00", "cd"),
        ("2026-01-05T10:00", "cd"),
        ("20260105T043000.001-0530", "d"),
        ("2026-01-06", ""),
        ("9999-12-31T23:59:59Z", ""),
    ] {
        assert_eq!(
            core.notes(json!({ "since": since })).concat(),
            expected,
            "{since}"
        );
    }
    for since in [
        json!("2026-02-30"),
        json!("12/31/2026"),
        json!("soon"),
        json!(""),
        json!(2026),
    ] {
        let answer = core.call("list_journal", json!({ "since": since }));
        assert!(answer.refusal().contains("2026-01-05T10:00:00Z"), "{since}");
    }
}

#[test]
fn before_is_an_exclusive_id() {
    let (core, planted) = journal_of(5, 0, 0);
    let list = |before: &str| core.call("list_journal", json!({ "before": before, "limit": 2 }));
    assert_eq!(ids(&list(&planted[3]).entries()), planted[1..3]);
    assert_eq!(
        ids(&list(&planted[3].to_lowercase()).entries()),
        planted[1..3]
    );
    assert_eq!(list(&planted[0]).entries(), []);
    for bad in ["index", "", &"Z".repeat(26)] {
        assert!(list(bad).refusal().contains("id of a journal entry"));
    }
}

#[test]
fn a_listing_that_does_not_fit_says_how_to_get_the_rest() {
    let (core, planted) = journal_of(2 * PAGE_ENTRIES + 1, HOUR, 0);
    for (arguments, size) in [
        (json!({}), DEFAULT_PAGE_ENTRIES),
        (json!({ "limit": 5000 }), PAGE_ENTRIES),
    ] {
        let first = core.call("list_journal", arguments);
        let newest = &planted[planted.len() - size..];
        assert_eq!(ids(&first.entries()), newest);
        assert_eq!(first.next_before(), Some(&*newest[0]));
        let advice = first.0["content"][1]["text"].as_str().unwrap();
        assert!(
            advice.contains(&format!(r#""before": "{}""#, newest[0])),
            "{advice}"
        );
    }
    assert_eq!(ids(&core.list_all(json!({}))), planted);

    // Exactly a page's worth is not a cut.
    for (arguments, size) in [
        (json!({ "limit": PAGE_ENTRIES }), PAGE_ENTRIES),
        (
            json!({ "before": planted[DEFAULT_PAGE_ENTRIES] }),
            DEFAULT_PAGE_ENTRIES,
        ),
    ] {
        let whole = core.call("list_journal", arguments);
        assert_eq!((whole.entries().len(), whole.next_before()), (size, None));
        assert_eq!(whole.0["content"].as_array().unwrap().len(), 1);
    }
}

#[test]
fn the_default_page_fits_what_clients_show_a_model() {
    for (bytes, fewest) in [(1, 200), (250, 100), (950, 35), (30_000, 1)] {
        let core = TestKernel::new();
        let planted: Vec<_> = (0..210)
            .map(|n| core.plant(NOW, n, &"x".repeat(bytes)))
            .collect();
        let page = core.call("list_journal", json!({}));
        let blocks = page.0["content"].as_array().unwrap().iter();
        let text: usize = blocks.map(|it| it["text"].as_str().unwrap().len()).sum();
        let structured = page.0["structuredContent"].to_string().len();
        assert!(text.max(structured) < 40_000, "{bytes}: {text}");
        assert!(page.entries().len() >= fewest, "{bytes}");
        assert_eq!(ids(&core.list_all(json!({}))), planted);
    }
}

#[test]
fn the_default_page_of_a_long_journal_does_not_list_every_key() {
    let (core, _) = journal_of(10_000, HOUR, 0);
    assert!(core.call("list_journal", json!({})).next_before().is_some());
    let operations = core.kv.take_operations();
    assert!(operations.len() <= 7, "{operations:?}");
}

#[test]
fn large_notes_make_short_pages() {
    let core = TestKernel::new();
    let planted: Vec<_> = (0..40)
        .map(|n| core.plant(NOW, n, &"x".repeat(NOTE_BYTES)))
        .collect();
    let page = core.call("list_journal", json!({ "limit": 30 }));
    assert_eq!(page.entries().len(), PAGE_BYTES / NOTE_BYTES - 1);
    assert!(page.next_before().is_some());
    assert_eq!(ids(&core.list_all(json!({}))), planted);
}

#[test]
fn the_newest_ten_of_ten_thousand_take_few_operations() {
    let year = 8760 * HOUR;
    for (apart_ms, age_ms, most) in [(HOUR, 0, 5), (60_000, 0, 5), (0, 0, 14), (1000, year, 14)] {
        let (core, planted) = journal_of(10_000, apart_ms, age_ms);
        for most in [most, 13] {
            let newest = core.call("list_journal", json!({ "limit": 10 })).entries();
            let operations = core.kv.take_operations();
            assert_eq!(ids(&newest), planted[9990..]);
            assert!(
                operations.len() <= most,
                "{apart_ms} ms apart: {operations:?}"
            );
            core.kv.remove(keys::JOURNAL_INDEX);
        }
    }
}

#[test]
fn just_after_a_burst_only_its_end_is_listed() {
    let (core, planted) = journal_of(1000, 5, 0);
    let newest = core.call("list_journal", json!({ "limit": 10 })).entries();
    assert_eq!(ids(&newest), planted[990..]);
    let operations = format!("{:?}", core.kv.take_operations());
    // A prefix of eight digits is one second, and one of seven would hold the whole burst.
    let prefix = |digits| format!("journal:{}\"", &planted[990][..digits]);
    assert!(operations.contains(&prefix(8)), "{operations}");
}

#[test]
fn an_index_of_entries_that_never_were_hides_nothing() {
    let core = TestKernel::new();
    let real = core.plant(NOW - HOUR, 0, "real");
    let phantoms: Vec<_> = (0..20_000)
        .map(|n| Ulid::from_parts(NOW, n).to_string())
        .collect();
    core.set_index(&phantoms);
    for arguments in [json!({}), json!({ "limit": 1 })] {
        assert_eq!(
            ids(&core.call("list_journal", arguments).entries()),
            [&*real]
        );
        assert!(core.kv.take_operations().len() < 20);
    }
}

/// A store on which the operations that `.1` picks fail.
struct Failing(MemoryKv, fn(&str, &str) -> bool);

impl Failing {
    fn check(&self, operation: &str, key: &str) -> Result<&MemoryKv, StoreError> {
        (!self.1(operation, key))
            .then_some(&self.0)
            .ok_or(StoreError("429".into()))
    }
}

impl Store for Failing {
    async fn get(&self, key: &str) -> Result<Option<String>, StoreError> {
        self.check("get", key)?.get(key).await
    }

    async fn get_many(&self, keys: &[String]) -> Result<Vec<Option<String>>, StoreError> {
        self.check("get_many", "")?.get_many(keys).await
    }

    async fn list(&self, prefix: &str, cursor: Option<&str>) -> Result<KeyPage, StoreError> {
        self.check("list", prefix)?.list(prefix, cursor).await
    }

    async fn put(&self, write: &JournalWrite) -> Result<(), StoreError> {
        self.check("put", write.key())?.put(write).await
    }
}

#[test]
fn only_a_failure_that_could_hide_a_note_is_a_refusal() {
    let (core, _) = journal_of(3, HOUR, HOUR);
    let ask = |fails, tool, arguments| {
        ready(call(
            &kernel(Failing(core.kv.clone(), fails), core.host.clone()),
            tool,
            arguments,
        ))
    };
    let append = |fails| {
        ask(
            fails,
            "append_journal",
            json!({ "server": "s", "note": "n" }),
        )
    };
    let list = |fails| ask(fails, "list_journal", json!({}));

    let index = core.kv.value(keys::JOURNAL_INDEX);
    append(|operation, key| operation == "put" && key == keys::JOURNAL_INDEX).id();
    append(|operation, _| operation == "get").id();
    assert_eq!(core.kv.value(keys::JOURNAL_INDEX), index);
    assert!(
        append(|operation, _| operation == "put")
            .refusal()
            .contains("send it again")
    );

    assert_eq!(list(|_, key| key == keys::JOURNAL_INDEX).entries().len(), 5);
    assert_eq!(
        list(|operation, _| operation == "get_many").entries().len(),
        5
    );
    assert!(
        list(|operation, _| operation == "list")
            .refusal()
            .contains("429")
    );
    assert!(
        list(|operation, _| operation.starts_with("get"))
            .refusal()
            .contains("429")
    );
}

#[test]
fn a_page_ends_before_the_request_runs_out_of_operations() {
    let (core, planted) = journal_of(150, HOUR, 0);
    let one_at_a_time = Failing(core.kv.clone(), |operation, _| operation == "get_many");
    let kernel = kernel(one_at_a_time, core.host.clone());
    let page = async |arguments| call(&kernel, "list_journal", arguments).await;
    assert_eq!(ready(page(json!({}))).next_before(), Some(&*planted[50]));
    assert_eq!(ids(&ready(list_all(json!({}), page))), planted);
}
