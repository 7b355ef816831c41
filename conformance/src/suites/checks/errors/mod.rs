//! Tells a crash from a refusal, which SDKs send alike. No other module judges a server's words.

mod last_words;
mod table;
#[cfg(test)]
mod tests;

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Map, Value};

pub(crate) use self::last_words::{LastWords, Need, lacks_a_service};
pub(crate) use self::table::Sign;
use super::names::has_any;
use crate::mcp::codes::INTERNAL_ERROR;
use crate::transport::{Ending, Reply};

/// Only the start of a longer error is read.
const MAX_BYTES: usize = 4000;
/// A longer success is content, however it starts.
const MAX_BYTES_OF_PROSE: usize = 500;
/// An object with `error` and only these beside it is an error, and not a record of one.
const ENVELOPE: [&str; 16] = [
    "error",
    "errors",
    "success",
    "ok",
    "status",
    "code",
    "message",
    "detail",
    "details",
    "hint",
    "suggestion",
    "suggestions",
    "error_code",
    "error_type",
    "errorCode",
    "isError",
];

/// Words of what a server is set up with, and no call gives.
const SETTINGS: [&str; 8] = [
    "key", "token", "secret", "password", "url", "host", "config", "env",
];

fn compile(pattern: &str) -> Regex {
    Regex::new(&format!("(?m){pattern}")).expect("a test compiles the whole table")
}

/// The regular expression for a constant of the table, compiled when it is first needed.
macro_rules! pattern {
    ($name:ident) => {{
        static COMPILED: LazyLock<Regex> = LazyLock::new(|| compile(table::$name));
        &*COMPILED
    }};
}

/// How a call ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Said {
    Success,
    /// A success whose short text says that there is no such thing.
    NotFound(String),
    /// A success that holds nothing but an error.
    Disguised(String),
    Error(String, Cause),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Cause {
    /// With the words that show it.
    Crash(Sign, String),
    /// The tool ran, and what it returned is no result.
    BadOutput,
    NoHandler,
    /// An argument is said to be missing.
    Missing {
        name: String,
        by: Checker,
    },
    /// An exception was caught, and its text withheld.
    Masked,
    /// An internal error whose words are neither a runtime's nor a refusal's.
    Internal,
    Refusal,
    /// No answer came in time.
    Silent,
}

/// Who says that an argument is missing. Later ones leave less doubt that it is an argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Checker {
    /// As in "workspace is required".
    Prose,
    /// Words that call it an argument, or spell it as one.
    Code,
    Sdk,
}

impl Said {
    /// `name` is that of the tool or the prompt.
    pub(crate) fn of(reply: &Reply, name: &str) -> Self {
        let (text, is_internal) = match (reply.error(), reply.result()) {
            (Some(error), _) => {
                let parts = [&error["message"], &error["data"]].map(Value::as_str);
                let text = Vec::from_iter(parts.into_iter().flatten()).join("\n");
                // The Python SDK 1.x gives an exception the code 0.
                (text, matches!(reply.error_code(), Some(INTERNAL_ERROR | 0)))
            }
            (_, Ok(result)) if result["isError"] == true => (texts(result).join("\n"), false),
            (_, Ok(result)) => return Self::of_a_success(result),
            _ if matches!(reply.ending, Ending::Silent | Ending::TimedOut) => {
                return Self::Error("no answer".into(), Cause::Silent);
            }
            _ if reply.status == 500 => return Self::Error(reply.summary(), Cause::Masked),
            _ => return Self::Error(reply.summary(), Cause::Refusal),
        };
        let text = start_of(text.trim());
        // A server that answers in JSON escapes the quotes in its error.
        let inner = serde_json::from_str(text).ok().and_then(|it| error_in(&it));
        let text = inner.as_deref().unwrap_or(text);
        Self::Error(text.to_owned(), Cause::of(text, name, is_internal))
    }

    fn of_a_success(result: &Value) -> Self {
        let text = match texts(result)[..] {
            [text] if text.len() <= MAX_BYTES => text.trim(),
            [] => "",
            _ => return Self::Success,
        };
        let object = match text.starts_with('{') {
            true => serde_json::from_str(text).ok().and_then(|it| error_in(&it)),
            false => result["structuredContent"].as_object().and_then(error_in),
        };
        match object {
            Some(error) => Self::Disguised(start_of(&error).to_owned()),
            None if text.len() > MAX_BYTES_OF_PROSE => Self::Success,
            None if pattern!(UNFINISHED).is_match(text) => {
                Self::Error(text.into(), Cause::BadOutput)
            }
            None if text.starts_with(['{', '[']) => Self::Success,
            None if pattern!(ERROR_IN_PROSE).is_match(text) => Self::Disguised(text.into()),
            None if !text.contains('\n') && pattern!(NOT_FOUND).is_match(text) => {
                Self::NotFound(text.into())
            }
            None => Self::Success,
        }
    }

