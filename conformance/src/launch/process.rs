//! A command's process and its descendants, which cannot outlive the harness.

use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, PipeReader, PipeWriter, Read, Write};
use std::process::{self, ExitStatus, Stdio};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use process_wrap::std::{ChildWrapper, CommandWrap};
#[cfg(unix)]
use rustix::process::{Pid, Signal, WaitOptions, waitpgid};
use tokio::time::sleep;

use super::command::shell;
use super::{Command, LastOutput, ServerLog};
use crate::secret::Scrubber;

/// From SIGTERM to SIGKILL.
const GRACE: Duration = Duration::from_secs(5);
/// The same for a stdio server, as the official clients have it.
const GRACE_OVER_STDIO: Duration = Duration::from_secs(2);
/// How long a killed group may take to end, and an ended one to close its output.
const LAST_MOMENT: Duration = Duration::from_secs(1);
/// Node prints an error before its stack and its properties, so this is more than a screen.
const MAX_LINES: usize = 200;
const MAX_LINE_BYTES: u64 = 4096;

/// Reads the id of a group, and ends that once its input closes, however this process has died.
const WATCHDOG: &str =
    r#"read -r id || exit; read -r _; kill -s TERM -- "-$id" && sleep 5 && kill -s KILL -- "-$id""#;

type Group = Box<dyn ChildWrapper>;
type Lines = Arc<Mutex<VecDeque<String>>>;

pub(crate) struct Process {
    group: Group,
    watchdog: Option<Group>,
    grace: Duration,
    scrubber: Scrubber,
    output: Lines,
    reader: JoinHandle<()>,
}

impl Process {
    /// `scrubber` learns the secrets of the command, and later those in its output.
    pub(crate) fn start(command: &Command, scrubber: &Scrubber) -> io::Result<Self> {
        let (pipe, writer) = io::pipe()?;
        let streams = [Stdio::null(), writer.try_clone()?.into(), writer.into()];
        Self::launch(command, scrubber, streams, pipe, GRACE)
    }

    /// Also returns its standard input and output. Only standard error is kept.
    pub(crate) fn start_piped(
        command: &Command,
        scrubber: &Scrubber,
    ) -> io::Result<(Self, PipeWriter, PipeReader)> {
        let ((stdin, input), (output, stdout), (pipe, stderr)) =
            (io::pipe()?, io::pipe()?, io::pipe()?);
        let streams = [stdin.into(), stdout.into(), stderr.into()];
        let process = Self::launch(command, scrubber, streams, pipe, GRACE_OVER_STDIO)?;
        Ok((process, input, output))
    }

    fn launch(
        command: &Command,
        scrubber: &Scrubber,
        [stdin, stdout, stderr]: [Stdio; 3],
        pipe: PipeReader,
        grace: Duration,
    ) -> io::Result<Self> {
        command.teach(scrubber);
        let log = command.log.clone();
        let mut command = command.prepare()?;
        command.stdin(stdin).stdout(stdout).stderr(stderr);
        let output = Lines::default();
        let lines = Arc::clone(&output);
        let reader = thread::Builder::new().spawn(move || keep_last_lines(pipe, &lines, &log))?;
        // It starts first, so that the process is unguarded for as short a time as can be.
        let mut watchdog = cfg!(unix).then(watchdog).transpose()?;
        let mut group = spawn_group(command)?;
        if let Some(input) = watchdog.as_mut().and_then(|it| it.stdin().as_mut()) {
            writeln!(input, "{}", group.id()).inspect_err(|_| drop(group.kill()))?;
        }
        Ok(Self {
            group,
            watchdog,
            grace,
            scrubber: scrubber.clone(),
            output,
            reader,
        })
    }

    pub(crate) fn exit_status(&mut self) -> Option<ExitStatus> {
        // The group's own `try_wait` would wait for what the command left in the background.
        self.group.inner_mut().try_wait().ok().flatten()
    }

    pub(crate) async fn exited(&mut self) -> ExitStatus {
        let started = Instant::now();
        loop {
            match self.exit_status() {
                Some(status) => return status,
                None => pause(started).await,
            }
        }
    }

