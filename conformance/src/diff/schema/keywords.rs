//! What the comparison knows about each keyword.

use serde_json::Value;

pub(super) const COMBINATORS: [&str; 3] = ["allOf", "anyOf", "oneOf"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Kind {
    String,
    Number,
    Boolean,
    Array,
    Object,
    Null,
}

impl Kind {
    pub(super) const ALL: [Self; 6] = [
        Self::String,
        Self::Number,
        Self::Boolean,
        Self::Array,
        Self::Object,
        Self::Null,
    ];

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::String => "string",
            Self::Number => "number",
            Self::Boolean => "boolean",
            Self::Array => "array",
            Self::Object => "object",
            Self::Null => "null",
        }
    }

    pub(super) fn of(value: &Value) -> Self {
        match value {
            Value::String(_) => Self::String,
            Value::Number(_) => Self::Number,
            Value::Bool(_) => Self::Boolean,
            Value::Array(_) => Self::Array,
            Value::Object(_) => Self::Object,
            Value::Null => Self::Null,
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    /// Names and containers, which say nothing of a value. Titles are made from class names.
    Ignored,
    /// Words for people.
    Note,
    /// Other schemas that also apply.
    Combines,
    /// A limit that the search reasons about.
    Limits,
    /// A limit that it can only check for being unchanged, on one kind of value or on all.
    Opaque(Option<Kind>),
    /// An extension, or a keyword with a value that it cannot have.
    Unknown,
}

/// The members of a group depend on each other, so they are compared together.
pub(super) fn group_of(keyword: &str) -> &'static [&'static str] {
    match keyword {
        "if" | "then" | "else" => &["if", "then", "else"],
        "contains" | "minContains" | "maxContains" => &["contains", "minContains", "maxContains"],
        _ => &[],
    }
}

pub(super) fn is_schema(value: &Value) -> bool {
    value.is_object() || value.is_boolean()
}

/// Whether a keyword that holds a type, a list or schemas holds another kind of JSON value.
pub(super) fn has_wrong_type(keyword: &str, value: &Value) -> bool {
    let all =
        |test: fn(&Value) -> bool| value.as_array().is_some_and(|items| items.iter().all(test));
    !match keyword {
        "$ref" => value.is_string(),
        "type" => value.is_string() || all(Value::is_string),
        "enum" => value.is_array(),
        "required" => all(Value::is_string),
        "allOf" | "anyOf" | "oneOf" | "prefixItems" => all(is_schema),
        "items" => is_schema(value) || all(is_schema),
        "properties" | "patternProperties" | "dependentRequired" | "dependentSchemas" => {
            value.is_object()
        }
        "additionalProperties"
        | "unevaluatedProperties"
        | "propertyNames"
        | "additionalItems"
        | "unevaluatedItems"
        | "contains"
        | "not"
        | "if"
        | "then"
        | "else" => is_schema(value),
        _ => true,
    }
}

/// This is asked for every branch of a union, so it does not look through branches or properties.
pub(super) fn role(keyword: &str, value: &Value) -> Role {
    let all =
        |test: fn(&Value) -> bool| value.as_array().is_some_and(|items| items.iter().all(test));
    let is_type =
        |name: &Value| name == "integer" || Kind::ALL.iter().any(|kind| name == kind.name());
    let is_well_formed = match keyword {
        "$schema" | "$id" | "$anchor" | "$dynamicAnchor" | "$comment" | "$defs" | "definitions"
        | "title" | "discriminator" | "enumNames" => return Role::Ignored,
        "description"
        | "markdownDescription"
        | "examples"
        | "example"
        | "deprecated"
        | "default" => return Role::Note,
        "$ref" if value.is_string() => return Role::Combines,
        "allOf" | "anyOf" | "oneOf" if value.is_array() => return Role::Combines,
        "not" | "if" | "then" | "else" | "$dynamicRef" | "$recursiveRef" => {
            return Role::Opaque(None);
        }
        "contains" | "minContains" | "maxContains" => return Role::Opaque(Some(Kind::Array)),
        "dependencies" | "dependentRequired" | "dependentSchemas" => {
            return Role::Opaque(Some(Kind::Object));
        }
        "contentEncoding" | "contentMediaType" | "contentSchema" => {
            return Role::Opaque(Some(Kind::String));
        }

        "type" => is_type(value) || all(is_type),
        "const" => true,
        "enum" => value.is_array(),
        "nullable" | "uniqueItems" => value.is_boolean(),
        "format" | "pattern" => value.is_string(),
        "minimum" | "maximum" => value.is_number(),
        "exclusiveMinimum" | "exclusiveMaximum" => value.is_number() || value.is_boolean(),
        "multipleOf" => value.as_f64().is_some_and(|step| step > 0.0),
        "minLength" | "maxLength" | "minItems" | "maxItems" | "minProperties" | "maxProperties" => {
            value.is_u64()
        }
        "required" => all(Value::is_string),
        "properties" | "patternProperties" => value.is_object(),
        "additionalProperties"
        | "unevaluatedProperties"
        | "propertyNames"
        | "additionalItems"
        | "unevaluatedItems" => is_schema(value),
        "items" => is_schema(value) || all(is_schema),
        "prefixItems" => all(is_schema),
        _ => false,
    };
    if is_well_formed {
        Role::Limits
    } else {
        Role::Unknown
    }
}
