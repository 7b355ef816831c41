//! The values to try in one place of a call that only reads, best first.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::form::{Place, strings};
use super::hosts::names_a_host;
use super::offer::Consent;
use super::offer::Offer;
use super::pool::{Candidate, Pool, Trust};
use super::roles::{Role, SQL, WORD, description};
use crate::model::Callable;
use crate::suites::checks::errors::values_offered;
use crate::suites::checks::names::{Name, has_any};

const MAX_CANDIDATES: usize = 60;
/// A plain word that names nothing.
pub(super) const NO_SUCH_KEY: &str = "nosuchthing";
const NO_SUCH_NUMBER: f64 = 987_654_321.0;

/// `offered` are the values that the tool's refusals have named.
pub(super) fn candidates(
    offer: &Offer,
    place: &Place<'_>,
    pool: &Pool,
    offered: &[String],
) -> Vec<Candidate> {
    let own = |trust, value: Value| Candidate {
        value,
        trust,
        source: None,
    };
    if let Some(value) = &place.given {
        return vec![own(Trust::Sure, value.clone())];
    }
    let (node, role) = (&place.node, place.role);
    let sure = |value: &Value| own(Trust::Sure, value.clone());
    let guess = |text: &str| own(Trust::Guess, text.into());
    let default = Some(node.keyword("default")).filter(|it| !it.is_null() && *it != "");
    let examples = node.keyword("examples").as_array().into_iter().flatten();
    // An example of a key shows its form, and need not exist.
    let examples = examples.map(|it| {
        own(
            if role.refers() {
                Trust::Guess
            } else {
                Trust::Sure
            },
            it.clone(),
        )
    });
    let from_refusals = offered
        .iter()
        .map(|text| own(Trust::Likely, text.as_str().into()));
    let described = described(description(node));
    let described = described.iter().map(|text| guess(text));
    let said = || pool.candidates(offer, place).into_iter();
    let has_a_form = ["format", "pattern"]
        .iter()
        .any(|it| !node.keyword(it).is_null());
    let is_a_date = node
        .keyword("format")
        .as_str()
        .is_some_and(|it| it.starts_with("date") || it == "time");
    let made = own(
        if is_a_date { Trust::Sure } else { Trust::Guess },
        place.made.clone(),
    );

    let mut all = Vec::from_iter(default.map(sure));
    match role {
        // A URI of the server's own names no host.
        Role::Unsafe => {
            let is_its_own = |it: &Candidate| {
                it.trust > Trust::Guess && it.value.as_str().is_some_and(|it| it.contains("://"))
            };
            all = said()
                .filter(|it| is_its_own(it) && has_any(&place.name, &["uri", "url"]))
                .collect();
        }
        Role::Choice => {
            let choices = node.few_values().unwrap_or_default();
            all.extend(
                choices
                    .iter()
                    .filter(|it| !may_write(offer, place, it))
                    .map(sure),
            );
        }
        Role::Wait => {
            all = vec![own(
                Trust::Guess,
                node.nearest(if waits(offer) { 0.0 } else { 5000.0 }),
            )]
        }
        Role::Quantity => {
            all.extend(examples.chain([sure(&node.nearest(1.0)), sure(&node.nearest(5.0))]))
        }
        Role::Text => {
            all.extend(examples.chain((!has_a_form).then(|| sure(&WORD.into()))));
            all.extend(from_refusals);
            all.extend(pool.a_word().map(|word| own(Trust::Likely, word.into())));
            all.extend(described.chain([made]));
            // A `query` may be in SQL without saying so.
            all.extend(
                SQL.iter()
                    .filter(|_| has_any(&place.name, &["query"]))
                    .map(|it| guess(it)),
            );
        }
        // A statement in a description may write, so SQL is only ever our own.
        Role::Language(samples) if samples == SQL => all.extend(samples.iter().map(|it| guess(it))),
        Role::Language(samples) => all.extend(
            samples
                .iter()
                .map(|it| guess(it))
                .chain(examples)
                .chain(described),
        ),
        Role::Form(samples) => {
            let (likely, _): (Vec<_>, Vec<_>) = said().partition(|it| it.trust > Trust::Guess);
            all.extend(
                examples
                    .chain(is_a_date.then(|| made.clone()))
                    .chain(from_refusals),
            );
            all.extend(
                likely
                    .iter()
                    .filter(|it| it.trust == Trust::Sure)
                    .take(2)
                    .cloned(),
            );
            all.extend(
                samples
                    .iter()
                    .map(|it| guess(it))
                    .chain(described)
                    .chain(likely)
                    .chain([made]),
            );
        }
        Role::Key | Role::Path | Role::Other => {
            let (likely, loose): (Vec<_>, Vec<_>) = said().partition(|it| it.trust > Trust::Guess);
            let (first, later) = likely.split_at(likely.len().min(4));
            all.extend(
                from_refusals
                    .take(3)
                    .chain(first.iter().cloned())
                    .chain(examples)
                    .chain(described),
            );
            all.extend((role == Role::Path).then(|| guess(".")));
            // Most arguments of no known kind take any word, and few keys do.
            all.extend((role == Role::Other).then(|| made.clone()));
            all.extend(
                later
                    .iter()
                    .cloned()
                    .chain(loose.into_iter().take(6))
                    .chain([made]),
            );
        }
    }
    let mut kept: Vec<Candidate> = Vec::new();
    for candidate in all.into_iter().take(2 * MAX_CANDIDATES) {
        let value = match candidate.value == place.made {
            true => Some(candidate.value),
            false => place.fit(&candidate.value),
        };
        let Some(value) = value.filter(|it| !strings(it).into_iter().any(names_a_host)) else {
            continue;
        };
        match kept.iter_mut().find(|it| it.value == value) {
            Some(known) => known.trust = known.trust.max(candidate.trust),
            None => kept.push(Candidate { value, ..candidate }),
        }
    }
    kept.truncate(MAX_CANDIDATES);
    kept
}

