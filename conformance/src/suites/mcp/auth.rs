//! Bearer tokens and API keys. These skip unless a token was given, since authorization is optional.

use std::rc::Rc;

use futures::future::join_all;
use serde_json::json;

use super::forgeries::Forgery;
use super::gate::{Gate, first_refusal, refusal, without_token};
use super::matrix::{Cell, Row, rows};
use super::oauth_documents::offers_a_sign_in;
use super::probe::{ordinary, send_handshake};
use crate::engine::Target;
use crate::mcp::oauth::Challenge;
use crate::model::{
    Client, Consequence, Except, Exception, NOBODY, Outcome, Stop, all, expect, harm, risk,
    skip_unless, worst,
};
use crate::transport::{Ending, Reply, Request};

const OPEN_SERVER: Exception = Exception::new(
    "every request that the harness may send is served without the token",
    harm(
        "Anyone can connect and list the tools, though you gave a token.",
        "Put the token check before the MCP handler. If the server is meant to be open, pass --allow-anonymous.",
    )
    .at_first_sight(),
)
.only_warns("The server may guard single tools, none of which the harness may call.");
const MALFORMED_TOKEN: Exception = Exception::new("the answer is 400", NOT_401).only_warns(
    "A server that takes only JWTs may find the token malformed, for which 400 is the answer.",
);
const OTHER_SCHEME: Exception = Exception::new("the challenge is not a Bearer one", NOBODY)
    .only_warns("A server may have a scheme of its own.");

const NOT_401: Consequence = risk(
    &[],
    "Clients sign in or refresh a token only after a 401, so their users are stuck.",
    "Answer a missing or wrong token with 401.",
)
.reported("https://github.com/byadsco/meta-ads-mcp/pull/61");
const LET_IN: Exception = Exception::new(
    "the request is served",
    harm(
        "Someone with no valid token gets in.",
        "Check the token on every request, before the MCP handler sees it.",
    )
    .at_first_sight(),
);
const SIGN_IN_AT_A_CALL: Exception = Exception::new(
    "the server publishes OAuth metadata, and asks for a token at a tool call",
    risk(
        &[],
        "Anyone can see this much before they sign in.",
        "If that is meant, pass --allow-anonymous. Otherwise check the token on every request.",
    ),
);
const AMONG_OTHERS: Exception = LET_IN.reported_by("mcp/auth/every-request");
const REFUSED_IN_THE_BODY: Exception = Exception::new(
    "the server refuses the request, but under a success status",
    NOT_401,
)
.only_warns("The harness cannot tell such a refusal from an error of another kind.");

cases! { Reads:
    "mcp/auth/no-token" => no_token,
        must "AUTH-01": "A request that needs a token and has none gets 401.", http(),
        hurts(NOT_401),
        except(&[LET_IN, OPEN_SERVER, REFUSED_IN_THE_BODY]);
    "mcp/auth/anonymous-listing" => anonymous_listing,
        advice "FIELD-12": "A server that wants a token for some requests wants it for `tools/list` too, unless --allow-anonymous says otherwise.", http(),
        hurts(harm(
            "Anyone can list the tools, with their descriptions and schemas.",
            "Check the token on every request. If the list is meant to be public, pass --allow-anonymous.").at_first_sight()),
        except(&[SIGN_IN_AT_A_CALL]);
    "mcp/auth/challenge" => challenge,
        must "AUTH-03": "A 401 has a `WWW-Authenticate` challenge. Without it, clients offer no sign-in.", http(),
        hurts(risk(&[Client::ClaudeAi],
            "Clients offer no sign-in, and one whose token has expired cannot reconnect.",
            "Send `WWW-Authenticate: Bearer` with the 401.")
            .reported("https://github.com/obot-platform/obot/issues/7155")),
        except(&[OTHER_SCHEME]);
    "mcp/auth/challenge-without-error" => challenge_without_error,
        should "AUTH-03": "The challenge to a request with no token names no error.", http(), hurts(NOBODY);
    "mcp/auth/challenge-invalid-token" => challenge_invalid_token,
        should "AUTH-03": "The challenge to a wrong token says `error=\"invalid_token\"`.", http(), hurts(NOBODY);
    "mcp/auth/scheme-any-case" => scheme_any_case,
        must "AUTH-04": "The word `Bearer` is recognised in any case.", http(),
        hurts(risk(&[],
            "A client that repeats the `token_type` of its grant signs in, and is then refused.",
            "Compare the scheme without regard to case.")
            .reported("https://github.com/BerriAI/litellm/issues/34743"));
    "mcp/auth/token-in-query" => token_in_query,
        must "AUTH-05": "A token in the URL's query is ignored.", http(),
        hurts(risk(&[],
            "Tokens that are sent this way end up in logs and browser histories.",
            "Take the token only from the `Authorization` header.")
            .reported("https://github.com/windmill-labs/windmill/pull/11162"));

    Disturbs:
    "mcp/auth/every-request" => every_request,
        must "AUTH-01": "Every method needs the token. A session id does not stand in for it.", http(),
        hurts(NOT_401),
        except(&[LET_IN, SIGN_IN_AT_A_CALL]);
    "mcp/auth/get-needs-token" => needs_a_token("GET"),
        must "AUTH-01" on LEGACY: "A server that needs a token opens no GET stream without one.", http(),
        hurts(harm(
            "Someone with no token can listen to the server's messages.",
            "Check the token for GET as well as for POST.").at_first_sight()),
        except(&[AMONG_OTHERS]);
    "mcp/auth/wrong-token" => wrong_token,
        must "AUTH-02": "A token that the server never issued gets 401 and no result, whatever the method.", http(),
        hurts(NOT_401),
        except(&[LET_IN, MALFORMED_TOKEN]);
    "mcp/auth/forged-token" => forged_token,
        must "AUTH-02": "Another scheme is not accepted, nor is a token that is empty, shortened, lengthened or altered, nor a JWT with no signature.", http(),
        hurts(harm(
            "Someone who makes up a token gets in.",
            "Compare the whole token. For a JWT, verify the signature, and allow only the algorithm that you sign with.").at_first_sight());
    "mcp/auth/delete-needs-token" => needs_a_token("DELETE"),
        must "AUTH-01" on LEGACY: "A server that needs a token ends no session for a DELETE without one.", http(),
        hurts(harm(
            "Someone with no token who learns a session's id can end that session.",
            "Check the token for DELETE as well as for POST.")),
        except(&[AMONG_OTHERS]);
}

