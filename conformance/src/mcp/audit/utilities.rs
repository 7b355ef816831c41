//! Log messages and progress, wherever they turn up.

use super::Seen;
use crate::model::{Client, NOBODY, Outcome, expect, risk, skip_unless};

rules! { Seen<'_>:
    "mcp/utilities/logging-declared" => logging_declared,
        must "U-02": "A server that sends log messages declares `logging`.", hurts(NOBODY);
    "mcp/utilities/logging-opt-in" => logging_opt_in,
        must "U-03" on MODERN: "A request that sets no log level gets no log messages.", hurts(NOBODY);
    "mcp/utilities/progress" => progress,
        must "U-04": "Progress carries the request's token, rises each time, and stops at the response.",
        hurts(risk(&[Client::Cursor, Client::ClaudeCode],
            "Some clients take stray progress for a protocol error, and drop the server.",
            "Report progress only with the request's own token, and only until the response.")
            .reported("https://github.com/twentyhq/twenty/pull/24582"));
}

fn has_log_message(seen: &Seen<'_>) -> bool {
    seen.calls_to_client()
        .any(|(method, _)| method == "notifications/message")
}

fn logging_declared(seen: &Seen<'_>) -> Outcome {
    skip_unless(
        has_log_message(seen) && seen.capabilities.is_object(),
        "the server sent no log message",
    )?;
    expect(
        !seen.capabilities["logging"].is_null(),
        "`capabilities.logging`",
        "an object",
        "nothing",
    )
}

fn logging_opt_in(seen: &Seen<'_>) -> Outcome {
    skip_unless(
        seen.reply.is_stream() && !seen.request.is_modified,
        "the server sent no event stream",
    )?;
    expect(
        !has_log_message(seen),
        "log messages on the stream",
        "none",
        "some",
    )
}

fn progress(seen: &Seen<'_>) -> Outcome {
    // A GET stream may carry the progress of any request.
    let is_update = |message: &&serde_json::Value| message["method"] == "notifications/progress";
    let messages = &seen.reply.messages;
    let updates: Vec<_> = messages
        .iter()
        .filter(is_update)
        .map(|update| &update["params"])
        .collect();
    skip_unless(
        !updates.is_empty() && seen.is_owed_a_response(),
        "the server reported no progress",
    )?;

    let token = &seen.request.message()["params"]["_meta"]["progressToken"];
    let is_ours = !token.is_null()
        && updates
            .iter()
            .all(|update| update["progressToken"] == *token);
    expect(
        is_ours,
        "`progressToken`",
        "one that the request gave",
        "another",
    )?;
    let rises = updates
        .is_sorted_by(|earlier, later| earlier["progress"].as_f64() < later["progress"].as_f64());
    expect(
        rises,
        "`progress`",
        "a higher number each time",
        "one that is not",
    )?;
    let mut after_response = messages
        .iter()
        .skip_while(|message| message.get("method").is_some());
    expect(
        !after_response.any(|message| is_update(&message)),
        "progress after the response",
        "none",
        "some",
    )
}
