//! How a conversation opens: `initialize`, or `server/discover`.

use std::rc::Rc;

use futures::future::join_all;
use serde_json::{Value, json};

use super::lists::offers_something;
use super::probe::{
    NO_SUCH_URI, NO_SUCH_VERSION, ask, expect_rejection, handshake_reply, send_handshake,
    skip_unless_modern_only,
};
use crate::engine::Target;
use crate::history::LastRequests;
use crate::mcp::codes::METHOD_NOT_FOUND;

use crate::mcp::shape::{Field, NULL_MEMBER, implementation};
use crate::model::{
    Client, Except, Exception, NOBODY, Outcome, Revision, Stop, breaks, expect, expect_eq, harm,
    risk, skip_unless, worst,
};
use crate::transport::{Reply, Trouble};

const VERSION_REFUSED: Exception = Exception::new(
    "the server answers with an error, also to the newest revision",
    breaks(
        "A client that is newer than the server cannot connect, and `rmcp`'s is one.",
        "Answer a version that you lack with the newest that you have.",
    ),
)
.only_warns("The page that asks for a counter-offer also shows an error as the answer.");
const EXTRA_MEMBER: Exception = Exception::new(
    "the result is an object with members",
    risk(
        &[Client::Gemini],
        "A strict client takes the server for disconnected.",
        "Answer `ping` with `{}`.",
    )
    .reported("https://github.com/ZSeven-W/openpencil/issues/199"),
)
.only_warns("The schema lets any result have more members.");

const UNKNOWN_VERSION_REFUSED: Exception = Exception::new(
    "the server answers with an error, but not to the newest revision",
    risk(
        &[Client::ClaudeCode],
        "Clients will be turned away once they ask for a newer revision.",
        "Answer a version that you lack with the newest that you have.",
    )
    .reported("https://github.com/sickn33/agentic-awesome-skills/issues/1003"),
)
.only_warns("The page that asks for a counter-offer also shows an error as the answer.");

cases! { Reads:
    "mcp/lifecycle/initialize-result" => initialize_result,
        must "L-01" on LEGACY: "The result of `initialize` has a `protocolVersion` and an object of `capabilities`.",
        hurts(breaks(
            "Clients refuse the handshake, and cannot connect.",
            "Return `protocolVersion` and an object of `capabilities`.")),
        except(&[NULL_MEMBER]);
    "mcp/lifecycle/server-info" => server_info,
        must "L-01" on LEGACY: "The result of `initialize` has `serverInfo`, with a name and a version.",
        hurts(breaks(
            "Clients refuse the handshake, and cannot connect.",
            "Return `serverInfo`, with a string for each of `name` and `version`."));
    "mcp/lifecycle/version-echoed" => version_echoed,
        must "L-02" on LEGACY: "Asked for a version that it offers, the server answers with that version.", hurts(NOBODY);
    "mcp/lifecycle/version-counter-offer" => counter_offer,
        must "L-03" on LEGACY: "Asked for a version that it lacks, the server offers one that it has.",
        hurts(risk(&[],
            "A newer client believes that the server speaks its revision, and fails later.",
            "Answer a version that you lack with the newest that you have.")
            .reported("https://github.com/pgEdge/pgedge-postgres-mcp/issues/212")),
        except(&[VERSION_REFUSED, UNKNOWN_VERSION_REFUSED]);
    "mcp/lifecycle/version-newest-offered" => newest_offered,
        should "L-03" on LEGACY: "The version that the server offers in place of an unknown one is its newest.", hurts(NOBODY);
    "mcp/lifecycle/no-early-requests" => no_early_requests,
        should "L-04" on LEGACY: "Until the client has confirmed the handshake, the server asks it for nothing but a ping.", hurts(NOBODY);
    "mcp/lifecycle/ping" => ping,
        must "L-06" on LEGACY: "`ping` gets an empty result.",
        hurts(risk(&[Client::Gemini],
            "A client that pings shows the server as disconnected.",
            "Answer `ping` with `{}`.")
            .reported("https://github.com/google-gemini/gemini-cli/issues/25599")),
        except(&[EXTRA_MEMBER]);
    "mcp/lifecycle/discover-result" => discover_result,
        must "L-07" on MODERN: "The result of `server/discover` has `supportedVersions` and an object of `capabilities`.",
        hurts(breaks(
            "Clients on this revision refuse the handshake.",
            "Return `supportedVersions` and an object of `capabilities`.")),
        except(&[NULL_MEMBER]);
    "mcp/lifecycle/removed-methods" => removed_methods,
        must "L-13" on MODERN: "The methods that this revision dropped get 404 and -32601.", hurts(NOBODY);
    "mcp/lifecycle/initialize-names-versions" => initialize_names_versions,
        should "L-14" on MODERN: "A server with no earlier revision names its versions when it refuses `initialize`.", hurts(NOBODY);
    "mcp/lifecycle/extension-keys" => extension_keys,
        must "L-15" on MODERN: "Each key of `capabilities.extensions` has a prefix, as in `com.example/thing`.", hurts(NOBODY);

    "mcp/lifecycle/offers-something" => offers_something,
        advice "FIELD-19": "The server offers at least one tool, resource or prompt.",
        hurts(breaks(
            "Clients connect, and their users get nothing.",
            "See that the code which registers them is in the build, and runs before the server starts.")
            .reported("https://github.com/modelcontextprotocol/csharp-sdk/issues/963"));
Concludes:
    "mcp/lifecycle/still-answers" => still_answers,
        must "FIELD-10": "The server outlives the run: after all its requests, and the DELETE of its sessions, a new client can connect.", http(),
        hurts(harm(
            "The server stopped answering. Any client that sends the same requests can take it down for everyone.",
            "Look in the server's log for what followed the requests above, and restart it before the rerun."));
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
    target.once(send).await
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
    let result = match reply.result() {
        Err(stop @ Stop::Violation(_)) => {
            // This is what a client asks for if it is newer than the server.
            let newest = initialize_with(target, Revision::NEWEST.as_str()).await?;
            let is_refused_today = newest.result().is_err();
            return Err(stop.under(if is_refused_today {
                VERSION_REFUSED
            } else {
                UNKNOWN_VERSION_REFUSED
            }));
        }
        result => result?,
    };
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
        .rfind(|revision| revision.has().initialize);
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
    let reply = target.on(Revision::USUAL, handshake_reply).await?;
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

async fn still_answers(target: &Target) -> Outcome {
    let connection = &target.run.connection;
    let stops = connection.stops();
    let Some(Trouble::Down { last }) = stops
        .iter()
        .find(|cause| matches!(cause, Trouble::Down { .. }))
    else {
        return connection
            .ending()
            .map_or(Ok(()), |trouble| Err(trouble.into()));
    };
    let LastRequests {
        answered,
        unanswered,
    } = connection.requests_before_the_outage();
    let last_answered: Vec<_> = answered
        .iter()
        .map(|exchange| exchange.request.as_str())
        .collect();
    let hints = [
        (!last_answered.is_empty()).then(|| {
            format!(
                "The last requests that it answered: {}",
                last_answered.join("; ")
            )
        }),
        unanswered
            .first()
            .map(|first| format!("The first that it did not: {}", first.request)),
    ];
    target.record(answered.into_iter().chain(unanswered));
    let stop = Stop::violation(
        "a new handshake, after the requests below",
        "a result",
        last,
    );
    Err(hints.into_iter().flatten().fold(stop, Stop::hint))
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
