use std::fs;
use std::os::unix::fs::symlink;

use insta::assert_snapshot;
use xtask::{output_of, root};

use crate::desk::Desk;

#[test]
fn artifacts_of_each_tree() {
    for tree in ["minimal", "ordering", "unicode", "as-saved", "example"] {
        let source = match tree {
            "example" => root().join("content.example"),
            _ => root().join("fixtures/content").join(tree),
        };
        let desk = Desk::new();
        output_of(desk.command("cp").arg("-R").arg(source).arg("content")).unwrap();
        let ran = desk.run(&["build"]).exits(0);
        let [bulk, meta] = ["kv-bulk", "meta"].map(|it| desk.read(&format!("artifacts/{it}.json")));
        let printed = format!("{}{}", ran.stderr, ran.stdout);
        assert_snapshot!(
            tree,
            format!("{printed}\n== kv-bulk.json\n{bulk}\n== meta.json\n{meta}")
        );
    }
}

#[test]
fn the_table_says_what_changed() {
    let desk = Desk::with(&[
        ("kept.md", b"same"),
        ("edited.md", b"old"),
        ("gone.md", b"x"),
    ]);
    desk.run(&["build"]).exits(0);
    desk.write("content/edited.md", "new words");
    desk.write("content/added.md", "");
    fs::remove_file(desk.path("content/gone.md")).unwrap();
    assert_snapshot!(desk.run(&["build"]).exits(0).stdout);
}

#[test]
fn the_examples_stand_in_only_for_a_missing_folder() {
    let desk = Desk::new();
    desk.run(&["build"]).exits(1).says(&["no content/", "init"]);
    desk.write("content.example/fake.md", "fake");
    desk.run(&["build"])
        .exits(0)
        .says(&["Reading content.example/", "fake"]);
    desk.run(&["build", "--content", "typo"])
        .exits(1)
        .says(&["typo"]);

    symlink("unmounted", desk.path("content")).unwrap();
    desk.run(&["build"])
        .exits(1)
        .says(&["cannot read the folder content"]);
    fs::create_dir(desk.path("unmounted")).unwrap();
    desk.run(&["build"])
        .exits(1)
        .says(&["content has no sections"]);
}

#[test]
fn a_failed_build_leaves_the_last_artifacts() {
    let desk = Desk::with(&[("a.md", b"first")]);
    desk.run(&["build"]).exits(0);
    let artifacts = || {
        (
            desk.read("artifacts/kv-bulk.json"),
            desk.read("artifacts/meta.json"),
        )
    };
    let before = artifacts();

    desk.write("content/a.md", b"\xFF");
    desk.run(&["build"]).exits(1);
    desk.write("content/a.md", "second");
    let ran = desk.run_with(&["build"], &[("SOURCE_DATE_EPOCH", "yesterday")]);
    ran.exits(1).says(&["SOURCE_DATE_EPOCH"]);
    assert_eq!(artifacts(), before);

    fs::remove_file(desk.path("artifacts/meta.json")).unwrap();
    fs::create_dir(desk.path("artifacts/meta.json")).unwrap();
    desk.run(&["build"]).exits(1).says(&["meta.json"]);
    assert_eq!(desk.read("artifacts/kv-bulk.json"), before.0);
    assert_eq!(fs::read_dir(desk.path("artifacts")).unwrap().count(), 2);
}

#[test]
fn the_revision_is_the_commit_of_the_content() {
    let desk = Desk::with(&[("a.md", b"a")]);
    let git = |words: &str| output_of(desk.command("git").args(words.split(' '))).unwrap();
    git("-C content init");
    git("-C content -c user.name=Test -c user.email=test@example.com commit --allow-empty -m a");
    desk.run(&["build"]).exits(0);
    assert!(
        desk.read("artifacts/meta.json")
            .contains(git("-C content rev-parse HEAD").trim())
    );
}

#[test]
fn no_option_leads_a_write_into_content() {
    let desk = Desk::with(&[("a.md", b"a")]);
    desk.write("other/b.md", "b");
    symlink("content", desk.path("link")).unwrap();
    let attempts: [&[&str]; 8] = [
        &["build", "--out", "content"],
        &["build", "--out", "link/deep/er"],
        &["build", "--out", "other/../content/out"],
        &["build", "--content", "other", "--out", "content/out"],
        &["build", "--content", "other", "--out", "other/out"],
        &["push", "--local", "--persist-to", "content/state"],
        &["init", "--content", "content/new"],
        &["promote"],
    ];
    for arguments in attempts {
        let ran = desk.run_with(arguments, &[("CONTEXT_KERNEL_HOME", "content/home")]);
        ran.exits(1).says(&["only you write to"]);
    }
    desk.run(&["build", "--out", "content/new/../../out"])
        .exits(1);
}

#[test]
fn a_push_must_name_its_place_and_takes_only_a_whole_build() {
    let desk = Desk::with(&[("a.md", b"the text")]);
    desk.run(&["push"]).exits(2).says(&["--local", "--remote"]);
    desk.run(&["build"]).exits(0);
    let bulk = desk.read("artifacts/kv-bulk.json");
    for (damaged, cause) in [
        (
            bulk.replace("section:a:md", "journal:index"),
            "journal:index",
        ),
        (bulk.replacen("the text", "edited", 1), "do not agree"),
        (bulk[..40].to_owned(), "kv-bulk.json"),
    ] {
        desk.write("artifacts/kv-bulk.json", damaged);
        desk.run(&["push", "--local", "--artifacts", "artifacts"])
            .exits(1)
            .says(&[cause]);
    }
}
