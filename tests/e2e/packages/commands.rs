//! Sound packages, what is not the package's fault, and each command that takes one.

use std::fs;
use std::process::Stdio;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process, test_kill_process};
use xtask::output_of;

use super::Language::{Npm, Python};
use super::{Author, Ran};

const MAIN: &str = "src/notes/main.py";
const QUICK: [&str; 2] = ["--suite=package", "--revision=2025-11-25"];

impl Author {
    fn check_the_start(&self, flags: &[&str]) -> Ran {
        self.check(&[&QUICK, flags].concat())
    }
}

#[test]
fn a_sound_project_passes_every_suite() {
    for language in [Npm, Python] {
        let ran = Author::new(language).check(&["--package", "."]);
        let ran = ran.expect(0, &["package: . (notes-mcp 1.0.0)", "Installing ."]);
        let passed = |prefix: &str| {
            let cases = ran.cases().filter(|it| it["outcome"] == "pass");
            cases
                .filter(|it| it["id"].as_str().unwrap().starts_with(prefix))
                .count()
        };
        assert_eq!(
            passed("package/"),
            conformance::suites::PACKAGE.cases().count()
        );
        assert!(passed("mcp/") > 10);
    }
}

#[test]
fn it_starts_as_under_a_client_with_its_arguments_and_what_is_passed() {
    let author = Author::new(Python);
    let record = "    import json, os, sys\n    seen = [sys.argv[2:], dict(os.environ), os.listdir(), os.listdir(Path.home())]\n    Path(sys.argv[1]).write_text(json.dumps(seen))\n    schema =";
    author.edit(&[(MAIN, "    schema =", record)]);
    let file = author.path("seen");
    let mut harness = author.harness(&["snapshot", "--package=.", "--env=PASSED", "--"]);
    harness.arg(&file).args(["--bin", "a b", "$HOME"]);
    Ran::of(harness.envs([("PASSED", "yes"), ("KEPT", "no")])).expect(0, &["\"schema\""]);
    let seen: serde_json::Value = serde_json::from_slice(&fs::read(file).unwrap()).unwrap();
    assert_eq!(seen[0], serde_json::json!(["--bin", "a b", "$HOME"]));
    let names = seen[1]
        .as_object()
        .unwrap()
        .keys()
        .filter(|it| !it.starts_with("LC_"));
    assert_eq!(Vec::from_iter(names), ["HOME", "PASSED", "PATH"]);
    assert!(!seen[1]["PATH"].as_str().unwrap().contains("node_modules"));
    assert!(seen[2].as_array().unwrap().is_empty() && seen[3].as_array().unwrap().is_empty());
}

#[test]
fn what_the_server_asks_for_is_no_fault_and_has_a_cure() {
    let author = Author::new(Python);
    let needs = "    import os, socket, sys\n    os.environ[\"NOTES_KEY\"]\n    port = sys.argv[1]\n    socket.socket(socket.AF_UNIX).connect(port)\n    schema =";
    author.edit(&[(MAIN, "    schema =", needs)]);
    author
        .check_the_start(&["--package=."])
        .expect(3, &["pass --env NOTES_KEY"]);
    let with_a_key = |words: &[&str]| {
        let mut harness = author.harness(&[]);
        harness.env("NOTES_KEY", "made-up");
        Ran::checked(
            harness,
            &[&["--package=.", "--env=NOTES_KEY"], words].concat(),
        )
    };
    with_a_key(&[]).expect(3, &["Give its arguments after `--`"]);
    with_a_key(&["--", "./README.md"]).expect(3, &["absolute path"]);
    // Nothing listens on a socket that is only a file.
    let closed = author.path("closed");
    drop(std::os::unix::net::UnixListener::bind(&closed).unwrap());
    with_a_key(&["--", closed.to_str().unwrap()]).expect(3, &["cannot use a service"]);
}

#[test]
fn what_lies_with_the_checkout_or_the_machine_has_a_cure() {
    let author = Author::new(Npm);
    let check = |flags: &[&str]| author.check_the_start(flags);
    check(&["--package=nowhere"]).expect(2, &["is no file or folder"]);
    check(&["--package=.."]).expect(2, &["has no package.json or pyproject.toml"]);
    check(&["--stdio=true", "--", "word"]).expect(2, &["are for --package"]);
    check(&["--package=npm:nots-mcp"]).expect(3, &["npm finds no package at npm:nots-mcp"]);
    let changed = |name: &str, value: &str| {
        let mut harness = author.harness(&[]);
        harness.env(name, value);
        Ran::checked(harness, &["--package=npm:shout"])
    };
    changed("PATH", "").expect(3, &["It comes with Node.js"]);
    let nowhere = format!("http://127.0.0.1:{}", xtask::free_port().unwrap());
    changed("npm_config_registry", &nowhere).expect(3, &["could not reach the registry"]);

    author.edit(&[
        ("package.json", "\"index.js\"", "\"dist/index.js\""),
        (
            "package.json",
            "\"bin\"",
            "\"scripts\": { \"build\": \"tsc\" }, \"bin\"",
        ),
    ]);
    check(&["--package=."]).expect(3, &["never built", "Run `npm run build`"]);
    author.edit(&[(
        "package.json",
        "\"build\": \"tsc\"",
        "\"prepack\": \"echo No compiler; false\"",
    )]);
    check(&["--package=."]).expect(3, &["could not pack the project", "No compiler"]);
}

