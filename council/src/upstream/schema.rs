//! The schema that a reply must fit.

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde::ser::{Serialize, SerializeMap, Serializer};
use serde_json::Value;

/// Keeps to the subset of JSON Schema that structured output accepts.
pub(super) fn schema<T: JsonSchema>() -> Schema {
    let settings = SchemaSettings::default().with(|settings| {
        settings.inline_subschemas = true;
        settings.meta_schema = None;
    });
    let drop_number_formats = RecursiveTransform(|schema: &mut Schema| {
        schema.remove("format");
    });
    let generator = settings
        .with_transform(drop_number_formats)
        .into_generator();
    generator.into_root_schema_for::<T>()
}

/// Writes JSON with each schema's properties in the order of their Rust fields.
///
/// The model writes them in the order given, and should reason before it takes a stance. A
/// `Value` sorts its keys, but `required` keeps the order.
pub(super) struct InFieldOrder<'a>(pub &'a Value);

struct Properties<'a>(&'a Value, &'a [Value]);

impl Serialize for InFieldOrder<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Some(object) = self.0.as_object() else {
            return self.0.serialize(serializer);
        };
        let mut map = serializer.serialize_map(None)?;
        for (key, value) in object {
            match self.0["required"].as_array() {
                Some(names) if key == "properties" => {
                    map.serialize_entry(key, &Properties(value, names))?;
                }
                _ => map.serialize_entry(key, &InFieldOrder(value))?,
            }
        }
        map.end()
    }
}

impl Serialize for Properties<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let names = self.1.iter().filter_map(Value::as_str);
        serializer.collect_map(names.map(|name| (name, InFieldOrder(&self.0[name]))))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Take, Verdict};

    /// Panics at any keyword that the API is not known to accept, and at any open object.
    fn assert_in_subset(schema: &Value) {
        for (keyword, value) in schema.as_object().unwrap() {
            match &**keyword {
                "properties" => {
                    let properties = value.as_object().unwrap();
                    assert_eq!(schema["additionalProperties"], false);
                    assert_eq!(
                        schema["required"].as_array().unwrap().len(),
                        properties.len()
                    );
                    properties.values().for_each(assert_in_subset);
                }
                "items" => assert_in_subset(value),
                "type" | "enum" | "required" | "additionalProperties" => {}
                "title" | "description" => {}
                _ => panic!("{keyword} in {schema}"),
            }
        }
    }

    #[test]
    fn the_schemas_keep_to_what_structured_output_accepts() {
        assert_in_subset(schema::<Take>().as_value());
        assert_in_subset(schema::<Verdict>().as_value());
    }
}
