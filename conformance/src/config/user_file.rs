//! The one place where a file that a user may have edited becomes text, and its faults messages.

use std::fmt::Display;
use std::fs::File;
use std::io::Read;
use std::ops::Range;
use std::path::Path;

use serde::de::DeserializeOwned;

use crate::model::{UsageError, nearest};
use crate::secret::Scrubber;

const MAX_MEBIBYTES: u64 = 64;

pub(crate) struct UserFile {
    name: String,
    /// With LF line ends and no byte order mark.
    pub(crate) text: String,
}

impl UserFile {
    pub(crate) fn read(path: &Path) -> Result<Self, UsageError> {
        let name = path.display();
        let mut bytes = Vec::new();
        File::open(path)
            .and_then(|file| file.take((MAX_MEBIBYTES << 20) + 1).read_to_end(&mut bytes))
            .map_err(|error| UsageError(format!("cannot read {name}: {error}")))?;
        if bytes.len() as u64 > MAX_MEBIBYTES << 20 {
            return Err(UsageError(format!(
                "{name} is over {MAX_MEBIBYTES} MiB. Is it the right file?"
            )));
        }
        Self::decode(name, &bytes)
    }

    /// Only a byte order mark identifies an encoding. PowerShell's `>` writes UTF-16 with one.
    pub(crate) fn decode(name: impl Display, bytes: &[u8]) -> Result<Self, UsageError> {
        let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
        let file = Self {
            name: name.to_string(),
            text: text.replace("\r\n", "\n").replace('\r', "\n"),
        };
        let is_fault = |character| match character {
            char::REPLACEMENT_CHARACTER => is_malformed,
            other => other == '\0',
        };
        match file.text.find(is_fault) {
            Some(at) => Err(file.error_at(at..at, "this is not UTF-8. Save the file as UTF-8")),
            None => Ok(file),
        }
    }

    pub(crate) fn name(&self) -> &str {
        &self.name
    }

    /// With `deny_unknown_fields` on `T`, a misspelt key gets the nearest valid one.
    pub(crate) fn toml<T: DeserializeOwned>(&self) -> Result<T, UsageError> {
        toml::from_str(&self.text).map_err(|error| {
            let message = with_nearest(error.message());
            match error.span() {
                Some(span) => {
                    let line = self.text.lines().nth(self.line_of(span.start) - 1);
                    self.error_at(span, message + pasted_from_prose(line.unwrap_or_default()))
                }
                None => self.error(message),
            }
        })
    }

    pub(crate) fn json<T: DeserializeOwned>(&self) -> Result<T, UsageError> {
        serde_json::from_str(&self.text).map_err(|error| {
            let (line, message) = (error.line(), error.to_string());
            let message = message
                .rsplit_once(" at line ")
                .map_or(&*message, |(start, _)| start);
            self.error_on_line(line, with_nearest(message))
        })
    }

    /// JSON as editors keep their settings, with comments and trailing commas.
    pub(crate) fn jsonc(&self) -> Result<serde_json::Value, UsageError> {
        jsonc_parser::parse_to_serde_value(&self.text, &jsonc_parser::ParseOptions::default())
            .map_err(|error| self.error_on_line(error.line_display(), error.kind()))
    }

    /// `span` is a range of `text`, as `toml::Spanned` gives it.
    pub(crate) fn error_at(&self, span: Range<usize>, message: impl Display) -> UsageError {
        self.error_on_line(self.line_of(span.start), message)
    }

    pub(crate) fn error(&self, message: impl Display) -> UsageError {
        printable(&format!("{}: {message}", self.name))
    }

    pub(crate) fn line_of(&self, offset: usize) -> usize {
        self.text
            .bytes()
            .take(offset)
            .filter(|byte| *byte == b'\n')
            .count()
            + 1
    }

    fn error_on_line(&self, line: usize, message: impl Display) -> UsageError {
        printable(&format!("{}, line {line}: {message}", self.name))
    }
}

/// Names the look-alikes that a web page or a word processor leaves, which no editor shows.
fn pasted_from_prose(line: &str) -> &'static str {
    let unquoted = line.split(['"', '\'']).next().unwrap_or_default();
    if unquoted.contains(['\u{a0}', '“', '”', '‘', '’']) {
        ". The line has a no-break space or a curly quote, so type it again"
    } else {
        ""
    }
}

fn printable(message: &str) -> UsageError {
    UsageError(Scrubber::default().line(message))
}

/// Rewords serde's "unknown field `x`, expected one of `a`, `b`", which has no structured form.
fn with_nearest(message: &str) -> String {
    let kinds = [("unknown field `", "key"), ("unknown variant `", "value")];
    let reworded = kinds.into_iter().find_map(|(prefix, kind)| {
        let (wrong, expected) = message.strip_prefix(prefix)?.rsplit_once("`, expected ")?;
        let valid: Vec<_> = expected.split('`').skip(1).step_by(2).collect();
        let best = nearest(&wrong.to_lowercase(), valid.iter().copied())?;
        Some(format!(
            "unknown {kind} `{wrong}`. The nearest is `{best}` (valid here: {})",
            valid.join(", ")
        ))
    });
    reworded.unwrap_or_else(|| {
        let message = message.replace(
            "map, expected a sequence",
            "a table, expected a list. Write [[name]], not [name]",
        );
        message.replace("missing field", "missing key")
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[derive(Debug, PartialEq, serde::Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Sample {
        name: String,
        reason: String,
    }

    fn parse(bytes: &[u8]) -> Result<Sample, String> {
        let sample = UserFile::decode("f.toml", bytes).and_then(|file| file.toml());
        sample.map_err(|error| error.to_string())
    }

    #[test]
    fn every_marked_encoding_and_line_end_reads_alike() {
        let clean = "name = \"é🦀\"\nreason = \"b\"\n";
        let windows = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
        let units = || windows.encode_utf16();
        for bytes in [
            windows.clone().into_bytes(),
            clean.replace('\n', "\r").into_bytes(),
            units().flat_map(u16::to_le_bytes).collect(),
            units().flat_map(u16::to_be_bytes).collect(),
        ] {
            assert_eq!(parse(&bytes).unwrap(), parse(clean.as_bytes()).unwrap());
        }
    }

    #[test]
    fn faults_name_the_line_and_the_cure() {
        assert_eq!(
            parse(b"name = 'a'\r\n\r\nraeson = 'b'").unwrap_err(),
            "f.toml, line 3: unknown key `raeson`. The nearest is `reason` (valid here: name, reason)"
        );
        assert_eq!(
            parse(b"name = 'a'\nreason = 'caf\xe9'").unwrap_err(),
            "f.toml, line 2: this is not UTF-8. Save the file as UTF-8"
        );
        assert!(
            parse(b"n\0a\0m\0e\0")
                .unwrap_err()
                .contains("Save the file as UTF-8")
        );
        assert!(
            parse("name = “a”".as_bytes())
                .unwrap_err()
                .contains("curly quote")
        );
    }

    proptest! {
        #[test]
        fn any_bytes_give_a_printable_error(mark in prop::sample::select(vec![&b""[..], b"\xff\xfe", b"\""]), bytes: Vec<u8>) {
            let error = parse(&[mark, &bytes].concat()).unwrap_err();
            prop_assert!(error.starts_with("f.toml") && !error.contains(char::is_control));
        }
    }
}
