//! One whole run.

use std::time::Instant;

use super::results::by_tool;
use super::results::{empty_report, milliseconds};
use super::{Selection, plan, schedule, unmet};
use crate::config::Config;
use crate::engine::{Run, Suite};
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
            run.end().await;
            let stop = unplanned.err().ok_or_else(|| {
                UsageError(
                    "no selected case applies to this server or to the revisions that it speaks"
                        .into(),
                )
            })?;
            report.error = Some(run.scrubber.line(&stop.reason()));
            report.duration_ms = milliseconds(started.elapsed());
            return Ok(report);
        }
    };
    let judged = schedule::execute(&run, &jobs).await;
    run.end().await;

    let line = |text: String| run.scrubber.line(&text);
    let cause = run
        .connection
        .stops()
        .into_iter()
        .next()
        .or(run.connection.ending());
    report.interruption = cause.map(|cause| line(cause.to_string()));
    match report.interruption {
        Some(_) => report.unmet.clear(),
        None => report.unmet.extend(unmet::find(&run, &selection, &judged)),
    }
    let are_calls_asked_for = config.calls.are_asked_for();
    report.coverage = run.reached.coverage(are_calls_asked_for, &run.scrubber);
    report.unmet.extend(run.reached.unmet(&run.scrubber));
    report.tool_list = run.tool_list.get();
    report.client_runs = run.client_runs.take();
    report.notes = run.connection.notes();
    report.notes.extend(run.notes());
    report.set_cases(
        judged
            .into_iter()
            .flat_map(|judged| by_tool(judged.result))
            .collect(),
    );
    report.duration_ms = milliseconds(started.elapsed());
    Ok(report)
}
