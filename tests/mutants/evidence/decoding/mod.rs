//! On mutated results, the harness objects to what the official schemas or the official TypeScript
//! clients refuse, and to nothing else.

mod samples;

use std::fmt::Write;
use std::fs;

use conformance::{Revision, Stop, expect_decodable};
use serde::Serialize;
use serde_json::{Value, json};

#[derive(Serialize)]
struct Trial {
    revision: Revision,
    method: &'static str,
    result: Value,
    #[serde(skip)]
    definition: &'static str,
    #[serde(skip)]
    change: String,
}

fn pointers(value: &Value, pointer: String, found: &mut Vec<String>) {
    match value {
        Value::Object(members) => members.iter().for_each(|(name, member)| {
            pointers(
                member,
                format!("{pointer}/{}", name.replace('/', "~1")),
                found,
            )
        }),
        Value::Array(items) => items
            .iter()
            .enumerate()
            .for_each(|(index, item)| pointers(item, format!("{pointer}/{index}"), found)),
        _ => {}
    }
    found.push(pointer);
}

/// The sample itself, and the sample with each of its parts left out or replaced by each kind of value.
fn mutations(sample: &Value) -> Vec<(String, Value)> {
    let (mut places, mut mutations) = (Vec::new(), vec![("nothing".to_owned(), sample.clone())]);
    pointers(sample, String::new(), &mut places);
    for place in places.iter().filter(|place| !place.is_empty()) {
        for other in [
            json!(null),
            json!(true),
            json!(-1.5),
            json!(7),
            json!("?"),
            json!([]),
            json!([7]),
            json!({}),
        ] {
            // Other text here is another negotiation or another kind of result, and no matter of shape.
            let is_a_choice = ["/protocolVersion", "/supportedVersions", "/resultType"]
                .iter()
                .any(|it| place.starts_with(it));
            if is_a_choice && (other.is_string() || other == json!([])) {
                continue;
            }
            let mut result = sample.clone();
            *result.pointer_mut(place).unwrap() = other.clone();
            mutations.push((format!("{place} = {other}"), result));
        }
        let (parent, name) = place.rsplit_once('/').unwrap();
        let mut result = sample.clone();
        if let Value::Object(members) = result.pointer_mut(parent).unwrap() {
            members.remove(&name.replace("~1", "/"));
            mutations.push((format!("{place} left out"), result));
        }
    }
    mutations
}

fn refused_by_typescript(trials: &[Trial]) -> Vec<bool> {
    xtask::setup("node").unwrap();
    let input = tempfile::NamedTempFile::new().unwrap();
    fs::write(&input, serde_json::to_vec(trials).unwrap()).unwrap();
    let script = xtask::root().join("fixtures/servers/clients/decode.ts");
    let output = xtask::output_of(xtask::tool("node").arg(script).arg(input.path()));
    serde_json::from_str(&output.unwrap()).unwrap()
}

fn refused_by_schemas(trials: &[Trial]) -> Option<Vec<bool>> {
    let mut refusals = Vec::new();
    for trials in trials.chunk_by(|one, next| one.method == next.method) {
        let Trial {
            revision,
            definition,
            ..
        } = trials[0];
        let text =
            fs::read(xtask::root().join(format!("../shared/mcp-schema/{revision}.json"))).ok()?;
        let mut schema: Value = serde_json::from_slice(&text).unwrap();
        let table = if schema["$defs"].is_object() {
            "$defs"
        } else {
            "definitions"
        };
        schema["allOf"] = json!([{"$ref": format!("#/{table}/{definition}")}]);
        let validator = jsonschema::options()
            .should_validate_formats(false)
            .build(&schema)
            .unwrap();
        refusals.extend(
            trials
                .iter()
                .map(|trial| !validator.is_valid(&trial.result)),
        );
    }
    Some(refusals)
}

#[test]
fn the_harness_objects_to_exactly_what_the_schemas_or_the_clients_refuse() {
    let mut trials = Vec::new();
    for &revision in Revision::CURRENT {
        for (method, definition, sample) in samples::of(revision) {
            let trial = |(change, result)| Trial {
                revision,
                method,
                result,
                definition,
                change,
            };
            trials.extend(mutations(&sample).into_iter().map(trial));
        }
    }
    let (by_clients, by_schemas) = (refused_by_typescript(&trials), refused_by_schemas(&trials));
    if by_schemas.is_none() {
        eprintln!("skipped: the comparison with the schemas, since ../shared/mcp-schema is absent");
    }
    let mut differences = String::new();
    for (
        index,
        Trial {
            revision,
            method,
            result,
            change,
            ..
        },
    ) in trials.iter().enumerate()
    {
        let we_object = matches!(
            expect_decodable(method, *revision, result),
            Err(Stop::Violation(_))
        );
        let (client, schema) = (by_clients[index], by_schemas.as_ref().map(|it| it[index]));
        let is_right = match schema {
            _ if change == "nothing" => !we_object && !client && schema != Some(true),
            Some(schema) => we_object == (client || schema),
            None => we_object || !client,
        };
        if !is_right {
            writeln!(differences, "{revision} {method} {change}: harness {we_object}, clients {client}, schema {schema:?}").unwrap();
        }
    }
    let refusals = by_clients.iter().filter(|it| **it).count();
    println!(
        "{} results, of which the clients refuse {refusals}",
        trials.len()
    );
    assert!(differences.is_empty(), "{differences}");
}