#[test]
fn a_file_a_config_file_and_a_choice_of_programs() {
    let author = Author::new(Python);
    let scripts = "a = \"notes.main:main\"\nb = \"notes.main:gone\"";
    author.edit(&[("pyproject.toml", "notes-mcp = \"notes.main:main\"", scripts)]);
    output_of(
        author
            .command("uv")
            .args(["build", "--wheel", "--out-dir=.."]),
    )
    .unwrap();
    let wheel = "--package=../notes_mcp-1.0.0-py3-none-any.whl";
    author
        .check_the_start(&[wheel])
        .expect(3, &["Choose one with --bin: a, b"]);
    author
        .check_the_start(&[wheel, "--bin=c"])
        .expect(3, &["has no command `c`"]);
    author
        .check_the_start(&[wheel, "--bin=b"])
        .expect(1, &["--bin b", "does not exist"]);

    let init = [
        "init",
        "--write-config",
        "--package=notes",
        "--bin=a",
        "--",
        "--verbose",
    ];
    Ran::of(author.harness(&init).current_dir(author.path(""))).expect(0, &["Wrote"]);
    let config = fs::read_to_string(author.path("mcp-conform.toml")).unwrap();
    assert!(config.contains("arg = [\"--verbose\"]"), "{config}");
    author
        .check_the_start(&["--config=../mcp-conform.toml"])
        .expect(0, &["package: ../notes"]);
}

#[test]
fn the_last_release_is_a_snapshot() {
    let author = Author::new(Python);
    author.publish("notes");
    let against =
        |last: &str| author.check(&["--package=.", "--case=snapshot", "--snapshot", last]);
    against("pypi:notes-mcp").expect(0, &[]);
    against("pypi:notes-mcp==0.9").expect(3, &["uv finds no package at pypi:notes-mcp==0.9"]);
    author.edit(&[("src/notes/serve.py", "\"schema\"", "\"layout\"")]);
    against("pypi:notes-mcp==1.0.0").expect(1, &["Breaking: tool schema"]);
    Ran::of(&mut author.harness(&["diff", "pypi:notes-mcp", "--package=."]))
        .expect(1, &["tool schema"]);
}

#[test]
fn a_published_release_is_the_newest_unless_one_is_named() {
    let author = Author::new(Npm);
    author.publish("notes");
    author.edit(&[
        ("package.json", "\"1.0.0", "\"1.1.0"),
        ("package.json", "^1.0.0", "*"),
    ]);
    author.publish("notes");
    author
        .check_the_start(&["--package=npm:notes-mcp@1.0.0"])
        .expect(0, &[]);
    let newest = author.check_the_start(&["--package=npm:notes-mcp"]);
    newest.expect(
        1,
        &[
            "(notes-mcp 1.1.0)",
            "`shout@*`, with no upper bound, and users get 2.0.0",
        ],
    );
}

#[test]
fn a_failed_start_is_in_every_report_and_a_baseline_never_makes_it_green() {
    let author = Author::new(Python);
    author.edit(&[(MAIN, "import shout", "import shout, gone")]);
    let reports = [
        "--report=junit=../junit.xml",
        "--report=markdown=../report.md",
    ];
    author
        .check(&[&["--package=.", "--case=mcp/tools"], &reports[..]].concat())
        .expect(1, &[]);
    for file in ["junit.xml", "report.md"] {
        let text = fs::read_to_string(author.path(file)).unwrap();
        assert!(
            text.contains("package/start/modules") && text.contains("brings `gone`"),
            "{text}"
        );
    }
    let baseline = "version = 1\n[[accept]]\ncase = 'package/start/modules'\nreason = 'Known.'\n";
    fs::write(author.path("known.toml"), baseline).unwrap();
    author
        .check(&["--package=.", "--baseline=../known.toml"])
        .expect(3, &["did not start"]);
    author
        .check(&["--package=.", "--exclude=package"])
        .expect(3, &["did not start"]);
    Ran::of(&mut author.harness(&["snapshot", "--package=."]))
        .expect(3, &["No module named 'gone'"]);
}

