//! The table of clients' limits: its page, and what a report makes of it.

use std::fmt::Write;
use std::{env, fs};

use conformance::suites::MCP;
use conformance::{Client, Consequence, Evidence, Feature, Policy, Report, Revision, StatedBy};
use mutants::Layer;
use serde_json::{Value, json};

use crate::proof;

const COMMAND: &str = "UPDATE_DOCS=1 cargo nextest run --workspace --test mutants client_limits";

/// The program that the tests of real clients run.
fn pinned(client: Client) -> String {
    let (name, package) = match client {
        Client::ClaudeCode => ("Claude Code", "@anthropic-ai/claude-code"),
        Client::Codex => ("Codex", "@openai/codex"),
        Client::Gemini => ("Gemini CLI", "@google/gemini-cli"),
        other => panic!("no test runs {other}"),
    };
    let manifest = include_str!("../../fixtures/ai-clients/package.json");
    let manifest: Value = serde_json::from_str(manifest).unwrap();
    format!(
        "{name} {}",
        manifest["devDependencies"][package].as_str().unwrap()
    )
}

fn basis(limit: &Consequence) -> String {
    let seen = limit
        .seen_in
        .iter()
        .map(|it| format!("**Seen** in {}.", pinned(*it)));
    let mut parts = Vec::from_iter(seen);
    if let Evidence::Limit {
        url,
        date,
        stated_by,
    } = limit.evidence
    {
        let who = match stated_by {
            StatedBy::Vendor => "the vendor",
            StatedBy::User => "a user",
        };
        parts.push(format!("Source: [{who}]({url}), {date}."));
    }
    parts.join(" ")
}

#[test]
fn the_page_is_current() {
    let path = xtask::root().join("docs/harness/reference/client-limits.md");
    let (stored, start) = (
        fs::read_to_string(&path).unwrap(),
        format!("{COMMAND} -->\n"),
    );
    let mut page = format!("{}{start}", stored.split_once(&start).unwrap().0);
    page += "\n| Limit | Clients | What users see | Likely fix | Rests on | Case |\n|---|---|---|---|---|---|\n";
    for case in MCP.cases() {
        for it in case.requirement.consequences() {
            if matches!(it.evidence, Evidence::Limit { .. } | Evidence::Seen) {
                let clients = Vec::from_iter(it.clients.iter().map(|it| format!("`{it}`")));
                let (limit, clients, id) = (case.requirement.text, clients.join(", "), case.id);
                let (hurts, fix, basis) = (it.hurts, it.fix, basis(&it));
                writeln!(
                    page,
                    "| {limit} | {clients} | {hurts} | {fix} | {basis} | `{id}` |"
                )
                .unwrap();
            }
        }
    }
    if env::var_os("UPDATE_DOCS").is_some() {
        fs::write(path, page).unwrap();
    } else {
        assert!(
            page == stored,
            "docs/harness/reference/client-limits.md is stale. Run: {COMMAND}"
        );
    }
}

async fn check(layers: &[Layer], clients: &[Client]) -> Report {
    proof::judge_layers(layers, |config| {
        config.cases = vec!["mcp/limits".into(), "mcp/tools".into()];
        config.revisions = vec![Revision::V2025_11_25];
        (config.allow_writes, config.expect, config.policy) = (
            false,
            None,
            Policy::Check {
                strict: false,
                clients: clients.to_vec(),
            },
        );
    })
    .await
}

#[tokio::test]
async fn the_kernel_hits_no_limit_and_is_never_said_to_work() {
    let report = proof::judge_layers(&[], |config| {
        mutants::mcp::a_contract(config);
        config.cases = vec!["mcp/limits".into()];
        config.policy = Policy::Check {
            strict: true,
            clients: Vec::new(),
        };
    })
    .await;
    let text = report.to_text();
    assert_eq!(report.summary.pass, report.cases.len(), "{text}");
    assert!(
        text.contains("No known limit of a client is hit.") && text.contains("3 tools"),
        "{text}"
    );
}

#[tokio::test]
async fn a_limit_names_the_tool_and_the_place_and_blocks_only_for_its_clients() {
    let layers = [Layer::OnResult(Feature::Tools.method(), |result| {
        for tool in result["tools"].as_array_mut().unwrap().iter_mut().take(2) {
            tool["inputSchema"]["properties"]["ids"] =
                json!({"anyOf": [{"type": "string"}, {"type": "array"}]});
        }
    })];
    let report = check(&layers, &[Client::Gemini]).await;
    let text = report.to_text();
    assert_eq!(report.gate(), 0, "{text}");
    for line in [
        "context_kernel_get_context.inputSchema.properties.ids.anyOf[1]",
        "\n  openai: 2 tools refused or cut\n  vscode: 2 tools refused or cut\n",
    ] {
        assert!(text.contains(line), "{text}");
    }
    assert_eq!(check(&layers, &[Client::Openai]).await.gate(), 1);
}

#[tokio::test]
async fn a_credential_in_a_description_blocks_and_is_not_printed() {
    const PASSWORD: &str = "q7Zr2mKv9XwT4bNc";
    let layers = [Layer::OnItem(Feature::Tools, |tool| {
        let address = format!("db://app:{PASSWORD}@host");
        tool["description"] = json!(address);
        tool["inputSchema"]["properties"][address] = json!({"type": "string"});
    })];
    for (case, gate) in [("mcp/text", 1), ("mcp/limits/argument-names", 0)] {
        let report = proof::judge_layers(&layers, |config| {
            (config.cases, config.show_content) = (vec![case.into()], true);
            (config.allow_writes, config.expect) = (false, None);
            config.policy = Policy::Check {
                strict: false,
                clients: Vec::new(),
            };
        })
        .await;
        let json = serde_json::to_string(&report).unwrap();
        assert!(report.gate() == gate && report.summary.warn > 0, "{json}");
        assert!(!json.contains(PASSWORD), "{json}");
    }
}
