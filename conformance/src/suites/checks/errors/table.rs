//! What runtimes, SDKs and databases say when code has failed.
//!
//! `shown.txt` has a message for each row, which a program in `fixtures/crashes` printed. A row has
//! to be too particular for an author's own refusal to match it.

use self::Sign::*;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Sign {
    /// Code met a value that it was not written for.
    Unguarded,
    /// The code is wrong whatever it is given, as when it uses a name that does not exist.
    Broken,
    /// A database could not run a statement.
    Query,
}

#[rustfmt::skip]
pub(super) const CRASHES: &[(&str, &[(Sign, &str)])] = &[
    ("javascript", &[
        (Unguarded, r"Cannot (read|set) propert(y '.*'|ies) of (undefined|null)( \(\w+ '.*?'\))?"),
        (Unguarded, r"Cannot destructure property '.*?'"),
        (Unguarded, r"Cannot convert undefined or null to object"),
        (Unguarded, r"Cannot use 'in' operator to search for"),
        (Unguarded, r"(^|: )[\w$.?()\[\]]+ is not (a function|a constructor|(async )?iterable)($| \(| or its)"),
        (Unguarded, r#"The "[\w\[\]]+" argument must be of type .*Received (undefined|null)"#),
        (Unguarded, r"Reduce of empty array with no initial value"),
        (Unguarded, r"Invalid (time value|array length|string length|count value: \S+)$"),
        (Unguarded, r"Maximum call stack size exceeded"),
        (Broken, r"(^|: )[_$]*[a-z][\w$]* is not defined$"),
        (Broken, r"Cannot access '.*?' before initialization"),
        (Broken, r"Assignment to constant variable"),
        (Broken, r"Converting circular structure to JSON|Do not know how to serialize a BigInt"),
        (Broken, r"Cannot find (module|package) '.*?'"),
    ]),
    ("python", &[
        (Unguarded, r"'[\w.]+' object has no attribute '\w+'"),
        (Unguarded, r"'[\w.]+' object (is not (subscriptable|iterable|callable|a mapping)|does not support item|cannot be interpreted as)"),
        (Unguarded, r"(argument|object) of type '\w+' (is not (a container or )?iterable|has no len)|cannot unpack non-iterable"),
        (Unguarded, r"unsupported operand type\(s\) for|can only concatenate \w+ \(not|not supported between instances of"),
        (Unguarded, r"(list|string|tuple) indices must be integers|unhashable type: '|sequence item \d+: expected str instance"),
        (Unguarded, r"\b(not|got|passed to) '?NoneType\b"),
        (Unguarded, r"(list|string|tuple) (assignment )?index out of range|pop from empty list"),
        (Unguarded, r"(max|min)\(\) (arg is an empty sequence|iterable argument is empty)|range\(\) arg 3 must not be zero"),
        (Unguarded, r"(not enough|too many) values to unpack"),
        (Unguarded, r"(^|: )(float |integer )?(division|modulo|division or modulo) by zero$"),
        (Unguarded, r"KeyError: ('[^'\s]*'|\d+|None)|\A(Error (executing|calling|rendering|reading|creating) [\w ]+? \S+: )*'[^'\s]*'\z"),
        (Unguarded, r"'\w+' codec can't encode character"),
        (Unguarded, r"can't (compare|subtract) offset-naive and offset-aware"),
        (Unguarded, r"maximum recursion depth exceeded|dictionary changed size during iteration"),
        (Unguarded, r"cannot access local variable '\w+'|local variable '\w+' referenced before assignment"),
        (Broken, r"name '\w+' is not defined"),
        (Broken, r"(module|type object) '[\w.]+' has no attribute '\w+'"),
        (Broken, r"\w\(\) (missing \d+ required|got an unexpected keyword|got multiple values|takes (from )?\d+ ).*"),
        (Broken, r"Object of type \w+ is not JSON serializable"),
        (Broken, r"No module named '.*?'|cannot import name '\w+'"),
        (Broken, r"can't be used in 'await' expression|asyncio\.run\(\) cannot be called from a running event loop"),
    ]),
    ("go", &[
        (Unguarded, r"runtime error: (invalid memory address|index out of range|slice bounds out of range|integer divide by zero|makeslice)"),
        (Unguarded, r"interface conversion: .* is .*, not "),
        (Unguarded, r"assignment to entry in nil map"),
    ]),
    ("java", &[
        (Unguarded, r#"java\.lang\.NullPointerException|Cannot (invoke|read|load from|assign|store to) .* because .*".*" is null"#),
        (Unguarded, r"Index -?\d+ out of bounds for length \d+|String index out of range: |begin -?\d+, end -?\d+, length \d+"),
        (Unguarded, r"class \S+ cannot be cast to class \S+"),
        (Unguarded, r"(^|: )(/ by zero|No value present)$"),
    ]),
    ("dotnet", &[
        (Unguarded, r"Object reference not set to an instance of an object|Nullable object must have a value"),
        (Unguarded, r"Index was (out of range\. Must be|outside the bounds of the array)"),
        (Unguarded, r"The given key .*was not present in the dictionary"),
        (Unguarded, r"Sequence contains no (matching )?element"),
        (Unguarded, r"Unable to cast object of type '|Attempted to divide by zero"),
    ]),
    ("rust", &[
        (Unguarded, r"called `(Option|Result)::unwrap\(\)` on an? `(None|Err)` value"),
        (Unguarded, r"index out of bounds: the len is|range (start|end) index \d+ out of range for slice"),
        (Unguarded, r"attempt to (\w+ with overflow|divide by zero)"),
        (Unguarded, r"byte index \d+ is (not a char boundary|out of bounds)"),
    ]),
    ("sqlite", &[
        (Query, r"no such (column|table|function): \S+|table \S+ has no column named \S+|ambiguous column name: \S+"),
        (Query, r#"near ".*": syntax error|unrecognized token: "|(^|: )incomplete input$"#),
        (Query, r#"fts5: syntax error near ".*"|(^|: )unterminated string$"#),
        (Unguarded, r"NOT NULL constraint failed: \S+|(^|: )datatype mismatch$"),
        (Unguarded, r"Incorrect number of bindings supplied|Error binding parameter"),
        (Broken, r"Cannot operate on a closed database|SQLite objects created in a thread can only"),
    ]),
    ("postgres", &[
        (Query, r#"syntax error (at or near ".*"|at end of input|in tsquery)|unterminated quoted (string|identifier) at or near"#),
        (Query, r#"(column|relation) ("\S+"|\w+\.\w+) (of relation "\S+" )?does not exist"#),
    ]),
];

// The servers in `fixtures/servers/calls` show the rest, each on its real SDK.

/// An SDK has checked a tool's result, and sent this in its place.
pub(super) const BAD_OUTPUT: &str = r"Output validation error|Invalid tools/call result|validation errors? for \w+Output\b|has an output schema but (no|did not return) structured content|(Invalid s|S)tructured content (for tool|does not match)|validating tool output";

/// The frame of a traceback in which the Python SDK checks a result.
pub(super) const CONVERTING_A_RESULT: &str = "in convert_result";

/// `{}` stands for the name of the tool. "Method not found" is not here, since a tool passes that
/// on when it asks the client for something that the client lacks.
pub(super) const NO_HANDLER: &str = r#"(?i)\b(unknown|unrecognized|unsupported|no such|no handler for) (tool|prompt)( name)?\W{0,4}{}\W{0,3}$|\b(tool|prompt)\W{1,3}{}\W{1,3}(was |is )?(not found|not implemented)|\b(tool|prompt) not found\W{1,4}{}\W{0,3}$|\A(\w+ error -?\d+: |error: )*(unknown tool|tool not found)\.?\z"#;

/// An SDK has caught an exception, and kept its text for the log.
pub(super) const MASKED: &str = r"\A(Error (executing|calling) tool \S+|Error rendering prompt \S+|Error (reading resource|creating resource from template) \S+|An error occurred invoking '.*'\.|Internal (server )?error\.?)\z";

/// What SDKs put before a tool's own words.
pub(super) const PREAMBLE: &str = r"\A(MCP error -?\d+: |Error (executing|calling) tool \S+: )+";

/// A validator names the argument that it missed.
pub(super) const MISSING_TO_A_VALIDATOR: &[&str] = &[
    r#""path": ?\[\s*"(\w+)"\s*\],\s*"message": ?"(?:Required|[^"]*received undefined)""#,
    r"(?:Required|received undefined) at (\w+)(?:$|[\s,;])",
    r"(\w+): (?:Required|Invalid input: expected \w+, received undefined)",
    r"for (?:\w+Arguments|call\[\w+\])\n(\w+)\n +(?:Field required|Missing required argument)",
    r"'(\w+)' is a required property",
];

/// The SDK's own check of the arguments, which no condition in the tool's code can explain.
pub(super) const BY_THE_SDK: &str = r"Input validation error|Invalid arguments for tool|validation errors? for (\w+Arguments|call\[)";

/// An author does.
pub(super) const MISSING_TO_AN_AUTHOR: &[&str] = &[
    r#"(?i)missing (?:required )?(?:argument|parameter|param|field|property)s?:? +['"`]?(\w+)['"`]?\.?$"#,
    r#"(?i)(?:^|: |the )(?:argument |parameter )?['"`]?(\w+)['"`]? (?:argument |parameter )?is required\.?$"#,
    r#"(?i)required (?:argument|parameter) ['"`]?(\w+)['"`]? (?:is missing|not found)"#,
];

/// Something that the server depends on is not there, or wants a real key.
pub(super) const OUTSIDE: &str = r"(?i)\b(ECONN\w+|ENOTFOUND|EAI_AGAIN|ENETUNREACH|ETIMEDOUT|fetch failed|getaddrinfo|name resolution|connection (refused|error|attempts)|network is unreachable|timed out|rate.?limit\w*|unauthori[sz]ed|unauthenticated|forbidden|authenticat\w+|api.?key|credentials?|access.?token|environment variable|not (configured|installed)|(pip|npm|uv|brew) (install|add)|(status|http|code)\W{1,8}(40[13]|429|50[234]))\b";

/// How authors turn a value down. Only a prompt's or a template's error needs these, since an SDK
/// gives every exception there the code of an internal error.
pub(super) const REFUSAL: &str = r"(?i)\b(not|no|cannot|can't|couldn't|doesn't|isn't|invalid|unknown|unsupported|unrecognized|unavailable|missing|must|should|needs?|require[sd]?|expected|denied|only|too|first|please|outside|bad|wrong|choose|available|ENOENT)\b";

/// A success that is the text of a value that was never awaited, or never serialized.
pub(super) const UNFINISHED: &str = r"\A(\w[\w ]{0,20}: )?(\[object (Promise|Object)\],?)+\z|\A<(coroutine|generator|async_generator) object [\w.<>]+ at 0x[0-9a-fA-F]+>\z";

/// The start of a success that reads as an error.
pub(super) const ERROR_IN_PROSE: &str = r"\A\W{0,4}(Error|ERROR)(\W{0,2}:| \w+ing\b[^\n]*:)|\A\W{0,4}(Failed to \w+|An (unexpected )?error occurred|(Database|Unexpected) error:)";

/// A short success that says that there is no such thing.
pub(super) const NOT_FOUND: &str =
    r"(?i)\b(not found|does not exist|doesn't exist|no such|unknown \w+:)";

/// What follows this in a refusal or a description may be the values that would do.
pub(super) const OFFERS: &str = r"(?i)\b(?:(?:available|valid|allowed|supported|known|possible|options|choices)\b[\w ]{0,24}?(?::| are:?| include:?)|one of\b:?|must be (?:one of\b:?|either\b)?|did you mean:?)\s*([^\n]+(?:\n\s*[-*•][^\n]+)*)";
