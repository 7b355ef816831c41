//! `[[call]]`: one call, and what its answer has to be.

use std::time::Duration;

use jiff::SignedDuration;
use schemars::JsonSchema;
use serde::de::Error;
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};

use super::path::AnswerPath;
use super::template::json_table;

const LONGEST: Duration = Duration::from_secs(3600);

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a [[call]] table")]
pub(crate) struct Example {
    pub(crate) tool: String,
    #[serde(default, deserialize_with = "json_table")]
    pub(crate) arguments: Map<String, Value>,
    /// Paths into the answer, and the values that must be there.
    #[serde(default, deserialize_with = "paths_and_values")]
    #[schemars(with = "Map<String, Value>")]
    pub(crate) expect: Vec<(AnswerPath, Value)>,
    /// A text that the answer must have, or a list of them.
    #[serde(default, deserialize_with = "texts")]
    #[schemars(with = "Value")]
    pub(crate) contains: Vec<String>,
    /// The call must be refused.
    #[serde(default)]
    pub(crate) error: bool,
    /// The longest that the call may take, as in "500ms".
    #[serde(default, deserialize_with = "time")]
    #[schemars(with = "Option<Value>")]
    pub(crate) within: Option<Duration>,
    /// The call stores something, so it needs --allow-writes.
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
