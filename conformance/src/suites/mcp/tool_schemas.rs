//! The schemas that tools declare. No `$ref` in them is ever fetched.

use std::collections::HashSet;

use serde_json::Value;

use super::lists::{each_item, items, listing};
use crate::engine::Target;
use crate::mcp::Feature::Tools;
use crate::mcp::Listing;
use crate::mcp::shape::{Field, NULL_MEMBER};
use crate::model::{
    Client, Consequence, Except, Exception, NOBODY, Outcome, Stop, breaks, risk, skip_unless,
    worst_or_skip,
};
use crate::schema::{has_format, resolve};

const HEADER_MARK: &str = "x-mcp-header";
/// More headers than any HTTP server takes. Marks beyond these go unchecked.
const MAX_MARKS: usize = 1000;

const UNLOADABLE_OUTPUT: Consequence = breaks(
    "Clients compile `outputSchema`, so listing or calling the tool fails.",
    "Correct the schema at the place shown.",
);
const INVALID_INPUT: Consequence = risk(
    &[Client::ClaudeCode, Client::ClaudeAi, Client::Openai],
    "Model APIs refuse the schema, and the tool or all tools are lost.",
    "Correct the schema at the place shown.",
)
.reported("https://github.com/blurrah/mcp-graphql/issues/14");
const DROPPED_TOOL: Consequence = breaks(
    "Clients on this revision drop the tool from their list.",
    "Mark only top-level strings, integers and booleans, each with a name of its own.",
);
const IN_AN_INPUT: Exception = Exception::new("the schema is an `inputSchema`", INVALID_INPUT);
const FORMAT_IN_AN_INPUT: Exception = Exception::new(
    "only a format is broken, as by a pattern that does not compile, in an `inputSchema`",
    INVALID_INPUT,
)
.only_warns("A pattern may use syntax that another engine has, and formats only annotate.");
const FORMAT_IN_AN_OUTPUT: Exception = Exception::new(
    "only a format is broken, in an `outputSchema`",
    UNLOADABLE_OUTPUT,
)
.only_warns("A pattern may use syntax that another engine has, and formats only annotate.");
const REMOTE_INPUT: Exception = Exception::new("the reference is in an `inputSchema`", NOBODY);
const INDIRECT_TYPE: Exception = Exception::new(
    "the argument's type is a union, or is given by reference",
    DROPPED_TOOL,
)
.only_warns("Nothing says how such a type is to be read.");

const DANGLING_INPUT: Exception = Exception::new(
    "the reference is in an `inputSchema`",
    risk(
        &[],
        "A model is shown an argument that nothing describes.",
        "Put the missing definition under `$defs` in the same schema.",
    ),
);

cases! { Reads:
    "mcp/tools/input-schema-object" => each_item(Tools, |tool| describes_an_object(&tool.get("inputSchema"))),
        must "TOOL-02": "A tool has an `inputSchema` whose type is \"object\".",
        hurts(breaks(
            "Clients refuse the whole list of tools for this one.",
            "Give each tool an `inputSchema` with `\"type\": \"object\"`, also if it takes no argument."));
    "mcp/tools/output-schema-object" => output_schema_object,
        must "TOOL-06" on FROM_06_TO_11: "An `outputSchema` has the type \"object\".",
        hurts(breaks(
            "Clients refuse the whole list of tools for this one.",
            "Wrap the output in an object.")),
        except(&[NULL_MEMBER]);
    "mcp/tools/schemas-valid" => schemas_valid,
        must "TOOL-03" on SINCE_11: "A tool's schemas are valid in the dialect that they name, or else in 2020-12.",
        hurts(UNLOADABLE_OUTPUT),
        except(&[IN_AN_INPUT, FORMAT_IN_AN_INPUT, FORMAT_IN_AN_OUTPUT]);
    "mcp/tools/header-marks" => header_marks,
        must "TOOL-17" on MODERN: "Each `x-mcp-header` is a distinct header name, on a string, integer or boolean that only `properties` lead to.", http(),
        hurts(DROPPED_TOOL),
        except(&[INDIRECT_TYPE]);
    "mcp/tools/schemas-self-contained" => schemas_self_contained,
        advice "FIELD-09": "A tool's schemas hold all that they refer to. Clients do not fetch a remote `$ref`.",
        hurts(UNLOADABLE_OUTPUT),
        except(&[REMOTE_INPUT]);
    "mcp/tools/references-resolve" => references_resolve,
        advice "FIELD-09": "Each `$ref` into a tool's schema leads to a part of it.",
        hurts(breaks(
            "Clients compile `outputSchema`, so listing or calling the tool fails.",
            "Put the missing definition under `$defs` in the same schema.")),
        except(&[DANGLING_INPUT]);
    "mcp/tools/null-default" => null_default,
        advice "FIELD-20": "An argument whose `default` is null has a type that allows null.",
        hurts(risk(&[],
            "A client or a model that fills in the default has its call refused.",
            "Leave the default out, or allow null: in Python, write `str | None = None`.")
            .reported("https://github.com/langchain-ai/langsmith-mcp-server/pull/69"));
}

