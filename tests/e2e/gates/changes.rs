//! `snapshot` and `diff`, on live servers.

use mutants::{Answer, Call, Layer, READ_TOKEN};
use serde_json::{Value, json};

use super::{Job, Ran};

fn edit_tools(call: &Call, answer: &mut Answer, edit: impl FnOnce(&mut Vec<Value>)) {
    if call.is("tools/list") {
        answer.edit_result(|result| edit(result["tools"].as_array_mut().unwrap()));
    }
}

fn cursor(call: &Call) -> Option<usize> {
    call.json()["params"]["cursor"].as_str()?.parse().ok()
}

/// Serves the tools backwards, one to a page.
const PAGED: Layer = Layer::Around(|call, next| {
    Box::pin(async move {
        let (page, mut whole) = (cursor(&call).unwrap_or(0), call.clone());
        if call.is("tools/list") {
            whole.edit(|message| drop(message["params"].as_object_mut().unwrap().remove("cursor")));
        }
        let mut answer = next.run(whole).await;
        let mut has_more = false;
        edit_tools(&call, &mut answer, |tools| {
            has_more = page + 1 < tools.len();
            *tools = vec![tools[tools.len() - 1 - page].clone()];
        });
        if has_more {
            answer.edit_result(|result| result["nextCursor"] = (page + 1).to_string().into());
        }
        answer
    })
});

fn snapshot(job: &Job, url: &str, flags: &[&str]) -> Ran {
    job.conform(&[&["snapshot", url, "--timeout=60s"], flags].concat())
}

#[test]
fn a_snapshot_covers_both_tokens_in_a_stable_order_and_calls_nothing() {
    let job = Job::new();
    let only_lists =
        Layer::Before(|call| assert!(!call.is("tools/call") && !call.is("resources/read")));
    let (plain, paged) = (job.serve(&[only_lists]), job.serve(&[PAGED]));
    snapshot(&job, &plain.url, &["-o", "api/saved.json"]).expect(0, &["for the write token"]);
    assert_eq!(
        snapshot(&job, &paged.url, &[]).expect(0, &[]).stdout,
        job.read("api/saved.json")
    );

    let saved: Value = serde_json::from_str(&job.read("api/saved.json")).unwrap();
    assert!(saved["write"]["tools"]["context_kernel_append_journal"]["inputSchema"].is_object());
    assert!(saved["read"]["resources"]["context-kernel://sections/goals"].is_object());
    assert_eq!(saved["write"]["resources"], json!({}));
    assert!(!job.read("api/saved.json").contains(mutants::CANARY));
}

#[test]
fn a_token_that_the_server_repeats_is_not_saved() {
    let job = Job::new();
    let server = job.serve(&[Layer::After(|call, answer| {
        edit_tools(call, answer, |tools| {
            tools[0]["description"] = format!("See /docs?key={READ_TOKEN}").into()
        });
    })]);
    snapshot(&job, &server.url, &[]).expect(0, &["key=[secret]"]);
}

#[test]
fn a_partial_listing_is_never_saved() {
    fn on_page_two(call: &Call, answer: &mut Answer, other: Answer) {
        if cursor(call).is_some() {
            *answer = other;
        }
    }
    type Fault = fn(&Call, &mut Answer);
    let faults: [(Fault, &str); 6] = [
        (
            |call, answer| on_page_two(call, answer, Answer::new(500)),
            "500",
        ),
        (
            |call, answer| on_page_two(call, answer, Answer::new(403)),
            "may not call",
        ),
        (
            |_, answer| answer.edit_result(|result| result["nextCursor"] = "1".into()),
            "repeats an earlier cursor",
        ),
        (
            |_, answer| answer.edit_result(|result| result["nextCursor"] = 1.into()),
            "not a string",
        ),
        (
            |call, answer| edit_tools(call, answer, |tools| tools[0]["name"] = "same".into()),
            "two different items",
        ),
        (
            |call, answer| edit_tools(call, answer, |tools| tools.push(7.into())),
            "has no `name`",
        ),
    ];
    let job = Job::new();
    job.write("saved.json", "the last good one");
    for (fault, reason) in faults {
        let server = job.serve(&[Layer::After(fault), PAGED]);
        snapshot(&job, &server.url, &["-o", "saved.json"])
            .expect(3, &["tools/list gave no whole listing", reason]);
        assert_eq!(job.read("saved.json"), "the last good one");
    }
    assert_eq!(job.folder.path().read_dir().unwrap().count(), 1);
}

