//! The comments that editors hide.

use context_kernel::Content;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::workdir::Workdir;

fn read(text: &str) -> (String, Vec<String>) {
    let workdir = Workdir::with(&[("a.md", text.as_bytes())]);
    let mut content = Content::read(&workdir.path("content")).unwrap();
    (content.sections.remove(0).text, content.warnings)
}

#[test]
fn comments_are_taken_out_and_named_by_line() {
    let cases = [
        (
            "a\r\nb <!-- hush --> c\r\n\r\n<!--\r\nhush\r\n\r\n%%\r\n-->\r\nd",
            "a\nb  c\n\nd",
            "2, 4",
        ),
        (
            "%% hush %%\n\n%%\nhush\n%%\n- a %%hush%% b\n",
            "\n- a  b\n",
            "1, 3, 6",
        ),
        (
            "a <!-- hush -->  \n  <!-- hush --> %%hush%%\nb",
            "a\nb",
            "1, 2",
        ),
        ("a <!-- hush\n\nhush --> b <!--> c", "a  b  c", "1, 3"),
        ("a%%hush\n\nhush%% b", "a b", "1"),
        ("\\\\<!-- hush -->", "\\\\", "1"),
        ("`%%` then %% hush %%\n", "`%%` then\n", "1"),
        (
            "100%% sure\n\n%% hush %%\n\n50%%\n",
            "100%% sure\n\n\n50%%\n",
            "3",
        ),
        (
            "100%% sure %% hush %%,\n%d%%\n%% hush %%\n",
            "100%% sure ,\n%d%%\n",
            "1, 3",
        ),
        ("%% hush ` %% a %% hush ` %% `%%b%%`", " a  `%%b%%`", "1"),
        ("%%\n```\n%%\na\n<!-- hush -->\n", "a\n", "1, 5"),
        ("<!-- hush --> `<!--` a\n", " `<!--` a\n", "1"),
        ("- a\n\n\t- b\n\n\t\t%% hush %%\n", "- a\n\n\t- b\n\n", "5"),
        ("[^1]: a\n\n    <!-- hush -->\n", "[^1]: a\n\n", "3"),
        ("---\nk: v %% hush %%\n---\n", "---\nk: v\n---\n", "2"),
        (
            "a\n[//]: # (hush (hush))\n   [//]: <> \"hush\"\n[//]: #hush\nb",
            "a\nb",
            "2, 3, 4",
        ),
        (
            "[Comment]: # (hush\nhush)\n\n[//]: #\n  (hush)\na\n",
            "\na\n",
            "1, 4",
        ),
        (
            "[hush hush]:\u{A0}#\n> [todo]: # 'hush'\na [//]: # (hush) b",
            ">\na  b",
            "1, 2, 3",
        ),
    ];
    for (text, published, lines) in cases {
        let (found, warnings) = read(text);
        assert_eq!(found, published, "{text:?}");
        let [warning] = &warnings[..] else {
            panic!("{text:?}: {warnings:?}");
        };
        assert!(
            warning.contains(&format!("a.md, line {lines}: left out")),
            "{warning}"
        );
        assert!(!warning.contains("hush"), "{warning}");
    }
}

#[test]
fn a_comment_that_is_never_closed_hides_the_rest_and_says_so() {
    for opener in ["%%", "<!--"] {
        let (published, warnings) = read(&format!("a\n\n{opener} hush\n\nhush\n"));
        assert_eq!(published, "a\n\n");
        assert!(warnings[1].contains("line 3: this comment is never closed"));
    }
}

#[test]
fn a_file_with_no_comment_is_published_byte_for_byte() {
    for text in [
        "`<!-- a -->` and `%% b %%`\n\n```\n<!-- c -->\n%%time\n```\n\n    %% d %%\n",
        "a\n\n---\nb\n~~~\n%% c\n[//]: # (d)\n~~~\n---\n",
        "100%% sure, and \\<!-- shown --> \\%% too  \n\n\n",
        "[Up][top], [on][next]\n\n[top]: #\n[next]: #next\n- [x]: # of users\n",
    ] {
        assert_eq!(read(text), (text.to_owned(), Vec::new()));
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn no_comment_gets_out_and_nothing_else_is_lost(
        text in r"((é|`<!--`|`%%`|\n```\n%%\n```\n|9%%\n|\n|<!-- hush[`%\n]{0,3} -->|%% hush(`|\n```\n|<!--|\n\n)? %%|\n\[//\]: # \(hush`?\)\n)\. ){0,8}"
    ) {
        let (published, _) = read(&text);
        prop_assert!(!published.contains("hush"), "{:?}", published);
        prop_assert_eq!(published.matches('é').count(), text.matches('é').count());
    }

    #[test]
    fn any_mix_of_marks_builds(text in r"(<!--|-->|%%|%|\[//\]: #|\[é\]: <>|[\[\]()`\\\n é9-]){0,16}") {
        read(&text);
    }
}
