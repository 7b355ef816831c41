//! Stopping on a signal in good order: children first, then temporary folders.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock};

use anyhow::Result;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

static CAUGHT: LazyLock<Arc<AtomicUsize>> = LazyLock::new(Arc::default);

/// From now on, notes the signals that would end this process before any `Drop` had run.
pub fn catch() -> Result<()> {
    for signal in [SIGHUP, SIGINT, SIGTERM] {
        signal_hook::flag::register_usize(signal, Arc::clone(&CAUGHT), signal as usize)?;
    }
    Ok(())
}

/// The number of the last signal that asked this process to stop.
pub fn caught() -> Option<u8> {
    let signal = CAUGHT.load(Ordering::Relaxed) as u8;
    (signal != 0).then_some(signal)
}
