//! Each row of the table "Files" in docs/kernel/guides/owner.md.

use std::fs::{self, File};
use std::os::unix::fs::symlink;

use xtask::output_of;

use crate::workdir::{Ran, Workdir};

const TEXT: &str = "---\na: b\n---\n# Café 🌊\n\nSecond line.\n";

fn build(files: &[(&str, &[u8])]) -> Ran {
    Workdir::with(files).run(&["build"])
}

/// kv-bulk.json, from a build with no warning.
fn quiet_build(files: &[(&str, &[u8])]) -> String {
    let workdir = Workdir::with(files);
    assert_eq!(workdir.run(&["build"]).exits(0).stderr, "");
    workdir.read("artifacts/kv-bulk.json")
}

pub fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(bytes).collect()
}

#[test]
fn harmless_variants_give_the_clean_artifacts() {
    // Sorted by its real name, `café.MD` would come before this file.
    let with_neighbour = |name, bytes| quiet_build(&[(name, bytes), ("café.a.md", b"neighbour")]);
    let clean = with_neighbour("café.md", TEXT.as_bytes());
    for name in [
        "café.MD",
        "café.markdown",
        "café.Markdown",
        "cafe\u{301}.md",
    ] {
        assert_eq!(with_neighbour(name, TEXT.as_bytes()), clean, "{name}");
    }
    let windows = format!("\u{FEFF}{}", TEXT.replace('\n', "\r\n"));
    let variants = [
        format!("\u{FEFF}{TEXT}").into_bytes(),
        TEXT.replace('\n', "\r").into_bytes(),
        TEXT.replace('\n', "\r\r\n").into_bytes(),
        TEXT.replacen('\n', "\r\n", 2).into_bytes(),
        utf16(&windows, u16::to_le_bytes),
        utf16(&windows, u16::to_be_bytes),
        windows.into_bytes(),
    ];
    for bytes in &variants {
        assert_eq!(with_neighbour("café.md", bytes), clean, "{bytes:?}");
    }
}

#[test]
fn another_encoding_is_an_error_with_file_line_and_cure() {
    let cases: [(&[u8], &str); 10] = [
        (b"one\r\ntwo\r\ncaf\xE9\r\n", "line 3: byte 0xE9"),
        (b"one\rcut \xE2\x82", "line 2: byte 0xE2"),
        (&utf16("plain\n", u16::to_le_bytes), "line 1: a NUL byte"),
        (
            b"\xFF\xFE\0\0a\0\0\0",
            "line 1: a NUL byte, so this is UTF-32",
        ),
        (
            b"\0\0\xFE\xFF\0\0\0a",
            "line 1: a NUL byte, so this is UTF-32",
        ),
        (b"\xEF\xBB", "line 1: byte 0xEF"),
        (b"\xFFa", "line 1: byte 0xFF"),
        (b"\xEF\xBB\xBF\xEF\xBF\xBD\n\xE9t\xE9", "line 2: byte 0xE9"),
        (b"\xFF\xFEa\0\n\0b", "line 2: the UTF-16 text is damaged"),
        (b"\xFF\xFE\x00\xD8a\0", "line 1: the UTF-16 text is damaged"),
    ];
    for (bytes, cause) in cases {
        build(&[("a.md", bytes)])
            .exits(1)
            .says(&["content/a.md", cause, "save the file as UTF-8"]);
    }
}

#[test]
fn hidden_files_and_backups_are_ignored() {
    let clutter = [
        ".DS_Store",
        "._a.md",
        ".#a.md",
        ".git/HEAD",
        "#a.md#",
        "a.md~",
        "a.md.bak",
        "a.md.orig",
        "a.md.swp",
        "~$a.md",
        "Thumbs.db",
    ];
    let mut files = clutter.map(|name| (name, &b"\xFF"[..])).to_vec();
    files.push(("a.md", b"a"));
    assert_eq!(quiet_build(&files), quiet_build(&[("a.md", b"a")]));
}

