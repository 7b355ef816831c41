//! What an argument is for, as far as its name, its schema and its description say.

use super::offer::Offer;
use crate::model::Callable;
use crate::schema::Node;
use crate::suites::checks::names::{Verb, has_any, is_a_cursor, is_a_limit, words};

/// A word that a search may well find.
pub(super) const WORD: &str = "test";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    /// A boolean, or one of the values that the schema lists.
    Choice,
    /// It names something that has to exist.
    Key,
    Path,
    /// Any text will do.
    Text,
    /// Any number within its bounds will do.
    Quantity,
    /// How long the tool waits.
    Wait,
    /// Text with a grammar, such as SQL, in which an error is the caller's.
    Language(&'static [&'static str]),
    /// Text of a kind such as a date or a time zone.
    Form(&'static [&'static str]),
    /// No value of ours is safe: it would name a host, or be run.
    Unsafe,
    Other,
}

pub(super) const SQL: &[&str] = &["SELECT 1"];
const EXPRESSION: &[&str] = &["1+1", "."];
const DATE: &[&str] = &["2025-01-15", "2025-01-15T10:00:00Z"];

/// By the last word of a name.
#[rustfmt::skip]
const TEXTS: &[(Role, &[&str])] = &[
    (Role::Unsafe, &[
        "url", "uri", "link", "href", "host", "hostname", "domain", "ip", "endpoint", "webhook", "origin", "proxy", "server",
        "site", "website", "remote", "dsn", "command", "cmd", "script", "shell", "arg", "argv", "executable", "program",
    ]),
    (Role::Path, &["path", "file", "filename", "filepath", "dir", "directory", "folder", "cwd", "root"]),
    (Role::Key, &["id", "uuid", "guid", "key", "slug", "name", "identifier", "handle", "cursor", "token"]),
    (Role::Language(SQL), &["sql", "statement"]),
    (Role::Language(EXPRESSION), &["expression", "expr", "formula", "equation", "jq", "jsonpath", "xpath"]),
    (Role::Language(&["*", WORD]), &["glob", "pattern"]),
    (Role::Language(&[WORD]), &["regex", "regexp", "code", "snippet", "selector", "jql", "cypher", "graphql", "html", "xml"]),
    (Role::Language(&["1=1", WORD]), &["where", "condition", "clause"]),
    (Role::Language(&["{}"]), &["json", "yaml"]),
    (Role::Form(DATE), &["date", "day", "since", "until", "before", "after", "due", "deadline"]),
    (Role::Form(&["2025-01-15T10:00:00Z", "2025-01-15"]), &["datetime", "timestamp", "at"]),
    (Role::Form(&["10:00", "2025-01-15T10:00:00Z"]), &["time"]),
    (Role::Form(&["2025-01"]), &["month"]),
    (Role::Form(&["UTC", "Europe/London"]), &["timezone", "tz", "zone"]),
    (Role::Form(&["en", "python"]), &["language", "lang", "locale"]),
    (Role::Form(&["USD"]), &["currency"]),
    (Role::Form(&["US"]), &["country"]),
    (Role::Form(&["#336699"]), &["color", "colour", "hex"]),
    (Role::Form(&["A1"]), &["cell"]),
    (Role::Form(&["A1:B2"]), &["range"]),
    (Role::Form(&["HEAD", "main"]), &["revision", "rev", "ref", "commit", "branch", "sha"]),
    (Role::Text, &[
        "query", "q", "search", "term", "keyword", "text", "message", "content", "body", "title", "description", "comment",
        "question", "prompt", "summary", "subject", "phrase", "word", "sentence", "thought", "reason", "observation", "string",
    ]),
];

#[rustfmt::skip]
const NUMBERS: &[(Role, &[&str])] = &[
    (Role::Key, &["id", "key", "index", "idx", "number", "no", "pid", "row", "position", "uid"]),
    (Role::Wait, &["timeout", "wait", "delay", "sleep", "duration", "interval", "second", "sec", "ms", "millisecond"]),
    (Role::Quantity, &[
        "amount", "quantity", "priority", "price", "rating", "score", "weight", "age", "width", "height", "depth", "level",
        "length", "day", "hour", "minute", "offset", "page", "total", "threshold", "precision", "n", "k", "result", "importance",
    ]),
];

