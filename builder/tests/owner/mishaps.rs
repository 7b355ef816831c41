//! A full disk, another build at the same time, and Ctrl-C.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::PermissionsExt;

use context_kernel::Artifacts;
use xtask::Process;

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
    workdir.write("artifacts/.staged-abc", "from an interrupted build");
    workdir.write("content/a.md", "new");
    let mut build = workdir.command(BINARY);
    let mut build = Process::spawn(build.arg("build")).unwrap();
    build.wait_for_text("Waiting for another build").unwrap();
    assert_eq!(read(), old);

    other_build.unlock().unwrap();
    build.wait_for_text("Built 1 section").unwrap();
    assert!(read()[0] != old[0] && read()[1] != old[1]);
    assert_eq!(folder.read_dir().unwrap().count(), 2);
}

#[test]
fn an_interrupted_push_leaves_no_copy_of_the_context_and_no_lock() {
    let workdir = Workdir::with(&[("a.md", b"hush")]);
    // A wrangler that gets Ctrl-C, as does the push, once it has read what it is to publish.
    let wrangler = r#"#!/bin/sh
        for last; do :; done
        grep -q hush "$last" && touch interrupted && kill -INT "$PPID""#;
    workdir.write("node_modules/.bin/wrangler", wrangler);
    let executable = Permissions::from_mode(0o755);
    fs::set_permissions(workdir.path("node_modules/.bin/wrangler"), executable).unwrap();
    fs::create_dir(workdir.path("tmp")).unwrap();

    for _ in 0..2 {
        let push = ["push", "--local", "--persist-to=state"];
        let ran = workdir.run_with(&push, &[("TMPDIR", "tmp")]);
        assert_eq!(ran.never_says("Waiting").code, None);
        fs::remove_file(workdir.path("interrupted")).unwrap();
        assert_eq!(workdir.path("tmp").read_dir().unwrap().count(), 0);
    }
}
