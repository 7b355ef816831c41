//! `[[call]]`: one call, and what its answer has to be.

use std::time::Duration;

use jiff::SignedDuration;
use serde::de::Error;
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};

use super::json_table;
use super::path::AnswerPath;

const LONGEST: Duration = Duration::from_secs(3600);

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a [[call]] table")]
pub(crate) struct Example {
    pub(crate) tool: String,
    #[serde(default, deserialize_with = "json_table")]
    pub(crate) arguments: Map<String, Value>,
    #[serde(default, deserialize_with = "paths_and_values")]
    pub(crate) expect: Vec<(AnswerPath, Value)>,
    #[serde(default, deserialize_with = "texts")]
    pub(crate) contains: Vec<String>,
    #[serde(default)]
    pub(crate) error: bool,
    #[serde(default, deserialize_with = "time")]
    pub(crate) within: Option<Duration>,
    #[serde(default)]
    pub(crate) writes: bool,
}

/// TOML reads an unquoted `a.b = 1` as a table in a table, so tables are taken apart into paths.
fn paths_and_values<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Vec<(AnswerPath, Value)>, D::Error> {
    fn flatten(prefix: &str, members: Map<String, Value>) -> Vec<(AnswerPath, Value)> {
        let below = |(name, value)| match value {
            Value::Object(inner) if !inner.is_empty() => {
                flatten(&format!("{prefix}{name}."), inner)
            }
            leaf => vec![(AnswerPath(format!("{prefix}{name}")), leaf)],
        };
        members.into_iter().flat_map(below).collect()
    }
    json_table(deserializer).map(|members| flatten("", members))
}

fn texts<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    match toml::Value::deserialize(deserializer)? {
        toml::Value::String(text) => Ok(vec![text]),
        other => other
            .try_into()
            .map_err(|_| D::Error::custom("`contains` takes a text in quotes, or a list of them")),
    }
}

fn time<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Duration>, D::Error> {
    let text = match toml::Value::deserialize(deserializer)? {
        toml::Value::String(text) => text,
        seconds => seconds.to_string(),
    };
    let time = text
        .parse::<SignedDuration>()
        .or_else(|_| format!("{text}s").parse());
    let time = time.ok().and_then(|time| Duration::try_from(time).ok());
    let time = time.filter(|time| !time.is_zero() && *time <= LONGEST);
    time.map(Some).ok_or_else(|| {
        D::Error::custom("`within` takes a time of up to an hour, such as \"500ms\" or \"2s\"")
    })
}
