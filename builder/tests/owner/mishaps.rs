//! A full disk, another build at the same time, and a locked local KV.

use std::fs::File;
use std::process::Stdio;
use std::thread;
use std::time::Duration;

use context_kernel::Artifacts;
use xtask::{Process, root};

use crate::workdir::{BINARY, Workdir};

#[test]
#[cfg(target_os = "linux")]
fn full_output_is_an_error_and_not_a_panic() {
    let workdir = Workdir::with(&[("a.md", b"<!-- a warning -->")]);
    let full = || File::create("/dev/full").unwrap();
    for words in [
        "build",
        "completions bash",
        "connect cursor https://a.example",
    ] {
        let mut command = workdir.command(BINARY);
        let output = command
            .args(words.split(' '))
            .stdout(full())
            .output()
            .unwrap();
        let said = String::from_utf8(output.stderr).unwrap();
        assert_eq!(output.status.code(), Some(1), "{said}");
        assert!(said.contains("output could not be written"), "{said}");
        assert_eq!(command.stderr(full()).status().unwrap().code(), Some(1));
    }
    Artifacts::read(&workdir.path("artifacts")).unwrap();
}

#[test]
fn a_build_waits_while_another_is_naming_its_files() {
    let workdir = Workdir::with(&[("a.md", b"old")]);
    workdir.run(&["build"]).exits(0);
    let read = || ["kv-bulk.json", "meta.json"].map(|it| workdir.read(&format!("artifacts/{it}")));
    let old = read();

    let folder = workdir.path("artifacts");
    let other_build = File::open(&folder).unwrap();
    other_build.lock().unwrap();
    workdir.write("content/a.md", "new");
    let mut build = workdir.command(BINARY);
    let mut build = build.arg("build").stdout(Stdio::null()).spawn().unwrap();
    // Both of its files are staged, and it has had time to go on.
    while folder.read_dir().unwrap().count() < 4 && build.try_wait().unwrap().is_none() {
        thread::sleep(Duration::from_millis(10));
    }
    thread::sleep(Duration::from_millis(300));
    assert_eq!(read(), old);

    other_build.unlock().unwrap();
    assert!(build.wait().unwrap().success());
    assert!(read()[0] != old[0] && read()[1] != old[1]);
}

#[test]
fn a_locked_local_kv_is_explained() {
    const LOCK_ALL: &str = r#"
        const held = fs.globSync("state/**/*.sqlite").map((file) => new (require("node:sqlite").DatabaseSync)(file));
        for (const database of held) database.exec("BEGIN EXCLUSIVE");
        console.log("locked");
        setInterval(() => held, 1000);"#;
    xtask::setup("node").unwrap();
    let workdir = Workdir::with(&[("a.md", b"a")]);
    let config = format!("--config={}", root().join("wrangler.toml").display());
    let push = ["push", "--local", &config, "--persist-to=state"];
    workdir.run(&push).exits(0);

    let mut holder = Process::spawn(workdir.command("node").args(["-e", LOCK_ALL])).unwrap();
    holder.wait_for_text("locked").unwrap();
    let ran = workdir.run(&push).exits(1);
    ran.says(&["keeps the local KV locked"])
        .never_says("SQLITE");
}
