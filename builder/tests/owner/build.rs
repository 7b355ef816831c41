use std::fs;
use std::os::unix::fs::symlink;

use insta::assert_snapshot;
use xtask::{output_of, root};

use crate::workdir::Workdir;

#[test]
fn artifacts_of_each_tree() {
    for tree in ["minimal", "ordering", "unicode", "as-saved", "example"] {
        let source = match tree {
            "example" => root().join("content.example"),
            _ => root().join("fixtures/content").join(tree),
        };
        let workdir = Workdir::new();
        output_of(workdir.command("cp").arg("-R").arg(source).arg("content")).unwrap();
        let ran = workdir.run(&["build"]).exits(0);
        let [bulk, meta] =
            ["kv-bulk", "meta"].map(|it| workdir.read(&format!("artifacts/{it}.json")));
        let printed = format!("{}{}", ran.stderr, ran.stdout);
        assert_snapshot!(
            tree,
            format!("{printed}\n== kv-bulk.json\n{bulk}\n== meta.json\n{meta}")
        );
    }
}

#[test]
fn the_table_says_what_changed() {
    let workdir = Workdir::with(&[
        ("kept.md", b"same"),
        ("edited.md", b"old"),
        ("gone.md", b"x"),
    ]);
    workdir.run(&["build"]).exits(0);
    workdir.write("content/edited.md", "new words");
    workdir.write("content/added.md", "");
    fs::remove_file(workdir.path("content/gone.md")).unwrap();
    assert_snapshot!(workdir.run(&["build"]).exits(0).stdout);
}

#[test]
fn the_examples_stand_in_only_for_a_missing_folder() {
    let workdir = Workdir::new();
    workdir
        .run(&["build"])
        .exits(1)
        .says(&["no content/", "init"]);
    workdir.write("content.example/fake.md", "fake");
    workdir
        .run(&["build"])
        .exits(0)
        .says(&["Reading content.example/", "fake"]);
    workdir
        .run(&["build", "--content", "typo"])
        .exits(1)
        .says(&["typo"]);

    symlink("unmounted", workdir.path("content")).unwrap();
    workdir
        .run(&["build"])
        .exits(1)
        .says(&["cannot read the folder content"]);
    fs::create_dir(workdir.path("unmounted")).unwrap();
    workdir
        .run(&["build"])
        .exits(1)
        .says(&["content has no sections"]);
}

#[test]
fn a_failed_build_leaves_the_last_artifacts() {
    let workdir = Workdir::with(&[("a.md", b"first")]);
    workdir.run(&["build"]).exits(0);
    let artifacts = || {
        (
            workdir.read("artifacts/kv-bulk.json"),
            workdir.read("artifacts/meta.json"),
        )
    };
    let before = artifacts();

    workdir.write("content/a.md", b"\xFF");
    workdir.run(&["build"]).exits(1);
    workdir.write("content/a.md", "second");
    let ran = workdir.run_with(&["build"], &[("SOURCE_DATE_EPOCH", "yesterday")]);
    ran.exits(1).says(&["SOURCE_DATE_EPOCH"]);
    assert_eq!(artifacts(), before);

    fs::remove_file(workdir.path("artifacts/meta.json")).unwrap();
    fs::create_dir(workdir.path("artifacts/meta.json")).unwrap();
    workdir.run(&["build"]).exits(1).says(&["meta.json"]);
    assert_eq!(workdir.read("artifacts/kv-bulk.json"), before.0);
    assert_eq!(fs::read_dir(workdir.path("artifacts")).unwrap().count(), 2);
}

#[test]
fn the_revision_is_the_commit_of_the_content() {
    let workdir = Workdir::with(&[("a.md", b"a")]);
    let git = |words: &str| output_of(workdir.command("git").args(words.split(' '))).unwrap();
    git("-C content init");
    git("-C content -c user.name=Test -c user.email=test@example.com commit --allow-empty -m a");
    workdir.run(&["build"]).exits(0);
    assert!(
        workdir
            .read("artifacts/meta.json")
            .contains(git("-C content rev-parse HEAD").trim())
    );
}

#[test]
fn no_option_leads_a_write_into_content() {
    let workdir = Workdir::with(&[("a.md", b"a")]);
    workdir.write("other/b.md", "b");
    symlink("content", workdir.path("link")).unwrap();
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
        let ran = workdir.run_with(arguments, &[("CONTEXT_KERNEL_HOME", "content/home")]);
        ran.exits(1).says(&["only you write to"]);
    }
    workdir
        .run(&["build", "--out", "content/new/../../out"])
        .exits(1);
}

#[test]
fn a_push_must_name_its_place_and_takes_only_a_whole_build() {
    let workdir = Workdir::with(&[("a.md", b"the text")]);
    workdir
        .run(&["push"])
        .exits(2)
        .says(&["--local", "--remote"]);
    workdir.run(&["build"]).exits(0);
    let bulk = workdir.read("artifacts/kv-bulk.json");
    for (damaged, cause) in [
        (
            bulk.replace("section:a:md", "journal:index"),
            "journal:index",
        ),
        (bulk.replacen("the text", "edited", 1), "do not agree"),
        (bulk[..40].to_owned(), "kv-bulk.json"),
    ] {
        workdir.write("artifacts/kv-bulk.json", damaged);
        workdir
            .run(&["push", "--local", "--artifacts", "artifacts"])
            .exits(1)
            .says(&[cause]);
    }
}
