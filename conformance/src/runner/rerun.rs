//! The command line that repeats one case.

use std::borrow::Cow;

use crate::config::Config;
use crate::engine::{Case, Effect, Target};
use crate::mcp::audit;

pub(super) fn command(case: &Case, target: &Target) -> String {
    let config = target.config();
    // A query may hold a secret.
    let url = if config.url.query().is_some() {
        "\"$URL\"".into()
    } else {
        quote(config.url.as_str())
    };
    let mut words = vec![config.program.as_str().into(), "run".into(), url];
    let asked_by = audit::asked_by(target);

    if case.effect == Effect::Appends || (asked_by.is_some() && config.allow_writes) {
        words.push("--allow-writes".into());
    }
    if config.allow_http {
        words.push("--allow-http".into());
    }
    let mut flag = |name: &'static str, value: &str| {
        words.extend([name.into(), quote(value).into_owned().into()])
    };
    if let Some(artifacts) = config
        .expect
        .as_ref()
        .filter(|_| case.requirement.id == "S4")
    {
        flag("--expect", &artifacts.folder.to_string_lossy());
    }
    let is_contract = |id: &str| id.starts_with("contract/");
    if let Some(contract) = config
        .contract
        .as_ref()
        .filter(|_| asked_by.into_iter().chain([case.id]).any(is_contract))
    {
        flag("--contract", &contract.path.to_string_lossy());
    }
    if let Some(revision) = target.revision.filter(|_| is_ambiguous(case, config)) {
        flag("--revision", revision.as_str());
    }
    for id in asked_by.into_iter().chain([case.id]) {
        flag("--case", id);
    }
    if case.effect == Effect::Publishes {
        // The command itself may hold a secret.
        words.push("--republish \"$COMMAND\"".into());
    }
    words.join(" ")
}

fn is_ambiguous(case: &Case, config: &Config) -> bool {
    case.id.starts_with("mcp/") || !config.revisions.is_empty()
}

fn quote(word: &str) -> Cow<'_, str> {
    shlex::try_quote(word).unwrap_or(Cow::Borrowed("''"))
}
