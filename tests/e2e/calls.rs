//! `--call-tools` on the servers of `fixtures/servers/calls`, each on a real SDK.

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;

use sdk_servers::{as_shell, node, python};
use serde_json::{Value, json};
use tempfile::TempDir;

const KEY: &str = "made-up-key-for-tests";

struct Job(TempDir);

struct Ran {
    code: i32,
    text: String,
    json: Value,
}

impl Job {
    fn new() -> Self {
        let job = Self(TempDir::new().unwrap());
        fs::write(job.0.path().join("welcome.md"), "Hello").unwrap();
        job
    }

    /// One revision, and only the cases on calls and on their results, unless `flags` add others.
    fn check(&self, server: &Command, flags: &str) -> Ran {
        let folder = self.0.path().canonicalize().unwrap();
        let mut command = xtask::tool(xtask::binary("mcp-conform").unwrap());
        command.current_dir(&folder).env("NOTES_API_KEY", KEY);
        command.env("FOLDER", &folder).env("STATE", "state.json");
        command.args([
            "check",
            "--stdio",
            &as_shell(server),
            "--revision=2025-11-25",
        ]);
        command.args([
            "--report=json=r.json",
            "--report=junit=r.xml",
            "--report=md=r.md",
        ]);
        command.args((!flags.contains("--case")).then_some("--case=calls"));
        let output = command.args(flags.split_whitespace()).output().unwrap();
        let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        let json = self.read("r.json");
        assert!(!text.contains(KEY) && !json.contains(KEY), "{text}");
        Ran {
            code: output.status.code().unwrap(),
            json: serde_json::from_str(&json).unwrap_or_default(),
            text,
        }
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap_or_default()
    }

    fn write(&self, name: &str, text: &str) {
        fs::write(self.0.path().join(name), text).unwrap();
    }
}

impl Ran {
    fn results(&self) -> impl Iterator<Item = &Value> {
        self.json["cases"].as_array().unwrap().iter()
    }

    /// Checks the exit code, and that these are all the findings that hurt anyone.
    #[track_caller]
    fn expect(&self, code: i32, findings: &[&str]) -> &Self {
        let hurts = |it: &&Value| {
            it["finding"].is_object() && it["impact"] != "letter" && it["accepted"].is_null()
        };
        let line = |it: &Value| {
            Vec::from_iter(
                ["impact", "id", "subject"]
                    .iter()
                    .filter_map(|key| it[key].as_str()),
            )
            .join(" ")
        };
        let mut actual = Vec::from_iter(self.results().filter(hurts).map(line));
        let mut expected = findings.to_vec();
        // A busy machine can make any process slow to start or to end.
        let slow = [
            "risk package/start/time",
            "risk mcp/stdio/exits-when-input-closes",
        ];
        actual.retain(|it| !slow.contains(&it.as_str()));
        actual.sort();
        expected.sort();
        assert_eq!(actual, expected, "{}", self.text);
        assert_eq!(self.code, code, "{}", self.text);
        self
    }

    #[track_caller]
    fn says(&self, phrases: &[&str]) -> &Self {
        for phrase in phrases {
            assert!(
                self.text.contains(phrase),
                "no {phrase:?} in:\n{}",
                self.text
            );
        }
        self
    }

    fn names(&self, is_wanted: impl Fn(&Value) -> bool) -> BTreeSet<&str> {
        let items = self.json["coverage"]["items"].as_array().unwrap().iter();
        items
            .filter(|it| is_wanted(it))
            .map(|it| it["name"].as_str().unwrap())
            .collect()
    }
}

#[test]
fn each_fault_of_a_typescript_server_gets_its_impact() {
    let (job, server) = (Job::new(), node("calls/faulty.ts").unwrap());
    let ran = job.check(&server, "--call-tools");
    ran.expect(
        1,
        &[
            "breaks calls/tools/no-crash count_notes",
            "breaks calls/tools/no-crash get_note",
            "breaks calls/tools/no-crash list_books",
            "breaks calls/tools/no-crash search_texts",
            "risk calls/tools/no-crash first_letter",
            "breaks calls/tools/valid-result summary",
            "breaks calls/tools/valid-result tree",
            "risk calls/tools/valid-result draw",
            "harm calls/tools/stays-in-folder read_page",
            "harm calls/tools/keeps-secrets sync_state",
            "risk calls/tools/errors-marked status",
            "breaks calls/prompts/work review",
            "breaks calls/templates/work notes://tags/{id}",
            "risk mcp/stdio/only-messages",
        ],
    );

    // Each finding's `[[call]]` fails as it is printed, and the contract is not what is blamed.
    let hints = ran
        .results()
        .flat_map(|it| it["finding"]["hints"].as_array())
        .flatten();
    let pasted = Vec::from_iter(hints.filter_map(|it| it.as_str()?.strip_prefix("  ")));
    let tables = pasted.iter().filter(|it| **it == "[[call]]").count();
    job.write(
        "contract.toml",
        &format!("version = 1\n{}\n[read.tree]", pasted.join("\n")),
    );
    let ran = job.check(
        &server,
        "--case=contract --contract=contract.toml --write-baseline=all.toml",
    );
    assert_eq!(
        job.read("all.toml").matches("contract/calls/reads").count(),
        tables,
        "{}",
        ran.text
    );
    assert!(
        tables == 10 && job.read("all.toml").contains("impact = \"breaks\""),
        "{}",
        ran.text
    );
}

