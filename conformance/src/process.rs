//! A user's shell command and its descendants, which cannot outlive the harness.

use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, PipeReader, PipeWriter, Read};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use process_wrap::std::{ChildWrapper, CommandWrap};
use tokio::time::sleep;

pub(crate) const POLL: Duration = Duration::from_millis(50);
const GRACE: Duration = Duration::from_secs(5);
const MAX_LINES: usize = 40;
const MAX_LINE_BYTES: u64 = 4096;

/// Ends the group once its standard input closes, which happens however this process dies.
const WATCHDOG: &str = r#"read -r _; kill -s TERM -- "-$1" && sleep 5 && kill -s KILL -- "-$1""#;

type Group = Box<dyn ChildWrapper>;
type Lines = Arc<Mutex<VecDeque<String>>>;

pub(crate) struct Process {
    group: Group,
    watchdog: Option<Group>,
    output: Lines,
    reader: JoinHandle<()>,
}

impl Process {
    pub(crate) fn start(script: &str) -> io::Result<Self> {
        Self::start_with(script, [])
    }

    /// With these variables beside the harness's own.
    pub(crate) fn start_with<'v>(
        script: &str,
        variables: impl IntoIterator<Item = (&'v str, &'v str)>,
    ) -> io::Result<Self> {
        let (pipe, writer) = io::pipe()?;
        let mut command = shell(script);
        command
            .envs(variables)
            .stdin(Stdio::null())
            .stdout(writer.try_clone()?)
            .stderr(writer);
        Self::launch(command, pipe)
    }

    /// Also returns its standard input and output. Only standard error is kept.
    pub(crate) fn start_piped<'v>(
        script: &str,
        variables: impl IntoIterator<Item = (&'v str, &'v str)>,
    ) -> io::Result<(Self, PipeWriter, PipeReader)> {
        let ((stdin, input), (output, stdout), (pipe, stderr)) =
            (io::pipe()?, io::pipe()?, io::pipe()?);
        let mut command = shell(script);
        command
            .envs(variables)
            .stdin(stdin)
            .stdout(stdout)
            .stderr(stderr);
        Ok((Self::launch(command, pipe)?, input, output))
    }

    fn launch(command: Command, pipe: PipeReader) -> io::Result<Self> {
        let output = Lines::default();
        let lines = Arc::clone(&output);
        let reader = thread::Builder::new().spawn(move || keep_last_lines(pipe, &lines))?;
        let mut group = spawn_group(command)?;
        let watchdog = cfg!(unix).then(|| watch(&group)).transpose();
        let watchdog = watchdog.inspect_err(|_| drop(group.kill()))?;
        Ok(Self {
            group,
            watchdog,
            output,
            reader,
        })
    }

    pub(crate) fn exit_status(&mut self) -> Option<ExitStatus> {
        self.group.try_wait().ok().flatten()
    }

    pub(crate) async fn exited(&mut self) -> ExitStatus {
        loop {
            match self.exit_status() {
                Some(status) => return status,
                None => sleep(POLL / 5).await,
            }
        }
    }

    /// Asks, then insists. Returns the last lines of both output streams.
    pub(crate) async fn stop(mut self) -> Vec<String> {
        if !self.ends_when_asked().await {
            let _ = self.group.start_kill();
            becomes_true(GRACE / 5, || self.exit_status().is_some()).await;
        }
        // A descendant that left the group may hold the pipe open for ever.
        becomes_true(GRACE / 5, || self.reader.is_finished()).await;
        let output = Arc::clone(&self.output);
        self.release();
        let mut output = output.lock().unwrap_or_else(PoisonError::into_inner);
        output.drain(..).collect()
    }

    /// Lets whatever the command left in the background run on.
    pub(crate) fn release(self) {
        if let Some(mut watchdog) = self.watchdog {
            let _ = watchdog.kill();
        }
    }

    #[cfg(unix)]
    async fn ends_when_asked(&mut self) -> bool {
        use rustix::process::Signal;

        let _ = self.group.signal(Signal::TERM.as_raw());
        // SIGCONT harms nobody, and fails once the leader is reaped and the rest are gone.
        let is_gone =
            || self.exit_status().is_some() && self.group.signal(Signal::CONT.as_raw()).is_err();
        becomes_true(GRACE, is_gone).await
    }

    #[cfg(not(unix))]
    async fn ends_when_asked(&mut self) -> bool {
        false
    }
}

#[cfg(unix)]
fn shell(script: &str) -> Command {
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", script]);
    shell
}

#[cfg(windows)]
fn shell(script: &str) -> Command {
    use std::os::windows::process::CommandExt;

    let mut shell = Command::new("cmd");
    // `cmd` knows none of the escapes that `arg` would add. With /S it drops just the outer quotes.
    shell
        .args(["/D", "/S", "/C"])
        .raw_arg(format!("\"{script}\""));
    shell
}

/// In a process group of its own, which a terminal's Ctrl-C does not reach. On Windows, in a job.
fn spawn_group(command: Command) -> io::Result<Group> {
    let mut command = CommandWrap::from(command);
    #[cfg(unix)]
    command.wrap(process_wrap::std::ProcessGroup::leader());
    #[cfg(windows)]
    command.wrap(process_wrap::std::JobObject);
    command.spawn()
}

fn watch(group: &Group) -> io::Result<Group> {
    let mut watchdog = shell(WATCHDOG);
    watchdog.args(["watchdog", &group.id().to_string()]);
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
        sleep(POLL / 5).await;
    }
    true
}

/// Reads to the end, since a server whose pipe is full stops serving.
fn keep_last_lines(pipe: PipeReader, lines: &Lines) {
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
        let mut lines = lines.lock().unwrap_or_else(PoisonError::into_inner);
        if lines.len() == MAX_LINES {
            lines.pop_front();
        }
        let plain = anstream::adapter::strip_str(&String::from_utf8_lossy(&line)).to_string();
        lines.push_back(plain.trim_end().replace('\t', "    "));
    }
}
