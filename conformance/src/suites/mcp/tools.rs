//! The list of tools, and calls that can reach none of them.

use std::collections::HashMap;
use std::time::Duration;

use http::Method;
use serde_json::json;
use tokio::time::sleep;

use super::lists::{
    LISTS_MAY_CHANGE, declared, each_item, items, key_set, keys, listing, lists, same_each_time,
    second_listing,
};
use super::probe::{NO_SUCH_NAME, ask, skip_if_forbidden};
use super::streams::get_reply;
use crate::engine::Target;
use crate::mcp::Feature::Tools;
use crate::mcp::Session;
use crate::mcp::codes::INVALID_PARAMS;
use crate::mcp::shape::{Field, NULL_MEMBER, named};
use crate::model::{
    Client, NOBODY, Outcome, breaks, expect, risk, skip_unless, worst, worst_or_skip,
};
use crate::transport::Reply;

/// Time for a stream to open, and for four listings after that.
const LISTEN: Duration = Duration::from_secs(2);

cases! { Reads:
    "mcp/tools/declared" => declared(Tools),
        must "TOOL-01": "A server that has tools declares the `tools` capability.",
        hurts(breaks(
            "Clients never ask for the tools, so users see none.",
            "Add `\"tools\": {}` to the capabilities."));
    "mcp/tools/list" => lists(Tools),
        must "TOOL-01": "Each page of `tools/list` has an array of `tools`.",
        hurts(breaks(
            "Clients cannot list the tools.",
            "Return `{\"tools\": [...]}`, also when there is none."));
    "mcp/tools/definition" => each_item(Tools, named),
        must "TOOL-02": "A tool's name is a string, and so is its description if it has one.",
        hurts(breaks(
            "Clients refuse the whole list of tools for this one.",
            "Give each tool a string `name`, and a string or nothing for `description`.")),
        except(&[NULL_MEMBER]);
    "mcp/tools/name-format" => each_item(Tools, name_format),
        should "TOOL-04" on SINCE_11: "A tool's name is 1 to 128 ASCII letters, digits, underscores, hyphens and dots.", hurts(NOBODY);
    "mcp/tools/name-unique" => name_unique,
        should "TOOL-04" on SINCE_11: "No two tools have the same name.",
        hurts(risk(&[Client::ClaudeCode],
            "The model API refuses every request of the conversation.",
            "Register each tool once.")
            .reported("https://github.com/kesslerio/attio-mcp-server/issues/284"));
    "mcp/tools/annotations" => annotations,
        must "TOOL-05": "In a tool's annotations, the title is a string and each hint is a boolean.",
        hurts(breaks(
            "Clients refuse the whole list of tools for this one.",
            "Make each hint a JSON boolean.")),
        except(&[NULL_MEMBER]);
    "mcp/tools/same-each-time" => same_each_time(Tools),
        must "TOOL-15" on MODERN: "Which tools are listed does not depend on the connection or on earlier requests.", hurts(NOBODY),
        only_warns(LISTS_MAY_CHANGE);
    "mcp/tools/stable-order" => stable_order,
        should "TOOL-16" on MODERN: "The same tools are listed in the same order.", hurts(NOBODY);
    "mcp/tools/unknown-tool" => unknown_tool,
        advice "TOOL-10": "A call to a tool that does not exist gets -32602, and not a result.", hurts(NOBODY);
    "mcp/tools/call-without-name" => call_without_name,
        advice "TOOL-11": "A call that names no tool gets a JSON-RPC error.", hurts(NOBODY);
    "mcp/tools/no-change-loop" => no_change_loop,
        advice "FIELD-17": "Listing the tools does not itself announce that they have changed.",
        hurts(breaks(
            "Clients list again at each announcement, and so list for ever.",
            "Send `notifications/tools/list_changed` only when the list has changed.")
            .reported("https://github.com/microsoft/aspire/issues/14375"));
}

fn name_format(tool: &Field<'_>) -> Outcome {
    let field = tool.get("name");
    let Ok(name) = field.string() else {
        return Ok(());
    };
    let stray = name
        .chars()
        .find(|c| !c.is_ascii_alphanumeric() && !"_-.".contains(*c));
    field.expect(
        stray.is_none(),
        "only A-Z a-z 0-9 _ - .",
        format_args!("{:?}", stray.unwrap_or_default()),
    )?;
    field.expect(
        (1..=128).contains(&name.len()),
        "1 to 128 characters",
        name.len(),
    )
}