/// Words of arguments that go into a query as they are, and are meant to.
pub(super) const IDENTIFIERS: [&str; 10] = [
    "table", "column", "field", "schema", "database", "order", "sort", "group", "filter", "select",
];

const HOST_FORMATS: [&str; 9] = [
    "uri",
    "url",
    "iri",
    "uri-reference",
    "hostname",
    "idn-hostname",
    "ipv4",
    "ipv6",
    "ipvanyaddress",
];

impl Role {
    pub(super) fn of(name: &str, node: &Node<'_>, offer: &Offer) -> Self {
        let words = words(name);
        let by_name = |table: &[(Self, &[&str])]| {
            let last = words.last()?.as_str();
            table
                .iter()
                .find(|(_, all)| all.contains(&last))
                .map(|(role, _)| *role)
        };
        if node.is("boolean") || !node.listed().is_empty() {
            return Self::Choice;
        }
        if node.is_numeric() {
            return match by_name(NUMBERS) {
                _ if has_any(name, &["port"]) => Self::Unsafe,
                Some(role @ (Self::Wait | Self::Key)) => role,
                _ if is_a_limit(name)
                    || is_a_cursor(name)
                    || !node.keyword("default").is_null() =>
                {
                    Self::Quantity
                }
                role => role.unwrap_or(Self::Other),
            };
        }
        let about = description(node).to_lowercase();
        let starts_about =
            |wanted: &[&str]| has_any(&about[..about.floor_char_boundary(40)], wanted);
        let runs_things = has_any(
            &offer.name,
            &[
                "run", "exec", "execute", "eval", "shell", "bash", "terminal",
            ],
        );
        let format = node.keyword("format").as_str().unwrap_or_default();
        match by_name(TEXTS) {
            _ if HOST_FORMATS.contains(&format) => Self::Unsafe,
            // A prompt runs nothing, and its user may type anything.
            None | Some(Self::Language(_)) if offer.kind == Callable::Prompt => {
                match about.contains([',', '|', '\'', '"']) || about.contains(" or ") {
                    true => Self::Other,
                    false => Self::Text,
                }
            }
            Some(Self::Text) | None
                if has_any(&about, &["sql"]) && (words == ["query"] || starts_about(&["sql"])) =>
            {
                Self::Language(SQL)
            }
            Some(Self::Text) if words == ["query"] && takes_sql(offer) => Self::Language(SQL),
            Some(Self::Language(samples)) if samples == SQL || samples == EXPRESSION => {
                Self::Language(samples)
            }
            Some(Self::Language(_) | Self::Text) | None if runs_things => Self::Unsafe,
            _ if is_a_cursor(name) && !has_any(name, &["after", "from", "start"]) => Self::Key,
            Some(Self::Key) if has_any(name, &["host", "domain"]) && has_any(name, &["name"]) => {
                Self::Unsafe
            }
            Some(Self::Key) if has_any(name, &["file"]) && has_any(name, &["name"]) => Self::Path,
            // Even a tool that only reads may put its answer in such a file.
            Some(Self::Path)
                if offer.reads()
                    && has_any(
                        name,
                        &["output", "out", "dest", "destination", "save", "export"],
                    ) =>
            {
                Self::Unsafe
            }
            // A getter looks these up, so not any will do.
            Some(Self::Text)
                if offer.meaning.verb == Verb::Get
                    && has_any(name, &["title", "word", "term", "subject", "keyword"]) =>
            {
                Self::Other
            }
            Some(role) => role,
            None if starts_about(&["url", "hostname", "ip", "shell"]) => Self::Unsafe,
            None if starts_about(&["path", "directory", "folder"]) => Self::Path,
            None if about.contains("yyyy-mm-dd") || about.contains("iso 8601") => Self::Form(DATE),
            None => Self::Other,
        }
    }

    /// Whether a value has to come from the server or the user to be of any use.
    pub(super) fn refers(self) -> bool {
        matches!(self, Self::Key | Self::Path | Self::Other)
    }
}

fn takes_sql(offer: &Offer) -> bool {
    has_any(&offer.name, &["sql"])
        || ["SELECT ", "SQL quer", "SQL statement"]
            .iter()
            .any(|it| offer.description.contains(it))
}

pub(super) fn description<'s>(node: &Node<'s>) -> &'s str {
    node.keyword("description").as_str().unwrap_or_default()
}
