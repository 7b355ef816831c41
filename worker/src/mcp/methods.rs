//! Answers a request by its method.

use http::StatusCode;
use rmcp::model::{
    DiscoverResult, ErrorCode, Implementation, InitializeResult, ListResourceTemplatesResult,
    ListToolsResult, ServerCapabilities,
};
use serde_json::{Value, json};

use super::message::Call;
use super::revision::{self, Era, Headers};
use super::{Failure, resources};
use crate::Store;
use crate::access::Access;
use crate::json::{Answer, Object, to_value};
use crate::refusal::quote;
use crate::tools::{self, Tool};

/// How long a client may keep what changes only with a deploy.
const STATIC_TTL_MS: u64 = 300_000;

const CONTEXT_INSTRUCTIONS: &str = "This server holds the context that its owner wrote for you: \
    who they are, what they work on and how they like things done. Load it first: call \
    context_kernel_get_context with no arguments before you answer, and follow the preferences \
    in it.";
const JOURNAL_INSTRUCTIONS: &str = "Use context_kernel_append_journal to leave the owner a note \
    of anything worth keeping. Notes are not context until the owner makes them so. If you also \
    have context_kernel_get_context, call it first to load the context.";

pub(super) async fn answer<S: Store>(
    access: &Access<'_, S>,
    headers: Headers<'_>,
    call: &Call<'_>,
) -> Result<Answer, Failure> {
    let Some(params) = &call.params else {
        let advice = "`params` must be an object.";
        return Err(Failure::bad_request(ErrorCode::INVALID_PARAMS, advice));
    };
    let era = headers.era(&call.method, params)?;
    let context = access.context.as_ref();
    let (mut result, ttl_ms) = match (call.method.as_str(), era) {
        ("tools/call", _) => {
            let mut answer = call_tool(access, params).await?;
            set_era_fields(&mut answer.fields, era, None);
            return Ok(answer);
        }
        ("initialize", Era::Legacy) => (initialize(access, params)?, None),
        ("ping", Era::Legacy) => (json!({}), None),
        ("server/discover", Era::Modern) => (discover(access), Some(STATIC_TTL_MS)),
        ("tools/list", _) => {
            check_no_cursor(params, era)?;
            let tools = ListToolsResult::with_all_items(tools::list(access));
            (to_value(tools), Some(STATIC_TTL_MS))
        }
        ("resources/list", _) => {
            check_no_cursor(params, era)?;
            (to_value(resources::list(context).await?), Some(0))
        }
        ("resources/templates/list", _) => {
            check_no_cursor(params, era)?;
            let none = ListResourceTemplatesResult::with_all_items(Vec::new());
            (to_value(none), Some(STATIC_TTL_MS))
        }
        ("resources/read", _) => {
            let uri = required_string(params, "uri")?;
            (to_value(resources::read(context, uri, era).await?), Some(0))
        }
        (method, _) => return Err(unknown_method(method, era)),
    };
    set_era_fields(&mut result, era, ttl_ms);
    Ok(result.into())
}

/// Gives a result the fields that its era has, and no others.
fn set_era_fields(result: &mut Value, era: Era, ttl_ms: Option<u64>) {
    let Some(fields) = result.as_object_mut() else {
        return;
    };
    if era == Era::Legacy {
        for name in ["resultType", "ttlMs", "cacheScope"] {
            fields.remove(name);
        }
        return;
    }
    fields.insert("resultType".into(), "complete".into());
    let meta = json!({ "io.modelcontextprotocol/serverInfo": server_info() });
    fields.insert("_meta".into(), meta);
    if let Some(ttl_ms) = ttl_ms {
        fields.insert("ttlMs".into(), ttl_ms.into());
        // Every answer depends on the token.
        fields.insert("cacheScope".into(), "private".into());
    }
}

fn initialize<S>(access: &Access<'_, S>, params: &Object<'_>) -> Result<Value, Failure> {
    let requested = required_string(params, "protocolVersion")?;
    let result = InitializeResult::new(capabilities())
        .with_protocol_version(revision::negotiate(&requested))
        .with_server_info(server_info())
        .with_instructions(instructions(access));
    Ok(to_value(result))
}

fn discover<S>(access: &Access<'_, S>) -> Value {
    let mut result = DiscoverResult::new(revision::SUPPORTED.into(), capabilities());
    result.instructions = Some(instructions(access).into());
    to_value(result)
}

async fn call_tool<S: Store>(
    access: &Access<'_, S>,
    params: &Object<'_>,
) -> Result<Answer, Failure> {
    let name = required_string(params, "name")?;
    let Some(tool) = Tool::named(&name) else {
        let name = quote(&name);
        return Err(invalid_params(format!(
            "There is no tool {name}. See tools/list."
        )));
    };
    let Some(arguments) = params.object_or_empty("arguments") else {
        return Err(invalid_params("`arguments` must be an object."));
    };
    Ok(tools::call(access, tool, arguments).await)
}

fn server_info() -> Implementation {
    Implementation::new("context-kernel", env!("CARGO_PKG_VERSION"))
}

fn capabilities() -> ServerCapabilities {
    let mut capabilities = ServerCapabilities::default();
    capabilities.tools = Some(Default::default());
    capabilities.resources = Some(Default::default());
    capabilities
}

fn instructions<S>(access: &Access<'_, S>) -> &'static str {
    match access.context {
        Some(_) => CONTEXT_INSTRUCTIONS,
        None => JOURNAL_INSTRUCTIONS,
    }
}

/// Every list fits one page, so no cursor was ever issued.
fn check_no_cursor(params: &Object<'_>, era: Era) -> Result<(), Failure> {
    match params.get("cursor") {
        None => Ok(()),
        // Only from 2026-07-28 is the empty string a cursor.
        Some(cursor) if era == Era::Legacy && cursor.get() == r#""""# => Ok(()),
        Some(_) => Err(invalid_params(
            "That cursor is not from this server. Leave it out.",
        )),
    }
}

fn required_string(params: &Object<'_>, name: &str) -> Result<String, Failure> {
    let missing = || invalid_params(format!("`params` needs `{name}`, as a string."));
    params.string(name).ok_or_else(missing)
}

fn invalid_params(advice: impl Into<String>) -> Failure {
    Failure::answer(ErrorCode::INVALID_PARAMS, advice)
}

fn unknown_method(method: &str, era: Era) -> Failure {
    let message = format!("There is no method {} in this revision.", quote(method));
    let failure = Failure::answer(ErrorCode::METHOD_NOT_FOUND, message);
    match era {
        // A 404 would tell an older client that its session has ended.
        Era::Legacy => failure,
        Era::Modern => failure.status(StatusCode::NOT_FOUND),
    }
}
