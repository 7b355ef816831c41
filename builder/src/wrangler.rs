//! Running wrangler, and reading what it prints.

use std::io::{self, ErrorKind, Seek, Write};
use std::process::Command;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::process;

/// How often a command is run while another process has the local KV locked.
const ATTEMPTS: u32 = 4;

/// The JSON array in what wrangler printed, which may have notices before and after it.
pub fn wrangler_list<T: DeserializeOwned>(printed: &[u8]) -> Result<Vec<T>> {
    let list = json_in(printed, '[');
    list.with_context(|| {
        let printed = String::from_utf8_lossy(printed);
        format!("wrangler printed no list:\n{printed}")
    })
}

/// As [`wrangler_list`], for an object.
pub fn wrangler_object<T: DeserializeOwned>(printed: &[u8]) -> Result<T> {
    json_in(printed, '{').context("wrangler printed no values")
}

/// The first `T` that starts a line with `opener`.
fn json_in<T: DeserializeOwned>(printed: &[u8], opener: char) -> Option<T> {
    let printed = format!("\n{}", String::from_utf8_lossy(printed));
    let parse = |(start, _)| {
        T::deserialize(&mut serde_json::Deserializer::from_str(&printed[start..])).ok()
    };
    let start_of_line = format!("\n{opener}");
    printed.match_indices(&start_of_line).find_map(parse)
}

/// [`run`], for a command whose last argument is a file of JSON.
pub(crate) fn run_on(mut command: Command, input: &impl Serialize) -> Result<Vec<u8>> {
    run(command.arg("/dev/stdin"), &serde_json::to_vec(input)?)
}

/// Runs a command that is safe to repeat, and returns what it printed.
pub(crate) fn run(command: &mut Command, input: &[u8]) -> Result<Vec<u8>> {
    let is_missing = |cause: &io::Error| cause.kind() == ErrorKind::NotFound;
    for attempt in 0..ATTEMPTS {
        thread::sleep(Duration::from_millis(300) * attempt);
        // The file has no name, so however this process ends, the owner's text goes with it.
        let mut file = tempfile::tempfile().context("cannot make a temporary file")?;
        file.write_all(input)?;
        file.rewind()?;
        match process::run("wrangler", command.stdin(file)) {
            Err(error) if error.downcast_ref().is_some_and(is_missing) => {
                bail!("wrangler is not installed; use `./just kernel`, or `npm install wrangler`")
            }
            Err(error) if is_locked(&error.to_string()) => {}
            Err(error) => bail!("{}", console::strip_ansi_codes(&format!("{error:#}"))),
            printed => return printed,
        }
    }
    bail!(
        "another process, such as `./just dev`, keeps the local KV locked; \
         try again when it is idle, or stop it"
    )
}

/// Only its words tell this from wrangler's other failures. A lock stops the local runtime as it
/// starts, or later fails one of its operations, which Cloudflare's API words in another way.
fn is_locked(complaint: &str) -> bool {
    complaint.contains("SQLITE_BUSY") || complaint.contains(" failed: 500 Internal Server Error")
}
