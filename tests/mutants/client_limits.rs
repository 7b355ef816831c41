//! The table of clients' limits: its page, and what a report makes of it.

use std::fmt::Write;
use std::{env, fs};

use conformance::suites::MCP;
use conformance::{Client, Evidence, Feature, Policy, Report, Revision, StatedBy};
use mutants::Layer;
use serde_json::json;

use crate::proof;

const COMMAND: &str = "UPDATE_DOCS=1 cargo nextest run --workspace --test mutants client_limits";

#[test]
fn the_page_is_current() {
    let path = xtask::root().join("docs/harness/reference/client-limits.md");
    let (stored, start) = (
        fs::read_to_string(&path).unwrap(),
        format!("{COMMAND} -->\n"),
    );
    let mut page = format!("{}{start}", stored.split_once(&start).unwrap().0);
    page += "\n| Limit | Clients | What users see | Source | Case |\n|---|---|---|---|---|\n";
    for case in MCP.cases() {
        for consequence in case.requirement.consequences() {
            let Evidence::Limit {
                url,
                date,
                stated_by,
            } = consequence.evidence
            else {
                continue;
            };
            let who = if stated_by == StatedBy::Vendor {
                "The vendor"
            } else {
                "A user"
            };
            let clients: Vec<_> = consequence
                .clients
                .iter()
                .map(|it| format!("`{it}`"))
                .collect();
            let (limit, clients, hurts) =
                (case.requirement.text, clients.join(", "), consequence.hurts);
            writeln!(
                page,
                "| {limit} | {clients} | {hurts} | [{who}]({url}), {date} | `{}` |",
                case.id
            )
            .unwrap();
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
