use proptest::prelude::*;

const LINK_ATTRIBUTES: &str = r#" target="_blank" rel="nofollow ugc noopener noreferrer""#;
const SOURCES: [&str; 4] = [
    "https://a.example/",
    "https://w.example/A_(b)",
    "https://w.example/東京",
    "https://w.example/_x_/?a=1&copy=2",
];
const MARKS: &str = "*_`\\!:[]()<>\"'&\n é語🧙#|-az";
const PHRASES: [&str; 9] = [
    "\n|a|\n|-|\n",
    "**",
    "1. ",
    "](",
    "https://a.example/",
    "javascript:",
    "<script>",
    "onerror=",
    "Open question:",
];

fn tricky() -> impl Strategy<Value = String> {
    let pieces = MARKS.split_inclusive(|_| true).chain(PHRASES);
    let piece = prop::sample::select(Vec::from_iter(pieces));
    prop::collection::vec(piece, 0..=60).prop_map(|pieces| pieces.concat())
}

fn render(markdown: &str) -> String {
    let html = super::render(markdown, &SOURCES).0;
    html.replace(LINK_ATTRIBUTES, "")
}

fn assert_paragraphs(cases: &[(&str, &str)]) {
    for (markdown, html) in cases {
        assert_eq!(render(markdown), format!("<p>{html}</p>"));
    }
}

#[test]
fn marks_become_elements() {
    assert_paragraphs(&[
        ("a\r\nb\n\nc", "a<br>b</p><p>c"),
        (
            "**a *b* c** `*d*<`",
            "<strong>a <em>b</em> c</strong> <code>*d*&lt;</code>",
        ),
        ("_a_, __b__.", "<em>a</em>, <strong>b</strong>."),
        ("*so 3*4 is 12*", "<em>so 3*4 is 12</em>"),
        ("**21%**, *2*", "<strong>21%</strong>, <em>2</em>"),
        (
            "これは**「重要」**です",
            "これは<strong>「重要」</strong>です",
        ),
        ("**結論：**やめる", "<strong>結論：</strong>やめる"),
        ("約**21%**です", "約<strong>21%</strong>です"),
        (r"\*a\*", "*a*"),
        ("## <b>", "<strong>&lt;b&gt;</strong>"),
    ]);
    assert_eq!(
        render("- a\n  - b\n\n3. c\n7. d\n```sh\nx > y\n```"),
        "<ul><li>a<ul><li>b</li></ul></li></ul>\
         <ol><li value=\"3\">c</li><li value=\"7\">d</li></ol><pre><code>x &gt; y\n</code></pre>"
    );
}

#[test]
fn a_table_is_a_table_and_loses_no_cell() {
    assert_eq!(
        render("So:\n| a | *b* |\n|:--|--:|\n| 3*4 | x \\| y |\n| c |\n| d | e | <f> |"),
        "<p>So:</p><div class=\"table\"><table><tr><th>a</th><th><em>b</em></th></tr>\
         <tr><td>3*4</td><td>x | y</td></tr><tr><td>c</td><td></td></tr>\
         <tr><td>d</td><td>e</td><td>&lt;f&gt;</td></tr></table></div>"
    );
}

#[test]
fn what_only_looks_like_a_mark_is_shown_as_typed() {
    for text in [
        "3*4*5 = 60",
        "2 * 3 * 4, **open",
        "2**3**2 and x**2 + y**2",
        "a*b*c, (1+2)*(3+4)*5, 5%*$20*3, 2*-1*.5",
        "３*４*５、3個*4箱*5",
        "snake_case_name, __init__.py, *.txt or *.md",
        r"C:\Users\.config and \\server",
        "1066. A bad year",
        "> 50% fail",
        "+ 5 more",
        r"|x| < 1, P(a|b), a\|b",
        "[1]: https://b.example/",
        "&copy; <b>x</b> <!-- y -->",
        "https://b.example/_a_/*b*/c",
    ] {
        assert_eq!(render(text), maud::html! { p { (text) } }.0);
    }
}

