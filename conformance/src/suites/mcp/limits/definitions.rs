//! What clients and model APIs refuse or cut in the definition of a server and its tools.

use serde_json::Value;

use super::super::each_tool::each_tool;
use super::super::lists::{items, listing};
use crate::engine::Target;
use crate::mcp::Feature::Tools;
use crate::mcp::shape::Field;
use crate::model::{Outcome, ToolListCost, expect, worst};

const BYTES_IN_A_TOKEN: usize = 4;

/// Checks every part of each `inputSchema`.
pub(super) async fn each_input_schema(
    target: &Target,
    check: fn(&Field<'_>) -> Outcome,
) -> Outcome {
    each_tool(target, |tool| {
        tool.get("inputSchema")
            .subschemas()
            .try_for_each(|part| check(&part))
    })
    .await
}

pub(super) async fn instructions_within(target: &Target, limit: usize) -> Outcome {
    let session = target.session().await?;
    at_most(
        &Field::new("result", session.handshake_result()).get("instructions"),
        limit,
    )
}

pub(super) async fn tools_within(target: &Target, limit: usize) -> Outcome {
    let listing = listing(target, Tools).await?;
    let tools = items(&listing, Tools)?;
    let shown = |tool: &Field<'_>| {
        ["name", "description", "inputSchema"].map(|member| tool.value()[member].to_string().len())
    };
    let bytes: usize = tools.iter().flat_map(shown).sum();
    let cost = ToolListCost {
        tools: tools.len(),
        tokens: bytes / BYTES_IN_A_TOKEN,
    };
    target.run.tool_list.set(Some(cost));
    expect(
        tools.len() <= limit,
        "the number of tools",
        format!("at most {limit}"),
        tools.len(),
    )
}

pub(super) fn at_most(text: &Field<'_>, limit: usize) -> Outcome {
    let length = text.value().as_str().unwrap_or_default().chars().count();
    text.expect(
        length <= limit,
        &format!("at most {limit} characters"),
        format_args!("{length} characters"),
    )
}

fn only_letters_digits_and(others: &str, text: &str, place: &Field<'_>) -> Outcome {
    let stray = text
        .chars()
        .find(|c| !c.is_ascii_alphanumeric() && !others.contains(*c));
    place.expect(
        stray.is_none(),
        &format!("a name of ASCII letters, digits and any of {others}"),
        format_args!("one with {:?}", stray.unwrap_or_default()),
    )
}

pub(super) fn name_characters(tool: &Field<'_>) -> Outcome {
    let name = tool.get("name");
    only_letters_digits_and("_-", name.value().as_str().unwrap_or_default(), &name)
}

fn each_argument(tool: &Field<'_>, check: impl Fn(&str, Field<'_>) -> Outcome) -> Outcome {
    let properties = tool.get("inputSchema").get("properties");
    let mut names = properties
        .value()
        .as_object()
        .into_iter()
        .flatten()
        .map(|(name, _)| name);
    names.try_for_each(|name| check(name, properties.get(name)))
}

pub(super) fn argument_names(tool: &Field<'_>) -> Outcome {
    each_argument(tool, |name, argument| {
        only_letters_digits_and("_.-", name, &argument)?;
        argument.expect(
            (1..=64).contains(&name.len()),
            "a name of 1 to 64 characters",
            format_args!("one of {}", name.len()),
        )
    })
}

pub(super) fn arguments_are_inline(tool: &Field<'_>) -> Outcome {
    each_argument(tool, |_, argument| {
        argument.expect(
            !argument.get("$ref").is_set(),
            "a schema in full",
            "a `$ref`",
        )
    })
}

pub(super) fn properties_typed(tool: &Field<'_>) -> Outcome {
    const TYPING: [&str; 8] = [
        "type",
        "$ref",
        "$dynamicRef",
        "enum",
        "const",
        "oneOf",
        "anyOf",
        "allOf",
    ];
    each_argument(tool, |_, argument| {
        let schema = argument.value();
        let is_typed =
            schema == false || TYPING.iter().any(|keyword| schema.get(keyword).is_some());
        argument.expect(is_typed, "a type", "none")
    })
}

pub(super) fn no_top_level_combinator(tool: &Field<'_>) -> Outcome {
    worst(["oneOf", "anyOf", "allOf"].map(|keyword| {
        let combinator = tool.get("inputSchema").get(keyword);
        combinator.expect(!combinator.is_set(), "nothing", "a list of schemas")
    }))
}

pub(super) fn root_has_properties(tool: &Field<'_>) -> Outcome {
    let schema = tool.get("inputSchema");
    let is_bare = schema.value()["type"] == "object" && !schema.get("properties").is_set();
    schema.expect(!is_bare, "`properties`", "none")
}

