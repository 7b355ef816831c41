//! Unknown keys and invalid writes on servers whose schemas come from pydantic and from zod.

use std::fs;

use crate::toy::{check, findings};

/// The tools that are named for a check which they make too late.
fn faults(script: &str) -> Vec<String> {
    let source = fs::read_to_string(xtask::root().join("fixtures/servers").join(script)).unwrap();
    let names = source
        .lines()
        .filter_map(|it| it.trim().strip_prefix('"')?.strip_suffix("\","));
    names
        .filter(|it| it.contains('-'))
        .map(String::from)
        .collect()
}

/// It tries every `step`th fault.
async fn only_the_faults_are_found(script: &str, step: usize) {
    let run = if script.ends_with(".py") {
        sdk_servers::python
    } else {
        sdk_servers::node
    };
    let server = sdk_servers::serve(&mut run(script).unwrap()).unwrap();
    let url = server.url("/mcp");
    let contract =
        fs::read_to_string(xtask::root().join("fixtures/contracts/records.toml")).unwrap();
    let report = check(&url, &contract, |_| {}).await;
    let seen = (report.gate(), findings(&report), report.notes.len());
    assert_eq!(seen, (0, vec![], 0), "{}", report.to_text());

    let faulty = contract.replace("get_page", "get_page_or_index");
    let report = check(&url, &faulty, |it| it.allow_writes = false).await;
    assert_eq!(findings(&report), ["contract/lookup/unknown-key"]);

    let (faults, mut missed) = (faults(script), Vec::new());
    assert!(faults.len() > 20);
    for fault in faults.iter().step_by(step) {
        let report = check(&url, &contract.replace("add_record", fault), |_| {}).await;
        if (report.gate(), findings(&report)) != (1, vec!["contract/validation/no-trace"]) {
            missed.push(fault);
        }
    }
    assert!(missed.is_empty(), "{missed:?} of {}", faults.len());
}

#[tokio::test]
async fn pydantic() {
    only_the_faults_are_found("records.py", 12).await;
}

mod evidence {
    use super::only_the_faults_are_found;

    #[tokio::test]
    async fn pydantic() {
        only_the_faults_are_found("records.py", 1).await;
    }

    #[tokio::test]
    async fn zod() {
        only_the_faults_are_found("records.ts", 1).await;
    }
}
