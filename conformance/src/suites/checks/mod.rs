//! The checks that the `kernel`, `contract` and `calls` suites share.

mod call;
pub(crate) mod consequences;
pub(crate) mod crashes;
pub(crate) mod errors;
mod log;
pub(crate) mod names;
pub(crate) mod regression;
pub(crate) mod secrets;
pub(crate) mod sizes;

pub(crate) use self::call::{Call, Caller, expect_denied};
pub(crate) use self::log::{Log, RefusedWrite};
use crate::engine::Target;
use crate::model::{Outcome, all, expect};

pub(crate) fn is_sha256(text: &str) -> bool {
    text.len() == 64
        && text
            .bytes()
            .all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
}

/// `reported` comes from the server and could be anything, so only a real hash is shown.
pub(crate) fn expect_hash(
    target: &Target,
    subject: &str,
    reported: &str,
    computed: &str,
) -> Outcome {
    let shown = if is_sha256(reported) {
        reported.to_owned()
    } else {
        target.conceal(reported)
    };
    expect(reported == computed, subject, computed, shown)
}

/// Each of `keys`, given as `argument` of `lookup`, has to be refused.
pub(crate) async fn unknown_keys_are_refused(
    target: &Target,
    lookup: &Call,
    argument: &str,
    keys: impl IntoIterator<Item = serde_json::Value>,
) -> Outcome {
    let probes = keys.into_iter().map(async |key| {
        let answer = lookup
            .clone()
            .with(argument, key.clone())
            .send(target)
            .await?;
        answer
            .expect_refusal()
            .map_err(|stop| stop.about(format!("{} with {argument} {key}", lookup.tool)))
    });
    all(futures::future::join_all(probes).await).map(drop)
}
