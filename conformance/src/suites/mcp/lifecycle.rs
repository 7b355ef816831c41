//! How a conversation opens: `initialize`, or `server/discover`.

use std::rc::Rc;

use futures::future::join_all;
use serde_json::{Value, json};

use super::probe::{
    NO_SUCH_URI, NO_SUCH_VERSION, ask, expect_rejection, handshake_reply, send_handshake,
    skip_unless_modern_only,
};
use crate::engine::Target;
use crate::mcp::codes::METHOD_NOT_FOUND;
use crate::mcp::shape::{Field, NULL_MEMBER, implementation};
use crate::model::{
    Except, Exception, Outcome, Revision, Stop, expect, expect_eq, skip_unless, worst,
};
use crate::transport::Reply;

const VERSION_REFUSED: Exception = Exception::warns(
    "the server answers with an error",
    "The page that asks for a counter-offer also shows an error as the answer.",
);
const EXTRA_MEMBER: Exception = Exception::warns(
    "the result is an object with members",
    "The schema lets any result have more members.",
);

cases! { Reads:
    "mcp/lifecycle/initialize-result" => initialize_result,
        must "L-01" on LEGACY: "The result of `initialize` has a `protocolVersion` and an object of `capabilities`.",
        except(&[NULL_MEMBER]);
    "mcp/lifecycle/server-info" => server_info,
        must "L-01" on LEGACY: "The result of `initialize` has `serverInfo`, with a name and a version.";
    "mcp/lifecycle/version-echoed" => version_echoed,
        must "L-02" on LEGACY: "Asked for a version that it offers, the server answers with that version.";
    "mcp/lifecycle/version-counter-offer" => counter_offer,
        must "L-03" on LEGACY: "Asked for a version that it lacks, the server offers one that it has.",
        except(&[VERSION_REFUSED]);
    "mcp/lifecycle/version-newest-offered" => newest_offered,
        should "L-03" on LEGACY: "The version that the server offers in place of an unknown one is its newest.";
    "mcp/lifecycle/no-early-requests" => no_early_requests,
        should "L-04" on LEGACY: "Until the client has confirmed the handshake, the server asks it for nothing but a ping.";
    "mcp/lifecycle/ping" => ping,
        must "L-06" on LEGACY: "`ping` gets an empty result.",
        except(&[EXTRA_MEMBER]);
    "mcp/lifecycle/discover-result" => discover_result,
        must "L-07" on MODERN: "The result of `server/discover` has `supportedVersions` and an object of `capabilities`.",
        except(&[NULL_MEMBER]);
    "mcp/lifecycle/removed-methods" => removed_methods,
        must "L-13" on MODERN: "The methods that this revision dropped get 404 and -32601.";
    "mcp/lifecycle/initialize-names-versions" => initialize_names_versions,
        should "L-14" on MODERN: "A server with no earlier revision names its versions when it refuses `initialize`.";
    "mcp/lifecycle/extension-keys" => extension_keys,
        must "L-15" on MODERN: "Each key of `capabilities.extensions` has a prefix, as in `com.example/thing`.";
}

fn capabilities_and_instructions(result: &Field<'_>) -> Outcome {
    let capabilities = result.get("capabilities");
    capabilities.object()?;
    let known = ["tools", "resources", "prompts", "logging", "completions"];
    let checks = known.map(|name| capabilities.get(name).optional(Field::object));
    worst(
        checks
            .into_iter()
            .chain([result.get("instructions").optional(Field::string)]),
    )
}

async fn initialize_result(target: &Target) -> Outcome {
    let reply = handshake_reply(target).await?;
    let result = Field::new("result", reply.result()?);
    result.get("protocolVersion").string()?;
    capabilities_and_instructions(&result)
}

async fn server_info(target: &Target) -> Outcome {
    implementation(
        &Field::new("result", handshake_reply(target).await?.result()?).get("serverInfo"),
    )
}

async fn initialize_with(target: &Target, version: &str) -> Outcome<Reply> {
    send_handshake(target, |request| {
        request.edit(|message| message["params"]["protocolVersion"] = json!(version))
    })
    .await
}

async fn unknown_version(target: &Target) -> Outcome<Rc<Reply>> {
    let send = async |target: &Target| initialize_with(target, NO_SUCH_VERSION).await;
    target.shared("unknown version", send).await
}

/// The version that the server proposes when it cannot have the client's.
async fn offer(target: &Target) -> Outcome<String> {
    let reply = unknown_version(target).await?;
    let offer = reply
        .result()
        .ok()
        .and_then(|result| result["protocolVersion"].as_str());
    let offer = offer
        .filter(|offer| *offer != NO_SUCH_VERSION)
        .map(str::to_owned);
    offer.ok_or_else(|| Stop::skip("the server made no counter-offer"))
}

async fn version_echoed(target: &Target) -> Outcome {
    let offer = offer(target).await?;
    if Revision::LEGACY
        .iter()
        .any(|revision| revision.as_str() == offer && target.spoken_revisions().contains(revision))
    {
        // An echo is how the revision was found to be spoken.
        return Ok(());
    }
    let reply = initialize_with(target, &offer).await?;
    expect_eq(
        "`result.protocolVersion`",
        &reply.result()?["protocolVersion"],
        &json!(offer),
    )
}

