//! Turns a server's standard output into messages, and says what else was in it.

use std::mem::take;

use serde::de::IgnoredAny;
use serde_json::Value;

use crate::transport::{Limit, MAX_BODY_BYTES, Misframing, Trouble, parse_json};

/// The places in a line at which a message is looked for.
const MAX_STARTS: usize = 8;
/// Room for what a report shows, and for a secret that starts within that.
const MAX_QUOTED_BYTES: usize = 8192;

#[derive(Debug, PartialEq)]
pub(super) enum Piece {
    Message(Value),
    /// A message that no client would read. It may be only a log of one that is yet to come.
    Buried {
        message: Value,
        flaw: Misframing,
        line: String,
    },
    /// It sets out to be a message, and cannot be parsed.
    Unreadable(Vec<u8>),
    Trouble(Trouble),
    Misframed(Misframing),
}

#[derive(Default)]
pub(super) struct Framer {
    line: Vec<u8>,
    /// The lines so far of what may be indented JSON.
    held: Vec<u8>,
    owes_a_line_break: bool,
    is_in_an_overlong_line: bool,
}

impl Framer {
    pub(super) fn feed(&mut self, bytes: &[u8]) -> Vec<Piece> {
        let mut pieces = Vec::new();
        for part in bytes.split_inclusive(|byte| *byte == b'\n') {
            let ends_the_line = part.ends_with(b"\n");
            if take(&mut self.owes_a_line_break) && !part.trim_ascii().is_empty() {
                pieces.push(Piece::Misframed(Misframing::NoLineBreak));
            }
            if self.is_in_an_overlong_line {
                self.is_in_an_overlong_line = !ends_the_line;
                continue;
            }
            self.line.extend(part);
            if self.line.len() + self.held.len() > MAX_BODY_BYTES {
                pieces.push(Piece::Trouble(Trouble::TooLarge(Limit::Bytes(
                    MAX_BODY_BYTES,
                ))));
                *self = Self {
                    is_in_an_overlong_line: !ends_the_line,
                    ..Self::default()
                };
            } else if ends_the_line {
                let line = take(&mut self.line);
                self.take_line(&line, &mut pieces);
            } else if self.held.is_empty()
                && self.line.ends_with(b"}")
                && let Some(messages) = messages_in(&self.line)
            {
                // Waiting for a line break that never comes would hide all else about the server.
                pieces.extend(messages);
                (self.line, self.owes_a_line_break) = (Vec::new(), true);
            }
        }
        pieces
    }

    /// What was left when the output ended.
    pub(super) fn finish(self) -> Option<Piece> {
        let rest = [self.held, self.line].concat();
        (!rest.trim_ascii().is_empty()).then(|| stray(&rest))
    }

    fn take_line(&mut self, line: &[u8], pieces: &mut Vec<Piece>) {
        let text = line.trim_ascii();
        if !self.held.is_empty() {
            if line.starts_with(b"}") {
                let block = [take(&mut self.held).as_slice(), line].concat();
                return pieces.push(
                    buried(&block, 0, Misframing::SeveralLines).unwrap_or_else(|| stray(&block)),
                );
            }
            if !line.starts_with(b"{") {
                return self.held.extend(line);
            }
            pieces.push(stray(&take(&mut self.held)));
        }
        if text == b"{" {
            self.held.extend(line);
        } else if let Some(messages) = messages_in(text) {
            pieces.extend(messages);
        } else if !text.is_empty() {
            let starts = (1..text.len()).filter(|&at| text[at..].starts_with(b"{\""));
            let mut found = starts.take(MAX_STARTS).filter_map(|at| {
                buried(text, at, Misframing::TextBeforeMessage(quoted(&text[..at])))
            });
            pieces.push(found.next().unwrap_or_else(|| stray(text)));
        }
    }
}

fn quoted(bytes: &[u8]) -> String {
    let plain =
        anstream::adapter::strip_bytes(&bytes[..bytes.len().min(MAX_QUOTED_BYTES)]).into_vec();
    String::from_utf8_lossy(plain.trim_ascii()).into_owned()
}

fn stray(bytes: &[u8]) -> Piece {
    Piece::Misframed(Misframing::StrayLine(quoted(bytes)))
}

