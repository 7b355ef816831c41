//! Progress on standard error: a bar in a terminal, and a line now and then in a log.

use std::cell::Cell;
use std::io::{IsTerminal, Write, stderr};
use std::rc::Rc;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

use super::output::note;
use crate::config::{Config, Progress};

const FIRST_LOG_LINE: Duration = Duration::from_secs(1);
const A_LONG_RUN: Duration = Duration::from_secs(5);
const BETWEEN_LOG_LINES: Duration = Duration::from_secs(10);

pub(super) struct ProgressDisplay(ProgressBar);

impl ProgressDisplay {
    pub(super) fn attach(config: &mut Config) -> Self {
        let style = ProgressStyle::with_template("{spinner} {pos}/{len} {wide_msg}");
        let bar =
            ProgressBar::new(0).with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
        bar.enable_steady_tick(Duration::from_millis(120));
        let display = Self(bar.clone());
        let next_line = Cell::new(FIRST_LOG_LINE);
        config.on_progress = Rc::new(move |progress| {
            let (message, may_be_logged) = match progress {
                Progress::Started { cases } => return bar.set_length(cases as u64),
                Progress::Notice(text) => return bar.suspend(|| note(text)),
                Progress::CaseEnded => return bar.inc(1),
                Progress::Waiting {
                    what,
                    so_far,
                    limit,
                } => {
                    let (so_far, limit) = (so_far.as_secs(), limit.as_secs());
                    (format!("waiting, {so_far} s of {limit} s: {what}"), true)
                }
                Progress::Calling { calls, name } => {
                    (format!("call {calls}: {name}"), bar.elapsed() >= A_LONG_RUN)
                }
            };
            if may_be_logged && bar.elapsed() >= next_line.get() && !stderr().is_terminal() {
                next_line.set(bar.elapsed() + BETWEEN_LOG_LINES);
                let _ = writeln!(stderr(), "{message}");
            }
            bar.set_message(message);
        });
        display
    }
}

impl Drop for ProgressDisplay {
    fn drop(&mut self) {
        self.0.finish_and_clear();
    }
}
