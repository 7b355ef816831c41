//! The last step of `./just test`, with a stand-in for `cargo test`.

use std::env;
use std::process::Command;

/// The exit code, standard output and standard error.
fn run_with_failing(flags: &str) -> (Option<i32>, String, String) {
    let folder = xtask::root().join("xtask/tests/recipes/stand-in");
    let path = format!("{}:{}", folder.display(), env::var("PATH").unwrap());
    let mut xtask = Command::new(env!("CARGO_BIN_EXE_xtask"));
    xtask.arg("test").env("PATH", path);
    xtask.envs([("REAL_CARGO", env!("CARGO")), ("FAILING", flags)]);
    let output = xtask.output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
    (output.status.code(), stdout, stderr)
}

#[test]
fn a_failure_fails_the_recipe_and_is_named_and_the_other_tests_still_run() {
    assert_eq!(run_with_failing("--no-such-flag").0, Some(0));

    let (code, stdout, stderr) = run_with_failing("--test e2e");
    assert_eq!(code, Some(1));
    let summary = "did not pass:\n  cargo test --workspace --test e2e\n";
    assert!(stderr.ends_with(summary), "{stderr}");
    for flags in ["--test e2e", "--test recipes", "--lib --bins", "--doc"] {
        let line = format!("--no-fail-fast {flags}\n");
        assert_eq!(stdout.matches(&line).count(), 1, "{stdout}");
    }
}

#[test]
fn no_test_is_run_if_the_build_fails() {
    let (code, stdout, _) = run_with_failing("--no-run");
    assert_eq!((code, stdout.matches("ran ").count()), (Some(1), 1));
}
