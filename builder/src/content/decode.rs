//! The one place where a file's bytes become text.

use std::fs::{self, File};
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use encoding_rs::{DecoderResult, UTF_8};

/// The most that all sections hold together.
pub(crate) const MAX_TOTAL_BYTES: usize = 10 << 20;
/// UTF-16 with CRLF is up to four times the size of its text.
const MAX_FILE_BYTES: u64 = 4 * MAX_TOTAL_BYTES as u64 + 2;

/// A file's text, with LF line ends and no byte order mark.
pub(super) fn read_text(path: &Path) -> Result<String> {
    let limit = "10 MiB, the limit for all sections together; shorten it or move it out";
    read_text_up_to(path, MAX_FILE_BYTES, limit)
}

/// `limit` says `max_bytes` in words, with the cure.
pub(crate) fn read_text_up_to(path: &Path, max_bytes: u64, limit: &str) -> Result<String> {
    let shown = path.display();
    let unreadable = || format!("cannot read {shown}");
    let metadata = fs::metadata(path).with_context(unreadable)?;
    // Opening a named pipe would wait for ever.
    ensure!(metadata.is_file(), "{shown} is not a regular file");
    ensure!(metadata.len() <= max_bytes, "{shown} is over {limit}");
    let mut bytes = Vec::with_capacity(metadata.len() as usize);
    let file = File::open(path).with_context(unreadable)?;
    let read = file.take(max_bytes).read_to_end(&mut bytes);
    read.with_context(unreadable)?;
    decode(&bytes).map_err(|error| anyhow!("{shown}, {error}; save the file as UTF-8"))
}

/// Only a byte order mark identifies an encoding. A guess could publish the wrong letters.
fn decode(bytes: &[u8]) -> Result<String> {
    let mut decoder = UTF_8.new_decoder();
    let capacity = decoder.max_utf8_buffer_length_without_replacement(bytes.len());
    let mut text = String::with_capacity(capacity.context("the file is too large")?);
    let (result, read) = decoder.decode_to_string_without_replacement(bytes, &mut text, true);

    if let Some((before, _)) = text.split_once('\0') {
        bail!(
            "line {}: a NUL byte, so this is UTF-32, UTF-16 without a byte order mark, or not text",
            last_line(before)
        );
    }
    if let DecoderResult::Malformed(length, read_after) = result {
        let line = last_line(&text);
        ensure!(
            decoder.encoding() == UTF_8,
            "line {line}: the UTF-16 text is damaged or cut short"
        );
        let byte = bytes[read - usize::from(length + read_after)];
        bail!(
            "line {line}: byte 0x{byte:02X} is not UTF-8, so the file has another encoding, such as Windows-1252"
        );
    }
    // A file that was converted twice has a second mark.
    Ok(with_line_feeds(text.trim_start_matches('\u{FEFF}')))
}

fn last_line(text: &str) -> usize {
    with_line_feeds(text).matches('\n').count() + 1
}

/// Markdown takes a lone CR for a line end too. CR CR LF is a CRLF that was converted twice.
fn with_line_feeds(text: &str) -> String {
    if !text.contains('\r') {
        return text.to_owned();
    }
    let text = text.replace("\r\r\n", "\n").replace("\r\n", "\n");
    text.replace('\r', "\n")
}
