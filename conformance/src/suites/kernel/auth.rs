//! The gate: nothing happens without the exact token.

use futures::future::join_all;
use http::Method;
use serde_json::json;

use super::calls::{GET_CONTEXT, GET_META, LIST_SECTIONS, expect_no_kv_operation, journal, read};
use crate::engine::Target;
use crate::mcp::Session;
use crate::model::{
    Consequence, Except, Outcome, Prerequisite, Stop, all, expect, harm, worst_or_skip,
};
use crate::secret::Token;
use crate::suites::checks::consequences::{LET_IN, WRONG_CALLER};
use crate::suites::checks::{Caller, RefusedWrite};
use crate::suites::mcp::forgeries::Forgery;
use crate::transport::Request;

const SAME_ID_CALLERS: usize = 8;

const CROSSED: Consequence = harm(
    "One caller gets another's answer.",
    "Keep no table of JSON-RPC ids that callers share.",
)
.at_first_sight();

cases! {
    Reads:
    "kernel/auth/no-token" => no_token,
        must "A1": "A tool call with no token gets 401.",
        hurts(WRONG_CALLER),
        except(&[LET_IN]);
    "kernel/auth/no-token-handshake" => anonymously(|session| session.handshake_request()),
        must "A1": "The handshake needs a token too.",
        hurts(WRONG_CALLER),
        except(&[LET_IN]);
    "kernel/auth/no-token-get" => anonymously(|session| session.bare(Method::GET)),
        must "A1": "A GET with no token gets 401.",
        hurts(WRONG_CALLER),
        except(&[LET_IN]);
    "kernel/auth/before-parsing" => anonymously(|session| session.handshake_request().raw("{")),
        must "A1": "The token is checked before the body is parsed.",
        hurts(WRONG_CALLER),
        except(&[LET_IN]);
    "kernel/auth/wrong-token" => refuses(Forgery::MadeUp),
        must "A1": "A token that the server never issued gets 401.",
        hurts(WRONG_CALLER),
        except(&[LET_IN]);
    "kernel/auth/no-token-no-kv" => no_token_no_kv,
        must "A1": "A request with no token causes no KV operation.";
    "kernel/auth/empty-token" => refuses(Forgery::Empty),
        must "A2": "An empty token gets 401.",
        hurts(WRONG_CALLER),
        except(&[LET_IN]);
    "kernel/auth/shortened-token" => refuses(Forgery::Shortened),
        must "A2": "A token less its last character gets 401.",
        hurts(WRONG_CALLER),
        except(&[LET_IN]);
    "kernel/auth/lengthened-token" => refuses(Forgery::Lengthened),
        must "A2": "A token with characters added gets 401.",
        hurts(WRONG_CALLER),
        except(&[LET_IN]);
    "kernel/auth/token-in-other-case" => refuses(Forgery::OtherCase),
        must "A2": "A token with its letters in the other case gets 401.",
        hurts(WRONG_CALLER),
        except(&[LET_IN]);
    "kernel/auth/token-in-query" => token_in_query,
        must "A2": "A token in the query string counts for nothing.",
        hurts(WRONG_CALLER),
        except(&[LET_IN]);
    "kernel/auth/same-request-id" => same_request_id,
        must "A7": "Concurrent callers with one JSON-RPC id each get their own answer.",
        hurts(CROSSED);
    "kernel/auth/not-cacheable" => not_cacheable,
        should "A8": "An authenticated reply is `no-store` or `private`.";

    Appends:
    "kernel/auth/no-token-append" => no_token_append,
        must "A1": "An append with no token gets 401 and stores nothing.",
        hurts(WRONG_CALLER);
}

fn anonymous(request: Request) -> Request {
    request.without("authorization").remark("no token")
}

async fn expect_401(target: &Target, request: Request) -> Outcome {
    // A GET that is let in may open a stream with no end.
    let request = request.listen_for(std::time::Duration::from_millis(100));
    let reply = target.send(request).await?;
    reply
        .expect_status(401)
        .under_if(reply.is_success(), LET_IN)
}

