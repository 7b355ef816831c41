//! `context-kernel push --remote`.

use context_kernel::Artifacts;
use kernel_worker::keys;

use crate::checkout::Checkout;
use crate::cloudflare::{Cloudflare, Map, Worker};

pub fn map<const N: usize>(pairs: [(&str, &str); N]) -> Map {
    pairs
        .map(|(key, value)| (key.to_owned(), value.to_owned()))
        .into()
}

/// An account with the default Worker bound to the namespace `live`.
pub fn deployed(namespace: Map) -> Cloudflare {
    let cloudflare = Cloudflare::start();
    let worker = Worker {
        secrets: Map::new(),
        kv: map([(keys::BINDING, "live")]),
    };
    cloudflare
        .account()
        .workers
        .insert("context-kernel".to_owned(), worker);
    cloudflare
        .account()
        .namespaces
        .insert("live".to_owned(), namespace);
    cloudflare
}

#[test]
fn a_push_that_fails_half_way_is_finished_by_the_next() {
    let journal = map([
        (keys::JOURNAL_INDEX, "[]"),
        (&keys::journal_key("01A"), "{}"),
    ]);
    let mut old = map([(keys::META, "old")]);
    old.extend(["a", "b", "c", "resume"].map(|name| (keys::section_key(name), "old".to_owned())));
    old.extend(journal.clone());
    let cloudflare = deployed(old.clone());
    let live = || cloudflare.account().namespaces["live"].clone();
    let checkout = Checkout::new(&cloudflare);
    checkout.write_section("a", "new");

    cloudflare.account().refuse = Some("GET storage");
    checkout.run(
        "kernel push --remote",
        1,
        &["nothing was published", "told to refuse"],
    );
    assert_eq!(live(), old);

    cloudflare.account().refuse = Some("DELETE");
    checkout.run(
        "kernel push --remote",
        1,
        &["stopped part way", "run it again"],
    );
    assert_eq!(
        (&*live()[&keys::section_key("a")], &*live()[keys::META]),
        ("new", "old")
    );

    // The OAuth environment is the same Worker, so it reaches the same namespace.
    cloudflare.account().refuse = None;
    checkout.run(
        "kernel push --remote --env oauth",
        0,
        &["to Cloudflare", "Removed b, c, resume."],
    );
    let built = Artifacts::read(&checkout.path("artifacts"))
        .unwrap()
        .pairs();
    let built = built.into_iter().map(|pair| (pair.key, pair.value));
    assert_eq!(live(), built.chain(journal).collect());
    assert!(!checkout.path(".wrangler/state").exists());
}

#[test]
fn the_example_person_is_not_published_unasked() {
    let cloudflare = deployed(Map::new());
    let checkout = Checkout::new(&cloudflare);
    let refusal = ["still the examples", "resume", "--allow-example"];
    checkout.run("kernel push --remote", 1, &refusal);
    checkout.run("kernel build", 0, &[]);
    checkout.run("kernel push --remote --artifacts artifacts", 1, &refusal);

    assert!(
        checkout
            .just("kernel init")
            .output()
            .unwrap()
            .status
            .success()
    );
    checkout.write_section("profile", "My own words.");
    checkout.run("kernel push --remote", 1, &refusal);
    checkout.run(&format!("deploy --url {}", cloudflare.url()), 1, &refusal);
    std::fs::create_dir(checkout.path("empty")).unwrap();
    checkout.run(
        "kernel push --remote --allow-example --content empty",
        1,
        &["no sections"],
    );
    assert_eq!(cloudflare.account().log, [""; 0]);
}
