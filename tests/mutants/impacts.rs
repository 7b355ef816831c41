//! What a case must declare for each impact that it claims.

use conformance::suites::MCP;
use conformance::{Consequence, Evidence, Impact};

#[test]
fn whatever_hurts_has_a_fix_and_whatever_breaks_has_a_test_or_a_report() {
    for case in MCP.cases() {
        for Consequence {
            impact,
            fix,
            evidence,
            clients,
            ..
        } in case.requirement.consequences()
        {
            let is_shown_by_others = matches!(
                evidence,
                Evidence::RealClients
                    | Evidence::SignIns
                    | Evidence::Seen
                    | Evidence::Report(_)
                    | Evidence::Limit { .. }
            );
            assert!(
                impact == Impact::Letter || !fix.is_empty(),
                "{} has no fix",
                case.id
            );
            assert!(
                impact != Impact::Breaks || is_shown_by_others,
                "{} has no evidence",
                case.id
            );
            assert!(
                clients.is_empty() || is_shown_by_others,
                "{} names clients on no evidence",
                case.id
            );
        }
    }
}
