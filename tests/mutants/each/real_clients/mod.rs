//! Which protocol mutants break the official clients. `docs/harness/reference/client-evidence.md` is the record.

mod clients;
mod page;
mod rust_client;
mod visit;

use std::collections::BTreeMap;

use mutants::mcp::MUTANTS;
use mutants::{Layer, Mutant, Server};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use self::clients::CLIENTS;
pub use self::page::breaks_a_client;
use self::visit::{Step, Visit};

/// Hundreds of servers and their connections need more than the usual 256 or 1024 files.
fn allow_many_sockets() {
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let wanted = maximum.unwrap_or(u64::MAX).min(20_000);
    let current = current.map(|current| current.max(wanted));
    setrlimit(Resource::Nofile, Rlimit { current, maximum }).unwrap();
}

/// Each client's visit to each server. Each gets a copy of its own, since a fault may let one
/// client spoil the visit of another.
#[tokio::main]
async fn visit_each(servers: Vec<Vec<Layer>>) -> Vec<Vec<Visit>> {
    allow_many_sockets();
    let mut running = Vec::new();
    for layers in &servers {
        for _ in CLIENTS {
            running.push(Server::start(layers.clone()).await.unwrap());
        }
    }
    let urls: Vec<_> = running.iter().map(|server| server.url.as_str()).collect();
    clients::visit_each(&urls).await
}

/// Without this, a script that saw nothing anywhere would find nothing wrong.
fn assert_all_of_ordinary_use_happened(with_prompts: &[Visit]) {
    for (client, visit) in CLIENTS.iter().zip(with_prompts) {
        let text = |step| format!("{:?}", visit.seen(step));
        assert!(
            visit.failure.is_none()
                && visit.revision == Some(client.revision.to_string())
                && visit.seen(Step::ListTools).len() == 3
                && visit.seen(Step::ListResources).len() == 5
                && visit.seen(Step::Read).len() == 1
                && text(Step::Call).contains("person, café")
                && text(Step::GetPrompt).contains(visit::ARGUMENT),
            "{}: {visit:#?}",
            client.name
        );
    }
}

/// The correct servers under these mutants, by the names of their layers.
fn bases(mutants: &[Mutant]) -> BTreeMap<&'static [&'static str], Vec<Layer>> {
    mutants
        .iter()
        .map(|it| (it.base_names, it.base.to_vec()))
        .collect()
}

/// The page says what the clients do with the correct servers.
pub fn controls() {
    let bases = bases(&MUTANTS.concat());
    let visits = visit_each(bases.values().cloned().collect());
    let controls = BTreeMap::from_iter(bases.into_keys().zip(visits));
    assert_all_of_ordinary_use_happened(&controls[["PROMPTS"].as_slice()]);
    page::assert_has(controls.iter().map(|(names, visits)| {
        (
            page::control_heading(names),
            visits.iter().map(Visit::alone).collect(),
        )
    }));
}

/// The page says what the clients do with the mutants of this family.
pub fn family(name: &str) {
    let mut mutants = MUTANTS.concat();
    mutants.retain(|mutant| mutant.family() == name);
    let bases = bases(&mutants);
    let servers = bases.values().cloned();
    let visits = visit_each(servers.chain(mutants.iter().map(Mutant::layers)).collect());
    let (controls, visits) = visits.split_at(bases.len());
    let controls = BTreeMap::from_iter(bases.into_keys().zip(controls));

    page::assert_has(mutants.iter().zip(visits).map(|(mutant, visits)| {
        for (client, visit) in CLIENTS.iter().zip(visits) {
            if let Some(failure) = &visit.failure {
                let failure = format!("{failure:?}");
                println!("{}, {}: {failure:.300}", mutant.name, client.name);
            }
        }
        let pairs = visits.iter().zip(controls[mutant.base_names]);
        let outcomes = pairs.map(|(visit, control)| visit.beside(control));
        (page::heading(mutant), outcomes.collect())
    }));
}
