//! The read token's tools and resources.

use kernel_worker::keys;
use serde_json::{Value, json};

use crate::support::*;

#[test]
fn every_listed_section_is_served_with_its_hash() {
    let core = TestKernel::new();
    let hashes = SECTIONS.map(|(name, text)| json!({ "name": name, "hash": keys::hash(text) }));
    assert_eq!(core.call("list_sections", json!({})).json(), json!(hashes));
    for (name, text) in SECTIONS {
        assert_eq!(
            core.call("get_context", json!({ "section": name })).text(),
            text
        );
    }
    let full = core.call("get_context", json!({}));
    assert_eq!(
        core.call("get_meta", json!({})).json()["content_hash"],
        keys::hash(full.text())
    );
}

#[test]
fn an_unknown_section_is_refused_with_the_real_names() {
    let core = TestKernel::new();
    for name in [
        "Goals",
        "goals.md",
        " goals",
        "",
        "../x",
        "full",
        "a:b",
        "journal:index",
        "\0",
    ] {
        let answer = core.call("get_context", json!({ "section": name }));
        assert!(
            answer.refusal().contains(r#""café", "empty", "goals""#),
            "{name:?}"
        );
    }
}

#[test]
fn a_name_is_found_in_any_normal_form() {
    let core = TestKernel::new();
    let (composed, decomposed) = ("é".repeat(100), "e\u{301}".repeat(100));
    core.kv.publish(&[
        ("café", "short"),
        (&composed, "long"),
        ("nai\u{308}ve", "stored decomposed"),
    ]);
    for (name, text) in [
        ("cafe\u{301}", "short"),
        (&decomposed, "long"),
        ("naïve", "stored decomposed"),
    ] {
        assert_eq!(
            core.call("get_context", json!({ "section": name })).text(),
            text
        );
    }
}

#[test]
fn a_typo_is_refused_with_the_arguments_that_exist() {
    let core = TestKernel::new();
    let typo = core.call("get_context", json!({ "sectoin": "goals" }));
    assert!(typo.refusal().contains(r#""sectoin""#) && typo.refusal().contains("only: section"));
    assert!(
        core.call("get_meta", json!({ "x": 1 }))
            .refusal()
            .contains("no arguments")
    );
    assert!(
        core.call("get_context", json!({ "section": 7 }))
            .refusal()
            .contains("a string")
    );
    let long = core.call("get_context", json!({ "section": "x".repeat(201) }));
    assert!(long.refusal().contains("200 bytes"));
    assert_eq!(core.kv.operations(), []);
}

#[test]
fn an_unseeded_namespace_says_to_push() {
    let core = TestKernel::new();
    core.kv
        .contents()
        .keys()
        .for_each(|key| drop(core.kv.remove(key)));
    for (tool, arguments) in [
        ("get_context", json!({})),
        ("get_context", json!({ "section": "goals" })),
        ("list_sections", json!({})),
        ("get_meta", json!({})),
    ] {
        assert!(
            core.call(tool, arguments)
                .refusal()
                .contains("context-kernel push"),
            "{tool}"
        );
    }
    core.kv.insert(keys::META, "{");
    assert!(
        core.call("get_meta", json!({}))
            .refusal()
            .contains("damaged")
    );
}

#[test]
fn many_sections_cost_one_read_a_hundred() {
    for (count, operations) in [(100, 2), (1234, 15)] {
        let core = TestKernel::new();
        let names: Vec<String> = (0..count).map(|n| format!("s{n}")).collect();
        core.kv.publish(
            &names
                .iter()
                .map(|name| (&**name, &**name))
                .collect::<Vec<_>>(),
        );
        let listed = core.call("list_sections", json!({})).json();
        let listed = listed.as_array().unwrap();
        assert_eq!(
            (listed.len(), core.kv.operations().len()),
            (count, operations)
        );
        assert!(
            listed
                .iter()
                .all(|it| it["hash"] == keys::hash(it["name"].as_str().unwrap()))
        );
    }
}

#[test]
fn each_section_is_a_resource_for_the_read_token_alone() {
    let core = TestKernel::new();
    let ask = |token, method, params: Value| core.exchange(rpc(token, MODERN, method, params)).1;
    let list = ask(READ_TOKEN, "resources/list", json!({}));
    let resources = list["result"]["resources"].as_array().unwrap();
    assert_eq!(resources.len(), SECTIONS.len());
    assert_eq!(resources[0]["uri"], "context-kernel://sections/caf%C3%A9");
    for (resource, (name, text)) in resources.iter().zip(SECTIONS) {
        let read = ask(
            READ_TOKEN,
            "resources/read",
            json!({ "uri": resource["uri"] }),
        );
        assert_eq!(resource["name"], name);
        assert_eq!(read["result"]["contents"][0]["text"], text);
    }

    core.kv.take_operations();
    assert_eq!(
        ask(WRITE_TOKEN, "resources/list", json!({}))["result"]["resources"],
        json!([])
    );
    let read = ask(
        WRITE_TOKEN,
        "resources/read",
        json!({ "uri": resources[0]["uri"] }),
    );
    assert_eq!(read["error"]["code"], -32602);
    assert_eq!(core.kv.operations(), []);
}