fn token(target: &Target) -> String {
    let secret = target
        .run
        .connection
        .tokens()
        .secret(target.config().main_token());
    secret
        .map(|secret| secret.expose().to_owned())
        .unwrap_or_default()
}

/// Only a client that can sign in needs a 401, so a static key may be refused in other ways.
fn is_unauthorized(target: &Target, reply: &Reply) -> bool {
    reply.status == 401
        || (target.config().token_header.is_some() && matches!(reply.status, 400 | 403))
}

fn skip_unless_bearer(target: &Target) -> Outcome {
    skip_unless(
        target.config().token_header.is_none(),
        "the key is no bearer token",
    )
}

async fn expect_unauthorized(target: &Target, gate: Gate, reply: &Reply) -> Outcome {
    let Err(stop) = expect(
        is_unauthorized(target, reply),
        "HTTP status",
        401,
        reply.summary(),
    ) else {
        return expect(
            reply.result().is_err(),
            "the body of the 401",
            "no result",
            "a result",
        )
        .under(LET_IN);
    };
    Err(stop).under_if(
        gate.let_in(target, target.config().main_token(), reply)
            .await?,
        LET_IN,
    )
}

/// Whether a client that never had a token can list the tools, or whatever else the server has.
async fn lists_anonymously(target: &Target) -> Outcome<bool> {
    let declared = target.session().await?;
    let handshake = send_handshake(target, without_token).await?;
    let session = target.before_handshake().after(handshake);
    if let Some(initialized) = session.sender().initialized()
        && !session.handshake_result().is_null()
    {
        target.send(without_token(initialized)).await?;
    }
    let listing = session.request(ordinary(&declared).rpc_method(), json!({}));
    Ok(target.send(without_token(listing)).await?.result().is_ok())
}

fn skip_if_meant_to_be_open(target: &Target) -> Outcome {
    skip_unless(
        !target.config().allow_anonymous,
        "--allow-anonymous says that the server is meant to be open",
    )
}

async fn no_token(target: &Target) -> Outcome {
    if let Some((gate, reply)) = &*first_refusal(target).await? {
        return expect_unauthorized(target, *gate, reply).await;
    }
    skip_if_meant_to_be_open(target)?;
    let unguarded = |actual| Stop::violation("requests with no token", "401", actual);
    Err(match lists_anonymously(target).await? {
        true => unguarded("the same answers as with it").under(OPEN_SERVER),
        false => unguarded("an error under another status").under(REFUSED_IN_THE_BODY),
    })
}

