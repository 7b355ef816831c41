//! The views that tools name under the MCP Apps extension.

use serde_json::{Value, json};

use super::each_tool::of_all_tools;
use super::lists::listing;
use super::probe::ask;
use crate::engine::Target;
use crate::mcp::Feature::Tools;
use crate::mcp::shape::Field;
use crate::model::{Consequence, Outcome, Stop, risk, skip_unless, worst};

pub(super) const SPECIFICATION: &str =
    "https://github.com/modelcontextprotocol/ext-apps/blob/main/specification/2026-01-26/apps.mdx";
const VIEW_TYPE: &str = "text/html;profile=mcp-app";
const POLICY_LISTS: [&str; 4] = [
    "connectDomains",
    "resourceDomains",
    "frameDomains",
    "baseUriDomains",
];

const fn no_view(fix: &'static str) -> Consequence {
    risk(
        &[],
        "A client with MCP Apps cannot show the tool's view.",
        fix,
    )
}

cases! { Reads:
    "mcp/apps/view-readable" => readable,
        must "APP-01": "The view that a tool names in `_meta.ui.resourceUri` has a `ui://` URI, and `resources/read` gives its text or Base64.",
        hurts(no_view("Register a resource under exactly the URI that the tool names."));
    "mcp/apps/view-type" => each_view(has_the_type),
        must "APP-02": "A view's `mimeType` is `text/html;profile=mcp-app`.",
        hurts(no_view("Set that type in the contents that `resources/read` returns."));
    "mcp/apps/view-policy" => each_view(policy_has_the_shape),
        must "APP-03": "A view's `_meta.ui.csp` is an object whose lists of origins are `connectDomains`, `resourceDomains`, `frameDomains` and `baseUriDomains`.",
        hurts(risk(&[],
            "The client blocks what the view loads, or refuses the view.",
            "Write it as in `{\"connectDomains\": [\"https://api.example.com\"]}`."));
}

/// Each tool that names a view, and that view's contents.
async fn views(target: &Target) -> Outcome<Vec<(String, Outcome<Value>)>> {
    let mut views = Vec::new();
    for tool in &listing(target, Tools).await?.items {
        let name = tool["name"].as_str().unwrap_or_default();
        let meta = Field::new(format!("{name:.70}"), tool).get("_meta");
        let places = [
            meta.get("ui").get("resourceUri"),
            meta.get("ui/resourceUri"),
        ];
        if let Some(uri) = places.into_iter().find(Field::is_set) {
            let read = async |target: &Target| read(target, &uri).await;
            match target.once_for(uri.value().to_string(), read).await {
                Err(stop) if stop.finding().is_none() => return Err(stop),
                view => views.push((name.to_owned(), view.map(|it| Value::clone(&it)))),
            }
        }
    }
    skip_unless(!views.is_empty(), "no tool names a view")?;
    Ok(views)
}

async fn read(target: &Target, uri: &Field<'_>) -> Outcome<Value> {
    let is_ui = uri
        .value()
        .as_str()
        .is_some_and(|it| it.starts_with("ui://"));
    uri.expect(is_ui, "a URI that starts with ui://", "another")?;
    let reply = ask(target, "resources/read", json!({"uri": uri.value()})).await?;
    let view = &reply.result()?["contents"][0];
    let has_content = view["text"].is_string() || view["blob"].is_string();
    uri.expect(
        has_content,
        "a resource with `text` or `blob`",
        "one with neither",
    )?;
    Ok(view.clone())
}

async fn readable(target: &Target) -> Outcome {
    let views = views(target).await?;
    of_all_tools(
        views
            .iter()
            .map(|(tool, view)| (tool.as_str(), view.clone().map(drop))),
    )
}

pub(super) async fn each_view(target: &Target, check: fn(&Field<'_>) -> Outcome) -> Outcome {
    let views = views(target).await?;
    if views.iter().all(|(_, view)| view.is_err()) {
        return Err(Stop::skip("no view could be read"));
    }
    of_all_tools(views.iter().filter_map(|(tool, view)| {
        let view = Field::new(format!("{tool:.70}'s view"), view.as_ref().ok()?);
        Some((tool.as_str(), check(&view)))
    }))
}

fn has_the_type(view: &Field<'_>) -> Outcome {
    let kind = view.get("mimeType");
    let text = kind.value().as_str().unwrap_or_default().replace(' ', "");
    kind.expect(
        text.eq_ignore_ascii_case(VIEW_TYPE),
        VIEW_TYPE,
        kind.value(),
    )
}

fn policy_has_the_shape(view: &Field<'_>) -> Outcome {
    let policy = view.get("_meta").get("ui").get("csp");
    let lists = match policy.value() {
        Value::Null => return Ok(()),
        Value::Object(lists) => lists,
        _ => return Err(policy.is_not("an object")),
    };
    let is_an_origin = |origin: &Field<'_>| {
        let text = origin.value().as_str().unwrap_or_default();
        let is_one = !text.is_empty() && !text.contains([' ', ';', ',', '\'', '"']);
        origin.expect(is_one, "one origin", origin.value())
    };
    worst(lists.keys().map(|name| {
        let list = policy.get(name);
        // Clients ignore an unknown member, which hurts only if it was meant to be one of these.
        let plain = name.replace(['_', '-'], "");
        match POLICY_LISTS
            .iter()
            .find(|it| it.eq_ignore_ascii_case(&plain))
        {
            Some(known) if known != name => list.expect(false, known, name),
            Some(_) if list.is_set() => list.each(is_an_origin),
            _ => list.expect(
                !name.ends_with("-src"),
                "a name such as connectDomains",
                name,
            ),
        }
    }))
}
