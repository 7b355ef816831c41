//! What holds for any input. The store records every operation, so "never reached KV" is exact.

use faithful_kv::calls::{Answer, token_for};
use faithful_kv::{Operation, SeededHost};
use kernel_worker::keys;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use crate::support::*;

const TOOLS: [&str; 5] = [
    "get_context",
    "list_sections",
    "get_meta",
    "append_journal",
    "list_journal",
];
const ARGUMENTS: [&str; 8] = [
    "section", "server", "note", "tags", "since", "limit", "before", "other",
];
const METHODS: [&str; 7] = [
    "initialize",
    "ping",
    "server/discover",
    "tools/list",
    "tools/call",
    "resources/list",
    "resources/read",
];

fn any_json() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        any::<f64>().prop_map(Value::from),
        ".{0,12}".prop_map(Value::from),
        select(&["goals", "5", "[\"a\"]", "2026-01-05", ""][..]).prop_map(Value::from),
    ];
    leaf.prop_recursive(2, 8, 3, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
            prop::collection::vec((select(&ARGUMENTS[..]), inner), 0..3).prop_map(Value::from_iter),
        ]
    })
}

/// A tool, and arguments that start out valid and have up to two of them replaced.
fn any_call() -> impl Strategy<Value = (&'static str, Value)> {
    let changes = prop::collection::vec((select(&ARGUMENTS[..]), any_json()), 0..3);
    (select(&TOOLS[..]), changes).prop_map(|(tool, changes)| {
        let mut arguments = match tool {
            "append_journal" => json!({ "server": "s", "note": "n" }),
            _ => json!({}),
        };
        changes
            .into_iter()
            .for_each(|(name, value)| arguments[name] = value);
        (tool, arguments)
    })
}

/// An append with exactly one fault.
fn invalid_append() -> impl Strategy<Value = Value> {
    let not_text = || any_json().prop_filter("text", |it| !it.is_string());
    let blank =
        "[ \t\r\n\u{a0}\u{200b}-\u{200d}\u{2060}\u{3000}\u{feff}]{0,5}".prop_map(Value::from);
    let required = || select(&["server", "note"][..]);
    let fault = prop_oneof![
        (required(), not_text()),
        (required(), blank),
        (
            Just("tags"),
            not_text().prop_map(|tag| json!(["fine", tag]))
        ),
        (
            Just("tags"),
            prop_oneof![Just(json!("a,b")), Just(json!({})), Just(json!(7))]
        ),
        (
            Just("tags"),
            (33..50usize).prop_map(|count| json!(vec!["t"; count]))
        ),
        (Just("tags"), ".{101,110}".prop_map(|tag| json!([tag]))),
        (Just("server"), "\\w{201,210}".prop_map(Value::from)),
        (
            Just("note"),
            (65_537..66_000usize).prop_map(|size| "x".repeat(size).into())
        ),
        (select(&["id", "timestamp", "key", "Note"][..]), any_json()),
    ];
    fault.prop_map(|(name, value)| {
        let mut arguments = json!({ "server": "s", "note": "n" });
        arguments[name] = value;
        arguments
    })
}

fn wrong_token() -> impl Strategy<Value = String> {
    let real = select(&[READ_TOKEN, WRITE_TOKEN][..]);
    prop_oneof![
        "[ -~]{0,30}",
        (real.clone(), any::<Index>()).prop_map(|(it, cut)| it[..cut.index(it.len())].to_owned()),
        (real.clone(), "[!-~]{1,3}").prop_map(|(it, more)| format!("{it}{more}")),
        real.prop_map(str::to_uppercase),
    ]
}

