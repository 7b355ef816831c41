//! `findings.txt`, which has a line for each case that catches a mutant, named by it or not.

use std::collections::BTreeSet;
use std::path::PathBuf;

use conformance::Report;
use mutants::{Mutant, Scope};

use crate::read_shared;

pub struct Line {
    pub mutant: String,
    pub outcome: String,
    pub impact: String,
    pub case: String,
}

impl Line {
    fn parse(text: &str) -> Self {
        let words = Vec::from_iter(text.split(' ').map(String::from));
        let [mutant, outcome, impact, case] = words.try_into().expect(text);
        Self {
            mutant,
            outcome,
            impact,
            case,
        }
    }
}

fn path() -> PathBuf {
    xtask::root().join("tests/mutants/each/findings.txt")
}

pub fn read() -> Vec<Line> {
    let text = read_shared(&path(), str::to_owned);
    text.lines().map(Line::parse).collect()
}

pub fn assert_are_recorded(mutant: &Mutant, scope: Scope, report: &Report) {
    let name = mutant.name;
    let is_whole = scope == Scope::WholeSuite || mutant.only_in.is_some();
    let is_ours = |text: &&str| {
        let line = Line::parse(text);
        line.mutant == name && (is_whole || mutant.caught_by.contains(&&*line.case))
    };
    let lines = Vec::from_iter(
        report
            .cases
            .iter()
            .filter_map(|it| Some(format!("{name} {} {} {}", it.outcome, it.impact?, it.id))),
    );
    let found = BTreeSet::from_iter(lines.iter().map(String::as_str).filter(is_ours));

    let stored = read_shared(&path(), |stored| {
        let others = stored.lines().filter(|it| !is_ours(it));
        let sorted = BTreeSet::from_iter(others.chain(found.iter().copied()));
        sorted.iter().flat_map(|line| [line, "\n"]).collect()
    });
    assert_eq!(
        found,
        stored.lines().filter(is_ours).collect(),
        "the run (left) differs from findings.txt. If it is right, run it with UPDATE_DOCS=1\n{}",
        report.to_text()
    );
}
