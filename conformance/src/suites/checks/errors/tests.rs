use serde_json::json;

use super::*;

/// Each line is a runtime, a tab, and a message that a real program printed.
fn shown() -> impl Iterator<Item = (&'static str, &'static str)> {
    let lines = include_str!("shown.txt").lines();
    lines.map(|line| line.split_once('\t').unwrap())
}

#[test]
fn a_real_program_shows_each_row() {
    for (runtime, rows) in table::CRASHES {
        for (_, row) in *rows {
            let pattern = compile(row);
            let is_shown = shown().any(|(by, text)| by == *runtime && pattern.is_match(text));
            assert!(is_shown, "no {runtime} program shows {row}");
        }
    }
}

#[test]
fn each_real_message_is_a_crash_however_an_sdk_wraps_it() {
    for (_, text) in shown() {
        for prefix in [
            "",
            "Error executing tool get_note: ",
            "Error calling tool 'get_note': ",
        ] {
            let cause = Cause::of(&format!("{prefix}{text}"), "get_note", false);
            assert!(
                matches!(cause, Cause::Crash(..)),
                "{prefix}{text}: {cause:?}"
            );
        }
    }
}

#[test]
fn an_authors_refusal_is_no_crash() {
    for text in [
        "Note not found: 'abc'",
        "Error executing tool get_note: Unknown note: 'abc'",
        "NOTES_HOME is not defined",
        "The variable total is not defined in this sheet",
        "Symbol parse is not a function",
        "Division by zero is not allowed",
        "Page index is out of range",
        "Invalid time value, expected HH:MM",
        "Unknown tool: hammer",
        "MCP error -32601: Method not found",
        "Error executing tool get_note: 'There is no note 7'",
        "base_url is required",
        "Table notes does not exist",
        "No module named 'pandas'. Run pip install pandas",
        "Request failed with status 401: Cannot read properties of undefined (reading 'items')",
        "NOTES_TOKEN is required",
        "An API key is required",
        "ENOENT: no such file or directory, open 'a.md'",
    ] {
        assert_eq!(Cause::of(text, "get_note", false), Cause::Refusal, "{text}");
    }
}

#[test]
fn only_a_success_that_is_nothing_but_an_error_is_taken_for_one() {
    let said =
        |text: &str| Said::of_a_success(&json!({"content": [{"type": "text", "text": text}]}));
    for text in [
        r#"{"error": "no database"}"#,
        r#"{"success": false, "error": {"message": "no database"}, "query": "a"}"#,
        r#"{"status": "error", "message": "no database"}"#,
        "Error: no database",
        "❌ Error reading notes: no database",
    ] {
        assert!(matches!(said(text), Said::Disguised(_)), "{text}");
    }
    for text in [
        r#"{"id": 7, "error": "TypeError: Cannot read properties of undefined"}"#,
        r#"{"error": null, "status": "ok"}"#,
        r#"{"errors": []}"#,
        "Error handling is described in chapter 3",
        "#12 The page shows [object Promise]",
        "No notes found",
    ] {
        assert_eq!(said(text), Said::Success, "{text}");
    }
}

#[test]
fn a_refusal_may_offer_values() {
    for (text, values) in [
        (
            "No such city. Available cities: Paris, New York.",
            &["Paris", "New York"][..],
        ),
        ("kind must be one of ['a', 'b']", &["a", "b"]),
        (
            "Valid options:\n- a: the first\n- b (the second)",
            &["a", "b"],
        ),
        ("Bad type. Must be Text or Blob.", &["Text", "Blob"]),
        ("The path must be absolute, e.g. '/srv'", &[]),
        ("Not found", &[]),
    ] {
        assert_eq!(values_offered(text), values);
    }
}
