//! What `pull` saves, and what `restore` takes.

use faithful_kv::calls::{READ_TOKEN, WRITE_TOKEN};
use kernel_worker::keys;
use serde_json::{Value, json};

use crate::native::NativeKernel;
use crate::workdir::Workdir;

pub const SECTIONS: [(&str, &[u8]); 4] = [
    ("empty.md", b""),
    (
        "r\u{e9}sum\u{e9}.md",
        "Zo\u{eb}, 100%% \"made up\", and most of the bytes\n{\n}".as_bytes(),
    ),
    ("work-log.md", b"---\nk: v\n---\nA log.\n\n\n"),
    ("work.md", b"Work."),
];
pub const SECRET_ID: &str = "01KE6SK9G0AAAAAAAAAAAAAAAB";

pub fn notes() -> Vec<Value> {
    let note = |last: char, tags: &[&str], note: &str| {
        let id = format!("{}{last}", &SECRET_ID[..25]);
        json!({"id": id, "server": "t\u{e9}l", "timestamp": "2026-01-05T10:00:00.000Z", "tags": tags, "note": note})
    };
    vec![
        note('A', &["a b"], "Two\r\nlines, \u{1b}[2J \u{2028} \u{1f980} "),
        note('B', &[], "A pasted secret."),
        note('C', &["x", "mcp-conform"], "A test note."),
        note('D', &[], "It only mentions mcp-conform."),
    ]
}

pub fn lines(notes: &[Value]) -> String {
    notes.iter().map(|note| format!("{note}\n")).collect()
}

#[test]
fn a_pull_saves_all_or_nothing() {
    let kernel = NativeKernel::start();
    kernel.kv.publish(
        &SECTIONS
            .map(|(file, bytes)| (file.trim_end_matches(".md"), str::from_utf8(bytes).unwrap())),
    );
    for note in &notes()[..3] {
        let key = keys::journal_key(note["id"].as_str().unwrap());
        kernel.kv.insert(key, note.to_string());
    }
    let workdir = Workdir::with(&SECTIONS);
    workdir.write(".context-kernel/dev/url", &kernel.url);
    workdir.write(".context-kernel/dev/read-token", READ_TOKEN);
    workdir.write("first/journal.jsonl", "");
    let run = |words: &str| workdir.run(&Vec::from_iter(words.split(' ')));

    let cures = ["MCP_WRITE_TOKEN", "--only content"];
    run("pull --out backup").exits(1).says(&cures);
    assert!(!workdir.path("backup").exists());
    run("pull --out reader --only content").exits(0);

    workdir.write(".context-kernel/dev/write-token", WRITE_TOKEN);
    let saved = ["4 sections", "3 notes"];
    run("pull --out backup")
        .exits(0)
        .says(&saved)
        .never_says("warning");
    for (name, bytes) in SECTIONS {
        assert_eq!(
            workdir.read(&format!("backup/content/{name}")).as_bytes(),
            bytes
        );
    }
    let journal = workdir.read("backup/journal.jsonl");
    let parse = |line| serde_json::from_str::<Value>(line).unwrap();
    assert_eq!(Vec::from_iter(journal.lines().map(parse)), notes()[..3]);

    for taken in [".", "backup", "first", "reader"] {
        run(&format!("pull --out {taken}"))
            .exits(1)
            .says(&["never overwrites"]);
    }
    run("pull --out content/in").exits(1).says(&["inside"]);
    assert!(!workdir.path("first/content").exists());
}

#[test]
fn a_damaged_journal_file_is_refused_before_wrangler_is_run() {
    let good = lines(&notes()[..1]);
    for (second, cause) in [
        (good[..40].to_owned(), "line 2"),
        (good.replace("\"tags\"", "\"tag\""), "unknown field `tag`"),
        (good.replace("01KE6", "81KE6"), "note 2"),
        (good.replace("Two", "Three"), "differs"),
        ("42".to_owned(), "expected a note"),
    ] {
        let workdir = Workdir::new();
        workdir.write("journal.jsonl", format!("{good}{second}"));
        let ran = workdir.run_with(&["restore", ".", "--local"], &[("PATH", "")]);
        ran.exits(1)
            .says(&["nothing was restored", "journal.jsonl", cause]);
    }
}
