//! Resources. One that is listed is read, and no report shows its URI or its content.

use serde_json::{Value, json};

use super::lists::{LISTS_MAY_CHANGE, declared, each_item, items, listing, lists, same_each_time};
use super::probe::{NO_SUCH_URI, ask, skip_if_client_lacks_something, skip_if_forbidden};
use crate::engine::Target;
use crate::mcp::Feature::{ResourceTemplates, Resources};
use crate::mcp::UNIMPLEMENTED;
use crate::mcp::codes::{INVALID_PARAMS, METHOD_NOT_FOUND, RESOURCE_NOT_FOUND};
use crate::mcp::shape::{Field, NULL_MEMBER, named, resource_contents, skip_unless_complete};
use crate::model::{
    Except, Exception, NOBODY, Outcome, Stop, breaks, expect, risk, skip_unless, worst,
    worst_or_skip,
};
use crate::schema::has_format;
use crate::transport::Request;

/// A resource that is said to be larger is left unread.
const MAX_SIZE: u64 = 4 << 20;

const LOOSE_URI: Exception = Exception::new("the URI breaks RFC 3986 but parses as a URL", NOBODY)
    .only_warns("Clients take a space or an accent in a URI.");
const LOOSE_TEMPLATE: Exception =
    Exception::new("the template breaks RFC 6570 but its braces match", NOBODY)
        .only_warns("SDKs take more in a variable's name than the RFC does.");
const READ_REFUSED: Exception = Exception::new(
    "a listed resource gets an error",
    breaks(
        "A user who opens this resource gets an error.",
        "Serve each URI exactly as it is listed, or stop listing it.",
    ),
)
.only_warns("It may have gone since it was listed, or be behind a service that is down.");

const NOT_A_URL: Exception = Exception::new(
    "the URI is a string that does not parse as a URL",
    risk(
        &[],
        "Clients on the Python SDK 1.x refuse the reply.",
        "Give the URI a scheme.",
    )
    .reported("https://github.com/baruchiro/paperless-mcp/pull/86"),
);
const NOT_A_TEMPLATE: Exception = Exception::new("the template's braces do not match", NOBODY);

cases! { Reads:
    "mcp/resources/declared" => declared(Resources),
        must "RES-01": "A server that has resources declares the `resources` capability.",
        hurts(breaks(
            "Clients never ask for the resources, so users see none.",
            "Add `\"resources\": {}` to the capabilities."));
    "mcp/resources/list" => lists(Resources),
        must "RES-01": "Each page of `resources/list` has an array of `resources`.",
        hurts(breaks(
            "Clients cannot list the resources.",
            "Return `{\"resources\": [...]}`, also when there is none.")),
        except(&[UNIMPLEMENTED]);
    "mcp/resources/definition" => each_item(Resources, definition),
        must "RES-01": "A resource has a name and a valid URI.",
        hurts(breaks(
            "Clients refuse the whole list of resources for this one.",
            "Give each resource a string `name` and `uri`.")),
        except(&[NOT_A_URL, LOOSE_URI, NULL_MEMBER]);
    "mcp/resources/annotations" => annotations,
        must "RES-06": "In a resource's annotations, the audience is \"user\" or \"assistant\" and the priority is from 0 to 1.",
        hurts(breaks(
            "Clients refuse the whole list of resources for this one.",
            "Keep `priority` from 0 to 1, and `audience` to \"user\" and \"assistant\".")),
        except(&[NULL_MEMBER]);
    "mcp/resources/same-each-time" => same_each_time(Resources),
        must "RES-07" on MODERN: "Which resources are listed does not depend on the connection or on earlier requests.", hurts(NOBODY),
        only_warns(LISTS_MAY_CHANGE);
    "mcp/resources/read" => read,
        must "RES-02": "`resources/read` returns `contents`, each with a URI and either text or Base64.",
        hurts(breaks(
            "Clients refuse the contents, so the resource cannot be opened.",
            "Give each of `contents` a `uri`, and `text` or a Base64 `blob`.")),
        except(&[READ_REFUSED, NULL_MEMBER]);
    "mcp/resources/unknown-32002" => unknown(RESOURCE_NOT_FOUND),
        should "RES-04" on LEGACY: "A resource that does not exist gets -32002.", hurts(NOBODY);
    "mcp/resources/unknown-32602" => unknown(INVALID_PARAMS),
        must "RES-05" on MODERN: "A resource that does not exist gets -32602, and never empty `contents`.", hurts(NOBODY);
    "mcp/resources/templates-list" => lists(ResourceTemplates),
        must "RES-03": "Each page of `resources/templates/list` has an array of `resourceTemplates`.",
        hurts(breaks(
            "Clients cannot list the templates.",
            "Return `{\"resourceTemplates\": [...]}`, also when there is none."));
    "mcp/resources/template-definition" => each_item(ResourceTemplates, template_definition),
        must "RES-03": "A resource template has a name and a URI template.",
        hurts(breaks(
            "Clients refuse the whole list of templates for this one.",
            "Give each template a string `name` and `uriTemplate`.")),
        except(&[NOT_A_TEMPLATE, LOOSE_TEMPLATE, NULL_MEMBER]);
    "mcp/resources/templates-served" => templates_served,
        advice "FIELD-18": "A server that declares `resources` answers `resources/templates/list`, if only with an empty list.",
        hurts(risk(&[],
            "A client that lists everything gets an error, and some never finish connecting.",
            "Answer with `{\"resourceTemplates\": []}`.")
            .reported("https://github.com/turnstonelabs/turnstone/issues/993"));
}