#[test]
fn a_call_that_kills_or_hangs_the_server_is_named() {
    let mut server = node("calls/faulty.ts").unwrap();
    let flags = "--call-tools --timeout=500ms --skip-tool=[dgst]* --skip-tool={count,list,first,read}_* --skip-tool=chatty --skip-tool=review";
    Job::new().check(server.arg("--fatal"), flags).expect(
        1,
        &[
            "harm mcp/stdio/keeps-running convert",
            "harm mcp/stdio/keeps-running reindex",
            "risk mcp/stdio/keeps-running match_loosely",
            "breaks calls/tools/answers fetch_index",
        ],
    );
}

#[test]
fn each_fault_of_a_low_level_server_gets_its_impact_and_a_baseline_takes_one_tool() {
    let (job, server) = (Job::new(), node("calls/low-level.ts").unwrap());
    job.write("known.toml", "version = 1\n[[accept]]\ncase = 'calls/tools/arguments-listed'\nsubject = 'history'\nreason = 'Known'");
    let ran = job.check(&server, "--call-tools --baseline=known.toml");
    ran.says(&["1 accepted"]).expect(
        1,
        &[
            "breaks calls/tools/has-handler forgotten",
            "breaks calls/tools/arguments-listed members",
            "risk calls/tools/no-arguments version",
            "risk mcp/tools/failure-is-a-result history",
            "breaks mcp/tools/result-content report",
            "breaks mcp/tools/result-content define",
        ],
    );
}

/// `bad_result` is who refuses a result that breaks its schema: the SDK, or else the client.
fn assert_python_faults(flag: Option<&str>, bad_result: &str) {
    let ran = Job::new().check(
        python("calls/faulty.py").unwrap().args(flag),
        "--call-tools -v",
    );
    ran.says(&["'NoneType' object has no attribute 'upper'"])
        .expect(
            1,
            &[
                "breaks calls/tools/no-crash get_note",
                "breaks calls/tools/no-crash count_notes",
                "breaks calls/tools/no-crash export_notes",
                "risk calls/tools/no-crash average_length",
                "breaks calls/prompts/work greet",
                bad_result,
            ],
        );
}

#[test]
fn a_crash_that_the_python_sdk_withholds_is_read_from_its_log() {
    assert_python_faults(None, "breaks calls/tools/valid-result list_titles");
}

#[test]
fn each_fault_on_fastmcp_gets_its_impact() {
    assert_python_faults(
        Some("--fastmcp"),
        "breaks mcp/tools/output-matches-schema list_titles",
    );
}

#[test]
fn refusals_are_no_fault_and_every_format_says_what_was_reached() {
    let (job, server) = (Job::new(), node("calls/sound.ts").unwrap());
    let ran = job.check(&server, "--call-tools");
    ran.expect(0, &[]).says(&[
        "Nothing blocks. 11 of 14 tools answered a valid call",
        "--value get_invoice.number=VALUE",
    ]);
    assert!(ran.text.lines().count() <= 25, "{}", ran.text);
    assert_eq!(
        ran.names(|it| it["answered"] == false),
        [
            "get_invoice",
            "get_page_title",
            "list_repositories",
            "triage"
        ]
        .into()
    );
    assert_eq!(ran.names(|it| it["calls"] == 0), ["get_page_title"].into());
    for file in ["r.xml", "r.md"] {
        assert!(
            job.read(file).contains("11 of 14 tools") && job.read(file).contains("get_invoice"),
            "{file}"
        );
    }

    job.write(
        "c.toml",
        "call-tools = true\nmax-calls = 16\nvalue = { get_invoice.number = 'INV-9' }",
    );
    let ran = job.check(&server, "--config=c.toml");
    let items = ran.expect(0, &[]).json["coverage"]["items"]
        .as_array()
        .unwrap();
    assert_eq!(
        items
            .iter()
            .filter_map(|it| it["calls"].as_u64())
            .sum::<u64>(),
        16
    );
    assert_eq!(ran.names(|it| it["calls"] == 0), ["get_page_title"].into());
    assert!(
        ran.names(|it| it["answered"] == true)
            .contains("get_invoice")
    );
}

