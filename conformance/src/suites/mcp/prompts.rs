//! Prompts. One that is listed is fetched, and no report shows its messages.

use serde_json::{Map, Value, json};

use super::lists::{LISTS_MAY_CHANGE, declared, each_item, listing, lists, same_each_time};
use super::probe::{NO_SUCH_NAME, ask, skip_if_client_lacks_something, skip_if_forbidden};
use crate::engine::Target;
use crate::mcp::Feature::Prompts;
use crate::mcp::UNIMPLEMENTED;
use crate::mcp::codes::INVALID_PARAMS;
use crate::mcp::shape::{
    EARLY_RESOURCE_LINK, Field, NULL_MEMBER, content_block, named, skip_unless_complete,
};
use crate::model::{Exception, NOBODY, Outcome, Stop, breaks, worst};
use crate::transport::Request;

const PROMPT_REFUSED: Exception = Exception::new(
    "a listed prompt that needs no argument gets an error",
    breaks(
        "A user who picks this prompt gets an error.",
        "List the arguments that the prompt needs, or stop listing it.",
    ),
)
.only_warns("It may depend on a service that is down.");

cases! { Reads:
    "mcp/prompts/declared" => declared(Prompts),
        must "PR-01": "A server that has prompts declares the `prompts` capability.",
        hurts(breaks(
            "Clients never ask for the prompts, so users see none.",
            "Add `\"prompts\": {}` to the capabilities."));
    "mcp/prompts/list" => lists(Prompts),
        must "PR-01": "Each page of `prompts/list` has an array of `prompts`.",
        hurts(breaks(
            "Clients cannot list the prompts.",
            "Return `{\"prompts\": [...]}`, also when there is none.")),
        except(&[UNIMPLEMENTED]);
    "mcp/prompts/definition" => each_item(Prompts, definition),
        must "PR-01": "A prompt has a name, and so has each of its arguments.",
        hurts(breaks(
            "Clients refuse the whole list of prompts for this one.",
            "Give each prompt, and each of its arguments, a string `name`.")),
        except(&[NULL_MEMBER]);
    "mcp/prompts/same-each-time" => same_each_time(Prompts),
        must "PR-04" on MODERN: "Which prompts are listed does not depend on the connection or on earlier requests.", hurts(NOBODY),
        only_warns(LISTS_MAY_CHANGE);
    "mcp/prompts/get" => get,
        must "PR-02": "`prompts/get` returns `messages`, each with a role and one content block.",
        hurts(breaks(
            "Clients refuse the messages, so the prompt cannot be used.",
            "Give each message a `role` and one content block, not an array.")),
        except(&[PROMPT_REFUSED, NULL_MEMBER, EARLY_RESOURCE_LINK]);
    "mcp/prompts/unknown-prompt" => unknown_prompt,
        should "PR-03": "A prompt that does not exist gets -32602.", hurts(NOBODY);
    "mcp/prompts/missing-argument" => missing_argument,
        should "PR-03": "A prompt without a required argument gets -32602.", hurts(NOBODY);
}

fn definition(prompt: &Field<'_>) -> Outcome {
    let argument = |argument: &Field<'_>| {
        worst([
            named(argument),
            argument.get("required").optional(Field::boolean),
        ])
    };
    worst([
        named(prompt),
        prompt
            .get("arguments")
            .optional(|arguments| arguments.each(argument)),
    ])
}

fn required_arguments(prompt: &Value) -> impl Iterator<Item = &str> {
    let arguments = prompt["arguments"].as_array().into_iter().flatten();
    arguments
        .filter(|argument| argument["required"] == true)
        .filter_map(|argument| argument["name"].as_str())
}

/// A request for the prompt that needs the fewest made-up arguments.
pub(super) async fn get_request(target: &Target) -> Outcome<Request> {
    let listing = listing(target, Prompts).await?;
    let named = listing
        .items
        .iter()
        .filter(|prompt| prompt["name"].is_string());
    let prompt = named.min_by_key(|prompt| required_arguments(prompt).count());
    let prompt = prompt.ok_or_else(|| Stop::skip("the server lists no prompts"))?;
    let arguments: Map<_, _> = required_arguments(prompt)
        .map(|name| (name.to_owned(), json!("mcp-conform")))
        .collect();
    let params = json!({"name": prompt["name"], "arguments": arguments});
    Ok(target.session().await?.request("prompts/get", params))
}

async fn get(target: &Target) -> Outcome {
    let request = get_request(target).await?;
    let is_guess = request.message()["params"]["arguments"] != json!({});
    let reply = target.send(request).await?;
    skip_if_forbidden(&reply)?;
    skip_if_client_lacks_something(&reply)?;
    let result = reply.result().map_err(|stop| match is_guess {
        true => Stop::skip("the prompt refused made-up arguments"),
        false => stop.under(PROMPT_REFUSED),
    })?;
    skip_unless_complete(result)?;
    Field::new("result", result)
        .get("messages")
        .each(|message| {
            message.get("role").one_of(&["user", "assistant"])?;
            content_block(&message.get("content"), target.revision())
        })
}

async fn unknown_prompt(target: &Target) -> Outcome {
    target.session().await?.require("prompts")?;
    ask(target, "prompts/get", json!({"name": NO_SUCH_NAME}))
        .await?
        .expect_error(INVALID_PARAMS)
}

async fn missing_argument(target: &Target) -> Outcome {
    let listing = listing(target, Prompts).await?;
    let prompt = listing
        .items
        .iter()
        .find(|prompt| prompt["name"].is_string() && required_arguments(prompt).next().is_some());
    let prompt = prompt.ok_or_else(|| Stop::skip("no prompt has a required argument"))?;
    let reply = ask(
        target,
        "prompts/get",
        json!({"name": prompt["name"], "arguments": {}}),
    )
    .await?;
    reply.result().map_or(Ok(()), skip_unless_complete)?;
    reply.expect_error(INVALID_PARAMS)
}
