use serde_json::{Value, json};

use super::*;
use crate::config::UserFile;

fn parse(text: &str) -> Result<Snapshot, String> {
    let file = UserFile::decode("s.json", text.as_bytes()).unwrap();
    Snapshot::parse(&file).map_err(|error| error.to_string())
}

fn server() -> Value {
    let view = json!({
        "capabilities": {"tools": {"listChanged": false}, "resources": {"subscribe": true}, "experimental": {}},
        "tools": {
            "search": {
                "description": "Finds notes.",
                "inputSchema": {"type": "object", "properties": {"query": {"type": "string"}}},
                "outputSchema": {"type": "object", "properties": {"total": {"type": "integer"}}},
                "annotations": {"readOnlyHint": true}
            },
            "purge": {"inputSchema": {"type": "object"}}
        },
        "resources": {"notes://index": {"name": "index", "mimeType": "text/markdown"}},
        "resource_templates": {"notes://{id}": {"name": "note"}, "notes://find{?q}": {"name": "find"}},
        "prompts": {"review": {"arguments": [{"name": "id", "required": true}, {"name": "tone"}]}}
    });
    json!({"schema": 1, "revisions": ["2025-06-18", "2025-11-25"], "listed_on": "2025-11-25", "read": view, "write": view})
}

/// The changes after `edit` is made to what both tokens see.
fn after(edit: impl Fn(&mut Value)) -> changes::Changes {
    let mut new = server();
    edit(&mut new["read"]);
    edit(&mut new["write"]);
    between(&server(), &new)
}

fn between(old: &Value, new: &Value) -> changes::Changes {
    compare(
        &parse(&old.to_string()).unwrap(),
        &parse(&new.to_string()).unwrap(),
    )
}

fn plain(changes: &changes::Changes) -> String {
    anstream::adapter::strip_str(&changes.to_styled_text()).to_string()
}

#[test]
fn each_change_is_sorted_and_described() {
    let edits = [
        ("/tools", json!({"fresh": {}})),
        ("/tools/search/description", json!("Finds.")),
        (
            "/tools/search/inputSchema/properties/query",
            json!({"type": "string", "maxLength": 9}),
        ),
        (
            "/tools/search/outputSchema/properties/total/type",
            json!(["integer", "null"]),
        ),
        ("/tools/search/outputSchema", json!(null)),
        ("/tools/search/annotations", json!({"openWorldHint": false})),
        (
            "/tools/purge",
            json!({"inputSchema": {"type": "object"}, "outputSchema": {}, "annotations": {"idempotentHint": true}}),
        ),
        (
            "/tools/purge",
            json!({"inputSchema": {"type": "object"}, "execution": {"taskSupport": "required"}}),
        ),
        (
            "/tools/purge",
            json!({"inputSchema": {"type": "object"}, "_meta": {"ui": 1}}),
        ),
        ("/resources", json!({})),
        (
            "/resources/notes:~1~1index/mimeType",
            json!("application/json"),
        ),
        (
            "/resource_templates",
            json!({"notes://{note_id}": {"name": "note"}, "notes://find{?query}": {"name": "find"}}),
        ),
        ("/prompts", json!({})),
        (
            "/prompts/review/arguments",
            json!([{"name": "id"}, {"name": "tone", "required": true}]),
        ),
        (
            "/prompts/review/arguments",
            json!([{"name": "id", "required": true}, {"name": "style"}]),
        ),
        ("/prompts/review/arguments", json!("id")),
        (
            "/capabilities",
            json!({"tools": {"listChanged": true}, "resources": {}}),
        ),
    ];
    let reports = edits.map(|(pointer, value)| {
        let changes = after(|view| *view.pointer_mut(pointer).unwrap() = value.clone());
        let lines = changes
            .list
            .iter()
            .map(|change| format!("  {:?}, {}: {change}\n", change.impact, change.subject));
        format!("{pointer}\n{}", lines.collect::<String>())
    });
    insta::assert_snapshot!(reports.concat());
}

