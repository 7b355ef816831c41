//! Judges a reply by the table of `errors`, for calls with and without a contract.

use std::time::Duration;

use tokio::time::sleep;

use super::errors::{Cause, Said};
use crate::engine::Target;
use crate::mcp::ToolAnswer;
use crate::model::{Outcome, Stop, expect};
use crate::transport::Reply;

/// The log has a pipe of its own, so it may lag behind the reply.
const PAUSE: Duration = Duration::from_millis(10);
const MAX_PAUSES: usize = 20;

/// How a call ended, and whether only the server's log told. Empty the log before the call.
pub(crate) async fn said_with_the_log(target: &Target, reply: &Reply, name: &str) -> (Said, bool) {
    let said = Said::of(reply, name);
    let log = target.config().server_log();
    let Some(log) = log.filter(|_| matches!(said.cause(), Some(Cause::Masked | Cause::Silent)))
    else {
        return (said, false);
    };
    let mut lines = Vec::new();
    for _ in 0..MAX_PAUSES {
        sleep(PAUSE).await;
        let before = lines.len();
        lines.extend(log.take());
        if before > 0 && lines.len() == before {
            break;
        }
    }
    match Said::in_log(&lines) {
        Some(logged) if logged.is_a_crash() || said.cause() == Some(&Cause::Masked) => {
            (logged, true)
        }
        _ => (said, false),
    }
}

/// A violation if the answer shows that the server's own code failed, which no contract can cause.
pub(crate) fn expect_no_crash(answer: &ToolAnswer) -> Outcome {
    let said = Said::of(&answer.reply, &answer.tool);
    let text = Vec::from_iter(said.text().split_whitespace()).join(" ");
    let subject = format!("the answer of {}", answer.tool);
    let check = expect(!said.is_a_crash(), subject, "a result or a refusal", text);
    check.map_err(|stop| stop.hint("The server's own code failed."))
}

/// A contract's arguments may be a draft's guess, so a refusal of them shows nothing.
pub(crate) fn refuses_a_guess(answer: &ToolAnswer) -> Stop {
    let (tool, summary) = (&answer.tool, answer.reply.summary());
    Stop::inconclusive(format!(
        "{tool} refuses the contract's arguments ({summary}). --show-content shows why"
    ))
}
