//! Arguments that break a tool's schema in one way each.
//!
//! Servers may be lenient where nothing is lost: `"5"` for 5, a list as JSON text, `null` for an
//! optional argument, an extra argument. None of those is ever derived.

use serde_json::{Value, json};

use super::schemas::Schema;
use crate::config::contract::PLACEHOLDER;
use crate::mcp::schema;
use crate::model::Outcome;
use crate::suites::checks::Log;

const MAX_INPUTS: usize = 60;
const MAX_DEPTH: usize = 4;
const MAX_GENERATED_LENGTH: u64 = 200_000;
const MAX_GENERATED_ITEMS: u64 = 1000;

#[derive(Clone, Debug)]
pub(super) struct InvalidInput {
    /// As in "`title` too long".
    pub(super) flaw: String,
    /// The arguments, with `{marker}` wherever a marker fits.
    pub(super) template: Value,
}

/// Variations of `valid` that the validator confirms to be invalid, once markers like `marker`
/// are filled in.
pub(super) fn derive(root: &Value, valid: &Value, marker: &str) -> Outcome<Vec<InvalidInput>> {
    let validator = schema::compile(root)?;
    let walker = Walker {
        marker_length: marker.len(),
    };
    let candidates = walker
        .spoil_members(Schema::new(root), valid, "", 0)
        .into_iter();
    let invalid =
        candidates.filter(|(_, template)| !validator.is_valid(&Log::fill(template, marker)));
    Ok(invalid
        .take(MAX_INPUTS)
        .map(|(flaw, template)| InvalidInput { flaw, template })
        .collect())
}

/// Variations of one valid value, which no validator has confirmed, with `{marker}` where one fits.
pub(super) fn spoilt_values(schema: Schema<'_>, valid: &Value, marker: &str) -> Vec<Value> {
    let walker = Walker {
        marker_length: marker.len(),
    };
    let spoiled = walker.spoil(schema, Some(valid), "", 1).into_iter();
    spoiled.map(|(_, value)| value).collect()
}

type Spoiled = Vec<(String, Value)>;

struct Walker {
    marker_length: usize,
}

impl Walker {
    fn spoil_members(
        &self,
        schema: Schema<'_>,
        valid: &Value,
        path: &str,
        depth: usize,
    ) -> Spoiled {
        let Some(members) = valid.as_object() else {
            return Vec::new();
        };
        let mut spoiled = Vec::new();
        for (name, _) in schema.required().take(MAX_INPUTS) {
            let mut members = members.clone();
            members.remove(name);
            spoiled.push((format!("`{path}{name}` missing"), members.into()));
        }
        for (name, property) in schema.properties() {
            if spoiled.len() >= MAX_INPUTS {
                break;
            }
            for (flaw, value) in self.spoil(
                property,
                members.get(name),
                &format!("{path}{name}"),
                depth + 1,
            ) {
                let mut members = members.clone();
                members.insert(name.to_owned(), value);
                spoiled.push((flaw, members.into()));
            }
        }
        spoiled
    }

