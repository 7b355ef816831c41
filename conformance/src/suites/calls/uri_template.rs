//! URI templates as SDKs take them, which is more loosely than RFC 6570 and its libraries do.

use std::sync::LazyLock;

use percent_encoding::{
    AsciiSet, CONTROLS, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode,
};
use regex::{Captures, Regex};
use serde_json::Value;

static EXPRESSION: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\{([+#./;?&]?)([^{}]*)\}").expect("the pattern is fixed"));
const ALL_BUT_UNRESERVED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~');
const NOT_IN_A_URI: &AsciiSet = &CONTROLS.add(b' ').add(b'"').add(b'<').add(b'>');

/// The names in an expression, each with whether it ends in `*`.
fn names(list: &str) -> impl Iterator<Item = (&str, bool)> {
    let names = list.split(',');
    names.map(|it| {
        (
            it.split([':', '*']).next().unwrap_or(it).trim(),
            it.ends_with('*'),
        )
    })
}

/// Each variable, and whether a URI needs it. Those of a query are optional.
pub(super) fn variables(template: &str) -> Vec<(&str, bool)> {
    let expressions = EXPRESSION.captures_iter(template).map(|it| it.extract());
    let each = |(_, [operator, list]): (_, [_; 2])| {
        names(list).map(move |(name, _)| (name, !matches!(operator, "?" | "&")))
    };
    expressions.flat_map(each).collect()
}

/// Its text outside the expressions.
pub(super) fn literal(template: &str) -> String {
    EXPRESSION.replace_all(template, " ").into_owned()
}

pub(super) fn expand(template: &str, values: &Value) -> String {
    let expand = |found: &Captures<'_>| {
        let operator = &found[1];
        let given = names(&found[2]).filter_map(|(name, is_many)| {
            let set = match is_many || matches!(operator, "+" | "#") {
                true => NOT_IN_A_URI,
                false => ALL_BUT_UNRESERVED,
            };
            let value = utf8_percent_encode(values[name].as_str()?, set);
            Some(match operator {
                "?" | "&" | ";" => format!("{name}={value}"),
                _ => value.to_string(),
            })
        });
        let (first, between) = match operator {
            "" | "+" => ("", ","),
            "#" => ("#", ","),
            "?" => ("?", "&"),
            other => (other, other),
        };
        match Vec::from_iter(given) {
            given if given.is_empty() => String::new(),
            given => format!("{first}{}", given.join(between)),
        }
    };
    EXPRESSION.replace_all(template, expand).into_owned()
}

/// The values of the required variables in each of `uris` that the template could have made.
pub(super) fn values_in<'t>(template: &'t str, uris: &[&str]) -> Vec<(&'t str, String)> {
    let required = variables(template)
        .into_iter()
        .filter(|(_, is_required)| *is_required);
    let required = Vec::from_iter(required.map(|(name, _)| name));
    let holes = Value::from_iter(required.iter().map(|name| (*name, "~~")));
    let pattern = regex::escape(&expand(template, &holes)).replace(&regex::escape("~~"), "(.+?)");
    let Ok(pattern) = Regex::new(&format!("^{pattern}$")) else {
        return Vec::new();
    };
    let found = uris.iter().filter_map(|uri| pattern.captures(uri));
    let values = found.flat_map(|found| {
        let parts = found.iter().skip(1).flatten();
        let parts = parts.map(|it| {
            percent_decode_str(it.as_str())
                .decode_utf8_lossy()
                .into_owned()
        });
        Vec::from_iter(required.iter().copied().zip(parts))
    });
    values.collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_template_is_filled_and_read_back() {
        let values = json!({"book": "a b", "path": "x/y.md", "page": "2"});
        for (template, uri) in [
            ("notes://{book}/{+path}", "notes://a%20b/x/y.md"),
            (
                "notes://{book}/{path*}{?page,size}",
                "notes://a%20b/x/y.md?page=2",
            ),
            ("notes://all{/book,path}", "notes://all/a%20b/x%2Fy.md"),
        ] {
            assert_eq!(expand(template, &values), uri);
            let found = values_in(template, &[uri.split('?').next().unwrap(), "other://a/b"]);
            assert_eq!(found, [("book", "a b".into()), ("path", "x/y.md".into())]);
        }
    }
}