#[test]
fn what_is_left_out_is_named() {
    let files: [(&str, &[u8]); 4] = [
        ("old/b.md", b""),
        ("c.md.txt", b""),
        ("d.docx", b""),
        ("a.md", b""),
    ];
    let warnings = [
        "content/old is left out",
        "rename it to c.md",
        "d.docx is left out",
    ];
    build(&files)
        .exits(0)
        .says(&warnings)
        .says(&["Built 1 section"]);
    build(&files[..3])
        .exits(1)
        .says(&warnings)
        .says(&["no sections"]);
}

#[test]
fn names_that_would_collide_are_an_error() {
    for (a, b) in [
        ("a.md", "a.markdown"),
        ("A.md", "a.md"),
        ("é.md", "e\u{301}.md"),
        ("É.md", "e\u{301}.markdown"),
    ] {
        let workdir = Workdir::with(&[(a, b"1"), (b, b"2")]);
        // Some file systems make the two one file.
        if fs::read_dir(workdir.path("content")).unwrap().count() == 2 {
            workdir.run(&["build"]).exits(1).says(&[a, b, "rename one"]);
        }
    }
}

#[test]
fn unusable_names_are_an_error_and_stay_text() {
    build(&[(&format!("{}.md", "x".repeat(201)), b"")])
        .exits(1)
        .says(&["200 bytes"]);
    build(&[("\u{1b}[2J.md", b"")])
        .exits(1)
        .says(&[r"\u{1b}[2J.md", "U+001B"]);
}

#[test]
fn ten_mebibytes_is_the_limit() {
    let half = vec![b'\n'; 5 << 20];
    let workdir = Workdir::with(&[("a.md", &half), ("b.md", &half)]);
    assert!(context_kernel::Content::read(&workdir.path("content")).is_ok());
    workdir.write("content/c.md", "x");
    workdir.run(&["build"]).exits(1).says(&["c.md", "10 MiB"]);

    let workdir = Workdir::with(&[]);
    File::create(workdir.path("content/huge.md"))
        .unwrap()
        .set_len(50 << 20)
        .unwrap();
    workdir
        .run(&["build"])
        .exits(1)
        .says(&["huge.md", "10 MiB"]);
}

#[test]
fn a_link_is_followed_and_its_target_shown() {
    let workdir = Workdir::with(&[]);
    symlink("../private.txt", workdir.path("content/a.md")).unwrap();
    workdir
        .run(&["build"])
        .exits(1)
        .says(&["a.md links to ../private.txt, which is not there"]);
    workdir.write("private.txt", "linked text");
    workdir
        .run(&["build"])
        .exits(0)
        .says(&["private.txt, which will be published"]);
    assert!(
        workdir
            .read("artifacts/kv-bulk.json")
            .contains("linked text")
    );
}

#[test]
fn a_named_pipe_is_an_error_and_not_a_hang() {
    let workdir = Workdir::with(&[]);
    output_of(workdir.command("mkfifo").arg("content/a.md")).unwrap();
    workdir
        .run(&["build"])
        .exits(1)
        .says(&["not a regular file"]);
}

#[test]
fn a_long_context_is_a_warning_at_each_clients_limit() {
    // The blank line between two sections counts.
    let of = |letter: &str, count: usize| {
        build(&[
            ("a.md", b""),
            ("long.md", letter.repeat(count - 2).as_bytes()),
        ])
        .exits(0)
    };
    of("a", 10_000).never_says("warning");
    of("a", 10_001).says(&["10001 bytes", "Codex", "GPT-5.2", "is long"]);
    of("a", 40_000).never_says("Gemini");
    of("a", 40_001)
        .says(&["10001 estimated tokens", "Codex", "Gemini CLI"])
        .never_says("GPT");
    of("é", 150_000).never_says("claude.ai");
    of("é", 150_001).says(&["150001 characters", "claude.ai"]);
    of("a", 500_000).never_says("Claude Code");
    of("🦀", 250_002).says(&["500002 characters", "Claude Code"]);
}
