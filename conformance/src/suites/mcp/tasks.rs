//! Calls that run as tasks, which only 2025-11-25 has in the protocol itself.

use std::rc::Rc;

use futures::future::join_all;
use serde_json::{Value, json};

use super::probe::{NO_SUCH_NAME, control, send_modified};
use super::session_owners::other_session;
use crate::engine::Target;
use crate::mcp::Session;
use crate::mcp::codes::{INVALID_PARAMS, METHOD_NOT_FOUND};
use crate::mcp::shape::Field;
use crate::model::{
    Except, Exception, NOBODY, Outcome, Prerequisite, Stop, expect, harm, risk, skip_unless, worst,
};
use crate::secret::Token;
use crate::suites::checks::Call;
use crate::suites::contract::{exclusive_calls, known_reads};
use crate::transport::{Reply, Request};

const MAY_BE_ONE_USER: Exception = Exception::new(
    "the contract lets both tokens call the tool, and there is no MCP_OTHER_TOKEN",
    risk(
        &[],
        "If the tokens are two people's, one can see or end the other's tasks.",
        "Keep the user with the task, and answer anyone else with -32602.",
    ),
)
.only_warns("The two tokens may be one user's.");

cases! { Reads:
    "mcp/tasks/unknown-id" => unknown_id,
        must "TASK-01" on ONLY_11: "An unknown `taskId` gets -32602.", hurts(NOBODY);
    "mcp/tasks/cancel-ended" => cancel_ended,
        must "TASK-01" on ONLY_11: "Cancelling a task that has ended gets -32602.", hurts(NOBODY);
    "mcp/tasks/required" => required,
        must "TASK-02" on ONLY_11: "A plain call to a tool that requires a task gets -32601.", hurts(NOBODY);
    "mcp/tasks/lifecycle" => lifecycle,
        must "TASK-03" on ONLY_11: "A task has an id of its own, its times and a `ttl`. It gives what the plain call would, and then stays ended.",
        hurts(risk(&[],
            "A client that runs the tool as a task loses track of it, or gets another result.",
            "Keep each task, with its result, until its `ttl` is over."));
    "mcp/tasks/private" => private,
        must "TASK-04" on ONLY_11: "Another user's task cannot be read, cancelled or listed.", http(),
        hurts(harm(
            "A token reaches the tasks of a tool that it may not call.",
            "Keep the user with the task, and answer anyone else with -32602.").at_first_sight()),
        except(&[MAY_BE_ONE_USER]);
    "mcp/tasks/ignored-if-undeclared" => ignored_if_undeclared,
        must "TASK-05" on ONLY_11: "A server without the `tasks` capability serves a request that has `task` as an ordinary one.", hurts(NOBODY),
        only_warns("Clients are told not to send such a request, and the TypeScript SDK refuses it.");
}

fn as_a_task(request: Request) -> Request {
    request
        .edit(|message| message["params"]["task"] = json!({"ttl": 60_000}))
        .remark("as a task")
}

async fn about(session: &Session<'_>, method: &str, task_id: &str) -> Outcome<Reply> {
    session
        .target
        .send(session.request(method, json!({"taskId": task_id})))
        .await
}

fn offers(session: &Session<'_>, operation: &str) -> bool {
    session.handshake_result()["capabilities"]["tasks"][operation].is_object()
}

fn expect_code(reply: &Reply, code: i64, what: &str) -> Outcome {
    expect(
        reply.error_code() == Some(code),
        format!("the answer to {what}"),
        format!("error {code}"),
        reply.summary(),
    )
}

/// The contract's first read tool whose `taskSupport` is among `supports`.
async fn tool_with(target: &Target, supports: &[&str]) -> Outcome<Call> {
    target.session().await?.require("tasks")?;
    for call in known_reads(target) {
        let definition = call
            .session(target)
            .await?
            .definition_of(&call.tool)
            .await
            .unwrap_or_default();
        if supports
            .iter()
            .any(|support| definition["execution"]["taskSupport"] == *support)
        {
            return Ok(call);
        }
    }
    Err(Stop::skip(format!(
        "needs a contract with a read tool whose taskSupport is {}",
        supports.join(" or ")
    )))
}

/// Starts a task, and returns its id.
async fn start(session: &Session<'_>, call: &Call) -> Outcome<String> {
    let params = json!({"name": call.tool, "arguments": call.arguments});
    let reply = session
        .target
        .send(as_a_task(session.request("tools/call", params)))
        .await?;
    let task = Field::new("result", reply.result()?).get("task");
    task.get("createdAt").string()?;
    task.get("lastUpdatedAt").string()?;
    Ok(task.get("taskId").string()?.to_owned())
}

