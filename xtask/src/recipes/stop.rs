//! Stopping on a signal in good order: children first, then temporary folders.

use std::process::{Command, ExitCode};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use rustix::process::{Pid, Signal, kill_process};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

const POLL: Duration = Duration::from_millis(20);

/// Catches the signals that would end this process before any `Drop` had run.
pub struct Stop(Arc<AtomicUsize>);

impl Stop {
    pub fn on_signals() -> Result<Self> {
        let caught = Arc::new(AtomicUsize::new(0));
        for signal in [SIGHUP, SIGINT, SIGTERM] {
            signal_hook::flag::register_usize(signal, Arc::clone(&caught), signal as usize)?;
        }
        Ok(Self(caught))
    }

    pub fn requested(&self) -> bool {
        self.0.load(Ordering::Relaxed) != 0
    }

    /// Runs a command in the foreground, ends it on a signal, and returns its exit code.
    pub fn run(&self, command: &mut Command) -> Result<ExitCode> {
        let program = command.get_program().display().to_string();
        let mut child = command
            .spawn()
            .with_context(|| format!("cannot run {program}"))?;
        while !self.requested() {
            match child.try_wait()?.map(|status| status.code()) {
                Some(Some(code)) => return Ok(ExitCode::from(code as u8)),
                Some(None) => return Ok(self.exit_code()),
                None => thread::sleep(POLL),
            }
        }
        kill_process(Pid::from_child(&child), Signal::TERM)?;
        child.wait()?;
        Ok(self.exit_code())
    }

    /// [`Stop::run`], for a command that must succeed.
    pub fn succeed(&self, command: &mut Command, what: &str) -> Result<()> {
        let code = self.run(command)?;
        ensure!(!self.requested(), "{what} was interrupted");
        ensure!(code == ExitCode::SUCCESS, "{what} failed");
        Ok(())
    }

    /// What a shell reports for a command that the signal ended.
    fn exit_code(&self) -> ExitCode {
        ExitCode::from(128 + self.0.load(Ordering::Relaxed) as u8)
    }
}
