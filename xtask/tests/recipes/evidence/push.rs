//! `push`, `restore` and `forget`, with `--remote`.

use kernel_worker::keys;

use crate::checkout::Checkout;
use crate::cloudflare::Map;
use crate::push::{deployed, map};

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

#[test]
fn the_example_person_is_published_on_request() {
    let cloudflare = deployed(Map::new());
    let push = "kernel push --remote --allow-example";
    Checkout::new(&cloudflare).run(push, 0, &["Published 8 sections"]);
    assert_eq!(cloudflare.account().namespaces["live"].len(), 10);
}