#[test]
fn server_json_is_held_to_the_registrys_rules_and_to_the_package() {
    const LONG: &str = "Keeps notes, and finds them again by their words, their tags or the day on which they were first written.";
    let author = Author::new(Python);
    author.edit(&[
        ("server.json", "Keeps notes.", LONG),
        ("server.json", "\"1.0.0\"", "\"^1.0.0\""),
        ("pyproject.toml", "1.0.0", "1.0.1"),
        ("README.md", "example/notes", "example/notes-old"),
    ]);
    let ran = author.check_the_start(&["--package=.", "--client=mcp-registry"]);
    let ran = ran.expect(1, &["1 to 100 characters", "^1.0.0", "notes-old", "1.0.1"]);
    assert_eq!(ran.findings().len(), 3);

    let author = Author::new(Npm);
    author.edit(&[
        ("package.json", "mcpName", "unused"),
        ("server.json", "notes-mcp", "notes"),
    ]);
    let ran = author
        .check_the_start(&["--package=."])
        .expect(0, &["`mcpName`", "`identifier`"]);
    assert_eq!(
        ran.findings(),
        ["package/registry/ownership", "package/registry/release"]
    );
}

#[test]
fn under_stdio_a_crash_blocks_and_a_mistyped_command_does_not() {
    let author = Author::new(Npm);
    let check = |command| {
        Ran::checked(
            author.harness(&[]),
            &[&QUICK[..], &["--stdio", command]].concat(),
        )
    };
    for (command, case) in [
        ("node index.js", "package/start/modules"),
        ("node -e null.notes", "package/start/no-crash"),
        ("kill -SEGV $$", "package/start/no-crash"),
        ("node serve.js", "package/start/serves"),
    ] {
        assert_eq!(check(command).expect(1, &[]).findings(), [case]);
    }
    for (command, cure) in [
        ("nod index.js", "Check the command"),
        ("node inde.js", "Check the command"),
        ("echo NOTES_KEY is required", "Set NOTES_KEY"),
        ("node -e 'process.env.NOTES_KEY.trim()'", "Set NOTES_KEY"),
    ] {
        check(command).expect(3, &[cure]);
    }
    let start = "import { serve } from './serve.js'; (await import('fs')).mkdirSync('logs', { recursive: true }); serve('');";
    author.edit(&[("index.js", "", start)]);
    assert_eq!(
        check("node index.js").expect(0, &[]).findings(),
        ["package/start/working-folder"]
    );
}

#[test]
fn a_listing_that_needs_a_database_is_no_fault() {
    let author = Author::new(Npm);
    author.edit(&[
        (
            "index.js",
            "",
            "import { serve } from './serve.js'; serve('');",
        ),
        ("serve.js", "{ tools: {} }", "{ resources: {} }"),
        ("serve.js", "-32601", "-32603"),
    ]);
    let flags = [
        "--stdio=node index.js",
        "--case=mcp/resources/list",
        "--revision=2025-11-25",
    ];
    Ran::checked(author.harness(&[]), &flags).expect(1, &[]);
    author.edit(&[(
        "serve.js",
        "Not found",
        "connect ECONNREFUSED 127.0.0.1:5432",
    )]);
    Ran::checked(author.harness(&[]), &flags).expect(3, &["needs a service"]);
}

#[test]
fn ctrl_c_leaves_nothing_behind() {
    // While it installs, and while the server runs and keeps writing in its home.
    let stall = "import os, time\nopen(os.environ['ID'], 'w').write(str(os.getpid()))\nwhile True: (Path.home() / 'a').mkdir(parents=True, exist_ok=True); time.sleep(0.01)";
    let script = "\"scripts\": { \"postinstall\": \"echo $$ >$ID; exec sleep 600\" }, \"bin\"";
    for (language, edit) in [
        (Npm, ("package.json", "\"bin\"", script)),
        (Python, (MAIN, "import shout", stall)),
    ] {
        let author = Author::new(language);
        author.edit(&[edit]);
        let before = author.files();
        let mut harness = author.harness(&["check", "--package=.", "--env=ID"]);
        let mut harness = harness
            .env("ID", author.path("id"))
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let deadline = Instant::now() + Duration::from_secs(120);
        let id = loop {
            let text = fs::read_to_string(author.path("id")).unwrap_or_default();
            match text.trim().parse() {
                Ok(id) => break id,
                Err(_) => assert!(Instant::now() < deadline, "it never got that far"),
            }
            std::thread::sleep(Duration::from_millis(25));
        };
        kill_process(Pid::from_child(&harness), Signal::INT).unwrap();
        assert_eq!(harness.wait().unwrap().code(), Some(130));
        assert_eq!(author.files(), before);
        assert!(test_kill_process(Pid::from_raw(id).unwrap()).is_err());
    }
}
