//! Walks the parts of a JSON Schema that are schemas, so that a default or an example is never one.

use serde_json::Value;

use crate::mcp::shape::Field;

/// `root` and every object schema within it. No `$ref` is followed.
pub(crate) fn subschemas<'v>(root: Field<'v>) -> impl Iterator<Item = Field<'v>> {
    let mut pending = vec![root];
    std::iter::from_fn(move || {
        let schema = pending.pop()?;
        for (keyword, value) in schema.value().as_object().into_iter().flatten() {
            match (keyword.as_str(), value) {
                (
                    "properties" | "patternProperties" | "dependentSchemas" | "$defs"
                    | "definitions",
                    Value::Object(members),
                ) => {
                    let inner = schema.get(keyword);
                    pending.extend(members.keys().rev().map(|name| inner.get(name)));
                }
                ("oneOf" | "anyOf" | "allOf" | "prefixItems" | "items", Value::Array(_)) => {
                    pending.extend(schema.get(keyword).items())
                }
                (
                    "items"
                    | "contains"
                    | "additionalProperties"
                    | "additionalItems"
                    | "propertyNames"
                    | "unevaluatedItems"
                    | "unevaluatedProperties"
                    | "not"
                    | "if"
                    | "then"
                    | "else",
                    Value::Object(_),
                ) => pending.push(schema.get(keyword)),
                _ => {}
            }
        }
        Some(schema)
    })
    .filter(|schema| schema.value().is_object())
}
