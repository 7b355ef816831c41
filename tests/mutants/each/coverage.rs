//! Every case has a mutant. Each mutant's own test shows that its recorded findings are true.

use std::collections::{BTreeMap, BTreeSet};

use conformance::report::Verdict;
use conformance::{TransportKind, suites};

use crate::findings;

/// A case that can fail does so on a mutant that names it. Any other warns on one.
pub fn each_case_reaches_its_worst_outcome() {
    let cases = Vec::from_iter(suites::ALL.iter().flat_map(|suite| suite.cases()));
    let ids = BTreeSet::from_iter(cases.iter().map(|case| case.id));
    assert_eq!(ids.len(), cases.len(), "two cases share an id");

    let named = BTreeMap::from_iter(mutants::all().iter().map(|it| (it.name, it.caught_by)));
    let proven: BTreeSet<_> = findings::read()
        .into_iter()
        .filter(|it| {
            named
                .get(&*it.mutant)
                .is_some_and(|ids| ids.contains(&&*it.case))
        })
        .map(|it| (it.case, it.outcome))
        .collect();
    let unproven: Vec<_> = cases
        .iter()
        // Those have mutants of their own.
        .filter(|case| case.requirement.only_over != Some(TransportKind::Stdio))
        .filter(|case| suites::CALLS.cases().all(|it| it.id != case.id))
        .filter(|case| suites::CLIENTS.cases().all(|it| it.id != case.id))
        .map(|case| match case.requirement.can_fail() {
            true => (case.id.to_owned(), Verdict::Fail.to_string()),
            false => (case.id.to_owned(), Verdict::Warn.to_string()),
        })
        .filter(|worst| !proven.contains(worst))
        .collect();
    assert!(unproven.is_empty(), "no mutant shows {unproven:#?}");
}

pub fn each_finding_is_of_one_mutant() {
    let mut names = BTreeSet::new();
    for mutant in mutants::all() {
        assert!(
            names.insert(mutant.name),
            "two mutants are named {}",
            mutant.name
        );
    }
    for findings::Line { mutant, .. } in findings::read() {
        assert!(
            names.contains(&*mutant),
            "remove {mutant} from findings.txt"
        );
    }
}