    /// The server's words, unless it was a success.
    pub(crate) fn text(&self) -> &str {
        match self {
            Self::Success => "",
            Self::NotFound(text) | Self::Disguised(text) | Self::Error(text, _) => text,
        }
    }

    /// The same, less what SDKs put before them.
    pub(crate) fn own_words(&self) -> &str {
        let text = self.text();
        &text[pattern!(PREAMBLE).find(text).map_or(0, |it| it.end())..]
    }

    pub(crate) fn cause(&self) -> Option<&Cause> {
        match self {
            Self::Error(_, cause) => Some(cause),
            _ => None,
        }
    }

    /// Whether code has failed, whatever it was given.
    pub(crate) fn is_a_crash(&self) -> bool {
        matches!(
            self.cause(),
            Some(Cause::Crash(..) | Cause::BadOutput | Cause::NoHandler)
        )
    }

    /// The exception in what the server logged during a call, beneath the SDK's own.
    pub(crate) fn in_log(lines: &[String]) -> Option<Self> {
        static THROWN: LazyLock<Regex> = LazyLock::new(|| {
            compile(r"^[\s|]*([\w.]+(Error|Exception)\b(: |$)|panic: |thread '.*panicked at )")
        });
        let thrown = (0..lines.len())
            .rev()
            .filter(|at| THROWN.is_match(&lines[*at]));
        let mut messages = thrown.map(|at| {
            // A log for a terminal wraps its lines.
            let goes_on =
                |line: &&String| !line.trim().is_empty() && !line.trim().starts_with("at ");
            let wrapped = lines[at..].iter().take_while(goes_on).take(4);
            Vec::from_iter(wrapped.map(|line| line.trim())).join(" ")
        });
        let is_the_sdks = |text: &String| {
            let message = text.split_once(": ").map_or("", |(_, message)| message);
            let words = Vec::from_iter(message.split_whitespace());
            (4..=6)
                .any(|count| pattern!(MASKED).is_match(&words[..count.min(words.len())].join(" ")))
        };
        let text = messages.find(|text| !is_the_sdks(text))?;
        let cause = match Cause::of(&text, "", true) {
            _ if text.contains("validation error")
                && lines
                    .iter()
                    .any(|it| it.contains(table::CONVERTING_A_RESULT)) =>
            {
                Cause::BadOutput
            }
            Cause::Missing { .. } | Cause::NoHandler => Cause::Refusal,
            cause => cause,
        };
        Some(Self::Error(text, cause))
    }
}

impl Cause {
    fn of(text: &str, name: &str, is_internal: bool) -> Self {
        let lacks_a_handler = || {
            static ANY: LazyLock<Regex> =
                LazyLock::new(|| compile(&table::NO_HANDLER.replace("{}", "\0")));
            !name.is_empty()
                && [text.to_owned(), with_a_hole(text, name)]
                    .iter()
                    .any(|it| ANY.is_match(it))
        };
        if pattern!(BAD_OUTPUT).is_match(text) {
            Self::BadOutput
        } else if pattern!(MASKED).is_match(text) {
            Self::Masked
        } else if lacks_a_handler() {
            Self::NoHandler
        } else if pattern!(OUTSIDE).is_match(text) {
            Self::Refusal
        } else if let Some((sign, words)) = crash_in(text) {
            Self::Crash(sign, words.trim_start_matches(": ").to_owned())
        } else if let Some(missing) = missing_in(text) {
            missing
        } else if is_internal && !pattern!(REFUSAL).is_match(text) {
            Self::Internal
        } else {
            Self::Refusal
        }
    }
}

/// `text` with a null in the last place where it has `name`.
fn with_a_hole(text: &str, name: &str) -> String {
    let parts = text.rsplit_once(name);
    parts.map_or_else(String::new, |(before, after)| format!("{before}\0{after}"))
}

