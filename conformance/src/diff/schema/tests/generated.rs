//! The comparison against a real validator, on generated schemas.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::{Breaking, Compatible, Input, Output, compare, worst};

fn limit() -> impl Strategy<Value = Value> {
    select(vec![
        json!({}),
        json!({"type": "string"}),
        json!({"type": "integer"}),
        json!({"type": "number"}),
        json!({"type": ["string", "null"]}),
        json!({"type": ["array", "boolean"]}),
        json!({"enum": ["a", "bb", 1]}),
        json!({"enum": [1, 2, null, [1]]}),
        json!({"const": true}),
        json!({"minimum": 1}),
        json!({"exclusiveMinimum": 1}),
        json!({"minimum": 0, "maximum": 2}),
        json!({"multipleOf": 2}),
        json!({"minLength": 1}),
        json!({"maxLength": 1}),
        json!({"pattern": "^a"}),
        json!({"pattern": "^[ab]?$"}),
        json!({"minItems": 1}),
        json!({"maxItems": 1}),
        json!({"uniqueItems": true}),
        json!({"required": ["a"]}),
        json!({"maxProperties": 1}),
    ])
}

/// Every object declares `a` and `b`, since the comparison supposes that nothing else is sent.
fn schema() -> impl Strategy<Value = Value> {
    limit().prop_recursive(3, 8, 2, |inner| {
        (0..8, inner.clone(), inner).prop_map(|(form, one, other)| match form {
            0 | 1 => json!({"allOf": [one, other]}),
            2 => json!({"anyOf": [one, other]}),
            3 => json!({"oneOf": [one, other]}),
            4 => json!({"not": one}),
            5 => json!({"prefixItems": [one], "items": other}),
            6 => json!({"type": "array", "items": one}),
            _ => json!({"properties": {"a": one, "b": other}}),
        })
    })
}

fn instances() -> Vec<Value> {
    let scalars = json!([
        null,
        true,
        false,
        -1,
        0,
        1,
        1.5,
        2,
        3,
        4,
        "",
        "a",
        "b",
        "bb",
        "ab",
        [],
        {}
    ]);
    let scalars = scalars.as_array().unwrap();
    let nested = scalars.iter().flat_map(|it| {
        [
            json!([it]),
            json!([it, it]),
            json!([1, it]),
            json!({"a": it}),
            json!({"b": it}),
            json!({"a": 1, "b": it}),
        ]
    });
    nested.chain(scalars.clone()).collect()
}

fn argument(schema: Value) -> Value {
    json!({"type": "object", "properties": {"x": {"allOf": [schema], "properties": {"a": {}, "b": {}}}}})
}

/// Replaces one subschema, so that the two are near enough for a wrong "compatible".
fn edited(schema: &Value, place: Index, replacement: &Value) -> Value {
    let places = [
        "",
        "/allOf/0",
        "/allOf/1",
        "/anyOf/0",
        "/anyOf/1/allOf/0",
        "/oneOf/0",
        "/oneOf/1",
        "/not",
        "/items",
        "/prefixItems/0",
        "/properties/a",
    ];
    let places: Vec<_> = places
        .into_iter()
        .filter(|place| schema.pointer(place).is_some())
        .collect();
    let mut schema = schema.clone();
    *schema
        .pointer_mut(places[place.index(places.len())])
        .unwrap() = replacement.clone();
    schema
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn nothing_that_rejects_an_old_value_passes(old in schema(), place: Index, replacement in schema()) {
        let [old, new] = [old.clone(), edited(&old, place, &replacement)].map(argument);
        let [was, is] = [&old, &new].map(|schema| jsonschema::validator_for(schema).unwrap());
        let mut values = instances().into_iter().map(|value| json!({"x": value}));
        if let Some(lost) = values.find(|value| was.is_valid(value) && !is.is_valid(value)) {
            for verdict in [worst(&old, &new, Input), worst(&new, &old, Output)] {
                prop_assert!(verdict.is_some_and(|impact| impact != Compatible), "{old}\n{new}\nloses {lost}");
            }
        }
    }

    #[test]
    fn a_schema_moved_behind_a_reference_is_no_change(schema in schema()) {
        let moved = json!({"type": "object", "properties": {"x": {"$ref": "#/$defs/x"}}, "$defs": {"x": schema}});
        let inline = json!({"type": "object", "properties": {"x": schema}});
        prop_assert_eq!(compare(&inline, &moved, Input), [], "{}", schema);
    }

    #[test]
    fn one_more_alternative_never_breaks_input(old in schema(), extra in schema()) {
        let new = argument(json!({"anyOf": [extra, old]}));
        prop_assert_ne!(worst(&argument(old), &new, Input), Some(Breaking), "{}", new);
    }
}
