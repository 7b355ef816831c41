//! What each rule has seen, and the requests that can show its findings again.

use std::cell::RefCell;
use std::cmp::Reverse;
use std::collections::HashMap;

use serde_json::Value;

use crate::engine::{Attempt, Case, Target};
use crate::mcp::ToolAnswer;
use crate::model::{Exchange, Outcome, Revision, Stop, severity, worst};
use crate::transport::Request;

/// A finding from passing trouble must not crowd out a real one.
const MAX_FINDINGS: usize = 4;

/// A violation, and the request that drew it.
#[derive(Clone)]
struct Observation {
    outcome: Outcome,
    request: Request,
    /// The definition of the tool that was called, for the rules on calls.
    tool: Option<Value>,
    exchange: Option<Exchange>,
    asked_by: Option<&'static Case>,
}

#[derive(Default)]
struct Record {
    /// The most severe outcome short of a violation.
    otherwise: Option<Outcome>,
    /// Worst first.
    findings: Vec<Observation>,
    /// The findings of the run itself, once they are being confirmed.
    to_confirm: Vec<Observation>,
}

/// By case id and revision.
#[derive(Default)]
struct Records(RefCell<HashMap<(&'static str, Revision), Record>>);

fn with_record<T>(target: &Target, id: &'static str, access: impl FnOnce(&mut Record) -> T) -> T {
    let records = target.run.state::<Records>();
    access(
        records
            .0
            .borrow_mut()
            .entry((id, target.revision()))
            .or_default(),
    )
}

pub(super) fn note(
    target: &Target,
    id: &'static str,
    outcome: Outcome,
    request: &Request,
    tool: Option<&Value>,
    exchange: Option<&Exchange>,
) {
    with_record(target, id, |record| {
        if !matches!(outcome, Err(Stop::Violation(_))) {
            record.otherwise = Some(worst(record.otherwise.take().into_iter().chain([outcome])));
            return;
        }
        record.findings.push(Observation {
            outcome,
            request: request.clone(),
            tool: tool.cloned(),
            exchange: exchange.cloned(),
            asked_by: target.case,
        });
        record
            .findings
            .sort_by_key(|finding| Reverse(severity(&finding.outcome)));
        record.findings.truncate(MAX_FINDINGS);
    });
}

/// The body of every case that only observes. When it is repeated, so are the reads that broke its rule.
pub(super) async fn report(target: &Target) -> Outcome {
    let id = target.case.map_or("", |case| case.id);
    if matches!(target.attempt, Attempt::Confirming | Attempt::AfterTrouble) {
        look_again(target, id).await?;
    }
    with_record(target, id, |record| {
        let Some(first) = record.findings.first() else {
            let otherwise = record.otherwise.clone();
            return otherwise.unwrap_or_else(|| Err(Stop::skip("no tool was called")));
        };
        let asked_by = record.to_confirm.first().unwrap_or(first).asked_by;
        target.mark(|marks| marks.asked_by = asked_by);
        target.record(first.exchange.clone());
        worst(
            record
                .findings
                .iter()
                .map(|finding| finding.outcome.clone()),
        )
    })
}

async fn look_again(target: &Target, id: &'static str) -> Outcome {
    let earlier = with_record(target, id, |record| {
        if record.to_confirm.is_empty() {
            record.to_confirm = record.findings.clone();
        }
        // A write is never sent again, so what it showed stands.
        record.findings.retain(|finding| finding.request.is_write);
        record.to_confirm.clone()
    });
    for observation in earlier.into_iter().filter(|it| !it.request.is_write) {
        let (wanted, known) = (severity(&observation.outcome), target.unrecorded());
        let is_seen_again = |record: &mut Record| {
            record
                .findings
                .iter()
                .any(|it| severity(&it.outcome) >= wanted)
        };
        if !with_record(target, id, is_seen_again) {
            replay(&known, observation).await?;
        }
    }
    Ok(())
}

async fn replay(
    target: &Target,
    Observation {
        mut request, tool, ..
    }: Observation,
) -> Outcome {
    if request.is_in_session {
        let token = request.token.unwrap_or(target.config().main_token());
        let session = target.shared_session(token).await?;
        request.move_to_session(session.id().unwrap_or_default());
    }
    let reply = target.send(request.clone()).await?;
    if let Some(definition) = tool {
        let name = request.message()["params"]["name"]
            .as_str()
            .unwrap_or_default();
        let answer = ToolAnswer {
            tool: name.to_owned(),
            reply,
        };
        super::inspect_call(target, &definition, &request, &answer).await;
    }
    Ok(())
}
