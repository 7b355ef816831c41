//! A test for each mutant, and what the mutants prove together.
//!
//! `mcp::transport::NAME` runs a mutant against the cases that it names. The tests under `evidence`
//! run it against its whole suite and against real clients.

mod coverage;
mod findings;
mod impacts;
mod real_clients;
mod run;

use std::collections::BTreeSet;
use std::env;
use std::fs::{self, File};
use std::path::Path;
use std::process::ExitCode;

use libtest_mimic::{Arguments, Trial};
use mutants::Scope;

fn main() -> ExitCode {
    let mut tests = vec![
        test(
            "each_case_reaches_its_worst_outcome",
            coverage::each_case_reaches_its_worst_outcome,
        ),
        test(
            "each_finding_is_of_one_mutant",
            coverage::each_finding_is_of_one_mutant,
        ),
        test(
            "evidence::real_clients::claims",
            impacts::each_claim_about_clients_is_shown,
        ),
        test("evidence::real_clients::controls", real_clients::controls),
        test(
            "evidence::real_clients::oauth",
            impacts::oauth_impacts_follow_the_typescript_client,
        ),
    ];
    for mutant in mutants::all() {
        let name = format!("{}::{}", mutant.family(), mutant.name);
        let scope = mutant.only_in.unwrap_or(Scope::NamedCases);
        tests.push(test(&name, move || run::assert_is_caught(&mutant, scope)));
        if mutant.only_in.is_none() {
            let whole = move || run::assert_is_caught(&mutant, Scope::WholeSuite);
            tests.push(test(&format!("evidence::whole_suite::{name}"), whole));
        }
    }
    let mutants = mutants::mcp::MUTANTS.concat();
    for family in BTreeSet::from_iter(mutants.iter().map(|it| it.family())) {
        let name = format!("evidence::real_clients::{family}");
        tests.push(test(&name, || real_clients::family(family)));
    }
    libtest_mimic::run(&Arguments::from_args(), tests).exit_code()
}

fn test(name: &str, body: impl FnOnce() + Send + 'static) -> Trial {
    Trial::test(name, || {
        body();
        Ok(())
    })
}

/// Reads a file of which each test owns a few lines. With `UPDATE_DOCS`, `update` changes it first.
fn read_shared(path: &Path, update: impl FnOnce(&str) -> String) -> String {
    let lock = File::open(path).unwrap();
    lock.lock().unwrap();
    let mut text = fs::read_to_string(path).unwrap();
    if env::var_os("UPDATE_DOCS").is_some() {
        text = update(&text);
        fs::write(path, &text).unwrap();
    }
    text
}
