//! What a server says when it ends before its first answer.

use std::sync::LazyLock;

use regex::Regex;

use super::{Sign, crash_in};
use crate::launch::LastOutput;

/// Each is compiled when it is first needed, and a server that starts needs none.
macro_rules! patterns {
    ($($(#[$doc:meta])* $name:ident = $pattern:expr;)*) => {$(
        $(#[$doc])*
        static $name: LazyLock<Regex> =
            LazyLock::new(|| Regex::new($pattern).expect("a test compiles each pattern"));
    )*};
}

patterns! {
    MODULE = r"(?:Cannot find (?:module|package)|No module named|The requested module) '([^']+)'";
    MEMBER = r"cannot import name '(\w+)' from '([^']+)'";
    IMPORTER = r"(?m)imported from (.+)$|^Require stack:\n- (.+)$";
    FILE = r"ENOENT: no such file or directory, \w+ '([^']+)'|No such file or directory: '([^']+)'";
    INTERPRETER = r"(?m)env: ['‘]?([^'’: ]+)['’]?: No such file or directory$";
    /// The program that was to start the server could not find it.
    LAUNCHER = r"(?m)^npm (error|ERR!) (code E[A-Z0-9]|could not determine|Missing script)|^(error:| *×) (Failed to|No solution)|Error while finding module specification|^  requireStack: \[\]|imported from .*[/\\]$|^docker: ";
    FRAME = r#"(?m)^[ |]+(at .*(:\d+|\))|File ")|^goroutine |^│|panicked at |^Node\.js v"#;
    /// No setting could cure these.
    BROKEN = r"\b(SyntaxError|ImportError|IndentationError|ReferenceError|NameError)\b|ERR_(REQUIRE_ESM|UNKNOWN_FILE_EXTENSION|PACKAGE_PATH_NOT_EXPORTED|UNSUPPORTED_)|is not a (function|constructor)|'[A-Za-z_.]+' object has no attribute";
    /// A name in capitals, where it can only be a variable's.
    VARIABLE = r#"\b([A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+)\b|\b([A-Z]{3,})['"`]? (?:is|must|env|not set)|(?:KeyError:|variables?:?) ['"`]?([A-Z]{3,})\b"#;
    NO_VARIABLE = r"^(ERR_|SQLITE_|EAI_|MODULE_NOT_FOUND$|ERROR$|WARN|FATAL$|JSON$|URL$|MCP$|API$)";
    ASKS = r"(?i)requir|missing|not (been )?(set|found|provided|configured|defined|specified)|\b(unset|must|please|set|provide|specify|needs?|empty|undefined|invalid|expected|no)\b|KeyError";
    /// A line of source that reads a variable or an argument.
    READS_A_VARIABLE = r#"(?:\benv\.|\benv\[['"]|environ\[['"]|(?:environ\.get|getenv)\(['"])([A-Za-z_][A-Za-z0-9_]*)"#;
    READS_AN_ARGUMENT = r"\bargv(\[|\.)";
    SETTING = r"(?i)env(ironment)?[ -]var|api[ _-]?key|\b(access|auth|api|bearer|bot) token|\btoken (is )?(required|missing|not)|credentials?\b|not configured|(configuration|settings) (is |are )?(error|missing|required|invalid|file not found)|(missing|invalid|no) (required )?(configuration|config|token)\b|connection (string|url)|please (log|sign) ?in";
    /// What pydantic-settings and zod say of settings that are not there.
    INVALID_SETTINGS = r"(?s)validation errors? for \w*(Settings|Config|Env)\w*\n(\w+).*Field required|ZodError.*(Required|received undefined)";
    ARGUMENT = r"(?im)^\W*usage\b|(missing|required|unknown|unrecognized|unexpected|invalid) (required )?(command|option|argument|flag)|arguments? (is|are) required|command.line (argument|option)|(provide|specify|pass) (a|an|the|at least one) |(^|[ '`])--[a-z][\w-]+.*(required|must|missing)|(requires?|missing|must).*[ '`]--[a-z]";
    SERVICE = r"(?i)\bE(CONNREFUSED|CONNRESET|NOTFOUND|AI_AGAIN|NETUNREACH|HOSTUNREACH|TIMEDOUT|ADDRINUSE)\b|connection ?(refused|error|failed|timed out)|connect(error|timeout)|(could not|cannot|can't|unable to|failed to) (connect|reach|resolve host|translate host)|name or service not known|name resolution|nodename nor servname|fetch failed|network is unreachable|ServerSelection|address already in use|unauthori[sz]ed|authentication (failed|error)|(status|code|HTTP):? 40[13]\b|spawn(Sync)? \S+ ENOENT|command not found|is not installed|bad \w+ executable";
}

/// What a server lacks through no fault of its own.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Need {
    /// With its name, if that is given.
    Variable(Option<String>),
    Argument,
    Service,
}

#[derive(Debug, Default)]
pub(crate) struct LastWords {
    /// A module that is not there, or lacks what is asked of it.
    pub(crate) module: Option<String>,
    /// The file that asked for that.
    pub(crate) importer: Option<String>,
    /// Python failed in the script that calls the entry point.
    pub(crate) is_at_the_entry_point: bool,
    pub(crate) file: Option<String>,
    /// What a `#!` line names, if the machine lacks it.
    pub(crate) interpreter: Option<String>,
    pub(crate) need: Option<Need>,
    /// They are the words of `npx`, `uv` or an interpreter, and not the server's.
    pub(crate) is_a_launchers: bool,
    pub(crate) is_never_awaited: bool,
    /// Its code is wrong whatever it is given.
    pub(crate) is_broken: bool,
    pub(crate) has_crashed: bool,
}

impl LastWords {
    /// `is_set` says whether the server had a variable.
    pub(crate) fn read(output: &LastOutput, is_set: impl Fn(&str) -> bool) -> Self {
        let (all, telling) = (output.0.join("\n"), output.telling());
        let unset = |line: &str| unset_variable(line, &is_set);
        // What comes before a request for a variable may be a warning that the server got over.
        let asks_at_the_end = telling.last().is_some_and(|line| unset(line).is_some());
        let telling = telling.join("\n");
        let crash = crash_in(&telling);
        // An author may say of a setting that it "is not defined".
        let is_broken = crash
            .is_some_and(|(sign, words)| sign == Sign::Broken && !words.ends_with("defined"))
            || BROKEN.is_match(&telling.replace("'NoneType' object", ""));
        let is_broken = is_broken && !asks_at_the_end;
        // Python reports a program that it cannot start as a file that is not there.
        let lacks_a_program = all.contains(", in _execute_child\n");
        let member = MEMBER
            .captures(&telling)
            .map(|it| format!("{}.{}", &it[2], &it[1]));
        let frames = output
            .0
            .iter()
            .filter(|line| line.trim_start().starts_with("File \""));
        Self {
            module: first_group(&MODULE, &telling)
                .or(member)
                .filter(|_| !asks_at_the_end),
            importer: first_group(&IMPORTER, &all),
            is_at_the_entry_point: frames.count() == 1,
            file: first_group(&FILE, &telling).filter(|_| !asks_at_the_end && !lacks_a_program),
            interpreter: first_group(&INTERPRETER, &all),
            need: need(output, &is_set)
                .or(lacks_a_program.then_some(Need::Service))
                .filter(|_| !is_broken),
            is_a_launchers: LAUNCHER.is_match(&all),
            is_never_awaited: all.contains("<coroutine object ") && all.contains("never awaited"),
            is_broken,
            has_crashed: is_broken || crash.is_some() || FRAME.is_match(&all),
        }
    }
}

/// The words in which an error says that a database, a host or another program cannot be used.
pub(crate) fn lacks_a_service(error: &str) -> Option<&str> {
    SERVICE.find(error).map(|it| it.as_str())
}

fn need(output: &LastOutput, is_set: &impl Fn(&str) -> bool) -> Option<Need> {
    /// Node and Python show the line that threw within this many lines before the error.
    const SOURCE_LINES: usize = 4;
    /// A longer line is a whole bundle.
    const MAX_BYTES: usize = 500;

    let lines = &output.0;
    let error = output
        .error()
        .and_then(|error| lines.iter().rposition(|it| it.ends_with(error)));
    let is_short = |line: &&String| line.len() <= MAX_BYTES;
    let source = error.map_or(&[][..], |at| &lines[at.saturating_sub(SOURCE_LINES)..at]);
    let source = Vec::from_iter(source.iter().filter(is_short).map(String::as_str)).join("\n");
    // Python follows each frame with its source, which is not what the server says.
    let is_said = |at: &usize| {
        let is_source = lines[..*at]
            .last()
            .is_some_and(|it| it.trim_start_matches([' ', '|']).starts_with("File \""));
        Some(*at) == error || (!is_source && !FRAME.is_match(&lines[*at]) && is_short(&&lines[*at]))
    };
    let said = Vec::from_iter((0..lines.len()).filter(is_said).map(|at| &*lines[at]));
    let text = said.join("\n");

    let named = said
        .iter()
        .rev()
        .find_map(|line| unset_variable(line, is_set));
    let read = || first_group(&READS_A_VARIABLE, &source).filter(|name| !is_set(name));
    if let Some(name) = named.or_else(read) {
        Some(Need::Variable(Some(name)))
    } else if let Some(found) = INVALID_SETTINGS.captures(&text) {
        let field = found.get(2).map(|it| it.as_str().to_ascii_uppercase());
        Some(Need::Variable(
            field.or_else(|| first_group(&VARIABLE, &text)),
        ))
    } else if SERVICE.is_match(&text) {
        Some(Need::Service)
    } else if said
        .iter()
        .any(|line| SETTING.is_match(line) && (ASKS.is_match(line) || line.contains("rror")))
    {
        Some(Need::Variable(None))
    } else {
        (ARGUMENT.is_match(&text) || READS_AN_ARGUMENT.is_match(&source)).then_some(Need::Argument)
    }
}

/// The variable that a line asks for.
fn unset_variable(line: &str, is_set: &impl Fn(&str) -> bool) -> Option<String> {
    // A missing file, module or attribute may be named in capitals too.
    let is_about_code = [&MODULE, &FILE, &BROKEN].iter().any(|it| it.is_match(line));
    if is_about_code || line.contains("Cannot read propert") || !ASKS.is_match(line) {
        return None;
    }
    let names = VARIABLE
        .captures_iter(line)
        .filter_map(|it| it.iter().skip(1).flatten().next());
    let mut names = names.map(|name| name.as_str());
    names
        .find(|name| !NO_VARIABLE.is_match(name) && !is_set(name))
        .map(str::to_owned)
}

fn first_group(pattern: &Regex, text: &str) -> Option<String> {
    let group = pattern.captures(text)?.iter().skip(1).flatten().next()?;
    Some(group.as_str().to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> LastWords {
        let output = LastOutput(text.lines().map(str::to_owned).collect());
        LastWords::read(&output, |name| name == "IS_SET")
    }

    #[test]
    fn a_request_for_something_is_no_crash_even_in_a_traceback() {
        let variable = |name: &str| Need::Variable(Some(name.into()));
        for (text, need) in [
            (
                "Please set SLACK_BOT_TOKEN and SLACK_TEAM_ID",
                variable("SLACK_BOT_TOKEN"),
            ),
            (
                "Error: TOKEN is required\n    at main (a.js:1:1)",
                variable("TOKEN"),
            ),
            (
                "  File \"a.py\", line 1\n    f()\nKeyError: 'NOTES_URL'",
                variable("NOTES_URL"),
            ),
            (
                "a.js:1\nprocess.env.NOTES_URL.trim();\n    ^\n\nTypeError: Cannot read properties of undefined (reading 'trim')\n    at a.js:1:1",
                variable("NOTES_URL"),
            ),
            (
                "  File \"a.py\", line 1\n    f()\npydantic.ValidationError: 1 validation error for Settings\nnotes_url\n  Field required [type=missing]",
                variable("NOTES_URL"),
            ),
            (
                "No module named 'uvloop', so it is slower\nNOTES_URL must be set",
                variable("NOTES_URL"),
            ),
            (
                "Error: No API key was given\n    at a.js:1:1",
                Need::Variable(None),
            ),
            (
                "Error: token is not defined in the environment variables\n    at a.js:1:1",
                Need::Variable(None),
            ),
            (
                "  File \"subprocess.py\", line 1, in _execute_child\n    raise e\nFileNotFoundError: [Errno 2] No such file or directory: 'docker'",
                Need::Service,
            ),
            ("usage: notes [-h] --folder FOLDER", Need::Argument),
            (
                "Please provide a database URL as a command-line argument",
                Need::Argument,
            ),
            (
                "  File \"a.py\", line 1\n    path = sys.argv[1]\nIndexError: list index out of range",
                Need::Argument,
            ),
            (
                "TypeError: fetch failed\n    at a.js:1:1 {\n  [cause]: Error: connect ECONNREFUSED 127.0.0.1:1\n      at b.js:1:1",
                Need::Service,
            ),
        ] {
            assert_eq!(read(text).need, Some(need), "{text}");
        }
    }

    #[test]
    fn a_crash_is_not_excused_by_the_words_around_it() {
        for text in [
            "Warning: NOTES_KEY is not set\nTypeError: notes.open is not a function\n    at a.js:1:1",
            "Error [ERR_INVALID_ARG_TYPE]: The \"path\" argument must be of type string\n    at a.js:1:1",
            "Error: IS_SET is invalid here\n    at a.js:1:1",
            "TypeError: Cannot read properties of undefined (reading 'MAX_NOTES')\n    at a.js:1:1",
            "  File \"a.py\", line 1\n    connect(api_key=must_have(NOTES_KEY))\n  File \"b.py\", line 1\n    g()\nKeyError: 'notes'",
            "  File \"a.py\", line 1\n    f()\nImportError: cannot import name 'MAX_NOTES' from 'notes'",
            "Fatal: 'Server' object has no attribute 'list_tools'",
        ] {
            let words = read(text);
            assert!(
                words.has_crashed && words.need.is_none(),
                "{text}: {words:?}"
            );
        }
        assert!(!read("Give it folders:\n  at least one").has_crashed);
        assert!(!read("Error: the folder is locked").has_crashed);
    }
}