fn buried(text: &[u8], start: usize, flaw: Misframing) -> Option<Piece> {
    let message = parse_json(&text[start..]).ok()?.filter(is_message)?;
    Some(Piece::Buried {
        message,
        flaw,
        line: quoted(text),
    })
}

/// A log line may be JSON too. One that lacks only `jsonrpc` is a message, for a case to judge.
fn is_message(value: &Value) -> bool {
    let has = |member| value.get(member).is_some();
    has("jsonrpc") || (has("id") && (has("result") || has("error")))
}

/// `None` unless the line is nothing but messages.
fn messages_in(line: &[u8]) -> Option<Vec<Piece>> {
    let mut values = serde_json::Deserializer::from_slice(line).into_iter::<IgnoredAny>();
    let (mut pieces, mut start) = (Vec::new(), 0);
    while let Some(value) = values.next() {
        value.ok()?;
        let bytes = &line[start..values.byte_offset()];
        pieces.extend((start > 0).then_some(Piece::Misframed(Misframing::NoLineBreak)));
        start = values.byte_offset();
        let text = String::from_utf8_lossy(bytes);
        pieces.extend((text.as_bytes() != bytes).then_some(Piece::Misframed(Misframing::NotUtf8)));
        match parse_json(text.as_bytes()) {
            Ok(Some(Value::Array(batch))) if batch.first().is_some_and(is_message) => {
                pieces.extend(batch.into_iter().map(Piece::Message))
            }
            Ok(Some(message)) if is_message(&message) => pieces.push(Piece::Message(message)),
            Ok(None) if text.contains("\"jsonrpc\"") => {
                pieces.push(Piece::Unreadable(bytes.to_vec()))
            }
            Ok(_) => return None,
            Err(trouble) => pieces.push(Piece::Trouble(trouble)),
        }
    }
    Some(pieces)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    const MESSAGE: &str = r#"{"jsonrpc":"2.0","id":1,"result":{}}"#;

    fn frame(output: &[u8], chunk_size: usize) -> Vec<Piece> {
        let mut framer = Framer::default();
        let mut pieces: Vec<_> = output
            .chunks(chunk_size)
            .flat_map(|chunk| framer.feed(chunk))
            .collect();
        pieces.extend(framer.finish());
        pieces
    }

    proptest! {
        #[test]
        fn lines_are_read_however_they_are_split(text in "\\PC*", end in "\r?\n", chunk_size in 1_usize..60) {
            let message = json!({"jsonrpc": "2.0", "id": 1, "result": {"text": text}});
            let pieces = frame(format!("{message}{end}{message}{end}").as_bytes(), chunk_size);
            prop_assert_eq!(pieces, [Piece::Message(message.clone()), Piece::Message(message)]);
        }

        #[test]
        fn no_noise_hides_the_message_on_the_next_line(noise: Vec<u8>, chunk_size in 1_usize..60) {
            let pieces = frame(&[&noise, format!("\n{MESSAGE}\n").as_bytes()].concat(), chunk_size);
            prop_assert_eq!(pieces.last(), Some(&Piece::Message(MESSAGE.parse().unwrap())));
        }
    }

    #[test]
    fn each_flaw_is_told_from_the_others() {
        let indented = format!("{:#}\n", MESSAGE.parse::<Value>().unwrap());
        let stray = |text: &str| Misframing::StrayLine(text.into());
        for (output, expected) in [
            ("\x1b[32mReady\x1b[0m\n".into(), stray("Ready")),
            ("{\"level\":30}\n".into(), stray("{\"level\":30}")),
            ("3000\n".into(), stray("3000")),
            ("{\n  port: 1\n}\n".into(), stray("{\n  port: 1\n}")),
            (
                format!("Loading...{MESSAGE}\n"),
                Misframing::TextBeforeMessage("Loading...".into()),
            ),
            (indented, Misframing::SeveralLines),
            (MESSAGE.repeat(2), Misframing::NoLineBreak),
        ] {
            for chunk_size in [1, 1000] {
                let flaws = frame(output.as_bytes(), chunk_size)
                    .into_iter()
                    .filter_map(|piece| match piece {
                        Piece::Misframed(flaw) | Piece::Buried { flaw, .. } => Some(flaw),
                        _ => None,
                    });
                assert_eq!(
                    Vec::from_iter(flaws),
                    std::slice::from_ref(&expected),
                    "{output}"
                );
            }
        }
    }
}
