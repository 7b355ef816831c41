//! `schema`: JSON Schemas of the files, made from the types and the flags that read or write them.

use clap::{Arg, ArgAction, Command, ValueEnum};
use schemars::generate::SchemaSettings;
use serde_json::{Map, Value, json};

use super::config_file::{keys, value_name};
use crate::config::Contract;
use crate::model::Report;

#[derive(Clone, Copy, ValueEnum)]
pub(super) enum File {
    /// mcp-conform.toml
    Config,
    Contract,
    /// What --format json prints
    Report,
}

pub(super) fn of(file: File, check: &Command) -> String {
    let (title, mut schema) = match file {
        File::Config => ("mcp-conform.toml", config(check)),
        File::Contract => ("An mcp-conform contract", Contract::schema().to_value()),
        File::Report => {
            let generator = SchemaSettings::default().for_serialize().into_generator();
            (
                "An mcp-conform report",
                generator.into_root_schema_for::<Report>().to_value(),
            )
        }
    };
    schema["title"] = title.into();
    schema.sort_all_objects();
    format!("{schema:#}\n")
}

fn config(check: &Command) -> Value {
    let settings: Map<_, _> = keys(check)
        .map(|(key, arg)| (key.to_owned(), setting(arg)))
        .collect();
    let mut profile = Map::new();
    for key in settings.keys() {
        let reference = json!({"$ref": format!("#/$defs/{key}")});
        profile.extend(
            [key.clone(), key.replace('-', "_")].map(|spelling| (spelling, reference.clone())),
        );
    }
    let table = |properties| json!({"type": "object", "properties": properties, "additionalProperties": false});
    let mut schema = table(profile.clone());
    schema["properties"]["version"] = json!({"const": 1});
    schema["properties"]["profile"] = json!({"description": "The tables that --profile NAME chooses from", "type": "object", "additionalProperties": table(profile)});
    schema["$schema"] = json!("https://json-schema.org/draft/2020-12/schema");
    schema["$defs"] = settings.into();
    schema
}

fn setting(arg: &Arg) -> Value {
    let choices = Vec::from_iter(
        arg.get_possible_values()
            .iter()
            .map(|it| it.get_name().to_owned()),
    );
    let one = match value_name(arg) {
        _ if !arg.get_action().takes_values() => json!({"type": "boolean"}),
        _ if !choices.is_empty() => json!({"enum": choices}),
        _ if arg
            .get_num_args()
            .is_some_and(|range| range.min_values() == 0) =>
        {
            json!({"type": ["string", "boolean"]})
        }
        "N" => json!({"type": "integer", "minimum": 0}),
        "TIME" => json!({"type": ["string", "number"]}),
        _ => json!({"type": "string"}),
    };
    let mut schema = match arg.get_action() {
        ArgAction::Append => {
            let pairs = match value_name(arg) {
                "NAME=VALUE" => Some(json!({"type": "object"})),
                name => name
                    .contains('=')
                    .then(|| json!({"type": "object", "additionalProperties": one})),
            };
            json!({"anyOf": Vec::from_iter([json!({"type": "array", "items": one}), one].into_iter().chain(pairs))})
        }
        _ => one,
    };
    schema["description"] = arg
        .get_help()
        .map(ToString::to_string)
        .unwrap_or_default()
        .into();
    schema
}