    fn spoil(&self, part: Schema<'_>, valid: Option<&Value>, path: &str, depth: usize) -> Spoiled {
        if depth > MAX_DEPTH {
            return Vec::new();
        }
        let (is, schema) = (|name| part.is(name), part.keywords);
        let bound = |keyword: &str, most: u64| {
            schema[keyword]
                .as_u64()
                .filter(|bound| *bound <= most)
                .map(|bound| bound as usize)
        };
        let mut spoiled = Vec::new();
        let mut add = |flaw: &str, value: Value| spoiled.push((format!("`{path}` {flaw}"), value));

        // A lone string may pass for a list of one, but an object passes for neither.
        let wrong_type = if is("string") || is("array") {
            json!({"value": PLACEHOLDER})
        } else {
            PLACEHOLDER.into()
        };
        if schema.get("enum").is_some() || schema.get("const").is_some() {
            add("not one of its values", PLACEHOLDER.into());
        } else {
            add("of the wrong type", wrong_type);
        }
        if let Some(least) = bound("minLength", MAX_GENERATED_LENGTH).filter(|least| *least > 0) {
            add("too short", self.text_of_length(least - 1));
        }
        if let Some(most) = bound("maxLength", MAX_GENERATED_LENGTH) {
            add("too long", self.text_of_length(most + 1));
        }
        if schema.get("pattern").is_some() {
            add("against its pattern", format!("<{} !>", PLACEHOLDER).into());
        }
        for (keyword, flaw, step) in [
            ("minimum", "too small", -1),
            ("exclusiveMinimum", "too small", 0),
            ("maximum", "too large", 1),
            ("exclusiveMaximum", "too large", 0),
        ] {
            match (
                schema[keyword]
                    .as_i64()
                    .and_then(|bound| bound.checked_add(step)),
                schema[keyword].as_f64(),
            ) {
                (Some(beyond), _) => add(flaw, beyond.into()),
                (None, Some(bound)) => add(flaw, (bound + step as f64).into()),
                (None, None) => {}
            }
        }
        if is("integer") {
            add(
                "not whole",
                (valid.and_then(Value::as_f64).unwrap_or(1.0) + 0.5).into(),
            );
        }
        if is("array") {
            let item = valid.and_then(|items| items.get(0));
            let list = |count: usize| {
                Value::from(vec![item.cloned().unwrap_or_else(|| "x".into()); count])
            };
            if let Some(least) = bound("minItems", MAX_GENERATED_ITEMS).filter(|least| *least > 0) {
                add("with too few items", list(least - 1));
            }
            if let Some(most) = bound("maxItems", MAX_GENERATED_ITEMS) {
                add("with too many items", list(most + 1));
            }
            // The valid items stay, since they may be the tags that mark the harness's entries.
            let kept = valid.and_then(Value::as_array).cloned().unwrap_or_default();
            let items = self.spoil(part.items(), item, &format!("{path}[]"), depth + 1);
            spoiled.extend(
                items
                    .into_iter()
                    .map(|(flaw, item)| (flaw, kept.iter().cloned().chain([item]).collect())),
            );
        }
        if let Some(valid) = valid {
            spoiled.extend(self.spoil_members(part, valid, &format!("{path}."), depth));
        }
        spoiled
    }

    fn text_of_length(&self, length: usize) -> Value {
        match length.checked_sub(self.marker_length) {
            Some(padding) => format!("{}{}", PLACEHOLDER, "x".repeat(padding)).into(),
            None => "x".repeat(length).into(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn flaws(schema: Value, valid: Value) -> Vec<String> {
        derive(&schema, &valid, "marker-1")
            .unwrap()
            .into_iter()
            .map(|input| input.flaw)
            .collect()
    }

    #[test]
    fn each_constraint_is_broken_once_through_refs_and_nullable_unions() {
        let schema = json!({
            "type": "object",
            "required": ["title"],
            "additionalProperties": false,
            "$defs": {"place": {"type": "object", "required": ["city"], "properties": {"city": {"enum": ["a"]}}}},
            "properties": {
                "title": {"type": "string", "minLength": 1, "maxLength": 40, "pattern": "^[a-z0-9-]*$"},
                "stars": {"type": "integer", "minimum": 1, "exclusiveMaximum": 6},
                "tags": {"anyOf": [{"type": "array", "maxItems": 2, "items": {"type": "string"}}, {"type": "null"}]},
                "place": {"$ref": "#/$defs/place"},
                "anything": {},
            },
        });
        let mut found = flaws(schema, json!({"title": "{marker}", "place": {"city": "a"}}));
        found.sort();
        assert_eq!(
            found,
            [
                "`place.city` missing",
                "`place.city` not one of its values",
                "`place` of the wrong type",
                "`stars` not whole",
                "`stars` of the wrong type",
                "`stars` too large",
                "`stars` too small",
                "`tags[]` of the wrong type",
                "`tags` of the wrong type",
                "`tags` with too many items",
                "`title` against its pattern",
                "`title` missing",
                "`title` of the wrong type",
                "`title` too long",
                "`title` too short",
            ]
        );
    }

    #[test]
    fn a_schema_that_refers_to_itself_or_has_huge_bounds_ends() {
        let schema = json!({"type": "object", "properties": {
            "a": {"type": "array", "items": {"$ref": "#/properties/a"}, "maxItems": u64::MAX},
            "b": {"type": "string", "maxLength": u64::MAX},
        }});
        assert_eq!(flaws(schema, json!({})).len(), MAX_DEPTH + 1);
    }
}
