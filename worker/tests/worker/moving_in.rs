//! A namespace that another implementation wrote, with all that it may have left behind.

use faithful_kv::SeededHost;
use kernel_worker::keys;
use serde_json::{Value, json};

use crate::support::*;

const NOW: u64 = SeededHost::START_MS;
const DAY: u64 = 86_400_000;

#[test]
fn notes_that_the_index_lost_reappear_and_nothing_is_rewritten() {
    let core = TestKernel::new();
    // Bursts of ten, a month apart, of which a racing index kept one each.
    let planted: Vec<_> = (0..300)
        .map(|n| core.plant(NOW - (30 - n as u64 / 10) * 30 * DAY, n, "old"))
        .collect();
    let indexed: Vec<_> = planted.iter().step_by(10).cloned().collect();
    core.set_index(&indexed);
    let before = core.kv.contents();

    assert_eq!(ids(&core.list_all(json!({}))), planted);
    assert_eq!(
        ids(&core.call("list_journal", json!({ "limit": 15 })).entries()),
        planted[285..]
    );
    assert_eq!(core.kv.contents(), before);

    // The index stays what the other implementation reads, so the owner can move back.
    let new = core.append("new");
    let index = core.kv.value(keys::JOURNAL_INDEX).unwrap();
    assert_eq!(index, json!([indexed, vec![new]].concat()).to_string());
}

#[test]
fn an_append_keeps_what_a_damaged_index_still_holds() {
    let core = TestKernel::new();
    let (first, second) = (core.plant(NOW - 2, 0, "a"), core.plant(NOW - 1, 0, "b"));
    core.kv.insert(
        keys::JOURNAL_INDEX,
        format!(r#"["{second}", 7, "{first}", "{second}", "01K"#),
    );
    let new = core.append("c");
    assert_eq!(
        core.kv.value(keys::JOURNAL_INDEX).unwrap(),
        json!([first, second, new]).to_string()
    );
}

#[test]
fn odd_entries_are_listed_rather_than_dropped() {
    let core = TestKernel::new();
    let id = core.plant(NOW, 0, "");
    core.kv.insert("journal:not-an-id", "{}");
    let time = "2026-01-05T10:00:00.000Z";
    for (stored, server, tags, note) in [
        (
            r#"{"server":"s","note":"no tags","more":1}"#,
            "s",
            json!([]),
            "no tags",
        ),
        (
            r#"{"tags":null,"note":"cut \ud83d"}"#,
            "unknown",
            json!([]),
            "cut \u{fffd}\u{fffd}\u{fffd}",
        ),
        (
            r#"{"note":"torn"#,
            "unknown",
            json!(["unreadable"]),
            r#"{"note":"torn"#,
        ),
    ] {
        core.kv.insert(keys::journal_key(&id), stored);
        let expected =
            json!([{ "id": id, "server": server, "timestamp": time, "tags": tags, "note": note }]);
        assert_eq!(
            core.call("list_journal", json!({ "since": time })).json(),
            expected
        );
    }
}

#[test]
fn entries_past_our_limits_still_list() {
    let core = TestKernel::new();
    // Twenty of these are more than KV reads at once.
    let large = "x".repeat(1_300_000);
    let planted: Vec<_> = (0..20).map(|n| core.plant(NOW, n, &large)).collect();
    let page = core.call("list_journal", json!({}));
    assert!(matches!(&page.entries()[..], [only] if only.note == large));
    assert_eq!(page.next_before(), Some(&*planted[19]));
}

#[test]
fn a_note_dated_in_the_future_is_in_a_full_listing() {
    // In a longer journal it takes a `before`, as `pull` and `promote` give.
    let last_id = ulid::Ulid::max().to_string();
    for (count, arguments) in [(990, json!({})), (1010, json!({ "before": last_id }))] {
        let core = TestKernel::new();
        let planted: Vec<_> = (0..count).map(|n| core.plant(NOW, n, "indexed")).collect();
        core.set_index(&planted);
        let future = core.plant(NOW + 4000 * DAY, 0, "future");
        assert_eq!(
            ids(&core.list_all(arguments)),
            [planted, vec![future]].concat()
        );
    }
}

#[test]
fn meta_is_served_as_it_was_stored() {
    let core = TestKernel::new();
    let stored = "{\n  \"version\": 1,\n  \"generated_at\": \"t\",\n  \"source_rev\": \"r\",\n  \"content_hash\": \"h\",\n  \"more\": true\n}";
    core.kv.insert(keys::META, stored);
    let answer = core.call("get_meta", json!({}));
    assert_eq!(answer.text(), stored);
    assert_eq!(
        answer.0["structuredContent"],
        stored.parse::<Value>().unwrap()
    );
}