/// Milliseconds ago, on any scale from one to a year.
fn age() -> impl Strategy<Value = u64> {
    (0..35u32, any::<u64>()).prop_map(|(bits, noise)| noise % (1 << bits))
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 400,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_wrong_token_never_reaches_kv(
        token in wrong_token(),
        (tool, arguments) in any_call(),
        method in select(&["POST", "GET", "DELETE", "OPTIONS"][..]),
    ) {
        let core = TestKernel::new();
        prop_assert_eq!(core.send(post(&token, message(tool, arguments)).by(method)).status(), 401);
        prop_assert_eq!(core.kv.operations(), []);
    }

    #[test]
    fn the_other_token_never_reaches_kv((tool, arguments) in any_call()) {
        let core = TestKernel::new();
        let other = if token_for(tool) == READ_TOKEN { WRITE_TOKEN } else { READ_TOKEN };
        let answer = Answer::new(core.send(post(other, message(tool, arguments))).body());
        prop_assert!(answer.refusal().contains("_TOKEN"));
        prop_assert_eq!(core.kv.operations(), []);
    }

    #[test]
    fn an_invalid_append_never_reaches_kv(arguments in invalid_append()) {
        let core = TestKernel::new();
        prop_assert!(core.call("append_journal", arguments).is_refusal());
        prop_assert_eq!(core.kv.operations(), []);
        // The control: this store does notice an append.
        core.append("valid");
        prop_assert_eq!(core.kv.operations().len(), 3);
    }

    #[test]
    fn a_call_keeps_to_its_own_keys_and_only_an_accepted_append_writes((tool, arguments) in any_call()) {
        let core = TestKernel::new();
        let appended = !core.call(tool, arguments).is_refusal() && tool == "append_journal";
        for operation in core.kv.operations() {
            prop_assert!(appended || !matches!(operation, Operation::Put(_)));
            let touched = match operation {
                Operation::Get(key) | Operation::List(key) | Operation::Put(key) => vec![key],
                Operation::GetMany(keys) => keys,
            };
            for key in touched {
                prop_assert_eq!(key.starts_with(keys::JOURNAL_PREFIX), tool.ends_with("_journal"));
            }
        }
    }

    #[test]
    fn a_note_is_listed_exactly_as_it_was_sent(
        server in "[a-z].{0,20}",
        note in "(?s).{0,60}[a-z]",
        tags in prop::collection::vec("(?s).{0,10}", 0..4),
    ) {
        let core = TestKernel::new();
        let id = core.call("append_journal", json!({ "server": server, "note": note, "tags": tags })).id();
        let entry = core.list_all(json!({})).remove(0);
        prop_assert_eq!((entry.id, entry.server, entry.note, entry.tags), (id, server, note, tags));
    }

    #[test]
    fn any_request_is_answered_under_its_id(
        revision in select(&[LEGACY[0], LEGACY[2], MODERN, "2099-01-01"][..]),
        method in select(&METHODS[..]),
        member in select(&["name", "uri", "arguments", "cursor", "protocolVersion", "_meta"][..]),
        value in any_json(),
        id in prop_oneof![any::<i64>().prop_map(Value::from), ".{0,8}".prop_map(Value::from)],
    ) {
        let request = rpc(READ_TOKEN, revision, method, message("get_context", json!({}))["params"].take());
        let (status, reply) = TestKernel::new().exchange(request.edit(|it| {
            it["id"] = id.clone();
            it["params"][member] = value;
        }));
        prop_assert!(matches!(status, 200 | 400 | 404));
        prop_assert_eq!((&reply["jsonrpc"], &reply["id"]), (&json!("2.0"), &id));
        prop_assert_ne!(reply["result"].is_object(), reply["error"]["code"].is_i64());
    }

    #[test]
    fn a_damaged_request_is_either_taken_or_leaves_no_trace(
        damage in prop::collection::vec((any::<Index>(), any::<u8>()), 1..4),
        header in select(&["origin", "mcp-protocol-version", "mcp-name", "content-length", "x"][..]),
        value in prop::option::weighted(0.3, "[ -~é]{0,20}"),
    ) {
        let core = TestKernel::new();
        let mut request = post(WRITE_TOKEN, message("append_journal", json!({ "server": "s", "note": "x".repeat(60) })));
        damage.into_iter().for_each(|(at, byte)| *at.get_mut(request.body_mut()) = byte);
        if let Some(value) = value {
            request = request.with(header, &value);
        }
        let (status, reply) = core.exchange(request);
        prop_assert!(status < 500);
        prop_assert_eq!(reply["result"]["isError"] == false, !core.kv.operations().is_empty());
    }

    #[test]
    fn a_listing_is_right_whatever_the_index_says(
        // Each has an age, and may be stored, indexed or both.
        notes in prop::collection::vec((age(), prop::bool::weighted(0.8), prop::bool::weighted(0.7)), 1..40),
        sorted in prop::bool::weighted(0.7),
        torn_at in prop::option::weighted(0.2, any::<Index>()),
        since in prop::option::of(age()),
        before in prop::option::of(any::<Index>()),
        limit in prop::option::weighted(0.8, 0..12usize),
    ) {
        let core = TestKernel::new();
        let (mut stored, mut index, mut all) = (Vec::new(), Vec::new(), Vec::new());
        for (serial, (age, is_stored, is_indexed)) in notes.into_iter().enumerate() {
            let (id, value) = stored_entry(SeededHost::START_MS - age, serial, "note");
            if is_stored {
                core.kv.insert(keys::journal_key(&id), value);
                stored.push((id.clone(), age));
            }
            index.extend(is_indexed.then(|| id.clone()));
            all.push(id);
        }
        if sorted {
            index.sort();
        }
        let mut index = json!(index).to_string();
        index.truncate(torn_at.map_or(index.len(), |at| at.index(index.len())));
        core.kv.insert(keys::JOURNAL_INDEX, index);

        let before = before.map(|at| at.get(&all));
        stored.retain(|(id, age)| before.is_none_or(|it| id < it) && since.is_none_or(|it| *age <= it));
        stored.sort();
        let skipped = stored.len().saturating_sub(limit.unwrap_or(usize::MAX));
        let expected: Vec<_> = stored.into_iter().skip(skipped).map(|(id, _)| id).collect();

        let time = |age| jiff::Timestamp::from_millisecond((SeededHost::START_MS - age) as i64);
        let since = since.map(|age| time(age).unwrap().to_string());
        let answer = core.call("list_journal", json!({ "since": since, "before": before, "limit": limit }));
        prop_assert_eq!(ids(&answer.entries()), expected);
    }
}
