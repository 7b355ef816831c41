//! The rules that a submission to a directory is reviewed by. They apply only with its `--client`.

use super::apps::each_view;
use super::each_tool::each_tool;
use crate::engine::Target;
use crate::mcp::shape::Field;
use crate::model::Client::{self, ClaudeDirectory, OpenaiDirectory};
use crate::model::StatedBy::Vendor;
use crate::model::{Consequence, Outcome, Policy, risk, skip_unless};

const REJECTED: &str = "The review rejects the submission.";

const fn by_claude(fix: &'static str) -> Consequence {
    let page = "https://claude.com/docs/connectors/building/review-criteria";
    risk(&[ClaudeDirectory], REJECTED, fix).stated(Vendor, "2026", page)
}

const fn by_openai(fix: &'static str) -> Consequence {
    let page = "https://developers.openai.com/plugins/deploy/app-review";
    risk(&[OpenaiDirectory], REJECTED, fix).stated(Vendor, "2026", page)
}

cases! { Reads:
    "mcp/directory/title" => tools_for(ClaudeDirectory, has_a_title),
        advice "DIR-01": "Each tool has a title.",
        hurts(by_claude("Set `annotations.title`."));
    "mcp/directory/safety-hint" => tools_for(ClaudeDirectory, has_a_safety_hint),
        advice "DIR-02": "Each tool has `readOnlyHint: true`, or says whether it is destructive.",
        hurts(by_claude("Set `readOnlyHint` on a tool that only reads, and `destructiveHint` on any other."));
    "mcp/directory/name-length" => tools_for(ClaudeDirectory, has_a_short_name),
        advice "DIR-03": "A submitted tool's name has at most 64 characters.",
        hurts(by_claude("Shorten the name."));
    "mcp/directory/one-kind-of-method" => tools_for(ClaudeDirectory, has_one_kind_of_method),
        advice "DIR-04": "No tool offers both safe and unsafe HTTP methods.",
        hurts(by_claude("Split it into a tool that reads and tools that write."));
    "mcp/directory/all-hints" => tools_for(OpenaiDirectory, has_all_hints),
        advice "DIR-05": "Each tool sets `readOnlyHint`, `destructiveHint` and `openWorldHint`.",
        hurts(by_openai("Set all three in `annotations`, also those that are false."));
    "mcp/directory/view-has-policy" => views_have_policies,
        advice "DIR-06": "Each view has a content security policy.",
        hurts(by_openai("Set `_meta.ui.csp` in the view's contents, even if it is `{}`."));
}

fn is_asked_for(target: &Target, directory: Client) -> Outcome {
    let policy = &target.config().policy;
    skip_unless(
        matches!(policy, Policy::Check { clients, .. } if clients.contains(&directory)),
        &format!("needs check --client {directory}"),
    )
}

async fn tools_for(
    target: &Target,
    directory: Client,
    check: fn(&Field<'_>) -> Outcome,
) -> Outcome {
    is_asked_for(target, directory)?;
    each_tool(target, check).await
}

fn has_a_title(tool: &Field<'_>) -> Outcome {
    let titles = [tool.get("title"), tool.get("annotations").get("title")];
    let is_text = |title: &Field<'_>| {
        title
            .value()
            .as_str()
            .is_some_and(|it| !it.trim().is_empty())
    };
    tool.expect(titles.iter().any(is_text), "a title", "none")
}

fn has_a_safety_hint(tool: &Field<'_>) -> Outcome {
    let hints = tool.get("annotations");
    let has_one = hints.value()["readOnlyHint"] == true || hints.get("destructiveHint").is_set();
    hints.expect(
        has_one,
        "`readOnlyHint: true` or `destructiveHint`",
        "neither",
    )
}

fn has_a_short_name(tool: &Field<'_>) -> Outcome {
    let name = tool.get("name");
    let length = name.value().as_str().unwrap_or_default().chars().count();
    name.expect(length <= 64, "at most 64 characters", length)
}

fn has_one_kind_of_method(tool: &Field<'_>) -> Outcome {
    tool.get("inputSchema").subschemas().try_for_each(|part| {
        let offers = |methods: &[&str]| {
            let values = part.value()["enum"].as_array().into_iter().flatten();
            values
                .filter_map(|it| it.as_str())
                .any(|it| methods.contains(&it))
        };
        let is_mixed = offers(&["GET", "HEAD"]) && offers(&["POST", "PUT", "PATCH", "DELETE"]);
        part.expect(!is_mixed, "only safe or only unsafe methods", "both")
    })
}

fn has_all_hints(tool: &Field<'_>) -> Outcome {
    let names = ["readOnlyHint", "destructiveHint", "openWorldHint"];
    names.into_iter().try_for_each(|name| {
        let hint = tool.get("annotations").get(name);
        hint.expect(hint.is_set(), "true or false", "nothing")
    })
}

async fn views_have_policies(target: &Target) -> Outcome {
    is_asked_for(target, OpenaiDirectory)?;
    each_view(target, |view| {
        let meta = view.get("_meta");
        let policy = meta.get("ui").get("csp");
        let has_one = policy.is_set() || meta.get("openai/widgetCSP").is_set();
        policy.expect(has_one, "a policy", "nothing")
    })
    .await
}
