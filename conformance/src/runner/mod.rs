//! Runs the selected cases and gathers the report.

mod confirm;
mod duplicates;
mod plan;
mod rerun;
mod results;
mod schedule;
mod selection;
mod unmet;

use std::time::Instant;

#[cfg(test)]
pub(crate) use self::results::case_result;
pub(crate) use self::results::{could_not_run, empty_report};
pub(crate) use self::selection::{Selection, no_such_case, select};
use crate::config::Config;
use crate::engine::{Run, Suite};
use crate::mcp::{close_sessions, health};
use crate::model::{Report, UsageError};

/// Judges the server at `config.url`. A server that cannot be tested is a report too.
pub async fn run(config: &Config, suites: &[Suite]) -> Result<Report, UsageError> {
    let selection = Selection::new(suites, config)?;
    let run = Run::new(config)?;
    let started = Instant::now();
    let mut report = empty_report(config);

    let jobs = match plan::plan(&run, suites, &selection, &mut report).await {
        Ok(jobs) if jobs.iter().any(|job| job.is_selected) => jobs,
        unplanned => {
            close_sessions(&run).await;
            let stop = unplanned.err().ok_or_else(|| {
                UsageError(
                    "no selected case applies to this server or to the revisions that it speaks"
                        .into(),
                )
            })?;
            report.error = Some(run.scrubber.line(&stop.reason()));
            report.duration_ms = milliseconds_since(started);
            return Ok(report);
        }
    };
    let schedule::Finished { judged, notes } = schedule::execute(&run, &jobs).await;

    let line = |text: String| run.scrubber.line(&text);
    let cause = health::stops(&run)
        .into_iter()
        .next()
        .or(health::ending(&run).err());
    report.interruption = cause.map(|cause| line(cause.to_string()));
    if report.interruption.is_none() {
        report.unmet = unmet::find(&run, &selection, &judged);
    }
    report.tool_list = run.tool_list.get();
    report.notes = health::notes(&run).into_iter().chain(notes).collect();
    report.notes.extend(run.notes());
    report.set_cases(judged.into_iter().map(|judged| judged.result).collect());
    report.duration_ms = milliseconds_since(started);
    Ok(report)
}

fn milliseconds_since(start: Instant) -> u64 {
    start.elapsed().as_millis().try_into().unwrap_or(u64::MAX)
}
