//! The council's conformance suite, and the worked example of a suite on the harness.
//!
//! It shares no code with the Worker that it judges. Without `--allow-writes` it sends only
//! GETs, and so spends nothing. With it, all the cases share two councils.

mod carrying_on;
mod routes;
mod session;
mod share;
mod stream;
mod validation;
mod visitor;

use conformance::{Runs, Suite};

pub const COUNCIL: Suite = Suite::new(
    "council",
    Runs::OverPlainHttp,
    &[
        routes::CASES,
        validation::CASES,
        visitor::CASES,
        stream::CASES,
        share::CASES,
        carrying_on::CASES,
    ],
    |rule| {
        format!(
            "docs/council/reference/council-api.md#{}",
            rule.id.to_lowercase()
        )
    },
);