async fn null_default(target: &Target) -> Outcome {
    let listing = listing(target, Tools).await?;
    let tools = items(&listing, Tools)?;
    let arguments = tools.iter().flat_map(|tool| {
        let properties = tool.get("inputSchema").get("properties");
        let names = properties.object().into_iter().flat_map(|all| all.keys());
        names.map(move |name| properties.get(name))
    });
    let checks = arguments
        .filter(|it| it.value().get("default").is_some_and(Value::is_null))
        .map(|argument| {
            let kind = argument.get("type").value().as_str().unwrap_or("null");
            let allows_null = kind == "null" || argument.value()["nullable"] == true;
            argument.get("default").expect(
                allows_null,
                &format!("a value of the type {kind:.20}"),
                "null",
            )
        });
    worst_or_skip(checks, "no argument has null as its default")
}

fn describes_an_object(schema: &Field<'_>) -> Outcome {
    schema.object()?;
    schema.get("type").one_of(&["object"])
}

async fn output_schema_object(target: &Target) -> Outcome {
    let listing = listing(target, Tools).await?;
    let tools = items(&listing, Tools)?;
    let typed = tools
        .iter()
        .filter(|tool| tool.value().get("outputSchema").is_some());
    let checks = typed.map(|tool| tool.get("outputSchema").optional(describes_an_object));
    worst_or_skip(checks, "no tool has an outputSchema")
}

async fn schemas_valid(target: &Target) -> Outcome {
    let listing = listing(target, Tools).await?;
    let listing = Listing::clone(&listing);
    target
        .run
        .schemas
        .bounded(move || {
            let tools = items(&listing, Tools)?;
            let checks = tools.iter().flat_map(|tool| {
                [
                    valid_in_its_dialect(
                        &tool.get("inputSchema"),
                        Some(IN_AN_INPUT),
                        FORMAT_IN_AN_INPUT,
                    ),
                    valid_in_its_dialect(&tool.get("outputSchema"), None, FORMAT_IN_AN_OUTPUT),
                ]
            });
            worst_or_skip(checks, "no schema is in a dialect that the harness knows")
        })
        .await?
}

async fn schemas_self_contained(target: &Target) -> Outcome {
    let listing = listing(target, Tools).await?;
    let tools = items(&listing, Tools)?;
    // Output schemas go first, since clients compile those.
    for member in ["outputSchema", "inputSchema"] {
        for part in tools.iter().map(|tool| tool.get(member)) {
            let is_incomplete = target.run.schemas.needs_fetching(part.value()).await?;
            part.expect(!is_incomplete, "only local `$ref`s", "a remote one")
                .under_if(member == "inputSchema", REMOTE_INPUT)?;
        }
    }
    Ok(())
}

fn valid_in_its_dialect(
    schema: &Field<'_>,
    usually: Option<Exception>,
    for_a_format: Exception,
) -> Outcome {
    skip_unless(schema.value().is_object(), "")?;
    let dialect = schema.value()["$schema"]
        .as_str()
        .unwrap_or("https://json-schema.org/draft/2020-12/schema");
    let dialect = dialect
        .trim_end_matches('#')
        .split_once("://json-schema.org/");
    let validate = match dialect.map(|(_, path)| path) {
        Some("draft/2020-12/schema") => jsonschema::draft202012::meta::validate,
        Some("draft/2019-09/schema") => jsonschema::draft201909::meta::validate,
        Some("draft-07/schema") => jsonschema::draft7::meta::validate,
        Some("draft-06/schema") => jsonschema::draft6::meta::validate,
        Some("draft-04/schema") => jsonschema::draft4::meta::validate,
        _ => return Err(Stop::skip("")),
    };
    let Err(error) = validate(schema.value()) else {
        return patterns_compile(schema).under(for_a_format);
    };
    let is_format = matches!(
        error.kind(),
        jsonschema::error::ValidationErrorKind::Format { .. }
    );
    let actual = format!("an invalid `{}`", error.instance_path());
    let exception = is_format.then_some(for_a_format).or(usually);
    exception.into_iter().fold(
        schema.expect(false, "a valid schema", actual),
        Except::under,
    )
}

