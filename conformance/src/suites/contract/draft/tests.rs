use serde_json::{Value, json};

use super::*;
use crate::config::Contract;

/// Takes each argument's name and schema. A name that ends in `?` is optional.
fn object(members: Value) -> Value {
    let members = members.as_object().unwrap();
    let required: Vec<_> = members.keys().filter(|name| !name.ends_with('?')).collect();
    let properties = members.iter().map(|(name, schema)| {
        let schema = if schema.is_string() {
            json!({"type": schema})
        } else {
            schema.clone()
        };
        (name.trim_end_matches('?'), schema)
    });
    json!({"type": "object", "required": required, "properties": properties.collect::<Value>()})
}

fn array(items: Value) -> Value {
    json!({"type": "array", "items": items})
}

/// The draft less its preamble, which has to load however many of its lines are uncommented once.
fn draft_of(tools: &[(&str, Value, Value)]) -> String {
    let tool = |(name, input, output): &(&str, Value, Value)| {
        let output = output.is_object().then(|| object(output.clone()));
        Tool::new(
            &json!({"name": name, "inputSchema": object(input.clone()), "outputSchema": output}),
        )
    };
    let text = render(
        &tools.iter().filter_map(tool).collect::<Vec<_>>(),
        false,
        &Scrubber::default(),
    );
    let file = tempfile::NamedTempFile::new().unwrap();
    for version in [text.clone(), text.replace("\n# ", "\n")] {
        std::fs::write(&file, &version).unwrap();
        Contract::load(file.path()).unwrap_or_else(|error| panic!("{error}\n{version}"));
    }
    text.split_once("version = 1\n").unwrap().1.to_owned()
}

#[test]
fn tools_that_take_arrays_and_a_chosen_key_are_an_entity() {
    let texts = || array(json!({"type": "string"}));
    let plants = || {
        array(object(
            json!({"name": "string", "kind": "string", "notes": texts()}),
        ))
    };
    let draft = draft_of(&[
        (
            "add_waterings",
            json!({"waterings": array(object(json!({"plantName": "string", "by": "string"})))}),
            json!(null),
        ),
        (
            "create_plants",
            json!({"plants": plants()}),
            json!({"plants": plants()}),
        ),
        ("delete_plants", json!({"plantNames": texts()}), json!(null)),
        (
            "delete_waterings",
            json!({"plantName": "string", "day": "string"}),
            json!(null),
        ),
        (
            "open_beds",
            json!({"names": texts()}),
            json!({"plants": plants()}),
        ),
        ("read_garden", json!({}), json!({"plants": plants()})),
        (
            "search_beds",
            json!({"query": "string"}),
            json!({"plants": plants()}),
        ),
    ]);
    insta::assert_snapshot!(draft);
}

#[test]
fn tools_with_no_output_schema_get_no_paths_and_say_so() {
    let status = json!({"enum": ["open", "done"]});
    let draft = draft_of(&[
        (
            "createTask",
            json!({"title": "string", "details?": "string", "status": status}),
            json!(null),
        ),
        ("create_table", json!({"query": "string"}), json!(null)),
        ("deleteTask", json!({"taskId": "integer"}), json!(null)),
        ("getTask", json!({"taskId": "integer"}), json!(null)),
        (
            "get_or_create_user",
            json!({"email": "string"}),
            json!(null),
        ),
        ("get_user", json!({"user_id": "integer"}), json!(null)),
        (
            "listTasks",
            json!({"cursor?": "string", "status?": status}),
            json!(null),
        ),
        ("list_tables", json!({}), json!(null)),
        (
            "updateTask",
            json!({"taskId": "integer", "title?": "string", "details?": "string"}),
            json!(null),
        ),
    ]);
    insta::assert_snapshot!(draft);
}

#[test]
fn a_setter_is_no_append_and_no_argument_of_a_read_is_guessed() {
    let text = || json!({"text": "string"});
    let draft = draft_of(&[
        ("add_settings", text(), json!(null)),
        ("list_settings", json!({}), json!(null)),
        ("save_plan", text(), json!(null)),
        ("list_plans", json!({}), json!(null)),
        ("search_plans", json!({"query": "string"}), json!(null)),
        (
            "read_about",
            json!({}),
            json!({"content": "string", "sha256": "string"}),
        ),
    ]);
    let tables = Vec::from_iter(draft.lines().filter(|line| line.contains("# [")));
    assert_eq!(tables, ["# [read.read_about]"]);
    assert!(draft.contains(r#"## hash = { field = "sha256", of = "content" }"#));
}

#[test]
fn any_name_or_schema_gives_a_draft_that_loads() {
    let odd = "a\"b\n[c]\u{7f}\u{2028}{d}";
    let circular = json!({"$ref": "#"});
    draft_of(&[
        (odd, json!({odd: "string"}), json!(null)),
        (
            &format!("list_{odd}"),
            json!({}),
            json!({odd: array(circular.clone())}),
        ),
        (
            &format!("add_{odd}"),
            json!({odd: "string", "self": circular}),
            json!(null),
        ),
        (
            "get_long",
            json!({"mode": {"default": "x".repeat(900)}}),
            json!(null),
        ),
        ("get_wide", json!({"n": {"default": u64::MAX}}), json!(null)),
        ("get_odd", json!({"mode": {"default": odd}}), json!(null)),
        ("create_x", json!({"id": "string"}), json!(null)),
        ("get_x", json!({"id": "string"}), json!(null)),
    ]);
}