#[test]
fn only_sources_are_links() {
    let a = r#"<a href="https://a.example/">https://a.example/</a>"#;
    let tokyo = r#"<a href="https://w.example/東京">https://w.example/東京</a>"#;
    let odd = "https://w.example/_x_/?a=1&amp;copy=2";
    assert_paragraphs(&[
        (
            "[*a*](https://w.example/A_(b))",
            r#"<a href="https://w.example/A_(b)"><em>a</em></a>"#,
        ),
        (
            "(https://a.example).",
            r#"(<a href="https://a.example/">https://a.example</a>)."#,
        ),
        ("<https://a.example/>", &format!("&lt;{a}&gt;")),
        ("**https://a.example/**", &format!("<strong>{a}</strong>")),
        ("[https://a.example/](https://a.example/)", a),
        (
            "詳しくはhttps://a.example/とhttps://w.example/東京を参照。",
            &format!("詳しくは{a}と{tokyo}を参照。"),
        ),
        (SOURCES[3], &format!(r#"<a href="{odd}">{odd}</a>"#)),
        ("https://a.example/more", "https://a.example/more"),
        ("https://a.example.net/", "https://a.example.net/"),
        ("[a](https://b.example/)", "a (https://b.example/)"),
        ("![a](https://b.example/)", "!a (https://b.example/)"),
        ("[a](javascript:alert(1))", "a (javascript:alert(1))"),
    ]);
}

#[test]
fn a_closing_line_keeps_its_style_however_it_is_dressed() {
    for (line, label) in [
        ("High confidence: *a*", "High confidence:"),
        ("**High confidence:** *a*", "High confidence:"),
        ("**High confidence**: *a*", "High confidence:"),
        ("**High Confidence: *a***", "High Confidence:"),
        ("- _Open question_ : *a*", "Open question:"),
        ("* Open question: *a*", "Open question:"),
        ("### Open question：*a*", "Open question："),
        ("**Open question：***a*", "Open question："),
    ] {
        assert_eq!(
            render(&format!("So.\n{line}")),
            format!(r#"<p>So.</p><p class="closing"><strong>{label}</strong> <em>a</em></p>"#)
        );
    }
    assert_paragraphs(&[("Open questions remain: a", "Open questions remain: a")]);
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(2000))]

    #[test]
    fn only_our_own_balanced_tags_come_out(markdown in tricky()) {
        let html = render(&markdown);
        let mut open = Vec::new();
        for piece in html.split('<').skip(1) {
            let (tag, text) = piece.split_once('>').unwrap();
            prop_assert!(!text.contains(['>', '"']));
            match tag.split('"').collect::<Vec<_>>()[..] {
                ["br" | "hr"] => {}
                [name @ ("p" | "ul" | "ol" | "li" | "strong" | "em" | "code" | "pre")] => open.push(name),
                [name @ ("table" | "tr" | "th" | "td")] => open.push(name),
                ["div class=", "table", ""] => open.push("div"),
                ["p class=", "closing", ""] => open.push("p"),
                ["li value=", number, ""] if number.parse::<u8>().is_ok() => open.push("li"),
                ["a href=", url, ""] if SOURCES.contains(&url) => {
                    prop_assert!(!open.contains(&"a"));
                    open.push("a");
                }
                _ => prop_assert_eq!(Some(tag.to_owned()), open.pop().map(|t| format!("/{t}"))),
            }
        }
        prop_assert!(open.is_empty());
    }

    #[test]
    fn no_letter_is_lost_and_no_stand_in_is_left(markdown in tricky()) {
        // What follows a code fence names its language, and is not shown.
        prop_assume!(!markdown.contains("```"));
        let html = render(&markdown);
        for c in ['é', '語', '🧙'] {
            prop_assert_eq!(html.matches(c).count() > 0, markdown.contains(c));
        }
        prop_assert!(html.chars().all(|c| c.is_ascii() || markdown.contains(c)));
    }

    #[test]
    fn hiding_is_undone_exactly(text in tricky()) {
        prop_assert_eq!(super::literals::restore(&super::literals::hide(&text)), text);
    }
}