#[test]
fn diff_gates_on_files_and_urls_alike() {
    let job = Job::new();
    let old = job.serve(&[]);
    let new = job.serve(&[Layer::After(|call, answer| {
        edit_tools(call, answer, |tools| {
            for tool in tools
                .iter_mut()
                .filter(|tool| tool["name"] == "context_kernel_append_journal")
            {
                tool["inputSchema"]["properties"]["note"]["maxLength"] = 5.into();
            }
        });
    })]);
    snapshot(&job, &old.url, &["-o", "old.json"]).expect(0, &[]);
    // As PowerShell's `>` would save it.
    let text = format!(
        "\u{feff}{}",
        snapshot(&job, &new.url, &[]).stdout.replace('\n', "\r\n")
    );
    job.write(
        "new.json",
        text.encode_utf16()
            .flat_map(u16::to_le_bytes)
            .collect::<Vec<_>>(),
    );

    let diff = |arguments: &[&str]| job.conform(&[&["diff", "--timeout=60s"], arguments].concat());
    for pair in [
        ["old.json", "new.json"],
        ["old.json", &new.url],
        [&old.url, &new.url],
    ] {
        diff(&pair).expect(
            1,
            &[
                "tool context_kernel_append_journal\n    input.note: maxLength",
                "\n1 breaking\n",
            ],
        );
    }
    diff(&["old.json", &old.url]).expect(0, &["no changes"]);
    diff(&[&new.url, "old.json"]).expect(0, &["1 compatible"]);
    diff(&["old.json", "new.json", "--ignore", "tool *_journal"]).expect(0, &["1 ignored"]);
    let json: Value =
        serde_json::from_str(&diff(&["old.json", "new.json", "--format=json"]).stdout).unwrap();
    assert_eq!(
        [&json["changes"][0]["impact"], &json["changes"][0]["at"]],
        ["breaking", "input.note"]
    );

    let mut one_token = job.command(&["diff", "old.json", &old.url, "--timeout=60s"]);
    Ran::of(one_token.env_remove("MCP_WRITE_TOKEN")).expect(1, &["Set MCP_WRITE_TOKEN"]);
    diff(&["old.json", &super::FreeAddress::new().url]).expect(3, &["cannot read NEW"]);
}

#[test]
fn the_schemas_of_real_sdks_are_read_and_compared() {
    let job = Job::new();
    let mut files = Vec::new();
    for name in [
        "typescript-v2-sessions-json",
        "python-sessions-sse",
        "rmcp-stateless-json",
    ] {
        let sdk = sdk_servers::SERVERS
            .iter()
            .find(|sdk| sdk.name == name)
            .unwrap();
        let server = sdk.start().unwrap();
        snapshot(&job, &server.url("/mcp"), &["-o", name]).expect(0, &["tools 2"]);
        job.conform(&["diff", name, &server.url("/mcp"), "--timeout=60s"])
            .expect(0, &["no changes"]);
        files.push(name);
    }
    // zod, pydantic and schemars each spell the one argument of `greet` in their own way.
    for pair in files.windows(2) {
        let report: Value = serde_json::from_str(
            &job.conform(&["diff", pair[0], pair[1], "--format=json"])
                .stdout,
        )
        .unwrap();
        for change in report["changes"].as_array().unwrap() {
            let is_input = change["subject"] == "tool greet"
                && change["at"].as_str().unwrap().starts_with("input");
            assert!(!is_input || change["impact"] == "compatible", "{change}");
        }
    }
}