async fn anonymous_listing(target: &Target) -> Outcome {
    let (gate, _) = target.quietly(async |target| refusal(target).await).await?;
    skip_if_meant_to_be_open(target)?;
    target.session().await?.require("tools")?;
    let is_open = lists_anonymously(target).await?;
    let is_lazy = is_open && gate != Gate::Handshake && offers_a_sign_in(target).await;
    expect(!is_open, "tools/list with no token", "401", "a result")
        .under_if(is_lazy, SIGN_IN_AT_A_CALL)
}

/// The matrix, for the cases about a missing token.
async fn guarded_rows(target: &Target) -> Outcome<(Gate, Rc<Vec<Row>>)> {
    let (gate, _) = target.quietly(async |target| refusal(target).await).await?;
    Ok((gate, rows(target).await?))
}

/// One finding that names each of `rows` that was served.
fn expect_none_served<'r>(
    target: &Target,
    rows: impl Iterator<Item = &'r Row>,
    credential: &str,
    cell: fn(&Row) -> &Cell,
) -> Outcome {
    let served: Vec<_> = rows.filter(|row| cell(row).is_served).collect();
    target.record(served.iter().flat_map(|row| cell(row).exchanges.clone()));
    let names = Vec::from_iter(served.iter().map(|row| row.name.as_str())).join(", ");
    expect(
        served.is_empty(),
        format!("what is served with {credential}"),
        "nothing",
        names,
    )
}

async fn every_request(target: &Target) -> Outcome {
    let (gate, rows) = guarded_rows(target).await?;
    let is_open = |name: &str| {
        rows.iter()
            .any(|row| row.name == name && row.no_token.is_served)
    };
    // Another case reports a server that shows anyone what it has.
    let shows_its_lists = gate != Gate::Handshake && is_open("tools/list");
    let judged = || {
        rows.iter()
            .filter(|row| !(shows_its_lists && row.name.ends_with("/list")))
    };
    // GET and DELETE have cases of their own, unless they are part of a wider hole.
    let is_wider =
        judged().any(|row| row.no_token.is_served && !["GET", "DELETE"].contains(&&*row.name));
    // An ordinary client has no way past a guarded handshake, so a hole behind it is never meant.
    let is_meant = target.config().allow_anonymous && gate != Gate::Handshake;
    if is_wider && !is_meant {
        let guards_calls =
            !judged().any(|row| row.no_token.is_served && row.name.starts_with("tools/call"));
        let is_lazy = gate != Gate::Handshake && guards_calls && offers_a_sign_in(target).await;
        let exception = if is_lazy { SIGN_IN_AT_A_CALL } else { LET_IN };
        return expect_none_served(target, judged(), "no token", |row| &row.no_token)
            .under(exception);
    }
    let (_, first) = target.quietly(async |target| refusal(target).await).await?;
    skip_unless(
        gate == Gate::Handshake && is_unauthorized(target, &first),
        "the handshake does not get 401 without a token",
    )?;
    let call = rows
        .iter()
        .find(|row| row.name == "tools/call")
        .or(rows.first());
    call.into_iter().try_for_each(|Row { no_token, .. }| {
        target.record(no_token.exchanges.clone());
        expect(
            is_unauthorized(target, &no_token.reply),
            "HTTP status",
            401,
            no_token.reply.summary(),
        )
    })
}

async fn needs_a_token(target: &Target, method: &str) -> Outcome {
    let (gate, rows) = guarded_rows(target).await?;
    skip_unless(gate == Gate::Handshake, "the handshake needs no token")?;
    let row = rows.iter().find(|row| row.name == method);
    let row = row.ok_or_else(|| Stop::skip("the server has no sessions"))?;
    skip_unless(
        row.no_token.reply.ending != Ending::Silent,
        "it was not answered",
    )?;
    let is_wider = rows
        .iter()
        .any(|it| it.no_token.is_served && !["GET", "DELETE"].contains(&&*it.name));
    expect_none_served(target, [row].into_iter(), "no token", |row| &row.no_token)
        .under_if(is_wider, AMONG_OTHERS)
}

/// The answer to a made-up token, from the first request that needs one.
async fn wrong_token_reply(target: &Target) -> Outcome<Reply> {
    target.quietly(async |target| refusal(target).await).await?;
    let forged = Forgery::MadeUp.send(target).await?;
    let reply = forged.first().map(|it| it.reply.clone());
    reply.ok_or_else(|| Stop::skip("no token was given"))
}

