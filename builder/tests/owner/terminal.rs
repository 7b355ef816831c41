//! A real terminal to type into.

use std::thread;
use std::time::{Duration, Instant};

use tempfile::TempDir;
use xtask::{Process, output_of, setup};

use crate::workdir::Workdir;

/// A tmux server of our own, with one 80-column shell.
pub struct Terminal<'a> {
    workdir: &'a Workdir,
    _server: Process,
    sockets: TempDir,
}

impl<'a> Terminal<'a> {
    pub fn open(workdir: &'a Workdir) -> Self {
        setup("tmux").unwrap();
        let sockets = TempDir::new().unwrap();
        let mut server = workdir.command("tmux");
        server
            .args(["-D", "-u", "-f", "/dev/null", "-S"])
            .arg(sockets.path().join("tmux"))
            .env("LC_ALL", "C.UTF-8");
        let terminal = Self {
            workdir,
            _server: Process::spawn(&server).unwrap(),
            sockets,
        };
        let shell = [
            "new-session",
            "-d",
            "-x",
            "80",
            "-y",
            "60",
            "env",
            "PS1=ready> ",
            "sh",
        ];
        eventually(|| terminal.tmux(&shell));
        terminal.answer("", "ready>");
        terminal
    }

    fn tmux(&self, arguments: &[&str]) -> anyhow::Result<String> {
        output_of(
            self.workdir
                .command("tmux")
                .args(["-N", "-u", "-S"])
                .arg(self.sockets.path().join("tmux"))
                .args(arguments),
        )
    }

    /// Types `keys`, and returns the screen once it shows `expected`.
    pub fn answer(&self, keys: &str, expected: &str) -> String {
        self.tmux(&["send-keys", "-l", keys]).unwrap();
        eventually(|| {
            let screen = self.tmux(&["capture-pane", "-p"])?;
            anyhow::ensure!(
                screen.contains(expected),
                "{expected:?} is not on the screen:\n{screen}"
            );
            Ok(screen)
        })
    }
}

fn eventually<T>(attempt: impl Fn() -> anyhow::Result<T>) -> T {
    let deadline = Instant::now() + Duration::from_secs(180);
    loop {
        match attempt() {
            Ok(value) => return value,
            Err(error) => assert!(Instant::now() < deadline, "{error}"),
        }
        thread::sleep(Duration::from_millis(50));
    }
}