async fn counter_offer(target: &Target) -> Outcome {
    let reply = unknown_version(target).await?;
    let result = reply.result().under(VERSION_REFUSED)?;
    let version = Field::new("result", result).get("protocolVersion");
    version.expect(
        version.string()? != NO_SUCH_VERSION,
        "a version that exists",
        "the client's, echoed",
    )
}

async fn newest_offered(target: &Target) -> Outcome {
    let offer = offer(target).await?;
    let newest = target
        .spoken_revisions()
        .into_iter()
        .rfind(|revision| !revision.is_modern());
    let newest = newest.unwrap_or(target.revision());
    expect(
        offer.as_str() >= newest.as_str(),
        "the offer",
        newest,
        &offer,
    )
}

async fn no_early_requests(target: &Target) -> Outcome {
    let reply = handshake_reply(target).await?;
    skip_unless(reply.is_stream(), "the server answers in JSON")?;
    let requests = reply
        .messages
        .iter()
        .filter(|message| message.get("id").is_some());
    let early = requests
        .filter_map(|message| message["method"].as_str())
        .find(|method| *method != "ping");
    expect(
        early.is_none(),
        "requests during `initialize`",
        "none",
        early.unwrap_or_default(),
    )
}

async fn ping(target: &Target) -> Outcome {
    let reply = ask(target, "ping", json!({})).await?;
    let members = Field::new("result", reply.result()?).object()?;
    let extra = members.keys().find(|name| *name != "_meta");
    let actual = format!("a member {:?}", extra.map_or("", String::as_str));
    expect(extra.is_none(), "`result`", "an empty object", actual).under(EXTRA_MEMBER)
}

async fn discover_result(target: &Target) -> Outcome {
    let reply = handshake_reply(target).await?;
    let result = Field::new("result", reply.result()?);
    result.get("supportedVersions").each(Field::string)?;
    capabilities_and_instructions(&result)
}

async fn removed_methods(target: &Target) -> Outcome {
    let removed = [
        ("ping", json!({})),
        ("logging/setLevel", json!({"level": "info"})),
        ("resources/subscribe", json!({"uri": NO_SUCH_URI})),
        ("resources/unsubscribe", json!({"uri": NO_SUCH_URI})),
    ];
    let session = target.session().await?;
    let probes = removed.map(async |(method, params)| {
        let mut request = session.request(method, params);
        // Some servers want it wherever there is a URI, and check that first.
        if method.starts_with("resources/") {
            request = request.header("mcp-name", NO_SUCH_URI);
        }
        expect_rejection(&target.send(request).await?, 404, METHOD_NOT_FOUND)
    });
    worst(join_all(probes).await)
}

async fn initialize_names_versions(target: &Target) -> Outcome {
    skip_unless_modern_only(target)?;
    let legacy = target.run.target(target.case, Some(Revision::V2025_11_25));
    let reply = handshake_reply(&legacy).await;
    target.record(legacy.exchanges.take());
    let reply = reply?;
    skip_unless(reply.result().is_err(), "the server accepts `initialize`")?;
    let words = reply.error().map_or_else(|| reply.text(), Value::to_string);
    let expected = format!("an error that names {}", target.revision());
    expect(
        words.contains(target.revision().as_str()),
        "the answer",
        expected,
        reply.summary(),
    )
}

async fn extension_keys(target: &Target) -> Outcome {
    let reply = handshake_reply(target).await?;
    let extensions = reply.result()?["capabilities"]["extensions"].as_object();
    let extensions = extensions.filter(|extensions| !extensions.is_empty());
    let extensions = extensions.ok_or_else(|| Stop::skip("the server declares no extension"))?;
    worst(extensions.keys().map(|key| {
        expect(
            is_prefixed_key(key),
            "an extension's key",
            "a prefix, a slash and a name",
            format!("{key:?}"),
        )
    }))
}

fn is_prefixed_key(key: &str) -> bool {
    let is_word = |word: &str, inner: &str| {
        let is_edge = |c: char| c.is_ascii_alphanumeric();
        word.starts_with(is_edge)
            && word.ends_with(is_edge)
            && word.chars().all(|c| is_edge(c) || inner.contains(c))
    };
    let is_label =
        |label: &str| label.starts_with(|c: char| c.is_ascii_alphabetic()) && is_word(label, "-");
    key.split_once('/').is_some_and(|(prefix, name)| {
        prefix.split('.').all(is_label) && (name.is_empty() || is_word(name, "-_."))
    })
}

#[cfg(test)]
mod tests {
    use super::is_prefixed_key;

    #[test]
    fn keys_follow_the_grammar_of_meta() {
        for key in [
            "com.example/thing",
            "io.modelcontextprotocol/ui",
            "a/b_c.d-e",
            "a-1.b/",
        ] {
            assert!(is_prefixed_key(key), "{key}");
        }
        for key in [
            "thing", "/thing", "1a/thing", "a-/b", "a..b/c", "a/b/c", "a/_b", "é/a",
        ] {
            assert!(!is_prefixed_key(key), "{key}");
        }
    }
}
