//! `context-kernel push --remote`.

use context_kernel::Artifacts;
use kernel_worker::keys;

use crate::checkout::Checkout;
use crate::cloudflare::{Cloudflare, Map, Worker};

fn map<const N: usize>(pairs: [(&str, &str); N]) -> Map {
    pairs
        .map(|(key, value)| (key.to_owned(), value.to_owned()))
        .into()
}

/// An account with the default Worker bound to the namespace `live`.
fn deployed(namespace: Map) -> Cloudflare {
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
fn the_example_person_is_published_only_on_request() {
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

    checkout.run(
        "kernel push --remote --allow-example",
        0,
        &["Published 8 sections"],
    );
    assert_eq!(cloudflare.account().namespaces["live"].len(), 10);
}

#[test]
fn keys_that_cloudflare_skips_are_noticed_before_the_meta_is_written() {
    let [a, gone] = ["a", "gone"].map(keys::section_key);
    let mut old = map([(keys::META, "old"), (&a, "old a"), (&gone, "old gone")]);
    old.insert(keys::FULL_CONTEXT.into(), "from an interrupted push".into());
    let cloudflare = deployed(old.clone());
    let live = || cloudflare.account().namespaces["live"].clone();
    let checkout = Checkout::new(&cloudflare);
    checkout.write_section("a", "new");

    let mut nowhere_to_save = checkout.just("kernel push --remote");
    nowhere_to_save.env("CONTEXT_KERNEL_HOME", "wrangler.toml");
    checkout.check(
        &mut nowhere_to_save,
        1,
        &["nothing was published", "cannot be saved"],
    );
    assert_eq!(live(), old);

    cloudflare.account().skip = (2, a.clone());
    let unwritten = ["does not show the change to section:a:md"];
    checkout.run("kernel push --remote --settle 0s", 1, &unwritten);
    assert_eq!([&live()[keys::META], &live()[&gone]], ["old", "old gone"]);
    let mut copies = checkout
        .path(".context-kernel/replaced")
        .read_dir()
        .unwrap();
    let copy = copies.next().unwrap().unwrap().path();
    let saved = ["a.md", "gone.md", "full-context.md"];
    let saved = saved.map(|name| std::fs::read_to_string(copy.join(name)).unwrap());
    assert_eq!(saved, ["old a", "old gone", "from an interrupted push"]);

    cloudflare.account().skip = (1, gone.clone());
    checkout.run("kernel push --remote", 0, &["Removed gone."]);
    assert_eq!((&*live()[&a], live().get(&gone)), ("new", None));
}

#[test]
fn notes_are_restored_and_forgotten_at_cloudflare() {
    let cloudflare = deployed(Map::new());
    let live = || cloudflare.account().namespaces["live"].clone();
    let checkout = Checkout::new(&cloudflare);
    // More than one read takes.
    let ids: Vec<_> = (0..101).map(|number| format!("{number:026}")).collect();
    let entry = r#""server":"s","timestamp":"t","tags":[],"note":"n"}"#;
    let lines = ids.iter().map(|id| format!("{{\"id\":\"{id}\",{entry}\n"));
    std::fs::write(checkout.path("journal.jsonl"), String::from_iter(lines)).unwrap();
    let last = keys::journal_key(&ids[100]);

    cloudflare.account().skip = (1, last.clone());
    checkout.run("kernel restore . --remote", 0, &["Restored 101 notes"]);
    assert_eq!(live()[&last], format!("{{{entry}"));
    assert_eq!(
        live()[keys::JOURNAL_INDEX],
        serde_json::to_string(&ids).unwrap()
    );

    cloudflare.account().skip = (2, last.clone());
    let forget = format!("kernel forget {} --remote --yes --settle 0s", ids[100]);
    checkout.run(&forget, 1, &["may still be there", &last]);
    let mut forget = checkout.just(&forget);
    forget.env_remove("WRANGLER_WRITE_LOGS");
    forget.env("WRANGLER_LOG_PATH", checkout.path("logs"));
    checkout.check(&mut forget, 0, &["Deleted 1 note from Cloudflare"]);
    assert_eq!((live().len(), live().get(&last)), (101, None));
    assert!(!checkout.path("logs").exists(), "wrangler kept the note");
}
