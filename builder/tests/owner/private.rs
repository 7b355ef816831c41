//! The files that the owner hid.

use std::fs;
use std::os::unix::fs::symlink;

use context_kernel::Content;

use crate::workdir::Workdir;

#[test]
fn a_file_that_is_marked_private_is_left_out_and_named() {
    let cases = [
        ("---\ntitle: a\nprivate: true\n---\n", Some(3)),
        (
            "\u{FEFF}\r\n--- \r\n\"Private\":  'Yes' # hush\r\n---",
            Some(3),
        ),
        ("+++\nprivate = true\n+++\n", Some(2)),
        ("---\npublish: false\n...\n", Some(2)),
        ("---\ntitle: a: [\n\npublished:\u{A0}no\n---\n", Some(4)),
        ("---\n{ title: a, private: true }\n---\n", Some(2)),
        ("---\nprivate:\n  - \"true\"\n---\n", Some(2)),
        ("---\nvisibility: private\n\nNever closed.", Some(2)),
        ("<!-- hush -->\n---\nprivate: true\n---\n", Some(3)),
        (
            "---\nprivate: false\nnot-private: true\npublish: true\n---\nprivate: true\n",
            None,
        ),
        (
            "---\n# private: true\npublish: not before May\nprivate:\n---\n",
            None,
        ),
        ("# A\n\n---\nprivate: true\n---\n", None),
    ];
    for (text, line) in cases {
        let workdir = Workdir::with(&[("a.md", text.as_bytes()), ("b.md", b"")]);
        let (names, warnings) = published(&workdir);
        let Some(line) = line else {
            assert_eq!((names.len(), warnings), (2, vec![]), "{text:?}");
            continue;
        };
        assert_eq!((names, warnings.len()), (vec!["b".into()], 1), "{text:?}");
        let said = format!("a.md is left out: line {line} marks it as private");
        assert!(warnings[0].ends_with(&said), "{warnings:?}");
    }
}

fn vault(rules: &[u8]) -> Workdir {
    Workdir::with(&[
        (".contextignore", rules),
        ("Diary.md", b"<!-- hush -->"),
        ("cafe\u{301}.md", b"\xFF"),
        ("draft-1.md", b""),
        ("draft-kept.md", b""),
        ("images/a.png", b""),
        ("profile.md", b""),
    ])
}

fn published(workdir: &Workdir) -> (Vec<String>, Vec<String>) {
    let content = Content::read(&workdir.path("content")).unwrap();
    let names = content.sections.into_iter().map(|it| it.name);
    (names.collect(), content.warnings)
}

#[test]
fn contextignore_leaves_files_out_unread() {
    let expected = (vec!["draft-kept".into(), "profile".into()], vec![]);
    for rules in [
        "# Mine\n\ndiary.md  \n/caf\u{e9}.md\ndraft-*\n!draft-kept.md\nimages/",
        "  diary.md\t\n./caf\u{e9}.md\u{A0}\ndraft-1.md\nimages\n",
        "\u{FEFF}*\r\n!profile.md\r\n!*-kept.md\r\n",
    ] {
        assert_eq!(published(&vault(rules.as_bytes())), expected, "{rules:?}");
    }
    let beside = vault(b"!draft-kept.md");
    beside.write(".contextignore", "content/Diary.md\ncaf*\ndraft*\nimages\n");
    assert_eq!(published(&beside), expected);
}

#[test]
fn a_contextignore_that_would_not_work_says_so() {
    let idle = ["line 2: \"Diary\" matches no file", "line 3: \"profil.md\""];
    vault(b"caf*\nDiary\nprofil.md\n")
        .run(&["build"])
        .exits(0)
        .says(&idle);
    vault(b"caf*\n[a.md\n")
        .run(&["build"])
        .exits(1)
        .says(&[".contextignore", "line 2"]);
    vault(b"*")
        .run(&["build"])
        .exits(1)
        .says(&["no sections", ".contextignore"]);
    let misnamed = Workdir::with(&[("a.md", b""), (".contextignore.txt", b"a.md")]);
    misnamed
        .run(&["build"])
        .exits(1)
        .says(&["rename it to .contextignore"]);
}

