//! A dotted path into a tool's answer.

use std::fmt;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

/// As in `link.id`, `links.0.id` or `links[-1].id`. An empty one, or `.`, is the whole answer.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, JsonSchema)]
#[serde(transparent)]
pub(crate) struct AnswerPath(pub(crate) String);

impl AnswerPath {
    pub(crate) fn find<'v>(&self, root: &'v Value) -> Option<&'v Value> {
        self.steps().try_fold(root, |value, step| match value {
            Value::Array(items) => match step.strip_prefix('-') {
                Some(from_end) => items.get(items.len().checked_sub(from_end.parse().ok()?)?),
                None => items.get(step.parse::<usize>().ok()?),
            },
            _ => value.get(step),
        })
    }

    /// The last step that is no index.
    pub(crate) fn last_name(&self) -> Option<&str> {
        self.steps().rfind(|step| step.parse::<i64>().is_err())
    }

    fn steps(&self) -> impl DoubleEndedIterator<Item = &str> {
        let path = self.0.strip_prefix("$.").unwrap_or(&self.0);
        path.split(['.', '[', ']']).filter(|step| !step.is_empty())
    }
}

impl fmt::Display for AnswerPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}`", self.0)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_path_is_read_however_it_is_usually_spelt() {
        let root = json!({"a": [{"b": 1}, {"b": 2, "7": 3}]});
        let find = |path: &str| AnswerPath(path.into()).find(&root).cloned();
        for path in ["a.1.b", "a[1].b", "$.a[-1].b", ".a.-1.b"] {
            assert_eq!(find(path), Some(json!(2)), "{path}");
        }
        assert_eq!(find("a.1.7"), Some(json!(3)));
        assert_eq!(find("."), Some(root.clone()));
        for path in ["a.2", "a.-3", "a.-0", "a.b", "b"] {
            assert_eq!(find(path), None, "{path}");
        }
    }
}