async fn anonymously(target: &Target, request: fn(&Session<'_>) -> Request) -> Outcome {
    expect_401(target, anonymous(request(&target.before_handshake()))).await
}

async fn a_tool_call(target: &Target) -> Outcome<Request> {
    Ok(target
        .session()
        .await?
        .request("tools/call", json!({"name": GET_CONTEXT, "arguments": {}})))
}

async fn no_token(target: &Target) -> Outcome {
    expect_401(target, anonymous(a_tool_call(target).await?)).await
}

async fn refuses(target: &Target, forgery: Forgery) -> Outcome {
    let checks = forgery.send(target).await?;
    let checks = checks
        .iter()
        .map(|it| it.reply.expect_status(401).under_if(it.is_served, LET_IN));
    worst_or_skip(checks, "needs a token with letters in it")
}

async fn token_in_query(target: &Target) -> Outcome {
    let config = target.config();
    if !config.is_loopback() {
        return Err(Stop::skip(
            "puts a real token in a URL, so it runs only on loopback",
        ));
    }
    let token = target
        .run
        .connection
        .tokens()
        .secret(config.main_token())
        .ok_or_else(|| Stop::skip("needs MCP_TOKEN"))?;
    let mut url = config.url.clone();
    url.query_pairs_mut()
        .extend_pairs([("access_token", token.expose()), ("token", token.expose())]);
    let request = a_tool_call(target).await?.without("authorization").to(url);
    expect_401(target, request.remark("token in the query only")).await
}

async fn no_token_no_kv(target: &Target) -> Outcome {
    let control = read(GET_CONTEXT).send(target).await?;
    let refused = read(GET_CONTEXT).by(Caller::Stranger).send(target).await?;
    expect_no_kv_operation(&refused.reply, &control.reply, "a request with no token")
}

async fn no_token_append(target: &Target) -> Outcome {
    // Without the write token, nothing could show what was stored.
    target.session_as(Token::Write).await?;
    let marker = target.marker();
    journal()
        .entry(&marker)
        .by(Caller::Stranger)
        .send(target)
        .await?
        .reply
        .expect_status(401)?;
    journal()
        .leaves_no_trace(
            target,
            &[RefusedWrite {
                what: "no token".into(),
                marker,
            }],
        )
        .await
}

/// Half the callers ask for an object and half for an array, so a crossed answer is plain to see.
async fn same_request_id(target: &Target) -> Outcome {
    let is_array = async |tool| Outcome::Ok(read(tool).send(target).await?.json()?.is_array());
    let alone: Outcome<_> =
        async { Ok((is_array(GET_META).await?, is_array(LIST_SECTIONS).await?)) }.await;
    if alone.prerequisite()? != (false, true) {
        return Err(Stop::inconclusive(
            "get_meta and list_sections do not answer with an object and an array",
        ));
    }
    let handshakes = (0..SAME_ID_CALLERS).map(|_| target.new_session());
    let sessions = all(join_all(handshakes).await)?;
    let calls = sessions
        .iter()
        .zip([GET_META, LIST_SECTIONS].into_iter().cycle())
        .map(async |(session, tool)| {
            let answer = session
                .call_tool_with(tool, json!({}), |request| request.id(1).remark("id 1"))
                .await?;
            let is_own = answer.json().prerequisite()?.is_array() == (tool == LIST_SECTIONS);
            expect(
                is_own,
                format!("the answer to {tool}"),
                "its own",
                "another caller's",
            )
        });
    all(join_all(calls).await).map(drop)
}

async fn not_cacheable(target: &Target) -> Outcome {
    let reply = read(GET_CONTEXT).send(target).await?.reply;
    let values = reply
        .headers
        .get_all("cache-control")
        .iter()
        .filter_map(|value| value.to_str().ok());
    let directives: Vec<_> = values
        .flat_map(|value| value.split(','))
        .map(str::trim)
        .collect();
    let is_kept_private = |directive: &&str| {
        ["no-store", "private"].contains(&directive.to_ascii_lowercase().as_str())
    };
    let actual = if directives.is_empty() {
        "none".into()
    } else {
        directives.join(", ")
    };
    expect(
        directives.iter().any(is_kept_private),
        "Cache-Control",
        "no-store or private",
        actual,
    )
}
