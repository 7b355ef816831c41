//! Ctrl-C and its relatives.

use std::io;
use std::rc::Rc;

use super::output::note;
use crate::config::Config;

/// Catches the signals from now on. Once one has come and the run has cleaned up, or a second has
/// come, it ends with the exit code that a shell gives for the first. Keep polling the run beside it.
pub(super) fn interruption(config: &Config) -> io::Result<impl Future<Output = u8> + use<>> {
    let (mut next_signal, clean_up) = (signals()?, Rc::clone(&config.clean_up));
    Ok(async move {
        let code = next_signal().await;
        if clean_up.is_held() {
            note("Deleting what this run has made. Press Ctrl-C again to leave it there.");
        }
        tokio::select! {
            left_behind = clean_up.ask() => left_behind.iter().for_each(note),
            _ = next_signal() => {}
        }
        code
    })
}

#[cfg(unix)]
fn signals() -> io::Result<impl AsyncFnMut() -> u8> {
    use tokio::signal::unix::{SignalKind, signal};

    let mut hangup = signal(SignalKind::hangup())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    Ok(async move || {
        tokio::select! {
            _ = hangup.recv() => 129,
            _ = interrupt.recv() => 130,
            _ = terminate.recv() => 143,
        }
    })
}

#[cfg(windows)]
fn signals() -> io::Result<impl AsyncFnMut() -> u8> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    Ok(async move || {
        interrupt.recv().await;
        130
    })
}