/// A value of the place's type that nothing is likely to have for its key.
pub(super) fn unknown_key(place: &Place<'_>) -> Option<Value> {
    if place.node.is_numeric() {
        return Some(place.node.nearest(NO_SUCH_NUMBER));
    }
    let has_a_form = ["format", "pattern"]
        .iter()
        .any(|it| !place.node.keyword(it).is_null());
    let word = place
        .fit(&NO_SUCH_KEY.into())
        .filter(|_| place.node.keyword("format").is_null());
    word.or(has_a_form.then(|| place.made.clone()))
        .filter(|it| !it.as_str().is_some_and(names_a_host))
}

/// Whether taking long is the tool's job.
pub(super) fn waits(offer: &Offer) -> bool {
    const WORDS: [&str; 14] = [
        "wait",
        "sleep",
        "long",
        "poll",
        "watch",
        "delay",
        "listen",
        "receive",
        "subscribe",
        "ask",
        "feedback",
        "login",
        "slow",
        "stream",
    ];
    offer.kind == Callable::Tool
        && (has_any(&offer.name, &WORDS)
            || has_any(&offer.description, &["wait", "until", "block"]))
}

/// The user vouched for a tool by its name, and may have forgotten an `action` or a switch of it.
fn may_write(offer: &Offer, place: &Place<'_>, value: &Value) -> bool {
    offer.consent == Consent::Vouched
        && match value {
            Value::Bool(is_on) => {
                *is_on
                    && (Name::new(&place.name).verb.changes()
                        || has_any(&place.name, &["fix", "force", "apply"]))
            }
            Value::String(choice) => {
                has_any(
                    &place.name,
                    &["action", "operation", "op", "command", "method", "mode"],
                ) && Name::new(choice).verb.changes()
            }
            _ => false,
        }
}

/// The values that a description quotes, lists or gives as examples.
fn described(description: &str) -> Vec<String> {
    static EXAMPLE: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r#"(?:^|[ (\[])(?:'([^']{1,80})'|"([^"]{1,80})"|`([^`]{1,80})`)|(?:e\.g\.|[Ee]xample|such as)[,:]? +([A-Za-z0-9][^ ,;)]*[A-Za-z0-9])"#;
        Regex::new(pattern).expect("the pattern is fixed")
    });
    let quoted = EXAMPLE
        .captures_iter(description)
        .map(|it| it.extract::<1>().1[0].to_owned());
    let is_local = |text: &String| !text.starts_with(['/', '~']) && !text.contains("..");
    quoted
        .take(3)
        .chain(values_offered(description).into_iter().take(3))
        .filter(is_local)
        .collect()
}