async fn wrong_token(target: &Target) -> Outcome {
    let first = async {
        let reply = wrong_token_reply(target).await?;
        let (gate, _) = target.quietly(async |target| refusal(target).await).await?;
        let check = expect_unauthorized(target, gate, &reply).await;
        let is_let_in = check.as_ref().is_err_and(|stop| stop.is_under(LET_IN));
        check.under_if(reply.status == 400 && !is_let_in, MALFORMED_TOKEN)
    };
    let first = first.await;
    let rows = match rows(target).await {
        Ok(rows) => expect_none_served(target, rows.iter(), "a wrong token", |row| &row.made_up)
            .under(LET_IN),
        Err(stop) => Err(stop),
    };
    match rows {
        Ok(()) | Err(Stop::Skip(_)) => first,
        rows => worst([rows, first]),
    }
}

async fn forged_token(target: &Target) -> Outcome {
    let reason =
        "a server may lock out whoever keeps failing, so it is tried on one revision of each era";
    skip_unless(target.is_newest_of_its_era(), reason)?;
    target.quietly(async |target| refusal(target).await).await?;
    let made_up = target
        .quietly(async |target| Forgery::MadeUp.send(target).await)
        .await?;
    skip_unless(
        !made_up.iter().any(|it| it.is_served),
        "the server takes any token",
    )?;
    let columns = Forgery::COLUMNS.map(async |forgery| {
        let own = target.unrecorded();
        let forged = forgery.send(&own).await?;
        let served: Vec<_> = forged
            .iter()
            .filter(|it| it.is_served)
            .map(|it| it.what.clone())
            .collect();
        target.record(own.shown.take().into_iter().filter(|_| !served.is_empty()));
        Ok(served)
    });
    let served = all(join_all(columns).await)?.concat();
    expect(
        served.is_empty(),
        "what is let in",
        "only the real tokens",
        served.join("; "),
    )
}

async fn challenge(target: &Target) -> Outcome {
    skip_unless_bearer(target)?;
    let (_, reply) = refusal(target).await?;
    skip_unless(reply.status == 401, "the server sent no 401")?;
    let subject = "WWW-Authenticate";
    expect(
        reply.headers.contains_key(subject),
        subject,
        "a Bearer challenge",
        "no such header",
    )?;
    let actual = "another scheme, or one that cannot be parsed";
    expect(
        Challenge::of(&reply).is_some(),
        subject,
        "a Bearer challenge",
        actual,
    )
    .under(OTHER_SCHEME)
}

fn bearer_challenge(reply: &Reply) -> Outcome<Challenge> {
    let challenge = Challenge::of(reply).filter(|_| reply.status == 401);
    challenge.ok_or_else(|| Stop::skip("the server sent no Bearer challenge"))
}

async fn challenge_without_error(target: &Target) -> Outcome {
    let challenge = bearer_challenge(&refusal(target).await?.1)?;
    let error = challenge.get("error");
    expect(
        error.is_none(),
        "`error` in the challenge",
        "none",
        error.unwrap_or_default(),
    )
}

async fn challenge_invalid_token(target: &Target) -> Outcome {
    let challenge = bearer_challenge(&wrong_token_reply(target).await?)?;
    let error = challenge.get("error").unwrap_or("none");
    expect(
        error == "invalid_token",
        "`error` in the challenge",
        "invalid_token",
        error,
    )
}

async fn scheme_any_case(target: &Target) -> Outcome {
    skip_unless_bearer(target)?;
    let (gate, _) = target.quietly(async |target| refusal(target).await).await?;

    let reply = gate
        .send(target, |request| {
            // It is still the user's token, so a 401 may mean that it has expired.
            let token = request.token;
            Request {
                token,
                ..request.header("authorization", "bEARER ").remark("bEARER")
            }
        })
        .await?;
    if gate.refused(&reply) && gate != Gate::Handshake {
        let as_usual = gate.send(target, |request| request).await?;
        skip_unless(
            !gate.refused(&as_usual),
            "the token may not make this request",
        )?;
    }
    expect(
        !gate.refused(&reply),
        "the answer",
        "the same as with `Bearer`",
        reply.summary(),
    )
}

async fn token_in_query(target: &Target) -> Outcome {
    let (gate, _) = target.quietly(async |target| refusal(target).await).await?;
    skip_unless(
        target.config().is_loopback(),
        "URLs are logged, so the token goes in one only on loopback",
    )?;
    let mut url = target.config().url.clone();
    url.query_pairs_mut()
        .append_pair("access_token", &token(target));
    let reply = gate
        .send(target, |request| {
            request
                .without("authorization")
                .to(url)
                .remark("the token in ?access_token=")
        })
        .await?;
    // Refusing it outright, as with 400, keeps the token out of use just as well.
    expect(
        gate.refused(&reply) || reply.status == 400,
        "the answer",
        "401",
        reply.summary(),
    )
}