async fn header_marks(target: &Target) -> Outcome {
    let listing = listing(target, Tools).await?;
    let checks = items(&listing, Tools)?.into_iter().flat_map(|tool| {
        let (mut marked, mut names) = (Vec::new(), HashSet::new());
        find_marks(&tool.get("inputSchema"), Reach::Root, &mut marked);
        marked
            .into_iter()
            .map(move |(property, reach)| check_mark(&property, reach, &mut names))
    });
    worst_or_skip(checks, "no argument is marked `x-mcp-header`")
}

/// How a subschema was reached.
#[derive(Clone, Copy, PartialEq)]
enum Reach {
    Root,
    ThroughProperties,
    Otherwise,
}

/// Walks subschemas alone, so that a default or an example with such a member is no mark.
fn find_marks<'v>(schema: &Field<'v>, reach: Reach, marked: &mut Vec<(Field<'v>, Reach)>) {
    let Ok(keywords) = schema.object() else {
        return;
    };
    for (keyword, value) in keywords {
        let inner = schema.get(keyword);
        match (keyword.as_str(), value) {
            (HEADER_MARK, _) if marked.len() < MAX_MARKS => marked.push((schema.clone(), reach)),
            (
                "properties" | "patternProperties" | "dependentSchemas" | "$defs" | "definitions",
                Value::Object(members),
            ) => {
                let is_direct = keyword == "properties" && reach != Reach::Otherwise;
                let reach = if is_direct {
                    Reach::ThroughProperties
                } else {
                    Reach::Otherwise
                };
                members
                    .keys()
                    .for_each(|name| find_marks(&inner.get(name), reach, marked));
            }
            ("oneOf" | "anyOf" | "allOf" | "prefixItems", Value::Array(_)) => {
                inner
                    .items()
                    .for_each(|item| find_marks(&item, Reach::Otherwise, marked));
            }
            ("items" | "contains" | "additionalProperties" | "not" | "if" | "then" | "else", _) => {
                find_marks(&inner, Reach::Otherwise, marked);
            }
            _ => {}
        }
    }
}

fn check_mark(property: &Field<'_>, reach: Reach, names: &mut HashSet<String>) -> Outcome {
    let mark = property.get(HEADER_MARK);
    let name = mark.string()?;
    mark.expect(
        http::HeaderName::try_from(name).is_ok(),
        "a header name",
        format_args!("{name:?}"),
    )?;
    mark.expect(
        names.insert(name.to_ascii_lowercase()),
        "a name of its own",
        "that of another argument",
    )?;
    mark.expect(
        reach == Reach::ThroughProperties,
        "a place that only `properties` lead to",
        "another place",
    )?;
    let kind = property.get("type");
    let check = match kind.value() {
        Value::Array(_) => kind.each(|kind| kind.one_of(&["string", "integer", "boolean", "null"])),
        _ => kind.one_of(&["string", "integer", "boolean"]),
    };
    check.under_if(!kind.value().is_string(), INDIRECT_TYPE)
}

async fn references_resolve(target: &Target) -> Outcome {
    let listing = listing(target, Tools).await?;
    let tools = items(&listing, Tools)?;
    let checks = tools.iter().flat_map(|tool| {
        [
            references_of(tool.get("outputSchema")),
            references_of(tool.get("inputSchema")).under(DANGLING_INPUT),
        ]
    });
    worst_or_skip(checks, "no schema has a `$ref` into itself")
}

fn references_of(root: Field<'_>) -> Outcome {
    let parts: Vec<_> = root.subschemas().collect();
    // An inner `$id` moves the base of the references below it.
    skip_unless(
        parts.iter().skip(1).all(|part| !part.get("$id").is_set()),
        "",
    )?;
    let checks = parts
        .iter()
        .map(|part| part.get("$ref"))
        .filter_map(|reference| {
            let text = reference
                .value()
                .as_str()
                .filter(|it| it.starts_with('#'))?;
            Some(reference.expect(
                resolve(root.value(), reference.value()).is_some(),
                "a part of the same schema",
                format_args!("{text}, which is not there"),
            ))
        });
    worst_or_skip(checks, "")
}

/// The meta-schemas since 2019-09 do not check a pattern's syntax, but clients compile each.
fn patterns_compile(schema: &Field<'_>) -> Outcome {
    schema
        .subschemas()
        .map(|part| part.get("pattern"))
        .filter(Field::is_set)
        .try_for_each(|pattern| {
            let compiles = has_format(pattern.value(), "regex");
            pattern.expect(compiles, "a JavaScript regular expression", "other text")
        })
}
