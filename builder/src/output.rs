//! Printing that cannot panic, and that does not stop a push half way because a log is full.

use std::fmt::Arguments;
use std::io::{self, ErrorKind, Write};
use std::sync::OnceLock;

use anyhow::{Result, bail};

static FAILURE: OnceLock<io::Error> = OnceLock::new();

/// `println!`. A failure is kept for [`ensure_written`].
macro_rules! say {
    ($($format:tt)*) => {
        $crate::output::print(format_args!("{}\n", format_args!($($format)*)))
    };
}

/// `eprintln!`. A failure is dropped, since there is nowhere to report it.
macro_rules! tell {
    ($($format:tt)*) => {
        $crate::output::print_aside(format_args!("{}\n", format_args!($($format)*)))
    };
}

pub(crate) fn print(text: Arguments) {
    let mut stdout = anstream::stdout().lock();
    match stdout.write_fmt(text).and_then(|()| stdout.flush()) {
        // A reader such as `head` has had all that it wants.
        Err(error) if error.kind() != ErrorKind::BrokenPipe => drop(FAILURE.set(error)),
        _ => {}
    }
}

pub(crate) fn print_aside(text: Arguments) {
    let _ = anstream::stderr().write_fmt(text);
}

pub(crate) fn ensure_written() -> Result<()> {
    match FAILURE.get() {
        Some(error) => bail!("the command ran, but its output could not be written: {error}"),
        None => Ok(()),
    }
}