    /// Asks, then insists. Returns the last lines that it wrote, with no secret.
    pub(crate) async fn stop(mut self) -> LastOutput {
        if !self.ends_when_asked().await {
            let _ = self.group.start_kill();
            becomes_true(LAST_MOMENT, || self.exit_status().is_some()).await;
        }
        // A descendant that left the group may hold the pipe open for ever.
        becomes_true(LAST_MOMENT, || self.reader.is_finished()).await;
        let lines = std::mem::take(&mut *lock(&self.output));
        let output = LastOutput::scrubbed(&Vec::from(lines), &self.scrubber);
        self.release();
        output
    }

    /// Lets whatever the command left in the background run on: on Windows, until the harness ends.
    pub(crate) fn release(mut self) {
        match self.watchdog.take() {
            Some(mut watchdog) => drop(watchdog.kill()),
            None => std::mem::forget(self),
        }
    }

    #[cfg(unix)]
    async fn ends_when_asked(&mut self) -> bool {
        let _ = self.group.signal(Signal::TERM.as_raw());
        becomes_true(self.grace, || self.is_gone()).await
    }

    #[cfg(unix)]
    fn is_gone(&mut self) -> bool {
        if self.exit_status().is_none() {
            return false;
        }
        // A dead member counts until it is reaped. See `adopt_orphans`.
        let group = Pid::from_raw(self.group.id().cast_signed());
        while let Some(Ok(Some(_))) = group.map(|it| waitpgid(it, WaitOptions::NOHANG)) {}
        // SIGCONT harms nobody, and fails once the group is empty.
        self.group.signal(Signal::CONT.as_raw()).is_err()
    }

    #[cfg(windows)]
    async fn ends_when_asked(&mut self) -> bool {
        let _ = self.grace;
        false
    }
}

/// One that is dropped, as after Ctrl-C, has to be gone before its folder is removed.
#[cfg(unix)]
impl Drop for Process {
    fn drop(&mut self) {
        let Some(mut watchdog) = self.watchdog.take() else {
            return;
        };
        let started = Instant::now();
        let _ = self.group.signal(Signal::TERM.as_raw());
        while !self.is_gone() {
            if started.elapsed() > LAST_MOMENT {
                let _ = self.group.kill();
                break;
            }
            thread::sleep(Duration::from_millis(1));
        }
        let _ = watchdog.kill();
    }
}

/// Makes this process the parent of every orphan among its descendants. The first process of a
/// container reaps them late or never, and until then a stopped group does not count as gone.
pub(crate) fn adopt_orphans() {
    #[cfg(target_os = "linux")]
    let _ = rustix::process::set_child_subreaper(Some(rustix::process::getpid()));
}

/// In a process group of its own, which a terminal's Ctrl-C does not reach. On Windows, in a job
/// that ends with the harness.
fn spawn_group(command: process::Command) -> io::Result<Group> {
    let mut command = CommandWrap::from(command);
    #[cfg(unix)]
    command.wrap(process_wrap::std::ProcessGroup::leader());
    #[cfg(windows)]
    command
        .wrap(process_wrap::std::JobObject)
        .wrap(process_wrap::std::KillOnDrop);
    command.spawn()
}

fn watchdog() -> io::Result<Group> {
    let mut watchdog = shell(WATCHDOG);
    watchdog
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    spawn_group(watchdog)
}

async fn becomes_true(limit: Duration, mut condition: impl FnMut() -> bool) -> bool {
    let started = Instant::now();
    while !condition() {
        if started.elapsed() > limit {
            return false;
        }
        pause(started).await;
    }
    true
}

/// Most waits are over at once, so the first pauses are the shortest.
async fn pause(started: Instant) {
    sleep((started.elapsed() / 50).min(Duration::from_millis(50))).await;
}

fn lock(lines: &Lines) -> MutexGuard<'_, VecDeque<String>> {
    lines.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Reads to the end, since a server whose pipe is full stops serving.
fn keep_last_lines(pipe: PipeReader, lines: &Lines, log: &ServerLog) {
    let mut pipe = BufReader::new(pipe);
    loop {
        let mut line = Vec::new();
        let read = pipe
            .by_ref()
            .take(MAX_LINE_BYTES)
            .read_until(b'\n', &mut line);
        if read.unwrap_or(0) == 0 {
            return;
        }
        if !line.ends_with(b"\n") {
            let _ = pipe.skip_until(b'\n');
        }
        let mut lines = lock(lines);
        if lines.len() == MAX_LINES {
            lines.pop_front();
        }
        let plain = anstream::adapter::strip_str(&String::from_utf8_lossy(&line)).to_string();
        log.add(plain.trim_end());
        lines.push_back(plain.trim_end().replace('\t', "    "));
    }
}
