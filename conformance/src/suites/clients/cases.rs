//! One visit of each client, and what blocks in it.

use std::cmp::Reverse;
use std::collections::HashMap;

use serde_json::Value;

use super::stand_in::{all_text, plain};
use super::{compare, program};
use crate::engine::Target;
use crate::launch::LastOutput;
use crate::mcp::Feature::Tools;
use crate::model::{
    Change, ClientRun, Consequence, Impact, Outcome, Prerequisite, RealClient, Stop, ToolChange,
    expect, harm, skip_unless, worst,
};
use crate::suites::calls::{result_sizes, working_reads};

const MAX_CALLS: usize = 8;

const fn seen(hurts: &'static str, fix: &'static str) -> Consequence {
    Consequence {
        impact: Impact::Breaks,
        ..harm(hurts, fix).at_first_sight()
    }
}

cases! { Disturbs:
    "clients/connects" => each_client(connects),
        must "REAL-01": "The client connects, and offers its model the server's tools.",
        hurts(seen(
            "Users of this client get none of the tools.",
            "Fix the other findings first. Then add the server to the client by hand, and read its log.")),
        for_each_tool();
    "clients/tools-arrive" => each_client(tools_arrive),
        must "REAL-02": "Every tool reaches the client's model.",
        hurts(seen(
            "Users of this client cannot use the tool.",
            "Look for an invalid `inputSchema`, an unusual name of an argument, or a tool's name that is long or much like another.")),
        for_each_tool();
    "clients/results-arrive" => each_client(results_arrive),
        must "REAL-03": "The result of a call reaches the client's model whole.",
        hurts(seen(
            "The model works from a part of the result, or from none.",
            "Page or filter a large result, and put all that its text says in any `structuredContent` too.")),
        for_each_tool();
}

struct Visit {
    seen: ClientRun,
    output: LastOutput,
}

async fn each_client(target: &Target, check: fn(&Target, &Visit) -> Outcome) -> Outcome {
    let visit_all = async |target: &Target| {
        let mut visits = Vec::new();
        for client in &target.config().run_clients {
            visits.push((client.client().to_string(), visit(target, *client).await));
        }
        Ok(visits)
    };
    let mut outcomes = Vec::new();
    for (name, visit) in target.once_for_good(visit_all).await?.iter() {
        let judge = async |target: &Target| check(target, visit.as_ref().map_err(Stop::clone)?);
        outcomes.push(target.about(name, judge).await);
    }
    worst(outcomes)
}

/// Under MCP Apps, a tool may be for its view alone.
fn is_for_a_model(tool: &&Value) -> bool {
    let visibility = tool["_meta"]["ui"]["visibility"].as_array();
    visibility.is_none_or(|it| it.contains(&"model".into()))
}

fn name_of(tool: &Value) -> &str {
    tool["name"].as_str().unwrap_or_default()
}

async fn visit(target: &Target, client: RealClient) -> Outcome<Visit> {
    let not_run =
        |why: String| Stop::inconclusive(format!("{} could not be run: {why}", client.client()));
    let session = target.session().await?;
    let listing = session.list(Tools).await.prerequisite()?;
    let listed = Vec::from_iter(listing.items.iter().filter(is_for_a_model));
    if listed.is_empty() {
        return Err(not_run("the server lists no tool to look for".into()));
    }

    let (mut calls, mut results) = (Vec::new(), Vec::new());
    let sizes: HashMap<_, _> = result_sizes(target).await.into_iter().collect();
    let mut reads = working_reads(target).await;
    reads.sort_by_key(|call| Reverse(sizes.get(&call.tool).map(|it| it.bytes)));
    for (name, arguments) in reads.into_iter().map(|call| (call.tool, call.arguments)) {
        // Under a name that two tools come to share, the client might call the one that writes.
        let alike = listing.names().filter(|other| plain(other) == plain(&name));
        if alike.count() == 1 && calls.len() < MAX_CALLS {
            let answer = session.call_tool(&name, arguments.clone()).await;
            if let Ok(result) = answer.and_then(|it| it.success().cloned()) {
                calls.push((name, arguments));
                results.push(result);
            }
        }
    }

    let ran = program::run(&target.run, client, calls.clone()).await;
    let ran = ran.map_err(|error| not_run(error.to_string()))?;
    let received = &ran.received;
    // Codex ends before it asks its model if it cannot reach the server.
    let is_unreached = ran
        .output
        .0
        .iter()
        .any(|it| it.contains("required MCP servers failed"));
    if !is_unreached && (!ran.is_success || received.request.is_none()) {
        return Err(not_run(format!("it did not finish its turn{}", ran.output)));
    }

    let mut changes = Vec::new();
    let mut note = |tool: &str, change| {
        changes.push(ToolChange {
            tool: target.run.scrubber.line(tool),
            change,
        });
    };
    for (tool, offered) in listed.iter().zip(compare::pair(&listed, &received.tools)) {
        compare::definition(tool, offered)
            .into_iter()
            .for_each(|it| note(name_of(tool), it));
    }
    for (place, arrived) in &received.results {
        if let Some(change) = compare::result(&results[*place], arrived.as_ref()) {
            note(&calls[*place].0, change);
        }
    }
    let instructions = session.handshake_result()["instructions"].as_str();
    let read = received.request.as_ref().map(all_text).unwrap_or_default();
    let seen = ClientRun {
        client: client.client(),
        version: target.run.scrubber.line(&ran.version),
        tools: listed.len(),
        calls: received.results.len(),
        are_instructions_cut: instructions.is_some_and(|it| !read.contains(it.trim())),
        changes,
    };
    target.run.client_runs.borrow_mut().push(seen.clone());
    Ok(Visit {
        seen,
        output: ran.output,
    })
}

impl Visit {
    fn has_connected(&self) -> bool {
        self.seen.tools_with(Change::LeftOut).len() < self.seen.tools
    }

    fn expect_none(&self, change: Change, expected: &str) -> Outcome {
        let (
            ClientRun {
                client, version, ..
            },
            tools,
        ) = (&self.seen, self.seen.tools_with(change));
        let actual = format!("{change}: {}", tools.join(", "));
        expect(
            tools.is_empty(),
            format!("what {client} {version} gave its model"),
            expected,
            actual,
        )
    }
}

fn connects(_: &Target, visit: &Visit) -> Outcome {
    let ClientRun {
        client, version, ..
    } = &visit.seen;
    let subject = format!("what {client} {version} gave its model");
    expect(
        visit.has_connected(),
        subject,
        "the server's tools",
        "none of them",
    )
    .map_err(|stop| stop.hint(format!("The client ended{}", visit.output)))
}

fn tools_arrive(_: &Target, visit: &Visit) -> Outcome {
    skip_unless(visit.has_connected(), "no tool reached the model")?;
    visit.expect_none(Change::LeftOut, "every tool")
}

fn results_arrive(target: &Target, visit: &Visit) -> Outcome {
    skip_unless(target.config().calls.are_asked_for(), "needs --call-tools")?;
    let compared = visit.seen.calls - visit.seen.tools_with(Change::ResultDiffers).len();
    skip_unless(compared > 0, "no result could be compared")?;
    visit.expect_none(Change::ResultLost, "every result whole")
}
