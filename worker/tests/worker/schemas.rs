//! Replies against JSON Schemas: the tools' own, and the protocol's where a copy is at hand.

use std::io::Write;

use serde_json::{Value, json};

use crate::support::*;

fn calls() -> [(&'static str, Value); 7] {
    [
        ("get_context", json!({})),
        ("get_context", json!({ "section": "nowhere" })),
        ("list_sections", json!({})),
        ("get_meta", json!({})),
        (
            "append_journal",
            json!({ "server": "a", "note": "b", "tags": ["c"] }),
        ),
        (
            "list_journal",
            json!({ "since": "2026-01-01", "limit": 1, "before": "7".repeat(26) }),
        ),
        ("list_journal", json!({})),
    ]
}

/// Its journal is too large for one reply.
fn core() -> TestKernel {
    let core = TestKernel::new();
    for serial in 0..2 {
        core.plant(1_767_607_100_000, serial, &"x".repeat(600_000));
    }
    core
}

#[track_caller]
fn assert_valid(schema: &Value, instance: &Value, what: &str) {
    let validator = jsonschema::validator_for(schema).unwrap();
    let errors: Vec<_> = validator
        .iter_errors(instance)
        .map(|it| it.to_string())
        .collect();
    assert!(errors.is_empty(), "{what}: {errors:#?}");
}

#[test]
fn tools_keep_to_their_own_schemas() {
    let core = core();
    for (name, arguments) in calls() {
        let token = faithful_kv::calls::token_for(name);
        let (_, list) = core.exchange(rpc(token, MODERN, "tools/list", json!({})));
        let mut tools = list["result"]["tools"].as_array().unwrap().iter();
        let tool = tools
            .find(|it| it["name"] == format!("context_kernel_{name}"))
            .unwrap();
        assert_valid(&tool["inputSchema"], &arguments, name);
        assert_eq!(
            tool["annotations"]["readOnlyHint"],
            name != "append_journal"
        );

        let result = core.call(name, arguments).0;
        match tool.get("outputSchema") {
            Some(schema) => assert_valid(schema, &result["structuredContent"], name),
            None => assert_eq!(result.get("structuredContent"), None),
        }
    }
}

#[test]
fn replies_keep_to_the_protocols_schemas() {
    let folder = xtask::root().join("../shared/mcp-schema");
    if !folder.is_dir() {
        // Not `eprintln!`, which the test runner would swallow.
        let _ = writeln!(
            std::io::stderr(),
            "skipped: there are no schemas in {}",
            folder.display()
        );
        return;
    }
    let core = core();
    for revision in LEGACY.into_iter().chain([MODERN]) {
        let schema = std::fs::read(folder.join(format!("{revision}.json"))).unwrap();
        let schema: Value = serde_json::from_slice(&schema).unwrap();
        let check = |definition: &str, instance: &Value| {
            let section = if schema.get("$defs").is_some() {
                "$defs"
            } else {
                "definitions"
            };
            let mut schema = schema.clone();
            schema["$ref"] = format!("#/{section}/{definition}").into();
            assert_valid(&schema, instance, &format!("{revision} {definition}"));
        };
        let ask = |token, method, params| {
            let (_, reply) = core.exchange(rpc(token, revision, method, params));
            check("JSONRPCMessage", &reply);
            reply
        };

        let goals = json!({ "uri": "context-kernel://sections/goals" });
        for (method, params, definition) in [
            match revision {
                MODERN => ("server/discover", json!({}), "DiscoverResult"),
                _ => (
                    "initialize",
                    json!({ "protocolVersion": revision }),
                    "InitializeResult",
                ),
            },
            ("tools/list", json!({}), "ListToolsResult"),
            ("resources/list", json!({}), "ListResourcesResult"),
            (
                "resources/templates/list",
                json!({}),
                "ListResourceTemplatesResult",
            ),
            ("resources/read", goals, "ReadResourceResult"),
        ] {
            check(definition, &ask(READ_TOKEN, method, params)["result"]);
        }
        check(
            "ListToolsResult",
            &ask(WRITE_TOKEN, "tools/list", json!({}))["result"],
        );
        for (name, arguments) in calls() {
            let params = message(name, arguments)["params"].take();
            let reply = ask(faithful_kv::calls::token_for(name), "tools/call", params);
            check("CallToolResult", &reply["result"]);
        }
        assert!(ask(READ_TOKEN, "no/such", json!({}))["error"].is_object());

        // The older schemas have no form for an error whose id could not be read.
        if revision >= LEGACY[2] {
            let garbage = post(READ_TOKEN, "{").with("mcp-protocol-version", revision);
            check("JSONRPCErrorResponse", &core.exchange(garbage).1);
        }
        if revision == MODERN {
            let list = |revision| rpc(READ_TOKEN, revision, "tools/list", json!({}));
            check(
                "UnsupportedProtocolVersionError",
                &core.exchange(list("2099-01-01")).1,
            );
            check(
                "HeaderMismatchError",
                &core.exchange(list(MODERN).without("mcp-method")).1,
            );
        }
    }
}