fn definition(resource: &Field<'_>) -> Outcome {
    let uri = resource.get("uri");
    let check = uri.string().and_then(|text| {
        let is_usable = url::Url::parse(text).is_ok();
        uri.expect(
            has_format(uri.value(), "uri"),
            "a URI, by RFC 3986",
            "other text",
        )
        .under(if is_usable { LOOSE_URI } else { NOT_A_URL })
    });
    worst([
        named(resource),
        check,
        resource.get("mimeType").optional(Field::string),
    ])
}

fn template_definition(template: &Field<'_>) -> Outcome {
    let uri = template.get("uriTemplate");
    let check = uri.string().and_then(|text| {
        let is_usable = text.matches('{').count() == text.matches('}').count();
        uri.expect(
            has_format(uri.value(), "uri-template"),
            "a template, by RFC 6570",
            "other text",
        )
        .under(if is_usable {
            LOOSE_TEMPLATE
        } else {
            NOT_A_TEMPLATE
        })
    });
    worst([named(template), check])
}

async fn annotations(target: &Target) -> Outcome {
    let listing = listing(target, Resources).await?;
    let annotations = items(&listing, Resources)?
        .into_iter()
        .map(|resource| resource.get("annotations"));
    let checks = annotations.filter(Field::is_set).map(|annotations| {
        annotations.object()?;
        let audience = annotations
            .get("audience")
            .optional(|audience| audience.each(|role| role.one_of(&["user", "assistant"])));
        let priority = annotations.get("priority").optional(|priority| {
            let number = priority
                .value()
                .as_f64()
                .ok_or_else(|| priority.is_not("a number"))?;
            priority.expect(
                (0.0..=1.0).contains(&number),
                "a number from 0 to 1",
                number,
            )
        });
        worst([audience, priority])
    });
    worst_or_skip(checks, "no resource has annotations")
}

/// A request for the first listed resource that is not known to be large.
pub(super) async fn read_request(target: &Target) -> Outcome<Request> {
    let listing = listing(target, Resources).await?;
    let is_small = |resource: &&Value| {
        resource["size"]
            .as_u64()
            .is_none_or(|size| size <= MAX_SIZE)
    };
    // A client fetches an https:// resource by itself, so the server need not serve it.
    let mut uris = listing
        .items
        .iter()
        .filter(is_small)
        .filter_map(|resource| resource["uri"].as_str());
    let uri = uris.find(|uri| !uri.starts_with("https://"));
    let uri = uri.ok_or_else(|| Stop::skip("the server lists no resource to read"))?;
    let params = json!({"uri": uri, "_meta": {"progressToken": target.marker()}});
    Ok(target.session().await?.request("resources/read", params))
}

async fn read(target: &Target) -> Outcome {
    let reply = target.send(read_request(target).await?).await?;
    skip_if_forbidden(&reply)?;
    skip_if_client_lacks_something(&reply)?;
    let result = reply.result().under(READ_REFUSED)?;
    skip_unless_complete(result)?;
    Field::new("result", result)
        .get("contents")
        .each(resource_contents)
}

async fn unknown(target: &Target, code: i64) -> Outcome {
    target.session().await?.require("resources")?;
    let reply = ask(target, "resources/read", json!({"uri": NO_SUCH_URI})).await?;
    if let Ok(result) = reply.result() {
        skip_unless_complete(result)?;
        let has_contents = result["contents"]
            .as_array()
            .is_some_and(|contents| !contents.is_empty());
        skip_unless(!has_contents, "the server has contents for a made-up URI")?;
    }
    let is_newer_code = code == RESOURCE_NOT_FOUND && reply.error_code() == Some(INVALID_PARAMS);
    let check = reply.expect_error(code);
    check.map_err(|stop| match is_newer_code {
        true => stop.hint("-32602 is the code for this only from 2026-07-28."),
        false => stop,
    })
}

async fn templates_served(target: &Target) -> Outcome {
    target
        .quietly(async |target| listing(target, Resources).await)
        .await?;
    if !matches!(
        target.session().await?.list(ResourceTemplates).await,
        Err(Stop::Skip(_))
    ) {
        return Ok(());
    }
    let reply = ask(target, ResourceTemplates.method(), json!({})).await?;
    expect(
        reply.error_code() != Some(METHOD_NOT_FOUND),
        "the answer",
        "a list",
        reply.summary(),
    )
}