#[test]
fn a_member_of_the_wrong_json_type_is_breaking() {
    let impacts = |pointer: &str, value: &Value| {
        let changes = after(|view| *view.pointer_mut(pointer).unwrap() = value.clone());
        changes.list.iter().map(|it| it.impact).collect::<Vec<_>>()
    };
    let values = json!([null, true, 7, "{}", [], {}]);
    let members = [
        ("/tools/purge/inputSchema", 0..6),
        ("/tools/search/outputSchema", 0..5),
        ("/tools/search/annotations", 1..5),
        ("/tools/search/description", 4..6),
        ("/prompts/review/arguments", 1..4),
        ("/resources/notes:~1~1index/name", 0..3),
    ];
    for (pointer, wrong) in members {
        for value in &values.as_array().unwrap()[wrong] {
            let expected = [changes::Impact::Breaking];
            assert_eq!(impacts(pointer, value), expected, "{pointer}: {value}");
        }
    }

    let mut absent = server();
    absent["read"]["tools"]["purge"] = json!({});
    assert!(plain(&between(&server(), &absent)).contains("inputSchema is now null or absent"));
    assert!(between(&absent, &server()).are_compatible());
}

#[test]
fn defaults_spelt_out_are_no_change() {
    let changes = after(|view| {
        view["capabilities"] =
            json!({"tools": {}, "resources": {"subscribe": true, "listChanged": false}});
        view["tools"]["search"]["annotations"]["destructiveHint"] = false.into();
        view["tools"]["purge"] = json!({
            "inputSchema": {"type": "object", "properties": {}}, "title": null, "_meta": {},
            "annotations": {"readOnlyHint": false, "openWorldHint": true}, "execution": {"taskSupport": "forbidden"}
        });
        view["resources"]["notes://index"]["mimeType"] = "text/Markdown; charset=UTF-8".into();
        view["prompts"]["review"]["arguments"] =
            json!([{"name": "tone", "required": false}, {"name": "id", "required": true}]);
    });
    assert_eq!(plain(&changes), "no changes\n");
}

#[test]
fn each_token_is_compared_with_itself() {
    let mut new = server();
    new["revisions"] = json!(["2025-11-25", "2026-07-28"]);
    new["read"]["tools"]["\u{1b}[2J`<b>"] = new["read"]["tools"]
        .as_object_mut()
        .unwrap()
        .remove("purge")
        .unwrap();
    new["write"]["tools"]["purge"]["_meta"] = json!({"ui": 1});
    let changes = between(&server(), &new);
    insta::assert_snapshot!("text", plain(&changes));
    insta::assert_snapshot!("markdown", changes.to_markdown());

    let mut without_write_token = server();
    without_write_token.as_object_mut().unwrap().remove("write");
    let changes = between(&server(), &without_write_token);
    assert!(!changes.are_compatible() && plain(&changes).contains("Set MCP_WRITE_TOKEN"));
}

#[test]
fn other_files_are_not_taken_for_an_empty_server() {
    let good = format!("{:#}", server());
    for (text, complaint) in [
        ("", "not a snapshot"),
        ("{}", "not a snapshot"),
        (r#"{"schema": 1, "cases": []}"#, "not a snapshot"),
        (
            r#"{"schema": 1, "revisions": [], "listed_on": ""}"#,
            "not a snapshot",
        ),
        (r#"{"schema": 2, "more": 1}"#, "version 1, not 2"),
        (&good[..good.len() / 2], "EOF"),
        (
            &good.replace("\"prompts\"", "\"promts\""),
            "The nearest is `prompts`",
        ),
    ] {
        assert!(
            parse(text).unwrap_err().contains(complaint),
            "{:?}",
            parse(text)
        );
    }
    let snapshot = parse(&good).unwrap();
    assert_eq!(parse(&snapshot.to_json()).unwrap(), snapshot);
}
