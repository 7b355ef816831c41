//! `pull`, `restore`, `forget` and the copies that `push` keeps, against the real Worker.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use context_kernel::Content;
use serde_json::{Value, json};
use xtask::{Kernel, Process, output_of, root, wrangler};

use crate::keeping::{SECRET_ID, SECTIONS, lines, notes};
use crate::terminal::Terminal;
use crate::workdir::{BINARY, Ran, Workdir};

struct Owner {
    workdir: Workdir,
    kernel: Kernel,
}

impl Owner {
    fn place(&self) -> String {
        let config = root().join("wrangler.toml");
        let (config, state) = (config.display(), self.kernel.state.display());
        format!("--local --config={config} --persist-to={state}")
    }

    fn run(&self, words: &str) -> Ran {
        self.workdir.run(&Vec::from_iter(words.split(' ')))
    }

    fn local(&self, words: &str) -> Ran {
        self.run(&format!("{words} {}", self.place()))
    }

    fn wrangler(&self, words: &str) -> String {
        let mut command = wrangler().unwrap();
        let words = format!("kv {words} --binding=CONTEXT_KV {}", self.place());
        output_of(command.args(words.split(' '))).unwrap()
    }

    fn journal(&self) -> Vec<Value> {
        let listed = self.run("promote --json --include-harness").exits(0).stdout;
        let mut notes: Vec<Value> = serde_json::from_str(&listed).unwrap();
        for note in &mut notes {
            note.as_object_mut().unwrap().remove("reviewed");
        }
        notes
    }
}

#[test]
fn nothing_is_lost_on_the_way_out_and_back() {
    let kernel = Kernel::builder().unseeded().start().unwrap();
    let workdir = Workdir::with(&SECTIONS);
    workdir.write(".context-kernel/dev/url", &kernel.url);
    workdir.write(".context-kernel/dev/read-token", &kernel.read_token);
    workdir.write(".context-kernel/dev/write-token", &kernel.write_token);
    let owner = Owner { workdir, kernel };
    owner.local("push").exits(0).never_says("Saved");
    owner
        .workdir
        .write("first/journal.jsonl", lines(&notes()[..3]));
    owner.local("restore first").exits(0).says(&["3 notes"]);

    owner.run("pull --out backup").exits(0);
    an_emptied_namespace_is_filled_again(&owner);
    forget_deletes_what_it_is_told_to(&owner);
    a_new_laptop_asks_and_keeps_a_copy(&owner);
    a_locked_local_kv_is_explained(&owner);
}

fn an_emptied_namespace_is_filled_again(owner: &Owner) {
    owner.workdir.write("keys.json", owner.wrangler("key list"));
    let keys = owner.workdir.path("keys.json");
    owner.wrangler(&format!("bulk delete {} --force", keys.display()));
    owner.run("status").exits(3);
    assert!(owner.journal().is_empty());

    owner.local("push --content backup/content").exits(0);
    // This compares each section's hash, and that of the whole, with the original files.
    owner.run("status").exits(0);
    assert!(owner.journal().is_empty());
    owner.local("restore backup").exits(0).says(&["3 notes"]);
    assert_eq!(owner.journal(), notes()[..3]);

    let mut edited = notes();
    edited[0]["note"] = "Not what KV has.".into();
    let as_saved = format!("\u{FEFF}{}\r\n", lines(&edited).replace('\n', "\r\n\r\n"));
    owner.workdir.write("edited.jsonl", as_saved);
    owner
        .local("restore edited.jsonl")
        .exits(0)
        .says(&["1 note ", "already had 3"]);
    assert_eq!(owner.journal(), notes());
}

fn forget_deletes_what_it_is_told_to(owner: &Owner) {
    owner
        .local(&format!("forget {SECRET_ID}"))
        .exits(1)
        .says(&["--yes"]);
    owner
        .local("forget index --yes")
        .exits(2)
        .says(&["not a note's id"]);
    let mistyped = SECRET_ID.replace('K', "M");
    let both = owner.local(&format!("forget {SECRET_ID} {mistyped} --yes"));
    both.exits(1).says(&["nothing was deleted", &mistyped]);
    assert_eq!(owner.journal(), notes());

    let terminal = Terminal::open(&owner.workdir);
    let id = SECRET_ID.to_lowercase();
    let forget = format!("'{BINARY}' forget {id} --harness {}\n", owner.place());
    let screen = terminal.answer(&forget, "Delete 2 notes from the local KV");
    assert!(screen.contains("A pasted secret."), "{screen}");
    terminal.answer("y\n", "Deleted 2 notes");
    let kept = [0, 3].map(|at| notes()[at].clone());
    assert_eq!(owner.journal(), kept);
    let index: Value = owner.wrangler("key get journal:index").parse().unwrap();
    assert_eq!(index, json!(kept.map(|note| note["id"].clone())));
}

fn a_new_laptop_asks_and_keeps_a_copy(owner: &Owner) {
    let workdir = &owner.workdir;
    workdir.write("laptop/work.md", "New.");
    workdir.write("laptop/renamed.md", SECTIONS[2].1);
    let terminal = Terminal::open(workdir);
    let push = format!("'{BINARY}' push --content laptop {}\n", owner.place());
    terminal.answer(&push, "go on? [y/N]");
    terminal.answer("\n", "nothing was published");
    owner.run("status").exits(0);
    assert!(!workdir.path(".context-kernel/replaced").exists());

    let scripted = owner.local("push --content laptop").exits(0);
    let scripted = scripted.says(&[
        "removes most",
        "Saved the published text of résumé, work in",
    ]);
    let line = scripted.stdout.lines().find(|it| it.starts_with("Saved"));
    let folder = workdir.path(line.unwrap().rsplit(' ').next().unwrap());
    assert_eq!(
        fs::metadata(&folder).unwrap().permissions().mode() & 0o077,
        0
    );
    let saved = Content::read(&folder).unwrap().sections;
    let saved: Vec<_> = saved.iter().map(|it| it.text.as_bytes()).collect();
    assert_eq!(saved, [SECTIONS[1].1, SECTIONS[3].1]);
}

fn a_locked_local_kv_is_explained(owner: &Owner) {
    const LOCK_ALL: &str = r#"
        const held = fs.globSync(`${process.argv[1]}/**/*.sqlite`).map((file) => new (require("node:sqlite").DatabaseSync)(file));
        for (const database of held) database.exec("BEGIN EXCLUSIVE");
        console.log("locked");
        setInterval(() => held, 1000);"#;
    let mut holder = Process::spawn(
        owner
            .workdir
            .command("node")
            .args(["-e", LOCK_ALL])
            .arg(&owner.kernel.state),
    )
    .unwrap();
    holder.wait_for_text("locked").unwrap();
    let ran = owner.local("push").exits(1);
    ran.says(&["keeps the local KV locked"])
        .never_says("SQLITE");
}