#[test]
fn a_conflict_copy_is_never_a_section_nor_is_any_copy_of_a_hidden_file() {
    let conflicts = [
        " (conflicted copy 2026-01-05)",
        " (Alex's conflicted copy 2026-01-05) (1)",
        " (Conflicted copy phone 202601051010)",
        " (Case Conflict)",
        " [Conflict 1]",
        " (SFConflict a 2026-01-05)",
        " (copie en conflit de Alex 2026-01-05)",
        ".sync-conflict-20260105-101010-ABCDEFG",
        "_conflict-20260105-101010",
        "_nas_Jan-05-101010-2026_Conflict",
        "-DESKTOP-AB12CD3",
    ];
    let copies = [
        " 2",
        " (1)",
        "(2)",
        " copy",
        " copy 2",
        " - Copy (2)",
        "-Alex’s MacBook Pro",
    ];
    let workdir = Workdir::with(&[
        (".contextignore", b"diary.md\n!diary 7.md"),
        ("diary.md", b""),
        ("health.md", b"---\nprivate: true\n---\n"),
    ]);
    let mut kept =
        Vec::from(["conflict", "diary 7", "team (conflict resolution)", "work"].map(String::from));
    kept.extend(copies.map(|it| format!("work{it}")));
    let mut left_out = Vec::from(conflicts.map(|it| format!("work{it}")));
    for hidden in ["diary", "health"] {
        left_out.extend(
            conflicts
                .iter()
                .chain(&copies)
                .map(|it| format!("{hidden}{it}")),
        );
    }
    for name in kept.iter().chain(&left_out) {
        workdir.write(&format!("content/{name}.md"), "");
    }
    let (mut names, warnings) = published(&workdir);
    names.sort();
    kept.sort();
    assert_eq!(names, kept);
    for name in left_out {
        let said = format!("{name}.md is left out");
        assert!(warnings.iter().any(|it| it.contains(&said)), "{name}");
    }
}

#[test]
fn no_link_leads_round_a_contextignore() {
    let workdir = Workdir::with(&[(".contextignore", b"diary.md\nold/"), ("diary.md", b"hush")]);
    workdir.write("vault/.contextignore", "journal/\n/alias.md");
    workdir.write("vault/health.md", "---\npublish: false\n---\nhush");
    workdir.write("vault/open.md", "Open.");
    symlink("open.md", workdir.path("vault/alias.md")).unwrap();
    symlink("vault/journal/2026", workdir.path("shortcut")).unwrap();
    let hidden = [
        "old/a.md",
        "../vault/journal/2026/a.md",
        "../shortcut/a.md",
        "../vault/diary.md",
        "../vault/.env",
        "../vault/a (conflicted copy).md",
    ];
    for target in hidden {
        workdir.write(&format!("content/{target}"), "hush");
    }
    let others = [
        "diary.md",
        "link-0.md",
        "../vault/health.md",
        "../vault/alias.md",
    ];
    for (number, target) in hidden.iter().chain(&others).enumerate() {
        symlink(target, workdir.path(&format!("content/link-{number}.md"))).unwrap();
    }
    fs::hard_link(
        workdir.path("content/diary.md"),
        workdir.path("content/link-hard.md"),
    )
    .unwrap();
    symlink("../vault/open.md", workdir.path("content/open.md")).unwrap();

    let (names, warnings) = published(&workdir);
    assert_eq!(names, ["open"]);
    let said = |words| warnings.iter().filter(|it| it.contains(words)).count();
    assert_eq!([said("is left out"), said("will be published")], [11, 1]);
}

#[test]
fn a_linked_folder_obeys_the_rules_beside_the_link_and_beside_its_real_place() {
    let workdir = Workdir::new();
    for name in ["a", "b", "c", "d", "kept"] {
        workdir.write(&format!("vault/notes/ai/{name}.md"), "");
    }
    symlink("vault/notes/ai", workdir.path("content")).unwrap();
    workdir.write(".contextignore", "content/a.md\n!b.md");
    workdir.write("vault/notes/.contextignore", "b.md\nai/c.md");
    workdir.write("vault/.contextignore", "notes/*/d.md\nelsewhere.md");
    assert_eq!(published(&workdir), (vec!["kept".into()], vec![]));
}
