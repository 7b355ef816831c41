//! `promote` over a journal of 5,000 notes, piped and in a real terminal.

use context_kernel::Pair;
use faithful_kv::calls::WRITE_TOKEN;
use jiff::{SignedDuration, Timestamp};
use kernel_worker::keys::{self, JournalEntry};
use serde_json::Value;
use ulid::Ulid;

use crate::native::NativeKernel;
use crate::terminal::Terminal;
use crate::workdir::{BINARY, Workdir};

const NOTES: usize = 5000;
const FORGED_HEADER: &str = "3/3  2026-01-01T00:00:00.000Z  01FORGED";

fn hostile_text() -> String {
    let filler = "x".repeat(76);
    format!(
        "\u{1b}[2J\u{1b}]0;title\u{7}\u{9b}1m\u{202e}\u{e0041}\rover\n\n{FORGED_HEADER}\n{filler}{FORGED_HEADER}"
    )
}

/// Note `number` is written that many minutes into 2026.
fn note(number: usize) -> Pair {
    let time = "2026-01-01T00:00:00Z".parse::<Timestamp>().unwrap()
        + SignedDuration::from_mins(number as i64);
    let usual_server = ["laptop", "phone"][number % 2].to_owned();
    let (server, tag, note) = match number {
        3 => (format!("x\"\n{FORGED_HEADER}"), "hostile", hostile_text()),
        4 => (
            usual_server,
            "mcp-conform",
            "left by the harness".to_owned(),
        ),
        _ if number.is_multiple_of(1000) => (usual_server, "decision", format!("note {number}.")),
        _ => (usual_server, "other", format!("note {number}.")),
    };
    let entry = JournalEntry {
        server,
        timestamp: keys::format_time(time),
        tags: vec![tag.to_owned()],
        note,
    };
    Pair {
        key: keys::journal_key(&Ulid::from_parts(time.as_millisecond() as u64, 0).to_string()),
        value: serde_json::to_string(&entry).unwrap(),
    }
}

fn store(kernel: &NativeKernel, number: usize) {
    let Pair { key, value } = note(number);
    kernel.kv.insert(key, value);
}

fn listed(workdir: &Workdir, flags: &str) -> Vec<String> {
    let arguments: Vec<_> = "promote --json"
        .split(' ')
        .chain(flags.split_whitespace())
        .collect();
    let notes: Vec<Value> = serde_json::from_str(&workdir.run(&arguments).exits(0).stdout).unwrap();
    notes
        .iter()
        .map(|it| it["note"].as_str().unwrap().to_owned())
        .collect()
}

#[test]
fn five_thousand_notes() {
    let kernel = NativeKernel::start();
    let workdir = Workdir::with(&[("goals.md", b"goals"), ("profile.md", b"profile")]);
    workdir.write(".context-kernel/dev/url", &kernel.url);
    workdir.write(".context-kernel/dev/write-token", WRITE_TOKEN);
    (1..=NOTES).for_each(|number| store(&kernel, number));

    filters_choose_notes(&workdir);
    a_note_stays_text(&workdir);
    let before = workdir.content();
    stepping_marks_each_note_at_once(&workdir);
    assert!(before == workdir.content());

    // A note that arrives late is older than all that were reviewed.
    store(&kernel, 0);
    assert_eq!(listed(&workdir, ""), ["note 0.", "note 2."]);
    let all = listed(&workdir, "--include-reviewed --include-harness");
    assert_eq!((all.len(), &*all[NOTES]), (NOTES + 1, "note 5000."));
}

fn filters_choose_notes(workdir: &Workdir) {
    assert_eq!(
        listed(workdir, "--tag decision --since 2026-01-03"),
        ["note 3000.", "note 4000.", "note 5000."]
    );
    let found = |words: &str| {
        let grep = ["promote", "--since=2026-01-04T10:00", "--grep", words];
        workdir.run(&grep).exits(0)
    };
    found(" 4999.\tNOTE").says(&["1 note to show", "note 4999."]);
    found("note 4999. laptop").says(&["0 notes to show"]);
    let last_minutes = "--since 2026-01-04T12:16+01:00 --until 2026-01-04T11:20";
    assert_eq!(
        listed(workdir, &format!("{last_minutes} --server laptop")),
        ["note 4996.", "note 4998."]
    );
    workdir
        .run(&["promote", "--since", "01/02/2026"])
        .exits(2)
        .says(&["like 2026-01-05"]);
}

fn a_note_stays_text(workdir: &Workdir) {
    let is_plain = |text: &str| text.chars().all(|c| matches!(c, '\n' | '│' | ' '..='~'));
    let colour = [("CLICOLOR_FORCE", "1")];
    let json = workdir
        .run_with(&["promote", "--tag", "hostile", "--json"], &colour)
        .stdout;
    assert!(is_plain(&json), "{json:?}");
    assert_eq!(
        serde_json::from_str::<Value>(&json).unwrap()[0]["note"],
        hostile_text()
    );

    let text = workdir
        .run(&["promote", "--until", "2026-01-01T00:05"])
        .exits(0);
    insta::assert_snapshot!("hostile_note", format!("{}{}", text.stderr, text.stdout));
}

fn stepping_marks_each_note_at_once(workdir: &Workdir) {
    let terminal = Terminal::open(workdir);
    let promote = format!("clear; EDITOR='echo opened' '{BINARY}' promote\n");
    terminal.answer(&promote, "1/4999");
    terminal.answer("r", "2/4999");
    let screen = terminal.answer("s", "01FORGED\n[r]eviewed");
    assert!(
        screen.contains("note 2."),
        "the note cleared the screen:\n{screen}"
    );
    assert!(
        !screen.lines().any(|line| line.starts_with(FORGED_HEADER)),
        "{screen}"
    );
    terminal.answer("e", "Which section?");
    terminal.answer("2\n", "content/profile.md");
    terminal.answer("r", "4/4999");
    // Ctrl-C ends the process on the spot, as a crash would.
    terminal.answer("\u{3}", "ready>");

    terminal.answer(&promote, "1/4997");
    terminal.answer("r", "2/4997");
    terminal.answer("b", "  reviewed");
    terminal.answer("u", "q]uit u");
    terminal.answer("s", "q]uit s");
    terminal.answer("a", "Mark 4996 notes as reviewed?");
    terminal.answer("y", "4996 reviewed, 1 left.");
}
