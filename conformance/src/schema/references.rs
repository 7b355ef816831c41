//! Finds the parts of a schema. Nothing is ever fetched.

use percent_encoding::percent_decode_str;
use serde_json::Value;

/// What a `$ref` to a pointer or an anchor in `root` leads to.
pub(crate) fn resolve<'s>(root: &'s Value, reference: &Value) -> Option<&'s Value> {
    let fragment = percent_decode_str(reference.as_str()?.strip_prefix('#')?).decode_utf8_lossy();
    if fragment.is_empty() || fragment.starts_with('/') {
        return root.pointer(&fragment);
    }
    let mut parts = subschemas(root).map(|(_, part)| part);
    parts.find(|part| part["$anchor"] == *fragment || part["$dynamicAnchor"] == *fragment)
}

/// `root` and every object schema within it, each with a path such as `.properties.a.anyOf[0]`.
/// A default or an example is never one, and no `$ref` is followed.
pub(crate) fn subschemas(root: &Value) -> impl Iterator<Item = (String, &Value)> {
    let mut pending = vec![(String::new(), root)];
    std::iter::from_fn(move || {
        let (path, schema) = pending.pop()?;
        for (keyword, value) in schema.as_object().into_iter().flatten() {
            match (keyword.as_str(), value) {
                (
                    "properties" | "patternProperties" | "dependentSchemas" | "$defs"
                    | "definitions",
                    Value::Object(members),
                ) => {
                    let members = members.iter().rev();
                    pending.extend(
                        members.map(|(name, it)| (format!("{path}.{keyword}.{name:.70}"), it)),
                    );
                }
                ("oneOf" | "anyOf" | "allOf" | "prefixItems" | "items", Value::Array(items)) => {
                    let items = items.iter().enumerate();
                    pending.extend(items.map(|(at, it)| (format!("{path}.{keyword}[{at}]"), it)));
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
                    _,
                ) => pending.push((format!("{path}.{keyword}"), value)),
                _ => {}
            }
        }
        Some((path, schema))
    })
    .filter(|(_, schema)| schema.is_object())
}
