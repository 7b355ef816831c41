//! Tells a sequence in a line for each call. The server's content stays out of it.

use serde_json::Value;

use super::step::{Op, Slot, User};
use crate::engine::Target;
use crate::mcp::ToolAnswer;
use crate::model::Exchange;
use crate::suites::checks::Call;
use crate::suites::contract::answers::plain;

const SHOWN_CHARS: usize = 32;
/// How much is shown before the first character that differs.
const LEAD_IN: usize = 12;

/// `thing A` to `thing Z`, and then `thing A1`.
pub(super) fn name_of(slot: Slot) -> String {
    let letter = char::from(b'A' + (slot % 26) as u8);
    match slot / 26 {
        0 => format!("thing {letter}"),
        round => format!("thing {letter}{round}"),
    }
}

pub(super) fn line(
    target: &Target,
    op: Op,
    call: &Call,
    is_at_once: bool,
    outcome: &str,
) -> Exchange {
    let remarks = [
        (is_at_once, "at once"),
        (op.user == User::Other, "other user"),
        (op.is_invalid(), "invalid"),
    ];
    let remarks: Vec<_> = remarks
        .into_iter()
        .filter_map(|(applies, remark)| applies.then_some(remark))
        .collect();
    let remarks = if remarks.is_empty() {
        String::new()
    } else {
        format!(" ({})", remarks.join(", "))
    };
    let about = op
        .slot()
        .map(|slot| format!("{}: ", name_of(slot)))
        .unwrap_or_default();
    Exchange {
        request: target.run.scrubber.line(&format!(
            "{}{remarks} {}",
            call.tool,
            abridged(target, &call.arguments)
        )),
        response: target.run.scrubber.line(&format!("{about}{outcome}")),
    }
}

/// `words` for an answer that worked, and what the server said for any other.
pub(super) fn outcome(target: &Target, answer: &ToolAnswer, words: &str) -> String {
    match answer.success() {
        _ if target.config().show_content => answer.reply.content(),
        Ok(_) => words.to_owned(),
        Err(_) => answer.reply.summary(),
    }
}

/// Both values, from just before the first character that differs. One that is not ours is concealed.
pub(super) fn difference(target: &Target, expected: &Value, actual: &Value) -> (String, String) {
    let is_ours = plain(actual).to_lowercase().contains(&target.run.name);
    let [wanted, shown] = [expected, actual].map(|value| shorten_markers(target, &plain(value)));
    let same = wanted
        .chars()
        .zip(shown.chars())
        .take_while(|(one, other)| one == other)
        .count();
    let excerpt = |value: &Value, text: &str| match value {
        Value::String(whole) => cut(text, same.saturating_sub(LEAD_IN), whole),
        other => abridged(target, other),
    };
    let is_harmless =
        matches!(actual, Value::Null | Value::Bool(_) | Value::Number(_)) || shown.is_empty();
    let shown = if is_ours || is_harmless {
        excerpt(actual, &shown)
    } else {
        target.conceal(&plain(actual))
    };
    (excerpt(expected, &wanted), shown)
}

fn abridged(target: &Target, value: &Value) -> String {
    let join = |parts: Vec<String>| parts.join(",");
    match value {
        Value::String(text) => cut(&shorten_markers(target, text), 0, text),
        Value::Array(items) => format!(
            "[{}]",
            join(items.iter().map(|item| abridged(target, item)).collect())
        ),
        Value::Object(members) => {
            let members = members
                .iter()
                .map(|(name, member)| format!("{name:?}:{}", abridged(target, member)));
            format!("{{{}}}", join(members.collect()))
        }
        other => other.to_string(),
    }
}

fn shorten_markers(target: &Target, text: &str) -> String {
    text.replace(&target.marker_prefix(), "~")
}

/// Some of `text` in quotes, with the length of the `whole` if that is not all of it.
fn cut(text: &str, from: usize, whole: &str) -> String {
    let part: String = text.chars().skip(from).take(SHOWN_CHARS).collect();
    if part == text {
        return Value::from(part).to_string();
    }
    let (start, end) = (
        if from > 0 { "…" } else { "" },
        if text.chars().count() > from + SHOWN_CHARS {
            "…"
        } else {
            ""
        },
    );
    format!(
        "{} ({} characters)",
        Value::from(format!("{start}{part}{end}")),
        whole.chars().count()
    )
}
