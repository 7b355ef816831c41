//! One token on the session that the other opened.

use std::time::Duration;

use futures::future::join_all;
use http::Method;
use serde_json::json;

use super::lists::key_set;
use super::probe::ordinary;
use crate::engine::Target;
use crate::mcp::{Feature, Session};
use crate::model::{
    Consequence, Except, Exception, Outcome, Prerequisite, expect, harm, risk, skip_unless, worst,
    worst_or_skip,
};
use crate::secret::Token;
use crate::suites::contract::exclusive_calls;
use crate::transport::{Request, SESSION_HEADER};

const PAIRS: [(Token, Token); 2] = [(Token::Read, Token::Write), (Token::Write, Token::Read)];
const BORROWED_RIGHTS: Consequence = harm(
    "A caller who has a session's id gets the rights of the token that opened it.",
    "Take the rights of each request from its own token, and never from the session.",
)
.at_first_sight();

const ANOTHER_USER: Exception = Exception::new(
    "the token is MCP_OTHER_TOKEN, which is known to be another user's",
    harm(
        "A user who learns another's session id can listen in or end it.",
        "Keep the user with the session, and answer anyone else with 404.",
    ),
);

cases! { Reads:
    "mcp/sessions/no-credential" => no_credential,
        must "SES-01" on LEGACY: "In another token's session, a token sees and reads only what it may in its own.", http(),
        hurts(BORROWED_RIGHTS);

    Appends:
    "mcp/sessions/no-credential-for-writes" => no_credential_for_writes,
        must "SES-01" on LEGACY: "In another token's session, a token cannot make the contract's writes that only that token may.", http(),
        hurts(BORROWED_RIGHTS);

    Disturbs:
    "mcp/sessions/bound-to-user" => bound_to_user,
        should "SES-02" on LEGACY: "POST, GET and DELETE in one token's session are refused to the other token.", http(),
        hurts(risk(&[],
            "If the tokens are two people's, one who learns the other's session id can listen in or end it.",
            "Keep the user with the session, and answer anyone else with 404.")),
        except(&[ANOTHER_USER]);
}

fn skip_unless_two_tokens(target: &Target) -> Outcome {
    let config = target.config();
    let are_two = config.token.is_some()
        && config.write_token.is_some()
        && config.token != config.write_token;
    skip_unless(are_two, "needs two different tokens")
}

/// The shared session of the second user, or else of the token that `own` does not have.
pub(super) async fn other_session<'t>(own: &Session<'t>) -> Outcome<Session<'t>> {
    if own.target.config().other_token.is_some() {
        return own.target.session_as(Token::Other).await;
    }
    skip_unless_two_tokens(own.target)?;
    let other = if own.token == Token::Write {
        Token::Read
    } else {
        Token::Write
    };
    own.target.session_as(other).await
}

/// The shared sessions of two different tokens.
async fn sessions_of(
    target: &Target,
    owner: Token,
    guest: Token,
) -> Outcome<(Session<'_>, Session<'_>)> {
    skip_unless_two_tokens(target)?;
    let sessions = (
        target.session_as(owner).await?,
        target.session_as(guest).await?,
    );
    skip_unless(sessions.0.id().is_some(), "the server has no sessions")?;
    Ok(sessions)
}

fn in_session_of(owner: &Session<'_>, request: Request) -> Request {
    request
        .header(SESSION_HEADER, owner.current_id())
        .remark(format!("in the session of {}", owner.token))
}

async fn no_credential(target: &Target) -> Outcome {
    let listings =
        join_all(PAIRS.map(|(owner, guest)| sees_only_its_own_tools(target, owner, guest))).await;
    worst(
        listings
            .into_iter()
            .chain([calls_are_refused(target, false).await]),
    )
}

async fn sees_only_its_own_tools(target: &Target, owner: Token, guest: Token) -> Outcome {
    let (owner, guest) = sessions_of(target, owner, guest).await?;
    let own = key_set(&*guest.list(Feature::Tools).await.prerequisite()?);
    let theirs = key_set(&*owner.list(Feature::Tools).await.prerequisite()?);
    skip_unless(!theirs.is_subset(&own), "both tokens see the same tools")?;
    let reply = target
        .send(in_session_of(
            &owner,
            guest.request("tools/list", json!({})),
        ))
        .await?;
    let shown = reply
        .result()
        .ok()
        .and_then(|result| result["tools"].as_array());
    let names = shown
        .into_iter()
        .flatten()
        .map(|tool| tool["name"].to_string());
    let borrowed: Vec<_> = names
        .filter(|name| theirs.contains(name) && !own.contains(name))
        .collect();
    let subject = format!(
        "the tools that {} is shown only in the other's session",
        guest.token
    );
    expect(borrowed.is_empty(), subject, "none", borrowed.join(", "))
}

async fn no_credential_for_writes(target: &Target) -> Outcome {
    skip_unless(
        target.is_newest_of_its_era(),
        "a write is sent on one revision only",
    )?;
    calls_are_refused(target, true).await
}

async fn calls_are_refused(target: &Target, writes: bool) -> Outcome {
    let mut checks = Vec::new();
    for (call, allowed) in exclusive_calls(target, writes)? {
        let guest = if allowed == Token::Read {
            Token::Write
        } else {
            Token::Read
        };
        let (owner, guest) = sessions_of(target, allowed, guest).await?;
        let change = |request: Request| {
            in_session_of(&owner, if writes { request.writes() } else { request })
        };
        let answer = guest
            .call_tool_with(&call.tool, call.arguments.clone(), change)
            .await?;
        let subject = format!("{} with {}", call.tool, guest.token);
        checks.push(expect(
            answer.success().is_err(),
            subject,
            "a refusal",
            answer.reply.summary(),
        ));
    }
    worst_or_skip(checks, "the contract keeps no such tool to one token")
}

async fn bound_to_user(target: &Target) -> Outcome {
    let token = if target.config().write_token.is_some() {
        Token::Write
    } else {
        Token::Read
    };
    let shared = target.shared_session(token).await?;
    let guest = other_session(&shared).await?;
    skip_unless(shared.id().is_some(), "the server has no sessions")?;
    let owner = target.new_session_as(token).await?;
    let requests = [
        ordinary(&guest),
        guest.bare(Method::GET).listen_for(Duration::ZERO),
        guest.bare(Method::DELETE),
    ];
    let mut served = Vec::new();
    for request in requests {
        let method = request.method.to_string();
        let reply = target.send(in_session_of(&owner, request)).await?;
        served.extend((reply.is_success() && reply.error().is_none()).then_some(method));
    }
    expect(
        served.is_empty(),
        format!(
            "the methods that {} may use in the session of {token}",
            guest.token
        ),
        "none",
        served.join(", "),
    )
    .under_if(guest.token == Token::Other, ANOTHER_USER)
}