async fn name_unique(target: &Target) -> Outcome {
    let listing = listing(target, Tools).await?;
    let mut seen = HashMap::new();
    worst(items(&listing, Tools)?.iter().map(|tool| {
        let name = tool.get("name");
        let earlier = name
            .string()
            .ok()
            .and_then(|name| seen.insert(name, tool.value()));
        // One tool may turn up on two pages.
        let is_clash =
            earlier.is_some_and(|earlier| listing.pages.len() == 1 || earlier != tool.value());
        name.expect(!is_clash, "a name of its own", "that of an earlier tool")
    }))
}

async fn annotations(target: &Target) -> Outcome {
    let listing = listing(target, Tools).await?;
    let checks = items(&listing, Tools)?.into_iter().map(|tool| {
        skip_unless(tool.value().get("annotations").is_some(), "")?;
        tool.get("annotations").optional(|annotations| {
            annotations.object()?;
            let hints = [
                "readOnlyHint",
                "destructiveHint",
                "idempotentHint",
                "openWorldHint",
            ];
            let hints = hints.map(|hint| annotations.get(hint).optional(Field::boolean));
            worst(
                hints
                    .into_iter()
                    .chain([annotations.get("title").optional(Field::string)]),
            )
        })
    });
    worst_or_skip(checks, "no tool has annotations")
}

async fn stable_order(target: &Target) -> Outcome {
    let (first, second) = (
        listing(target, Tools).await?,
        second_listing(target, Tools).await?,
    );
    skip_unless(
        first.items.len() > 1,
        "the server lists fewer than two tools",
    )?;
    skip_unless(
        key_set(&first) == key_set(&second),
        "the tools changed during the run",
    )?;
    expect(
        keys(&first) == keys(&second),
        "the second listing",
        "the order of the first",
        "another order",
    )
}

async fn unknown_tool(target: &Target) -> Outcome {
    target.session().await?.require("tools")?;
    let params = json!({"name": NO_SUCH_NAME, "arguments": {}});
    ask(target, "tools/call", params)
        .await?
        .expect_error(INVALID_PARAMS)
}

async fn call_without_name(target: &Target) -> Outcome {
    let session = target.session().await?;
    session.require("tools")?;
    let request = session.request("tools/call", json!({})).unusual().invalid();
    let reply = target.send(request).await?;
    skip_if_forbidden(&reply)?;
    expect(
        reply.error().is_some(),
        "the answer",
        "a JSON-RPC error",
        reply.summary(),
    )
}

fn announcements(reply: &Reply) -> usize {
    let messages = reply.messages.iter();
    messages
        .filter(|message| message["method"] == "notifications/tools/list_changed")
        .count()
}

async fn no_change_loop(target: &Target) -> Outcome {
    listing(target, Tools).await?;
    if target.is_over_stdio() {
        return super::stdio::no_change_loop(target).await;
    }
    let standing = async || match target.revision().has().get_stream {
        false => 0,
        true => get_reply(target)
            .await
            .map_or(0, |reply| announcements(&reply)),
    };
    let session = target.session().await?;
    let (standing, direct) = futures::join!(standing(), list_twice(&session));
    if standing == 0 && !direct?.iter().any(|reply| announcements(reply) > 0) {
        return Ok(());
    }
    // Something was announced. In a session that only lists, each listing must not bring another.
    let session = target.new_session().await?;
    let listen = async {
        let stream = session.bare(Method::GET).listen_for(LISTEN).once();
        match target.revision().has().get_stream {
            false => 0,
            true => target
                .send(stream)
                .await
                .map_or(0, |reply| announcements(&reply)),
        }
    };
    let list = async {
        sleep(LISTEN / 4).await;
        let mut replies = list_twice(&session).await?;
        replies.extend(list_twice(&session).await?);
        Outcome::Ok(replies)
    };
    let (standing, replies) = futures::join!(listen, list);
    let replies = replies?;
    let tools = |reply: &Reply| reply.result().ok().map(|result| result["tools"].clone());
    skip_unless(
        replies
            .iter()
            .all(|reply| tools(reply) == tools(&replies[0])),
        "the tools changed during the run",
    )?;
    let count = standing + replies.iter().map(announcements).sum::<usize>();
    expect(
        count < replies.len(),
        format!(
            "announcements of a change, for {} equal listings",
            replies.len()
        ),
        0,
        count,
    )
}

async fn list_twice(session: &Session<'_>) -> Outcome<Vec<Reply>> {
    let list = async || {
        session
            .target
            .send(session.request("tools/list", json!({})))
            .await
    };
    Ok(vec![list().await?, list().await?])
}
