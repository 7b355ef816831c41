//! Which protocol mutants break the official clients. `docs/harness/reference/client-evidence.md` is the record.

mod clients;
mod page;
mod rust_client;
mod visit;

use std::collections::BTreeMap;
use std::{env, fs};

use mutants::mcp::MUTANTS;
use mutants::{Layer, Mutant, Server};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

pub use self::clients::{CLIENTS, Client};
use self::page::Row;
use self::visit::{Step, Visit};

/// The clients whose ordinary use the mutant breaks, by the checked-in page.
pub fn broken_by(mutant: &Mutant) -> Vec<&'static Client> {
    let cells = page::cells_of(mutant.name);
    let broken = CLIENTS
        .iter()
        .zip(cells)
        .filter(|(_, cell)| page::is_break(cell));
    broken.map(|(client, _)| client).collect()
}

/// Thousands of servers and their connections need more than the usual 256 or 1024 files.
fn allow_many_sockets() {
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let wanted = maximum.unwrap_or(u64::MAX).min(20_000);
    let current = current.map(|current| current.max(wanted));
    setrlimit(Resource::Nofile, Rlimit { current, maximum }).unwrap();
}

/// Each client's visit to each server. Each gets a copy of its own, since a fault may let one
/// client spoil the visit of another.
async fn visit_each(servers: Vec<Vec<Layer>>) -> Vec<Vec<Visit>> {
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

#[tokio::test(flavor = "multi_thread")]
async fn the_page_says_what_the_clients_do() {
    allow_many_sockets();
    let mutants = MUTANTS.concat();
    let bases: BTreeMap<_, _> = mutants
        .iter()
        .map(|mutant| (mutant.base_names, mutant.base))
        .collect();
    let servers = bases.values().map(|base| base.to_vec());
    let visits = visit_each(servers.chain(mutants.iter().map(Mutant::layers)).collect()).await;
    let (controls, visits) = visits.split_at(bases.len());
    let controls: BTreeMap<_, _> = bases.into_keys().zip(controls).collect();
    assert_all_of_ordinary_use_happened(controls[["PROMPTS"].as_slice()]);

    let mut rows = Vec::new();
    for (mutant, visits) in mutants.iter().zip(visits) {
        for (client, visit) in CLIENTS.iter().zip(visits) {
            if let Some(failure) = &visit.failure {
                println!(
                    "{}, {}: {:.300}",
                    mutant.name,
                    client.name,
                    format!("{failure:?}")
                );
            }
        }
        let pairs = visits.iter().zip(controls[mutant.base_names]);
        let outcomes = pairs
            .map(|(visit, control)| visit.beside(control))
            .collect();
        rows.push(Row { mutant, outcomes });
    }
    let controls = controls
        .iter()
        .map(|(names, visits)| (*names, visits.iter().map(Visit::alone).collect()));
    let measured = page::write(controls, &rows);

    if env::var_os("UPDATE_DOCS").is_some() {
        fs::write(page::path(), &measured).unwrap();
    }
    let stored = page::read();
    let changed: Vec<_> = measured
        .lines()
        .filter(|line| !stored.contains(line))
        .collect();
    assert!(
        stored == measured,
        "docs/harness/reference/client-evidence.md is stale. Run `{}`. The clients now give {changed:#?}",
        page::COMMAND
    );
    for row in rows {
        let broken = CLIENTS
            .iter()
            .zip(&row.outcomes)
            .filter(|(_, outcome)| outcome.is_break());
        let broken: Vec<_> = broken.map(|(client, _)| client).collect();
        assert_eq!(broken_by(row.mutant), broken, "{}", row.mutant.name);
    }
}