pub(super) fn output_is_not_draft_7(tool: &Field<'_>) -> Outcome {
    let dialect = tool.get("outputSchema").get("$schema");
    let is_draft_7 = dialect
        .value()
        .as_str()
        .is_some_and(|url| url.contains("json-schema.org/draft-07/"));
    dialect.expect(!is_draft_7, "2020-12, or nothing", "draft-07")
}

/// The part of a schema that Codex measures.
fn kept_by_codex(schema: &Value) -> Value {
    let kept = |(keyword, value): (&String, &Value)| {
        let value = match (keyword.as_str(), value) {
            ("properties" | "$defs" | "definitions", Value::Object(named)) => {
                let pairs = named.iter().map(|(name, it)| (name, kept_by_codex(it)));
                Value::from_iter(pairs)
            }
            ("items" | "additionalProperties" | "anyOf" | "oneOf" | "allOf", _) => {
                kept_by_codex(value)
            }
            ("type" | "description" | "enum" | "const" | "required" | "$ref", _) => value.clone(),
            _ => return None,
        };
        Some((keyword.clone(), value))
    };
    match schema {
        Value::Object(members) => members.iter().filter_map(kept).collect(),
        Value::Array(schemas) => schemas.iter().map(kept_by_codex).collect(),
        other => other.clone(),
    }
}

pub(super) fn schema_keeps_descriptions(tool: &Field<'_>) -> Outcome {
    let schema = tool.get("inputSchema");
    let bytes = kept_by_codex(schema.value()).to_string().len();
    let is_described = schema.subschemas().any(|it| it.get("description").is_set());
    schema.expect(
        bytes <= 5000 || !is_described,
        "at most 5000 bytes",
        format_args!("{bytes} bytes"),
    )
}

pub(super) fn array_has_items(part: &Field<'_>) -> Outcome {
    let kind = &part.value()["type"];
    let is_an_array = kind == "array"
        || kind
            .as_array()
            .is_some_and(|kinds| kinds.iter().any(|kind| kind == "array"));
    part.expect(
        !is_an_array || part.get("items").is_set(),
        "an array with `items`",
        "one without",
    )
}

pub(super) fn enum_has_strings(part: &Field<'_>) -> Outcome {
    let values = part.value()["enum"].as_array();
    let are_strings = values.is_none_or(|values| values.iter().all(Value::is_string));
    part.get("enum")
        .expect(are_strings, "only strings", "another kind of value")
}

pub(super) fn type_is_no_list(part: &Field<'_>) -> Outcome {
    let kind = part.get("type");
    kind.expect(!kind.value().is_array(), "one type", "a list")
}

/// The rest of a pattern at each place where a piece of its syntax starts, and whether that place is in a class.
fn pieces(pattern: &Value) -> impl Iterator<Item = (&str, bool)> {
    let pattern = pattern.as_str().unwrap_or_default();
    let (mut is_escaped, mut is_in_class) = (false, false);
    pattern.char_indices().filter_map(move |(at, character)| {
        if std::mem::take(&mut is_escaped) {
            return None;
        }
        let piece = (&pattern[at..], is_in_class);
        is_escaped = character == '\\';
        is_in_class = character == '[' || (is_in_class && character != ']');
        Some(piece)
    })
}

pub(super) fn pattern_is_plain(part: &Field<'_>) -> Outcome {
    let pattern = part.get("pattern");
    let found = pieces(pattern.value()).find_map(|(rest, is_in_class)| {
        let look_arounds = ["(?=", "(?!", "(?<=", "(?<!"]
            .into_iter()
            .filter(|_| !is_in_class);
        look_arounds
            .chain([r"\p{", r"\P{"])
            .find(|start| rest.starts_with(start))
    });
    pattern.expect(
        found.is_none(),
        "no look-around or Unicode property",
        found.unwrap_or_default(),
    )
}

pub(super) fn pattern_escapes_brackets(part: &Field<'_>) -> Outcome {
    let pattern = part.get("pattern");
    let is_bare =
        pieces(pattern.value()).any(|(rest, is_in_class)| is_in_class && rest.starts_with('['));
    pattern.expect(!is_bare, r"`\[` inside a class", "a bare `[`")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_syntax_counts_in_a_pattern() {
        for (pattern, is_plain, escapes_brackets) in [
            (r"^[a-z]+\[\d\]$", true, true),
            (r"\(?=x[(?!]\\p{2}", true, true),
            (r"(?<name>a)(?:b)[\[é]", true, true),
            (r"^(?!a)", false, true),
            (r"a(?<=a)", false, true),
            (r"[\p{L}]", false, true),
            (r"[a[]", true, false),
            (r"[^\][]", true, false),
        ] {
            let schema = json!({"pattern": pattern});
            let part = Field::new("schema", &schema);
            let seen = (
                pattern_is_plain(&part).is_ok(),
                pattern_escapes_brackets(&part).is_ok(),
            );
            assert_eq!(seen, (is_plain, escapes_brackets), "{pattern}");
        }
    }
}
