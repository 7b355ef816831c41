//! The server-sent events of a council.

use serde_json::{Value, json};

use crate::key::Key;
use crate::model::{Ruling, Turn};
use crate::record::Record;
use crate::view;

pub(crate) const HEARTBEAT: &str = ":\n\n";

/// The frames of all that is on record, but for a verdict.
pub(crate) fn so_far(record: &Record, key: &Key) -> Vec<String> {
    let council = &record.council;
    let layout = view::layout(&council.question);
    let first = json!({"id": council.id, "key": key.text, "layout": layout});
    let mut frames = vec![frame("council", &first)];
    frames.extend(search(record, key));
    frames.extend(record.turns.iter().map(|it| turn(record, it)));
    frames
}

/// Only for a client that sent a key. One that did not expects a turn after the first frame.
pub(crate) fn search(record: &Record, key: &Key) -> Option<String> {
    (key.was_sent && record.search.is_some()).then(|| with_news("search", json!({}), record))
}

pub(crate) fn turn(record: &Record, turn: &Turn) -> String {
    let mut data = json!(turn);
    data["html"] = view::turn_card(turn).into();
    with_news(turn.take().map_or("error", |_| "wizard"), data, record)
}

pub(crate) fn verdict(record: &Record, ruling: &Ruling) -> String {
    let mut data = json!(ruling);
    data["html"] = view::verdict_card(ruling, &record.turns).into();
    with_news("verdict", data, record)
}

pub(crate) fn done(all_stored: bool) -> String {
    frame("done", &json!({"ok": all_stored}))
}

/// Ends the stream of a council that another request is running.
pub(crate) fn busy() -> String {
    frame("busy", &json!({}))
}

fn with_news(event: &str, mut data: Value, record: &Record) -> String {
    data["search"] = json!(record.search);
    data["remarks"] = view::remarks(record.search, &record.turns).into();
    frame(event, &data)
}

/// Compact JSON escapes every line break, so the data is always one line.
fn frame(event: &str, data: &Value) -> String {
    format!("event: {event}\ndata: {data}\n\n")
}