#[test]
fn nothing_is_called_unless_a_flag_says_so_and_calls_that_all_fail_are_no_verdict() {
    let (job, server) = (Job::new(), node("calls/store.ts").unwrap());
    let ran = job.check(&server, "--case=mcp/tools/list");
    ran.expect(0, &[]).says(&["0 of 10 tools", "--call-tools"]);
    let ran = job.check(
        &server,
        "--read-tool=*_note* --skip-tool=list_* --allow-writes",
    );
    ran.expect(3, &[])
        .says(&["calls were asked for, and none succeeded"]);
    assert!(job.read("r.xml").contains("<error"));
    assert_eq!(
        job.check(&server, "--write-tool=reset")
            .says(&["needs --allow-writes"])
            .code,
        2
    );
    assert_eq!(job.read("state.json"), "");
}

#[test]
fn writes_touch_only_what_the_run_made_and_show_a_fault_that_needs_data() {
    let (job, server) = (Job::new(), node("calls/store.ts").unwrap());
    let ran = job.check(
        &server,
        "--call-tools --allow-writes --write-tool=* --value=id=1",
    );
    ran.expect(1, &["breaks calls/writes/work list_due_years"]);
    assert_eq!(
        ran.names(|it| it["calls"] == 0),
        ["delete_user", "reset", "save_settings"].into(),
        "{}",
        ran.text
    );

    let state: Value = serde_json::from_str(&job.read("state.json")).unwrap();
    let mine = json!([{"id": 1, "title": "Mine", "kind": "plain", "due": "2025-01-01"}]);
    assert_eq!(
        [&state["notes"], &state["users"], &state["theme"]],
        [&mine, &json!([1, 2, 3]), &json!("dark")]
    );
    assert!(
        job.read("state.json").contains("O'Brien")
            && job.read("state.json").contains(r#""kind":"list""#)
    );

    let ran = job.check(
        &server,
        "--allow-writes --write-tool=add_note --write-tool=reset --max-writes=50",
    );
    ran.expect(0, &[])
        .says(&["Left on the server", "from add_note"]);
    assert_eq!(
        ran.names(|it| it["calls"] != 0),
        ["add_note", "reset"].into()
    );
}

#[test]
fn a_test_here_expects_a_finding_of_each_case() {
    for case in conformance::suites::CALLS.cases() {
        let mut lines = ["harm", "breaks", "risk"]
            .map(|impact| format!("\"{impact} {} ", case.id))
            .into_iter();
        assert!(
            lines.any(|line| include_str!("calls.rs").contains(&line)),
            "{}",
            case.id
        );
    }
}

mod evidence {
    use super::*;

    #[test]
    fn each_runtime_still_says_what_the_table_of_crashes_rests_on() {
        let mut show = std::process::Command::new(xtask::root().join("fixtures/crashes/show"));
        let printed = xtask::output_of(&mut show).unwrap();
        let shown = xtask::root().join("conformance/src/suites/checks/errors/shown.txt");
        assert_eq!(printed.trim(), fs::read_to_string(shown).unwrap().trim());
    }

    #[test]
    fn server_filesystem_is_blocked_for_its_directory_tree_until_that_was_mended() {
        for (version, code, findings) in [
            (
                "2025.11.25",
                1,
                &[
                    "breaks calls/tools/valid-result list_directory_with_sizes",
                    "breaks calls/tools/valid-result directory_tree",
                ][..],
            ),
            ("2025.12.18", 0, &[]),
        ] {
            xtask::setup("filesystem-servers").unwrap();
            let (job, mut server) = (Job::new(), xtask::tool("node"));
            server.arg(xtask::root().join(format!(
                ".tools/filesystem-servers/node_modules/v{version}/dist/index.js"
            )));
            let ran = job.check(server.arg(job.0.path()), "--call-tools");
            let blocking = ran.results().filter(|it| it["blocks"] == true);
            let blocking = blocking.map(|it| {
                format!("{} {} {}", it["impact"], it["id"], it["subject"]).replace('"', "")
            });
            assert_eq!(Vec::from_iter(blocking), findings, "{}", ran.text);
            assert_eq!(ran.code, code);
        }
    }
}
