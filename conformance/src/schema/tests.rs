use serde_json::{Value, json};

use super::*;

const MARKER: &str = "mcp-conform-8f3a12-1000x";

fn make(schema: &Value, style: Style, seed: u64) -> Value {
    Maker::new(style, seed, MARKER).value(&Node::new(schema))
}

#[test]
fn every_style_keeps_within_the_schema_and_is_marked_where_there_is_room() {
    let with_room = json!([
        {},
        {"type": "string", "minLength": 60, "maxLength": 64},
        {"type": "string", "maxLength": 27},
        {"type": "string", "maxLength": 14},
        {"type": "string", "pattern": "^[A-Z_0-9]+$"},
        {"type": "string", "pattern": "^[^\\n]*$"},
        {"type": "string", "format": "uri"},
        {"type": "string", "format": "email", "pattern": "^(?!\\.)[a-z0-9]+@"},
        {"anyOf": [{"type": "null"}, {"$ref": "#/$defs/a%20b"}], "$defs": {"a b": {"type": "array", "maxItems": 1, "items": {"maxLength": 30}}}},
        {"type": "object", "required": ["a", "b"], "properties": {"a": {"type": "string"}, "b": {"const": 1}},
         "allOf": [{"if": {"properties": {"b": {"const": 1}}}, "then": {"required": ["c"], "properties": {"a": {"maxLength": 30}, "c": {"type": "integer"}}}}]},
        {"type": "object", "minProperties": 2, "propertyNames": {"pattern": "^[a-z0-9]+$"}, "additionalProperties": {"type": "integer"}},
        {"type": "array", "prefixItems": [{"type": "string"}, {"type": "boolean"}], "items": false},
        {"required": ["name", "children"], "properties": {"name": {"type": "string"}, "children": {"type": "array", "items": {"$ref": "#"}}}},
    ]);
    let without_room = json!([
        {"type": "string", "maxLength": 3},
        {"type": "string", "pattern": "^#\\d{3}-[a-f]+$"},
        {"type": "string", "format": "date-time"},
        {"type": "string", "format": "uuid"},
        {"type": "integer", "exclusiveMinimum": 0, "maximum": 5},
        {"type": "integer", "maximum": -7, "multipleOf": 5},
        {"type": "number", "minimum": 0, "exclusiveMaximum": 1},
        {"type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 0.01},
        {"type": "number", "maximum": 0.5, "multipleOf": 0.01},
        {"allOf": [{"type": "number", "minimum": 3}, {"type": "integer", "maximum": 4}]},
        {"oneOf": [{"const": "a"}, {"const": "b"}]},
        {"type": "array", "minItems": 3, "uniqueItems": true, "items": {"enum": [1, 2, 3]}},
        {"type": "array", "items": {"type": "integer"}, "contains": {"const": -4}},
        {"type": "object", "required": ["a"], "properties": {"a": {"type": "boolean"}}, "dependentRequired": {"a": ["b"]}, "additionalProperties": {"type": "integer"}},
    ]);
    for (schemas, has_room) in [(with_room, true), (without_room, false)] {
        for root in schemas.as_array().unwrap() {
            let schema = Schema::compile(root).unwrap();
            let styles = [Style::Usual, Style::Key, Style::Plain, Style::Everything];
            for (style, seed) in styles.into_iter().chain(Style::HARD).cycle().zip(0..27) {
                let value = make(root, style, seed);
                assert!(schema.allows(&value), "{root} {style:?} {value}");
                assert_eq!(
                    has_marker(&value.to_string(), MARKER),
                    has_room,
                    "{root} {value}"
                );
            }
        }
    }
}

#[test]
fn a_long_text_reaches_its_limit_or_four_kibibytes() {
    let length = |schema| make(&schema, Style::Long, 0).as_str().unwrap().len();
    assert_eq!(length(json!({"maxLength": 200})), 200);
    assert_eq!(length(json!({"type": "string"})), 4096);
    assert_eq!(length(json!({"maxLength": u64::MAX})), 65_536);
}

#[test]
fn a_usual_value_has_the_required_members_as_the_schema_suggests_them() {
    let schema = json!({"required": ["a", "b", "c", "d", "e"], "properties": {
        "a": {"type": "integer", "default": 20},
        "b": {"type": "string", "default": null, "examples": ["Oslo"]},
        "c": {"enum": ["first", "second"]},
        "d": {"type": "integer", "default": 0, "minimum": 5},
        "e": {"type": "array", "items": {"type": "boolean"}},
        "f": {"type": "string"},
    }});
    let expected = json!({"a": 20, "b": "Oslo", "c": "first", "d": 5, "e": [false]});
    assert_eq!(make(&schema, Style::Usual, 0), expected);
}

#[test]
fn the_last_free_value_is_found() {
    let schema = json!({"type": "integer", "minimum": 1, "maximum": 900});
    let (node, mut maker) = (Node::new(&schema), Maker::new(Style::Key, 0, MARKER));
    assert_eq!(maker.find(&node, |it| it == 417), Some(json!(417)));
    assert_eq!(maker.find(&node, |it| it == 901), None);
}

fn invalid(schema: &Value, sample: &Value) -> Vec<Invalid> {
    Schema::compile(schema)
        .unwrap()
        .invalid(sample, &[], MARKER)
}

#[test]
fn each_keyword_is_broken_at_each_depth() {
    let schema = json!({
        "type": "object",
        "required": ["title"],
        "additionalProperties": false,
        "$defs": {"place": {"type": "object", "required": ["city"], "properties": {"city": {"enum": ["a"]}}}},
        "allOf": [{"if": {"required": ["stars"], "properties": {"stars": {"const": 4}}}, "then": {"required": ["place"]}}],
        "dependentRequired": {"link": ["stars"]},
        "properties": {
            "title": {"type": "string", "minLength": 1, "maxLength": 40, "pattern": "^[a-z0-9 -]*$"},
            "stars": {"type": "integer", "minimum": 1, "exclusiveMaximum": 6, "multipleOf": 2},
            "tags": {"anyOf": [{"type": "array", "maxItems": 2, "uniqueItems": true, "items": {"type": "string"}}, {"type": "null"}]},
            "place": {"$ref": "#/$defs/place"},
            "link": {"type": "string", "format": "uri"},
            "scores": {"type": "object", "propertyNames": {"maxLength": 30}, "additionalProperties": {"type": "number", "maximum": 1}},
            "pair": {"type": "array", "prefixItems": [{"const": true}, {"type": "number", "not": {"const": 0}}], "items": false},
            "shape": {"oneOf": [
                {"type": "object", "required": ["kind"], "properties": {"kind": {"const": "dot"}}},
                {"type": "object", "required": ["kind"], "properties": {"kind": {"const": "ring"}, "radius": {"type": "number", "minimum": 0}}},
            ]},
            "anything": {},
        },
    });
    let lines = invalid(&schema, &json!({"title": MARKER}))
        .into_iter()
        .map(|it| {
            let note = if it.may_be_accepted {
                ", may be accepted"
            } else {
                ""
            };
            format!("{}{note}: {}\n", it.description, it.value).replace(MARKER, "M")
        });
    insta::assert_snapshot!(String::from_iter(lines));
}

#[test]
fn what_may_be_accepted_never_takes_another_branch_than_the_sample() {
    let action = |kind| {
        json!({"type": "object", "additionalProperties": false, "required": ["kind"], "properties": {
            "kind": {"const": kind}, "text": {"type": "string"}, "at": {"type": "string", "format": "date"},
        }})
    };
    let schema = json!({"type": "object", "properties": {"action": {"oneOf": [action("clear"), action("add")]}}});
    let inputs = invalid(&schema, &json!({"action": {"kind": "add"}}));
    let lenient = inputs.iter().filter(|it| it.may_be_accepted);
    assert_eq!(
        Vec::from_iter(lenient.map(|it| &it.value["action"]["kind"])),
        ["add"; 3]
    );
}

#[test]
fn a_schema_that_refers_to_itself_or_has_huge_bounds_ends() {
    let schema = json!({"type": "object", "properties": {
        "a": {"type": "array", "items": {"$ref": "#/properties/a"}, "maxItems": u64::MAX},
        "b": {"type": "string", "maxLength": u64::MAX, "minLength": u64::MAX},
        "c": {"type": "array", "minItems": u64::MAX, "items": {"$ref": "#/properties/c"}},
    }});
    assert!((3..20).contains(&invalid(&schema, &json!({})).len()));
    assert!(make(&schema, Style::Everything, 0).to_string().len() < 2 << 20);
}
