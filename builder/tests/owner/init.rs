use std::fs;
use std::os::unix::fs::symlink;

use context_kernel::Content;
use xtask::root;

use crate::workdir::Workdir;

#[test]
fn the_examples_are_those_of_the_checkout_and_each_says_it_is_fake() {
    let workdir = Workdir::new();
    workdir
        .run(&["init"])
        .exits(0)
        .says(&["content/profile.md", "made-up"]);
    let [made, examples] = [workdir.path("content"), root().join("content.example")]
        .map(|folder| Content::read(&folder).unwrap().sections);
    assert_eq!(made, examples);
    assert!(made.iter().all(|section| section.is_placeholder()));
}

#[test]
fn an_existing_folder_is_left_alone_even_if_empty() {
    Workdir::with(&[])
        .run(&["init"])
        .exits(1)
        .says(&["content exists"]);
    let workdir = Workdir::with(&[("a.md", b"# One\n1\n# Two\n2\n")]);
    workdir
        .run(&["init", "--from", "content/a.md"])
        .exits(1)
        .says(&["content exists"]);
}

#[test]
fn a_file_is_split_at_its_headings() {
    let pieces = [
        (
            "01-introduction",
            "# CLAUDE.md\n\nRead this first.\n@docs/more.md\n\n",
        ),
        (
            "02-build-test",
            "## Build & test\n\n```sh\n## not a heading\n```\n### Detail\n\n",
        ),
        ("03-style", "## Style\n\nShort lines."),
    ];
    let text: String = pieces.iter().map(|(_, text)| *text).collect();
    let workdir = Workdir::new();
    workdir.write(
        "CLAUDE.md",
        format!("\u{FEFF}{}", text.replace('\n', "\r\n")),
    );
    let ran = workdir.run(&["init", "--from", "CLAUDE.md"]).exits(0);
    ran.says(&["Made 3 sections", "line 4: @docs/more.md is kept as text"]);
    for (name, text) in pieces {
        assert_eq!(workdir.read(&format!("content/{name}.md")), text);
    }
}

fn imported(workdir: &Workdir) -> Vec<(String, String)> {
    let sections = Content::read(&workdir.path("content")).unwrap().sections;
    sections.into_iter().map(|it| (it.name, it.text)).collect()
}

#[test]
fn a_file_that_is_only_imports_gives_their_text_in_order() {
    let workdir = Workdir::new();
    workdir.write(
        "CLAUDE.md",
        "@docs/zebra.md\r\n- @~/my\\ notes.md\r\n@docs/zebra.md",
    );
    workdir.write("docs/zebra.md", "\u{FEFF}# Zebra\r\nz\r\n@./mule.md\r\n");
    workdir.write("docs/mule.md", "# Mule\nBack to @../CLAUDE.md");
    workdir.write("home/my notes.md", "# Ant\na\n");
    let home = workdir.path("home");
    let home = [("HOME", home.to_str().unwrap())];
    let ran = workdir.run_with(&["init", "--from", "CLAUDE.md"], &home);
    ran.exits(0)
        .says(&["Importing", "mule.md"])
        .never_says("warning");
    let expected = [
        ("01-zebra", "# Zebra\nz\n\n"),
        ("02-mule", "# Mule\nBack to @../CLAUDE.md\n\n"),
        ("03-ant", "# Ant\na\n\n@docs/zebra.md"),
    ];
    assert_eq!(
        imported(&workdir),
        expected.map(|(a, b)| (a.into(), b.into()))
    );
}

#[test]
fn an_import_in_a_sentence_follows_it_and_a_mention_is_no_import() {
    let workdir = Workdir::new();
    let mentions = "Ask @someone or me@b.md, not `@b.md`.\n\n```\n@b.md\n```\n\n\
                    <!--\n@b.md\n-->\n%%\n\n@b.md\n\n# Hush\n%%\n[//]: # (@b.md)\n";
    workdir.write("CLAUDE.md", format!("See @README,\nplease.\n\n{mentions}"));
    workdir.write("README", "Read me. %% hush %%\n");
    workdir.write("b.md", "Not imported.");
    workdir.run(&["init", "--from", "CLAUDE.md"]).exits(0);
    assert_eq!(
        workdir.read("content/introduction.md"),
        format!("See @README,\nplease.\n\nRead me. %% hush %%\n\n\n{mentions}")
    );
    assert!(!imported(&workdir)[0].1.to_lowercase().contains("hush"));
}

#[test]
fn only_prose_that_nobody_hid_is_imported() {
    let workdir = Workdir::new();
    let files = [
        (".env", "DB_PASSWORD=hush", "hidden file"),
        ("docs/.notes.md", "hush", "hidden file"),
        ("config.json", "hush", "only Markdown and plain text"),
        (".aws/credentials", "hush", "only Markdown and plain text"),
        (
            "health.md",
            "---\nprivate: true\n---\nhush",
            "line 2 marks it as private",
        ),
        ("docs/diary.md", "hush", "named in a .contextignore"),
        (
            "a.sync-conflict-20260105-101010-A.md",
            "hush",
            "conflict copy",
        ),
        ("open-comment.md", "%% hush", "never closed"),
        ("open-code.md", "```\nhush", "never closed"),
    ];
    workdir.write(".contextignore", "diary.*");
    symlink(".env", workdir.path("link.md")).unwrap();
    let mut text = "Never read @link.md.\n".to_owned();
    for (name, bytes, _) in files {
        workdir.write(name, bytes);
        text += &format!("Never read @{name}.\n");
    }
    workdir.write("CLAUDE.md", &text);
    let ran = workdir.run(&["init", "--from", "CLAUDE.md"]).exits(0);
    assert_eq!(workdir.read("content/introduction.md"), text);
    assert_eq!(ran.stderr.lines().count(), files.len() + 1);
    for ((name, _, why), said) in files.iter().zip(ran.stderr.lines().skip(1)) {
        assert!(said.contains(name) && said.contains(why), "{said}");
    }
}

#[test]
fn an_unusable_file_makes_nothing() {
    let too_long = vec![b'a'; 11 << 20];
    for (bytes, cause) in [
        (&b"caf\xE9"[..], "line 1"),
        (b" \n", "is empty"),
        (&too_long, "10 MiB"),
        (
            b"---\nprivate: true\n---\n# A\na\n# B\nb",
            "marks it as private",
        ),
        (b"a\nPASSWORD=made-up", "AGENTS.md, line 2: this looks like"),
        (b"@notes.txt", "notes.txt, line 3: this looks like"),
    ] {
        let workdir = Workdir::new();
        workdir.write("AGENTS.md", bytes);
        workdir.write("notes.txt", "\n\nPASSWORD=made-up");
        workdir
            .run(&["init", "--from", "AGENTS.md"])
            .exits(1)
            .says(&[cause]);
        assert_eq!(fs::read_dir(workdir.path(".")).unwrap().count(), 2);
    }
}
