//! What the owner may not mean to publish.

use context_kernel::Content;

use crate::workdir::Workdir;

fn warned_lines(text: &str) -> Vec<usize> {
    let workdir = Workdir::with(&[("a.md", text.as_bytes())]);
    let content = Content::read(&workdir.path("content")).unwrap();
    assert_eq!(content.sections[0].text, text.replace('\r', ""));
    let line = |warning: &String| {
        assert!(!warning.contains("hush"), "{warning}");
        let (_, rest) = warning.split_once("a.md, line ").unwrap();
        rest.split(':').next().unwrap().parse().unwrap()
    };
    content.warnings.iter().map(line).collect()
}

#[test]
fn text_that_editors_hide_is_a_warning_by_line() {
    let cases: [(&str, &[usize]); 13] = [
        (
            "a\r\nb <!-- hush --> c\r\n\r\n<!--\r\nhush\r\n\r\n%%\r\n-->\r\n",
            &[2, 4],
        ),
        ("%% hush %%\n\n%%\nhush\n%%\n- a %%hush%% b\n", &[1, 3, 6]),
        ("a\n\n%% hush, to the end\n", &[3]),
        ("a\n\n<!-- hush, to the end\n", &[3]),
        ("a\n\n[//]: # (hush)\n", &[3]),
        ("---\ntitle: a\nprivate: true\n---\n", &[3]),
        ("---\r\n\"Private\":  'Yes' # hush\r\n---", &[2]),
        ("+++\nprivate = true\n+++\n", &[2]),
        ("---\npublish: false\n---\n", &[2]),
        (
            "---\nprivate: false\nnot-private: true\n---\nprivate: true\n",
            &[],
        ),
        (
            "`<!-- a -->` and `%% b %%`\n\n```\n<!-- c -->\n%%time\n```\n\n    %% d %%\n",
            &[],
        ),
        ("100%% sure, and \\<!-- shown -->\n", &[]),
        ("`%%` then %% hush %%\n", &[1]),
    ];
    for (text, lines) in cases {
        assert_eq!(warned_lines(text), lines, "{text:?}");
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
    let idle = [
        "line 2: \"Diary\" matches no file",
        "line 3: \" profile.md\"",
    ];
    vault(b"caf*\nDiary\n profile.md\n")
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
