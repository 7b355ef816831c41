//! What went wrong, in plain words. The wizards' excuses are jokes, so these never are.

use crate::model::{Cause, Search, Turn};

/// What a reader should know about a council as a whole.
pub(crate) fn remarks(search: Option<Search>, turns: &[Turn]) -> Vec<&'static str> {
    let mut remarks = Vec::new();
    if search == Some(Search::Failed) {
        remarks.push("The web search failed, so the wizards had no sources to check.");
    }
    if turns.iter().any(|turn| turn.cause == Some(Cause::NotAsked)) {
        remarks.push("The language model was down, so the council stopped asking it.");
    }
    remarks
}

pub(super) fn explanation(cause: Cause) -> &'static str {
    match cause {
        Cause::Timeout => "The language model did not answer in time.",
        Cause::Unavailable => "The language model could not be reached, or gave an error.",
        Cause::Malformed => "The language model's reply could not be read.",
        Cause::Refused => "The language model declined to answer.",
        Cause::NotAsked => "The language model was down.",
    }
}