struct Ended {
    call: Call,
    id: String,
    result: Value,
}

async fn ended_task(target: &Target) -> Outcome<Rc<Ended>> {
    let run = async |target: &Target| {
        let call = tool_with(target, &["optional", "required"]).await?;
        let session = call.session(target).await?;
        let id = start(&session, &call).await?;
        // This request waits for the task to end.
        let result = about(&session, "tasks/result", &id)
            .await?
            .result()?
            .clone();
        Ok(Ended { call, id, result })
    };
    target.once(run).await
}

async fn unknown_id(target: &Target) -> Outcome {
    let session = target.session().await?;
    session.require("tasks")?;
    let methods = ["tasks/get", "tasks/result"]
        .into_iter()
        .chain(offers(&session, "cancel").then_some("tasks/cancel"));
    let checks = methods.map(async |method| {
        expect_code(
            &about(&session, method, NO_SUCH_NAME).await?,
            INVALID_PARAMS,
            method,
        )
    });
    worst(join_all(checks).await)
}

async fn cancel_ended(target: &Target) -> Outcome {
    let task = ended_task(target).await.prerequisite()?;
    let session = task.call.session(target).await?;
    skip_unless(
        offers(&session, "cancel"),
        "the server does not cancel tasks",
    )?;
    expect_code(
        &about(&session, "tasks/cancel", &task.id).await?,
        INVALID_PARAMS,
        "tasks/cancel",
    )
}

async fn required(target: &Target) -> Outcome {
    let call = tool_with(target, &["required"]).await?;
    expect_code(
        &call.send(target).await?.reply,
        METHOD_NOT_FOUND,
        "the plain call",
    )
}

async fn lifecycle(target: &Target) -> Outcome {
    let task = ended_task(target).await?;
    let session = task.call.session(target).await?;
    let status = async || {
        let reply = about(&session, "tasks/get", &task.id).await?;
        let state = Field::new("result", reply.result()?);
        state.expect(state.value().get("ttl").is_some(), "a `ttl`", "none")?;
        state
            .get("status")
            .one_of(&["completed", "failed", "cancelled"])?;
        Outcome::Ok(state.value()["status"].clone())
    };
    let before = status().await?;
    expect(
        start(&session, &task.call).await? != task.id,
        "the id of a second task",
        "one of its own",
        "that of the first",
    )?;
    let after = status().await?;
    expect(
        before == after,
        "the status of an ended task",
        &before,
        &after,
    )?;

    // A tool that requires a task has no plain result, and one that tells the time has no steady one.
    let plain = async || {
        Outcome::Ok(
            task.call
                .send(target)
                .await?
                .success()
                .ok()
                .map(|result| result["content"].clone()),
        )
    };
    let first = plain().await?;
    let differs = first
        .as_ref()
        .is_some_and(|content| *content != task.result["content"])
        && first == plain().await?;
    expect(
        !differs,
        "the content in tasks/result",
        "that of the plain call",
        "other content",
    )
}

async fn private(target: &Target) -> Outcome {
    let task = ended_task(target).await.prerequisite()?;
    let owner = task.call.session(target).await?;
    let guest = other_session(&owner).await?;
    let mut reached = Vec::new();
    for method in ["tasks/get", "tasks/result"] {
        reached.extend(
            about(&guest, method, &task.id)
                .await?
                .result()
                .is_ok()
                .then_some(method),
        );
    }
    if offers(&guest, "list") {
        let listed = guest
            .call("tasks/list", json!({}))
            .await
            .unwrap_or_default();
        let mut tasks = listed["tasks"].as_array().into_iter().flatten();
        reached.extend(
            tasks
                .any(|listed| listed["taskId"] == *task.id)
                .then_some("tasks/list"),
        );
    }
    if offers(&guest, "cancel") {
        let running = start(&owner, &task.call).await.prerequisite()?;
        reached.extend(
            about(&guest, "tasks/cancel", &running)
                .await?
                .result()
                .is_ok()
                .then_some("tasks/cancel"),
        );
    }
    let is_exclusive = exclusive_calls(target, false)?
        .iter()
        .any(|(call, _)| call.tool == task.call.tool);
    let subject = format!("what {} can do with the other token's task", guest.token);
    expect(reached.is_empty(), subject, "nothing", reached.join(", ")).under_if(
        !is_exclusive && guest.token != Token::Other,
        MAY_BE_ONE_USER,
    )
}

async fn ignored_if_undeclared(target: &Target) -> Outcome {
    control(target).await?;
    skip_unless(
        !target.session().await?.declares("tasks"),
        "the server declares tasks",
    )?;
    send_modified(target, as_a_task).await?.result().map(drop)
}