/// The row of the table that `text` matches, and the words that do.
pub(crate) fn crash_in(text: &str) -> Option<(Sign, &str)> {
    static ROWS: LazyLock<Vec<(Sign, Regex)>> = LazyLock::new(|| {
        let rows = table::CRASHES.iter().flat_map(|(_, rows)| *rows);
        // Unicode classes would take far longer to compile, and no runtime's own words need them.
        let ascii = |row: &str| row.replace(r"\w", "[0-9A-Za-z_]").replace(r"\d", "[0-9]");
        rows.map(|(sign, row)| (*sign, compile(&ascii(row))))
            .collect()
    });
    let mut rows = ROWS.iter();
    rows.find_map(|(sign, row)| Some((*sign, row.find(text)?.as_str())))
}

fn missing_in(text: &str) -> Option<Cause> {
    static PATTERNS: LazyLock<[Vec<Regex>; 2]> = LazyLock::new(|| {
        let lists = [table::MISSING_TO_A_VALIDATOR, table::MISSING_TO_AN_AUTHOR];
        lists.map(|list| list.iter().map(|it| compile(it)).collect())
    });
    let [by_a_validator, by_an_author] = PATTERNS
        .each_ref()
        .map(|list| list.iter().find_map(|it| it.captures(text)));
    let is_a_validators = by_a_validator.is_some();
    let found = by_a_validator.or(by_an_author)?;
    let (words, name) = (found[0].to_lowercase(), found[1].to_owned());
    let is_a_variable = name.len() > 2 && !name.contains(char::is_lowercase);
    let is_an_identifier = name.contains('_') || name.chars().skip(1).any(char::is_uppercase);
    let says = |text: &str, any: &[&str]| any.iter().any(|it| text.contains(it));
    let by = match () {
        _ if is_a_variable => return None,
        _ if is_a_validators && pattern!(BY_THE_SDK).is_match(text) => Checker::Sdk,
        _ if has_any(&name, &SETTINGS) => return None,
        // A validator may as well be checking an upstream's answer.
        _ if is_a_validators && says(&text.to_lowercase(), &["argument", "param"]) => Checker::Code,
        _ if is_a_validators => Checker::Prose,
        _ if is_an_identifier || says(&words, &["argument", "param", "'", "\"", "`"]) => {
            Checker::Code
        }
        _ => Checker::Prose,
    };
    Some(Cause::Missing { name, by })
}

/// The message of an object that is nothing but an error.
fn error_in(object: &Map<String, Value>) -> Option<String> {
    let member = |name| object.get(name).unwrap_or(&Value::Null);
    let message = |value: &Value| Some(value.as_str().or(value["message"].as_str())?.to_owned());
    let is_bare = object.keys().all(|name| ENVELOPE.contains(&name.as_str()));
    let has_failed = member("success") == false || member("isError") == true;
    let error = message(member("error")).filter(|it| !it.is_empty() && (is_bare || has_failed));
    let says_so = has_failed || member("status") == "error" || member("error") == true;
    error.or_else(|| message(member("message")).filter(|_| is_bare && says_so))
}

/// The text of each content block of a tool's result.
pub(crate) fn texts(result: &Value) -> Vec<&str> {
    let blocks = result["content"].as_array().into_iter().flatten();
    let texts = blocks.filter_map(|it| it["text"].as_str().or(it["resource"]["text"].as_str()));
    texts.collect()
}

/// The values that a refusal or a description names as those that would do.
pub(crate) fn values_offered(text: &str) -> Vec<String> {
    let Some(found) = pattern!(OFFERS).captures(text) else {
        return Vec::new();
    };
    let list = found[1].replace(" or ", ",");
    // As in "must be positive", and "must be absolute, e.g. '/srv'".
    let is_a_list = list.contains([',', '|', '\'', '"']) && !list.contains("e.g.");
    if found[0].to_lowercase().starts_with("must be") && !is_a_list {
        return Vec::new();
    }
    let items = list.split([',', '|', '\n']).map(|item| {
        let item = item.split([':', '(']).next().unwrap_or_default();
        item.trim_matches(|it: char| it.is_whitespace() || "-*•'\"`[]{}).?\\".contains(it))
    });
    let items = items.filter(|it| !it.is_empty() && it.split(' ').count() <= 3);
    items.take(8).map(str::to_owned).collect()
}

fn start_of(text: &str) -> &str {
    &text[..text.floor_char_boundary(MAX_BYTES)]
}
