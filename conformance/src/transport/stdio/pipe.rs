//! One process of the server, from its start to its end.

use std::cell::{Cell, RefCell};
use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::process::ExitStatus;
use std::sync::{Arc, Mutex, MutexGuard, mpsc};
use std::thread;
use std::time::Duration;

use tokio::sync::OnceCell;
use tokio::time::timeout;

use super::framing::Framer;
use super::switchboard::{Switchboard, lock};
use crate::config::Config;
use crate::launch::{LastOutput, Process};
use crate::model::Revision;
use crate::transport::Conduct;

/// Far longer than a slow exit takes on a busy machine, since only one that never comes does harm.
pub(crate) const TIME_TO_EXIT: Duration = Duration::from_secs(7);

/// How a process ended.
#[derive(Clone, Default)]
pub(super) struct End {
    /// `None` if it had to be stopped.
    pub(super) status: Option<ExitStatus>,
    pub(super) output: LastOutput,
}

pub(super) struct Pipe {
    process: RefCell<Option<Process>>,
    switchboard: Arc<Mutex<Switchboard>>,
    end: OnceCell<End>,
    /// How long its last answer took.
    pub(super) usual_delay: Cell<Duration>,
}

impl Pipe {
    pub(super) fn start(
        config: &Config,
        revision: Revision,
        conduct: &Arc<Mutex<Conduct>>,
    ) -> io::Result<Self> {
        let command = config.stdio.as_ref().ok_or(io::ErrorKind::NotFound)?;
        let (process, stdin, stdout) = Process::start_piped(command, &config.scrubber())?;
        let (input, to_write) = mpsc::channel();
        let switchboard = Arc::new(Mutex::new(Switchboard::new(
            revision,
            Arc::clone(conduct),
            input,
        )));
        let shared = Arc::clone(&switchboard);
        // A server that stops reading or writing must not hold the harness up.
        thread::Builder::new().spawn(move || write_all(stdin, to_write))?;
        thread::Builder::new().spawn(move || read_all(stdout, &shared))?;
        Ok(Self {
            process: RefCell::new(Some(process)),
            switchboard,
            end: OnceCell::new(),
            usual_delay: Cell::default(),
        })
    }

    pub(super) fn switchboard(&self) -> MutexGuard<'_, Switchboard> {
        lock(&self.switchboard)
    }

    pub(super) fn is_running(&self) -> bool {
        self.process.borrow().is_some()
    }

    /// As a client does when it leaves.
    pub(super) fn close_input(&self) {
        self.switchboard().input.take();
    }

    /// Closes its input, as a client does, and stops it if it is still there after `patience`.
    pub(super) async fn close(&self, patience: Duration) -> &End {
        let close = async || {
            self.close_input();
            let Some(mut process) = self.process.take() else {
                return End::default();
            };
            let status = timeout(patience, process.exited()).await.ok();
            End {
                status,
                output: process.stop().await,
            }
        };
        self.end.get_or_init(close).await
    }
}

fn write_all(mut stdin: PipeWriter, to_write: mpsc::Receiver<Vec<u8>>) {
    let _ = to_write
        .iter()
        .try_for_each(|bytes| stdin.write_all(&bytes));
}

fn read_all(mut stdout: PipeReader, switchboard: &Mutex<Switchboard>) {
    let (mut framer, mut buffer) = (Framer::default(), vec![0; 64 << 10]);
    let deliver = |piece| {
        let routed = lock(switchboard).route(piece);
        if let Some((exchange, piece)) = routed {
            // An exchange that has ended wants no more.
            let _ = exchange.blocking_send(piece);
        }
    };
    while let Ok(length @ 1..) = stdout.read(&mut buffer) {
        framer.feed(&buffer[..length]).into_iter().for_each(deliver);
    }
    framer.finish().into_iter().for_each(deliver);
    lock(switchboard).end();
}
