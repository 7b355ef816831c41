//! Where each row of the ledger is written down.

use crate::model::{Evidence, Requirement, Revision};

/// The page of the newest revision that has the rule.
pub(crate) fn of(requirement: &Requirement) -> String {
    let revision = requirement
        .revisions
        .last()
        .copied()
        .unwrap_or(Revision::NEWEST);
    let by_era = |legacy, modern| {
        if revision.has().initialize {
            legacy
        } else {
            modern
        }
    };
    if let Evidence::Limit { url, .. } = requirement.consequence().evidence {
        return url.into();
    }
    let (family, number) = requirement.id.split_once('-').unwrap_or_default();
    let page = match (family, number.parse().unwrap_or(0)) {
        ("APP", _) => return super::apps::SPECIFICATION.into(),
        ("T", _) | ("RPC", 6) | ("L", 13) => {
            by_era("basic/transports", "basic/transports/streamable-http")
        }
        ("L", 6) => "basic/utilities/ping",
        ("L", 7) => "server/discover",
        ("L", 8 | 9 | 11 | 12) | ("RPC", _) | ("TOOL", 3) | ("C", 1) => "basic",
        ("L", _) => by_era("basic/lifecycle", "basic/versioning"),
        ("IO", _) => by_era("basic/transports", "basic/transports/stdio"),
        ("SES", 3) => "basic/transports",
        ("SES", _) => "basic/security_best_practices",
        ("CAN", _) => "basic/utilities/cancellation",
        ("TASK", _) => "basic/utilities/tasks",
        ("IN", _) => "basic/patterns/mrtr",
        ("SHAPE", 1) if revision < Revision::V2025_06_18 => "basic",
        ("SHAPE", 1) => "schema",
        ("TOOL", _) => "server/tools",
        ("RES", _) => "server/resources",
        ("PR", _) => "server/prompts",
        ("U", 1) => "server/utilities/completion",
        ("U", 2 | 3) => "server/utilities/logging",
        ("U", 4) => by_era("basic/utilities/progress", "basic/patterns/progress"),
        ("U", _) => "basic/patterns/subscriptions",
        ("PAGE", _) => "server/utilities/pagination",
        ("C", 5) => "basic/patterns/mrtr",
        ("C", _) => "server/utilities/caching",
        ("AUTH", 7..=9 | 15 | 16) => by_era(
            "basic/authorization",
            "basic/authorization/authorization-server-discovery",
        ),
        ("AUTH", 17 | 19) => by_era(
            "basic/authorization",
            "basic/authorization/security-considerations",
        ),
        ("AUTH", 28) => by_era(
            "basic/authorization",
            "basic/authorization/client-registration",
        ),
        ("AUTH", _) => "basic/authorization",
        _ => return "the behaviour of real clients".into(),
    };
    format!("https://modelcontextprotocol.io/specification/{revision}/{page}")
}
